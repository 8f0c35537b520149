"""One list of the Java and Python frames that an exception passed through."""

from __future__ import annotations

import itertools
import linecache
from collections import OrderedDict
from collections.abc import Iterator
from types import TracebackType
from typing import Any, NamedTuple

import pytest

from packcall._hosts.embedded import jpype_bridge
from packcall._hosts.peer import Peer

_REMEMBERED = 256
_PLUMBING = ("org.jpype.", "jdk.internal.reflect.", "java.lang.invoke.", "java.lang.reflect.")


class _Frame(NamedTuple):
    language: str
    function: str
    file: str
    line: int


# A Python exception that comes home from Java has no record of Java's frames, so they are noted
# as it leaves. The keys hold no object: that would keep the test's handles alive.
_java_stacks: OrderedDict[tuple[int, ...], Any] = OrderedDict()


def _key(error: BaseException, entry: TracebackType) -> tuple[int, ...]:
    return id(error), id(entry), id(entry.tb_frame.f_code), entry.tb_lasti


def _java_stack() -> Any:
    import jpype

    return jpype.JClass("java.lang.Throwable")()


def note_crossings(patch: pytest.MonkeyPatch) -> None:
    """Needs a running JVM."""

    def note(_peer: Peer, error: BaseException) -> None:
        # JPype does not survive running out of stack.
        if error.__traceback__ is not None and not isinstance(error, RecursionError | MemoryError):
            _java_stacks[_key(error, error.__traceback__)] = _java_stack()
            if len(_java_stacks) > _REMEMBERED:
                _java_stacks.popitem(last=False)

    patch.setattr(Peer, "on_raise", note)


def forget_crossings() -> None:
    _java_stacks.clear()


def _is_ours(element: Any) -> bool:
    package = str(element.getClassName()).rpartition(".")[0]
    return package == "org.packcall" or package.startswith("org.packcall.internal")


def _is_door(element: Any) -> bool:
    """Whether this is the frame through which Java entered Python."""
    return bool(element.isNativeMethod()) and _is_ours(element)


def _from_java(elements: list[Any]) -> Iterator[_Frame]:
    for element in reversed(elements):
        owner, method = str(element.getClassName()), str(element.getMethodName())
        file, line = str(element.getFileName()), int(element.getLineNumber())
        if owner == "<python>":
            yield _Frame("Python", method, file, line)
        elif not (_is_ours(element) or owner.startswith(_PLUMBING)):
            yield _Frame("Java", f"{owner}.{method}", file, line)


def _caller_in_java(stack: Any) -> list[Any]:
    """The Java frames between a Python function and the Python code that is next further out."""
    elements = itertools.dropwhile(lambda each: not _is_door(each), stack.getStackTrace())
    return list(itertools.takewhile(lambda each: not _is_door(each), list(elements)[1:]))


def _thrown_in_java(error: Any) -> list[Any]:
    """Without the frames that are outside pytest itself, as when JUnit runs it."""
    elements, outside = list(error.getStackTrace()), list(_java_stack().getStackTrace())
    while elements and outside and elements[-1] == outside.pop():
        elements.pop()
    return elements


def _frames(error: BaseException) -> Iterator[_Frame]:
    entry = error.__traceback__
    while entry is not None:
        if (stack := _java_stacks.get(_key(error, entry))) is not None:
            yield from _from_java(_caller_in_java(stack))
        code, module = entry.tb_frame.f_code, entry.tb_frame.f_globals.get("__name__", "")
        is_plumbing = module.startswith(("_pytest.", "pluggy.", "packcall._", "packcall.testing"))
        # JPype pads a traceback with made-up frames for Java's, which belong to no module.
        if not is_plumbing and (module or not code.co_filename.endswith(".java")):
            yield _Frame("Python", code.co_name, code.co_filename, entry.tb_lineno)
        entry = entry.tb_next
    if jpype_bridge.is_java_type(type(error)):
        yield from _from_java(_thrown_in_java(error))


def interleave(error: BaseException, test_file: str) -> str | None:
    """The frames, outermost first. None if Java has no part in them."""
    frames = list(_frames(error))
    if not any(frame.language == "Java" for frame in frames):
        return None
    lines = []
    for language, function, file, line in frames:
        lines.append(f"{language:<6}  {function} ({file}:{line})")
        # Java keeps only the last part of a snippet's file name.
        path = test_file if test_file.endswith(f"/{file}") else file
        if source := linecache.getline(path, line).strip():
            lines.append(f"            {source}")
    return "\n".join(lines)
