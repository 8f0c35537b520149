"""Fitted scikit-learn estimators and pipelines."""

from __future__ import annotations

import datetime
import decimal
import sys
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models._columns import Column, has_text, select
from packcall.models._errors import LoadError
from packcall.models._features import as_frame, as_matrix, count_rows
from packcall.models._formats import format_of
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
        self,
        source: Any,
        *,
        trusted: str | Sequence[str] = (),
        allow_pickle: bool = False,
        category_columns: lightgbm.Named = None,
    ) -> Session:
        """Load a model; docs/models.md describes the options."""
        import_optional("sklearn", "sklearn", _PURPOSE)
        if not isinstance(source, Path):
            return _SklearnSession(source, category_columns)
        is_pickle = format_of(source).name == "a pickle"
        if (source.suffix.lower() == ".skops" and not is_pickle) or zipfile.is_zipfile(source):
            names = [trusted] if isinstance(trusted, str) else list(trusted)
            return _SklearnSession(_read_skops(source, names), category_columns)
        if allow_pickle is not True:
            raise LoadError(
                f"{source} is a pickle, and loading one runs whatever code it holds: save the "
                "model with skops, or set the option allow_pickle to true if you trust the file"
            )
        return session_for(
            import_optional("joblib", "sklearn", _PURPOSE).load(source), category_columns
        )


def session_for(model: Any, category_columns: lightgbm.Named = None) -> Session:
    """For an estimator or a Booster."""
    if (of_xgboost := xgboost.XgboostRuntime()).accepts(model):
        return of_xgboost.open(model)
    if (of_lightgbm := lightgbm.LightGbmRuntime()).accepts(model):
        return of_lightgbm.open(model, category_columns=category_columns)
    return _SklearnSession(model, category_columns)


class _SklearnSession(BuiltInSession):
    def __init__(self, estimator: Any, category_columns: lightgbm.Named) -> None:
        self._estimator = estimator
        self._methods = [method for method in _METHODS if hasattr(estimator, method)]
        if not self._methods or not hasattr(estimator, "fit"):
            raise LoadError(
                f"expected an estimator with fit, and predict or transform, got a "
                f"{type(estimator).__name__}: save the estimator itself, or load it in a function"
            )
        _check_fitted(estimator)
        chain = _chain_of(estimator)
        self._first = chain[0]
        is_lightgbm = hasattr(self._first, "booster_")  # which makes up names where there were none
        names = getattr(estimator, "feature_names_in_", getattr(chain[0], "feature_names_in_", ()))
        self._names = lightgbm.names_of(self._first.booster_) if is_lightgbm else [*map(str, names)]
        unused = _dropped(self._first, self._names)
        self.columns = [Column(name, is_required=name not in unused) for name in self._names]
        self.with_none: set[str] = set()
        self._encoded: dict[str, Any] = {}  # a category of each column that an encoder reads
        self._seen: dict[str, Any] = {}  # a value of each column, where a step remembers one
        for step, step_names in _steps_of(estimator, self._names):
            self._learn_from(step, step_names)
        self._text = {name for name, value in self._seen.items() if isinstance(value, str)}
        self._chain, self._categories = chain, _categories_of(chain[-1], category_columns)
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

    def _learn_from(self, step: Any, names: Sequence[str]) -> None:
        """None and NaN are different values to an imputer or an encoder."""
        if getattr(step, "missing_values", np.nan) is None:
            self.with_none.update(names)
        for name, value in zip(names, getattr(step, "statistics_", ()), strict=False):
            self._seen.setdefault(name, value)
        for name, values in zip(names, getattr(step, "categories_", ()), strict=False):
            self._seen[name] = self._encoded[name] = values[0]
            self.with_none.update([name] if any(value is None for value in values) else ())

    def example(self) -> dict[str, Any] | None:
        row = {name: self._seen.get(name, 0.0) for name in self._names}
        if self._categories and self._first is self._chain[-1]:  # trees take missing values
            row = dict.fromkeys(row)
        return {_INPUT: [row]} if row else None

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        rows = feeds[_INPUT]
        if by_name := bool(self._names and isinstance(rows, dict)):
            if not count_rows(rows):
                return {name: np.empty(0) for name in fetches}
            rows = as_frame(rows, {}, self._text, self.with_none)
            for name in self._encoded.keys() & set(rows):
                rows[name] = self._as_encoded(rows[name], name)
        elif self._names and isinstance(rows, (list, np.ndarray)):
            rows = _as_frame(rows, self._names)
        return {name: _dense(self._compute(name, rows, by_name)) for name in fetches}

    def _as_encoded(self, column: Any, name: str) -> Any:
        """An encoder finds a value only in the type that it was fitted on: a date, not its time."""
        seen, is_missing = self._encoded[name], column.isna()
        if isinstance(seen, np.floating | np.datetime64):
            is_loose = column.dtype == object and not has_text(column.to_numpy())
            return column.astype(seen.dtype) if is_loose or is_missing.all() else column
        if type(seen) is datetime.date and column.dtype.kind == "M":
            column = column.dt.date
        elif type(seen) is decimal.Decimal and not has_text(column.to_numpy()):
            column = column.map(lambda it: decimal.Decimal(str(it)), na_action="ignore")
        elif isinstance(seen, str | np.generic) or column.dtype.kind not in "biuf":
            return column
        return column.astype(object).where(~is_missing, None if name in self.with_none else np.nan)

    def _compute(self, name: str, rows: Any, by_name: bool) -> Any:
        if name not in self._methods:
            return self._prefixes[name].transform(rows)
        if not (self._categories and by_name):
            return getattr(self._estimator, name)(rows)
        *steps, trees = self._chain
        for step in steps:
            rows = step.transform(rows)
        if hasattr(rows, "iloc"):
            coded = select(rows, [Column(str(column)) for column in rows])
            known = self._categories(coded)
            takes_codes = hasattr(trees, "get_booster")
            rows = as_matrix(coded, known) if takes_codes else as_frame(coded, known, self._text)
        return getattr(trees, name)(rows)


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


def _chain_of(estimator: Any) -> list[Any]:
    """The steps that rows go through, in order."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    steps = [step for _, step in getattr(estimator, "steps", ())]
    # imbalanced-learn's samplers act only in training.
    acting = [step for step in steps if hasattr(step, "fit") and not hasattr(step, "fit_resample")]
    return [inner for step in acting for inner in _chain_of(step)] or [estimator]


def _categories_of(
    last: Any, named: lightgbm.Named
) -> xgboost.StoredCategories | lightgbm.StoredCategories | None:
    if hasattr(last, "booster_"):
        return lightgbm.StoredCategories(last.booster_, named)
    if hasattr(last, "get_booster"):
        return xgboost.StoredCategories(last.get_booster())
    return next(filter(None, (_categories_of(each, named) for each in _wrapped_by(last))), None)


def _wrapped_by(step: Any) -> list[Any]:
    """The estimators to which a calibration, a vote, a stack or the like passes its rows on."""
    if calibrated := getattr(step, "calibrated_classifiers_", None):
        return [calibrated[0].estimator]
    if hasattr(step, "named_estimators_"):
        return list(step.estimators_)
    if type(step).__name__.startswith(("MultiOutput", "OneVsRest")):
        return list(step.estimators_[:1])
    return [inner] if (inner := getattr(step, "regressor_", None)) is not None else []


def _steps_of(estimator: Any, names: Sequence[str]) -> Iterator[tuple[Any, Sequence[str]]]:
    """With the names of its columns, which a step that was given an array does not know."""
    origins: dict[str, str] = {}  # of the columns that have been passed through, and renamed
    for step in _chain_of(estimator):
        names = list(getattr(step, "feature_names_in_", names))
        own_names = [origins.get(name, name) for name in names]
        yield step, own_names
        for label, part, _ in getattr(step, "transformers_", ()):
            if part == "passthrough" or getattr(part, "func", "") is None:
                origins |= {f"{label}__{it}": origins.get(it, it) for it in names}
        for _, part, *_ in (
            *getattr(step, "transformers_", ()),
            *getattr(step, "transformer_list", ()),
        ):
            yield from _steps_of(part, ())
        for inner in _wrapped_by(step):
            yield from _steps_of(inner, own_names)
        if hasattr(step, "is_categorical_"):  # gradient boosting has an encoder of its own
            flags = () if step.is_categorical_ is None else step.is_categorical_
            encoder = getattr(getattr(step, "_preprocessor", None), "named_transformers_", {})
            yield encoder.get("encoder"), [n for n, f in zip(own_names, flags, strict=False) if f]
        try:
            names = list(step.get_feature_names_out(names or None))
        except Exception:  # a user's own step need not tell
            names = []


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
