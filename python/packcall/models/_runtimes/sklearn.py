"""Fitted scikit-learn estimators and pipelines."""

from __future__ import annotations

import sys
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models._columns import Column
from packcall.models._errors import LoadError
from packcall.models._features import Categories, as_frame, count_rows
from packcall.models._runtime import BuiltInSession, Runtime, Session
from packcall.models._runtimes import lightgbm, xgboost
from packcall.models._tensors import Feed, Fetch

_PURPOSE = "running a scikit-learn model"
_INPUT = "X"
_METHODS = (
    "predict",
    "transform",
    "predict_proba",
    "decision_function",
    "predict_log_proba",
    "score_samples",
)
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pkl.gz", ".joblib.gz")


class SklearnRuntime(Runtime):
    """Loads skops files, estimator objects and, when allowed, pickle and joblib files."""

    name = "sklearn"
    suffixes = (".skops", *_PICKLE_SUFFIXES)

    def accepts(self, source: object) -> bool:
        base = sys.modules.get("sklearn.base")
        return super().accepts(source) or bool(base and isinstance(source, base.BaseEstimator))

    def open(
        self, source: Any, *, trusted: str | Sequence[str] = (), allow_pickle: bool = False
    ) -> Session:
        """Load a model; docs/models.md describes the options."""
        import_optional("sklearn", "sklearn", _PURPOSE)
        if not isinstance(source, Path):
            return _SklearnSession(source)
        if source.suffix.lower() == ".skops" or zipfile.is_zipfile(source):
            names = [trusted] if isinstance(trusted, str) else list(trusted)
            return _SklearnSession(_read_skops(source, names))
        if allow_pickle is not True:
            raise LoadError(
                f"{source} is a pickle, and loading one runs whatever code it holds: save the "
                "model with skops, or set the option allow_pickle to true if you trust the file"
            )
        model = import_optional("joblib", "sklearn", _PURPOSE).load(source)
        for runtime in (xgboost.XgboostRuntime(), lightgbm.LightGbmRuntime()):
            if runtime.accepts(model):
                return runtime.open(model)
        return _SklearnSession(model)


class _SklearnSession(BuiltInSession):
    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator
        self._methods = [method for method in _METHODS if hasattr(estimator, method)]
        if not self._methods or not hasattr(estimator, "fit"):
            raise LoadError(
                f"expected an estimator with fit, and predict or transform, got a "
                f"{type(estimator).__name__}: save the estimator itself, or load it in a function"
            )
        _check_fitted(estimator)
        self._first = _first_step(estimator)
        is_lightgbm = hasattr(self._first, "booster_")  # which makes up names where there were none
        names = getattr(estimator, "feature_names_in_", ())
        self._names = lightgbm.names_of(self._first.booster_) if is_lightgbm else [*map(str, names)]
        unused = _dropped(self._first, self._names)
        self.columns = [Column(name, is_required=name not in unused) for name in self._names]
        self._seen: dict[str, Any] = {}  # a value of each column, where a step remembers one
        self._with_none: set[str] = set()
        for step in _steps_of(estimator):
            self._learn_from(step)
        self._text = {name for name, value in self._seen.items() if isinstance(value, str)}
        is_xgboost = hasattr(self._first, "get_booster") and self._names
        self._categories = xgboost.categories_of(self._first.get_booster()) if is_xgboost else {}
        features = getattr(estimator, "n_features_in_", None)
        if features is not None:
            self.inputs = [Feed(_INPUT, shape=[-1, features])]
        elif hasattr(self._first, "build_analyzer"):
            self.inputs = [Feed(_INPUT, shape=[-1], type="string")]
        else:
            self.inputs = [Feed(_INPUT)]
        # One method only: each is a whole pass over the model.
        self.outputs = [Fetch(self._methods[0])]

        steps = getattr(estimator, "steps", [])[:-1]
        self._prefixes = {name: estimator[: i + 1] for i, (name, _) in enumerate(steps)}

    def inner_tensors(self) -> Collection[str]:
        return [*self._methods[1:], *self._prefixes]

    def _learn_from(self, step: Any) -> None:
        """None and NaN are different values to an imputer or an encoder."""
        names = getattr(step, "feature_names_in_", ())
        if getattr(step, "missing_values", np.nan) is None:
            self._with_none.update(names)
        for name, value in zip(names, getattr(step, "statistics_", ()), strict=False):
            self._seen.setdefault(name, value)
        for name, values in zip(names, getattr(step, "categories_", ()), strict=False):
            self._seen[name] = values[0]
            self._with_none.update([name] if any(value is None for value in values) else ())

    def example(self) -> dict[str, Any] | None:
        row = {name: self._seen.get(name, 0.0) for name in self._names}
        if hasattr(self._first, "booster_") or self._categories:  # trees take missing values
            row = dict.fromkeys(row)
        return {_INPUT: [row]} if row else None

    def _categories_for(self, rows: Any) -> Categories:
        booster = getattr(self._first, "booster_", None)
        return lightgbm.categories_of(booster, rows) if booster else self._categories

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        rows = feeds[_INPUT]
        if self._names and isinstance(rows, dict):
            if not count_rows(rows):
                return {name: np.empty(0) for name in fetches}
            rows = as_frame(rows, self._categories_for(rows), self._text, self._with_none)
        elif self._names and isinstance(rows, (list, np.ndarray)):
            rows = _as_frame(rows, self._names)
        return {name: _dense(self._compute(name, rows)) for name in fetches}

    def _compute(self, name: str, rows: Any) -> Any:
        if name in self._methods:
            return getattr(self._estimator, name)(rows)
        return self._prefixes[name].transform(rows)


def _read_skops(path: Path, trusted: list[str]) -> Any:
    skops = import_optional("skops.io", "sklearn", _PURPOSE)
    unknown = [name for name in skops.get_untrusted_types(file=path) if name not in trusted]
    if unknown:
        raise LoadError(
            f"{path} holds types that skops does not trust by default: if you do, "
            f"list them in the option trusted={[*trusted, *unknown]}"
        )
    return skops.load(path, trusted=trusted)


def _check_fitted(estimator: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError as error:
        raise LoadError(f"the {type(estimator).__name__} is not fitted: call fit first") from error


def _first_step(estimator: Any) -> Any:
    while hasattr(estimator := getattr(estimator, "best_estimator_", estimator), "steps"):
        estimator = estimator.steps[0][1]
    return estimator


def _steps_of(estimator: Any) -> Iterator[Any]:
    yield (estimator := getattr(estimator, "best_estimator_", estimator))
    for parts in ("steps", "transformers_", "transformer_list"):
        for _, step, *_ in getattr(estimator, parts, ()):
            yield from _steps_of(step)


def _dropped(first: Any, names: list[str]) -> set[str]:
    """The columns that a ColumnTransformer was fitted on, such as an id, but does not need."""
    for name, step, columns in getattr(first, "transformers_", ()) if names else ():
        if name == "remainder" and step == "drop":
            return {column if isinstance(column, str) else names[column] for column in columns}
    return set()


def _as_frame(rows: Any, columns: Sequence[str]) -> Any:
    """An estimator that was fitted on a data frame may pick its columns by name."""
    try:
        import pandas
    except ImportError:
        return rows
    return pandas.DataFrame(rows, columns=columns)


def _dense(result: Any) -> Any:
    if hasattr(result, "toarray"):
        return result.toarray()
    return result.to_numpy() if hasattr(result, "to_numpy") else result
