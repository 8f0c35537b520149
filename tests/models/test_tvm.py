"""The TVM runtime, against TVM's own virtual machine. A mistake here segfaults, hence processes."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

COMPILE = """
import sys
sys.modules["torch"] = None  # TVM would import it for nothing.
import numpy as np, onnx, tvm
from tvm.relax.frontend.onnx import from_onnx

def network(batch, seed):
    graph = onnx.parser.parse_model(f'''<ir_version: 8, opset_import: ["": 17]>
        g (float[{batch}, 64] x) => (float[{batch}, 512] scores, float[{batch}, 512] shares) {{
            doubled = Add(x, x)
            scores = MatMul(doubled, w)
            shares = Softmax(scores)
        }}''')
    weights = np.random.default_rng(seed).standard_normal((64, 512), np.float32)
    graph.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return tvm.compile(from_onnx(graph), target="llvm")

x = np.random.default_rng(0).standard_normal((8, 64), np.float32)
arrays = {"x": x}
for name, batch, seed in [("dynamic", "N", 1), ("static", 8, 1), ("retrained", "N", 2)]:
    compiled = network(batch, seed)
    compiled.export_library(f"{name}.so")
    results = tvm.relax.VirtualMachine(compiled, tvm.cpu())["main"](tvm.runtime.tensor(x))
    arrays[name] = np.stack([result.numpy() for result in results])
np.savez("expected.npz", **arrays)

a = tvm.te.placeholder((4,))
kernel = tvm.te.create_prim_func([a, tvm.te.compute((4,), lambda i: a[i] + 1)])
tvm.compile(kernel, target="llvm").export_library("kernel.so")
"""
PRELUDE = """
import os, shutil, sys
import numpy as np
from numpy.testing import assert_allclose
from packcall.models import LoadError, TensorError, load
shutil.copytree(sys.argv[1], ".", dirs_exist_ok=True)
expected = dict(np.load("expected.npz"))
x = expected["x"]
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tvm")
    subprocess.run([sys.executable, "-c", COMPILE], cwd=folder, check=True, timeout=300)
    return folder


@pytest.fixture
def with_libraries(libraries, fresh_python):
    return lambda code: fresh_python(PRELUDE + code, libraries).splitlines()


def test_results_and_signature_without_the_compiler(with_libraries):
    code = """
for name in ("static", "dynamic"):
    model = load(f"{name}.so")
    model.warm_up()
    assert_allclose(model(x), expected[name], rtol=1e-6)
for spec in model.signature.feeds + model.signature.fetches:
    print(spec.key, spec.type.dtype_name, spec.shape)
print("tvm" in sys.modules)
try:
    model(x[:, :3])
except TensorError as error:
    print(error)
"""
    assert with_libraries(code) == [
        "x float32 [N, 64]",
        "output float32 [N, 512]",
        "output:1 float32 [N, 512]",
        "False",
        "model 'dynamic.so': feed 'x': expected shape [N, 64], got [8, 3]",
    ]


def test_any_alignment_and_layout_from_many_threads(with_libraries):
    code = """
from concurrent.futures import ThreadPoolExecutor
model = load("static.so")

def shifted(offset):
    array = np.zeros(x.size + 16, np.float32)[offset : offset + x.size].reshape(x.shape)
    array[...] = x
    return array

read_only = np.frombuffer(x.tobytes(), np.float32).reshape(x.shape)
inputs = [*map(shifted, range(16)), np.asfortranarray(x), read_only] * 10
with ThreadPoolExecutor(4) as pool:
    results = list(pool.map(model, inputs))
model.close()
print({np.allclose(result, expected["static"]) for result in results})
"""
    assert with_libraries(code) == ["{True}"]


def test_a_new_version_at_the_same_path(with_libraries):
    code = """
model = load("dynamic.so")
shutil.copyfile("retrained.so", "dynamic.so")
print(np.allclose(model(x), expected["dynamic"]))
model.replace("dynamic.so")
print(np.allclose(model(x), expected["retrained"]))
"""
    assert with_libraries(code) == ["True", "True"]


def test_bad_libraries_are_refused(with_libraries):
    code = """
os.truncate("static.so", 20000)
os.truncate("retrained.so", 20)
for name in ("static", "retrained", "kernel", "dynamic"):
    try:
        load(f"{name}.so", function="f")
    except LoadError as error:
        print(error)
"""
    truncated, stub, kernel, function = with_libraries(code)
    assert truncated.startswith("static.so is truncated: expected ")
    assert stub.startswith("retrained.so is truncated")
    assert kernel.endswith("load those with packcall.Module.load")
    assert "no function 'f'" in function
