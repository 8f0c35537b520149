import io
import json
import os
import struct
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from packcall import nnef
from packcall.nnef import NnefError
from packcall.nnef._tensor_file import encode_tensor

TRACT = "extension tract_registry tract_core;"
VARIABLE = "w = variable(shape = [2, 3], label = '{}'); y = x + w;"
GOOD = encode_tensor(np.ones((2, 3), np.float32))


def test_a_syntax_error_has_its_line_and_column(write_model):
    model = write_model("a = relu(x);\n  y = add(a x);")
    with pytest.raises(
        NnefError, match=r"graph.nnef, line 4, column 13: .*found 'x'.*','"
    ) as error:
        nnef.load(model)
    assert (error.value.line, error.value.column) == (4, 13)


@pytest.mark.parametrize(
    ("header", "body", "message"),
    [
        ("", "y = relu(x)", "line 4, column 1: syntax error: found '}'"),
        ("", "y = x $ x;", r"line 3, column 7: syntax error: found '\$'"),
        ("", "y = pad(x, border = 'a);", "a string that is never closed"),
        ("", "y = Relu(x);", r"'Relu' \(registries searched: nnef\); did you mean 'relu'"),
        (TRACT, "y = warp(x);", r"column 5: unknown operator 'warp'.*searched: tract_core, nnef"),
        ("", "y = tract_core_erf(x);", "add 'extension tract_registry tract_core;'"),
        ("", "y = softmax(x, axis = [1]);", "no parameter 'axis'.*did you mean 'axes'"),
        ("", "y = softmax(x, axes = 1);", r"softmax: argument 'axes' must be integer\[\], not 1"),
        ("", "y = softmax(x, axes = [2]);", "no axis 2 among 2 axes"),
        ("", "y = sum_reduce(x);", r"sum_reduce: argument 'axes' is missing.*axes: integer\[\]"),
        ("", "y = relu(x, x);", "2 arguments are too many"),
        ("", "y = relu(x, x = x);", "'x' is given twice"),
        ("", "y = relu('x');", "must be tensor<scalar>, not 'x'"),
        ("", "y = select(x, x, x);", r"'condition' must be tensor<logical>, not <tensor float32"),
        ("", "y = add(x, [[1.0], []]);", "rows must be of one length"),
        ("", "y = reshape(x, shape = [4]);", r"cannot reshape \[2, 3\] to \[4\]"),
        ("", "y = reshape(x, shape = cast<integer>(x));", "known when the graph is loaded"),
        ("", "y = pad(x, padding = [(1, 1)] * 2, border = 'wrap');", "'border' must be one of"),
        ("", "y = relu(z);", "line 3, column 10: 'z' is not defined"),
        ("", "y = x; y = x;", "'y' is assigned twice"),
        ("", "z = x;", "output 'y' is never assigned"),
        ("", "y = external(shape = [1]);", "must be assigned to one of the graph's inputs"),
        ("", "y, z = relu(x);", "cannot assign"),
        ("", "y = x * scalar(1 / 0);", "cannot compute 1 / 0"),
        ("", "y = x if x > 0.0 else x;", "tensors use select"),
        ("extension tract_registry acme;", "y = x;", r"unknown registry 'acme'.*registries=\["),
        ("extension tract_registry tract_pulse;", "y = x;", "'tract_pulse'.*streaming axes"),
        ("extension tract_pulse_streaming_symbol;", "y = x;", "streaming axes"),
        ("extension VENDOR_magic;", "y = x;", "extension 'VENDOR_magic' is not supported"),
        (TRACT, "y = tract_core_scan(body = 'b');", "'tract_core_scan' is not supported: scans"),
        (TRACT, "y = tract_core_qconv(x);", "'tract_core_qconv' is not supported: quantised"),
        (TRACT, "y = tract_core_cast(x, to = 'QU8(Z:0 S:1)');", "quantised types are not"),
        (TRACT, "y = tract_core_range(0, max_reduce(x, axes = [0, 1]), 1);", "depend on the data"),
    ],
)
def test_bad_graphs(header, body, message, write_model):
    with pytest.raises(NnefError, match=message):
        nnef.load(write_model(body, header=header))


def patched(offset, number):
    return GOOD[:offset] + struct.pack("<I", number) + GOOD[offset + 4 :]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "the tensor file 'w.dat' is missing"),
        (b"", "'w.dat': it is truncated: 0 bytes"),
        (GOOD[:100], "truncated: 100 bytes"),
        (GOOD[:-1], "truncated: the header claims 24 bytes of data, and there are 23"),
        (patched(4, 2**32 - 1), "claims 4,294,967,295 bytes of data, and there are 24"),
        (patched(12, 2**20), r"shape \[1048576, 3\] needs 12,582,912 bytes of data, not 24"),
        (patched(8, 9), "claims 9 axes"),
        (patched(44, 7), "7 bits per item is not supported"),
        (patched(48, 0x54523040), "block-quantised"),
        (GOOD + b"\n", "1 stray bytes"),
        (b"\x93NUMPY" + GOOD, "not an NNEF tensor file"),
        (b"version https://git-lfs", "git lfs pull"),
        (
            encode_tensor(np.ones((3, 2), np.float32)),
            r"declares 'w' as \[2, 3\], its file as \[3, 2\]",
        ),
    ],
    ids=range(13),
)
def test_bad_tensor_files(data, message, write_model):
    model = write_model(VARIABLE.format("w"))
    if data is not None:
        (model / "w.dat").write_bytes(data)
    with pytest.raises(NnefError, match=message):
        nnef.load(model)


@pytest.mark.parametrize(
    "label", ["../secret", "/../secret", "a/../../secret", r"..\\secret", "link"]
)
def test_a_label_cannot_leave_the_folder(label, write_model, tmp_path):
    (tmp_path / "secret.dat").write_bytes(GOOD)
    model = write_model(VARIABLE.format(label))
    (model / "link.dat").symlink_to(tmp_path / "secret.dat")
    with pytest.raises(NnefError, match="leaves the model's folder"):
        nnef.load(model)


def test_an_absolute_label_is_read_inside_the_folder(write_model, tmp_path):
    (tmp_path / "secret.dat").write_bytes(GOOD)
    with pytest.raises(NnefError, match="is missing from the model"):
        nnef.load(write_model(VARIABLE.format(tmp_path / "secret")))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../w.dat", tarfile.REGTYPE),
        ("{}/w.dat", tarfile.REGTYPE),
        ("w.dat", tarfile.SYMTYPE),
        ("w.dat", tarfile.LNKTYPE),
    ],
)
def test_an_archive_entry_cannot_leave_the_folder(name, kind, write_model, tmp_path):
    entry = tarfile.TarInfo(name.format(tmp_path))
    entry.type, entry.linkname = kind, "../secret.dat"
    with tarfile.open(tmp_path / "model.tar", "w") as archive:
        archive.add(write_model("y = x;"), ".")
        archive.addfile(entry, io.BytesIO())
    with pytest.raises(NnefError, match=r"the entry '.*w.dat'.* leaves? the model's folder"):
        nnef.load(tmp_path / "model.tar")


def test_bad_archives_and_paths(write_model, tmp_path):
    path = tmp_path / "model.tgz"
    nnef.save(nnef.load(write_model("y = x + [[1.0]];")), path)
    whole = path.read_bytes()
    huge = tarfile.TarInfo("w.dat")
    huge.size = 9 << 30
    for data, message in [
        (whole[: len(whole) // 2], "damaged"),
        (whole[:-8] + bytes(8), "damaged: CRC"),
        (b"<html>", "not a tar archive"),
        (huge.tobuf(tarfile.GNU_FORMAT), "past the limit"),
    ]:
        path.write_bytes(data)
        with pytest.raises(NnefError, match=message):
            nnef.load(path)
    with pytest.raises(NnefError, match=r"holds no graph\.nnef"):
        nnef.load(tmp_path)
    with pytest.raises(FileNotFoundError, match="no NNEF model at"):
        nnef.load(tmp_path / "absent")


def fragment(body):
    return (
        f"fragment f(x: tensor<scalar>, n: integer = 40) -> (y: tensor<scalar>) {{ y = {body}; }}"
    )


DOUBLING = "a0 = [1];" + "".join(f"a{n + 1} = [a{n}, a{n}];" for n in range(60))
RUNAWAYS = [
    (fragment("f(x)"), "y = f(x);", "fragment 'f' recurses without end"),
    (fragment("1.0 + relu([f(x)][0])"), "y = f(x);", "recurses without end"),
    (fragment("f(f(x, n = n - 1), n = n - 1) if n > 0 else x"), "y = f(x);", "calls itself"),
    ("", "y = " + "(" * 100_000 + "x;", "nested past the limit of 64"),
    ("", "y = " + "-" * 50_000 + "x;", "nested past the limit"),
    ("", "y = " + "x if false else " * 5_000 + "x;", "nested past the limit"),
    ("fragment f(x: scalar" + "[]" * 5_000 + ") -> ();", "y = x;", "nested past the limit"),
    ("", 'y = "' + '\\"' * 200_000, "never closed"),
    ("", "y = x + [0.0] * 99999999999;", "huge array"),
    ("", DOUBLING + "y = x + a60;", "huge array"),
    ("", "y = x * scalar(9 ^ (9 ^ 9));", "cannot compute"),
    ("", "y = x * " + "9" * 10_000 + ";", "does not fit in 64 bits"),
    ("", "y = tile(x, repeats = [99999, 99999]);", "past the limit of 2,147,483,648 elements"),
    ("", "y = unstack(constant(shape = [999999999], value = [0.0]), axis = 0);", "huge array"),
    ("", "y = exp(constant(shape = [2000000000], value = [0.0]));", "loaded"),
]
LOAD_EACH = """
import json, resource, sys
from packcall import nnef

resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
endless = nnef.Registry("endless")
endless.register_fragment("fragment g(x: tensor<scalar>) -> (y: tensor<scalar>) { y = g(-x); }")
for path in sys.argv[1:]:
    try:
        nnef.load(path, [endless])
        print(json.dumps("loaded"))
    except nnef.NnefError as error:
        print(json.dumps(str(error)))
"""
ONE_THREAD = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}


def test_runaways_end_in_a_short_error(write_model):
    cases = [*RUNAWAYS, ("extension tract_registry endless;", "y = g(x);", "'g' recurses without")]
    models = [write_model(body, header=header) for header, body, _ in cases]
    command = [sys.executable, "-c", LOAD_EACH, *models]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=ONE_THREAD)
    assert done.returncode == 0, done.stderr
    for (_, _, expected), line in zip(cases, done.stdout.splitlines(), strict=True):
        assert expected in json.loads(line)
        assert len(line) < 1000


@pytest.mark.parametrize("target", ["graph", "arguments", "tensor", "archive"])
@pytest.mark.slow
def test_fuzzing_finds_only_clear_errors(target):
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), target, "--rounds", "800"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=ONE_THREAD)
    assert done.returncode == 0, done.stdout + done.stderr
    counts = json.loads(done.stdout)
    assert counts["accepted"] > 10
    assert counts["refused"] > 10
