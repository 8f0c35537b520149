"""Dynamic batching. A held first call makes the others queue, so no test depends on speed."""

import collections
import contextvars
import ctypes
import datetime as dt
import threading
import time
import tracemalloc
from concurrent.futures import Future
from decimal import Decimal

import numpy as np
import pytest

import packcall
from packcall import _native
from packcall.models import Batching, QueueFullError, SignatureError, TensorError, batched, load

LIMIT = 60


def in_thread(function, *args, **kwargs):
    """Start a call on a daemon thread, so that a deadlock fails a test and does not hang it."""
    future = Future()

    def work():
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    future.thread = threading.Thread(target=work, daemon=True)
    future.thread.start()
    return future


def wait_until(condition):
    deadline = time.monotonic() + LIMIT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


class Held:
    """A batched function that can be kept busy while calls queue up behind it."""

    def __init__(self, function, **settings):
        self.seen = []
        self.open = threading.Event()
        self.open.set()

        def held(*args, **kwargs):
            self.seen.append(args[0])
            while not self.open.wait(0.001):
                pass
            return function(*args, **kwargs)

        self.call = batched(held, Batching(verify=False, **settings))

    def start(self, argument, **kwargs):
        """Start a call, and return once it is running or queued."""
        before = len(self.seen) + self.call.stats().queued
        future = in_thread(self.call, argument, **kwargs)
        wait_until(lambda: len(self.seen) + self.call.stats().queued > before)
        return future

    def burst(self, arguments):
        self.open.clear()
        self.seen.clear()
        futures = [self.start(argument) for argument in arguments]
        self.open.set()
        for future in futures:
            future.exception(LIMIT)
        return futures

    def results(self, arguments):
        return [future.result() for future in self.burst(arguments)]


def test_lists_merge_up_to_the_maximum_and_split_again():
    upper = Held(lambda words: [word.upper() for word in words], max_size=3)
    results = upper.results([["a"], ["b", "c"], ["d"], ["e"], list("fghi"), ["j"]])
    assert results == [["A"], ["B", "C"], ["D"], ["E"], list("FGHI"), ["J"]]
    assert upper.seen == [["a"], list("bcd"), ["e"], list("fghi"), ["j"]]
    stats = upper.call.stats()
    assert (stats.calls, stats.batches, stats.batch_sizes) == (6, 5, {1: 4, 2: 1})
    assert stats.mean_batch_size == 1.2
    assert 0 < stats.p50_ms <= stats.p90_ms <= stats.p99_ms <= stats.max_ms


def test_nested_results_are_split_into_memory_of_their_own():
    Pair = collections.namedtuple("Pair", "twice names")
    function = Held(lambda d: {"pair": Pair(2 * d["x"], d["name"]), "nothing": None})
    results = function.results([{"x": np.array([[i]]), "name": [str(i)]} for i in range(3)])
    assert function.seen[1]["name"] == ["1", "2"]
    assert [(r["pair"].twice.tolist(), r["pair"].names) for r in results] == [
        ([[2 * i]], [str(i)]) for i in range(3)
    ]
    assert results[1]["pair"].twice.base is None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (np.ones((1, 2)), np.ones((1, 3))),
        (np.ones((1, 2)), np.ones((1, 2), np.float32)),
        ([[1, 2]], [[1, 2, 3]]),
        ([1], ["1"]),
        ({"x": [1], "k": 1}, {"x": [1], "k": True}),
    ],
    ids=["shape", "dtype", "row-length", "item-type", "constant"],
)
def test_only_like_calls_merge(one, other):
    function = Held(lambda rows: rows["x"] if isinstance(rows, dict) else rows)
    function.burst([one, other] * 3)
    assert function.call.stats().batch_sizes == {1: 2, 2: 2}


def test_group_by_keeps_calls_apart():
    function = Held(lambda texts: texts, group_by=lambda texts: len(texts[0]))
    function.burst([["a"], ["bb"], ["c"], ["dd"], ["e"], ["ff"]])
    assert sorted(function.seen[2:]) == [["c", "e"], ["dd", "ff"]]


def test_one_bad_request_fails_alone():
    invert = Held(lambda numbers: [1 / number for number in numbers])
    futures = invert.burst([[1], [2], [4], [0], [8], [16]])
    error = futures.pop(3).exception()
    assert isinstance(error, ZeroDivisionError)
    assert error.__context__ is None
    assert [future.result() for future in futures] == [[1], [0.5], [0.25], [0.125], [0.0625]]
    assert invert.call.stats().failures == 1


def test_a_full_queue_refuses_and_then_recovers():
    function = Held(lambda rows: rows, max_queue=2)
    function.open.clear()
    futures = [function.start([i]) for i in range(3)]
    with pytest.raises(QueueFullError, match=r"2 calls waiting: .*raise max_queue"):
        function.call([9])
    function.open.set()
    assert [future.result(LIMIT) for future in futures] == [[0], [1], [2]]
    assert function.call([9]) == [9]
    stats = function.call.stats()
    assert (stats.calls, stats.refused, stats.failures, stats.queued) == (5, 1, 0, 0)


def test_a_lone_caller_does_not_wait_and_keeps_its_thread():
    function = Held(lambda rows: [threading.get_ident()] * len(rows), max_wait=3600)
    for _ in range(2):  # Before a burst, and after one.
        lone = in_thread(function.call, [1])
        assert lone.result(LIMIT) == [lone.thread.ident]
        function.burst([[1], [2], [3]])


def test_a_batch_is_held_for_callers_who_are_coming_back():
    def slow(rows):
        time.sleep(0.1)
        return rows

    function = batched(slow, Batching(max_wait=3600))
    clients = [in_thread(lambda: [function([0]) for _ in range(6)]) for _ in range(4)]
    assert [client.result(LIMIT) for client in clients] == [[[0]] * 6] * 4
    assert 4 in function.stats().batch_sizes


class Interrupted(BaseException):
    pass


@pytest.mark.parametrize("victim", [1, 2, 3], ids=["leader", "in-the-batch", "queued"])
def test_an_interrupted_caller_does_not_take_the_others_with_it(victim):
    second_batch = threading.Event()

    def stall_second_batch(rows):
        while rows == [1, 2] and not second_batch.wait(0.001):
            pass
        return rows

    function = Held(stall_second_batch, max_size=2)
    function.open.clear()
    futures = [function.start([i]) for i in range(5)]
    function.open.set()
    wait_until(lambda: [1, 2] in function.seen)
    thread = ctypes.c_ulong(futures[victim].thread.ident)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Interrupted))
    assert isinstance(futures.pop(victim).exception(LIMIT), Interrupted)
    second_batch.set()
    assert [f.result(LIMIT) for f in futures] == [[i] for i in range(5) if i != victim]
    assert function.call.stats().queued == 0


def test_a_function_may_call_itself():
    @batched
    def countdown(numbers):
        return [countdown([n - 1])[0] + 1 if n else 0 for n in numbers]

    assert in_thread(countdown, [3]).result(LIMIT) == [3]


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (list, ["text"], r"got \(str\): pass a single item as a list of one"),
        (zip, [[1], [1, 2]], "got 1 in position 0, 2 in position 1"),
        (sum, [[1, 2]], r"a row for each input row \(2\), got a int without rows"),
        (lambda x: {"y": x[1:]}, [[1, 2]], r"result 'y' .* \(2\), got 1 rows"),
    ],
)
def test_what_cannot_be_batched_is_explained(function, args, message):
    with pytest.raises(TensorError, match=message):
        batched(function)(*args)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_size": 0},
        {"max_queue": 1.5},
        {"max_wait": -1},
        {"pad_ratio": 1},
        {"pad": "0"},
        {"axis": -1},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))}=.*: give"):
        Batching(**settings)


def ramp(length):
    return np.arange(1, length + 1)[None]


def test_padding_joins_similar_lengths_only_and_is_cut_off_again():
    def analyse(x):
        # "fixed" is as wide as the longest input, and must not be mistaken for a padded result.
        fixed = np.ones((len(x), 21))
        return {"same": -x, "half": x[:, ::2], "sum": x.sum(axis=1), "fixed": fixed}

    function = Held(analyse, pad=0)
    lengths = [19, 19, 20, 21, 60]
    for _ in range(2):  # A length is padded once it has run without.
        results = function.results(map(ramp, lengths))
        for length, result in zip(lengths, results, strict=True):
            np.testing.assert_equal(result, analyse(ramp(length)))
    assert [batch.shape for batch in function.seen] == [(1, 19), (1, 60), (3, 21)]
    assert function.seen[2][0, -3:].tolist() == [19, 0, 0]


def test_results_that_cannot_be_cut_back_are_not_padded():
    function = Held(lambda x: x.tolist(), pad=0)
    for _ in range(2):
        assert function.results(map(ramp, [19, 19, 20])) == [ramp(n).tolist() for n in (19, 19, 20)]


def test_minilm_gives_each_caller_its_own_rows_when_padded(minilm_path, tokenize):
    requests = [tokenize([f"number {i} " + "word " * (15 + i % 3)]) for i in range(8)]
    plain = load(minilm_path)
    expected = [plain.run(feeds)["last_hidden_state"] for feeds in requests]
    model = load(minilm_path, batching=Batching(pad=0))

    def client(index):
        for _ in range(8):
            result = model.run(requests[index])["last_hidden_state"]
            np.testing.assert_allclose(result, expected[index], atol=1e-4)

    for each in [in_thread(client, index) for index in range(8)]:
        each.result(LIMIT)
    assert max(model.stats().batch_sizes) > 3  # More than any one length has callers.


def test_a_model_with_a_fixed_batch_size_is_refused(onnx_file):
    text = '<ir_version: 8, opset_import: ["": 17]> g (float[1] x) => (float[1] y) { y = Neg(x) }'
    with pytest.raises(SignatureError, match=r"free first dimension in .*'x', got shape \[1\]"):
        load(onnx_file(text), batching=Batching())


def test_memory_stays_flat_when_no_two_calls_are_alike():
    model = load(lambda x, k: x, batching=Batching(pad=0))
    row = ramp(3)
    tracemalloc.start()
    try:
        peaks = []
        for start in (0, 5000):
            for k in range(start, start + 5000):
                model(row, k)
            peaks.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def beside_each_other(held, calls):
    """Each call is made in a context of its own, and all are queued before any runs."""
    held.open.clear()
    futures = []
    for entries, arguments in [calls[0], *calls]:
        context = contextvars.Context()
        context.run(_native.call_context.set, entries)
        futures.append(in_thread(context.run, held.call, *arguments))
        wait_until(lambda: len(held.seen) + held.call.stats().queued == len(futures))
    held.open.set()
    return [future.result(LIMIT) for future in futures[1:]]


@pytest.mark.parametrize("swallows", [False, True])
def test_no_call_is_answered_in_anothers_context(swallows):
    def tenant_of(rows):
        try:
            return [packcall.context()["tenant"] for _ in rows]
        except RuntimeError:
            if not swallows:
                raise
            return ["unknown" for _ in rows]

    calls = [({"tenant": name}, [[0]]) for name in "abc"]
    assert beside_each_other(Held(tenant_of), calls) == [["a"], ["b"], ["c"]]


def test_contexts_that_nobody_reads_keep_no_calls_apart():
    held = Held(list)
    beside_each_other(held, [({"trace": str(number)}, [[number]]) for number in range(3)])
    assert held.seen == [[0], [0, 1, 2]]


NOON = dt.datetime(2020, 1, 1, 12, tzinfo=dt.timezone.utc)


@pytest.mark.parametrize(
    "twins",
    [
        (Decimal("1.0"), Decimal("1.00")),
        (NOON, NOON.astimezone(dt.timezone(dt.timedelta(hours=9)))),
        (frozenset({1.0}), frozenset({True})),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
    ],
)
def test_equal_arguments_that_differ_are_not_merged(twins):
    held = Held(lambda rows, other: [repr(other) for _ in rows])
    calls = [({}, [[0], twin]) for twin in twins]
    assert beside_each_other(held, calls) == [[repr(twin)] for twin in twins]
