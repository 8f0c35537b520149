"""The operations behind ObjectRef in both languages, on typed, TVM and ordinary objects."""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Hashable
from typing import Any

from packcall._convert.typed import class_for, field_names, is_model, known_keys, type_key_of
from packcall._core.errors import did_you_mean
from packcall._services import tvm


def is_record(value: object) -> bool:
    kind = type(value)
    return not tvm.is_object(value) and (dataclasses.is_dataclass(kind) or is_model(kind))


def type_keys(value: object) -> list[str]:
    """The value's own key, then those of its ancestors."""
    if tvm.is_object(value):
        return tvm.type_keys(value)
    return [type_key_of(kind) for kind in type(value).__mro__]


def fields(value: object) -> list[str]:
    if tvm.is_object(value):
        return list(tvm.fields(value))
    if is_record(value):
        return list(field_names(type(value)))
    return [name for name in getattr(value, "__dict__", ()) if not name.startswith("_")]


def get(value: object, name: str) -> Any:
    if tvm.is_object(value) and (field := tvm.fields(value).get(name)):
        return tvm.from_tvm(field.getter(value))
    try:
        return getattr(value, name)
    except AttributeError as error:
        if hasattr(type(value), name):
            raise  # from inside a property
        suggestion = did_you_mean(name, [*fields(value), *dir(value)])
        raise AttributeError(f"{type_keys(value)[0]} has no {name!r}{suggestion}") from error


def field_values(value: object, wanted: list[str] | None = None) -> dict[str, Any]:
    """Every field; or, of the `wanted` attributes, those that the value has."""
    names = fields(value)
    if wanted is not None:
        present = {*names, *dir(value)}
        names = [name for name in wanted if name in present]
    return {name: get(value, name) for name in names}


def check_cast(value: object, type_key: str) -> str | None:
    """Why the value is not of that type, or None if it is."""
    keys = type_keys(value)
    if type_key in keys:
        return None
    unknown = "" if class_for(type_key) else did_you_mean(type_key, [*keys, *known_keys()])
    return f"cannot cast {keys[0]} to {type_key}{unknown}"


def _is_array(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray)


def equal(left: Any, right: Any) -> bool:
    """Equality by type and fields, tensors by their contents. NaN equals itself."""
    if left is right:
        return True
    if tvm.is_object(left):
        return tvm.is_object(right) and bool(tvm.load_tvm_ffi().structural_equal(left, right))
    if is_record(left):
        return type_keys(left)[0] == type_keys(right)[0] and equal(
            field_values(left), field_values(right)
        )
    if _is_array(left) or _is_array(right):
        if not (_is_array(left) and _is_array(right) and left.dtype == right.dtype):
            return False
        return bool(sys.modules["numpy"].array_equal(left, right, left.dtype.kind in "fc"))
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(left[key], right[key]) for key in left)
    if isinstance(left, float) and isinstance(right, float) and math.isnan(left):
        return math.isnan(right)
    return bool(left == right)


def structural_hash(value: Any) -> int:
    """Equal for values that `equal` finds equal."""
    if tvm.is_object(value):
        return hash(tvm.load_tvm_ffi().structural_hash(value))
    if is_record(value):
        return hash((type_keys(value)[0], structural_hash(field_values(value))))
    if _is_array(value):
        return hash((value.dtype.str, value.shape))
    if isinstance(value, list | tuple):
        return hash(tuple(map(structural_hash, value)))
    if isinstance(value, dict):
        return hash(frozenset((key, structural_hash(item)) for key, item in value.items()))
    if isinstance(value, set):
        return hash(frozenset(value))
    return hash(value) if isinstance(value, Hashable) and value == value else 0


def show(value: object) -> str:
    if tvm.is_object(value):
        listed = ", ".join(f"{name}={item!r}" for name, item in field_values(value).items())
        return f"{type_keys(value)[0]}({listed})"
    return repr(value)


def create(type_key: str, given: dict[str, Any]) -> Any:
    from packcall._convert.hints import record_builder
    from packcall._convert.mismatch import Mismatch

    if (kind := class_for(type_key)) is None:
        raise LookupError(
            f"no type has the key {type_key!r}"
            + (did_you_mean(type_key, known_keys()) or "; import the module that declares it")
        )
    try:
        return record_builder(kind, tuple(given))(*given.values())
    except Mismatch as error:
        raise error.at(type_key) from None
