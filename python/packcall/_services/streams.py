"""One step at a time through a Python iterable, sync or async, for a Java Stream."""

from __future__ import annotations

from typing import Any

from packcall._convert import asked, table_hints
from packcall._services import event_loop

_HIDE_FRAMES = True
_BARE = frozenset([int, float, str])


class Cursor:
    def __init__(self, source: Any) -> None:
        self._is_async = hasattr(source, "__aiter__")
        if not self._is_async and not hasattr(source, "__iter__"):
            raise TypeError(
                f"a {type(source).__name__} cannot be streamed; return a generator or an iterable"
            )
        self._items = aiter(source) if self._is_async else iter(source)

    def advance(self) -> Any:
        """The next item in a list, or an empty list at the end. A number or a text needs none."""
        try:
            item = event_loop.run(anext(self._items)) if self._is_async else next(self._items)
        except (StopIteration, StopAsyncIteration):
            return []
        return item if type(item) in _BARE else [item]

    def close(self) -> None:
        if close := getattr(self._items, "aclose" if self._is_async else "close", None):
            closing = close()
            if self._is_async:
                event_loop.run(closing)


def open_cursor(source: Any) -> Any:
    """Gives a function that advances.

    A frame would yield its columns, or their names, so Java is given all its rows at once.
    """
    kind = table_hints.kind_of(type(source))
    return asked.as_table(source) if kind and kind[1] != "Series" else Cursor(source).advance


def close(advance: Any) -> None:
    advance.__self__.close()
