"""Python's stand-ins for Java objects that it reaches through frames. They behave as JPype's do,
so that a function gives the same answer in every host. Members.java is the other half."""

from __future__ import annotations

import sys

from packcall import _native
from packcall._convert.converters import Extension
from packcall._core import function
from packcall._core.errors import JavaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any, ClassVar, NoReturn

_HIDE_FRAMES = True

_REFUSALS = {"TypeError": TypeError, "AttributeError": AttributeError}
# JPype converts the values of these modules for `==`.
_COMPARED_WITH = {"java.time.Instant": ("datetime",), "java.math.BigDecimal": ("decimal",)}
_NUMPY_SCALARS = {"int8": "byte", "int16": "short", "int32": "int", "float32": "float"}


class JavaValue:
    """Has the public methods and fields of a Java class. Each peer has its own subclasses."""

    _peer: ClassVar[Any]
    _java_type: ClassVar[str]
    _members: ClassVar[list[frozenset[str]]]

    def _ask(self, request: str, *args: Any) -> Any:
        answer = self._peer.call_java(request, self, *map(_with_java_type, args))
        if type(answer) is not list:
            return answer
        java_type, value = answer
        if java_type in _REFUSALS:
            raise _REFUSALS[java_type](value)
        return _class_for(self._peer, java_type, JavaScalar, type(value))(value)

    def _invoke(self, name: str, *args: Any) -> Any:
        return self._ask("invoke", name, *args)

    def _methods_and_fields(self) -> list[frozenset[str]]:
        if not self._members:
            type(self)._members = list(map(frozenset, self._peer.call_java("members", self)))
        return self._members

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_ref":
            raise AttributeError(name)
        methods, fields = self._methods_and_fields()
        # A Java name that is one of Python's keywords is written with an underscore after it.
        for spelling in (name, name.removesuffix("_")):
            if spelling in methods:
                return JavaMethod(self, spelling)
            if spelling in fields:
                return self._ask("get", spelling)
        raise AttributeError(f"{self._java_type} has no public member {name!r}")


class JavaScalar(JavaValue):
    """A str, int or float that is of its Java type again when a Java method gets it."""

    @property
    def _plain(self) -> Any:
        return type(self).__bases__[-1](self)

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return type(self._plain), (self._plain,)

    def _for_java(self) -> Any:
        return self._plain if self._java_type == "String" else typed(self._java_type, self._plain)


def typed(java_type: str, value: object) -> Extension:
    """A number or char on its way to Java, with the simple name of a primitive or its box."""
    return Extension("packcall.Scalar", [java_type, value])


def _with_java_type(value: Any) -> Any:
    java_type = type(value).__module__ == "numpy" and _NUMPY_SCALARS.get(type(value).__name__)
    return typed(java_type, value) if java_type else value


class JavaObject(JavaValue):
    _ref: _native.JavaRef

    def __init__(self, ref: _native.JavaRef) -> None:
        vars(self)["_ref"] = ref

    def __setattr__(self, name: str, value: object) -> None:
        if name not in self._methods_and_fields()[1]:
            raise AttributeError(f"{self._java_type} has no public field {name!r}")
        self._ask("set", name, value)

    def __dir__(self) -> list[str]:
        methods, fields = self._methods_and_fields()
        return [*super().__dir__(), *methods, *fields]

    def _finds(self, method: str, value: object) -> bool:
        """A value that JPype cannot make an Object of equals nothing in Java, and is in nothing."""
        kinds = (JavaValue, JavaError, str, int, float, function.Function, type(None))
        is_number = type(value).__module__ == "numpy" and not hasattr(value, "__len__")
        return (is_number or isinstance(value, kinds)) and bool(self._invoke(method, value))

    def __eq__(self, other: object) -> bool:
        if self._java_type == "java.time.Instant" and getattr(other, "tzinfo", None):
            other = other.astimezone(sys.modules["datetime"].timezone.utc)  # type: ignore[attr-defined]
        if type(other).__module__.partition(".")[0] in _COMPARED_WITH.get(self._java_type, ()):
            return bool(self._invoke("equals", other))
        return other is not None and self._finds("equals", other)

    def __hash__(self) -> int:
        return int(self._invoke("hashCode"))

    def __str__(self) -> str:
        text = self._invoke("toString")
        return "null" if text is None else str(text)

    def __repr__(self) -> str:
        kind = "array" if self._java_type.endswith("]") else "object"
        return f"<java {kind} '{self._java_type}'>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"this {self._java_type} lives in the JVM, and cannot be copied or pickled")


class JavaMethod:
    def __init__(self, owner: JavaValue, name: str) -> None:
        self.__self__, self.__name__ = owner, name

    def __call__(self, *args: Any) -> Any:
        return self.__self__._invoke(self.__name__, *args)

    def __repr__(self) -> str:
        return f"<java bound method '{self.__name__}' of '{self.__self__._java_type}'>"


class _Converting(JavaObject):
    """Gives plain values in every host, and is otherwise the host's own kind of Java object."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._peer.reach(self._ref), name)


class JavaIterator(_Converting):
    """A Java Iterator or Stream."""

    _cursor: _native.JavaRef | None = None

    def __iter__(self) -> JavaIterator:
        return self

    def __next__(self) -> Any:
        vars(self)["_cursor"] = self._cursor or self._peer.call_java("iterator", self._ref)
        for item in self._peer.call_java("next", self._cursor):
            return item
        raise StopIteration

    def close(self) -> None:
        self._peer.call_java("close", self._ref)


class JavaFuture(_Converting):
    """A Java CompletionStage. Cancelling the task that awaits it cancels it."""

    def __await__(self) -> Generator[Any, None, Any]:
        from packcall._convert.java_futures import outcome

        return outcome(self._ref).__await__()


def _class_for(peer: Any, description: str, *bases: type) -> Any:
    """`description` is as Members.describe gives it."""
    key = (description, *bases)
    if key not in peer.java_classes:
        from packcall._convert import java_protocols

        java_type, *rest = description.split(";")
        attributes = {"_peer": peer, "_java_type": java_type, "_members": []}
        peer.java_classes[key] = java_protocols.class_with(java_type, rest[1:], bases, attributes)
    return peer.java_classes[key]


def proxy(ref: _native.JavaRef, description: str, base: type[JavaObject] = JavaObject) -> Any:
    return _class_for(ref.peer, description, base)(ref)


def _as_function(value: Any) -> Any:
    if isinstance(value, JavaMethod):
        return value.__self__._peer.call_java("adapt", value.__self__, value.__name__, False)
    if isinstance(value, JavaObject):
        return value._peer.call_java("adapt", value, None, False)
    return value


function.adapters.append(_as_function)
