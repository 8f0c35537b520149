"""Random models, batched and not: each call gets the same result, or a refusal.

PACKCALL_PROGRAMS sets how many are tried, and PACKCALL_SEED the first one's seed. A failure names
its seed, and shows the fewest steps of that model that still fail.
"""

import collections
import dataclasses
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from packcall import models
from packcall.models import Batching, SignatureError, TensorError
from packcall.models._runtimes.onnx import OnnxRuntime

PROGRAMS = int(os.environ.get("PACKCALL_PROGRAMS", 150))
FIRST_SEED = int(os.environ.get("PACKCALL_SEED", 0))
MOST_CALLERS = 6
STEPS = ("scale", "scale", "swap", "swap", "sum", "cumsum", "softmax", "centre", "flip", "sort")


@dataclasses.dataclass(frozen=True)
class Program:
    seed: int
    dims: tuple  # Of the feed: "batch", perhaps "seq", and numbers.
    steps: tuple  # Each is an operation, and a number that picks its axis.
    detects: bool  # A second result has a row for each positive number.
    names: str  # What the file calls free dimensions.
    served_as: str
    axis: str  # What the caller declares.
    pads: bool

    @classmethod
    def of(cls, seed):
        pick = random.Random(seed)
        dims = pick.sample(["seq", 2, 3], pick.randint(0, 2))
        dims.insert(pick.choice([0, pick.randint(0, len(dims))]), "batch")
        steps = tuple((pick.choice(STEPS), pick.randrange(6)) for _ in range(pick.randint(1, 3)))
        return cls(
            seed,
            tuple(dims),
            steps,
            detects=pick.random() < 0.1,
            names=pick.choice(["telling", "letters", "none"]),
            served_as=pick.choice(["onnx", "onnx", "callable", "batched"]),
            axis=pick.choice(["nothing", "nothing", "truth", "truth", "first"]),
            # Whether padding disturbs a sort depends on the data, which no early check can settle.
            pads=pick.random() < 0.3 and "sort" not in dict(steps),
        )


class Graph:
    """A program as ONNX, with what is true of it."""

    def __init__(self, program):
        self.program = program
        self.nodes, self.constants = [], []
        self.dims = list(program.dims)
        self.is_row_wise = not program.detects
        value = "x"
        for step, number in program.steps:
            value = self.apply(step, value, number % len(self.dims))
        self.nodes.append(helper.make_node("Identity", [value], ["y"]))
        outputs = [self.declare("y", self.dims)]
        if program.detects:
            flat = self.node("Reshape", "x", np.int64([-1]))
            found = self.node("Compress", flat, self.node("Greater", flat, np.float32(0)))
            self.nodes.append(helper.make_node("Identity", [found], ["found"]))
            outputs.append(self.declare("found", ["detections"]))
        inputs = [self.declare("x", program.dims)]
        graph = helper.make_graph(self.nodes, "g", inputs, outputs, self.constants)
        self.model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
        )

    def declare(self, name, dims):
        spell = {"telling": str, "letters": lambda d: d[0].upper(), "none": lambda d: None}
        shape = [spell[self.program.names](d) if isinstance(d, str) else d for d in dims]
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    def node(self, operator, *inputs, results=1, **attributes):
        names = []
        for each in inputs:
            if not isinstance(each, str):
                name = f"c{len(self.constants)}"
                self.constants.append(numpy_helper.from_array(np.asarray(each), name))
            names.append(each if isinstance(each, str) else name)
        outputs = [f"t{len(self.nodes)}_{index}" for index in range(results)]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs[0]

    def apply(self, step, x, axis):
        axes = np.int64([axis])
        if step == "swap":
            order = list(range(len(self.dims)))
            order[0], order[axis] = axis, 0
            self.dims = [self.dims[index] for index in order]
            return self.node("Transpose", x, perm=order)
        if step == "scale" or (step == "sum" and len(self.dims) == 1):
            return self.node("Add", self.node("Mul", x, np.float32(0.7)), np.float32(0.1))
        self.is_row_wise &= self.dims[axis] != "batch"
        if step == "sum":
            del self.dims[axis]
            return self.node("ReduceSum", x, axes, keepdims=0)
        if step == "cumsum":
            return self.node("CumSum", x, np.int64(axis))
        if step == "softmax":
            return self.node("Softmax", x, axis=axis)
        if step == "centre":
            return self.node("Sub", x, self.node("ReduceMean", x, axes=[axis]))
        if step == "flip":
            return self.node("Slice", x, np.int64([-1]), np.int64([-99]), axes, np.int64([-1]))
        size = self.node("Gather", self.node("Shape", x), axes)
        return self.node("TopK", x, size, results=2, axis=axis, largest=0)

    def batching(self):
        program = self.program
        truth = {"x": program.dims.index("batch")}
        truth["y"] = self.dims.index("batch") if "batch" in self.dims else 0
        axis = {"nothing": None, "first": 0, "truth": truth}[program.axis]
        # Leaves out what is not declared, as a program written before there were axes does.
        declared = {} if axis is None else {"axis": axis}
        return Batching(max_wait=0, pad=0 if program.pads else None, pad_ratio=2, **declared)


def bursts(program):
    """Calls that arrive together. The early ones are those on which a wrong merge looks right."""
    pick, numbers = random.Random(program.seed), np.random.default_rng(program.seed)
    lengths = pick.choice([[2], [3], [4], [2, 3], [4, 5, 6]])
    row_counts = pick.choice([[1], [1], [2], [1, 2, 3]])

    def shape():
        sizes = {"batch": pick.choice(row_counts), "seq": pick.choice(lengths)}
        return [sizes.get(dim, dim) for dim in program.dims]

    if program.detects or pick.random() < 0.5:
        yield from [[np.zeros(shape(), "f")] * MOST_CALLERS] * 4
    if pick.random() < 0.3:
        fixed = shape()
        yield from [[np.full(fixed, i + 1, "f") for i in range(MOST_CALLERS)]] * 4
    for _ in range(10):
        count = pick.randint(3, MOST_CALLERS)
        yield [numbers.normal(size=shape()).astype("f") for _ in range(count)]


class Gate:
    """Holds runs back until every call of a burst is running or queued, so that they merge."""

    def __init__(self):
        self.open = threading.Event()
        self.held = []

    def around(self, function):
        def gated(*args):
            self.held.append(None)
            assert self.open.wait(60)
            return function(*args)

        return gated

    def burst(self, threads, target, feeds):
        self.open.clear()
        self.held.clear()
        futures = []
        for x in feeds:
            futures.append(threads.submit(target, {"x": x}))
            while len(self.held) + target.stats().queued + sum(f.done() for f in futures) < len(
                futures
            ):
                time.sleep(0)
        self.open.set()
        return [future.exception(60) or future.result() for future in futures]


class GatedOnnx(models.Runtime):
    name = "gated-onnx"

    def open(self, source, *, gate):
        session = OnnxRuntime().open(source, threads=1)
        session.run = gate.around(session.run)
        return session


def outcome_of(program, path, threads):
    """Returns what batching did, or raises AssertionError."""
    graph, gate = Graph(program), Gate()
    onnx.save(graph.model, path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    direct = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in direct.get_outputs()]

    def alone(x):
        return dict(zip(names, direct.run(None, {"x": x}), strict=True))

    batching, gated = graph.batching(), gate.around(alone)
    must_serve = graph.is_row_wise and program.axis == "truth"
    try:
        if program.served_as == "onnx":
            target = models.load(path, runtime=GatedOnnx.name, batching=batching, gate=gate)
        elif program.served_as == "callable":
            target = models.load(lambda x: gated(x), batching=batching)
        else:
            target = models.batched(lambda feeds: gated(feeds["x"]), batching)
    except SignatureError as error:
        assert not must_serve and "Batching(axis=" in str(error), error
        return "refused"

    for feeds in bursts(program):
        for x, got in zip(feeds, gate.burst(threads, target, feeds), strict=True):
            if isinstance(got, Exception):
                assert isinstance(got, TensorError) and not must_serve, repr(got)
                continue
            for name, wanted in alone(x).items():
                assert got[name].shape == wanted.shape, f"{name} for {x}: got {got[name]}"
                np.testing.assert_allclose(got[name], wanted, 2e-3, 1e-4, err_msg=f"for {x}")
    if max(target.stats().batch_sizes) == 1:
        return "alone"
    return "merged" if program.dims[0] == "batch" else "merged on a later axis"


def shrunk(program, fails):
    smaller = [{"steps": program.steps[:i] + program.steps[i + 1 :]} for i in range(3)]
    for change in [*smaller, {"pads": False}, {"detects": False}]:
        candidate = dataclasses.replace(program, **change)
        if candidate != program and fails(candidate):
            return shrunk(candidate, fails)
    return program


@pytest.mark.timeout(300 + PROGRAMS)
def test_batched_calls_give_what_lone_calls_give(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("packcall.models._registry._registered", {})
    models.register_runtime(GatedOnnx())
    caplog.set_level("ERROR", "packcall.models")
    outcomes = collections.Counter()
    with ThreadPoolExecutor(MOST_CALLERS) as threads:

        def failure_of(program):
            try:
                outcomes[outcome_of(program, tmp_path / "model.onnx", threads)] += 1
            except AssertionError as error:
                return error
            return None

        for seed in range(FIRST_SEED, FIRST_SEED + PROGRAMS):
            if failure_of(Program.of(seed)):
                small = shrunk(Program.of(seed), failure_of)
                pytest.fail(f"{small}\n{failure_of(small)}", pytrace=False)
    print(dict(outcomes))
    assert len(outcomes) == 4 or PROGRAMS < 100, "some kind of model was never met"
