"""Gives an exception that ends a Java thread to `threading.excepthook`, where pytest listens."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any


class JavaStackTrace(Exception):
    """Stands as the cause of a Java exception that has no Python traceback."""


@contextlib.contextmanager
def uncaught_exceptions_through_python() -> Iterator[None]:
    import jpype

    threads = jpype.JClass("java.lang.Thread")
    earlier = threads.getDefaultUncaughtExceptionHandler()

    def report(thread: Any, error: Any) -> None:
        error.__cause__ = JavaStackTrace(str(error.stacktrace()).rstrip())
        stand_in = threading.Thread(name=str(thread.getName()))
        threading.excepthook(threading.ExceptHookArgs([type(error), error, None, stand_in]))
        if earlier is not None:
            earlier.uncaughtException(thread, error)

    threads.setDefaultUncaughtExceptionHandler(report)
    try:
        yield
    finally:
        threads.setDefaultUncaughtExceptionHandler(earlier)
