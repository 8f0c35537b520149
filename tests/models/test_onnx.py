"""The ONNX runtime, against ONNX Runtime called directly."""

import numpy as np
import onnx
import onnxruntime
import pytest

from packcall.models import Fetch, LoadError, Signature, TensorId, TensorShape, load

HEADER = '<ir_version: 8, opset_import: ["": 17]> g '
SENTENCES = ["A cat sleeps.", "The market fell sharply on Monday."]


def test_minilm_by_name(minilm_path, tokenize):
    feeds = tokenize(SENTENCES)
    (expected,) = onnxruntime.InferenceSession(minilm_path).run(None, feeds)
    with load("Xenova/all-MiniLM-L6-v2") as model:
        model.warm_up()
        np.testing.assert_array_equal(model.run(feeds)["last_hidden_state"], expected)


def test_an_inner_layer_of_minilm(minilm_path, tokenize):
    layer = "/encoder/layer.2/output/LayerNorm/Add_1_output_0"
    feeds = tokenize(SENTENCES)
    graph = onnx.load(minilm_path)
    graph.graph.output.add(name=layer)
    inner, last = onnxruntime.InferenceSession(graph.SerializeToString()).run(
        [layer, "last_hidden_state"], feeds
    )
    fetches = [Fetch(layer, "third", [-1, -1, 384], "float32"), Fetch("last_hidden_state")]
    results = load(minilm_path, Signature(fetches=fetches)).run(feeds)
    np.testing.assert_array_equal(results["third"], inner)
    np.testing.assert_array_equal(results["last_hidden_state"], last)


def test_options_reach_the_session(affine):
    model = load(
        affine(),
        providers=["cpu"],
        threads=1,
        inter_op_threads=2,
        config={"session.intra_op.allow_spinning": 0},
    )
    session = model._current().session._session
    settings = session.get_session_options()
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert (settings.intra_op_num_threads, settings.inter_op_num_threads) == (1, 2)
    assert settings.get_session_config_entry("session.intra_op.allow_spinning") == "0"


def test_a_fetch_by_node_and_output_index(onnx_file):
    text = """(float[4] x) => (float[2] y) {
        left, right = Split(x)
        y = Add(left, right)
    }"""
    model = load(onnx_file(HEADER + text), Signature(fetches=[Fetch(TensorId("makes_left", 1))]))
    assert model.run({"x": [1, 2, 3, 4]})["makes_left:1"].tolist() == [3, 4]


def test_a_scalar_differs_from_an_unknown_rank(onnx_file):
    model = load(onnx_file(HEADER + "(float s, float[] x) => (float[] y) { y = Mul(s, x) }"))
    shapes = [feed.shape for feed in model.signature.feeds]
    assert shapes == [TensorShape([]), TensorShape(unknown_rank=True)]
    assert model(2.0, [[1.0, 2.0]]).tolist() == [[2, 4]]


def test_strings(onnx_file):
    model = load(onnx_file(HEADER + "(string[n] x) => (string[n] y) { y = Identity(x) }"))
    assert model(["a", "größe"]) == ["a", "größe"]


def test_an_inner_tensor_of_a_model_with_external_weights(tmp_path):
    text = "(float[n] x) => (float[n] y) { inner = Mul(x, w) y = Neg(inner) }"
    graph = onnx.parser.parse_model(HEADER + text)
    graph.graph.initializer.append(onnx.numpy_helper.from_array(np.full(512, 3, "f4"), "w"))
    onnx.save(graph, tmp_path / "m.onnx", save_as_external_data=True, location="m.onnx_data")
    model = load(tmp_path / "m.onnx", Signature(fetches=[Fetch("inner")]))
    assert model([2]).tolist() == [6] * 512


def test_a_truncated_model(minilm_path, tmp_path):
    with minilm_path.open("rb") as file:
        (tmp_path / "cut.onnx").write_bytes(file.read(100_000))
    with pytest.raises(LoadError, match=r"cut\.onnx \(100000 bytes\), which may be truncated"):
        load(tmp_path / "cut.onnx")
