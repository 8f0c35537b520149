"""Rows for a model with named columns: tables, frames and records, matched by name."""

from __future__ import annotations

import dataclasses
import functools
import numbers
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from packcall._convert import table_hints, unions
from packcall._convert.mismatch import Mismatch
from packcall.models._errors import TensorError, quote_names, suggest
from packcall.models._tensors import Feed

_NOT_RECORDS = (list, tuple, np.ndarray, np.generic, str, bytes, numbers.Number, type(None))


@dataclasses.dataclass(frozen=True)
class Column:
    name: str
    type: str = ""
    is_required: bool = True


Selected = dict[str, Any]
"""Under "columns", an array for each of the model's, in its order. Under "dtypes", a tuple of what
each must be in pandas, or None. Batching joins the arrays of calls whose dtypes are equal."""


def is_rows(value: Any) -> bool:
    """Whether it has names for its columns, unlike a matrix."""
    if isinstance(value, list | tuple):
        first = value[0] if value else {}
        return hasattr(first, "_fields") or not (
            isinstance(first, _NOT_RECORDS) or hasattr(first, "__array__")
        )
    if _is_pandas(value):
        return any(isinstance(name, str) for name in value.columns)
    kind = table_hints.kind_of(type(value))
    return isinstance(value, Mapping) or bool(kind and kind[1] != "Series")


def is_among(name: str, names: Iterable[str]) -> bool:
    return _bare(name) in map(_bare, names)


def select(rows: Any, wanted: Sequence[Column]) -> Selected:
    """Raises TensorError for a column that is missing, ambiguous or of mixed types."""
    if isinstance(rows, list | tuple) and not rows:
        rows = {column.name: np.empty(0) for column in wanted}
    try:
        readers = _readers(rows)
        found = _match(wanted, [name for name, _ in readers])
        read = {name: _plain(readers[place][1]()) for name, place in found.items()}
    except (TypeError, Mismatch) as error:
        raise TensorError(str(error)) from None
    if len({len(values) for values, _ in read.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(values)}" for name, (values, _) in read.items())
        raise TensorError(f"the columns must have the same number of rows, but {lengths}")
    columns = {name: values for name, (values, _) in read.items()}
    return {"columns": columns, "dtypes": tuple(dtype for _, dtype in read.values())}


def names_in(rows: Any) -> list[str]:
    return [name for name, _ in _readers(rows)]


def is_for_spreading(rows: Any, feeds: Sequence[Feed]) -> bool:
    """A frame for a model's only input is that tensor, unless it has a column of that name."""
    if not is_rows(rows) or isinstance(rows, Mapping):
        return False
    if isinstance(rows, list | tuple):
        return len(feeds) > 1 or bool(rows and is_among(feeds[0].key, names_in(rows)))
    return len(feeds) > 1 or is_among(feeds[0].key, names_in(rows))


def spread(rows: Any, feeds: Sequence[Feed], required: Collection[str]) -> dict[str, Any]:
    """A feed for each column. They are lists, which the checks bring to each feed's type."""
    wanted = [Column(feed.key, is_required=feed.key in required) for feed in feeds]
    columns, spread_out = select(rows, wanted)["columns"], {}
    for feed in (feed for feed in feeds if feed.key in columns):
        values, kind = columns[feed.key], feed.type.dtype_name
        if "float" in kind and values.dtype.kind in "bO" and not has_text(values):
            values = values.astype(float) if np.ndim(next(iter(values), 0)) == 0 else values
        elif "float" not in kind and (missing := np.flatnonzero(are_missing(values))).size:
            raise TensorError(
                f"column {feed.key!r}, row {missing[0]}: this is null, which the model's {kind} "
                "input cannot hold; fill it in"
            )
        if values.dtype.kind in "Mm":
            raise TensorError(f"column {feed.key!r}: expected type {kind}, got {values.dtype}")
        is_upright = feed.shape is not None and feed.shape.dims[1:] == (1,)
        is_flat = values.dtype != object or np.ndim(next(iter(values), 0)) == 0
        values = values[:, None] if is_upright and is_flat else values
        if len(values) and values.dtype.name != kind:
            if (
                "int" in kind
                and values.dtype.kind == "f"
                and (odd := np.flatnonzero(values % 1)).size
            ):
                raise TensorError(
                    f"column {feed.key!r}, row {odd[0]}: the model's {kind} input cannot hold "
                    f"{values.flat[odd[0]]}; round it"
                )
            spread_out[feed.key] = values.tolist()
        else:
            spread_out[feed.key] = values.astype(object if kind == "string" else kind)
    return spread_out


def are_missing(values: np.ndarray[Any, Any]) -> Any:
    if values.dtype != object:
        return values != values
    return np.array([v is None or (isinstance(v, float) and v != v) for v in values], bool)


def has_text(values: np.ndarray[Any, Any]) -> bool:
    return values.dtype == object and any(issubclass(kind, str) for kind in set(map(type, values)))


def _is_pandas(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def _readers(rows: Any) -> list[tuple[str, Callable[[], Any]]]:
    """Each column is read only if it is wanted, so nothing is asked of the others."""
    if _is_pandas(rows):
        return [(str(name), functools.partial(_itself, column)) for name, column in rows.items()]
    from packcall._convert import frames

    if isinstance(rows, Mapping):
        return [(str(k), functools.partial(_of_values, str(k), v)) for k, v in rows.items()]
    if isinstance(rows, list | tuple):
        records = [] if unions.java_key(rows[0]) else list(map(_fields_of, rows))
        if records and None not in records:
            keys = dict.fromkeys(name for record in records for name in record)
            names = {name: _bare(str(name)) for name in keys}
            return [(str(key), functools.partial(_of_field, key, names, records)) for key in keys]
        rows = table_hints.tabulate(list(rows), False)
    return [
        (name, functools.partial(_itself, array)) for name, array, _ in frames.columns_of(rows)[0]
    ]


def _itself(column: Any) -> Any:
    return column


def _fields_of(record: Any) -> Any:
    if isinstance(record, Mapping):
        return record
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    if hasattr(type(record), "model_fields"):
        return dict(record)
    names = getattr(record, "_fields", None) if isinstance(record, tuple) else None
    return names and dict(zip(names, record, strict=True))


def _of_field(name: Any, names: dict[Any, str], records: list[Any]) -> Any:
    """``names`` has every key, with its bare spelling."""
    for other in (each for each in names if each != name and names[each] == names[name]):
        if any(other in record and name not in record for record in records):
            raise TensorError(f"some rows have {other!r} where others have {name!r}: keep one")
    return _of_values(str(name), [record.get(name) for record in records])


def _of_values(name: str, values: Any) -> Any:
    from packcall._convert import frames

    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        raise TypeError(f"column {name!r} is one value: give a list of records, even for one")
    if isinstance(values, tuple) or getattr(values, "dtype", None) == np.dtype(object):
        values = list(values)
    elif hasattr(values, "__array__"):
        values = np.asarray(values)
    return frames.of_columns({name: values})[0]


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _match(wanted: Sequence[Column], given: list[str]) -> dict[str, int]:
    """Java cannot spell "Unit price", so a name with no exact match ignores case and signs."""
    exact: dict[str, list[int]] = {column.name: [] for column in wanted}
    loose: dict[str, list[int]] = {}
    for place, name in enumerate(given):
        (exact[name] if name in exact else loose.setdefault(_bare(name), [])).append(place)
    found: dict[str, int] = {}
    taken: dict[int, str] = {}
    for column in wanted:
        places = exact[column.name] or loose.get(_bare(column.name), [])
        if len(places) > 1:
            raise TensorError(
                f"the columns {quote_names(given[place] for place in places)} could each be "
                f"{column.name!r}: keep one"
            )
        if places and taken.setdefault(places[0], column.name) != column.name:
            raise TensorError(
                f"the column {given[places[0]]!r} could be {taken[places[0]]!r} or "
                f"{column.name!r}: spell both as the model does, in Java with @PythonName"
            )
        if places:
            found[column.name] = places[0]
        elif column.is_required:
            raise TensorError(
                f"missing column {column.name!r}{suggest(column.name, given)}; expected "
                f"{quote_names(each.name for each in wanted)}, got {quote_names(given)}"
            )
    return found


def _plain(column: Any) -> tuple[np.ndarray[Any, Any], Any]:
    """Numbers are as wide as pandas reads them from a file, whatever Java has declared."""
    if hasattr(column, "iloc"):
        if isinstance(column.dtype, np.dtype):
            return column.to_numpy(), column.dtype
        return column.astype(object).where(column.notna(), None).to_numpy(), column.dtype
    pa = sys.modules["pyarrow"]
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if getattr(kind, "tz", None):
        return np.array(column.to_pylist(), object), f"datetime64[us, {kind.tz}]"
    if pa.types.is_decimal(kind):  # Arrow's own cast is not always the nearest float
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_date(kind):
        column = column.cast(pa.timestamp("us"))
    elif pa.types.is_null(kind):
        return np.full(len(column), np.nan), None
    values = column.to_numpy(zero_copy_only=False)
    if pa.types.is_integer(kind) and column.null_count and (abs(values) >= 2**53).any():
        return np.array(column.to_pylist(), object), None  # as floats, ids would merge
    wide = {"i": np.int64, "f": np.float64}.get(values.dtype.kind, values.dtype)
    return values.astype(wide, copy=False), None
