"""NNEF graphs through packed functions, packcall.models and the command line."""

import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import packcall
from packcall import Function, GlobalPool2DAttrs, models, nnef

X = np.float32([[1, -2, 3], [-4, 5, -6]])


@pytest.fixture
def published():
    """A published registry whose kernel is given by its registered name."""
    registry = nnef.Registry(f"r{uuid.uuid4().hex}")
    # It waits as a real kernel would, without the GIL, so that concurrent calls overlap.
    Function.register(f"{registry.id}.cube", lambda x: time.sleep(0.002) or x**3)
    registry.register_unit_element_wise("cube", f"{registry.id}.cube")
    registry.publish()
    yield registry
    Function.remove(f"{registry.id}.cube")
    Function.remove(f"nnef.registry.{registry.id}")


@pytest.fixture
def model_folder(published, write_model):
    return write_model(
        "cubed = cube(x); y = sum_reduce(cubed, axes = [1]);",
        header=f"extension tract_registry {published.id}; extension tract_symbol N;",
        inputs={"x": "external(shape = [N, 3])"},
    )


def test_a_signature_fetches_an_inner_tensor(model_folder, tmp_path):
    (tmp_path / "signature.pbtxt").write_text(
        'feed { id { node_name: "x" } name: "rows" } fetch { id { node_name: "cubed" } name: "c" }'
    )
    model = models.load(model_folder, tmp_path / "signature.pbtxt")
    np.testing.assert_array_equal(model.run({"rows": X})["c"], X**3)


def test_concurrent_calls_are_batched_along_the_open_axis(model_folder):
    model = models.load(model_folder, batching=models.Batching(max_size=8, max_wait=0.05))

    def run(number):
        return model.run({"x": np.full((1, 3), number, np.float32)})["y"].item()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(150))) == [3 * number**3 for number in range(150)]
    stats = model.stats()
    assert stats.calls == 150
    assert stats.batches < 150


def test_a_builder_finds_a_published_registry_by_id(published):
    builder = nnef.GraphBuilder(registries=[published.id])
    graph = builder.build({"y": builder.call("cube", builder.input("x", X.shape))})
    np.testing.assert_array_equal(graph.run({"x": X})["y"], X**3)


def test_inspect_describes_and_draws_a_graph(write_model):
    def inspect(*options):
        command = [sys.executable, "-m", "packcall", "inspect", model, *options]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)

    model = write_model("scores = softmax(x);", outputs="scores")
    assert "scores" in inspect().stdout
    assert inspect("--dot").stdout.strip() == nnef.load(model).to_dot().strip()


def test_inspect_imports_a_registry(write_model, tmp_path):
    (tmp_path / "acme_ops.py").write_text(
        "from packcall import nnef\n"
        "registry = nnef.Registry('acme')\n"
        "registry.register_unit_element_wise('cube', lambda x: x**3)\n"
    )
    model = write_model("y = cube(x);", header="extension tract_registry acme;")
    options = ["--dot", "--option", "registries=acme_ops:registry"]
    command = [sys.executable, "-m", "packcall", "inspect", model, *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert "cube\\ny: float32[2, 3]" in done.stdout, done.stderr
    with pytest.raises(nnef.NnefError, match="cannot import the registry 'os:registry'"):
        nnef.load(model, ["os:registry"])


@pytest.mark.parametrize(("layout", "rank"), [("NCHW", 4), ("NHWC", 4), ("NCHW4c", 5), ("WH", 2)])
@pytest.mark.parametrize("pool", ["global_avg_pool2d", "global_max_pool2d"])
def test_global_pooling_follows_the_layout(pool, layout, rank, oracle, tmp_path):
    x = np.random.default_rng(8).random((2, 3, 5, 6, 4)[:rank], np.float32)
    attrs, builder = GlobalPool2DAttrs(layout=layout), nnef.GraphBuilder()
    graph = builder.build({"y": getattr(builder, pool)(builder.input("x", x.shape), attrs)})
    nnef.save(graph, tmp_path)
    for result in (graph.run({"x": x})["y"], oracle("run_khronos", tmp_path, [x])[0]):
        np.testing.assert_allclose(result, getattr(packcall, pool)(x, attrs), 1e-5, strict=True)


def test_global_pooling_checks_the_rank():
    builder = nnef.GraphBuilder()
    with pytest.raises(nnef.NnefError, match="'NCHW' needs 4 axes"):
        builder.global_avg_pool2d(builder.input("x", X.shape))
