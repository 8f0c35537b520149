"""Calls on helper threads, for `callAsync` and `withTimeout`: their callers can leave them."""

from __future__ import annotations

import collections
import concurrent.futures
import contextvars
import datetime
import functools
import inspect
import numbers
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import Any

from packcall import _native, _platform
from packcall._core import cancellation
from packcall._core.context import blocked_by_lender
from packcall._core.errors import CallTimeoutError
from packcall._core.stopping import stop_calls

_HIDE_FRAMES = __tracebackhide__ = True
_GUARDED = True

_MAX_THREADS = 256
_IDLE_SECONDS = 10


class _Helpers:
    """Daemons: Python's exit waits for the threads of a ThreadPoolExecutor, even a stuck one."""

    def __init__(self) -> None:
        self.reset()
        _platform.after_fork(self.reset)

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._jobs: collections.deque[Callable[[], None]] = collections.deque()
        self._threads = self._idle = 0

    def start(self, job: Callable[[], None]) -> None:
        with self._changed:
            if len(self._jobs) >= self._idle and self._threads < _MAX_THREADS:
                threading.Thread(target=self._work, name="packcall-helper", daemon=True).start()
                self._threads += 1
            self._jobs.append(job)
            self._changed.notify()

    def _work(self) -> None:
        while job := self._take():
            job()
            del job  # with the arguments and the result

    def _take(self) -> Callable[[], None] | None:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._jobs, _IDLE_SECONDS)
            self._idle -= 1
            self._threads -= not self._jobs
            return self._jobs.popleft() if self._jobs else None


class _PythonItself(_native.Peer):
    """Takes a peer's place for a function that is not Java's."""

    pause = staticmethod(cancellation.pause)
    patience_seconds = 0.2

    def after_deadline(self, error: CallTimeoutError, call_id: int) -> None:
        pass


_helpers = _Helpers()
_python = _PythonItself()


class _Errand:
    def __init__(self, call: Callable[[], Any], peer: Any, blocks_loop: bool) -> None:
        self.peer: Any = peer or _python
        self.ended: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._id = cancellation.new_call_id()
        self._result: Any = None
        self._error: BaseException | None = None
        context = contextvars.copy_context()
        context.run(blocked_by_lender.set, blocks_loop)
        _helpers.start(lambda: context.run(self._run, call))

    def _run(self, call: Callable[[], Any]) -> None:
        if not self.ended.set_running_or_notify_cancel():
            return
        _native.set_call_id(self._id)
        try:
            self._result = _python.run_as_call(self._id, call) if self.peer is _python else call()
        except BaseException as error:
            self._error = error
        self.ended.set_result(None)

    def outcome(self) -> Any:
        if self._error is None:
            return self._result
        try:
            raise self._error
        finally:
            self._error = None  # its traceback leads back here

    def has_ended_within(self, seconds: float) -> bool:
        return self.ended.done() or bool(concurrent.futures.wait([self.ended], seconds).done)

    def cancel(self) -> None:
        if not self.ended.cancel() and not self.ended.done():
            threading.Thread(target=self._stop, name="packcall-cancel", daemon=True).start()

    def _stop(self) -> None:
        """The call may be yet to begin, or be where it cannot be stopped."""
        pause = 0.002
        while not self._try_to_stop() and not self.has_ended_within(pause):
            pause = min(2 * pause, 0.05)

    def _try_to_stop(self) -> bool:
        if self.peer is _python:
            return bool(stop_calls(_python, [self._id]))
        try:
            return bool(self.peer.interrupt(self._id) != -1)
        except Exception:  # the JVM has gone, and the call with it
            return True

    def timed_out(self, seconds: float) -> CallTimeoutError:
        error = _late(seconds, self.ended.done())
        self.peer.after_deadline(error, self._id)
        if not error.stopped and self.has_ended_within(self.peer.patience_seconds / 4):
            error.stopped, error.args = True, _late(seconds, True).args
        return error


def _late(seconds: float, stopped: bool) -> CallTimeoutError:
    fate = "it has stopped" if stopped else "it has not stopped, and may still take effect"
    error = CallTimeoutError(f"the call did not finish in {seconds:g} s; {fate}")
    error.stopped = stopped
    return error


def seconds_of(timeout: float | datetime.timedelta) -> float:
    seconds = timeout.total_seconds() if isinstance(timeout, datetime.timedelta) else timeout
    if not isinstance(seconds, numbers.Real) or isinstance(seconds, bool):
        raise TypeError(f"withTimeout({timeout!r}): give a number of seconds, or a timedelta")
    if not float(seconds) > 0:
        raise ValueError(f"withTimeout({timeout!r}): give a positive duration")
    return min(float(seconds), 1e9)


class Timed:
    """What a view from `withTimeout` calls."""

    def __init__(self, function: Any, seconds: float) -> None:
        self.function, self.seconds = function, seconds
        self.__wrapped__ = function._live_target()  # whose hints still apply

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        asyncio = sys.modules.get("asyncio")
        blocks_loop = blocked_by_lender.get() or bool(asyncio and asyncio._get_running_loop())
        call = functools.partial(self.function, *args, **kwargs)
        errand = _Errand(call, self.function._peer(), blocks_loop)
        try:
            is_in_time = errand.has_ended_within(self.seconds)
        finally:
            errand.cancel()
        if not is_in_time:
            errand.has_ended_within(errand.peer.patience_seconds)
            raise errand.timed_out(self.seconds)
        result = errand.outcome()
        return _within(result, self.seconds) if inspect.iscoroutine(result) else result


async def _within(work: Coroutine[Any, Any, Any], seconds: float | None) -> Any:
    import asyncio

    if seconds is None:
        return await work
    task = asyncio.ensure_future(work)
    try:
        is_in_time, _ = await asyncio.wait([task], timeout=seconds)
    finally:
        task.cancel()
    if is_in_time:
        return task.result()
    stopped, _ = await asyncio.wait([task], timeout=_python.patience_seconds)
    raise _late(seconds, bool(stopped))


async def call_async(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    import asyncio

    seconds = None
    if isinstance(timed := function._live_target(), Timed):
        function, seconds = timed.function, timed.seconds
    errand = _Errand(functools.partial(function, *args, **kwargs), function._peer(), False)
    ended = asyncio.wrap_future(errand.ended)
    try:
        is_in_time, _ = await asyncio.wait([ended], timeout=seconds)
        if seconds and not is_in_time:
            errand.cancel()
            await asyncio.wait([ended], timeout=errand.peer.patience_seconds)
            raise await asyncio.to_thread(errand.timed_out, seconds)
    except asyncio.CancelledError:
        errand.cancel()
        raise
    finally:
        ended.cancel()
    result = errand.outcome()
    return await _within(result, seconds) if inspect.iscoroutine(result) else result
