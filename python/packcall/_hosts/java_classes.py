"""`java_class` and `implement`, for the JVM that this code runs with."""

from __future__ import annotations

from typing import Any

from packcall import _native
from packcall._convert import java_objects
from packcall._core.errors import ErrorClass
from packcall._hosts.embedded import jpype_bridge
from packcall._hosts.peer import Peer

_HIDE_FRAMES = True


def _current_peer() -> Any:
    if isinstance(caller := _native.caller(), Peer):
        return caller
    if Peer.of_pool is None and not jpype_bridge.peers:
        from packcall._hosts.embedded.jvm import start_jvm

        start_jvm()
    return Peer.of_pool or jpype_bridge.open_peers()[-1]


def java_class(name: Any) -> Any:
    """A Java class whose constructors, methods and fields take and return plain values.

    `name` is a full name, or a class of JPype's. The JVM is the one that is calling this code, or
    else the one that this process has or serves; with none, one is started. Raises LookupError if
    there is no such class.
    """
    return class_in(_current_peer(), name)


def implement(name: Any, python_object: Any, /, *constructor_arguments: Any) -> Any:
    """A Java object of an interface or a class, whose methods are those of `python_object`.

    `name` is what `java_class` takes or gives. Raises TypeError if an abstract method is missing.
    """
    name = _unwrapped(name)
    peer = name._peer if isinstance(name, java_objects.JavaClass) else _current_peer()
    return implement_in(peer, name, python_object, constructor_arguments)


def class_in(peer: Peer, name: Any) -> Any:
    return java_objects.as_usable(_find(peer, name))


def _unwrapped(name: Any) -> Any:
    return vars(name).get("_java_class", name) if isinstance(name, ErrorClass) else name


def _find(peer: Peer, name: Any) -> Any:
    name = _unwrapped(name)
    is_class = isinstance(name, jpype_bridge.class_of_classes()) or peer.holds(name)
    if not (isinstance(name, str) or is_class):
        raise TypeError(f"give a Java class or its full name, not {name!r}")
    return java_objects.java_class(peer, name)


def implement_in(peer: Peer, name: Any, python_object: Any, arguments: tuple[Any, ...]) -> Any:
    from packcall._convert import implementing

    return implementing.implement(_find(peer, name), python_object, arguments)
