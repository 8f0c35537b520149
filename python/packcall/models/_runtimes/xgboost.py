"""XGBoost models, in its own JSON and UBJSON formats."""

from __future__ import annotations

import codecs
import itertools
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


class StoredCategories:
    """What the codes of a model's columns stand for. One from before XGBoost 3.1 has none."""

    def __init__(self, booster: Any) -> None:
        self._arrays: dict[str, Any] = {}
        if booster.feature_names and "c" in (booster.feature_types or ()):
            import_optional("pyarrow", "xgboost", _PURPOSE)
            self._owner = booster.get_categories(export_to_arrow=True)  # of the arrays' memory
            self._arrays = {k: v for k, v in self._owner.to_arrow() or () if v is not None}
        self._mangled = {
            name: _Mangled(name, array)
            for name, array in self._arrays.items()
            if array.type == "string" and not bytes(array.buffers()[2] or b"").isascii()
        }
        self._whole = {k: v.to_pylist() for k, v in self._arrays.items() if k not in self._mangled}

    def __bool__(self) -> bool:
        return bool(self._arrays)

    def __call__(self, rows: Selected) -> Categories:
        found = dict(self._whole)
        for (name, values), dtype in zip(rows["columns"].items(), rows["dtypes"], strict=True):
            if name in self._mangled:
                found[name] = self._mangled[name].restore(values, dtype)
            elif dtype == "category" and name not in found:
                raise TensorError(f"column {name!r}: the model has no categories; give the codes")
        return found


class _Mangled:
    """From pandas, XGBoost counts a name's characters but stores that many bytes of UTF-8.

    That shifts the names after one that is not ASCII, and cuts off the last. From Arrow they are
    whole, and the file does not say which it was.
    """

    def __init__(self, column: str, array: Any) -> None:
        self._column = column
        self._pieces: list[bytes] = array.cast("binary").to_pylist()
        self._bytes = b"".join(self._pieces)
        self._spans = list(itertools.pairwise([0, *itertools.accumulate(map(len, self._pieces))]))

    def restore(self, values: Any, dtype: Any) -> list[Any]:
        """The categories, as far as these values need them."""
        if dtype == "category" and self._is_stored(own := list(map(str, dtype.categories))):
            return own
        names: list[Any] = [f"\0{code}" for code in range(len(self._pieces))]
        kept = self._bytes.decode(errors="ignore")
        for value in {value for value in values.tolist() if isinstance(value, str)}:
            fits = [
                code
                for code, (start, end) in enumerate(self._spans)
                if end - start == len(value) and value.startswith(kept[start:end])
            ]
            if (whole := value.encode(errors="replace")) in self._pieces:
                fits = [code for code in fits if self._spans[code][1] <= len(kept)]
                names[(fits or [self._pieces.index(whole)])[0]] = value
            elif fits and self._spans[fits[0]][1] <= len(kept):
                names[fits[0]] = value
            elif fits:
                raise TensorError(
                    f"column {self._column!r}: cannot tell which category {value!r} is, as XGBoost "
                    "cuts off names that are not ASCII when it trains on pandas: train on polars, "
                    "or give a pandas frame with the training's dtype"
                )
        return names

    def _is_stored(self, names: list[str]) -> bool:
        is_as_long = list(map(len, names)) == list(map(len, self._pieces))
        return is_as_long and "".join(names).encode().startswith(self._bytes)


class _XgboostSession(TreeSession):
    def __init__(self, xgboost: Any, booster: Any, threads: int) -> None:
        super().__init__(
            booster.feature_names or (), booster.num_features(), StoredCategories(booster)
        )
        self._xgboost, self._booster, self._threads = xgboost, booster, threads
        self._types = booster.feature_types
        # An estimator stops at its best round, and a Booster does not.
        best = booster.attr("scikit_learn") and booster.attr("best_iteration")
        self._rounds = (0, int(best) + 1 if best else 0)

    def inner_tensors(self) -> Collection[str]:
        return _KINDS.keys()

    def predict(self, matrix: np.ndarray[Any, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        data = self._xgboost.DMatrix(
            matrix, feature_types=self._types, enable_categorical=True, nthread=self._threads
        )
        shared = {"iteration_range": self._rounds, "validate_features": False}
        flags = {name: {_KINDS[name]: True} if name in _KINDS else {} for name in fetches}
        return {name: self._booster.predict(data, **shared, **flags[name]) for name in fetches}
