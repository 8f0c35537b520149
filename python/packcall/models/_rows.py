"""Joining the arguments of several calls along their batch axis, and splitting the result."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from packcall.models._errors import TensorError

# The keys that lead to a value, starting with the argument's position or keyword.
Place = tuple[Hashable, ...]
# Tells on which axis the argument or result of some name has its rows. None is the first.
AxisOf = Callable[[object], int | None]


class Call:
    """The arguments of one call, sorted into columns, which have rows, and constants.

    A column is a view with the rows on its first axis, wherever the argument has them.
    """

    __slots__ = ("_axis_of", "args", "columns", "constants", "kwargs", "places", "rows")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any], axis_of: AxisOf) -> None:
        self._axis_of = axis_of
        self.args = args
        self.kwargs = kwargs
        self.columns: dict[Place, Any] = {}
        self.constants: dict[Place, object] = {}
        self.places: list[Place] = []  # the order of a dict's keys can matter too
        for name, value in (*enumerate(args), *sorted(kwargs.items())):
            self._sort((name,), value)
        self.rows = self._count_rows()

    def _sort(self, place: Place, value: Any) -> None:
        self.places.append(place)
        if _has_rows(value):
            self.columns[place] = _rows_first(value, self._axis_of(place[-1]), place)
        elif isinstance(value, dict) and value:
            for key, item in value.items():
                self._sort((*place, key), item)
        else:
            self.constants[place] = _identity(value)

    def _count_rows(self) -> int:
        counts = set(map(len, self.columns.values()))
        if len(counts) == 1:
            return counts.pop()
        if not counts:
            came = ", ".join(type(v).__name__ for v in (*self.args, *self.kwargs.values()))
            raise TensorError(
                f"batching expected a list or an array of rows among the arguments, got ({came}): "
                "pass a single item as a list of one"
            )
        came = ", ".join(f"{len(rows)} in {_label(at)}" for at, rows in self.columns.items())
        raise TensorError(f"batching expected the same number of rows everywhere, got {came}")

    def with_columns(self, columns: Mapping[Place, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Return this call's positional and keyword arguments, with other columns."""

        def rebuild(place: Place, value: Any) -> Any:
            if isinstance(value, dict):
                return {key: rebuild((*place, key), item) for key, item in value.items()}
            if place not in columns:
                return value
            return _rows_back(columns[place], self._axis_of(place[-1]))

        return [rebuild((i,), arg) for i, arg in enumerate(self.args)], rebuild((), self.kwargs)


def row_form(column: Any) -> object:
    """Describe a column's rows. Columns of one form can be joined without changing a value."""
    if isinstance(column, np.ndarray):
        kind = column.dtype.kind
        return (type(column), kind if kind in "SU" else column.dtype, column.shape[1:])
    return frozenset(map(_item_form, column))


def join(columns: Sequence[Any]) -> Any:
    """Concatenate arrays, or lists."""
    if isinstance(columns[0], np.ndarray):
        library: Any = np.ma if hasattr(columns[0], "mask") else np
        return library.concatenate(columns)
    return [row for column in columns for row in column]


def result_columns(result: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Walk through the dicts and tuples of a result."""
    if isinstance(result, (dict, tuple)):
        for key, item in result.items() if isinstance(result, dict) else enumerate(result):
            yield from result_columns(item, (*place, key))
    elif result is not None:
        yield place, result


def result_rows_first(result: Any, axis_of: AxisOf) -> Any:
    """Move the rows of each part of a result to its first axis."""
    return map_result(result, lambda at, part: _rows_first(part, axis_of(_result_name(at)), at))


def result_rows_back(result: Any, axis_of: AxisOf) -> Any:
    """Undo ``result_rows_first``."""
    return map_result(result, lambda at, part: _rows_back(part, axis_of(_result_name(at))))


def is_miscounted(result: Any, rows: int) -> bool:
    """Tell whether a part of ``result`` has rows, but not ``rows`` of them."""
    return any(_has_rows(column) and len(column) != rows for _, column in result_columns(result))


def check_rows(result: Any, rows: int) -> None:
    """Raise ``TensorError`` unless every part of ``result`` has ``rows`` rows."""
    for place, column in result_columns(result):
        if not _has_rows(column):
            came = f"a {type(column).__name__} without rows"
        elif len(column) != rows:
            came = f"{len(column)} rows"
        else:
            continue
        raise TensorError(
            f"batching expected {f'result {_label(place)}' if place else 'the result'} to be a "
            f"list or an array with a row for each input row ({rows}), got {came}"
        )


def map_result(result: Any, change: Callable[[Place, Any], Any], place: Place = ()) -> Any:
    """Rebuild the dicts and tuples of a result around changed columns."""
    if isinstance(result, dict):
        return {key: map_result(item, change, (*place, key)) for key, item in result.items()}
    if isinstance(result, tuple):
        items = (map_result(item, change, (*place, i)) for i, item in enumerate(result))
        return getattr(result, "_make", tuple)(items)
    return None if result is None else change(place, result)


def split(result: Any, row_counts: Sequence[int]) -> list[Any]:
    """Give each call its rows. They are copied: a view would expose the other callers' rows."""

    def share(start: int, stop: int) -> Any:
        return map_result(result, lambda _, column: column[start:stop].copy())

    shares, start = [], 0
    for count in row_counts:
        shares.append(share(start, start + count))
        start += count
    return shares


def _rows_first(value: Any, axis: int | None, place: Place) -> Any:
    if not axis:
        return value
    if not isinstance(value, np.ndarray) or value.ndim <= axis:
        came = f"shape {list(value.shape)}" if isinstance(value, np.ndarray) else "no array"
        where = _label(place) if place else "the result"
        raise TensorError(f"batching expected rows on axis {axis} of {where}, got {came}")
    return np.moveaxis(value, axis, 0)


def _rows_back(column: Any, axis: int | None) -> Any:
    return np.moveaxis(column, 0, axis).copy() if axis else column


def _result_name(place: Place) -> object:
    """As a model names the results of a function, so that they differ from its positions."""
    key = place[-1] if place else 0
    return key if not isinstance(key, int) else f"output:{key}" if key else "output"


def _has_rows(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _item_form(item: Any) -> object:
    if isinstance(item, np.ndarray):
        return (item.dtype, item.shape)
    if isinstance(item, (list, tuple)):
        return (len(item), frozenset(map(_item_form, item)))
    return type(item)


def _identity(constant: Any) -> object:
    """Return what must be equal for two calls to share this argument."""
    if isinstance(constant, np.ndarray):
        return (constant.dtype, _identity(constant.item()))
    if isinstance(constant, tuple):
        return (type(constant), *map(_identity, constant))
    if isinstance(constant, float):
        return (type(constant), constant.hex())  # 0.0 == -0.0, and NaN equals nothing.
    if isinstance(constant, dict) and not constant:
        return dict
    try:
        hash(constant)
    except TypeError:
        return id(constant)
    # Equal is not the same: 1 == True, Decimal("1.0") == Decimal("1.00"), and so for time zones.
    kind: Any = type(constant)
    is_exact = kind in (str, bytes, int) or kind.__eq__ is object.__eq__
    return (kind, constant, is_exact or repr(constant))


def _label(place: Place) -> str:
    return f"position {place[-1]}" if isinstance(place[-1], int) else repr(place[-1])
