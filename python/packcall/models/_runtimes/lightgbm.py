"""LightGBM models, in its own text format."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, repeat
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models._columns import Selected, are_missing, has_text, is_among
from packcall.models._errors import LoadError, TensorError, quote_names
from packcall.models._features import Categories
from packcall.models._formats import format_of
from packcall.models._runtime import Runtime, Session, threads_or_share
from packcall.models._runtimes.trees import TreeSession

_KINDS = {"margin": "raw_score", "leaves": "pred_leaf", "contributions": "pred_contrib"}
_MOST_READINGS = 2000

Named = str | Sequence[str] | None


class LightGbmRuntime(Runtime):
    """Loads what ``Booster.save_model`` writes, under any name, and Booster objects."""

    name = "lightgbm"
    suffixes = (".lgb", ".lgbm")

    def accepts(self, source: object) -> bool:
        if isinstance(source, Path):
            return super().accepts(source) or format_of(source).runtime == self.name
        return isinstance(source, getattr(sys.modules.get("lightgbm"), "Booster", ()))

    def open(
        self,
        source: Any,
        *,
        threads: int | None = None,
        category_columns: Named = None,
    ) -> Session:
        """Load a model; docs/row-models.md describes the options."""
        count = threads_or_share(threads)
        booster = _read(source) if isinstance(source, Path) else source
        return _LightGbmSession(booster, StoredCategories(booster, category_columns), count)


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


class StoredCategories:
    """The file lists the categories of each column that had some in pandas, but not which.

    They are those declared categorical, but for ordered ones and a user's own choice. So each list
    must also fit its column's values, and the codes that training saw there.
    """

    def __init__(self, booster: Any, named: Named) -> None:
        self._lists: list[list[Any]] = booster.pandas_categorical or []
        names, named = names_of(booster), [named] if isinstance(named, str) else named
        self._named = [place for place, name in enumerate(names) if is_among(name, named or ())]
        text = booster.model_to_string(num_iteration=1) if self._lists else ""
        # "[least:most]" for numbers, "-1:2:0:1" for categories, "none" for a constant.
        self._seen = text.partition("\nfeature_infos=")[2].partition("\n")[0].split()
        places = booster.params.get("categorical_feature", booster.params.get("categorical_column"))
        self._declared = set(places) if isinstance(places, list) else set()
        self._declared |= {i for i, seen in enumerate(self._seen) if seen.startswith("-1:")}
        if named is not None and not (
            len(named) == len(self._named) == len(self._lists)
            and all(map(self._has_only_codes, self._named, self._lists))
        ):
            raise LoadError(
                f"category_columns={list(named)}: give the {len(self._lists)} of "
                f"{quote_names(names)} that had pandas' dtype category in training"
            )

    def _has_only_codes(self, place: int, known: list[Any]) -> bool:
        ends = self._seen[place].strip("[]").replace("none", "0").split(":")
        return all(float(end) in range(-1, len(known)) for end in ends)

    def __bool__(self) -> bool:
        return bool(self._lists)

    def __call__(self, rows: Selected) -> Categories:
        if not self._lists:
            return {}
        names, columns = list(rows["columns"]), list(rows["columns"].values())
        typed = self._named or [i for i, dtype in enumerate(rows["dtypes"]) if dtype == "category"]
        readings = [typed] if len(typed) == len(self._lists) else self._readings(columns, typed)
        if len(readings) != 1:
            kinds = ", ".join(f"one of {quote_names(known[:3])}" for known in self._lists)
            with_text = [name for name, values in rows["columns"].items() if has_text(values)]
            raise TensorError(
                f"cannot tell which columns have the model's categories, which are in order {kinds}"
                f" (text is in {quote_names(with_text)}): give such values in those columns and "
                "numbers in the rest, or name the columns in the option category_columns"
            )
        return {names[place]: known for place, known in zip(readings[0], self._lists, strict=True)}

    def _readings(self, columns: list[Any], typed: list[int]) -> list[list[int]]:
        """Each gives the lists' places. Those that differ only in empty columns count as one."""
        sure = {*typed, *(place for place, values in enumerate(columns) if has_text(values))}
        usual = sorted(sure | self._declared)
        if self._fit(usual, columns):
            return [] if any(map(self._has_rival, usual, self._lists, repeat(columns))) else [usual]
        others = [
            place
            for place, values in enumerate(columns)
            if place not in sure and any(self._fits(place, known, values) for known in self._lists)
        ]
        wanted = len(self._lists) - len(sure)
        if wanted < 0 or math.comb(len(others), wanted) > _MOST_READINGS:
            return []
        filled = [not are_missing(values).all() for values in columns]
        every = (sorted({*sure, *more}) for more in combinations(others, wanted))
        distinct = {
            tuple(place if filled[place] else None for place in places): places
            for places in every
            if self._fit(places, columns)
        }
        return list(distinct.values())

    def _fit(self, places: list[int], columns: list[Any]) -> bool:
        return len(places) == len(self._lists) and all(
            self._fits(place, known, columns[place])
            for place, known in zip(places, self._lists, strict=True)
        )

    def _fits(self, place: int, known: list[Any], values: Any) -> bool:
        seen, is_text = self._seen[place], any(isinstance(name, str) for name in known)
        if has_text(values) != is_text and not are_missing(values).all():
            return False
        if seen.startswith("["):
            return is_text or seen == f"[0:{len(known) - 1}]"
        return is_text or seen == "none" or max(map(int, seen.split(":"))) < len(known)

    def _has_rival(self, place: int, known: list[Any], columns: list[Any]) -> bool:
        """Whether these could be the categories of a column that LightGBM took for plain numbers,
        while the declared one had numbers of the user's own."""
        rivals = [i for i, seen in enumerate(self._seen) if seen == f"[0:{len(known) - 1}]"]
        if not rivals or isinstance(known[0], str) or known == list(range(len(known))):
            return False
        own, *others = (
            set(columns[each][~are_missing(columns[each])].tolist()) for each in (place, *rivals)
        )
        codes = {float(code) for code in re.findall(r"\d+", self._seen[place].removeprefix("-1"))}
        could_be_own = bool(own & codes or own - set(known))
        return could_be_own and any(not values.isdisjoint(known) for values in others)


class _LightGbmSession(TreeSession):
    def __init__(self, booster: Any, categories: StoredCategories, threads: int) -> None:
        super().__init__(names_of(booster), booster.num_feature(), categories)
        self._booster, self._threads = booster, threads

    def inner_tensors(self) -> Collection[str]:
        return _KINDS.keys()

    def predict(self, matrix: np.ndarray[Any, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        flags = {name: {_KINDS[name]: True} if name in _KINDS else {} for name in fetches}
        predict, threads = self._booster.predict, self._threads
        return {name: predict(matrix, num_threads=threads, **flags[name]) for name in fetches}
