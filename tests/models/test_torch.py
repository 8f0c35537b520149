"""The PyTorch runtime, against torch called directly. Fixtures import it, which takes long."""

import importlib

import numpy as np
import pytest

from packcall.models import Feed, Fetch, LoadError, Signature, TensorError, load

pytestmark = pytest.mark.slow

RESNET = "timm/resnet18.a1_in1k"
IMAGES = np.random.default_rng(0).standard_normal((2, 3, 64, 64), np.float32)


@pytest.fixture(scope="module")
def torch():
    return importlib.import_module("torch")


@pytest.fixture(scope="module")
def resnet():
    return importlib.import_module("timm").create_model(f"hf-hub:{RESNET}", pretrained=True).eval()


@pytest.fixture(scope="module")
def expected(torch, resnet):
    """The scores, and an inner result that the ReLU after it overwrites."""
    with torch.no_grad():
        images = torch.from_numpy(IMAGES)
        return {"scores": resnet(images).numpy(), "bn1": resnet.bn1(resnet.conv1(images)).numpy()}


@pytest.fixture(scope="module")
def exported(torch, resnet, tmp_path_factory):
    path = tmp_path_factory.mktemp("torch") / "resnet.pt2"
    free_batch = [{0: torch.export.Dim("batch", max=64)}]
    program = torch.export.export(resnet, (torch.from_numpy(IMAGES),), dynamic_shapes=free_batch)
    torch.export.save(program, path)
    return path


def assert_close(actual, desired):
    np.testing.assert_allclose(actual, desired, atol=1e-4)


def test_resnet_by_name(expected):
    model = load(RESNET)
    assert model.signature == Signature(
        [Feed("x", shape=["batch", 3, -1, -1], type="float32")],
        [Fetch("output", shape=["batch", 1000], type="float32")],
    )
    model.warm_up()
    assert_close(model(IMAGES), expected["scores"])


@pytest.mark.parametrize("source", ["resnet", "exported"])
def test_outputs_and_inner_tensors(source, expected, resnet, request):
    signature = Signature(fetches=[Fetch("output", "scores"), Fetch("bn1")])
    with load(request.getfixturevalue(source), signature) as model:
        results = model.run({"x": IMAGES})
    assert expected["bn1"].min() < 0
    assert_close(results["bn1"], expected["bn1"])
    assert_close(results["scores"], expected["scores"])
    assert not resnet.bn1._forward_hooks


def test_an_exported_file_tells_its_shapes(exported, expected):
    model = load(exported)
    assert model.signature.feeds[0].shape.dims == (-1, 3, 64, 64)
    assert model.signature.fetches[0].shape.dims == (-1, 1000)
    assert_close(model(IMAGES[:1]), expected["scores"][:1])
    with pytest.raises(TensorError, match="feed 'x': expected type float32, got float64"):
        model(IMAGES.astype(float))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_torchscript_file(torch, resnet, expected, tmp_path):
    trace = importlib.import_module("torch.jit._trace").trace  # No longer public in torch 2.16.
    trace(resnet, torch.from_numpy(IMAGES), check_trace=False).save(str(tmp_path / "resnet.pt"))
    assert_close(load(tmp_path / "resnet.pt")(IMAGES), expected["scores"])


@pytest.mark.filterwarnings("error:.*not writable")
@pytest.mark.parametrize("export", [False, True])
def test_keywords_dict_results_and_awkward_arrays(torch, export):
    class Both(torch.nn.Module):
        def forward(self, a, *, b):
            return {"sum": a + b, "product": a * b}

    source = (
        torch.export.export(Both(), (torch.ones(2),), {"b": torch.ones(2)}) if export else Both()
    )
    backwards = np.array([1, 2], np.float32)[::-1]
    read_only = np.frombuffer(np.array([3, 4], np.float32).tobytes(), np.float32)
    results = load(source).run({"a": backwards, "b": read_only})
    assert {name: array.tolist() for name, array in results.items()} == {
        "sum": [5, 5],
        "product": [6, 4],
    }


def test_a_transformers_model_by_name(minilm_path, tokenize):
    feeds = tokenize(["A cat sleeps."])
    result = load("sentence-transformers/all-MiniLM-L6-v2").run(feeds)["last_hidden_state"]
    assert_close(result, load(minilm_path).run(feeds)["last_hidden_state"])


def test_pickled_modules_need_the_opt_in_and_weights_are_not_a_model(torch, tmp_path):
    torch.save(torch.nn.ReLU(), tmp_path / "module.pt")
    torch.save(torch.nn.Linear(1, 1).state_dict(), tmp_path / "weights.pth")
    with pytest.raises(LoadError, match="allow_pickle"):
        load(tmp_path / "module.pt")
    assert load(tmp_path / "module.pt", allow_pickle=True)(np.array([-1, 1])).tolist() == [0, 1]
    with pytest.raises(LoadError, match="weights alone are not a model"):
        load(tmp_path / "weights.pth", allow_pickle=True)


def test_a_truncated_file_and_an_unknown_device(exported, tmp_path):
    (tmp_path / "cut.pt2").write_bytes(exported.read_bytes()[:100_000])
    with pytest.raises(LoadError, match="truncated"):
        load(tmp_path / "cut.pt2")
    with pytest.raises(LoadError, match="device 'abacus' cannot be used"):
        load(exported, device="abacus")
