"""The event loops on which `async def` functions run when Java calls them: the one that a function
was registered from, or else packcall's own."""

from __future__ import annotations

import _thread
import sys
import threading
import time
import types

from packcall._core import cancellation
from packcall._core.context import blocked_by_lender
from packcall._core.errors import CallCancelled

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    from collections.abc import Awaitable, Callable
    from typing import Any

_HIDE_FRAMES = True
_GUARDED = True

_LOOK_SECONDS = 0.25
_BLOCKED_SECONDS = 5

_lock = threading.Lock()
_blocked_at: dict[int, object] = {}  # where a loop's thread was, when it was last given up on
_loop: asyncio.AbstractEventLoop | None = None
waits: dict[int, _Wait] = {}  # by the id of the waiting thread, for stopping.py


class _Wait:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.task: asyncio.Task[None] | None = None
        self.finished = _thread.allocate_lock()
        self.finished.acquire()
        self.unclaimed = _thread.allocate_lock()
        self.result: Any = None
        self.error: BaseException | None = CallCancelled()

    def start(self, work: Awaitable[Any]) -> None:
        if self.unclaimed.acquire(blocking=False):
            self.task = self.loop.create_task(self._run(work))
            self.task.add_done_callback(lambda _: self.finished.release())

    async def _run(self, work: Awaitable[Any]) -> None:
        try:
            self.result, self.error = await work, None
        except BaseException as error:  # SystemExit would otherwise stop the loop
            self.error = error

    def outcome(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.result

    def cancel(self) -> None:
        if not self.loop.is_closed():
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
    try:
        _see_through(wait, work, lambda: cancellation.wait(wait.finished))
    finally:
        if nested:
            wait.loop.call_soon_threadsafe(wait.loop.stop)
    return wait.outcome()


def _see_through(wait: _Wait, work: Awaitable[Any], await_end: Callable[[], bool]) -> bool:
    thread = threading.get_ident()
    try:
        waits[thread] = wait
        wait.loop.call_soon_threadsafe(wait.start, work)
        return await_end()
    except BaseException:
        wait.cancel()
        raise
    finally:
        waits.pop(thread, None)


def at_home(function: Callable[..., Any], loop: asyncio.AbstractEventLoop, thread: int) -> Any:
    """`function`, whose coroutines run on the loop of that thread while it can take them."""

    def call(*args: Any, **kwargs: Any) -> Any:
        work = function(*args, **kwargs)
        if not isinstance(work, types.CoroutineType) or not loop.is_running():
            return work
        if thread == threading.get_ident() or blocked_by_lender.get():
            return work
        if _blocked_at.get(thread) == _position_of(thread):
            return work
        _blocked_at.pop(thread, None)
        wait = _Wait(loop)
        is_done = _see_through(wait, work, lambda: _await_home(wait, thread))
        return wait.outcome() if is_done else work

    return call


def _position_of(thread: int) -> object:
    frame = sys._current_frames().get(thread)
    return (id(frame), frame.f_code, frame.f_lasti) if frame else ()


def _await_home(wait: _Wait, thread: int) -> bool:
    """False if the loop will not begin the work. Its thread may be waiting for this very call."""
    position, since = _position_of(thread), time.monotonic()
    while not cancellation.wait(wait.finished, _LOOK_SECONDS):
        if wait.task is not None:
            if wait.loop.is_closed() and not wait.task.done():
                raise RuntimeError("the function's event loop was closed before it had finished")
            continue
        if position != (now := _position_of(thread)):
            position, since = now, time.monotonic()
        is_blocked = time.monotonic() - since > _BLOCKED_SECONDS
        if (is_blocked or not wait.loop.is_running()) and wait.unclaimed.acquire(blocking=False):
            if is_blocked:
                import warnings

                _blocked_at[thread] = position
                message = (
                    f"an event loop has been blocked for {_BLOCKED_SECONDS} s, so a function that "
                    "was registered from it runs on another; call Java with callAsync"
                )
                warnings.warn(message, RuntimeWarning, stacklevel=1)
            return False
    return True
