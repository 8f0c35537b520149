"""Lets native code meet the commonest hints itself: it builds a dataclass straight from a Java
record, and checks an array's dtype.

This is only a short cut. Whatever it cannot do goes through the converters in hints.py, which
also give the error messages.
"""

from __future__ import annotations

import dataclasses
from typing import Any

from packcall._convert.hints import record_builder, snake_case
from packcall._convert.mismatch import Convert, Mismatch
from packcall._convert.typed import class_for

_MAX_SCHEMAS = 64


class _Plans(dict[bytes, Any]):
    """For one class: a Java record's schema -> a plan as decode.cpp reads it, or None."""

    def __init__(self, kind: Any) -> None:
        self._kind = kind

    def __missing__(self, schema: bytes) -> Any:
        if len(self) > _MAX_SCHEMAS:
            self.clear()
        return self.setdefault(schema, self._plan(*schema.decode().split("\0")))

    def _plan(self, type_key: str, *given: str) -> Any:
        kind = self._kind
        try:
            if class_for(type_key) not in (None, kind) or record_builder(kind, given) is not kind:
                return None
        except Mismatch:
            return None
        fields = tuple(field.name for field in dataclasses.fields(self._kind))
        names = tuple(name if name in fields else snake_case(name) for name in given)
        assigns = names == fields and _only_assigns(kind, fields)
        return fields if assigns else names, None, kind, assigns


def _only_assigns(kind: Any, fields: tuple[str, ...]) -> bool:
    """Whether making an instance does nothing but store these fields."""
    code = getattr(kind.__init__, "__code__", None)
    creates, assigns = kind.__new__, kind.__setattr__
    return (
        code is not None
        and code.co_filename == "<string>"  # written by the dataclass decorator
        and code.co_varnames[1 : code.co_argcount] == fields
        and creates is object.__new__
        and (assigns is object.__setattr__ or kind.__dataclass_params__.frozen)
        and not hasattr(kind, "__post_init__")
        and type(kind) is type
    )


def expectations(converters: list[Convert | None]) -> tuple[Any, ...] | None:
    """For each parameter None, (plans, whether it is a list) or (dtype, None). None in place of
    them all if any parameter needs other work."""
    expected: list[Any] = []
    for convert in converters:
        item = getattr(convert, "list_item", convert)
        kind = getattr(item, "record_class", None)
        if convert is None:
            expected.append(None)
        elif hasattr(convert, "array_dtype"):
            expected.append((convert.array_dtype, None))
        elif dataclasses.is_dataclass(kind):
            expected.append((_Plans(kind), item is not convert))
        else:
            return None
    return tuple(expected)
