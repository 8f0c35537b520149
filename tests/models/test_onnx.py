"""The ONNX runtime, against ONNX Runtime called directly."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars
import pyarrow as pa
import pytest

from packcall._convert.dlpack import DLTensor
from packcall.models import (
    Batching,
    Fetch,
    LoadError,
    Signature,
    TensorError,
    TensorId,
    TensorShape,
    load,
)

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
        config={"session.intra_op.allow_spinning": False},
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


def test_bytes_in_a_string_feed_are_utf_8(onnx_file):
    model = load(onnx_file(HEADER + "(string[n] x) => (string[n] y) { y = Identity(x) }"))
    assert model([b"ab", "é".encode()]) == model(np.array([b"ab", "é".encode()])) == ["ab", "é"]
    with pytest.raises(TensorError, match="not UTF-8"):
        model([b"\xff"])


@pytest.mark.parametrize("kind", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_floats_that_numpy_lacks(tmp_path, kind):
    number, helper = getattr(onnx.TensorProto, kind.upper().replace("_", "")), onnx.helper
    nodes = [
        helper.make_node("Cast", ["x"], ["f"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Cast", ["f"], ["y"], to=number),
    ]
    x, y = (helper.make_tensor_value_info(name, number, ["n"]) for name in "xy")
    f = helper.make_tensor_value_info("f", onnx.TensorProto.FLOAT, ["n"])
    graph = helper.make_graph(nodes, "g", [x], [y, f])
    opsets = [helper.make_opsetid("", 19)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), tmp_path / "m.onnx")
    model = load(tmp_path / "m.onnx")
    model.warm_up()
    of_java = [DLTensor(np.array([1.5, -2], kind).view("u2"))] if kind == "bfloat16" else []
    for given in ([1.5, -2], np.array([-2, 0, 1.5], kind)[::-2], *of_java):
        y, f = model(given)
        assert (y.dtype.name, y.astype(float).tolist(), f.tolist()) == (kind, [1.5, -2], [1.5, -2])


def test_an_optional_input_may_be_left_out(onnx_file):
    text = "(optional(float[2]) o, float[2] x) => (bool has) { has = OptionalHasElement(o) }"
    model = load(onnx_file(HEADER.replace("17", "18") + text))
    model.warm_up()
    assert [bool(has) for has in (model(x=[1, 2]), model(None, [1, 2]), model([3, 4], [1, 2]))] == [
        False,
        False,
        True,
    ]


def test_a_shape_that_the_model_gets_wrong_warns_but_a_signatures_fails(onnx_file):
    path = onnx_file(HEADER + "(float[n, m] x) => (float[n, 1] y) { y = Neg(x) }")
    with pytest.warns(UserWarning, match=r"declares the shape \[n, 1\]"):
        assert load(path)([[1, 2]]).tolist() == [[-1, -2]]
    with pytest.raises(TensorError, match=r"expected shape \[-1, 1\], got \[1, 2\]"):
        load(path, Signature(fetches=[Fetch("y", shape=[-1, 1])]))([[1, 2]])


def test_the_ort_format(affine, tmp_path):
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    settings.optimized_model_filepath = str(tmp_path / "m.ort")
    onnxruntime.InferenceSession(str(affine()), settings)
    assert load(tmp_path / "m.ort")([[1, 2]], [[0, 1]]).tolist() == [[2, 5]]
    assert load(tmp_path / "m.ort").inner_tensors() == []


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_does_not_start_is_an_error(affine, monkeypatch):
    """As in a build for CUDA on a machine without its libraries."""
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.raises(LoadError, match="'CUDAExecutionProvider' did not start"):
        load(affine(), providers="cuda")


def test_an_unknown_operator_is_not_called_damage(onnx_file):
    header = HEADER.replace('"": 17', '"": 17, "mine": 1')
    with pytest.raises(LoadError, match=r"^ONNX Runtime cannot run .*Odd"):
        load(onnx_file(header + "(float x) => (float y) { y = mine.Odd(x) }"))


def test_an_input_for_each_column(onnx_file):
    text = """(float[n, 1] unit_price, int64[n] count, string[n, 1] item)
        => (float[n, 1] a, int64[n] b, string[n, 1] c)
        { a = Neg(unit_price) b = Neg(count) c = Identity(item) }"""
    model = load(onnx_file(HEADER + text), batching=Batching())
    rows = [
        {"item": "tea", "id": object(), "count": 2, "unitPrice": 1},
        {"item": "jam", "count": 3, "unitPrice": None},
    ]
    frame = pd.DataFrame(rows).drop(columns="id")
    for given in (rows, frame, pa.table(frame), polars.from_pandas(frame)):
        a, b, c = model(given)
        np.testing.assert_array_equal(a, np.float32([[-1], [np.nan]]), strict=True)
        assert (b.tolist(), c) == ([-2, -3], [["tea"], ["jam"]])
    assert model.run([])["a"].shape == (0, 1)
    for change, message in [
        ({"count": None}, "column 'count', row 1: this is null"),
        ({"count": 1.5}, "row 1: the model's int64 input cannot hold 1.5"),
        ({"item": 5}, "column 'item', row 1: got int after str"),
        ({"unit-price": 5}, "'unitPrice', 'unit-price' could each be 'unit_price'"),
    ]:
        with pytest.raises(TensorError, match=message):
            model([rows[0], rows[1] | change])
    with pytest.raises(TensorError, match=r"missing column 'count' \(did you mean 'cont'"):
        model(frame.rename(columns={"count": "cont"}))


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
