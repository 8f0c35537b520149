"""JPype's objects as values and as functions. Until JPype is imported there are none."""

from __future__ import annotations

import sys

from packcall._convert import java_objects, plans
from packcall._core import function
from packcall._hosts.embedded import jpype_bridge
from packcall._hosts.embedded.jpype_bridge import is_java_type, private_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PRIMITIVES: dict[str, type] = {
    **dict.fromkeys(("JByte", "JShort", "JInt", "JLong"), int),
    **{"JFloat": float, "JDouble": float, "JChar": str},
}


def _is_method_type(kind: type) -> bool:
    return issubclass(kind, private_type("_JMethod"))


def plan(kind: type) -> plans.Plan | None:
    if _is_method_type(kind):
        return plans.substitute(function.Function._wrap)
    if issubclass(kind, jpype_bridge.class_of_classes()):
        return plans.substitute(lambda java_class: java_class.class_)
    if issubclass(kind, private_type("_JProxy")):
        return plans.SUBSTITUTE, jpype_bridge.from_jpype, None, ()
    if not is_java_type(kind):
        return None
    if issubclass(kind, private_type("_JBoolean")):
        return plans.substitute(bool)
    if plain := _PRIMITIVES.get(kind.__name__):
        java_type = kind.__name__[1:].lower()
        return plans.substitute(lambda value: java_objects.typed(java_type, plain(value)))
    return plans.SUBSTITUTE, jpype_bridge.from_jpype, None, ()


def _class_with_static(method: Any) -> Any:
    """The method tells only its class's name, which does not find a class of another loader."""
    from packcall._hosts.embedded.jpype_classes import known_classes

    for kind in known_classes():
        if any(member is method for member in vars(kind).values()):
            return kind
    return sys.modules["jpype"].JClass(method.__qualname__.rpartition(".")[0])


def _as_function(value: Any) -> Any:
    if _is_method_type(type(value)):
        owner = value.__self__
        if owner is None:
            owner = _class_with_static(value).class_
        arguments = (owner, value.__name__, value.__self__ is None)
    elif is_java_type(type(value)):
        arguments = (value, None, False)
    else:
        return value
    if not jpype_bridge.peers:  # the program started JPype by itself
        from packcall._hosts.embedded.jvm import start_jvm

        start_jvm()
    return jpype_bridge.peers[0].call_java("adapt", *arguments)


function.adapters.append(_as_function)
