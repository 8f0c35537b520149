"""Tables in messages: a tree of Arrow arrays, whose buffers are tensors. See Columns.java."""

from __future__ import annotations

from typing import Any

import numpy as np

from packcall._convert.tensors import Frozen
from packcall._core.extras import import_optional

_HIDE_FRAMES = True

pa = import_optional("pyarrow", "tables", "a table")

_PLAINER = {
    "halffloat": pa.float32(),
    "date64": pa.date32(),
    "time32": pa.time64("us"),
    **dict.fromkeys(("large_string", "string_view"), pa.string()),
    **dict.fromkeys(("large_binary", "binary_view", "fixed_size_binary"), pa.binary()),
}
_UNCOUNTED = -1
_MAX_BUFFER_BYTES = 2**31 - 256


def read_table(payload: list[Any]) -> Any:
    """No buffer is copied."""
    fields, arrays = _read_children(payload[-1])
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _read_children(payloads: list[Any]) -> tuple[list[Any], list[Any]]:
    arrays = [_read(*payload[1:]) for payload in payloads]
    pairs = zip(payloads, arrays, strict=True)
    return [pa.field(payload[0], array.type, payload[3]) for payload, array in pairs], arrays


def _read(
    name: str,
    detail: str,
    _nullable: bool,
    length: int,
    null_count: int,
    tensors: list[Any],
    payloads: list[Any],
) -> Any:
    buffers = [None if tensor is None else pa.py_buffer(tensor) for tensor in tensors]
    fields, children = _read_children(payloads)
    if name == "dictionary":
        indexes = pa.Array.from_buffers(pa.int32(), length, buffers, null_count)
        return pa.DictionaryArray.from_arrays(indexes, children[0], safe=False)
    kind = _type(name, detail, fields)
    return pa.Array.from_buffers(kind, length, buffers, null_count, children=children or None)


def _type(name: str, detail: str, fields: list[Any]) -> Any:
    if name.startswith("decimal"):
        return getattr(pa, name)(*map(int, detail.split(",")))
    if name.startswith("timestamp"):
        return pa.timestamp(pa.type_for_alias(name).unit, detail or None)
    if name == "map":
        return pa.map_(*fields[0].type)
    if name.endswith("list"):
        return pa.list_(fields[0], int(detail or -1))
    return pa.struct(fields) if name == "struct" else pa.type_for_alias(name)


def describe_table(columns: list[tuple[str, Any, bool]], rows: int) -> list[Any]:
    """Each column is its name, an array or a chunked one, and whether it is nullable."""
    described = []
    for name, array, nullable in columns:
        try:
            described.append(_describe(name, array, nullable))
        except (pa.ArrowException, TypeError) as error:
            raise TypeError(f"column {name!r}: {error}") from None
    return ["", "struct", "", False, rows, 0, [None], described]


def _name_of(kind: Any) -> str:
    return str(kind).partition("<")[0].partition("(")[0]


def _plain(array: Any) -> Any:
    """One array, with no offset, of one of the types that Java reads."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind = array.type
    name = _name_of(kind).partition("[")[0]
    if name == "extension":
        if kind.extension_name == "arrow.uuid":
            return pa.array([each and str(each) for each in array.to_pylist()], pa.string())
        if not kind.extension_name.startswith("arrow."):  # its storage would mean something else
            raise TypeError(f"Java has no type for {kind}; convert it, as with astype(str)")
        return _plain(array.storage)
    if name == "run_end_encoded":
        return _plain(import_optional("pyarrow.compute", "tables", "it").run_end_decode(array))
    if name in _PLAINER:
        array = array.cast(_PLAINER[name])
    elif name in ("decimal32", "decimal64"):
        array = array.cast(pa.decimal128(kind.precision, kind.scale))
    elif name == "large_list":
        array = array.cast(pa.list_(kind.value_field))
    elif name.endswith(("union", "interval", "view")):
        raise TypeError(f"Java has no type for {kind}; cast it")
    # A slice still has all of its parent's buffers.
    is_part = array.offset or array.get_total_buffer_size() > 2 * array.nbytes + 4096
    return pa.concat_arrays([array]) if is_part else array


def _describe(name: str, array: Any, nullable: bool) -> list[Any]:
    array = _plain(array)
    kind, type_name = array.type, _name_of(array.type)
    detail, children = "", []
    if type_name == "dictionary":
        children = [_describe("values", array.dictionary, True)]
        array = _plain(array.indices.cast(pa.int32()))
    elif type_name == "struct":
        children = [_describe(f.name, array.field(i), f.nullable) for i, f in enumerate(kind)]
    elif kind.num_fields:
        children = [_describe(kind.field(0).name, array.values, kind.field(0).nullable)]
        detail = str(getattr(kind, "list_size", ""))
    elif type_name.startswith("decimal"):
        detail = f"{kind.precision},{kind.scale}"
    elif type_name.startswith("timestamp"):
        type_name, detail = f"timestamp[{kind.unit}]", kind.tz or ""
    buffers = array.buffers()[: array.type.num_buffers]
    # Counting the nulls would take a pass over all the rows.
    nulls = len(array) if type_name == "null" else 0 if buffers[0] is None else _UNCOUNTED
    tensors = [None if buffer is None else _tensor(buffer) for buffer in buffers]
    return [name, type_name, detail, nullable, len(array), nulls, tensors, children]


def _tensor(buffer: Any) -> Any:
    if buffer.size > _MAX_BUFFER_BYTES:
        raise TypeError("a column holds 2 GiB at most; yield the table in parts")
    return Frozen.of(np.frombuffer(buffer, np.uint8))
