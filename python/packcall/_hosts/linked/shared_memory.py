"""Tensors in files that Python and a JVM both map. WorkerMemory.java hands out the room.

A file's name is "0/NAME" or "1/NAME": in the pool's folder in /dev/shm, or in its folder on disk,
which is used when the first is full.
"""

from __future__ import annotations

import collections
import mmap
import os
import re
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from packcall import _native, _platform
from packcall._convert.tensors import Export, Frozen, Placement, export, has_java_layout
from packcall._core.errors import JavaError
from packcall._hosts.linked.mirrors import Mirrors, Span, Use
from packcall._hosts.peer import Peer

_GUARDED = True

_MAX_MAPPINGS = 64
_MAX_SPARES = 16
# Beside the copying of more than this, a question to Java costs nothing.
_MAX_SPARE_BYTES = 4 << 20
# An array up to this size is copied whole, so that views of it overlap in Java too.
_MAX_WHOLE_BYTES = 64 << 10
_NAME = re.compile(r"[01]/[\w-]+")


class _Mapping:
    def __init__(self, memory: SharedMemory, name: str, path: str) -> None:
        self.name, self.memory = name, memory
        with open(path, "r+b", buffering=0) as file:
            self.size = os.fstat(file.fileno()).st_size
            # The module mmap would keep a descriptor open for each.
            self.address, self._keeper = _native.map_file(file.fileno(), self.size)


class _Lease(Span):
    """The base of an array in shared memory: while it lives, the block is not used again."""

    def __init__(self, mapping: _Mapping, offset: int, size: int, holder: object) -> None:
        self.address, self.size = mapping.address + offset, size
        self.mapping, self.offset, self.holder = mapping, offset, holder


class _Loan:
    """Holds a block of Java's while a result is in it, and then keeps it for the next."""

    def __init__(self, block: _Lease, spares: collections.deque[_Lease]) -> None:
        self._block, self._spares = block, spares

    def __del__(self) -> None:
        if self._block.size <= _MAX_SPARE_BYTES:
            self._spares.append(self._block)


def _root_of(array: Any) -> Any:
    """The array that this one is a view of, or itself."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


class SharedMemory:
    def __init__(self, folders: tuple[str, str], peer: Peer) -> None:
        self._folders, self._peer = folders, peer
        self._mappings: weakref.WeakValueDictionary[str, _Mapping] = weakref.WeakValueDictionary()
        self._recent: collections.deque[_Mapping] = collections.deque(maxlen=_MAX_MAPPINGS)
        self._spares: collections.deque[_Lease] = collections.deque(maxlen=_MAX_SPARES)
        self._lock = threading.RLock()  # a finaliser may call Java at any moment
        self._mirrors = Mirrors(peer)
        self._leases: set[weakref.ref[_Lease]] = set()
        self._at_fork: dict[int, dict[tuple[int, int], bytes]] = {}  # by the forking thread
        self._pid = os.getpid()
        _every.add(self)

    def view(self, holder: object, name: str, offset: int, size: int) -> _Lease:
        """Memory of Java's, which stays ours while `holder` lives."""
        with self._lock:
            if (mapping := self._mappings.get(name)) is None:
                if not _NAME.fullmatch(name):
                    raise ValueError(f"malformed message: bad file name {name!r}")
                path = os.path.join(self._folders[int(name[0])], name[2:])
                mapping = self._mappings[name] = _Mapping(self, name, path)
                self._recent.append(mapping)
        if offset + size > mapping.size:
            raise ValueError("malformed message: a tensor lies outside its file")
        return self._lease(mapping, offset, size, holder)

    def _lease(self, mapping: _Mapping, offset: int, size: int, holder: object) -> _Lease:
        lease = _Lease(mapping, offset, size, holder)
        self._leases.add(weakref.ref(lease, self._leases.discard))
        return lease

    def trim(self) -> None:
        """Gives Java its blocks back, and unmaps the files that no array is in."""
        self._spares.clear()
        self._recent.clear()

    def export(self, tensor: Any, is_argument: bool) -> Export | None:
        mirrored: list[tuple[Any, Use]] = []
        exported = export(tensor, lambda array: self._place(array, mirrored), is_argument)
        if exported is None or not mirrored:
            return exported
        # Nothing is left to write back, but the array must live for as long as a callback runs.
        return exported[0], exported[1], mirrored.clear

    def _place(self, array: Any, mirrored: list[tuple[Any, Use]]) -> Placement:
        root = _root_of(array)
        if not (has_java_layout(array) and array.size) or isinstance(array, Frozen):
            lease = self.room(array.nbytes)
            placed = np.asarray(lease).view(array.dtype.newbyteorder("=")).reshape(array.shape)
            np.copyto(placed, array)
            return placed, lease.mapping.name, lease.offset
        address = array.ctypes.data
        if isinstance(root.base, _Lease) and root.base.mapping.memory is self:
            return array, root.base.mapping.name, address - root.base.mapping.address
        mirrored.append((array, use := Use()))
        return self._mirror(array, address, root, use)

    def _mirror(self, array: Any, address: int, root: Any, use: Use) -> Placement:
        start, size = address, array.nbytes
        if root is not array and root.nbytes <= _MAX_WHOLE_BYTES and root.flags.c_contiguous:
            offset = address - root.ctypes.data
            inside = 0 <= offset <= root.nbytes - size
            if inside and offset % array.itemsize == root.nbytes % array.itemsize == 0:
                start, size = address - offset, root.nbytes
        # The halves of a complex number can be written apart.
        width = array.itemsize // (2 if array.dtype.kind == "c" else 1)
        known = self._mirrors.find(start, size, width, use)
        lease = known or self.room(size)
        whole = np.asarray(lease)
        placed = np.ndarray(array.shape, array.dtype, whole, address - start)
        if known is None:
            if size == array.nbytes:
                placed[...] = array
            else:
                whole[...] = np.asarray(Span(start, size))
            self._mirrors.add(root, start, lease, width, use)
        return placed, lease.mapping.name, lease.offset + address - start

    def room(self, size: int) -> _Lease:
        block = self._block(size)
        return self._lease(block.mapping, block.offset, size, _Loan(block, self._spares))

    def _block(self, size: int) -> _Lease:
        for _ in range(len(self._spares)):
            try:
                spare = self._spares.pop()
            except IndexError:  # another thread took the last
                break
            if size <= spare.size <= max(2 * size, mmap.PAGESIZE):
                return spare
            self._spares.appendleft(spare)
        try:
            block: _Lease = _root_of(self._peer.call_java("allocate", size)).base
        except JavaError as full:
            raise MemoryError(str(full)) from None
        self._leases.discard(weakref.ref(block))  # only the part that is in use counts
        return block

    def _leases_in_use(self) -> list[_Lease]:
        return [lease for ref in self._leases.copy() if (lease := ref()) is not None]

    def _contents(self, leases: list[_Lease]) -> dict[tuple[int, int], bytes]:
        distinct = {(lease.address, lease.size): lease for lease in leases}
        return {place: np.asarray(lease).tobytes() for place, lease in distinct.items()}

    def _save_for_child(self) -> None:
        """Before the fork, since the blocks may be used again before the child first runs."""
        if self._pid == os.getpid():
            self._at_fork[threading.get_ident()] = self._contents(self._leases_in_use())

    def _drop_saved(self) -> None:
        self._at_fork.pop(threading.get_ident(), None)

    def _detach_child(self) -> None:
        """Gives a child what it would have in-process: memory of its own, as it was at the fork."""
        self._peer.at_crossings(None)
        self._lock, self._mirrors = threading.RLock(), Mirrors(self._peer)
        saved = self._at_fork.get(threading.get_ident(), {})
        leases = self._leases_in_use()
        # Another thread may have made some since.
        saved |= self._contents([it for it in leases if (it.address, it.size) not in saved])
        mappings = {it.mapping for it in (*leases, *self._spares)}
        for mapping in mappings:
            _native.make_private(mapping.address, mapping.size)
        for lease in leases:
            if contents := saved.pop((lease.address, lease.size), None):
                np.asarray(lease)[:] = np.frombuffer(contents, np.uint8)
        self._leases.clear()
        self._at_fork.clear()


def _for_every(step: Callable[[SharedMemory], None]) -> Callable[[], object]:
    return lambda: list(map(step, list(_every)))


_every: weakref.WeakSet[SharedMemory] = weakref.WeakSet()
_platform.around_fork(
    _for_every(SharedMemory._save_for_child),
    _for_every(SharedMemory._drop_saved),
    _for_every(SharedMemory._detach_child),
)
