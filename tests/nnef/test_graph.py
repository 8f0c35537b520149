"""Planning, running, building and drawing."""

import re
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from packcall import nnef
from packcall.nnef import GraphBuilder, NnefError, TensorSpec

X = np.float32([[1, -2, 3], [-4, 5, -6]])


def test_importing_loads_no_parser_and_no_models():
    code = "import sys, packcall.nnef; print({'lark', 'packcall.models'} & sys.modules.keys())"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.stdout == "set()\n", done.stderr


def test_a_missing_parser_names_the_extra():
    code = "import sys; sys.modules['lark'] = None; from packcall import nnef; nnef.standard()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert "install packcall with its 'nnef' extra" in done.stderr


def test_constants_are_folded_once_and_unneeded_nodes_never_run():
    calls = []

    def traced(label):
        return lambda x: calls.append(label) or x + 1

    builder = GraphBuilder()
    x = builder.input("x", X.shape)
    folded = builder.wire(traced("constant"), builder.constant([1.0, 2.0]))
    builder.name(builder.wire(traced("aside"), x), "aside")
    graph = builder.build({"y": builder.wire(traced("live"), builder.call("mul", x, folded))})
    for _ in range(2):
        np.testing.assert_array_equal(graph.run({"x": X})["y"], X * [[2], [3]] + 1)
    assert calls == ["constant", "live", "live"]
    assert list(graph.run({"x": X}, ["aside"])) == ["aside"]
    assert calls[3:] == ["aside"]


def test_an_intermediate_is_freed_after_its_last_use():
    made, alive = [], []

    def step(x):
        alive.append(sum(reference() is not None for reference in made))
        result = x + 1
        made.append(weakref.ref(result))
        return result

    builder = GraphBuilder()
    y = builder.input("x", X.shape)
    for _ in range(6):
        y = builder.wire(step, y)
    builder.build({"y": y}).run({"x": X})
    assert alive == [0, 1, 1, 1, 1, 1]


def test_results_share_memory_with_nothing(write_model):
    body = "c = constant(shape = [2], value = [1.0, 2.0]); n = neg(x); y = reshape(n, shape = [6]);"
    graph = nnef.load(write_model(body))
    x = X.copy()
    results = graph.run({"x": x}, ["x", "c", "n", "y"])
    for number, array in enumerate(results.values()):
        array[...] = number
    assert [set(array.flat) for array in results.values()] == [{0}, {1}, {2}, {3}]
    np.testing.assert_array_equal(x, X)
    assert graph.run({}, ["c"])["c"].tolist() == [1, 2]


def test_threads_share_a_graph(write_model):
    inputs = {"x": "external(shape = [N, 3])"}
    graph = nnef.load(write_model("h = x * 2.0; y = h + sum_reduce(h, axes = [0]);", inputs=inputs))

    def is_right(number):
        x = np.full((number % 40 + 1, 3), number, np.float32)
        name, expected = [("h", 2 * number), ("y", 2 * number * (len(x) + 1))][number % 2]
        return (graph.run({"x": x}, [name])[name] == expected).all()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, range(400)))


@pytest.mark.parametrize("feed", [X.tolist(), X.astype(">f4"), X.astype(int), np.asfortranarray(X)])
def test_feeds_are_converted(feed, write_model):
    result = nnef.load(write_model("y = relu(x);")).run({"x": feed})["y"]
    np.testing.assert_array_equal(result, np.maximum(X, 0), strict=True)


@pytest.mark.parametrize(
    ("feeds", "fetches", "message"),
    [
        ({}, None, r"input 'x', of int8\[2\], is not fed"),
        ({"X": [1, 2]}, None, r"'X' is not an input; the inputs are \['x'\]"),
        ({"x": [1, 2, 3]}, None, r"takes int8\[2\], not int64\[3\]"),
        ({"x": [1.5, 2]}, None, r"takes int8\[2\], not float64\[2\]"),
        ({"x": [1, 300]}, None, "do not fit in int8"),
        ({"x": [1, 2]}, ["pickd"], "no tensor 'pickd'; did you mean 'picked'"),
        ({"x": [1, 7]}, None, "tensor 'picked', operator 'gather': the index 7 is outside"),
    ],
)
def test_bad_runs(feeds, fetches, message):
    builder = GraphBuilder()
    picked = builder.call("gather", [1.0, 2.0, 3.0], builder.input("x", [2], "int8"))
    with pytest.raises(NnefError, match=message):
        builder.build({"picked": picked}).run(feeds, fetches)


def test_the_builder_checks_each_call():
    builder = GraphBuilder()
    x = builder.input("x", [2, 3])
    with pytest.raises(NnefError, match=r"add: the shapes \[2, 3\] and \[3\].*from the first axis"):
        builder.call("add", x, np.ones(3, np.float32))
    with pytest.raises(NnefError, match="not a tensor of this builder"):
        GraphBuilder().call("relu", x)
    with pytest.raises(NnefError, match="the name 'x' is taken"):
        builder.build({"x": builder.call("relu", x)})
    with pytest.raises(NnefError, match="needs fixed extents"):
        builder.input("batch", [-1, 3])


def test_a_large_convolution_is_split_without_changing_it(oracle, tmp_path):
    rng = np.random.default_rng(8)
    builder = GraphBuilder()
    weights = rng.standard_normal((4, 4, 5, 5), np.float32)
    y = builder.call("conv", builder.input("x", (2, 8, 150, 140)), weights, groups=2)
    graph, x = builder.build({"y": y}), rng.standard_normal((2, 8, 150, 140), np.float32)
    nnef.save(graph, tmp_path)
    expected = oracle("run_tract", tmp_path, [x])[0]
    np.testing.assert_allclose(graph.run({"x": x})["y"], expected, atol=1e-4)


def test_open_axes(write_model, tmp_path):
    model = write_model(
        "s = x + z; y = reshape(s, shape = [N * 3]); t = sum_reduce(s, axes = [0]);",
        header="extension tract_symbol N; extension tract_assert N <= 100;",
        inputs={"x": "external(shape = [N, 3])", "z": "external(shape = [N])"},
        outputs="y, t",
    )
    nnef.save(nnef.load(model), tmp_path / "saved.tar")
    graph = nnef.load(tmp_path / "saved.tar")
    assert graph.inputs == {"x": TensorSpec([-1, 3]), "z": TensorSpec([-1])}
    assert graph.outputs == {"y": TensorSpec([-1]), "t": TensorSpec([1, 3])}
    assert "s: float32[-1, 3]" in graph.to_dot()
    assert graph.run({"x": X, "z": [10, 20]})["y"].tolist() == [11, 8, 13, 16, 25, 14]
    with pytest.raises(NnefError, match=r"with N = 2, input 'z' takes the shape \[2\], not \[1\]"):
        graph.run({"x": X, "z": [1]})
    with pytest.raises(NnefError, match=r"requires N <= 100 \(with N = 101\)"):
        graph.run({"x": np.ones((101, 3)), "z": np.ones(101)})


def test_the_drawing_has_every_edge_and_keeps_names_as_text():
    builder = GraphBuilder('my "net"')
    x = builder.input('x"]; evil -> n0 [label="\\', [2])
    y = builder.call("mul", builder.call("add", x, builder.constant([1.0, 2.0], "bias")), 0.5)
    dot = builder.build({"y": y}).to_dot()
    labels = dict(re.findall(r'(n\d+) \[label="((?:[^"\\]|\\.)*)", shape=\w+\];\n', dot))
    outside_strings = re.sub(r'"(?:[^"\\]|\\.)*"', "", dot)
    edges = re.findall(r"(\w+) -> (\w+)", outside_strings)
    assert {(labels[a][:3], labels[b][:3]) for a, b in edges} == {
        ('x\\"', "add"),
        ("bia", "add"),
        ("add", "mul"),
        ("0.5", "mul"),
        ("mul", "y"),
    }
