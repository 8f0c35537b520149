"""Signatures read and write tf2xla's binary and text forms."""

import codecs
import contextlib
import io
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from packcall.models import (
    DataType,
    Feed,
    Fetch,
    Signature,
    SignatureError,
    TensorId,
    TensorShape,
    Variable,
)

PUBLIC_CONFIGS = Path(__file__).parents[2] / ".." / "shared" / "data" / "tf2xla"
quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)

TEXT = """\
# Café scores.
feed {
  id { node_name: "Pixels#1" }
  shape { dim { size: -1 } dim { size: 3 } }
  type: DT_FLOAT
}
fetch {
  id { node_name: "top" output_index: 1 }
  name: "größe"
}
"""
PARSED = Signature(
    [Feed("Pixels#1", shape=[-1, 3], type=DataType.DT_FLOAT)], [Fetch(TensorId("top", 1), "größe")]
)

int64 = st.integers(-(2**63), 2**63 - 1)
names = st.text(max_size=8)
ids = st.builds(TensorId, names, int64)
shapes = st.builds(
    lambda dims, unknown: TensorShape([d[0] for d in dims], [d[1] for d in dims], unknown),
    st.lists(st.tuples(int64, names), max_size=3),
    st.booleans(),
)
types = st.sampled_from(DataType) | st.integers(-(2**31), 2**31 - 1)
fields = (st.none() | ids, names, st.none() | shapes, types)
signatures = st.builds(
    Signature,
    st.lists(st.builds(Feed, *fields), max_size=2),
    st.lists(st.builds(Fetch, *fields), max_size=2),
    st.lists(st.builds(Variable, names, *fields[1:], st.booleans()), max_size=2),
)


def test_binary_form_matches_tf2xla():
    fetch = Fetch(TensorId("y", 1), "p", [2, -1], DataType.DT_FLOAT)
    shape = "1112020802120b08ffffffffffffffffff01"
    assert fetch.encode().hex() == f"0a050a017910011201701a{shape}2001"
    assert fetch.encoded_len() == 31
    # A feed numbers its shape and name the other way round.
    feed = Feed(TensorId("y", 1), "p", [2, -1], DataType.DT_FLOAT)
    assert feed.encode().hex() == f"0a050a0179100112{shape}1a01702001"
    variable = Variable("v", "n", [], "int32", readonly=True)
    assert Signature([Feed()], [Fetch()], [variable]).encode().hex() == (
        "0a0012001a0c0a017612016e1a0020032801"
    )


def test_defaults_clear_and_equality():
    fetch = Fetch()
    assert (fetch.id, fetch.name, fetch.shape, fetch.type) == (None, "", None, DataType.DT_INVALID)
    assert fetch.encode() == b""
    assert Fetch(shape=[]) != fetch != Fetch(TensorId())
    assert fetch != Feed()
    full = Fetch("y", "p", [1], "int64")
    full.clear()
    assert full == fetch


def test_an_invalid_enum_value_reads_as_the_default_and_is_kept():
    fetch = Fetch.decode(bytes.fromhex("20e707"))
    assert (fetch.type, fetch.type_number) == (DataType.DT_INVALID, 999)
    assert fetch.encode().hex() == "20e707"
    fetch.set_type(DataType.DT_BOOL)
    assert fetch.encode().hex() == "200a"


@pytest.mark.parametrize("spelling", ["float32", "DT_FLOAT", "dt_float", np.float32, 1])
def test_types_by_any_name(spelling):
    assert Feed(type=spelling).type is DataType.DT_FLOAT


def test_a_reference_type_holds_the_same_elements():
    assert (DataType(109).name, DataType(109).dtype_name) == ("DT_INT64_REF", "int64")


def test_clones_are_independent():
    copy, target = PARSED.clone(), Signature()
    target.clone_from(copy)
    copy.feeds[0].id.node_name = "other"
    assert target == PARSED != copy


def test_merge_overwrites_scalars_and_appends_lists():
    fetch = Fetch(TensorId("y", 1), "p", [2])
    fetch.merge(Fetch("z", shape=[3], type="bool").encode())
    assert fetch == Fetch(TensorId("z", 1), "p", [2, 3], "bool")
    with pytest.raises(SignatureError, match="truncated"):
        fetch.merge(Fetch(name="changed", shape=[1]).encode()[:-1])
    assert fetch.name == "p"


def test_length_delimited_messages_follow_each_other():
    first, second = Fetch("a" * 200), Fetch(name="b")
    data = first.encode_length_delimited() + second.encode_length_delimited()
    assert data[:2] == bytes([206, 1])
    assert Fetch.decode_length_delimited(data) == first
    stream = io.BytesIO(data)
    merged = Fetch.decode_length_delimited(stream)
    merged.merge_length_delimited(stream)
    assert merged == Fetch("a" * 200, "b")
    assert stream.read() == b""


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "ends before a length"),
        (b"\x05ab", "expected 5 bytes, got 2"),
        (b"\xff" * 11, "longer than 10 bytes"),
        (b"\xff\xff\xff\xff\x0f", "up to 1048576 bytes"),
    ],
)
def test_bad_length_delimiters(data, message):
    with pytest.raises(SignatureError, match=message):
        Fetch.decode_length_delimited(data)


@quick
@given(signatures)
def test_every_form_round_trips(signature):
    assert Signature.decode(signature.encode()) == signature
    assert Signature.decode_length_delimited(signature.encode_length_delimited()) == signature
    assert Signature.from_text(signature.to_text()) == signature
    assert signature.encoded_len() == len(signature.encode())


@quick
@given(st.integers(0, 50), st.binary(max_size=3))
def test_damaged_binary_is_refused_or_reads_consistently(position, damage):
    data = PARSED.encode()
    with contextlib.suppress(SignatureError):
        read = Signature.decode(data[:position] + damage + data[position + 1 :])
        assert Signature.decode(read.encode()) == read


@quick
@given(st.integers(0, len(TEXT)), st.text("{}[]<>:;,\"'\\-x9. \né", max_size=3))
def test_damaged_text_is_refused_with_a_position(position, damage):
    try:
        read = Signature.from_text(TEXT[:position] + damage + TEXT[position + 1 :])
    except SignatureError as error:
        assert re.match(r"line \d+, column \d+: \S", str(error))
    else:
        assert Signature.from_text(read.to_text()) == read


SAVED_FORMS = {
    "clean": TEXT.encode(),
    "bom": codecs.BOM_UTF8 + TEXT.encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "utf-16-unmarked": TEXT.encode("utf-16-le"),
    "utf-16-be-unmarked": TEXT.encode("utf-16-be"),
    "utf-16-unmarked-blank-line": f"\n{TEXT}".encode("utf-16-le"),
    "utf-16-unmarked-rule": f"# {'═' * 70}\n{TEXT}".encode("utf-16-le"),
    "utf-16-be-unmarked-japanese": f"# {'入力と出力' * 400}\n{TEXT}".encode("utf-16-be"),
    "windows-1252-nul-in-comment": f"# a\0b\n{TEXT}".encode("cp1252"),
    "utf-32-be": codecs.BOM_UTF32_BE + TEXT.encode("utf-32-be"),
    "utf-32": TEXT.encode("utf-32"),
    "windows-1252": TEXT.encode("cp1252"),
    "windows-1252-dos-end": TEXT.encode("cp1252") + b"\x1a",
    "shift-jis-comment": TEXT.encode("cp1252") + "# 入力、出力。".encode("shift_jis"),
    "control-characters-in-comment": TEXT.encode() + b"# " + b"\x01" * 50,
    "blank-lines": ("\n\n" + TEXT.replace("\n", " \t\n\n")).encode(),
    "comments": TEXT.replace("{\n", "{ # it's \"open\n // too\n").encode(),
    "letter-case": TEXT.replace("feed", "FEED").replace("DT_FLOAT", "dt_float").encode(),
    "no-break-spaces": TEXT.replace("  ", "\xa0\xa0").encode(),
    "dos-end": TEXT.encode() + b"\x1a",
    "binary": PARSED.encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_read_alike_however_they_were_saved(form, tmp_path):
    (tmp_path / "signature").write_bytes(SAVED_FORMS[form])
    assert Signature.read(tmp_path / "signature") == PARSED


def test_a_file_that_belies_its_bom_is_refused(tmp_path):
    (tmp_path / "signature").write_bytes(codecs.BOM_UTF8 + TEXT.encode("cp1252"))
    with pytest.raises(SignatureError, match=r"not valid UTF-8.* save it again"):
        Signature.read(tmp_path / "signature")


def test_the_suffix_chooses_the_written_form(tmp_path):
    PARSED.write(tmp_path / "s.PB")
    PARSED.write(tmp_path / "s.pbtxt")
    assert (tmp_path / "s.PB").read_bytes() == PARSED.encode()
    assert (tmp_path / "s.pbtxt").read_text("utf-8").endswith('  name: "größe"\n}\n')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("size: 3", "size: three"), r"line 4, column 40: .*three"),
        (TEXT.replace("shape", "shap"), r"line 4, column 3: Feed has no field 'shap' \(did you"),
        (TEXT.replace("DT_FLOAT", "float32"), r"line 5, column 9: .*did you mean 'DT_FLOAT'"),
        (TEXT[:-2], r'line 9, column \d+: Expected "}"'),
        ("feed { shape { dim { " * 10_000, "line 1, column 22"),
        (TEXT.replace("top", "t\0p"), "line 8, column 21: .* control character"),
        ("", "at least one fetch"),
        (TEXT + TEXT, "duplicate feed name 'Pixels#1', in feed 1 and feed 2"),
        (TEXT + 'fetch { id { node_name: "größe" } }', "duplicate fetch name 'größe'"),
        ('fetch { name: "y" }', r"fetch 1 \('y'\): .* got no node name"),
        (TEXT.replace("index: 1", "index: -1"), "output_index of 0 or more, got -1"),
        (TEXT.replace("size: 3", "size: -2"), r"got \[-1, -2\]"),
        (TEXT.replace("shape {", "shape { unknown_rank: true"), "got both"),
        ("#" * 2**21, "up to 1048576 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_malformed_files_say_where_and_why(text, message, tmp_path):
    (tmp_path / "s.pbtxt").write_bytes(text.replace("\n", "\r\n").encode())
    with pytest.raises(SignatureError, match=rf"s\.pbtxt: .*{message}"):
        Signature.read(tmp_path / "s.pbtxt")


@pytest.mark.skipif(not PUBLIC_CONFIGS.is_dir(), reason="TensorFlow's config files are absent")
@pytest.mark.slow
def test_tensorflows_own_configs(tmp_path):
    configs = {path.name: path for path in PUBLIC_CONFIGS.glob("*.pbtxt")}
    assert len(configs) == 12
    for path in configs.values():
        signature = Signature.read(path)
        written = re.sub(r"#.*|\s", "", path.read_text())
        assert sorted(re.sub(r"\s", "", signature.to_text())) == sorted(written)
        signature.write(tmp_path / "config.pb")
        assert Signature.read(tmp_path / "config.pb") == signature
    third = Signature.read(configs["test_graph_tfunknownop3.config.pbtxt"]).feeds[2]
    assert third == Feed(TensorId("z", 1), shape=[1], type="int32")
    assert Signature.read(configs["test_graph_tfcond.config.pbtxt"]).feeds[0].shape == TensorShape()


def test_tensorflows_names_stay_free_in_the_default_pool():
    from google.protobuf import descriptor_pool

    assert PARSED.encode()
    with pytest.raises(KeyError):
        descriptor_pool.Default().FindMessageTypeByName("tensorflow.tf2xla.Config")
