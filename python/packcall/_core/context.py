"""What the Java caller has said about the call that is running."""

from __future__ import annotations

from packcall import _native


def context() -> dict[str, str | None]:
    """Return the entries that Java's `Python.Builder.context` gave for this call, or none.

    They follow the call into coroutines, tasks and `asyncio.to_thread`, as any context variable
    does.
    """
    return dict(_native.call_context.get({}))
