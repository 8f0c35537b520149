"""Java objects as JPype objects. JPype takes half a second to attach, so that waits until one is
needed. They are handed over on a shelf: a Java map that both the frame and JPype can reach."""

from __future__ import annotations

import _thread
import atexit
import itertools
import sys

from packcall import _native
from packcall._core.stopping import spared_threads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# One for each copy of the Java library in this process, oldest first.
peers: list[_native.Peer] = []

# Those of them that have no `Python` open, and may be unloaded at any time.
closed_peers: set[_native.Peer] = set()

_shelves: dict[_native.Peer, Any] = {}
_keys = itertools.count(-1, -1)  # Java's keys are positive


def open_peers() -> list[_native.Peer]:
    return [peer for peer in peers if peer not in closed_peers]


def forget_unloaded_peers() -> None:
    for peer in list(closed_peers):
        if peer.drop_if_unloaded() and peer in closed_peers:
            closed_peers.remove(peer)
            peers.remove(peer)
            _shelves.pop(peer, None)


def is_in_use() -> bool:
    return bool(peers) and "jpype" in sys.modules


def private_type(name: str) -> Any:
    """A base class in JPype's extension module, or, before that is imported, no class at all."""
    return getattr(sys.modules["_jpype"], name) if "_jpype" in sys.modules else ()


def class_of_classes() -> Any:
    return private_type("_JClass")


def is_java_type(kind: type) -> bool:
    return isinstance(kind, class_of_classes())


def attach() -> None:
    """In the Java host, makes JPype join the running JVM."""
    import jpype

    if jpype.isJVMStarted() or not peers:
        return
    import os

    def start() -> None:
        # interrupt=False would take SIGTERM and SIGINT from the JVM.
        jpype.startJVM(_native.__file__, classpath=[], interrupt=True)

    jar = os.path.join(os.path.dirname(os.path.dirname(jpype.__file__)), "org.jpype.jar")
    if stop_jvm := getattr(jpype._core, "_JTerminate", None):
        atexit.unregister(stop_jvm)
    peers[0].call_java("hostJPype", jar, start)
    keep_collections_out_of_forks()
    extend_java_classes()
    see_application_classes()


def keep_collections_out_of_forks() -> None:
    """JPype may run Java's collector after Python's, which in a forked child would hang."""
    import gc

    collect = getattr(sys.modules["_jpype"], "_collect", None)
    if collect is not None and collect in gc.callbacks:
        gc.callbacks[gc.callbacks.index(collect)] = lambda *event: (
            _native.is_forked() or collect(*event)
        )


def extend_java_classes() -> None:
    from packcall._hosts.embedded import jpype_classes

    jpype_classes.extend(open_peers, _as_jpype)


def see_application_classes() -> None:
    """Points JPype's lookups by name at the class loader that last started Python."""
    jpype = sys.modules.get("jpype")
    if jpype is not None and jpype.isJVMStarted():
        import _jpype

        loader = open_peers()[-1].call_java("retargetJPype")
        if loader is not None:
            _jpype.JPypeClassLoader = loader


def _shelf(peer: _native.Peer) -> Any:
    if peer not in _shelves:
        spared_threads.append(_thread.get_ident())
        try:
            _fetch_shelf(peer)
        finally:
            spared_threads.remove(_thread.get_ident())
    return _shelves[peer]


def _fetch_shelf(peer: _native.Peer) -> None:
    import jpype

    attach()  # in case JPype was imported before there was a peer

    def fetch() -> None:
        carrier = jpype.JClass("java.lang.Thread").currentThread().getContextClassLoader()
        _shelves[peer] = jpype.JObject(carrier, "java.util.function.Supplier").get()

    peer.call_java("offerShelf", fetch)


def to_jpype(ref: _native.JavaRef) -> Any:
    return _shelf(ref.peer).remove(ref.peer.call_java("shelve", ref))


def _as_jpype(function: Any, java_class: Any) -> Any:
    """A packed function as an `org.packcall.Function`, or as a functional interface."""
    peer = open_peers()[-1]
    return _shelf(peer).remove(peer.call_java("shelveAs", function, java_class))


def from_jpype(value: object, peer: _native.Peer) -> _native.JavaRef | None:
    if value == None:  # noqa: E711 - so JPype tells a null that has a type
        return None
    key = next(_keys)
    _shelf(peer).put(key, value)
    ref: _native.JavaRef | None = peer.call_java("unshelve", key)
    return ref
