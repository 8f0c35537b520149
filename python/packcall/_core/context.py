"""What the Java caller has said about the call that is running."""

from __future__ import annotations

import contextvars

from packcall import _native

blocked_by_lender = contextvars.ContextVar("blocked_by_lender", default=False)
"""On a helper thread: the thread that waits for it is an event loop's."""


class Mixed(dict[str, "str | None"]):
    """The context of a batch whose callers have different ones."""

    was_asked_for = False


def context() -> dict[str, str | None]:
    """Return the entries that Java's `Python.Builder.context` gave for this call, or none.

    They follow the call into coroutines, tasks and `asyncio.to_thread`, as any context variable
    does.
    """
    entries = _native.call_context.get({})
    if isinstance(entries, Mixed):
        entries.was_asked_for = True
        raise RuntimeError("this batch has callers of different contexts; each will be run alone")
    return dict(entries)
