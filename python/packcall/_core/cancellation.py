"""Where in a running call its cancellation may be raised.

An exception that arrives between two steps of a lock's protocol leaves the lock held for good. So
it waits while the call is in such code, and is then raised as that code returns.

A module of ours that has a lock or other lasting state sets `_GUARDED`. Nothing is raised in its
own lines, so it need only survive an exception from the unguarded code that it calls.
"""

from __future__ import annotations

import itertools
import sys

from packcall._core.import_hooks import is_importing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _thread import LockType
    from collections.abc import Sequence
    from types import FrameType

_HIDE_FRAMES = True

# Nor may what these call be stopped: it runs under a lock that the whole process needs.
_EXCLUSIVE = ("logging", "packcall._hosts.linked.mirrors", "packcall._hosts.linked.shared_memory")
# The standard library's packages that take locks, or do so for others.
_LOCKING = {
    *("_strptime", "_threading_local", "_weakrefset", "concurrent", "contextlib", "functools"),
    *("multiprocessing", "queue", "sched", "subprocess", "tempfile", "threading", "warnings"),
    *("_py_warnings", "weakref", "zipfile"),
}
# An exception in place of their result would strand what they have taken, or be swallowed.
_MUST_RETURN = ("acquire", "enter_", "_hook")
_RESUMABLE_FLAGS = 0x20 | 0x80 | 0x200  # generators and coroutines "return" at each pause


_call_ids = itertools.count()


def new_call_id() -> int:
    """For a call of Python's own, by which it can be stopped."""
    return next(_call_ids) % 0x7FFFFFFF + 1


def pause() -> None:
    """Lets other threads run, and a cancellation arrive, in the middle of native code."""


def wait(lock: LockType, seconds: float = -1) -> bool:
    """Acquires the lock. Guarded code can be cancelled here, when the wait ends."""
    return lock.acquire(timeout=seconds)


def plan(frames: Sequence[FrameType]) -> bool | FrameType:
    """True to raise now, a frame to raise as it returns, or False to be asked again.

    The call's frames come innermost first.
    """
    count = _unsafe_count(frames)
    if count == 0:
        return True
    frame = frames[count - 1]
    if frame.f_code.co_flags & _RESUMABLE_FLAGS or _is_finaliser(frame):
        return False
    return False if any(part in frame.f_code.co_name for part in _MUST_RETURN) else frame


def _unsafe_count(frames: Sequence[FrameType]) -> int:
    """How many of the innermost frames must return first."""
    count = 0
    for index, frame in enumerate(frames):
        name = _module_of(frame)
        is_exclusive = name in _EXCLUSIVE or name.startswith("logging.")
        if is_exclusive or is_importing(frame) or _is_finaliser(frame):
            count = index + 1
    for index, frame in enumerate(frames[count:], count):
        package = _module_of(frame).partition(".")[0]
        if package == "packcall":
            is_guarded = "_GUARDED" in frame.f_globals
        else:
            is_guarded = package in _LOCKING and index == count
        if is_guarded:
            count = index + 1
        elif package not in sys.stdlib_module_names:  # whose code counts as its caller's
            break
    return count


def _is_finaliser(frame: FrameType) -> bool:
    name = frame.f_code.co_name
    return name == "__del__" or (name == "__call__" and _module_of(frame) == "weakref")


def _module_of(frame: FrameType) -> str:
    name = frame.f_globals.get("__name__")
    return name if isinstance(name, str) else ""
