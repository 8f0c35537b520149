"""A worker's tensors, in files that both processes map. WorkerMemory.java hands out the room.

A file's name is "0/NAME" or "1/NAME": in the pool's folder in /dev/shm, or in its folder on disk,
which is used when the first is full.
"""

from __future__ import annotations

import collections
import contextlib
import mmap
import os
import re
import threading
from typing import Any

import numpy as np

from packcall._convert.tensors import Placement
from packcall._core.errors import JavaError
from packcall._hosts.peer import Peer

_MAX_MAPPINGS = 64
_MAX_SPARES = 16
# Beside the copying of more than this, a question to Java costs nothing.
_MAX_SPARE_BYTES = 4 << 20
_NAME = re.compile(r"[01]/[\w-]+")


class _Mapping:
    def __init__(self, name: str, path: str) -> None:
        self.name, self.path = name, path
        with open(path, "r+b", buffering=0) as file:
            self.memory = np.frombuffer(mmap.mmap(file.fileno(), 0), np.uint8)
        self.address: int = self.memory.ctypes.data


class _Lease:
    """The base of an array in shared memory: while it lives, the block is not used again."""

    def __init__(self, mapping: _Mapping, offset: int, size: int, holder: object) -> None:
        self.mapping, self.offset, self.size, self.holder = mapping, offset, size, holder
        self.address = mapping.address + offset
        self.__array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": "|u1",
            "data": (self.address, False),
        }


class _Loan:
    """Holds a block of Java's while a result is in it, and then keeps it for the next."""

    def __init__(self, block: _Lease, spares: collections.deque[_Lease]) -> None:
        self._block, self._spares = block, spares

    def __del__(self) -> None:
        if self._block.size <= _MAX_SPARE_BYTES:
            self._spares.append(self._block)


def _lease_under(array: Any) -> Any:
    while isinstance(array, np.ndarray):
        array = array.base
    return array


class SharedMemory:
    def __init__(self, folders: tuple[str, str], peer: Peer) -> None:
        self._folders, self._peer = folders, peer
        self._mappings: dict[str, _Mapping] = {}
        self._spares: collections.deque[_Lease] = collections.deque(maxlen=_MAX_SPARES)
        self._lock = threading.RLock()  # a finaliser may call Java at any moment

    def view(self, holder: object, name: str, offset: int, size: int) -> _Lease:
        """Memory of Java's, which stays ours while `holder` lives."""
        with self._lock:
            if (mapping := self._mappings.get(name)) is None:
                if not _NAME.fullmatch(name):
                    raise ValueError(f"malformed message: bad file name {name!r}")
                if len(self._mappings) >= _MAX_MAPPINGS or name[2] == "s":
                    self._forget_removed_files()
                path = os.path.join(self._folders[int(name[0])], name[2:])
                mapping = self._mappings[name] = _Mapping(name, path)
        if offset + size > len(mapping.memory):
            raise ValueError("malformed message: a tensor lies outside its file")
        return _Lease(mapping, offset, size, holder)

    def _forget_removed_files(self) -> None:
        kept = [item for item in self._mappings.items() if os.path.exists(item[1].path)]
        self._mappings = dict(kept[-_MAX_MAPPINGS // 2 :])

    def place(self, array: Any) -> Placement:
        base = _lease_under(array)
        flags = array.flags
        in_place = flags.c_contiguous and flags.aligned and array.dtype.isnative and array.size
        if isinstance(base, _Lease) and in_place:
            return array, base.mapping.name, array.ctypes.data - base.mapping.address
        block = self._block(array.nbytes)
        lease = _Lease(block.mapping, block.offset, array.nbytes, _Loan(block, self._spares))
        placed = np.asarray(lease).view(array.dtype.newbyteorder("=")).reshape(array.shape)
        np.copyto(placed, array)
        return placed, block.mapping.name, block.offset

    def _block(self, size: int) -> _Lease:
        with contextlib.suppress(IndexError):  # another thread took the last
            for _ in range(len(self._spares)):
                if size <= (spare := self._spares.pop()).size <= max(2 * size, mmap.PAGESIZE):
                    return spare
                self._spares.appendleft(spare)
        try:
            block: _Lease = _lease_under(self._peer.call_java("allocate", size))
        except JavaError as full:
            raise MemoryError(str(full)) from None
        return block
