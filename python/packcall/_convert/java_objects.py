"""Python's stand-ins for Java objects that it holds by handle. They work in every host."""

from __future__ import annotations

from packcall import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

_HIDE_FRAMES = True


class JavaObject:
    """In a worker it is only a token: Java gets the same object back, but Python cannot use it."""

    def __init__(self, ref: _native.JavaRef, java_type: str) -> None:
        self._ref = ref
        self._java_type = java_type

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if (java_object := self._ref.peer.reach(self._ref)) is not None:
            return getattr(java_object, name)
        raise AttributeError(
            f"{name!r}: this {self._java_type} lives in the JVM, and a worker process can only "
            "hand it back. Pass a record, a map or a callback instead, or run in-process"
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JavaObject) and self._ref.id == other._ref.id

    def __hash__(self) -> int:
        return self._ref.id

    def __repr__(self) -> str:
        return f"<Java {self._java_type}>"


class JavaIterator(JavaObject):
    """A Java Iterator or Stream, which yields plain values."""

    _cursor: _native.JavaRef | None = None

    def __iter__(self) -> JavaIterator:
        return self

    def __next__(self) -> Any:
        self._cursor = self._cursor or self._ref.peer.call_java("iterator", self._ref)
        for item in self._ref.peer.call_java("next", self._cursor):
            return item
        raise StopIteration

    def close(self) -> None:
        self._ref.peer.call_java("close", self._ref)


class JavaFuture(JavaObject):
    """A Java CompletionStage. Cancelling the task that awaits it cancels it."""

    def __await__(self) -> Generator[Any, None, Any]:
        from packcall._convert.java_futures import outcome

        return outcome(self._ref).__await__()
