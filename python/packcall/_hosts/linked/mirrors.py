"""Keeps Python's arrays in step with the copies that Java holds. Mirrors.java is the twin."""

from __future__ import annotations

import threading
import weakref
from typing import Any

import numpy as np

from packcall import _native

_GUARDED = True

# Every crossing goes through all that Java has kept, so that is bounded.
_MAX_KEPT = 64
_MAX_KEPT_BYTES = 4 << 20


class Span:
    """Bytes at an address, for `np.asarray`. It does not keep them alive."""

    def __init__(self, address: int, size: int) -> None:
        self.address, self.size = address, size

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": (self.size,),
            "typestr": "|u1",
            "data": (self.address, False),
        }


class Use:
    """Lives as long as the message that carries an array, and so through a callback."""


class Mirror:
    """An array's memory and its copy, while something else keeps each of them alive."""

    def __init__(self, owner: Any, address: int, copy: weakref.ref[Any], width: int) -> None:
        self.owner, self.address, self.copy, self.width = weakref.ref(owner), address, copy, width
        self.uses: list[weakref.ref[Use]] = []
        # What both last held, which tells who has changed an element since.
        self._snapshot: bytearray | None = None
        # The array, from one crossing to the next: Python may write to it and then drop it.
        self.held: Any = None

    def carry(self, to_java: bool) -> None:
        owner, copy = self.owner(), self.copy()
        if owner is None or copy is None:
            return
        if self._snapshot is None:
            self._original = np.asarray(Span(self.address, copy.size)).data
            self._copied = np.asarray(Span(copy.address, copy.size)).data
            self._snapshot = bytearray(self._copied)
        source = self._original if to_java else self._copied
        if self._snapshot != source:
            target = self._copied if to_java else self._original
            element = f"u{self.width}"
            now, before = (
                np.frombuffer(source, element).copy(),
                np.frombuffer(self._snapshot, element),
            )
            np.copyto(np.frombuffer(target, element), now, where=now != before)
            before[:] = now


class Mirrors:
    def __init__(self, peer: _native.Peer) -> None:
        self._peer = peer
        self._live: dict[tuple[int, int], Mirror] = {}  # by address and size, oldest first
        self._lock = threading.RLock()  # a finaliser may call Java at any moment

    def find(self, address: int, size: int, width: int, use: Use) -> Any:
        """The copy of that memory which Java has already, or None."""
        if (address, size) not in self._live:
            return None
        with self._lock:
            mirror = self._live.pop((address, size), None)
            if mirror is None or mirror.owner() is None:
                return None
            self._live[address, size] = mirror
            mirror.width = min(mirror.width, width)
            mirror.uses.append(weakref.ref(use))
            return mirror.copy()

    def add(self, owner: Any, address: int, copy: Span, width: int, use: Use) -> None:
        key, live = (address, copy.size), self._live

        def forget(gone: weakref.ref[Any]) -> None:
            # At once, as numpy will not resize an array that has a weak reference.
            if (known := live.get(key)) is not None and known.copy is gone:
                live.pop(key, None)

        mirror = Mirror(owner, address, weakref.ref(copy, forget), width)
        mirror.uses.append(weakref.ref(use))
        with self._lock:
            live[key] = mirror
            self._peer.at_crossings(self._update)

    def _update(self) -> None:
        """Both ways each time, since Python writes to a copy too once Java has passed it back."""
        with self._lock:
            followed = self._within_bounds()
            for to_java in (False, True):
                for mirror in followed:
                    mirror.carry(to_java)
            for mirror in followed:  # all first, or two of one array would keep it alive
                mirror.held = None
            for mirror in followed:
                mirror.held = mirror.owner()
            if not self._live:
                self._peer.at_crossings(None)

    def _within_bounds(self) -> list[Mirror]:
        followed, count, total = [], 0, 0
        for key, mirror in reversed(self._live.copy().items()):
            if mirror.uses:
                mirror.uses = [use for use in mirror.uses if use() is not None]
            if not mirror.uses:
                if mirror.owner() is None or count == _MAX_KEPT or total + key[1] > _MAX_KEPT_BYTES:
                    self._live.pop(key, None)
                    continue
                count, total = count + 1, total + key[1]
            followed.append(mirror)
        return followed
