"""A JVM in another process: one that Python spawns, or a service's that it connects to."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from packcall._convert.java_objects import PLAIN
from packcall._core import registry
from packcall._core.errors import did_you_mean
from packcall._core.function import Function
from packcall._hosts import class_path, java_classes
from packcall._hosts.separate import spawned
from packcall._hosts.separate.client import ClientPeer
from packcall._hosts.separate.process import to_own_streams
from packcall._platform import Connection, require_gateways

_HIDE_FRAMES = True


class Jvm:
    """A JVM in another process, from `spawn_jvm` or `connect`. It is safe from any thread.

    Once it has gone, each use of it or of its objects raises JvmGoneError.
    """

    __module__ = "packcall"
    pid: int | None = None
    """The id of a spawned JVM's process."""

    def __init__(self, peer: ClientPeer) -> None:
        self._peer = peer

    def java_class(self, name: Any) -> Any:
        """As `packcall.java_class`. A gateway must allow classes."""
        return java_classes.class_in(self._peer, name)

    def implement(self, name: Any, python_object: Any, /, *constructor_arguments: Any) -> Any:
        """As `packcall.implement`. A gateway must allow classes."""
        return java_classes.implement_in(self._peer, name, python_object, constructor_arguments)

    def exported(self, name: str) -> Any:
        """The object that the gateway exports under `name`; LookupError if there is none."""
        found = self._peer.call_java(PLAIN + "exported", _checked(name))
        if type(found) is list:
            advice = did_you_mean(name, found) or "; the service must call Gateway.export"
            raise LookupError(f"no object is exported as {name!r}{advice}")
        return found

    def getFunction(self, name: str) -> Function | None:
        """The function that this JVM knows as `name`, or None."""
        found = self._peer.call_java("lookup", _checked(name))
        return found and Function._wrap(found, name)

    def require(self, name: str) -> Function:
        """As `getFunction`, but LookupError, with near names, if there is none."""
        if (found := self.getFunction(name)) is None:
            advice = did_you_mean(name, self.listNames()) or "; register it first"
            raise LookupError(f"no function is registered as {name!r}{advice}")
        return found

    def register(self, name: str, function: Any, override: bool = False) -> None:
        """Gives this JVM a function, until it is closed. Raises ValueError if the name is taken,
        unless `override`. A gateway lets a client replace only its own."""
        resident = Function._wrap(function, _checked(name))
        if refusal := self._peer.call_java("register", name, resident, bool(override)):
            raise ValueError(refusal)

    def remove(self, name: str) -> bool:
        """Removes a name that `register` could replace, and tells whether it was there."""
        return bool(self._peer.call_java("remove", _checked(name)))

    def listNames(self) -> list[str]:
        """The names of the functions that `getFunction` finds, sorted."""
        return list(self._peer.call_java("names"))

    def close(self) -> None:
        """Ends the connection, and stops a JVM that was spawned. It may be called again."""
        self._peer.close()

    def __enter__(self) -> Jvm:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Jvm({self.pid or self._peer.path}{', closed' if self._peer.is_closed else ''})"


def _checked(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a string, not {name!r}")
    return name


class SpawnedJvm(Jvm):
    """Its names are in Python's registry, where its `Function.register` and `require` go."""

    _peer: spawned.SpawnedPeer

    def __init__(self, peer: spawned.SpawnedPeer) -> None:
        super().__init__(peer)
        self.pid = peer.process.pid

    def _among_names(self, action: Any, *args: Any) -> Any:
        self._peer.call_java("identity")  # which fails once the JVM has gone
        return registry.within(self._peer, action, *args)

    def getFunction(self, name: str) -> Function | None:
        return self._among_names(Function.getFunction, _checked(name))  # type: ignore[no-any-return]

    def register(self, name: str, function: Any, override: bool = False) -> None:
        owner = id(self._peer)
        self._among_names(registry.run_for, owner, Function.register, name, function, override)

    def remove(self, name: str) -> bool:
        return bool(self._among_names(Function.remove, name))

    def listNames(self) -> list[str]:
        return list(self._among_names(Function.listNames))


def spawn_jvm(
    classpath: class_path.ClassPath = (),
    options: Iterable[str] = (),
    *,
    maven: Iterable[str] = (),
    project: str | os.PathLike[str] | None = None,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
) -> Jvm:
    """Starts a JVM in a child process, which lasts until it is closed or Python ends.

    The first four arguments are those of `start_jvm`. `env` adds to Python's own variables. Raises
    JvmGoneError, with the JVM's stderr, if it does not start.
    """
    flags = class_path.checked_options(options)
    entries = class_path.resolve(classpath, maven, project)
    return SpawnedJvm(spawned.spawn(entries, flags, cwd, env or {}, to_own_streams))


def connect(socket_path: str | os.PathLike[str]) -> Jvm:
    """Connects to the `Gateway` of a running service. Raises ConnectionError if there is none."""
    require_gateways("connect")
    path, lifeline = os.fspath(socket_path), Connection()
    try:
        lifeline.connect(path)
    except OSError as error:
        raise ConnectionError(
            f"cannot connect to {path} ({error.strerror or error}); start the service with a "
            "Gateway there, as this user"
        ) from error
    peer = ClientPeer(lifeline, path)
    peer.start()
    return Jvm(peer)
