"""Gives the threads that Java calls on the trace function that `threading` gives to Python's own.

That is how debuggers and coverage.py follow threads, and they cannot find an idle one of Java's.
"""

from __future__ import annotations

import sys
import threading

from packcall import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Taken now, as a debugger replaces the second with one that complains.
_set_for_new_threads, _set_for_this_thread = threading.settrace, sys.settrace


def _settrace(func: Any) -> None:
    _set_for_new_threads(func)
    _native.note_new_tracer()


def follow() -> None:
    """Runs on each thread before its next call, once the trace function has changed."""
    if sys.gettrace() is None and (trace := threading.gettrace()) is not None:
        threading.current_thread()  # debugpy passes over a thread that `threading` has not listed
        _set_for_this_thread(trace)


threading.settrace = _settrace
if threading.gettrace() is not None:
    _native.note_new_tracer()
