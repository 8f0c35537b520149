import subprocess
import sys

import nnef as khronos
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from packcall import nnef
from packcall.nnef import GraphBuilder, NnefError, Registry
from packcall.nnef._tensor_file import decode_tensor, encode_tensor

pytestmark = pytest.mark.slow

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
DTYPES = st.sampled_from(["?", "f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
TENSORS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=3))


def small_network(seed=8):
    rng = np.random.default_rng(seed)
    builder = GraphBuilder("small")
    x = builder.input("image", (1, 2, 6, 6))
    weights = builder.constant(rng.standard_normal((3, 2, 3, 3), np.float32), f"weights{seed}")
    y = builder.call("conv", x, weights, rng.standard_normal((1, 3), np.float32), stride=[2, 2])
    y = builder.call("max_pool", builder.call("relu", y), size=[1, 1, 2, 2], border="ignore")
    y = builder.call("softmax", builder.call("mul", builder.call("add", y, 1), 1e-1))
    return builder.build({"scores": y, "again": y})


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["folder", "new/parents/model.nnef", "m.tar", "m.tgz", "m.tar.gz"])
def test_save_then_load_gives_the_same_graph(name, tmp_path, oracle):
    graph, x = small_network(), np.random.default_rng(0).random((1, 2, 6, 6), np.float32)
    nnef.save(graph, tmp_path / name)
    again = nnef.load(tmp_path / name)
    assert (again.name, again.inputs, again.outputs) == (graph.name, graph.inputs, graph.outputs)
    assert again.to_dot() == graph.to_dot()
    names = graph.tensor_names()
    assert sorted(again.tensor_names()) == sorted(names)
    np.testing.assert_equal(again.run({"image": x}, names), graph.run({"image": x}, names))
    for runtime in ["tract"] + ["khronos"] * (tmp_path / name).is_dir():
        for output in oracle(f"run_{runtime}", tmp_path / name, [x]):
            np.testing.assert_allclose(output, graph.run({"image": x})["scores"], atol=1e-5)


@seeded
@given(TENSORS)
def test_tensor_files_agree_with_khronos(tmp_path_factory, array):
    path = tmp_path_factory.getbasetemp() / "khronos.dat"
    with path.open("wb") as file:
        khronos.write_tensor(file, array)
    assert encode_tensor(array) == path.read_bytes()
    np.testing.assert_array_equal(decode_tensor(path.read_bytes()), array, strict=True)


@seeded
@given(TENSORS, st.lists(st.text(min_size=1), min_size=3, max_size=3, unique=True))
def test_any_names_and_tensors_survive(tmp_path_factory, array, names):
    builder = GraphBuilder(names[0])
    x = builder.input(names[0], array.shape, array.dtype)
    y = builder.call("select", False, x, builder.constant(array, names[1]))
    path = tmp_path_factory.getbasetemp() / "any-names"
    nnef.save(builder.build({names[2]: y}), path)
    results = nnef.load(path).run({names[0]: np.zeros_like(array)})
    np.testing.assert_array_equal(results[names[2]], array, strict=True)


@seeded
@given(st.text(), st.floats(), st.lists(st.integers(-(2**63), 2**63 - 1)), st.floats(width=32))
def test_any_arguments_survive(tmp_path_factory, text, number, integers, operand):
    seen = []
    registry = Registry("acme")
    parameters = "x: tensor<scalar>, y: tensor<scalar>, s: string, f: scalar, n: integer[]"
    registry.register_kernel("note", parameters, lambda x, *rest: seen.append(rest) or x)
    builder = GraphBuilder(registries=[registry])
    y = builder.call("note", builder.input("x", []), operand, text, number, integers)
    path = tmp_path_factory.getbasetemp() / "any-arguments.tar"
    nnef.save(builder.build({"y": y}), path)
    nnef.load(path, [registry]).run({"x": 0})
    np.testing.assert_equal(seen, [(np.float32(operand), text, number, integers)])


def test_saving_again_replaces_the_model_and_keeps_other_files(tmp_path):
    nnef.save(small_network(1), tmp_path)
    (tmp_path / "notes.dat").write_text("mine")
    (tmp_path / "graph.quant").write_text("the old model's")
    nnef.save(small_network(2), tmp_path)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"graph.nnef", "weights2.dat", "constant_1.dat", "notes.dat"}
    assert "weights2" in nnef.load(tmp_path).tensor_names()


@pytest.mark.parametrize("name", ["model", "model.tgz"])
@pytest.mark.parametrize(
    ("make_output", "message"),
    [
        (lambda b, x: b.wire(np.cbrt, x), "no registry can save the node 'cbrt'"),
        (lambda b, x: b.call("add", x, np.ones([1] * 9)), "holds at most 8 axes"),
    ],
)
def test_a_graph_that_cannot_be_saved_leaves_the_old_files(name, make_output, message, tmp_path):
    nnef.save(small_network(), tmp_path / name)
    before = contents(tmp_path)
    builder = GraphBuilder()
    graph = builder.build({"y": make_output(builder, builder.input("x", [2]))})
    with pytest.raises(NnefError, match=message):
        nnef.save(graph, tmp_path / name)
    assert contents(tmp_path) == before


FAILING_SAVES = """
import errno, resource, signal, sys
import numpy as np
from packcall import nnef

builder = nnef.GraphBuilder()
weights = builder.constant(np.random.default_rng(0).random(10_000), "weights8")
graph = builder.build({"y": builder.call("add", builder.input("x", []), weights)})
countdown = None

def fail_one_rename(event, arguments):
    global countdown
    if event == "os.rename" and countdown is not None:
        countdown -= 1
        if countdown == 0:
            raise OSError(errno.EIO, "the disk failed")

if sys.argv[2] == "full":
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
else:
    countdown = int(sys.argv[2])
    sys.addaudithook(fail_one_rename)
try:
    nnef.save(graph, sys.argv[1])
except OSError as error:
    print(errno.errorcode[error.errno])
"""


@pytest.mark.parametrize(
    ("name", "fault", "code"),
    [("m", "full", "EFBIG"), ("m.tgz", "full", "EFBIG"), ("m", "2", "EIO"), ("m", "5", "EIO")],
)
def test_a_failing_disk_leaves_the_old_files(name, fault, code, tmp_path):
    nnef.save(small_network(), tmp_path / name)
    before, entries = contents(tmp_path), set(tmp_path.rglob("*"))
    command = [sys.executable, "-c", FAILING_SAVES, tmp_path / name, fault]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.strip() == code, done.stderr
    assert (contents(tmp_path), set(tmp_path.rglob("*"))) == (before, entries)
