"""Pretrained networks, through the exporters that users have."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

from packcall import nnef

pytestmark = pytest.mark.slow


def run_python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr


def convert_with_khronos(source, target, *options):
    formats = ["--input-format", "onnx", "--output-format", "nnef", "--keep-io-names"]
    paths = ["--input-model", source, "--output-model", target]
    run_python("-m", "nnef_tools.convert", *formats, *paths, *options)


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resnet")
    run_python(Path(__file__).with_name("export_resnet.py"), folder)
    return folder


def assert_like_pytorch(logits, expected):
    assert logits.argsort()[:, -5:].tolist() == expected.argsort()[:, -5:].tolist()
    np.testing.assert_allclose(logits, expected, atol=1e-4)


@pytest.mark.parametrize("exporter", ["khronos", "tract"])
def test_resnet18_gives_the_top_five_of_pytorch(exporter, resnet, oracle, tmp_path):
    model = resnet / "fixed"
    if exporter == "khronos":
        model = tmp_path / "converted"
        convert_with_khronos(resnet / "fixed.onnx", model)
    else:
        oracle("export_tract", resnet / "fixed.onnx")
    images, expected = np.load(resnet / "images.npy"), np.load(resnet / "logits.npy")
    graph = nnef.load(model)
    logits = np.concatenate([graph.run({"image": image[None]})["logits"] for image in images])
    assert_like_pytorch(logits, expected)

    nnef.save(graph, tmp_path / "saved")
    assert_like_pytorch(oracle("run_tract", tmp_path / "saved", [images[:1]])[0], expected[:1])
    if exporter == "khronos":
        oracle("parse_khronos", tmp_path / "saved")


def test_resnet18_with_an_open_batch_axis(resnet, oracle):
    oracle("export_tract", resnet / "open.onnx")
    graph = nnef.load(resnet / "open")
    assert graph.inputs["image"].shape == (-1, 3, 224, 224)
    assert graph.outputs["logits"].shape == (-1, 1000)
    logits = graph.run({"image": np.load(resnet / "images.npy")})["logits"]
    assert_like_pytorch(logits, np.load(resnet / "logits.npy"))


def test_minilm_converted_by_khronos_matches_onnx_runtime(tmp_path):
    from tokenizers import Tokenizer

    repository = "Xenova/all-MiniLM-L6-v2"
    source = hf_hub_download(repository, "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.enable_padding(length=16)
    encoded = tokenizer.encode_batch(["Java and Python call each other's functions.", "A graph."])
    feeds = {
        "input_ids": np.array([each.ids for each in encoded]),
        "attention_mask": np.array([each.attention_mask for each in encoded]),
        "token_type_ids": np.array([each.type_ids for each in encoded]),
    }
    shapes = repr(dict.fromkeys(feeds, (2, 16)))
    convert_with_khronos(source, tmp_path / "minilm", "--fold-constants", "--input-shapes", shapes)
    (expected,) = onnxruntime.InferenceSession(source).run(None, feeds)
    result = nnef.load(tmp_path / "minilm").run(feeds)["last_hidden_state"]
    np.testing.assert_allclose(result, expected, atol=1e-4, rtol=0)


def constant(name, value):
    kind = "float" if isinstance(value[0], float) else "int64"
    return f"{name} = Constant<value = {kind}[{len(value)}] {{{str(value)[1:-1]}}}>()"


LAYERS = {
    "transposed convolution": "y = ConvTranspose<strides = [2, 2], output_padding = [1, 1]>(x, w)",
    "grouped transposed": "y = ConvTranspose<strides = [2, 1], group = 2>(x, w)",
    "average with padding": "y = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)",
    "edge padding": constant("p", [0, 0, 1, 0, 0, 0, 1, 2]) + ' y = Pad<mode = "edge">(x, p)',
    "resize": constant("s", [1.0, 1.0, 2.0, 1.5]) + ' y = Resize<mode = "linear">(x, , s)',
    "layer norm": constant("g", [0.5, 1.0, 2.0, 3.0]) + " y = LayerNormalization(x, g, g)",
    "instance norm": constant("g", [0.5, 1.0, 2.0, 3.0]) + " y = InstanceNormalization(x, g, g)",
    "activations": 'a = HardSwish(x) b = Gelu<approximate = "tanh">(a) c = Elu(b) y = Erf(c)',
    "flatten": "f = Flatten(x) y = LogSoftmax(f)",
    "shape": "s = Shape(x) e = Expand(x, s) r = Reciprocal(e) y = Reshape(r, s)",
    "attention": "t = Transpose<perm = [0, 1, 3, 2]>(x) q = MatMul(x, t) y = Softmax(q)",
    "depth to space": "y = DepthToSpace<blocksize = 2>(x)",
}


@pytest.mark.parametrize("layer", LAYERS)
def test_layers_exported_by_tract_match_onnx_runtime(layer, oracle, tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 20]> '
        f"g (float[N, 4, 4, 4] x, float[4, 4, 2, 2] w) => (float[] y) {{ {LAYERS[layer]} }}"
    )
    model.graph.output[0].ClearField("type")
    onnx.save(model, tmp_path / "layer.onnx")
    oracle("export_tract", tmp_path / "layer.onnx")
    graph = nnef.load(tmp_path / "layer")
    session = onnxruntime.InferenceSession(tmp_path / "layer.onnx")
    rng = np.random.default_rng(8)
    for batch in (1, 3):
        feeds = {"x": rng.standard_normal((batch, 4, 4, 4), np.float32)}
        feeds["w"] = rng.standard_normal((4, 4, 2, 2), np.float32)
        (result,) = graph.run({name: feeds[name] for name in graph.inputs}).values()
        np.testing.assert_allclose(result, session.run(None, feeds)[0], atol=1e-4, rtol=1e-4)
