"""Fitted scikit-learn estimators and pipelines."""

from __future__ import annotations

import sys
import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models._errors import LoadError
from packcall.models._runtime import Runtime, Session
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
        return _SklearnSession(import_optional("joblib", "sklearn", _PURPOSE).load(source))


class _SklearnSession(Session):
    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator
        self._methods = [method for method in _METHODS if hasattr(estimator, method)]
        if not self._methods:
            raise LoadError(
                f"expected an estimator with predict or transform, got {type(estimator).__name__}"
            )
        _check_fitted(estimator)
        self._columns = getattr(estimator, "feature_names_in_", None)
        features = getattr(estimator, "n_features_in_", None)
        if features is not None:
            self.inputs = [Feed(_INPUT, shape=[-1, features])]
        elif _reads_text(estimator):
            self.inputs = [Feed(_INPUT, shape=[-1], type="string")]
        else:
            self.inputs = [Feed(_INPUT)]
        # One method only: each is a whole pass over the model.
        self.outputs = [Fetch(self._methods[0])]

        steps = getattr(estimator, "steps", [])[:-1]
        self._prefixes = {name: estimator[: i + 1] for i, (name, _) in enumerate(steps)}

    def inner_tensors(self) -> Collection[str]:
        return [*self._methods[1:], *self._prefixes]

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        rows = feeds[_INPUT]
        if self._columns is not None and isinstance(rows, (list, np.ndarray)):
            rows = _as_frame(rows, self._columns)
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


def _reads_text(estimator: Any) -> bool:
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[0][1]
    return hasattr(estimator, "build_analyzer")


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
