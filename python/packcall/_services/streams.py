"""One step at a time through a Python iterable, sync or async, for a Java Stream."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any

from packcall._convert import asked, table_hints
from packcall._core.context import blocked_by_lender
from packcall._native import call_context
from packcall._services import event_loop

_HIDE_FRAMES = True
_BARE = frozenset([int, float, str])


class Cursor:
    """A generator has context variables of its own, whichever thread runs each step. Otherwise it
    would lose its `decimal` precision or its tracing span, and other calls would get them."""

    def __init__(self, source: Any) -> None:
        self._context: Any = None
        self._entries: object = None
        self._is_blocked: bool | None = None
        self._is_async = hasattr(source, "__aiter__")
        if not self._is_async and not hasattr(source, "__iter__"):
            raise TypeError(
                f"a {type(source).__name__} cannot be streamed; return a generator or an iterable"
            )
        self._items = aiter(source) if self._is_async else iter(source)

    def advance(self, ends: bool = False) -> Any:
        """The next item in a list, or an empty list at the end. A number or a text needs none."""
        entries, is_blocked = call_context.get(None), blocked_by_lender.get()
        if entries is not self._entries or is_blocked is not self._is_blocked:
            self._follow_call(entries, is_blocked)
        if ends:
            return self._close()
        try:
            if self._is_async:
                item = event_loop.run(_Within(self._context, self._items.__anext__))
            else:
                item = self._context.run(next, self._items)
        except (StopIteration, StopAsyncIteration):
            return []
        return item if type(item) in _BARE else [item]

    def _follow_call(self, entries: Any, is_blocked: bool) -> None:
        """These two describe the call that asks for an item."""
        if self._context is None:
            self._context = contextvars.copy_context()
        self._context.run(call_context.set, entries or {})
        self._context.run(blocked_by_lender.set, is_blocked)
        self._entries, self._is_blocked = entries, is_blocked

    def _close(self) -> None:
        if close := getattr(self._items, "aclose" if self._is_async else "close", None):
            if self._is_async:
                event_loop.run(_Within(self._context, close))
            else:
                self._context.run(close)

    def __del__(self) -> None:
        if self._context is not None:  # a generator that ends here must end in its own context
            self._context.run(delattr, self, "_items")


class _Within:
    """Awaits in a given context, which a task can do only from Python 3.11."""

    def __init__(self, context: contextvars.Context, begin: Callable[[], Any]) -> None:
        self._run, self._begin = context.run, begin

    def __await__(self) -> Any:
        # Begun on the loop, which then closes a generator that is abandoned.
        self._steps = self._run(self._begin).__await__()
        return self

    def __next__(self) -> Any:
        return self._run(next, self._steps)

    def throw(self, *error: Any) -> Any:
        return self._run(self._steps.throw, *error)


def open_cursor(source: Any) -> Any:
    """Gives a function that advances.

    A frame would yield its columns, or their names, so Java is given all its rows at once.
    """
    kind = table_hints.kind_of(type(source))
    return asked.as_table(source) if kind and kind[1] != "Series" else Cursor(source).advance
