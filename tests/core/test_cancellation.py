"""A cancellation at any line where it is allowed leaves our own code working."""

import asyncio
import contextlib
import dataclasses
import re
import sys
import threading
import time
import traceback
import types
import weakref
from pathlib import Path

import numpy as np
import pytest

import packcall
from packcall import CallCancelled, CallTimeoutError, Function, _native
from packcall._core import cancellation, stopping
from packcall._hosts.peer import adapt
from packcall._services import event_loop
from packcall.models import Batching, batched, load


def test_every_module_with_a_lock_is_guarded():
    package = Path(packcall.__file__).parent
    unguarded = [
        str(file.relative_to(package))
        for file in package.rglob("*.py")
        if "testing" not in file.parts
        and re.search(r"Lock\(\)|allocate_lock|\.reset\(token", text := file.read_text())
        and "\n_GUARDED = True\n" not in text
    ]
    assert unguarded == []


def cancelled_at(step, work):
    """Runs `work`, and raises at the nth line that allows it. False if there are fewer."""
    caller, allowed = sys._getframe(), 0

    def trace(frame, event, _arg):
        nonlocal allowed
        stack = [each for each, _ in traceback.walk_stack(frame)]
        if event == "line" and cancellation.plan(stack[: stack.index(caller)]) is True:
            allowed += 1
            if allowed == step:
                raise CallCancelled
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    except CallCancelled:
        pass
    finally:
        sys.settrace(before)
    return allowed >= step


def on_another_thread(work):
    results = []
    thread = threading.Thread(target=lambda: results.append(work()), daemon=True)
    thread.start()
    thread.join(30)
    assert not thread.is_alive(), "it hangs"
    return results


def batching():
    negated = batched(lambda rows: [-row for row in rows])
    return lambda: (negated([1, 2]), negated.stats().queued), ([-1, -2], 0)


def model():
    doubling = load(lambda x: 2 * x, batching=Batching())
    return lambda: (doubling(np.ones(1)).tolist(), doubling._current().calls_in_flight), ([2], 0)


def hints():
    @dataclasses.dataclass
    class Item:
        count: int

    def first(items: list[Item | str]):
        return items[0]

    return lambda: adapt(first)([{"count": 1}]), Item(1)


def names():
    def work():
        Function.register("test.cancelled", abs, override=True)
        return Function.require("test.cancelled")(-1), Function.remove("test.cancelled")

    return work, (1, True)


def coroutines():
    class Seven:
        def __await__(self):
            return asyncio.sleep(0, 7).__await__()

    return lambda: event_loop.run(Seven()), 7


@pytest.mark.parametrize("prepare", [batching, model, hints, names, coroutines])
def test_it_works_after_a_cancellation_at_each_line(prepare):
    step = 0
    while True:
        step += 1 + step // 150
        work, expected = prepare()
        was_cancelled = cancelled_at(step, work)
        assert on_another_thread(work) == [work()] == [expected], f"after step {step}"
        if not was_cancelled:
            break
    assert step > 2


@pytest.mark.parametrize("nap", [False, True])
def test_a_lock_that_with_has_taken_is_given_back(nap):
    lock = threading.Lock()

    def spin():
        count = 0
        while True:
            if nap:
                time.sleep(0.001)
            with lock:
                count += 1

    for _ in range(8 if nap else 60):
        with pytest.raises(CallTimeoutError) as late:
            Function.convertFunc(spin).withTimeout(0.002)()
        assert lock.acquire(timeout=30), late.value
        lock.release()


def test_a_loop_before_a_with_is_stopped():
    stopped, lock = threading.Event(), threading.Lock()

    def spin():
        try:
            for _ in range(10**15):
                pass
            with lock:
                pass
        finally:
            stopped.set()

    with pytest.raises(CallTimeoutError):
        Function.convertFunc(spin).withTimeout(0.2)()
    assert stopped.wait(30)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cancellation_that_a_finaliser_swallows_is_raised_again():
    ended, give_up = threading.Event(), time.monotonic() + 30

    def spin(*_):
        while time.monotonic() < give_up:
            pass

    def work():
        try:
            weakref.ref(doomed := set(), spin), (doomed := None)  # noqa: F841
            spin()
        finally:
            ended.set()

    with pytest.raises(CallTimeoutError):
        Function.convertFunc(work).withTimeout(0.2)()
    assert ended.wait(20)


def test_a_cancellation_spares_the_next_call_of_that_thread(monkeypatch):
    peer, running, cancelled = _native.Peer(), threading.Event(), []

    def spin():
        running.set()
        while True:
            pass

    def call():
        with contextlib.suppress(CallCancelled):
            peer.run_as_call(7, spin)

    class LateWaits(dict):
        """The thread moves on before the canceller looks at what it is waiting for."""

        def get(self, ident):
            if ident:
                thread.join()
                return types.SimpleNamespace(cancel=lambda: cancelled.append(ident))

    monkeypatch.setattr(event_loop, "waits", LateWaits())
    (thread := threading.Thread(target=call, daemon=True)).start()
    running.wait()
    while not stopping.stop_calls(peer, [7]):
        time.sleep(0.01)
    assert (thread.is_alive(), cancelled) == (False, [])


@pytest.mark.parametrize("kind", ["__del__", "finalize"])
def test_what_a_finaliser_calls_is_not_cancelled(kind):
    caller, plans = sys._getframe(), []

    def clean(*_):
        stack = [each for each, _ in traceback.walk_stack(sys._getframe())]
        plans.append(cancellation.plan(stack[: stack.index(caller)]))

    if kind == "finalize":
        weakref.finalize(set(), clean)
    else:

        class Doomed:
            def __del__(self):
                clean()

        Doomed()
    assert plans == [False]
