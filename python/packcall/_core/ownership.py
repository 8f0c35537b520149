"""Counts the handles that the program owns and has not released."""

from __future__ import annotations

import sys
import weakref

from packcall._hosts.embedded import jpype_bridge

# By id, as handles compare by what they refer to. The collector removes a dropped one.
_owned: dict[int, tuple[weakref.ref[object], str]] = {}
_tracing = False


def own(handle: object) -> None:
    key = id(handle)
    site = _site() if _tracing else "(call packcall.trace_handles(True) to see where it was made)"
    _owned[key] = (weakref.ref(handle, lambda _: _owned.pop(key, None)), site)


def disown(handle: object) -> None:
    _owned.pop(id(handle), None)


def _site() -> str:
    import traceback

    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("packcall._"):
        frame = frame.f_back
    return "made at\n" + "".join(traceback.format_stack(frame, limit=8))


def python_count() -> int:
    return len(_owned)


def python_sites() -> list[str]:
    return [f"{type(ref()).__name__} {site}" for ref, site in list(_owned.values())]


def trace_python(enabled: bool) -> None:
    global _tracing
    _tracing = enabled


def live_handles() -> int:
    """How many owned handles are unreleased, in Python and in a JVM in this process.

    Results, `convertFunc` and `copy()` are owned. Functions from the registry, callback arguments
    and container elements are not: the collector looks after them.
    """
    return python_count() + sum(peer.call_java("liveHandles") for peer in jpype_bridge.open_peers())


def live_handle_sites() -> list[str]:
    """One description for each handle that `live_handles` counts, with the stack that made it if
    `trace_handles` was on at the time."""
    in_java = [
        site for peer in jpype_bridge.open_peers() for site in peer.call_java("liveHandleSites")
    ]
    return python_sites() + in_java


def trace_handles(enabled: bool) -> None:
    """Starts or stops recording where owned handles are made, in both languages. It is slow."""
    trace_python(enabled)
    for peer in jpype_bridge.open_peers():
        peer.call_java("traceHandles", enabled)


def tracing() -> bool:
    return _tracing
