"""LightGBM models, in its own text format."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models._columns import Selected, has_text
from packcall.models._errors import TensorError, quote_names
from packcall.models._features import Categories
from packcall.models._formats import format_of
from packcall.models._runtime import Runtime, Session, threads_or_share
from packcall.models._runtimes.trees import TreeSession

_KINDS = {"margin": "raw_score", "leaves": "pred_leaf", "contributions": "pred_contrib"}


class LightGbmRuntime(Runtime):
    """Loads what ``Booster.save_model`` writes, under any name, and Booster objects."""

    name = "lightgbm"
    suffixes = (".lgb", ".lgbm")

    def accepts(self, source: object) -> bool:
        if isinstance(source, Path):
            return super().accepts(source) or format_of(source).runtime == self.name
        return isinstance(source, getattr(sys.modules.get("lightgbm"), "Booster", ()))

    def open(self, source: Any, *, threads: int | None = None) -> Session:
        """Load a model; docs/row-models.md describes the options."""
        count = threads_or_share(threads)
        return _LightGbmSession(_read(source) if isinstance(source, Path) else source, count)


def _read(path: Path) -> Any:
    """LightGBM trusts the trees' sizes, and aborts the process where they are wrong."""
    lightgbm = import_optional("lightgbm", "lightgbm", "running a LightGBM model")
    text = path.read_text("utf-8-sig").strip() + "\n"
    sizes = re.search(r"^tree_sizes=(.*)\n", text, re.M)
    if "\nend of trees" not in text or (sizes and len(sizes[1].split()) != text.count("\nTree=")):
        raise ValueError("some of its trees are missing")
    if "\nparameters:" in text and "\nend of parameters" not in text:
        raise ValueError("its end is missing")
    return lightgbm.Booster(model_str=text.replace(sizes[0], "", 1) if sizes else text)


def names_of(booster: Any) -> list[str]:
    names: list[str] = booster.feature_name()
    return [] if names == [f"Column_{place}" for place in range(len(names))] else names


def categories_of(booster: Any, rows: Selected) -> Categories:
    """The file lists the categories of each column that had some in pandas, but not which."""
    lists, names = booster.pandas_categorical or [], list(rows["columns"])
    described = zip(names, rows["columns"].values(), rows["dtypes"], strict=True)
    given = [name for name, values, dtype in described if has_text(values) or dtype == "category"]
    places = booster.params.get("categorical_feature", booster.params.get("categorical_column"))
    declared = [names[place] for place in sorted(places)] if isinstance(places, list) else []
    for candidates in (given, declared) if lists else ():
        if len(candidates) == len(lists) and set(given) <= set(candidates):
            return dict(zip(candidates, lists, strict=True))
    if lists:
        raise TensorError(
            f"the model has categories for {len(lists)} column(s), such as "
            f"{quote_names(declared)}, but text came in {quote_names(given)}: give text in those "
            "and numbers in the rest"
        )
    return {}


class _LightGbmSession(TreeSession):
    def __init__(self, booster: Any, threads: int) -> None:
        super().__init__(names_of(booster), booster.num_feature())
        self._booster, self._threads = booster, threads

    def inner_tensors(self) -> Collection[str]:
        return _KINDS.keys()

    def categories(self, rows: Selected) -> Categories:
        return categories_of(self._booster, rows)

    def predict(self, matrix: np.ndarray[Any, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        flags = {name: {_KINDS[name]: True} if name in _KINDS else {} for name in fetches}
        predict, threads = self._booster.predict, self._threads
        return {name: predict(matrix, num_threads=threads, **flags[name]) for name in fetches}
