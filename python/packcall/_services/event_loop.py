"""The one event loop on which `async def` functions run when Java calls them."""

from __future__ import annotations

import _thread
import contextvars
import sys
import threading

from packcall._core import cancellation
from packcall._core.errors import CallCancelled

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    from collections.abc import Awaitable
    from typing import Any

_HIDE_FRAMES = True
_GUARDED = True

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_waits: dict[int, _Wait] = {}  # by the id of the waiting thread

blocked_by_lender = contextvars.ContextVar("blocked_by_lender", default=False)
"""On a helper thread: the thread that waits for it is an event loop's."""


class _Wait:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.task: asyncio.Task[None] | None = None
        self.finished = _thread.allocate_lock()
        self.finished.acquire()
        self.result: Any = None
        self.error: BaseException | None = CallCancelled()

    def start(self, work: Awaitable[Any]) -> None:
        self.task = self.loop.create_task(self._run(work))
        self.task.add_done_callback(lambda _: self.finished.release())

    async def _run(self, work: Awaitable[Any]) -> None:
        try:
            self.result, self.error = await work, None
        except BaseException as error:  # SystemExit would otherwise stop the loop
            self.error = error

    def cancel(self) -> None:
        self.loop.call_soon_threadsafe(lambda: self.task and self.task.cancel())


def _start_loop() -> asyncio.AbstractEventLoop:
    import asyncio

    loop = asyncio.new_event_loop()

    def run_until_stopped() -> None:
        loop.run_forever()
        loop.close()

    threading.Thread(target=run_until_stopped, name="packcall-asyncio", daemon=True).start()
    return loop


def is_blocked() -> bool:
    """A coroutine that calls Java, which calls a coroutine, has blocked its own loop."""
    asyncio = sys.modules.get("asyncio")
    return blocked_by_lender.get() or bool(asyncio and asyncio._get_running_loop())


def run(work: Awaitable[Any]) -> Any:
    """Waits for `work`, and returns its result or raises its exception."""
    global _loop
    with _lock:
        _loop = _loop or _start_loop()
    nested = is_blocked()
    wait = _Wait(_start_loop() if nested else _loop)
    thread = threading.get_ident()
    try:
        _waits[thread] = wait
        wait.loop.call_soon_threadsafe(wait.start, work)
        cancellation.wait(wait.finished)
    except BaseException:
        wait.cancel()
        raise
    finally:
        _waits.pop(thread, None)
        if nested:
            wait.loop.call_soon_threadsafe(wait.loop.stop)
    if wait.error is not None:
        raise wait.error
    return wait.result


def cancel_wait(thread: int) -> None:
    """Cancels the coroutine that the thread is waiting for, if there is one."""
    if wait := _waits.get(thread):
        wait.cancel()
