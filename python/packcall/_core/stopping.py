"""Cancels running calls, at the places that cancellation.py allows."""

from __future__ import annotations

import _thread
import sys
import time

from packcall import _native
from packcall._core import cancellation
from packcall._core.errors import CallCancelled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_GUARDED = True
_RETRY_SECONDS = 0.002

spared_threads: list[int] = []
"""Those that are in code which would not survive a cancellation, such as JPype's start."""


def stop_calls(peer: _native.Peer, call_ids: list[int]) -> list[int]:
    """Those that need not be asked for again. An import here could wait for a call."""
    if not isinstance(sys.unraisablehook, _Insisting):
        sys.unraisablehook = _Insisting(sys.unraisablehook)
    ids = tuple(each for each in call_ids if peer.thread_of(each) not in spared_threads)
    threads = peer.raise_in_calls(ids, CallCancelled, cancellation.plan)
    waits = getattr(sys.modules.get("packcall._services.event_loop"), "waits", {})
    for call_id, thread in zip(ids, threads, strict=True):
        # In this order: by now the thread may be waiting for another call's coroutine.
        if (wait := waits.get(thread)) and peer.thread_of(call_id):
            wait.cancel()
    return [call_id for call_id, thread in zip(ids, threads, strict=True) if thread]


class _Insisting:
    """A finaliser that begins as the exception arrives swallows it, so it is raised again."""

    def __init__(self, report: Callable[[Any], object]) -> None:
        self._report = report

    def _unraisable_hook(self, lost: Any) -> None:
        if lost.exc_type is CallCancelled and (call := _native.cancelled_here()):
            _thread.start_new_thread(_insist, call)
            place = lost.exc_traceback and lost.exc_traceback.tb_frame.f_globals.get("__name__")
            if str(place).startswith(("packcall.", "weakref")):
                return  # it has cut nothing of the user's short
        self._report(lost)

    __call__ = _unraisable_hook


def _insist(peer: _native.Peer, call_id: int) -> None:
    time.sleep(_RETRY_SECONDS)
    while peer.thread_of(call_id) and not stop_calls(peer, [call_id]):
        time.sleep(_RETRY_SECONDS)
