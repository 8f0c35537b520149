"""Exceptions at the boundary, and how a Python one is described to Java."""

from __future__ import annotations

from packcall import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_CAUSES = 32


class CallCancelled(BaseException):
    """Raised inside a Python function whose Java caller has timed out or been interrupted.

    Like KeyboardInterrupt, it passes through `except Exception`.
    """

    __module__ = "packcall"


class JavaError(Exception):
    """A Java exception seen from a worker process, where there is no JPype object for it.

    If it is raised back to Java, Java gets the original exception.
    """

    __module__ = "packcall"
    java_type: str
    """The name of the Java class, such as "java.io.IOException"."""
    _ref: _native.JavaRef


def java_error(ref: _native.JavaRef, description: str) -> JavaError:
    error = JavaError(description)
    error.java_type = description.partition(":")[0]
    error._ref = ref
    return error


class ByReference:
    """Makes a value cross as a handle, whatever its type."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value


def type_name(kind: type) -> str:
    module = kind.__module__
    return (
        kind.__qualname__ if module in ("builtins", "__main__") else f"{module}.{kind.__qualname__}"
    )


def message_of(error: BaseException) -> str:
    try:
        return str(error)
    except BaseException:
        return "<the exception's __str__ failed>"


def describe(error: BaseException, is_java: Any) -> list[list[Any]]:
    """[exception, type, message, frames] for the error and each cause. A frame is three items:
    file, function and line, outermost first."""
    chain: list[list[Any]] = []
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen and len(chain) < _MAX_CAUSES:
        seen.add(id(link))
        frames: list[Any] = []
        entry = link.__traceback__
        while entry is not None:
            frame = entry.tb_frame
            if not frame.f_globals.get("_HIDE_FRAMES"):
                frames += (frame.f_code.co_filename, frame.f_code.co_name, entry.tb_lineno or 0)
            entry = entry.tb_next
        if isinstance(link, JavaError) or is_java(type(link)):
            chain.append([link, type_name(type(link)), "", frames])
            if hasattr(link, "_ref") or not isinstance(link, JavaError):
                break  # Java knows its causes
            chain.pop()
        chain.append([ByReference(link), type_name(type(link)), message_of(link), frames])
        cause = link.__cause__
        link = cause if cause is not None or link.__suppress_context__ else link.__context__
    return chain


def locate(error: BaseException, root: int | str | None, route: str) -> BaseException:
    """Says where in the arguments or the result a conversion failed."""
    if not isinstance(error, Exception):
        return error
    if len(route) > 200:
        route = f"{route[:100]}...{route[-100:]}"
    place = "result" if root is None else f"argument {root!r}"
    message = f"{place}{', ' if route else ''}{route.removeprefix('.')}: {message_of(error)}"
    if type(error) in (TypeError, ValueError, OverflowError, RuntimeError):
        error.args = (message,)
        return error
    located = TypeError(message)
    located.__cause__ = error
    return located
