"""Makes a Python object a Java interface or subclass. Subclass.java is the other half."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from packcall._convert.binding import check_arity
from packcall._convert.hints import snake_case
from packcall._convert.java_objects import JavaClass
from packcall._core.errors import ByReference, did_you_mean
from packcall._core.function import Function

_HIDE_FRAMES = True

_ABSENT = object()
_OF_OBJECT = {("toString", 0): "__str__", ("equals", 1): "__eq__", ("hashCode", 0): "__hash__"}


def implement(kind: JavaClass, source: Any, arguments: tuple[Any, ...]) -> Any:
    if "_overridable" not in vars(type(kind)):
        type(kind)._overridable = kind._call("overridable", kind._for_members())  # type: ignore[attr-defined]
    if (methods := vars(type(kind))["_overridable"]) is None:
        raise TypeError(
            f"{kind._java_type} is final or sealed, or its constructors are private; implement one "
            "of its interfaces"
        )
    if inspect.isclass(source):
        raise TypeError(f"give an object, not the class {source.__name__}; call it first")
    required = {
        name
        for name, count, is_abstract, _ in methods
        if is_abstract and (name, count) not in _OF_OBJECT
    }
    this: list[object] = []
    functions, missing = [], []
    for name, count, is_abstract, is_varargs in methods:
        found = _find(source, name, count, is_abstract)
        if found is None and required == {name} and is_abstract and callable(source):
            found = source
        if found is None and is_abstract:
            missing.append(f"{name}{did_you_mean(name, dir(source), aside=True)}")
        try:
            if found is not None:
                check_arity(found, count, [], is_varargs)
        except TypeError as error:
            if is_abstract:
                raise TypeError(f"cannot implement {kind._java_type}.{name}: {error}") from None
            found = None  # it is meant for another overload
        functions.append(
            None
            if found is None
            else Function._wrap(_returning_this(found, source, this))._shared()
        )
    if missing:
        raise TypeError(
            f"cannot implement {kind._java_type}: this {type(source).__name__} has no "
            f"{', '.join(dict.fromkeys(missing))}; define each, in camelCase or snake_case"
        )
    made, reference = kind._ask("implement", ByReference(source), functions, *arguments)
    this.append(reference)
    return made


def _find(source: Any, name: str, count: int, is_abstract: bool) -> Callable[..., Any] | None:
    for spelling in (name, snake_case(name), f"{name}_"):
        declared = inspect.getattr_static(source, spelling, _ABSENT)
        is_property = isinstance(declared, property | functools.cached_property)
        found = _ABSENT if is_property else getattr(source, spelling, _ABSENT)
        if callable(found):
            return found
        if count == 0 and is_abstract and (is_property or found is not _ABSENT):
            return functools.partial(getattr, source, spelling)
    special = _OF_OBJECT.get((name, count))
    if special and (is_abstract or getattr(type(source), special) is not getattr(object, special)):
        return functools.partial(_SPECIAL[special], source)
    return None


def _hash_code(source: object) -> int:
    """Objects that Python cannot hash may still be equal."""
    return 0 if type(source).__hash__ is None else (hash(source) + 2**31) % 2**32 - 2**31


_SPECIAL: dict[str, Callable[..., Any]] = {
    "__str__": lambda source: str(source),
    "__eq__": lambda source, other: bool(source == other),
    "__hash__": _hash_code,
}


def _returning_this(function: Callable[..., Any], source: object, this: list[object]) -> Any:
    """To Java, `return self` gives the object that it has called."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return this[0] if result is source and this else result

    return call
