"""Java's `ObjectRef`, with the same operations."""

from __future__ import annotations

from typing import Any

from packcall._convert import plans
from packcall._convert.typed import type_key_of
from packcall._services import objects
from packcall._services.tvm import is_object


class ObjectRef:
    """A reference to a typed object, one of TVM's, or any other; it crosses as that object.

    `==` and `hash` go by type and fields, and `same_as` by identity.
    """

    __module__ = "packcall"
    __slots__ = ("_value",)

    def __init__(self, value: object) -> None:
        self._value: Any = value.value if isinstance(value, ObjectRef) else value

    @staticmethod
    def null() -> ObjectRef:
        """The reference to nothing, which crosses as null."""
        return ObjectRef(None)

    @staticmethod
    def from_json(text: str) -> ObjectRef:
        """Reads what `to_json` wrote, in either language. The object's type must be declared."""
        from packcall._services.object_json import from_json

        return ObjectRef(from_json(text))

    @property
    def value(self) -> Any:
        """The object itself, or None."""
        return self._value

    def _object(self) -> Any:
        if self._value is None:
            raise RuntimeError("this ObjectRef is null; check is_null() first")
        return self._value

    def is_null(self) -> bool:
        """Whether this refers to nothing."""
        return self._value is None

    def type_key(self) -> str:
        """The key of the object's own type; for an untyped object, its class's name."""
        return objects.type_keys(self._object())[0]

    def fields(self) -> list[str]:
        """The names of the fields; for an untyped object, of its public attributes."""
        return objects.fields(self._object())

    def get(self, name: str) -> Any:
        """A field or an attribute."""
        return objects.get(self._object(), name)

    def set(self, name: str, value: object) -> None:
        """Assigns to an attribute."""
        setattr(self._object(), name, value)

    def call(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        """Calls a method."""
        return self.get(method)(*args, **kwargs)

    def is_instance(self, kind: str | type) -> bool:
        """Whether the object is of this type, given by key or class, or of a subtype."""
        return not self.is_null() and objects.check_cast(self._value, _key(kind)) is None

    def upcast(self, kind: str | type) -> ObjectRef:
        """This reference, seen as an ancestor type. The object keeps its own type."""
        return self.downcast(kind)

    def downcast(self, kind: str | type) -> ObjectRef:
        """This reference, once checked: TypeError names both types. Null passes any cast."""
        if not self.is_null() and (problem := objects.check_cast(self._value, _key(kind))):
            raise TypeError(problem)
        return self

    def same_as(self, other: object) -> bool:
        """Whether both refer to one object."""
        return same(self._value, ObjectRef(other).value)

    def copy(self) -> ObjectRef:
        """Another reference to the same object."""
        return ObjectRef(self._value)

    def to_json(self) -> str:
        """A typed object, or one of TVM's, as text."""
        from packcall._services.object_json import to_json

        return to_json(self._value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ObjectRef) and objects.equal(self._value, other._value)

    def __hash__(self) -> int:
        return objects.structural_hash(self._value)

    def __repr__(self) -> str:
        return "null" if self.is_null() else objects.show(self._value)


def _plan(kind: type) -> plans.Plan | None:
    return plans.substitute(lambda ref: ref.value) if issubclass(kind, ObjectRef) else None


plans.add_planner(_plan, before_converters=True)


def _key(kind: str | type) -> str:
    return kind if isinstance(kind, str) else type_key_of(kind)


def same(left: Any, right: Any) -> bool:
    # TVM makes a new Python wrapper each time one of its objects is fetched.
    return left is right or (is_object(left) and is_object(right) and bool(left.same_as(right)))
