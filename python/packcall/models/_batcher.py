"""The queue in which concurrent calls meet.

There is no batching thread. Each group of mergeable calls has one leader, the oldest caller, who
runs the batch on its own thread and then hands over to the next. So a lone call costs no thread
switch, and calls that cannot be merged run side by side, as they would without batching.
"""

from __future__ import annotations

import collections
import functools
import threading
import time
from collections.abc import Callable, Hashable
from typing import Any

from packcall._core import cancellation
from packcall.models._errors import QueueFullError
from packcall.models._merging import Batching, Job, Merger
from packcall.models._stats import Recorder, Stats, summarize

_GUARDED = True

# A blocked thread sees an interrupt or a deadline only when it wakes.
_WAKE_SECONDS = 0.05
_IDLE_GROUPS_KEPT = 64


class _Caller:
    __slots__ = ("_signal", "done", "job")

    def __init__(self, job: Job) -> None:
        self.job = job
        self.done = False
        self._signal = threading.Lock()  # An Event would do, at several times the cost.
        self._signal.acquire()

    def sleep(self, seconds: float) -> None:
        cancellation.wait(self._signal, min(seconds, _WAKE_SECONDS))

    def wake(self) -> None:
        """Needs the batcher's lock, which keeps two wakers apart."""
        if self._signal.locked():
            self._signal.release()


class _Group:
    """Calls that can be merged with each other. Guarded by the batcher's lock."""

    __slots__ = ("expected", "gather_until", "leader", "running", "waiting")

    def __init__(self) -> None:
        self.waiting: collections.deque[_Caller] = collections.deque()
        self.running: list[_Caller] = []
        self.leader: _Caller | None = None
        # The callers of the last batch tend to come straight back, so the next one is held for
        # as many as were present then. A caller who was alone expects only itself.
        self.expected = 1
        self.gather_until = 0.0


class Batcher:
    """Merges concurrent calls of one function. Safe from any thread."""

    def __init__(
        self, function: Callable[..., Any], label: str, settings: Batching, recorder: Recorder
    ) -> None:
        self._settings = settings
        self._merger = Merger(function, label, settings, recorder)
        self._lock = threading.Lock()
        self._groups: dict[Hashable, _Group] = {}
        self.queued = 0

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        job = self._merger.job_for(args, kwargs)
        caller = _Caller(job)
        try:
            group = self._join(caller) if self._merger.trust.merging else None
            if group is None:
                self._merger.run([job])
            else:
                while not caller.done:
                    if group.leader is caller:
                        self._lead(group, caller)
                    else:
                        caller.sleep(_WAKE_SECONDS)
        except BaseException:
            self._leave(caller)
            raise
        if job.error is not None:
            raise job.error
        return job.result

    def _join(self, caller: _Caller) -> _Group | None:
        """Queue a caller. None means that the function called itself, and must not wait."""
        with self._lock:
            group = self._groups.get(caller.job.group)
            if group is None:
                self._forget_idle_groups()
                group = self._groups[caller.job.group] = _Group()
            leader = group.leader
            if leader is not None and leader.job.thread == caller.job.thread:
                return None
            if leader is not None and self.queued >= self._settings.max_queue:
                raise QueueFullError(
                    f"the batching queue is full, with {self.queued} calls waiting: "
                    "try again later, or raise max_queue"
                )
            self.queued += 1
            group.waiting.append(caller)
            if leader is None:
                group.leader = caller
            elif not group.running and self._is_complete(group):
                leader.wake()
            return group

    def _lead(self, group: _Group, leader: _Caller) -> None:
        while True:
            with self._lock:
                started = time.perf_counter()
                if started >= group.gather_until or self._is_complete(group):
                    self._take_batch(group)
                    break
            leader.sleep(group.gather_until - started)

        self._merger.run([caller.job for caller in group.running])

        with self._lock:
            ended = time.perf_counter()
            # Waiting longer than a run takes would cost more than a second run.
            group.gather_until = ended + min(self._settings.max_wait, ended - started)
            group.expected = len(group.running) + len(group.waiting)
            for caller in group.running:
                caller.done = True
                caller.wake()
            self._hand_over(group, leader)

    def _is_complete(self, group: _Group) -> bool:
        if len(group.waiting) >= min(group.expected, self._settings.max_queue):
            return True
        return sum(caller.job.call.rows for caller in group.waiting) >= self._settings.max_size

    def _take_batch(self, group: _Group) -> None:
        room = self._settings.max_size
        for caller in group.waiting:
            room -= max(caller.job.call.rows, 1)
            if room < 0 and group.running:
                break
            group.running.append(caller)
        for _ in group.running:
            group.waiting.popleft()
        self.queued -= len(group.running)

    def _hand_over(self, group: _Group, leader: _Caller) -> None:
        group.running = []
        group.leader = group.waiting[0] if group.waiting else None
        if group.leader is not None:
            group.leader.wake()
        elif group.expected == 1:
            del self._groups[leader.job.group]

    def _leave(self, caller: _Caller) -> None:
        """Take out a caller who was interrupted, wherever it was, so that the rest carry on."""
        with self._lock:
            caller.done = True  # or a batch that is given up would queue it again, to lead
            group = self._groups.get(caller.job.group)
            if group is None:
                return
            staying = [*group.running, *group.waiting] if group.leader is caller else group.waiting
            group.waiting = collections.deque(other for other in staying if not other.done)
            if group.leader is caller:
                self._hand_over(group, caller)
            self.queued = sum(len(each.waiting) for each in self._groups.values())

    def _forget_idle_groups(self) -> None:
        if len(self._groups) > _IDLE_GROUPS_KEPT:
            self._groups = {key: group for key, group in self._groups.items() if group.leader}


class BatchedFunction:
    """A function whose concurrent calls are merged. Made by ``batched``; safe from any thread."""

    def __init__(self, function: Callable[..., Any], batching: Batching) -> None:
        functools.update_wrapper(self, function, updated=())
        self._recorder = Recorder()
        label = getattr(function, "__qualname__", None) or repr(function)
        self._batcher = Batcher(function, label, batching, self._recorder)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Return this call's rows of the result, or raise this call's own error."""
        started = time.perf_counter()
        try:
            result = self._batcher(*args, **kwargs)
        except BaseException as error:
            self._recorder.failed(refused=isinstance(error, QueueFullError))
            raise
        self._recorder.succeeded(time.perf_counter() - started)
        return result

    def stats(self) -> Stats:
        """Return the counts, batch sizes and latencies so far."""
        return summarize([self._sample()])

    def _sample(self) -> dict[str, Any]:
        return self._recorder.sample(self._batcher.queued)


def batched(function: Callable[..., Any], batching: Batching | None = None) -> BatchedFunction:
    """Merge concurrent calls of a function over lists or arrays. Also works as a decorator.

    Lists and arrays among the arguments, also inside dicts, are joined along their first axis;
    other arguments must be equal for calls to be merged. The function returns a row for each row
    it was given: a list, an array, or a dict or tuple of them. It may run on any caller's thread,
    on several at once, and more than once for a row whose batch fails or is verified.
    """
    if not callable(function):
        raise TypeError(f"batched expected a function, got {type(function).__name__}")
    return BatchedFunction(function, settings_of(batching) or Batching())


def settings_of(batching: object) -> Batching | None:
    """Check a ``batching`` argument."""
    if batching is None or isinstance(batching, Batching):
        return batching
    raise TypeError(f"batching expected Batching(...) or None, got {batching!r}")
