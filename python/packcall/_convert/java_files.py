"""Java's streams as Python files. The stream stays its owner's to close."""

from __future__ import annotations

import io
from typing import Any

_HIDE_FRAMES = True

_CHUNK_BYTES = 1 << 20


class _Stream(io.RawIOBase):
    def __init__(self, peer: Any, stream: Any, is_input: bool) -> None:
        self._peer, self._stream, self._is_input = peer, stream, is_input

    def readable(self) -> bool:
        return self._is_input

    def writable(self) -> bool:
        return not self._is_input

    def _check(self, is_possible: bool, what: str) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file")
        if not is_possible:
            raise io.UnsupportedOperation(f"this Java stream cannot be {what}")

    def readinto(self, buffer: Any) -> int:
        self._check(self._is_input, "read")
        room = memoryview(buffer).cast("B")
        data = self._peer.call_java("read", self._stream, min(len(room), _CHUNK_BYTES))
        room[: len(data)] = data
        return len(data)

    def write(self, buffer: Any) -> int:
        self._check(not self._is_input, "written")
        data = memoryview(buffer).cast("B")
        for start in range(0, len(data), _CHUNK_BYTES):
            self._peer.call_java("write", self._stream, bytes(data[start : start + _CHUNK_BYTES]))
        return len(data)

    def flush(self) -> None:
        if not self._is_input and not self.closed:
            self._stream.flush()

    def __del__(self) -> None:
        """Or it would be flushed at some moment after its owner has closed it."""


def open_stream(peer: Any, stream: Any, is_input: bool, is_text: bool) -> Any:
    """Writes are not buffered, so none is left behind when the call returns."""
    raw: Any = _Stream(peer, stream, is_input)
    binary = io.BufferedReader(raw, 64 << 10) if is_input else raw
    return _Text(binary, "utf-8", newline="", write_through=True) if is_text else binary


class _Text(io.TextIOWrapper):
    __del__ = _Stream.__del__


def check_file(file: Any, is_input: bool) -> str | None:
    """Why Java cannot use it as that kind of stream, or None."""
    method, ability, mode = ("read", "readable", "rb") if is_input else ("write", "writable", "wb")
    is_able = hasattr(file, method) and getattr(file, ability, lambda: True)()
    if is_able and not isinstance(file, io.TextIOBase):
        return None
    return f"expected a file of bytes, got a {type(file).__name__}; open it with {mode!r}"
