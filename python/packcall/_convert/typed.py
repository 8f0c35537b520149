"""Typed objects: classes that both languages know by a type key."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable
from typing import TypeVar

from packcall import _native
from packcall._convert.attrs import Attrs, GlobalPool2DAttrs
from packcall._core.errors import type_name

_Class = TypeVar("_Class", bound=type)

_classes: dict[str, type] = {kind.__type_key__: kind for kind in (Attrs, GlobalPool2DAttrs)}


def typed_object(type_key: str) -> Callable[[_Class], _Class]:
    """A class decorator that gives a dataclass, pydantic model or enum its type key.

    A Java record or enum with that `@TypeKey`, or that class name, then arrives as this class.
    The parent type is the nearest typed base class. A plain class is made a dataclass first.
    """
    if not isinstance(type_key, str) or not type_key or not type_key.isprintable():
        raise TypeError('give the type key: write @packcall.typed_object("app.Name")')

    def decorate(kind: _Class) -> _Class:
        if type_key.startswith("packcall."):
            raise ValueError(f"{type_key!r}: keys under 'packcall.' are reserved")
        # The same class may come again, from a module that was reloaded.
        if type_key in _classes and type_name(_classes[type_key]) != type_name(kind):
            raise ValueError(
                f"the type key {type_key!r} belongs to {type_name(_classes[type_key])}; "
                "choose another"
            )
        if not (
            issubclass(kind, enum.Enum) or is_model(kind) or "__dataclass_fields__" in vars(kind)
        ):
            frozen = getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
            dataclasses.dataclass(frozen=frozen)(kind)
        kind.__type_key__ = type_key  # type: ignore[attr-defined]
        _classes[type_key] = kind
        _native.type_plans.clear()
        _native.record_plans.clear()
        return kind

    return decorate


def is_model(kind: type) -> bool:
    fields = getattr(kind, "model_fields", None)  # a class may claim to have any attribute
    return isinstance(fields, dict) and hasattr(kind, "model_validate")


def class_for(type_key: str) -> type | None:
    return _classes.get(type_key)


def known_keys() -> list[str]:
    return list(_classes)


def type_key_of(kind: type) -> str:
    """The declared key, or else the class's name."""
    return vars(kind).get("__type_key__") or type_name(kind)


def field_names(kind: type) -> tuple[str, ...]:
    if is_model(kind):
        return tuple(kind.model_fields)  # type: ignore[attr-defined]
    return tuple(field.name for field in dataclasses.fields(kind))
