"""XGBoost models, in its own JSON and UBJSON formats."""

from __future__ import annotations

import codecs
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models._columns import Selected
from packcall.models._errors import TensorError
from packcall.models._features import Categories
from packcall.models._formats import format_of
from packcall.models._runtime import Runtime, Session, threads_or_share
from packcall.models._runtimes.trees import TreeSession

_PURPOSE = "running an XGBoost model"
_KINDS = {"margin": "output_margin", "leaves": "pred_leaf", "contributions": "pred_contribs"}


class XgboostRuntime(Runtime):
    """Loads what ``save_model`` writes, under any name, and Booster objects."""

    name = "xgboost"
    suffixes = (".ubj", ".xgb", ".bst")

    def accepts(self, source: object) -> bool:
        if isinstance(source, Path):
            return super().accepts(source) or format_of(source).runtime == self.name
        return isinstance(source, getattr(sys.modules.get("xgboost"), "Booster", ()))

    def open(self, source: Any, *, threads: int | None = None) -> Session:
        """Load a model; docs/row-models.md describes the options."""
        xgboost = import_optional("xgboost", "xgboost", _PURPOSE)
        count = threads_or_share(threads)
        if isinstance(source, Path):
            content = source.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
            if format_of(source).runtime != self.name:
                raise ValueError("it does not begin as XGBoost's JSON or UBJSON does")
            if not content.rstrip().endswith(b"}"):
                raise ValueError("its end is missing")
            is_json = content[1:].lstrip().startswith(b'"')
            # XGBoost tells JSON from UBJSON by the second byte.
            content = b"{" + content[1:].lstrip() if is_json else content
            booster = xgboost.Booster(model_file=bytearray(content))
        else:
            booster = source.copy()
        booster.set_param("nthread", count)
        return _XgboostSession(xgboost, booster, count)


def categories_of(booster: Any) -> Categories:
    """A model from before XGBoost 3.1 has none."""
    if "c" not in (booster.feature_types or ()):
        return {}
    import_optional("pyarrow", "xgboost", _PURPOSE)
    stored = booster.get_categories(export_to_arrow=True).to_arrow() or []
    return {name: values.to_pylist() for name, values in stored if values is not None}


class _XgboostSession(TreeSession):
    def __init__(self, xgboost: Any, booster: Any, threads: int) -> None:
        super().__init__(booster.feature_names or (), booster.num_features())
        self._xgboost, self._booster, self._threads = xgboost, booster, threads
        self._categories = categories_of(booster) if self.columns else {}
        self._types = booster.feature_types
        # An estimator stops at its best round, and a Booster does not.
        best = booster.attr("scikit_learn") and booster.attr("best_iteration")
        self._rounds = (0, int(best) + 1 if best else 0)

    def inner_tensors(self) -> Collection[str]:
        return _KINDS.keys()

    def categories(self, rows: Selected) -> Categories:
        for name, dtype in zip(rows["columns"], rows["dtypes"], strict=True):
            if dtype == "category" and name not in self._categories:
                raise TensorError(f"column {name!r}: the model has no categories; give the codes")
        return self._categories

    def predict(self, matrix: np.ndarray[Any, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        data = self._xgboost.DMatrix(
            matrix, feature_types=self._types, enable_categorical=True, nthread=self._threads
        )
        shared = {"iteration_range": self._rounds, "validate_features": False}
        flags = {name: {_KINDS[name]: True} if name in _KINDS else {} for name in fetches}
        return {name: self._booster.predict(data, **shared, **flags[name]) for name in fetches}
