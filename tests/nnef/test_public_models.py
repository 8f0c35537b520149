"""Models that other people wrote, from tract's and Khronos's repositories."""

import re

import nnef as khronos
import numpy as np
import pytest

from packcall import nnef

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "name",
    [
        "debox_base",
        "fixed_roll",
        "nearest_upsample",
        "scatter-nd-block",
        "sign-abs-integers",
        "uniform-mul",
    ],
)
def test_gives_the_published_outputs_also_once_saved(name, public_models, oracle, tmp_path):
    stored = dict(np.load(public_models / name / "io.npz"))
    graph = nnef.load(public_models / name)
    feeds = {key: stored[key] for key in graph.inputs}
    nnef.save(graph, tmp_path / "saved.tgz")
    for outputs in (
        graph.run(feeds).values(),
        nnef.load(tmp_path / "saved.tgz").run(feeds).values(),
        oracle("run_tract", tmp_path / "saved.tgz", feeds.values()),
    ):
        for key, output in zip(graph.outputs, outputs, strict=True):
            assert output.dtype == stored[key].dtype
            np.testing.assert_allclose(output, stored[key], rtol=1e-6)


@pytest.mark.parametrize("name", ["pow-const", "softmax-change-axis", "alexnet", "googlenet"])
def test_agrees_with_tract(name, public_models, oracle, tmp_path):
    rng = np.random.default_rng(8)
    text = (public_models / name / "graph.nnef").read_text()
    (tmp_path / "graph.nnef").write_text(text)
    # AlexNet and GoogLeNet are published without weights, so Khronos's writer supplies some.
    for extents, label in re.findall(r"variable\(shape = \[(.*?)\], label = '(.*?)'", text):
        shape = [int(extent) for extent in extents.split(",")]
        weights = rng.standard_normal(shape, np.float32) * np.float32(np.prod(shape[1:]) ** -0.5)
        (tmp_path / label).parent.mkdir(parents=True, exist_ok=True)
        with (tmp_path / f"{label}.dat").open("wb") as file:
            khronos.write_tensor(file, weights)
    graph = nnef.load(tmp_path)
    x = rng.random(graph.inputs["input"].shape, np.float32)
    (expected,) = oracle("run_tract", tmp_path, [x])
    assert expected.std() > 0.01
    np.testing.assert_allclose(graph.run({"input": x})["output"], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["qmul", "copy-requant"])
def test_quantised_models_are_refused_by_name(name, public_models):
    with pytest.raises(nnef.NnefError, match=r"quantised graphs \(graph.quant\) are not supported"):
        nnef.load(public_models / name)
