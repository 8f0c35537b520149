"""Python's stand-ins for Java objects that it reaches through frames. Members.java is the twin.

Those that Java passes behave as JPype's do, so that a function gives the same answer in every host.
Those that come of `java_class` are plain: their members give what the conversion table makes.
"""

from __future__ import annotations

import sys

from packcall import _native
from packcall._convert.converters import Extension
from packcall._core import function
from packcall._core.errors import JavaError, did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any, ClassVar, NoReturn

_HIDE_FRAMES = __tracebackhide__ = True

PLAIN = "+"
PLAIN_MARK = ";Plain"  # ends the description of such an object
_REFUSALS = {"TypeError": TypeError, "AttributeError": AttributeError}
# JPype converts the values of these modules for `==`.
_COMPARED_WITH = {"java.time.Instant": ("datetime",), "java.math.BigDecimal": ("decimal",)}
_NUMPY_SCALARS = {"int8": "byte", "int16": "short", "int32": "int", "float32": "float"}


class JavaValue:
    """Has the public methods and fields of a Java class. Each peer has its own subclasses."""

    _peer: ClassVar[Any]
    _java_type: ClassVar[str]
    _members: ClassVar[list[frozenset[str]]]
    _prefix: ClassVar[str] = ""
    """Before a built-in's name; PLAIN for plain values."""

    def _call(self, builtin: str, *args: Any) -> Any:
        return self._peer.call_java(self._prefix + builtin, *args)

    def _ask(self, request: str, *args: Any) -> Any:
        try:
            answer = self._call(request, self._for_members(), *map(_with_java_type, args))
        except TypeError as error:
            _renumber(error)
            raise
        if type(answer) is not list:
            return answer
        label, value = answer
        if label == "value":
            return value
        if label in _REFUSALS:
            raise _REFUSALS[label](value)
        if label == "constant":
            return JavaConstant(*value)
        if label == "class":
            return as_usable(java_class(self._peer, value))
        if label == "set":
            return OrderedSet(value)
        return _class_for(self._peer, label, JavaScalar, type(value))(value)

    def _for_members(self) -> object:
        return self

    def _invoke(self, name: str, *args: Any) -> Any:
        return self._ask("invoke", name, *args)

    def _view(self, name: str, *args: Any) -> Any:
        """As `_invoke`, for a collection that must stay Java's."""
        return self._ask("view", name, *args)

    def _methods_and_fields(self) -> list[frozenset[str]]:
        if not self._members:
            self._members.extend(map(frozenset, self._call("members", self._for_members())))
        return self._members

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_ref":
            raise AttributeError(name)
        methods, fields, *_ = self._methods_and_fields()  # two threads may both have asked
        # A Java name that is one of Python's keywords is written with an underscore after it.
        for spelling in (name, name.removesuffix("_")):
            if spelling in methods:
                method = JavaMethod(self, spelling)
                return function.Function._make(method, spelling, True) if self._prefix else method
            if spelling in fields:
                return self._ask("get", spelling)
        advice = did_you_mean(name, methods | fields) if name[:1] != "_" else ""
        raise AttributeError(f"{self._java_type} has no public member {name!r}{advice}")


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


class JavaConstant(str):
    """An enum constant's name, which has its methods, and is that constant to a Java method."""

    _object: JavaObject

    def __new__(cls, name: str, java_object: JavaObject) -> JavaConstant:
        constant = super().__new__(cls, name)
        constant._object = java_object
        return constant

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._object, name)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


class OrderedSet(set):  # type: ignore[type-arg]
    """A copy of a Java set, which iterates as that did."""

    def __init__(self, items: Any = ()) -> None:
        self._order = dict.fromkeys(items)
        super().__init__(self._order)

    def __iter__(self) -> Any:
        added = (item for item in super().__iter__() if item not in vars(self).get("_order", ()))
        return iter([*filter(self.__contains__, vars(self).get("_order", ())), *added])

    def __repr__(self) -> str:
        return f"{{{repr(list(self))[1:-1]}}}" if self else "set()"

    def __reduce__(self) -> Any:
        return set, (list(self),)


def _renumber(error: TypeError) -> None:
    """The built-in, its target and the member's name come before a method's own arguments."""
    if (root := vars(error).pop("_argument", 0)) > 3:
        error.args = (str(error).replace(f"argument {root}", f"argument {root - 3}", 1),)


def _with_java_type(value: Any) -> Any:
    if type(value).__name__ == "ndarray" and not value.ndim:
        value = value[()]
    if type(value) is JavaConstant:
        return value._object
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
        methods, fields, *_ = self._methods_and_fields()
        return [*super().__dir__(), *methods, *fields]

    def _finds(self, method: str, value: object) -> bool:
        """A value that JPype cannot make an Object of equals nothing in Java, and is in nothing."""
        kinds = (JavaValue, JavaError, str, int, float, function.Function, type(None))
        is_number = type(value).__module__ == "numpy" and not hasattr(value, "__len__")
        crosses = self._prefix or is_number or isinstance(value, kinds)
        if isinstance(value, JavaObject) and value._peer is not self._peer:
            crosses = not (value._peer.is_separate or self._peer.is_separate)
        return bool(crosses and self._invoke(method, value))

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


class JavaClass(JavaObject):
    """A Java class: calling it makes an object, and its attributes are its static members."""

    class_: Any
    """The java.lang.Class."""

    def _for_members(self) -> object:
        return vars(self)["_statics"]

    def __call__(self, *args: Any) -> Any:
        return self._view("<init>", *args)

    @property
    def __signature__(self) -> Any:
        return function.Function._make(JavaMethod(self, "<init>"), "", True)._describe()[0]

    def __mro_entries__(self, bases: object) -> NoReturn:
        raise TypeError(f"a class cannot derive from {self._java_type}; use packcall.implement")

    def __instancecheck__(self, value: object) -> bool:
        value = value._object if isinstance(value, JavaConstant) else value
        is_javas = isinstance(value, JavaObject | JavaError) or self._peer.holds(value)
        return bool(is_javas and self._call("isInstance", self._for_members(), value))

    def __eq__(self, other: object) -> bool:
        return bool(self.class_ == other)

    def __hash__(self) -> int:
        return hash(self.class_)

    def __repr__(self) -> str:
        return f"<java class '{self._java_type}'>"

    __str__ = __repr__


def java_class(peer: Any, name: object) -> Any:
    """`name` may also be a class of ours or of JPype's, or a java.lang.Class."""
    if isinstance(name, JavaClass) and name._peer is peer:
        return name
    found = peer.call_java(PLAIN + "class", name)
    if found is None:
        raise LookupError(
            f"there is no Java class {name!r} on the class path; give its full name, and add its "
            "jar or folder to classpath or its coordinates to maven"
        )
    statics, class_object, java_type, lineage = found
    made = _class_for(peer, f"{java_type};class {class_object._ref.id}{PLAIN_MARK}", JavaClass)
    made = made(class_object._ref)
    vars(made).update(_statics=statics, class_=class_object, __name__=java_type, _lineage=lineage)
    type(made)._kept = class_object  # so that its id names no other
    return made


def as_usable(found: JavaClass) -> Any:
    """An exception's class must be a real one, for `except`."""
    lineage = vars(found)["_lineage"]
    return found._peer.exception_class(found, lineage) if lineage else found


class JavaMethod(function.JavaCallable):
    def __init__(self, owner: JavaValue, name: str) -> None:
        self.__self__, self.__name__, self.peer = owner, name, owner._peer

    def __call__(self, /, *args: Any, copy: bool = True, **named: Any) -> Any:
        if named:
            raise TypeError(f"{self.__name__} is a Java method; give {[*named]} by position")
        return self.__self__._ask("invoke" if copy else "view", self.__name__, *args)

    def overloads(self) -> list[Any]:
        return list(self.__self__._call("signatures", self.__self__._for_members(), self.__name__))

    def __repr__(self) -> str:
        return f"<java bound method '{self.__name__}' of '{self.__self__._java_type}'>"


class _Converting(JavaObject):
    """Gives plain values in every host, and is otherwise the host's own kind of Java object."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if self._prefix:
            return super().__getattr__(name)
        return getattr(self._peer.reach(self._ref), name)


class JavaIterator(_Converting):
    """A Java Iterator or Stream."""

    _cursor: _native.JavaRef | None = None

    def __iter__(self) -> JavaIterator:
        return self

    def __next__(self) -> Any:
        vars(self)["_cursor"] = self._cursor or self._peer.call_java("iterator", self._ref)
        for item in self._call("next", self._cursor):
            return item
        raise StopIteration

    def close(self) -> None:
        self._peer.call_java("close", self._ref)


class JavaFuture(_Converting):
    """A Java CompletionStage. Cancelling the task that awaits it cancels it."""

    def __await__(self) -> Generator[Any, None, Any]:
        from packcall._convert.java_futures import outcome

        return outcome(self._ref, self._prefix).__await__()


def _class_for(peer: Any, description: str, *bases: type) -> Any:
    """`description` is as Members.describe gives it."""
    key = (description, *bases)
    if key not in peer.java_classes:
        from packcall._convert import java_protocols

        java_type, *rest = description.removesuffix(PLAIN_MARK).split(";")
        attributes = {"_peer": peer, "_java_type": java_type, "_members": []}
        attributes["_prefix"] = PLAIN if description.endswith(PLAIN_MARK) else ""
        peer.java_classes[key] = java_protocols.class_with(java_type, rest[1:], bases, attributes)
    return peer.java_classes[key]


def proxy(ref: _native.JavaRef, description: str, base: type[JavaObject] = JavaObject) -> Any:
    return _class_for(ref.peer, description, base)(ref)


def _as_function(value: Any) -> Any:
    if isinstance(value, JavaMethod):
        return value.__self__._peer.call_java("adapt", value.__self__, value.__name__, False)
    if isinstance(value, JavaObject) and not isinstance(value, JavaClass):
        return value._peer.call_java("adapt", value, None, False)
    return value


function.adapters.append(_as_function)
