"""Gives Java's threads the trace function that `threading` gives to Python's.

That is how coverage.py and debuggers follow threads, and Java's are not made by `threading`.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

import pytest

from packcall._hosts.peer import Peer, adapt

_HIDE_FRAMES = True


def _traced(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if sys.gettrace() is None and (trace := threading.gettrace()) is not None:
            sys.settrace(trace)
        return function(*args, **kwargs)

    return call


def trace_java_threads(patch: pytest.MonkeyPatch) -> None:
    """Wraps the two ways in which a call from Java begins. It costs nothing with no tracer."""
    if threading.gettrace() is None:
        return
    patch.setattr(Peer, "plan_call", lambda _peer, function: _traced(adapt(function)))
    patch.setattr(Peer, "call_named", functools.wraps(Peer.call_named)(_traced(Peer.call_named)))
