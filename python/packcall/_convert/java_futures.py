"""Awaits Java futures. One thread asks Java which have finished: if Java called in to say so, the
call would need a free worker, and the only one may be busy with the coroutine that waits."""

from __future__ import annotations

import asyncio
import itertools
import threading
from concurrent.futures import Future
from typing import Any

from packcall import _native

_HIDE_FRAMES = True
_GUARDED = True


class _Watcher:
    def __init__(self, peer: _native.Peer) -> None:
        self._peer = peer
        self._finished = peer.call_java("newQueue")
        self._keys = itertools.count()
        self._waiting: dict[int, Future[None]] = {}
        self._lock = threading.Lock()
        self._polling = False

    def watch(self, future: _native.JavaRef) -> Future[None]:
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()
        key = next(self._keys)
        with self._lock:
            self._waiting[key] = done
            start, self._polling = not self._polling, True
        if start:
            threading.Thread(target=self._poll, name="packcall-futures", daemon=True).start()
        self._peer.call_java("watch", future, self._finished, key)
        return done

    def _poll(self) -> None:
        while True:
            try:
                key = self._peer.call_java("poll", self._finished)
            except RuntimeError:  # the JVM has gone, which each that waits will find
                _watchers.pop(self._peer, None)
                with self._lock:
                    orphans, self._waiting, self._polling = self._waiting, {}, False
                for orphan in orphans.values():
                    orphan.set_result(None)
                return
            with self._lock:
                done = self._waiting.pop(key, None)
                if key is None and not self._waiting:
                    self._polling = False
                    return
            if done is not None:
                done.set_result(None)


_watchers: dict[_native.Peer, _Watcher] = {}


async def outcome(future: _native.JavaRef, prefix: str) -> Any:
    peer = future.peer
    watcher = _watchers.get(peer) or _watchers.setdefault(peer, _Watcher(peer))
    try:
        await asyncio.wrap_future(watcher.watch(future))
    except asyncio.CancelledError:
        peer.call_java("cancel", future)
        raise
    return peer.call_java(prefix + "outcome", future)
