"""Gives an exception that ends a Java thread to `threading.excepthook`, where pytest listens."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def uncaught_exceptions_through_python() -> Iterator[None]:
    import jpype

    threads = jpype.JClass("java.lang.Thread")
    earlier = threads.getDefaultUncaughtExceptionHandler()

    def report(thread: Any, error: Any) -> None:
        try:  # thrown again, it gets a traceback, or is the Python exception that JPype wrapped
            jpype.JClass("java.util.Optional").empty().orElseThrow(lambda: error)
        except BaseException:
            stand_in = threading.Thread(name=str(thread.getName()))
            threading.excepthook(threading.ExceptHookArgs([*sys.exc_info(), stand_in]))
        if earlier is not None:
            earlier.uncaughtException(thread, error)

    threads.setDefaultUncaughtExceptionHandler(report)
    try:
        yield
    finally:
        threads.setDefaultUncaughtExceptionHandler(earlier)
