"""pyarrow's tables to and from the frames and series of pandas and polars, and plain rows."""

from __future__ import annotations

import bisect
import dataclasses
import datetime as dt
import enum
import numbers
import sys
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np

from packcall._convert.arrow import pa

_HIDE_FRAMES = True

# The first that a class is of. pyarrow would turn one kind into another without a word.
_KINDS: tuple[Any, ...] = (
    *((bool, np.bool_), enum.Enum, (dt.timedelta, np.timedelta64), numbers.Number, str),
    *((bytes, bytearray), (dt.datetime, np.datetime64), (list, tuple, np.ndarray), dict),
)
_PREPARED: dict[Any, Callable[[Any], Any]] = {enum.Enum: lambda member: member.name, uuid.UUID: str}
_FAILURES = (pa.ArrowException, OverflowError, TypeError, ValueError)


def to_pandas(table: Any) -> Any:
    pd = sys.modules["pandas"]
    pairs = zip(table.schema, table.columns, strict=True)
    columns = {field.name: _for_pandas(pd, column, field.nullable) for field, column in pairs}
    return pd.DataFrame(columns)


def _for_pandas(pd: Any, column: Any, nullable: bool) -> Any:
    """The dtype follows from the declared type, so that it is the same in every call."""
    kind = column.type
    if pa.types.is_boolean(kind):
        masked, filler = pd.arrays.BooleanArray, pa.scalar(False)
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
        masked = pd.arrays.IntegerArray if pa.types.is_integer(kind) else pd.arrays.FloatingArray
        filler = pa.scalar(0, kind)
    elif kind.num_fields and _has_null_in_floats(column.combine_chunks()):
        return pd.Series(column.to_pylist(), dtype=object)
    else:
        return column.to_pandas(
            date_as_object=False, integer_object_nulls=True, maps_as_pydicts="strict"
        )
    if not nullable and not column.null_count:
        return column.to_numpy()
    return masked(column.fill_null(filler).to_numpy(), column.is_null().to_numpy())


def _has_null_in_floats(array: Any) -> bool:
    """Whether a list in it has one, which in a numpy array would be NaN."""
    if pa.types.is_struct(array.type):
        return any(map(_has_null_in_floats, array.flatten()))
    if not array.type.num_fields or pa.types.is_map(array.type):
        return False
    items = array.flatten()
    return bool(pa.types.is_floating(items.type) and items.null_count) or _has_null_in_floats(items)


def columns_of(frame: Any) -> tuple[list[tuple[str, Any, bool]], int, bool]:
    """Its columns as `describe_table` takes them, its length, and whether it is a series."""
    library = type(frame).__module__.partition(".")[0]
    pd = sys.modules.get("pandas")
    if pd and isinstance(frame, pd.DataFrame | pd.Series | pd.Index):
        # Copied, since pyarrow would share memory that pandas may yet write to.
        return _of_pandas(pd, frame.copy()), len(frame), frame.ndim == 1
    name = getattr(frame, "name", None) or "value"
    if library == "polars":
        frame = _of_polars(sys.modules["polars"], frame)
    if not isinstance(frame, pa.Table | pa.RecordBatch):
        array = pa.chunked_array(
            frame if hasattr(frame, "__arrow_c_stream__") else [pa.array(frame)]
        )
        if not pa.types.is_struct(array.type) or array.null_count:
            return [(name, array, True)], len(array), True
        frame = pa.Table.from_arrays(array.flatten(), schema=pa.schema(array.type))
    pairs = zip(frame.schema, frame.columns, strict=True)
    return [(field.name, column, field.nullable) for field, column in pairs], len(frame), False


def _of_polars(pl: Any, frame: Any) -> Any:
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    for column in [frame] if isinstance(frame, pl.Series) else frame.get_columns():
        if str(column.dtype) in ("Object", "Int128", "UInt128"):  # objects would go as addresses
            raise TypeError(f"column {column.name!r}: Java has no type for {column.dtype}; cast it")
    return frame.to_arrow()


def _of_pandas(pd: Any, frame: Any) -> list[tuple[str, Any, bool]]:
    """The levels of the index that have names come first. Any other only numbers the rows."""
    index: Any = None if isinstance(frame, pd.Index) else frame.index
    own = (
        list(frame.items())
        if frame.ndim == 2
        else [("value" if frame.name is None else frame.name, frame)]
    )
    levels = [
        (name, index.get_level_values(level))
        for level, name in enumerate(() if index is None else index.names)
        if name is not None
    ]
    # set_index(drop=False) leaves a column twice.
    twins = {
        name
        for name, level in levels
        for other, column in own
        if other == name and level.equals(pd.Index(column))
    }
    every = [*(level for level in levels if level[0] not in twins), *own]
    return [(_name(name), *_of_series(_name(name), series)) for name, series in every]


def _name(label: object) -> str:
    """An aggregation's columns have a label for each level."""
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _of_series(name: str, series: Any) -> tuple[Any, bool]:
    if series.dtype == object:
        return array_of(name, series.tolist()), True
    try:
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
            return pa.array(series.to_numpy()), False  # NaN stays NaN
        return pa.array(series), True
    except _FAILURES as error:
        raise TypeError(f"column {name!r}: {error}; convert it with astype") from None


def _kind_of(own: type) -> Any:
    return next((kind for kind in _KINDS if issubclass(own, kind)), own)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def array_of(name: str, values: list[Any]) -> Any:
    """For a column of Python objects, whose type is that of its values."""
    classes = set(map(type, values)) - {type(None)}
    kinds = set(map(_kind_of, classes))
    if len(kinds) > 1 or any(issubclass(own, dt.datetime) for own in classes):
        values = [None if _is_missing(value) else value for value in values]
        kinds = {_only_kind(name, values)}
    if dt.time in kinds and any(value and value.tzinfo for value in values):
        raise TypeError(f"column {name!r}: a time of day cannot have a zone; give datetimes")
    for kind in kinds:
        if prepare := (
            dataclasses.asdict if dataclasses.is_dataclass(kind) else _PREPARED.get(kind)
        ):
            values = [None if value is None else prepare(value) for value in values]

    if dict in kinds and (maps := _as_maps(values)) is not None:
        return maps

    def failure(rows: int) -> Exception | None:
        try:
            pa.array(values[:rows])
        except _FAILURES as error:
            return error
        return None

    try:
        return pa.array(values)
    except _FAILURES:
        rows = bisect.bisect(range(len(values) + 1), False, key=lambda n: failure(n) is not None)
        raise TypeError(
            f"column {name!r}, row {rows - 1}: {failure(rows)}; give the column one type that "
            "holds all its values"
        ) from None


def _as_maps(values: list[Any]) -> Any:
    """Dicts with different keys. As structs, each would gain the others' keys, with nulls."""
    present = [value for value in values if value is not None]
    keys = {frozenset(value) for value in present}
    if len(keys) == 1 and all(isinstance(key, str) for key in present[0]):
        return None
    try:
        parts = [
            array_of("", [each for value in present for each in part(value)]).type
            for part in (dict.keys, dict.values)
        ]
        entries = [None if value is None else list(value.items()) for value in values]
        return pa.array(entries, pa.map_(*parts))
    except _FAILURES:  # records, some of which leave a field out
        return None


def _only_kind(name: str, values: list[Any]) -> Any:
    def label(value: Any) -> str:
        return type(value).__name__ + (" with a zone" if getattr(value, "tzinfo", None) else "")

    firsts: dict[Any, Any] = {}
    kinds = {own: _kind_of(own) for own in set(map(type, values))}
    for row, value in enumerate(values):
        if value is not None:
            firsts.setdefault((kinds[type(value)], not getattr(value, "tzinfo", None)), value)
        if len(firsts) > 1:
            raise TypeError(
                f"column {name!r}, row {row}: got {label(value)} after "
                f"{label(next(iter(firsts.values())))}; give the column one type, as with astype"
            )
    return next(iter(firsts), (None,))[0]


def of_columns(columns: dict[Any, Any]) -> Any:
    arrays = {}
    for name, values in columns.items():
        if not isinstance(values, list | np.ndarray):
            raise TypeError(
                f"column {name!r} is a {type(values).__name__}; give a list or an array"
            )
        is_flat = isinstance(values, np.ndarray) and values.ndim == 1
        arrays[str(name)] = pa.array(values) if is_flat else array_of(str(name), list(values))
    if len(set(map(len, arrays.values()))) > 1:
        lengths = ", ".join(f"{name!r} has {len(array)}" for name, array in arrays.items())
        raise TypeError(f"the columns must have the same number of rows, but {lengths}")
    # As for records, a column is nullable unless its Java type is a primitive.
    fields = [
        pa.field(name, array.type, not isinstance(values, np.ndarray))
        for (name, array), values in zip(arrays.items(), columns.values(), strict=True)
    ]
    return pa.table(list(arrays.values()), schema=pa.schema(fields))


def of_rows(rows: list[dict[Any, Any]]) -> Any:
    """A key that a row lacks is null there."""
    names = dict.fromkeys(name for row in rows for name in row)
    return of_columns({name: [row.get(name) for row in rows] for name in names})
