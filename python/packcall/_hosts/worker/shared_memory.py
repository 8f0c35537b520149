"""A worker's tensors in files that both processes map; SharedFiles.java is the other half.

A file's name is "0/NAME" or "1/NAME": in the pool's folder in /dev/shm, or in its folder on disk,
which is used when the first is full.
"""

from __future__ import annotations

import contextlib
import itertools
import mmap
import os
import re
import threading
from typing import Any

import numpy as np

from packcall import _platform
from packcall._convert.tensors import Placement

_SLAB_BYTES = 1 << 20
_SMALLEST_BLOCK = 256
_MAX_IDLE_BYTES = 64 << 20
_MAX_MAPPINGS = 64
_NAME = re.compile(r"[01]/[\w-]+")


class _Mapping:
    def __init__(self, name: str, path: str, descriptor: int) -> None:
        self.name, self.path = name, path
        self.memory = np.frombuffer(mmap.mmap(descriptor, 0), np.uint8)
        self.address: int = self.memory.ctypes.data


class _Lease:
    """The base of an array in shared memory: while it lives, the block is not used again."""

    def __init__(self, mapping: _Mapping, offset: int, size: int, holder: object) -> None:
        self.mapping, self.holder = mapping, holder
        self.address = mapping.address + offset
        self.__array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": "|u1",
            "data": (self.address, False),
        }


class _Block:
    def __init__(self, files: SharedMemory, size: int, mapping: _Mapping, offset: int) -> None:
        self._files, self._where = files, (size, mapping, offset)

    def __del__(self) -> None:
        self._files._free(*self._where)


class SharedMemory:
    def __init__(self, folders: tuple[str, str], prefix: str) -> None:
        self._folders, self._prefix = folders, prefix
        self._numbers = itertools.count()
        self._mappings: dict[str, _Mapping] = {}
        self._vacant: dict[int, list[tuple[_Mapping, int]]] = {}
        self._idle_bytes = 0
        self._pid = os.getpid()
        self._lock = threading.RLock()  # the collector can free a block during an allocation

    def open(self, name: str) -> tuple[str, int]:
        if not _NAME.fullmatch(name):
            raise ValueError(f"malformed message: bad file name {name!r}")
        path = os.path.join(self._folders[int(name[0])], name[2:])
        return path, os.open(path, os.O_RDWR)

    def view(self, holder: object, name: str, offset: int, size: int) -> _Lease:
        """Memory of Java's, which stays ours while `holder` lives."""
        with self._lock:
            if (mapping := self._mappings.get(name)) is None:
                if len(self._mappings) >= _MAX_MAPPINGS or name[2] == "s":
                    self._forget_removed_files()
                path, descriptor = self.open(name)
                try:
                    mapping = _Mapping(name, path, descriptor)
                finally:
                    os.close(descriptor)
                self._mappings[name] = mapping
        if offset + size > len(mapping.memory):
            raise ValueError("malformed message: a tensor lies outside its file")
        return _Lease(mapping, offset, size, holder)

    def _forget_removed_files(self) -> None:
        kept = [item for item in self._mappings.items() if os.path.exists(item[1].path)]
        self._mappings = dict(kept[-_MAX_MAPPINGS // 2 :])

    def place(self, array: Any) -> Placement:
        base = array.base
        while isinstance(base, np.ndarray):
            base = base.base
        flags = array.flags
        in_place = flags.c_contiguous and flags.aligned and array.dtype.isnative and array.size
        if isinstance(base, _Lease) and in_place:
            return array, base.mapping.name, array.ctypes.data - base.mapping.address
        size = max(_SMALLEST_BLOCK, 1 << (array.nbytes - 1).bit_length())
        if size > _MAX_IDLE_BYTES:  # never kept for another tensor, so not rounded up
            size = array.nbytes
        mapping, offset = self._allocate(size)
        lease = _Lease(mapping, offset, array.nbytes, _Block(self, size, mapping, offset))
        placed = np.asarray(lease).view(array.dtype.newbyteorder("=")).reshape(array.shape)
        np.copyto(placed, array)
        return placed, mapping.name, offset

    def _allocate(self, size: int) -> tuple[_Mapping, int]:
        with self._lock:
            if self._vacant.get(size):
                self._idle_bytes -= size if size >= _SLAB_BYTES else 0
                return self._vacant[size].pop()
            mapping = self._create(max(size, _SLAB_BYTES))
            if others := [(mapping, offset) for offset in range(size, _SLAB_BYTES, size)]:
                self._vacant.setdefault(size, []).extend(others)
            return mapping, 0

    def _free(self, size: int, mapping: _Mapping, offset: int) -> None:
        if os.getpid() != self._pid:
            return  # a forked child must not free what its parent still uses
        with self._lock:
            if size < _SLAB_BYTES or self._idle_bytes + size <= _MAX_IDLE_BYTES:
                self._idle_bytes += size if size >= _SLAB_BYTES else 0
                self._vacant.setdefault(size, []).append((mapping, offset))
                return
        with contextlib.suppress(OSError):
            os.truncate(mapping.path, 0)  # frees the pages at once, though Java still maps them
            os.unlink(mapping.path)

    def _create(self, size: int) -> _Mapping:
        failure = None
        for index, folder in enumerate(self._folders):
            file = f"{self._prefix}-p{next(self._numbers)}"
            path = os.path.join(folder, file)
            descriptor = None
            try:
                descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
                _platform.reserve(descriptor, size)
                return _Mapping(f"{index}/{file}", path, descriptor)
            except OSError as error:
                failure = error
                with contextlib.suppress(OSError):
                    os.unlink(path)
            finally:
                if descriptor is not None:
                    os.close(descriptor)
        raise MemoryError(f"no room for a tensor of {size} bytes in {self._folders}: {failure}")
