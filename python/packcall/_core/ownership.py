"""Counts the handles that Python code owns and has not released."""

from __future__ import annotations

import sys
import weakref

_GUARDED = True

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


def tracing() -> bool:
    return _tracing
