"""NNEF's expressions and fragments, and files as editors and archivers really write them."""

import codecs
import tarfile

import numpy as np
import pytest

from packcall import nnef

X = np.float32([[1, -2, 3], [-4, 5, -6]])
KHR = "extension KHR_enable_fragment_definitions; extension KHR_enable_operator_expressions;"
FRAGMENTS = """
fragment total(x: tensor<scalar>[]) -> (y: tensor<scalar>) {
    y = x[0] + total(x[1:]) if length_of(x) > 1 else x[0];
}
fragment both<?>(x: tensor<?>, axis: integer = 0) -> (a: tensor<?>, b: tensor<?>[]) {
    a = concat([x] * 2, axis = axis);
    b = [for i in range_of([5, 6, 7]), k in [1, 2, 3] if i != 1 yield tile(x, repeats = [k, 1])];
}
"""


@pytest.mark.parametrize(
    "body",
    [
        "y = x + 2.0 * x - x / 4.0 -1.0;",
        "y = (x * x) ^ 0.5 ^ 3.0;",
        "y = -x ^ 2.0;",
        "y = (x * x) ^ -1.0;",
        "y = select(x >= 3.0, x, 1e1 if true || false && false else 2.5E-1);",
        "y = x * scalar((0 - 7) / 2 + integer(-2.5) + 2 ^ 3);",
        "y = x * (2.0 if 3 in [1, 3] else 5.0 if true else 6.0);",
        "y = x * scalar(length_of('ab' + \"c\"));",
        "y = total([x, x * x, 1.0]);",
        "y, [b, c] = both(x, axis = 1);",
        "(a, [b, y]) = both<scalar>(x);",
    ],
)
def test_expressions_mean_what_they_mean_to_khronos(body, write_model, oracle):
    model = write_model(body, header=KHR + FRAGMENTS)
    (expected,) = oracle("run_khronos", model, [X])
    np.testing.assert_allclose(nnef.load(model).run({"x": X})["y"], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = -x + 10.0;", 10 - X),
        ("y = add(x, [1, 2]);", X + np.float32([[1], [2]])),
        ("y = max(x, [[-inf]]);", X),
        ('i"a.b/0" = neg(x); y = i"a.b/0";', -X),
        ("y = select(x < scalar(2), x, 0);", np.where(X < 2, X, 0)),
        ("y = cast<integer>(x) * 0.5;", X / 2),
        ("y = cast<integer>(x) * 2.0;", X.astype(np.int64) * 2),
        ("y = reshape(x, shape = [shape_of(x)[1], 2]);", X.reshape(3, 2)),
        ("y = linear(x, x, [1.0, 2.0]);", X @ X.T + np.float32([1, 2])),
        ("y = !(x > 0.0) && x > -5.0 || x == 5.0;", (X <= 0) & (X > -5) | (X == 5)),
        ("y = x" + " + x" * 2000 + ";", X * 2001),
    ],
    ids=range(11),
)
def test_forms_that_khronos_lacks(body, expected, write_model):
    result = nnef.load(write_model(body)).run({"x": X})["y"]
    np.testing.assert_array_equal(result, expected, strict=True)


def test_a_named_array_literal_can_be_fetched(write_model):
    graph = nnef.load(write_model("gain = [[2.0], [3.0]]; y = x * gain;"))
    assert graph.run({}, ["gain"])["gain"].tolist() == [[2], [3]]


TEXT = """version 1.0;
extension tract_registry
    tract_core;  # déjà vu

graph g(x) -> (y) {
\tx = external(shape = [2, 3]);  # (
    y = square(x);
}
# the end"""


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        ("\n\n" + TEXT.replace("\n", "  \n\n").replace(" = ", "\xa0= ")).encode(),
    ],
    ids=["bom", "crlf", "bom-crlf", "cr", "utf-16", "cp1252", "blank"],
)
def test_text_as_editors_save_it(data, tmp_path):
    (tmp_path / "graph.nnef").write_bytes(data)
    np.testing.assert_array_equal(nnef.load(tmp_path).run({"x": X})["y"], X * X)


@pytest.mark.parametrize(
    ("encoding", "ending"),
    [
        ("utf-8", b" caf\xe9"),
        ("utf-8-sig", b" caf\xe9"),
        ("utf-8", b"\x01" * 50),
        ("utf-8", b" caf\xe9 " + b"a\0" * 64),
        ("utf-16", b"x"),
        ("utf-16-be", b""),
        ("utf-32", b""),
    ],
)
def test_names_survive_each_encoding_and_a_damaged_comment(encoding, ending, tmp_path):
    text = TEXT.replace("y = square(x);", 'i"größe" = square(x); y = x;')
    (tmp_path / "graph.nnef").write_bytes(text.encode(encoding) + ending)
    np.testing.assert_array_equal(nnef.load(tmp_path).run({"x": X}, ["größe"])["größe"], X * X)


@pytest.fixture
def saved(tmp_path):
    builder = nnef.GraphBuilder()
    y = builder.call("add", builder.input("x", X.shape), builder.constant(X, "w"))
    nnef.save(builder.build({"y": y}), tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("name", "mode", "top"),
    [
        ("m.tar", "w", "."),
        ("M.TGZ", "w:gz", "model"),
        ("m.nnef.tar.gz", "w:gz", ""),
        ("m", "w:gz", "."),
    ],
)
def test_archives_as_tar_writes_them(name, mode, top, saved, tmp_path):
    (saved / "._w.dat").write_text("what macOS adds")
    with tarfile.open(tmp_path / name, mode) as archive:
        archive.add(saved, top)
    np.testing.assert_array_equal(nnef.load(tmp_path / name).run({"x": X})["y"], 2 * X)


def test_the_graph_file_stands_for_its_folder(saved):
    np.testing.assert_array_equal(nnef.load(str(saved / "graph.nnef")).run({"x": X})["y"], 2 * X)


def test_a_download_cache_of_links(saved, tmp_path):
    (tmp_path / "snapshot").mkdir()
    for file in saved.iterdir():
        (tmp_path / "snapshot" / file.name).symlink_to(file)
    np.testing.assert_array_equal(nnef.load(tmp_path / "snapshot").run({"x": X})["y"], 2 * X)
