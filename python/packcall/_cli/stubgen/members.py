"""What a module or a class offers to a caller."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from inspect import Parameter
from types import ModuleType
from typing import Any

from packcall._convert import hint_forms

_ANY_ARGUMENTS = [Parameter("args", Parameter.VAR_POSITIONAL)]


@dataclass(frozen=True)
class Member:
    """A function, a constructor, or an attribute to read. Annotations are resolved hints."""

    name: str
    result: Any
    parameters: tuple[Parameter, ...] = ()
    doc: str | None = None
    is_async: bool = False
    is_constructor: bool = False


class Inspector:
    """Reads members, and keeps a warning for each hint that it could not resolve."""

    def __init__(self) -> None:
        self.warnings: dict[str, None] = {}

    def hints(self, owner: Any) -> dict[str, Any]:
        found = hint_forms.hints_of(owner)
        resolved = {
            k: v for k, v in found.items() if not hint_forms.mentions(v, hint_forms.Unresolved)
        }
        for name, written in hint_forms.written_hints(owner).items():
            if name in found and name not in resolved:
                hint = getattr(written, "__forward_arg__", written)
                place = getattr(owner, "__qualname__", owner.__name__)
                warning = (
                    f"{place}: the hint {hint!r} of {name!r} cannot be resolved, so Java sees "
                    "Object; import its names outside `if TYPE_CHECKING`"
                )
                self.warnings[warning] = None
        return resolved

    def function(self, name: str, function: Any, takes_self: bool = False) -> Member:
        source = inspect.unwrap(function)
        while isinstance(source, functools.partial):
            source = inspect.unwrap(source.func)
        doc = own_doc(source) if isinstance(source, type) else source.__doc__
        if isinstance(source, type):
            source = source.__init__  # type: ignore[misc]
        elif not inspect.isroutine(source):
            source = type(source).__call__
        hints = self.hints(source)
        try:
            parameters = list(hint_forms.signature(function).parameters.values())
        except (TypeError, ValueError):  # written in C
            parameters = _ANY_ARGUMENTS
        if takes_self and parameters and parameters[0].kind is not Parameter.VAR_POSITIONAL:
            parameters = parameters[1:]
        hinted = tuple(each.replace(annotation=_hint(each, hints)) for each in parameters)
        if isinstance(function, type):
            return Member(name, function, hinted, doc, is_constructor=True)
        is_async = inspect.iscoroutinefunction(source)
        return Member(name, hints.get("return", Any), hinted, doc, is_async)

    def of_module(self, module: ModuleType) -> Iterator[Member | type]:
        """`__all__`, or else the public names that the module or its submodules define."""
        listed = getattr(module, "__all__", None)
        hints = self.hints(module)
        for name in dict.fromkeys(vars(module) if listed is None else listed):
            value = getattr(module, name)
            if listed is None and name.startswith("_"):
                continue
            if not callable(value):
                if name in hints:
                    yield Member(name, hints[name])
            elif listed is not None or _is_defined_in(value, module):
                if _is_type_alias(value):
                    continue
                if isinstance(value, type):
                    yield value
                yield self.function(name, value)

    def of_class(self, kind: type) -> Iterator[Member]:
        attributes: dict[str, Any] = {}
        for base in reversed(kind.__mro__):
            attributes.update(vars(base))
        for name, hint in self.hints(kind).items():
            if not name.startswith("_") and not callable(attributes.get(name)):
                attributes.pop(name, None)
                yield Member(name, hint)
        for name, value in attributes.items():
            if name.startswith("_") and name != "__call__":
                continue
            if isinstance(value, property | functools.cached_property):
                getter = value.fget if isinstance(value, property) else value.func
                if getter is not None:
                    yield Member(name, self.hints(getter).get("return", Any), doc=value.__doc__)
            elif isinstance(value, staticmethod | classmethod):
                yield self.function(name, getattr(kind, name))
            elif callable(value) and inspect.isroutine(value):
                yield self.function(name, value, takes_self=True)


def own_doc(kind: type) -> str | None:
    """A class's docstring, unless Python made it up: those differ between versions."""
    doc = vars(kind).get("__doc__")
    if not isinstance(doc, str) or doc == "An enumeration." or doc.startswith(f"{kind.__name__}("):
        return None
    return doc


def _hint(parameter: Parameter, hints: dict[str, Any]) -> Any:
    hint = hints.get(parameter.name, Any)
    # Python 3.10 adds this by itself, and later versions do not.
    return hint | None if parameter.default is None and isinstance(hint, type) else hint


def _is_defined_in(value: Any, module: ModuleType) -> bool:
    while isinstance(value, functools.partial):
        value = value.func
    return f"{getattr(value, '__module__', '')}.".startswith(f"{module.__name__}.")


def _is_type_alias(value: Any) -> bool:
    # Not isinstance: in Python 3.10 `list[int]` claims to be a class.
    return type(value).__module__ in ("typing", "typing_extensions", "types") and not issubclass(
        type(value), type
    )
