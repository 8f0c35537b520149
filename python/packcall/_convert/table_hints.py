"""Brings a table, or rows or columns, from Java to a hinted kind of frame or series."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from packcall import _native
from packcall._convert import unions
from packcall._convert.mismatch import Convert, Mismatch, expected

_HIDE_FRAMES = True


def _to_pandas(table: Any) -> Any:
    from packcall._convert.frames import to_pandas

    return to_pandas(table)


def _to_batch(table: Any) -> Any:
    arrays = [column.combine_chunks() for column in table.columns]
    return sys.modules["pyarrow"].record_batch(arrays, schema=table.schema)


def _to_polars(table: Any) -> Any:
    return sys.modules["polars"].from_arrow(table, rechunk=False)


_MAKERS: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("pyarrow", "Table"): lambda table: table,
    ("pyarrow", "RecordBatch"): _to_batch,
    ("pandas", "DataFrame"): _to_pandas,
    ("pandas", "Series"): lambda table: _to_pandas(table).iloc[:, 0],
    ("polars", "DataFrame"): _to_polars,
    ("polars", "LazyFrame"): lambda table: _to_polars(table).lazy(),
    ("polars", "Series"): lambda table: _to_polars(table).to_series(),
}


def kind_of(kind: Any) -> tuple[str, str] | None:
    """The library and the name of the frame or series that a class is."""
    names = ((str(base.__module__).partition(".")[0], base.__name__) for base in kind.__mro__)
    return next((name for name in names if name in _MAKERS), None)


def is_table(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("pyarrow"), "Table", ()))


def to_frame(kind: type, library_and_name: tuple[str, str], otherwise: Convert) -> Convert:
    is_series = library_and_name[1] == "Series"

    def convert(value: Any) -> Any:
        if isinstance(value, kind):
            return value
        is_array = type(value).__name__ == "ndarray"
        if not (is_table(value) or isinstance(value, list | dict) or (is_series and is_array)):
            return otherwise(value)
        try:
            table = value if is_table(value) else tabulate(value, is_series)
        except (TypeError, ValueError) as error:
            raise Mismatch(str(error)) from None
        if is_series and table.num_columns != 1:
            raise Mismatch(f"expected one column for a Series, got {table.column_names}")
        return _MAKERS[library_and_name](table)

    return convert


def tabulate(value: Any, is_series: bool) -> Any:
    from packcall._convert import frames

    if isinstance(value, dict) or is_series:
        return frames.of_columns(value if isinstance(value, dict) else {"value": value})
    keys = set(map(unions.java_key, value))
    are_maps = all(isinstance(row, dict) for row in value)
    if len(keys) > 1:
        names = " and ".join(sorted(key or "others" for key in keys))
        raise Mismatch(f"expected rows of one class, none of them null, got {names}")
    # Java knows the columns' types, so it makes the table that a bound method would have sent.
    peer = _native.caller()
    is_javas = keys - {None} or not are_maps
    if peer and is_javas and (table := peer.call_java("tabulate", value, *keys)) is not None:
        return table
    if not are_maps:
        raise expected("records, beans or maps for rows", value[0])
    return frames.of_rows(value)
