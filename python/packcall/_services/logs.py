"""Sends Python's logging, warnings and standard streams to Java's System.Logger."""

from __future__ import annotations

import io
import logging
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

from packcall import _native
from packcall._core import registry

_GUARDED = True

# (logger name, Python level, message)
_Sink = Callable[[str, int, str], object]

_MAX_LINE = 1 << 16

# The interpreter has one root logger and one stdout, whoever routes them. The first owner to come
# takes them over, and the last to leave puts them back.
_lock = threading.Lock()
_levels: dict[int, int] = {}
_output_sinks: dict[int, _Sink] = {}
_logging_before = (logging.WARNING, False)  # The root's level, and whether it had the warnings.


def _in_context(text: str) -> str:
    """System.Logger has no other place for the call's context."""
    entries = " ".join(f"{key}={value}" for key, value in _native.call_context.get({}).items())
    return f"[{' '.join(entries.splitlines())}] {text}" if entries else text


class _Handler(logging.Handler):
    def __init__(self, sink: _Sink) -> None:
        super().__init__()
        self._sink = sink

    def handle(self, record: logging.LogRecord) -> Any:
        # Without the handler's lock, which would be held while Java runs.
        try:
            self._sink(record.name, record.levelno, _in_context(self.format(record)))
        except Exception:
            self.handleError(record)
        return True


class _Lines(io.TextIOBase):
    """Passes on whole lines, each thread's separately, to the newest owner.

    With no owner left it writes to the original, for those who have kept it, as handlers do.
    """

    encoding = "utf-8"

    def __init__(self, name: str, level: int, original: Any) -> None:
        self._logger, self._level = name, level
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
            self._emit(line, "\n")
        if len(self._partial.text) > _MAX_LINE:
            self.flush()
        return len(text)

    def flush(self) -> None:
        if text := getattr(self._partial, "text", ""):
            self._partial.text = ""
            self._emit(text, "")
        if not _output_sinks and self._original is not None:
            self._original.flush()

    def _emit(self, text: str, end: str) -> None:
        if sinks := list(_output_sinks.values()):
            sinks[-1](self._logger, self._level, _in_context(text))
        elif self._original is not None:
            self._original.write(text + end)


def route_logging(owner: int, sink: _Sink, level: int) -> None:
    global _logging_before
    root, handler = logging.getLogger(), _Handler(sink)
    with _lock:
        if not _levels:
            show = warnings.showwarning
            logging.captureWarnings(True)
            _logging_before = (root.level, warnings.showwarning is show)
        _levels[owner] = level
        root.addHandler(handler)
        root.setLevel(min(_levels.values()))

    def undo() -> None:
        with _lock:
            del _levels[owner]
            root.removeHandler(handler)
            level_before, had_warnings = _logging_before
            root.setLevel(min(_levels.values(), default=level_before))
            if not _levels:
                logging.captureWarnings(had_warnings)

    registry.on_close(owner, undo)


def route_output(owner: int, sink: _Sink) -> None:
    streams = {}
    with _lock:
        _output_sinks[owner] = sink
        for name, level in (("stdout", logging.INFO), ("stderr", logging.WARNING)):
            found = getattr(sys, name)
            streams[name] = found if isinstance(found, _Lines) else _Lines(name, level, found)
            setattr(sys, name, streams[name])

    def undo() -> None:
        with _lock:
            del _output_sinks[owner]
            for name in () if _output_sinks else streams:
                if isinstance(found := getattr(sys, name), _Lines):
                    setattr(sys, name, found._original)

    registry.on_close(owner, undo)
    for stream in streams.values():
        registry.on_close(owner, stream.flush)
