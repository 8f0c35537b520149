"""Decides, once for each type, how its values cross to Java. Native code follows the plan."""

from __future__ import annotations

import sys
import types

from packcall import _native
from packcall._convert import converters, java_objects
from packcall._core.errors import ByReference, ErrorClass, JavaError, type_name
from packcall._core.function import Function
from packcall._core.module import Module
from packcall._core.value import TVMValue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # (route, convert(value, peer), a record's schema, its field names)
    Plan = tuple[int, Callable[[Any, Any], Any] | None, bytes | None, tuple[str, ...]]
    Planner = Callable[[type], Plan | None]  # None for a type that is not its own

OBJECT, FUNCTION, MODULE, SUBSTITUTE, EXTENSION, RECORD, TENSOR = range(7)

_FUNCTIONS = (types.FunctionType, types.MethodType, types.BuiltinFunctionType)

# Subclasses of these cross as the base would. The unbound methods get past any override.
_PLAIN: dict[type, Callable[[Any], Any]] = {
    int: int.__int__,
    float: float.__float__,
    str: str.__str__,
    bytes: lambda value: bytes(memoryview(value)),
    list: list,
    tuple: list,
    dict: lambda value: dict(value.items()),
    set: set,
    frozenset: set,
    types.MappingProxyType: dict,
}


def substitute(convert: Callable[[Any], Any]) -> Plan:
    return SUBSTITUTE, lambda value, _peer: convert(value), None, ()


def _extension(encode: Callable[[Any], Any] | None) -> Plan | None:
    return (EXTENSION, lambda value, _peer: encode(value), None, ()) if encode else None


def _handles(kind: type) -> Plan | None:
    if kind is ByReference:
        return OBJECT, lambda value, _peer: value.value, None, ()
    if issubclass(kind, java_objects.JavaObject | JavaError):
        return SUBSTITUTE, _own_ref, None, ()
    if issubclass(kind, java_objects.JavaScalar):
        return substitute(java_objects.JavaScalar._for_java)
    if kind is converters.Extension:
        return _extension(lambda ready: ready.parts)
    if kind.__name__ in ("NAType", "NaTType") and kind.__module__.startswith("pandas"):
        return substitute(lambda _missing: None)
    if kind is ErrorClass:
        return substitute(lambda error_class: error_class._java_class)
    if kind is java_objects.JavaMethod:
        return substitute(Function._wrap)
    if issubclass(kind, TVMValue):
        return substitute(lambda holder: holder.value)
    if issubclass(kind, Module):
        return substitute(lambda module: module._module)
    if issubclass(kind, _FUNCTIONS) or _is(kind, "functools", "partial"):
        return FUNCTION, None, None, ()
    return (MODULE, None, None, ()) if issubclass(kind, types.ModuleType) else None


def _own_ref(value: Any, peer: Any) -> Any:
    ref = getattr(value, "_ref", None)
    if ref is None or ref.peer is peer:
        return ref or NotImplemented
    if isinstance(value, java_objects.JavaObject) and (peer.is_separate or ref.peer.is_separate):
        raise TypeError(
            f"this {value._java_type} lives in another JVM, or came over another connection; pass "
            "its data, or get one there"
        )
    return NotImplemented


def _is(kind: type, module: str, name: str) -> bool:
    """Whether `kind` derives from a class, without importing that class's module."""
    base = getattr(sys.modules.get(module), name, None)
    return base is not None and issubclass(kind, base)


def _converted(kind: type) -> Plan | None:
    import enum  # it would cost every start a millisecond or two

    is_plain_enum = issubclass(kind, enum.Enum) and not converters.is_registered(kind)
    encode = converters.encoder_for(enum.Enum if is_plain_enum else kind)
    # The converter for int is for large ones; a subclass first becomes a plain int.
    is_plain_subclass = kind is not int and encode is converters.encoder_for(int)
    return None if is_plain_subclass else _extension(encode)


def _numpy(kind: type) -> Plan | None:
    if _is(kind, "numpy", "bool_"):
        return substitute(bool)
    if _is(kind, "numpy", "integer") and not _is(kind, "numpy", "timedelta64"):
        return substitute(int)
    if _is(kind, "numpy", "floating") and not _is(kind, "numpy", "longdouble"):
        return substitute(float)
    # A masked array would lose its mask.
    if hasattr(kind, "__dlpack__") and not _is(kind, "numpy.ma", "MaskedArray"):
        return TENSOR, None, None, ()
    return None


def _named_tuple(kind: Any) -> Plan | None:
    """Java sees a list, but can match it to a record by these names."""
    if not issubclass(kind, tuple) or not hasattr(kind, "_field_defaults"):
        return None
    schema = "\0".join([type_name(kind), *kind._fields])
    return _extension(lambda items: ("packcall.NamedTuple", [schema, *items]))


def _plain(kind: type) -> Plan | None:
    if issubclass(kind, bytearray):  # with a handle, through which Java's writes come back
        return _extension(lambda data: ("packcall.Bytearray", [bytes(data), ByReference(data)]))
    return next((substitute(_PLAIN[base]) for base in kind.__mro__ if base in _PLAIN), None)


def _record(kind: type) -> Plan | None:
    if not hasattr(kind, "__dataclass_fields__") and not _is(kind, "pydantic", "BaseModel"):
        return None
    from packcall._convert.typed import field_names, type_key_of

    names = field_names(kind)
    lineage = [base for base in kind.__mro__ if base is kind or "__type_key__" in vars(base)]
    keys = "\1".join(map(type_key_of, lineage))
    return RECORD, None, "\0".join([keys, *names]).encode(), names


_planners: list[Planner] = [_handles, _converted, _numpy, _named_tuple, _plain, _record]


def add_planner(planner: Planner, *, before_converters: bool) -> None:
    """Adds a family of types. It is asked before tensors, plain values and records."""
    global _planners
    at = _planners.index(_converted if before_converters else _numpy)
    _planners = [*_planners[:at], planner, *_planners[at:]]  # another thread may be planning
    _native.type_plans.clear()


def plan_type(kind: type) -> Plan:
    for planner in _planners:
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
