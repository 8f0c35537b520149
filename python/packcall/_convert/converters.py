"""The table for types that cross as a name and a payload of simpler values."""

from __future__ import annotations

from packcall import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    _T = TypeVar("_T")

# An encoder gives (Java type, payload), or NotImplemented to make the value cross by reference.
_encoders: dict[type, Callable[[Any], Any]] = {}
_decoders: dict[str, Callable[[Any], Any]] = {}
_decoders_by_class: dict[type, Callable[[Any], Any]] = {}

_PLAIN = (bool, int, float, str, bytes, list, tuple, set, frozenset, dict)


class Extension:
    """A value that is ready to cross."""

    def __init__(self, java_type: str, payload: object) -> None:
        self.parts = (java_type, payload)


def register_converter(
    python_type: type[_T],
    java_type: str,
    encode: Callable[[_T], Any],
    decode: Callable[[Any], _T],
) -> None:
    """Makes `python_type` and the Java class named `java_type` cross as each other.

    `encode` gives a payload made of values that already cross, and `decode` takes one. Java
    registers its half with `Converters.register`; without it, Java sees the payload itself, and a
    parameter hinted as `python_type` takes it back. A later registration replaces an earlier one.
    """
    if not isinstance(python_type, type) or python_type.__module__ == "builtins":
        raise TypeError(f"{python_type!r} is not a class of your own; built-in types are fixed")
    _encoders[python_type] = lambda value: (java_type, encode(value))
    _decoders[java_type] = _decoders_by_class[python_type] = decode
    _native.type_plans.clear()


def is_registered(kind: type) -> bool:
    return any(base in _encoders for base in kind.__mro__)


def registered_decoder(kind: type) -> Callable[[Any], Any] | None:
    return _decoders_by_class.get(kind)


def encoder_for(kind: type) -> Callable[[Any], Any] | None:
    from packcall._convert.standard_converters import ENCODERS

    return next(filter(None, (_encoders.get(b) or ENCODERS.get(b) for b in kind.__mro__)), None)


def may_be_payload(value: object) -> bool:
    """Whether it is data, and not None or an object that is held by reference."""
    is_data = any(hasattr(type(value), name) for name in ("__dlpack__", "__dataclass_fields__"))
    return type(value) in _PLAIN or is_data or encoder_for(type(value)) is not None


def decode(java_type: str, payload: Any) -> Any:
    if java_type not in _decoders:
        from packcall._convert.standard_converters import DECODERS

        if java_type not in DECODERS:
            return payload
        _decoders.setdefault(java_type, DECODERS[java_type])
    return _decoders[java_type](payload)
