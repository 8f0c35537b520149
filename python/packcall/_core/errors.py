"""Exceptions at the boundary, how a Python one is described to Java, and shared wording."""

from __future__ import annotations

from packcall import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Plan = tuple[str, Callable[[BaseException], bool] | None]

UNFIT_ARGUMENTS = "org.packcall.internal.bind.UnfitArguments"
_LONGEST_NAME = 100  # the comparison takes quadratic time


class CallCancelled(BaseException):
    """Raised inside a Python function whose Java caller has timed out or been interrupted.

    Like KeyboardInterrupt, it passes through `except Exception`.
    """

    __module__ = "packcall"


class JavaError(Exception):
    """A Java exception seen from another process, where there is no JPype object for it.

    It has the exception's public methods, such as `getCause`. If it is raised back to Java, Java
    gets the original exception.
    """

    __module__ = "packcall"
    java_type: str
    """The name of the Java class, such as "java.io.IOException"."""
    _ref: _native.JavaRef

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "_ref" not in vars(self):
            raise AttributeError(name)
        return getattr(self._ref.peer.reach(self._ref), name)


class JvmGoneError(RuntimeError):
    """A JVM in another process has ended, or the connection to it has."""

    __module__ = "packcall"
    exit_code: int | None = None
    """That of a spawned JVM: negative for a signal, as in `subprocess`. Otherwise None."""
    stderr: str = ""
    """The end of what a spawned JVM wrote there."""


class CallTimeoutError(TimeoutError):
    """A call did not finish by the deadline that `withTimeout` gave it."""

    __module__ = "packcall"
    stopped: bool = False
    """Whether the work has ended."""
    exit_code: int | None = None
    """That of a spawned JVM, if it had to be killed."""
    stderr: str = ""
    """The end of what a spawned JVM wrote there."""


class _JavaTypeError(JavaError, TypeError):
    pass


# JPype makes these two of Java's exceptions Python's as well.
class _JavaIndexError(JavaError, IndexError):
    pass


class _JavaNullError(JavaError, ValueError):
    pass


def java_error(ref: _native.JavaRef, description: str) -> JavaError:
    java_type = description.partition(":")[0]
    if java_type == UNFIT_ARGUMENTS:
        java_type = "java.lang.IllegalArgumentException"
        error: JavaError = _JavaTypeError(description.replace(UNFIT_ARGUMENTS, java_type, 1))
    elif java_type.endswith("IndexOutOfBoundsException"):
        error = _JavaIndexError(description)
    else:
        is_null = java_type == "java.lang.NullPointerException"
        error = (_JavaNullError if is_null else JavaError)(description)
    error.java_type = java_type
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


def did_you_mean(name: object, known: Iterable[str], *, aside: bool = False) -> str:
    """A clause to end a message with or, as an `aside`, to put inside one. It is empty if no known
    name is near. Letter case counts for nothing."""
    import difflib

    wanted = str(name)[:_LONGEST_NAME].lower()
    spellings = {candidate.lower(): candidate for candidate in known}
    near = [wanted] if wanted in spellings else difflib.get_close_matches(wanted, spellings)
    if not near:
        return ""
    question = f"did you mean {' or '.join(repr(spellings[match]) for match in near)}?"
    return f" ({question})" if aside else f"; {question}"


def plan_error(kind: type) -> Plan:
    """For errors.cpp: the name of an exception type and, if an instance could be one of Java's
    own exceptions, a test for that."""
    if issubclass(kind, JavaError):
        return type_name(kind), lambda error: hasattr(error, "_ref")
    return type_name(kind), None


def locate(error: BaseException, root: int | str | None, route: str) -> BaseException:
    """Says where in the arguments or the result a conversion failed."""
    if not isinstance(error, Exception):
        return error
    if len(route) > 200:
        route = f"{route[:100]}...{route[-100:]}"
    place = "result" if root is None else f"argument {root!r}"
    message = (
        f"{place}{', ' if route else ''}{route.removeprefix('.')}: {_native.message_of(error)}"
    )
    if type(error) in (TypeError, ValueError, OverflowError, RuntimeError, MemoryError):
        error.args = (message,)
        return error
    located = TypeError(message)
    located.__cause__ = error
    return located
