"""Comparing the arguments and results of calls, with room for rounding in results."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from packcall.models._rows import result_columns

# Kernels add in another order for another batch size, which may cost half of the digits. Doubles
# get the room of float32, since they often hold its results.
_TOLERANCE = 3e-4
_HALF_TOLERANCE = 3e-2
_HALF_TYPES = ("float16", "bfloat16")
# Objects without ``==`` are compared by their attributes to this depth, and below it by identity.
_OBJECT_DEPTH = 3


class Snapshot:
    """A value as it is now: its floating-point numbers, and the structure around them."""

    def __init__(self, value: Any) -> None:
        self.tolerance = _TOLERANCE
        self._parts: list[Any] = []
        self.structure = self._take(value, _OBJECT_DEPTH)
        self.numbers = np.hstack([np.empty(0), *self._parts])
        self._parts.clear()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Snapshot)
            and self.structure == other.structure
            and np.array_equal(self.numbers, other.numbers, equal_nan=True)
        )

    def _take(self, value: Any, depth: int) -> Any:
        kind: Any = type(value)
        if isinstance(value, (float, complex)):
            self._parts.append(value)
            return kind
        if isinstance(value, (list, tuple)):
            return kind, [self._take(item, depth) for item in value]
        if isinstance(value, Mapping):
            return {key: self._take(item, depth) for key, item in value.items()}
        if hasattr(kind, "__array__"):
            return kind, self._take_array(np.asanyarray(value), depth)
        opaque = kind.__eq__ is object.__eq__ or dataclasses.is_dataclass(kind)
        if opaque and depth and getattr(value, "__dict__", None):
            return kind, self._take(vars(value), depth - 1)
        return kind, value

    def _take_array(self, array: np.ndarray[Any, Any], depth: int) -> Any:
        if array.dtype.kind in "OSUT" or hasattr(array, "mask"):
            return array.shape, self._take(array.tolist(), depth)
        if array.dtype.name in _HALF_TYPES:
            self.tolerance = _HALF_TOLERANCE
        elif array.dtype.kind not in "fc":
            return array.shape, array.dtype, array.tobytes()
        self._parts.append(array.astype(complex if array.dtype.kind == "c" else float).ravel())
        return array.shape, array.dtype


class Expected:
    """What some calls returned alone, to hold their merged results against."""

    def __init__(self, results: Sequence[Any]) -> None:
        self._results = [_by_place(result) for result in results]
        self._room: dict[tuple[Any, int], Any] = {}
        for place in {place for result in self._results for place in result}:
            self._allow_rounding(place, [r[place] for r in self._results if place in r])

    def tells_calls_apart(self) -> bool:
        """Tell whether a mix-up could show, which it cannot if all have the same result."""
        first = self._results[0]
        return not first or not all(self._is_close(first, other) for other in self._results)

    def matches(self, results: Sequence[Any]) -> bool:
        """Tell whether each call has the result that it had alone."""
        return all(map(self._is_close, self._results, map(_by_place, results)))

    def _allow_rounding(self, place: Any, columns: list[Snapshot]) -> None:
        """A number that is small by chance carries the error of its peers: those at its position
        in the other calls, and the small ones of its column. The column's largest would not do,
        since a box's coordinates would then hide any error in its score."""
        sizes = [np.abs(np.nan_to_num(column.numbers, posinf=0, neginf=0)) for column in columns]
        every = np.concatenate(sizes)
        small = np.quantile(every[every > 0], 0.25, method="lower") if every.any() else 0
        for column, size in zip(columns, sizes, strict=True):
            key = (place, len(size))
            self._room[key] = np.maximum(self._room.get(key, 0), column.tolerance * (size + small))

    def _is_close(self, wanted: dict[Any, Snapshot], got: dict[Any, Snapshot]) -> bool:
        if wanted.keys() != got.keys():
            return False
        for place, column in wanted.items():
            if column.structure != got[place].structure:
                return False
            a, b = column.numbers, got[place].numbers
            with np.errstate(invalid="ignore", over="ignore"):
                close = np.abs(a - b) <= self._room[place, len(a)]
            if not (close | (a == b) | (np.isnan(a) & np.isnan(b))).all():
                return False
        return True


def _by_place(result: Any) -> dict[Any, Snapshot]:
    return {place: Snapshot(column) for place, column in result_columns(result)}
