"""Sends Python's logging, warnings and standard streams to Java's System.Logger."""

from __future__ import annotations

import functools
import io
import logging
import sys
import threading
from collections.abc import Callable
from typing import Any

from packcall._core import registry

# (logger name, Python level, message)
_Sink = Callable[[str, int, str], object]

_MAX_LINE = 1 << 16


class _Handler(logging.Handler):
    def __init__(self, sink: _Sink) -> None:
        super().__init__()
        self._sink = sink

    def handle(self, record: logging.LogRecord) -> Any:
        # Without the handler's lock, which would be held while Java runs.
        try:
            self._sink(record.name, record.levelno, self.format(record))
        except Exception:
            self.handleError(record)
        return True


class _Lines(io.TextIOBase):
    """Passes on whole lines, each thread's separately."""

    encoding = "utf-8"

    def __init__(self, sink: _Sink, name: str, level: int, original: Any) -> None:
        self._emit = functools.partial(sink, name, level)
        self._original = original
        self._partial = threading.local()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._original.fileno())

    def write(self, text: str) -> int:
        *lines, self._partial.text = (getattr(self._partial, "text", "") + text).split("\n")
        for line in lines:
            self._emit(line)
        if len(self._partial.text) > _MAX_LINE:
            self.flush()
        return len(text)

    def flush(self) -> None:
        if text := getattr(self._partial, "text", ""):
            self._partial.text = ""
            self._emit(text)


def route_logging(owner: int, sink: _Sink, level: int) -> None:
    root, handler = logging.getLogger(), _Handler(sink)
    previous = root.level
    root.addHandler(handler)
    root.setLevel(level)
    logging.captureWarnings(True)

    def undo() -> None:
        root.removeHandler(handler)
        if not any(isinstance(other, _Handler) for other in root.handlers):
            root.setLevel(previous)
            logging.captureWarnings(False)

    registry.on_close(owner, undo)


def route_output(owner: int, sink: _Sink) -> None:
    out = sys.stdout = _Lines(sink, "stdout", logging.INFO, sys.stdout)
    err = sys.stderr = _Lines(sink, "stderr", logging.WARNING, sys.stderr)

    def undo() -> None:
        for name, stream in (("stdout", out), ("stderr", err)):
            stream.flush()
            if getattr(sys, name) is stream:
                setattr(sys, name, stream._original)

    registry.on_close(owner, undo)
