"""Decides, once for each type, how its values cross to Java. Native code follows the plan."""

from __future__ import annotations

import enum
import sys
import types

from packcall import _native
from packcall._convert import converters, java_objects
from packcall._core.errors import ByReference, JavaError
from packcall._core.value import TVMValue
from packcall._hosts.embedded import jpype_bridge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # (route, convert(value, peer), a record's schema, its field names)
    Plan = tuple[int, Callable[[Any, Any], Any] | None, bytes | None, tuple[str, ...]]

OBJECT, FUNCTION, MODULE, SUBSTITUTE, EXTENSION, RECORD, TENSOR = range(7)

_FUNCTIONS = (types.FunctionType, types.MethodType, types.BuiltinFunctionType)

# Subclasses of these cross as the base would. The unbound methods get past any override.
_PLAIN: dict[type, Callable[[Any], Any]] = {
    int: int.__int__,
    float: float.__float__,
    str: str.__str__,
    bytes: lambda value: bytes(memoryview(value)),
    bytearray: bytes,
    list: list,
    tuple: list,
    dict: lambda value: dict(value.items()),
    set: set,
    frozenset: set,
    types.MappingProxyType: dict,
}


def _substitute(convert: Callable[[Any], Any]) -> Plan:
    return SUBSTITUTE, lambda value, _peer: convert(value), None, ()


def _extension(encode: Callable[[Any], Any] | None) -> Plan | None:
    return (EXTENSION, lambda value, _peer: encode(value), None, ()) if encode else None


def _handles(kind: type) -> Plan | None:
    if kind is ByReference:
        return OBJECT, lambda value, _peer: value.value, None, ()
    if issubclass(kind, java_objects.JavaObject | JavaError):
        return SUBSTITUTE, _own_ref, None, ()
    if issubclass(kind, TVMValue) or _is(kind, "packcall._services.object_ref", "ObjectRef"):
        return _substitute(lambda holder: holder.value)
    if _is(kind, "packcall._core.module", "Module"):
        return _substitute(lambda module: module._module)
    if issubclass(kind, _FUNCTIONS) or _is(kind, "functools", "partial"):
        return FUNCTION, None, None, ()
    return (MODULE, None, None, ()) if issubclass(kind, types.ModuleType) else None


def _own_ref(value: Any, peer: _native.Peer) -> Any:
    ref = getattr(value, "_ref", None)
    return ref if ref is not None and ref.peer is peer else NotImplemented


def _is(kind: type, module: str, name: str) -> bool:
    """Whether `kind` derives from a class, without importing that class's module."""
    base = getattr(sys.modules.get(module), name, None)
    return base is not None and issubclass(kind, base)


def _jpype(kind: type) -> Plan | None:
    if _is(kind, "_jpype", "_JMethod"):
        from packcall._core.function import Function

        return _substitute(Function._wrap)
    if _is(kind, "_jpype", "_JClass"):
        return _substitute(lambda java_class: java_class.class_)
    if not jpype_bridge.is_java_type(kind):
        return None
    if _is(kind, "_jpype", "_JBoolean"):
        return _substitute(bool)
    return SUBSTITUTE, jpype_bridge.from_jpype, None, ()


def _converted(kind: type) -> Plan | None:
    encode = converters.encoder_for(enum.Enum if issubclass(kind, enum.Enum) else kind)
    # The converter for int is for large ones; a subclass first becomes a plain int.
    is_plain_subclass = kind is not int and encode is converters.encoder_for(int)
    return None if is_plain_subclass else _extension(encode)


def _tvm(kind: type) -> Plan | None:
    if "tvm_ffi.core" not in sys.modules:
        return None
    from packcall._services.tvm import from_tvm, is_converted

    return _substitute(from_tvm) if is_converted(kind) else None


def _numpy(kind: type) -> Plan | None:
    if _is(kind, "numpy", "bool_"):
        return _substitute(bool)
    if _is(kind, "numpy", "integer") and not _is(kind, "numpy", "timedelta64"):
        return _substitute(int)
    if _is(kind, "numpy", "floating") and not _is(kind, "numpy", "longdouble"):
        return _substitute(float)
    # A masked array would lose its mask.
    if hasattr(kind, "__dlpack__") and not _is(kind, "numpy.ma", "MaskedArray"):
        return TENSOR, None, None, ()
    return None


def _plain(kind: type) -> Plan | None:
    return next((_substitute(_PLAIN[base]) for base in kind.__mro__ if base in _PLAIN), None)


def _record(kind: type) -> Plan | None:
    if not hasattr(kind, "__dataclass_fields__") and not _is(kind, "pydantic", "BaseModel"):
        return None
    from packcall._convert.typed import field_names, type_key_of

    names = field_names(kind)
    lineage = [base for base in kind.__mro__ if base is kind or "__type_key__" in vars(base)]
    keys = "\1".join(map(type_key_of, lineage))
    return RECORD, None, "\0".join([keys, *names]).encode(), names


def plan_type(kind: type) -> Plan:
    for planner in (_handles, _jpype, _converted, _tvm, _numpy, _plain, _record):
        if (plan := planner(kind)) is not None:
            return plan
    return OBJECT, None, None, ()


def plan_record(schema: bytes) -> tuple[tuple[str, ...], dict[str, None], Any, bool]:
    """For a Java record: its field names, an empty dict of them, and the registered class's
    constructor if there is one."""
    type_key, *fields = map(sys.intern, schema.decode().split("\0"))
    names, build = tuple(fields), None
    if type_key.startswith("packcall.") or "packcall._convert.typed" in sys.modules:
        from packcall._convert.hints import record_builder
        from packcall._convert.typed import class_for

        if (kind := class_for(type_key)) is not None:
            build = record_builder(kind, names)
    return names, dict.fromkeys(names), build, False
