"""What Model adds to every runtime: checks, calling forms, warm-up, replacement and closing."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from packcall import Function
from packcall.models import (
    Batching,
    Feed,
    Fetch,
    LoadError,
    ModelClosedError,
    Signature,
    SignatureError,
    TensorError,
    TensorShape,
    load,
)

ONES = np.ones((1, 2), np.float32)
FEEDS = {"x": ONES, "shift": ONES}


def test_the_signature_is_read_from_the_model(affine):
    spec = {"shape": ["batch", 2], "type": "float32"}
    assert load(affine()).signature == Signature(
        [Feed("x", **spec), Feed("shift", **spec)], [Fetch("y", **spec)]
    )


def test_calls_by_dict_position_and_keyword(affine):
    model = load(affine())
    assert model(FEEDS)["y"].tolist() == [[3, 3]]
    assert model(5 * ONES, ONES).tolist() == model(shift=ONES, x=5 * ONES).tolist() == [[11, 11]]
    with pytest.raises(TensorError, match="expected the feeds 'x', 'shift', got 3 arguments"):
        model(ONES, ONES, ONES)
    with pytest.raises(TensorError, match="'x' by position and by name"):
        model(ONES, x=ONES)


def test_a_signature_renames_reorders_and_selects(affine, tmp_path):
    signature = Signature(
        [Feed("shift", "b"), Feed("x", "a")],
        [Fetch("scaled", "product"), Fetch("y", "sum"), Fetch("makes_scaled", "by_node")],
    )
    signature.write(tmp_path / "s.pbtxt")
    model = load(affine(), tmp_path / "s.pbtxt")
    assert model.signature == signature
    assert [result[0, 0] for result in model(ONES, 5 * ONES)] == [10, 11, 10]
    # The model's own type still applies where the signature gives none.
    with pytest.raises(TensorError, match="feed 'a': expected type float32, got float64"):
        model.run({"a": np.ones((1, 2)), "b": ONES})


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"x": ONES}, r"missing feed 'shift' \(float32 \[batch, 2\]\); expected 'x', 'shift', got"),
        (FEEDS | {"Shifts": ONES}, r"unexpected feed 'Shifts' \(did you mean 'shift'\?\)"),
        (FEEDS | {"x": ONES.T}, r"feed 'x': expected shape \[batch, 2\], got \[2, 1\]"),
        (FEEDS | {"x": ONES[0]}, r"feed 'x': expected shape \[batch, 2\], got \[2\]"),
        (FEEDS | {"x": ONES.astype("i4")}, "feed 'x': expected type float32, got int32"),
        (FEEDS | {"x": [["a", "b"]]}, "feed 'x': expected type float32, got string"),
        (FEEDS | {"x": None}, "feed 'x': expected type float32, got NoneType"),
        (FEEDS | {"x": [[1], [1, 2]]}, "feed 'x': expected a tensor, got a list"),
        (FEEDS | {"x": [[1, 1e300]]}, r"feed 'x': expected type float32, got 1e\+300"),
        (FEEDS | {"x": [[1, 2]] * 3}, r"feed 'shift': expected batch \(axis 0\) to be 3, as in"),
        ([ONES, ONES], "expected a dict of feeds by name, got list"),
    ],
)
def test_bad_feeds_name_the_tensor_and_what_came(affine, feeds, message):
    model = load(affine())
    with pytest.raises(TensorError, match=f"^model 'affine2.onnx': {message}"):
        model.run(feeds)
    assert model.run(FEEDS)["y"].tolist() == [[3, 3]]
    assert (model.stats().calls, model.stats().failures) == (2, 1)


@pytest.mark.parametrize(
    "x",
    [[[1, 2], [3, 4]], np.array([[1, 2], [3, 4]], ">f4"), np.array([[1, 3], [2, 4]], "f4").T],
    ids=["list", "big-endian", "transposed"],
)
def test_feeds_keep_their_logical_values(affine, x):
    assert load(affine())(x, np.zeros((2, 2), "f4")).tolist() == [[2, 4], [6, 8]]


@pytest.mark.parametrize(("value", "came"), [([1.5], "float64"), ([256], "256"), ([-1], "-1")])
def test_plain_numbers_are_not_rounded_or_wrapped(value, came):
    seen = []
    model = load(lambda x: seen.append(x), Signature([Feed("x", type="uint8")], [Fetch("output")]))
    with pytest.raises(TensorError, match=f"expected type uint8, got {came}"):
        model(value)
    assert seen == []


@pytest.mark.parametrize("shape", [None, [1, -1], [-1, 2], TensorShape(unknown_rank=True)])
def test_fetch_shapes_that_fit(affine, shape):
    model = load(affine(), Signature(fetches=[Fetch("y", shape=shape)]))
    assert model.run(FEEDS)["y"].shape == (1, 2)


@pytest.mark.parametrize(
    ("fetch", "message"),
    [
        (Fetch("y", shape=[-1, 3]), r"fetch 'y': expected shape \[-1, 3\], got \[1, 2\]"),
        (Fetch("y", shape=[]), r"fetch 'y': expected shape \[\], got \[1, 2\]"),
        (Fetch("y", "p", type="int64"), "fetch 'p': expected type int64, got float32"),
    ],
)
def test_each_result_is_checked(affine, fetch, message):
    model = load(affine(), Signature(fetches=[fetch]))
    with pytest.raises(TensorError, match=message):
        model.run(FEEDS)


@pytest.mark.parametrize(
    ("feeds", "fetches", "message"),
    [
        ([], [Fetch("scald")], r"unknown fetch 'scald' \(did you mean 'scaled'"),
        ([], [Fetch("y"), Fetch("scaled", "y")], "duplicate fetch name 'y'"),
        ([Feed("x"), Feed("shif")], [Fetch("y")], r"unknown feed 'shif' \(did you mean 'shift'"),
        ([Feed("x")], [Fetch("y")], "needs the input 'shift'"),
        ([Feed("x"), Feed("x", "z")], [Fetch("y")], "are both the input 'x'"),
        ([Feed("x", type="int32")], [Fetch("y")], "expects type float32, and .* says int32"),
        ([Feed("x", shape=[1, 3])], [Fetch("y")], r"expects shape \[batch, 2\], and .* \[1, 3\]"),
    ],
)
def test_a_signature_that_does_not_fit_is_refused_at_load(affine, feeds, fetches, message):
    with pytest.raises(SignatureError, match=message):
        load(affine(), Signature(feeds, fetches))


class Scaler:
    """A Python model that records what happens to it."""

    def __init__(self, factor, log, gate=None):
        self.factor, self.log, self.gate = factor, log, gate

    def __call__(self, x: np.ndarray) -> np.ndarray:
        self.log.append(("run", self.factor, x.tolist()))
        if self.gate:
            self.gate.wait(30)
            self.gate.wait(30)
        return x * self.factor

    def close(self):
        self.log.append(("close", self.factor))


def test_warm_up_runs_uncounted_and_repeats_for_a_replacement():
    log = []
    signature = Signature([Feed("x", shape=[-1, 2], type="int32")], [Fetch("output")])
    model = load(Scaler, signature, factor=2, log=log)
    model.warm_up()
    model.warm_up({"x": [[5, 6]]})
    model.replace(Scaler, factor=3)
    assert log == [("run", 2, [[0, 0]]), ("run", 2, [[5, 6]]), ("run", 3, [[5, 6]]), ("close", 2)]
    assert model.stats().calls == 0


def test_warm_up_asks_for_an_example_when_shapes_are_unknown():
    with pytest.raises(TensorError, match=r"feed 'x': .* pass example feeds"):
        load(lambda x: x).warm_up()


def test_close_lets_a_running_call_finish_and_then_frees_once():
    log, gate = [], threading.Barrier(2)
    model = load(Scaler, factor=2, log=log, gate=gate)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(model, np.array([4]))
        gate.wait(30)
        model.close()
        model.close()
        with pytest.raises(ModelClosedError, match="'Scaler' is closed"):
            model(np.array([1]))
        assert log == [("run", 2, [4])]
        gate.wait(30)
        assert running.result().tolist() == [8]
    assert log[1:] == [("close", 2)]


@pytest.mark.parametrize("batching", [None, Batching()])
def test_replacement_under_load_fails_no_call(affine, batching):
    paths = {factor: affine(factor) for factor in (2, 3)}
    model = load(paths[2], batching=batching, threads=1)
    stop, served = threading.Event(), {2: threading.Event(), 3: threading.Event()}

    def client(number):
        factors = set()
        while not stop.is_set():
            factors.add(factor := model(number * ONES, 0 * ONES)[0, 0] / number)
            served[factor].set()
        return factors

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(client, number) for number in range(1, 5)]
        try:
            for factor in [3, 2] * 10:
                model.replace(paths[factor])
                assert model(ONES, 0 * ONES)[0, 0] == factor
                assert served[factor].wait(60)
        finally:
            stop.set()
    assert set().union(*(each.result() for each in clients)) == {2, 3}
    assert model.stats().failures == 0


def test_a_bad_replacement_leaves_the_old_version(affine, onnx_file, tmp_path):
    model = load(affine())
    (tmp_path / "cut.onnx").write_bytes(affine().read_bytes()[:60])
    with pytest.raises(LoadError, match="truncated"):
        model.replace(tmp_path / "cut.onnx")
    with pytest.raises(SignatureError, match="expected the feeds 'x', 'shift', got 'z'"):
        model.replace(lambda z: z)
    header = '<ir_version: 8, opset_import: ["": 17]> g '
    fixed = header + "(float[4,2] x, float[4,2] shift) => (float[4,2] y) { y = Add(x, shift) }"
    with pytest.raises(SignatureError, match=r"'x' was float32 \[batch, 2\], and is now .*\[4, 2"):
        model.replace(onnx_file(fixed))
    renamed = header + "(float[n,2] x, float[n,2] shift) => (float[n,2] z) { z = Add(x, shift) }"
    with pytest.raises(SignatureError, match="expected the fetches 'y', got 'z'"):
        model.replace(onnx_file(renamed))
    assert model.run(FEEDS)["y"].tolist() == [[3, 3]]
    model.replace(onnx_file(renamed), Signature(fetches=[Fetch("z", "y")]))
    assert model.run(FEEDS)["y"].tolist() == [[2, 2]]


def test_a_registered_model_follows_replacement_until_closed(affine):
    with load(affine(2)) as model:
        model.register("test.affine")
        function = Function.require("test.affine")
        with pytest.raises(ValueError, match="already registered"):
            load(affine(2)).register("test.affine")
        model.replace(affine(3))
        assert function(ONES, ONES).tolist() == function(FEEDS)["y"].tolist() == [[4, 4]]
    assert Function.get("test.affine") is None
    with pytest.raises(ModelClosedError):
        function(FEEDS)


def test_closing_leaves_a_name_that_another_model_took_over(affine):
    with load(affine(2)) as old, load(affine(3)) as new:
        old.register("test.affine")
        new.register("test.affine", override=True)
        old.close()
        assert Function.require("test.affine")(ONES, ONES).tolist() == [[4, 4]]
