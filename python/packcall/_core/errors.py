"""Exceptions at the boundary, how a Python one is described to Java, and shared wording."""

from __future__ import annotations

from packcall import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Plan = tuple[str, Callable[[BaseException], bool] | None]

UNFIT_ARGUMENTS = "org.packcall.internal.bind.UnfitArguments"
# JPype makes these of Java's exceptions Python's as well.
_ALSO_OF: dict[str, list[type]] = {
    UNFIT_ARGUMENTS: [TypeError],
    "java.lang.IndexOutOfBoundsException": [IndexError],
    "java.lang.NullPointerException": [ValueError],
}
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

    def __reduce__(self) -> Any:
        return detached(str(self)) if "_ref" in vars(self) else super().__reduce__()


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


class ErrorClass(type):
    """Of JavaError's subclass for one Java class. From `java_class`, it also is that class."""

    _java_class: Any

    def __call__(cls, *args: Any) -> Any:
        return vars(cls).get("_java_class", super().__call__)(*args)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or "_java_class" not in vars(cls):
            raise AttributeError(name)
        return getattr(cls._java_class, name)


def error_class(peer: Any, lineage: list[str]) -> Any:
    """`lineage` has the names of a Java class and of its superclasses."""
    if not lineage:
        return JavaError
    if (key := ("error", *lineage)) not in peer.java_classes:
        bases = (error_class(peer, lineage[1:]), *_ALSO_OF.get(lineage[0], ()))
        made = ErrorClass("JavaError", bases, {"__module__": "packcall"})
        peer.java_classes.setdefault(key, made)
    return peer.java_classes.get(key, JavaError)


def java_error(ref: _native.JavaRef, description: str) -> JavaError:
    text, _, lineage = description.rpartition("\0")
    error: JavaError = type.__call__(
        error_class(ref.peer, lineage.split()),
        text.replace(UNFIT_ARGUMENTS, "java.lang.IllegalArgumentException", 1),
    )
    error.java_type = error.args[0].partition(":")[0]
    error._ref = ref
    return error


def detached(text: str) -> tuple[Any, ...]:
    """How a Java exception is pickled, as from a process pool's worker: its class and message."""
    return JavaError, (text,), {"java_type": text.partition(":")[0]}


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
        if type(error) is TypeError and isinstance(root, int):
            vars(error)["_argument"] = root  # for java_objects.py
        return error
    located = TypeError(message)
    located.__cause__ = error
    return located
