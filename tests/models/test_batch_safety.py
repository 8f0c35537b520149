"""Batching never hands a caller another's values: what is refused, declared and verified."""

import copy
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from packcall.models import (
    Batching,
    Feed,
    Fetch,
    Signature,
    SignatureError,
    TensorError,
    batched,
    load,
)

HEADER = '<ir_version: 8, opset_import: ["": 17]> g '
SWAP = "{ y = Transpose <perm = [1, 0]> (x) }"
DETECT = "{ keep = Cast <to = 9> (x) y = Compress(x, keep) }"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"(float[n, t] x) => (float[t, n] y) {SWAP}", r"'n', on axis 1.*axis={'x': 0, 'y': 1}"),
        ("(float[t, batch] x) => (float[t, batch] y) { y = Neg(x) }", 'of\\("x", 1, "y", 1\\)'),
        (f"(float[n] x) => (float[found] y) {DETECT}", r"\[found\], which does not start with 'n'"),
        (f"(float[n] x) => (float[?] y) {DETECT}", "does not start with 'n'"),
        ("(float[n] x) => (float[1] y) { y = ReduceSum(x) }", "free first dimension in the output"),
        ("(float[n] x) => (float y) { y = ReduceSum <keepdims = 0> (x) }", r"got shape \[\]"),
        ("(float[n, n] x) => (float[n, n] y) { y = MatMul(x, x) }", "'n', on axis 1"),
        ("(float[n, k] x, float[m, 2] w) => (float[n, 2] y) { y = MatMul(x, w) }", "input 'w'"),
    ],
)
def test_dimensions_that_do_not_show_a_row_for_a_row_are_refused(onnx_file, text, message):
    with pytest.raises(SignatureError, match=message):
        load(onnx_file(HEADER + text), batching=Batching())


@pytest.mark.parametrize(
    ("axis", "message"),
    [(0, "'n', on axis 1"), (2, "on axis 2 in the input 'x'"), ({"z": 1}, "cannot batch 'z'")],
)
def test_a_declared_axis_must_fit_the_model(onnx_file, axis, message):
    path = onnx_file(HEADER + f"(float[n, t] x) => (float[t, n] y) {SWAP}")
    with pytest.raises(SignatureError, match=message):
        load(path, batching=Batching(axis=axis))


def test_unrelated_names_are_accepted_once_the_axis_is_declared(onnx_file):
    path = onnx_file(HEADER + "(float[a] x, float[b] w) => (float[c] y) { y = Add(x, w) }")
    assert load(path, batching=Batching(axis=0))([1], [2]).tolist() == [3]


def test_a_signature_without_names_keeps_the_model_s_own(onnx_file, affine):
    signature = Signature([], [Fetch("y", shape=[-1, -1]), Fetch("scaled", shape=[-1, 2])])
    assert load(affine(), signature, batching=Batching())([[1, 2]], [[0, 0]])[1].shape == (1, 2)
    path = onnx_file(HEADER + f"(float[n, t] x) => (float[t, n] y) {SWAP}")
    with pytest.raises(SignatureError, match="on axis 1"):
        load(path, Signature([Feed("x", shape=[-1, -1])], [Fetch("y")]), batching=Batching())


def test_a_replacement_is_checked_too(onnx_file):
    plain = onnx_file(HEADER + "(float[n, t] x) => (float[n, t] y) { y = Neg(x) }", "plain.onnx")
    model = load(plain, batching=Batching())
    with pytest.raises(SignatureError, match="on axis 1"):
        model.replace(onnx_file(HEADER + f"(float[n, t] x) => (float[t, n] y) {SWAP}"))


class Served:
    """A batched function whose first call of a burst is held, so that the others merge."""

    def __init__(self, function, **settings):
        self.function, self.runs, self.open = function, [], threading.Event()

        def held(rows):
            self.runs.append(len(rows))
            assert self.open.wait(60)
            return function(rows)

        self.call = batched(held, Batching(max_wait=0, **settings))

    def burst(self, calls):
        self.open.clear()
        self.runs.clear()
        futures = []
        with ThreadPoolExecutor(len(calls)) as threads:
            for rows in calls:
                futures.append(threads.submit(self.call, rows))
                while len(self.runs) + self.call.stats().queued < len(futures):
                    time.sleep(0)
            self.open.set()
        return [future.exception() or future.result() for future in futures]

    def check(self, calls, times=1):
        for _ in range(times):
            wanted = [copy.deepcopy(self.function(rows)) for rows in copy.deepcopy(calls)]
            np.testing.assert_equal(self.burst(calls), wanted)


def rows_of(*numbers):
    return [np.array([number], float) for number in numbers]


def test_a_sound_function_is_verified_at_first_and_then_ever_less():
    served, verified = Served(lambda x: 2 * x), []
    for batch in range(1, 18):
        served.check(rows_of(0, batch, -batch))
        assert served.runs in ([1, 2], [1, 1, 1, 2, 2])
        verified += [batch] * (len(served.runs) > 2)
    assert verified == [1, 2, 3, 4, 8, 16]
    assert served.call.stats().batch_sizes == {1: 17, 2: 17}


@pytest.mark.parametrize(
    ("function", "lucky"),
    [
        (np.cumsum, rows_of(0, 0, 0, 0)),
        (lambda x: x[::-1], rows_of(7, 7, 7, 7)),
        (lambda x: x[::-1] > 4, rows_of(1, 2, 3, 4)),
        (np.sort, rows_of(1, 2, 3, 4)),
        (lambda x: x if len(x) < 3 else x[::-1], rows_of(1, 2, 3)),
        (lambda x: np.stack([1e6 * x, 1e-3 * x[::-1]], axis=1), rows_of(1, 2, 3, 4)),
    ],
    ids=["zeros", "same-calls", "same-results", "sorted", "small-batches", "small-beside-large"],
)
def test_early_luck_earns_no_trust(function, lucky, caplog):
    served = Served(function)
    served.check(lucky, times=5)
    served.check(rows_of(1, 5, 3, 2), times=2)
    assert served.runs == [1, 1, 1, 1]
    [warning] = caplog.messages
    assert "no longer merged: results differed from those of lone runs" in warning


def test_the_same_call_again_and_again_is_merged():
    served = Served(lambda x: 2 * x)
    served.check(rows_of(1, 1, 1), times=2)
    assert served.runs == [1, 2]


def test_each_shape_earns_its_own_trust():
    served = Served(lambda x: x.T if x.shape == (2, 2) else x)
    served.check([np.full((1, 3), i) for i in range(3)], times=5)
    served.check([np.full((1, 2), i) for i in range(3)])


@pytest.mark.parametrize(("dtype", "error"), [("f2", 4e-3), ("f4", 1e-5), ("f8", 1e-5)])
def test_rounding_is_no_difference(dtype, error):
    served = Served(lambda x: (x * (1 + error * len(x))).astype(dtype))
    for _ in range(5):
        served.burst([np.array([[i, 0, np.nan, np.inf]]) for i in (1, 2, 3)])
    assert served.runs == [1, 2]


def test_objects_without_equality_are_compared_by_their_attributes():
    class Label:
        def __init__(self, text):
            self.text = text

    for step, last_runs in [(1, [1, 2]), (-1, [1, 1, 1])]:
        served = Served(lambda texts, step=step: [Label(text) for text in texts[::step]])
        for _ in range(5):
            assert [rows[0].text for rows in served.burst([["a"], ["b"], ["c"]])] == list("abc")
        assert served.runs == last_runs


def test_a_row_too_many_cannot_make_up_for_a_row_too_few():
    served = Served(lambda counts: [n for n in counts for _ in range(n)], verify=False)
    assert all(isinstance(error, TensorError) for error in served.burst([[3], [0], [2]]))


def test_writes_to_arguments_are_neither_lost_nor_repeated(caplog):
    def bump(x):
        x += 1
        return x

    served = Served(bump)
    for _ in range(5):
        calls = rows_of(1, 2, 3)
        assert np.ravel(served.burst(calls)).tolist() == np.ravel(calls).tolist() == [2, 3, 4]
    assert "changes its arguments" in caplog.text


def test_a_reused_result_buffer_does_not_mix_verified_calls():
    buffer = np.zeros(8)
    served = Served(lambda x: np.negative(x, out=buffer[: len(x)]))
    assert np.ravel(served.burst(rows_of(1, 2, 3))[1:]).tolist() == [-2, -3]


def test_a_function_that_is_not_repeatable_merges_only_when_asked(caplog):
    for verify, last_runs in [(False, [1, 2]), (True, [1, 1, 1])]:
        ids = itertools.count()
        served = Served(lambda rows, ids=ids: [next(ids) for _ in rows], verify=verify)
        for _ in range(2):
            served.burst([["a"], ["b"], ["c"]])
        assert served.runs == last_runs
        assert ("verify=False" in caplog.text) == verify


def test_padding_that_changes_results_is_given_up_and_merging_is_kept(caplog):
    served = Served(lambda x: x.mean(axis=1), pad=0, pad_ratio=4)
    served.check([np.full((1, n), i + 1.0) for i, n in enumerate([2, 2, 3, 2, 3])], times=6)
    assert served.runs == [1, 2, 2]
    assert "no longer padded" in caplog.text


def test_rows_merge_on_a_declared_axis_and_are_padded_on_the_first_of_the_others():
    axis = {0: 1, "output": 2, "output:1": 0}
    served = Served(
        lambda x: (x.cumsum(axis=0)[None], x.sum(axis=0)), axis=axis, pad=0, pad_ratio=4
    )
    served.check([np.full((n, 1), i) for i, n in enumerate([2, 2, 3, 2])], times=6)
    assert served.runs == [2, 3]
    with pytest.raises(TensorError, match=r"rows on axis 1 of position 0, got shape \[2\]"):
        served.call(np.ones(2))


def test_masks_survive_merging():
    served = Served(lambda x: x.filled(-1), verify=False)
    served.check([np.ma.array([i], mask=[i % 2]) for i in range(4)])
