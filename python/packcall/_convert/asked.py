"""What Java gets for an object that crosses by reference, when it asks for a plain type."""

from __future__ import annotations

import datetime as dt
import operator
import os
import sys
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any, SupportsFloat, SupportsIndex

from packcall._convert.converters import Extension
from packcall._convert.table_hints import kind_of

_HIDE_FRAMES = True

ITEMS, ROWS = 8, 16  # as in Wire.java; both mean a table
_NUMBER = 32  # as in ArgumentCoercion.java


def as_asked(value: Any, wants: int) -> list[Any]:
    """A list of what the value becomes, or an empty one if it stays as it is."""
    np, pd, pa = map(sys.modules.get, ("numpy", "pandas", "pyarrow"))
    if np and isinstance(value, np.datetime64 | np.timedelta64):
        return [_times(np, np.asarray(value))]
    if pa and isinstance(value, pa.Scalar):
        return [value.as_py()]
    if wants == _NUMBER:
        if np and isinstance(value, np.ndarray):
            return []
        if isinstance(value, SupportsIndex):
            return [operator.index(value)]
        return [float(value)] if isinstance(value, SupportsFloat) else []
    if isinstance(value, os.PathLike):
        return [Path(os.fsdecode(value))]
    if isinstance(value, memoryview) and value.itemsize == 1:
        return [value.tobytes()]
    if isinstance(value, Mapping):
        return [dict(value)]
    if not wants:
        return []
    if isinstance(value, Sequence | Set):
        return [list(value)]
    if np and isinstance(value, np.ndarray) and value.dtype.kind in "UTSOMm" and value.ndim:
        return [_times(np, value) if value.dtype.kind in "Mm" else value.tolist()]
    if pd and isinstance(value, pd.api.extensions.ExtensionArray):
        value = pd.Series(value)
    is_series = pd and isinstance(value, pd.Series | pd.Index)
    if is_series and (wants == ITEMS or (wants == ROWS and value.dtype == object)):
        return [_items(np, value)]
    protocols = ("__arrow_c_stream__", "__arrow_c_array__")
    is_tabular = kind_of(type(value)) or any(hasattr(type(value), name) for name in protocols)
    return [as_table(value)] if is_tabular or is_series else []


def as_table(frame: Any) -> Extension:
    from packcall._convert import arrow, frames

    columns, rows, is_series = frames.columns_of(frame)
    is_series &= len(columns) == 1  # with a named index, it is a table
    return Extension("org.packcall.Table", [arrow.describe_table(columns, rows), is_series])


def _items(np: Any, series: Any) -> Any:
    """With no need for pyarrow. Floats go as a column, in which whole ones can be integers."""
    if not isinstance(series.dtype, np.dtype) or series.dtype.kind != "f":
        return series.tolist()
    from packcall._convert.tensors import Frozen

    values = np.array(series, np.float32 if series.dtype.itemsize <= 4 else np.float64)
    kind, name = "float" if values.itemsize == 4 else "double", str(series.name or "value")
    column = [name, kind, "", False, len(values), 0, [None, Frozen.of(values)], []]
    table = ["", "struct", "", False, len(values), 0, [None], [column]]
    return Extension("org.packcall.Table", [table, True])


def _times(np: Any, array: Any) -> Any:
    """`tolist` gives integers for what `datetime` cannot hold."""
    unit = np.datetime_data(array.dtype)[0]
    if array.dtype.kind == "m" and unit in ("Y", "M"):
        raise TypeError("months and years have no fixed duration; give days")
    is_fine = unit in ("ns", "ps", "fs", "as")
    objects = array.astype(f"{array.dtype.kind}8[us]" if is_fine else array.dtype).astype(object)
    if not all(each is None or isinstance(each, dt.date | dt.timedelta) for each in objects.flat):
        raise TypeError(f"this {array.dtype} is outside Python's years, 1 to 9999, or has no unit")
    return objects.tolist()
