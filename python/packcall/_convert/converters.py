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


def register_converter(
    python_type: type[_T],
    java_type: str,
    encode: Callable[[_T], Any],
    decode: Callable[[Any], _T],
) -> None:
    """Makes `python_type` and the Java class named `java_type` cross as each other.

    `encode` gives a payload made of values that already cross, and `decode` takes one. Java
    registers its half with `Converters.register`; without it, Java sees the payload itself.
    A later registration replaces an earlier one.
    """
    if not isinstance(python_type, type) or python_type.__module__ == "builtins":
        raise TypeError(f"{python_type!r} is not a class of your own; built-in types are fixed")
    _load_standard()
    add_encoder(python_type, lambda value: (java_type, encode(value)))
    add_decoder(java_type, decode)


def add_encoder(python_type: type, encode: Callable[[Any], Any]) -> None:
    _encoders[python_type] = encode
    _native.type_plans.clear()


def add_decoder(java_type: str, decode: Callable[[Any], Any]) -> None:
    _decoders[java_type] = decode


def _load_standard() -> None:
    import packcall._convert.standard_converters  # noqa: F401


def encoder_for(kind: type) -> Callable[[Any], Any] | None:
    _load_standard()
    return next((_encoders[base] for base in kind.__mro__ if base in _encoders), None)


def decode(java_type: str, payload: Any) -> Any:
    if java_type not in _decoders:
        _load_standard()
    return _decoders[java_type](payload) if java_type in _decoders else payload
