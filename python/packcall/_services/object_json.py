"""Typed objects as JSON, format 1; docs/objects.md describes it. Reading runs no code but the
constructors of classes that the program has declared."""

from __future__ import annotations

import base64
import enum
import functools
import json
import math
import typing
from collections.abc import Callable
from typing import Any

import numpy as np

from packcall._convert import converters, hint_forms, unions
from packcall._convert.typed import type_key_of
from packcall._services import objects, tvm

_FORMAT = 1
_MAX_NESTING = 100


def to_json(value: object) -> str:
    return json.dumps({"format": _FORMAT, "value": _write(value, 0)}, allow_nan=False)


def from_json(text: str) -> Any:
    try:
        document = json.loads(text.removeprefix("\ufeff"))
        version = document["format"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"this is not JSON written by to_json: {error}") from error
    if version != _FORMAT:
        raise ValueError(f"the JSON has format {version!r}; upgrade packcall to read it")
    if "value" not in document:
        raise ValueError("this is not JSON written by to_json: it has no value")
    return _read(document["value"], 0)


def _check_depth(depth: int) -> None:
    if depth > _MAX_NESTING:
        raise ValueError(f"the object contains itself, or nests more than {_MAX_NESTING} deep")


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _write(value: Any, depth: int, in_union: bool = False) -> Any:
    """`in_union`: the hint that will restore the value needs to be told its class."""
    _check_depth(depth)

    def write(part: Any) -> Any:
        return _write(part, depth + 1, in_union)

    if converters.is_registered(type(value)):
        return _converted(value, depth)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, enum.Enum):  # the field's hint restores it
        return {"case": [type_key_of(type(value)), value.name]} if in_union else value.name
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        return {"bytes": _text(value)}
    if in_union and isinstance(value, tuple) and hasattr(value, "_asdict"):
        return {"case": [type_key_of(type(value)), write(value._asdict())]}
    if isinstance(value, list | tuple | set | frozenset):
        items = [write(item) for item in value]
        tag = next((k.__name__ for k in (tuple, set, frozenset) if isinstance(value, k)), None)
        return {tag: items} if tag else items
    if isinstance(value, dict):
        return {"dict": [[write(key), write(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        return {"tensor": [value.dtype.str, value.shape, _text(value.tobytes())]}
    if tvm.is_object(value):
        return {"tvm": tvm.load_tvm_ffi().serialization.to_json_graph_str(value)}
    if objects.is_record(value) and (depth or "__type_key__" in vars(type(value))):
        return _write_object(value, depth, in_union)
    return _converted(value, depth)


def _write_object(value: Any, depth: int, in_union: bool) -> Any:
    kind: type = type(value)
    key, choices = vars(kind).get("__type_key__"), _union_fields(kind)
    fields = objects.field_values(value).items()
    written = {"object": [key, {k: _write(v, depth + 1, k in choices) for k, v in fields}]}
    return {"case": [type_key_of(kind), written]} if in_union and key is None else written


@functools.lru_cache(maxsize=256)
def _union_fields(kind: type) -> set[str]:
    return {name for name, hint in hint_forms.hints_of(kind).items() if _has_choice(hint)}


def _has_choice(hint: Any, seen: tuple[Any, ...] = ()) -> bool:
    cases = [case for case in hint_forms.cases(hint) if case is not type(None)]
    parts = [part for case in cases for part in typing.get_args(case) if part not in seen]
    return len(cases) > 1 or any(_has_choice(part, (*seen, part)) for part in parts)


def _converted(value: Any, depth: int) -> Any:
    encode = converters.encoder_for(type(value))
    if encode and (encoded := encode(value)) is not NotImplemented:
        return {"converted": [encoded[0], _write(encoded[1], depth + 1)]}
    raise TypeError(
        f"a {type(value).__name__} has no JSON form; declare it with @packcall.typed_object, "
        "or register a converter for it"
    )


def _read(node: Any, depth: int) -> Any:
    _check_depth(depth)
    if isinstance(node, list):
        return [_read(item, depth + 1) for item in node]
    if not isinstance(node, dict):
        return node
    tag, body = next(iter(node.items()), ("", None))
    shape, build = _READERS.get(tag, (None, None))
    if len(node) != 1 or build is None or not _has_shape(body, shape):
        raise ValueError(f"this is not JSON written by to_json: {json.dumps(node):.60}")
    return build(body, lambda inner: _read(inner, depth + 1))


def _has_shape(body: Any, shape: Any) -> bool:
    """A shape is a type, or a list of the types of a list's items."""
    if not isinstance(shape, list):
        return isinstance(body, shape)
    return isinstance(body, list) and len(body) == len(shape) and all(map(isinstance, body, shape))


def _data(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError as error:
        raise ValueError(f"this is not JSON written by to_json: {error}") from error


def _read_object(body: list[Any], read: Callable[[Any], Any]) -> Any:
    fields = {name: read(item) for name, item in body[1].items()}
    return fields if body[0] is None else objects.create(body[0], fields)


def _read_tensor(body: list[Any], _read: object) -> Any:
    dtype, shape, text = body
    return np.frombuffer(_data(text), dtype).reshape(shape).copy()


# For each tag, the shape of its body and what builds the value.
_READERS: dict[str, tuple[Any, Callable[[Any, Callable[[Any], Any]], Any]]] = {
    "float": (str, lambda body, _: float(body)),
    "bytes": (str, lambda body, _: _data(body)),
    "tuple": (list, lambda body, read: tuple(map(read, body))),
    "set": (list, lambda body, read: set(map(read, body))),
    "frozenset": (list, lambda body, read: frozenset(map(read, body))),
    "dict": (list, lambda body, read: {read(key): read(item) for key, item in body}),
    "tensor": ([str, list, str], _read_tensor),
    "tvm": (str, lambda body, _: tvm.load_tvm_ffi().serialization.from_json_graph_str(body)),
    "object": ([str | None, dict], _read_object),
    "case": ([str, str | dict], lambda body, read: unions.labelled(read(body[1]), body[0])),
    "converted": ([str, object], lambda body, read: converters.decode(body[0], read(body[1]))),
}
