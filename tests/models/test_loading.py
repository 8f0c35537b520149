"""Where models come from, and how a runtime is found."""

import ast
import os
import pickle

import numpy as np
import pytest

from packcall.models import LoadError, load, register_runtime

PLUG_IN = """
from packcall.models import Feed, Fetch, Runtime, Session

class Times(Session):
    inputs = [Feed("x", type="int64")]
    outputs = [Fetch("y")]

    def __init__(self, factor):
        self.factor = factor

    def run(self, feeds, fetches):
        return {"y": feeds["x"] * self.factor}

class TimesRuntime(Runtime):
    name = "times"
    suffixes = (".times",)

    def open(self, source, *, extra=0):
        return Times(int(source.read_text()) + extra)
"""


def test_a_runtime_from_an_entry_point(tmp_path, fresh_python):
    (tmp_path / "times.py").write_text(PLUG_IN)
    (tmp_path / "seven.times").write_text("7")
    metadata = tmp_path / "times-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: times\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[packcall.runtimes]\nbroken = absent:Runtime\ntimes = times:TimesRuntime\n"
    )
    code = """
        import warnings
        from packcall.models import load
        with warnings.catch_warnings(record=True) as caught:
            model = load("seven.times", extra=1)
        print(model.runtime, model([1, 2]), "absent:Runtime" in str(caught[0].message))
    """
    assert fresh_python(code) == "times [ 8 16] True\n"


def test_a_registered_runtime(tmp_path, fresh_python):
    (tmp_path / "three.txt").write_text("3")
    code = """
from packcall.models import load, register_runtime
register_runtime(TimesRuntime())
print(load("three.txt", runtime="times")([2]))
try:
    register_runtime(TimesRuntime())
except ValueError as error:
    print(error)
"""
    assert fresh_python(PLUG_IN + code) == (
        "[6]\na runtime named 'times' exists: pass override=True\n"
    )
    with pytest.raises(TypeError, match="expected a Runtime instance"):
        register_runtime(object())


def test_a_missing_runtime_names_its_extra(tmp_path, fresh_python):
    code = """
        import sys
        from pathlib import Path
        for name in ("onnxruntime", "torch", "sklearn", "tvm", "huggingface_hub", "google"):
            sys.modules[name] = None
        from packcall.models import Signature, load
        assert load(lambda x: x + 1)(1) == 2
        for file in ("m.onnx", "m.pt2", "m.skops", "m.so", "m.pbtxt"):
            Path(file).write_text("fetch {}")
        for source in ("m.onnx", "m.pt2", "m.skops", "m.so", "owner/name", "m.pbtxt"):
            try:
                (Signature.read if source == "m.pbtxt" else load)(source)
            except ModuleNotFoundError as error:
                print(str(error).split("[")[1].split("]")[0])
    """
    extras = fresh_python(code).split()
    assert extras == ["onnx", "torch", "sklearn", "tvm-runtime", "hub", "models"]


@pytest.mark.slow
def test_a_hugging_face_name_reports_progress_and_then_loads_offline(tmp_path, fresh_python):
    name = "hf://Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx"
    env = os.environ | {"HF_HUB_CACHE": str(tmp_path / "cache")}
    code = """
        import sys
        from packcall.models import load
        reports = []
        model = load(sys.argv[1], progress=lambda done, total: reports.append((done, total)))
        print(model.signature.fetches[0].key, reports, sep="\\n")
    """
    fetch, reports = fresh_python(code, name, env=env).splitlines()
    done, totals = zip(*ast.literal_eval(reports), strict=True)
    size = next((tmp_path / "cache").rglob("model_quantized.onnx")).stat().st_size
    assert fetch == "last_hidden_state"
    assert set(totals) == {size}
    assert done[0] == 0 < done[1] < done[-1] == size
    assert sorted(done) == list(done)

    offline = fresh_python(code, name, env=env | {"HF_HUB_OFFLINE": "1"})
    assert offline.startswith("last_hidden_state")


def test_an_unreachable_name_says_what_to_check(tmp_path, fresh_python):
    code = """
        from packcall.models import LoadError, load
        try:
            load("owner/name")
        except LoadError as error:
            print(error)
    """
    message = fresh_python(code, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert message.startswith("'owner/name' is not a file here, and Hugging Face did not give it")


@pytest.mark.slow
def test_a_wrong_file_in_a_repository_suggests_a_near_one():
    with pytest.raises(LoadError, match=r"no file 'model.onnx' \(did you mean 'onnx/model.onnx'"):
        load("hf://Xenova/all-MiniLM-L6-v2/model.onnx")


def test_a_mistyped_path_is_not_taken_for_a_name(affine, tmp_path, monkeypatch):
    affine()
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(FileNotFoundError, match=r"did you mean 'affine2\.onnx'"):
        load(f"{tmp_path.name}/affine2")
    with pytest.raises(FileNotFoundError, match=r"absent/model\.onnx"):
        load("absent/model.onnx")


def test_a_folder_with_one_model_and_any_letter_case(affine, tmp_path):
    path = affine().rename(tmp_path / "Affine.ONNX")
    for source in (path, tmp_path):
        assert load(source)([[1, 2]], np.zeros((1, 2), "f4")).tolist() == [[2, 4]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.onnx", b"", "is empty"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\n", "run git lfs pull"),
        ("m.onnx", pickle.dumps([]), "It is a pickle: load it with runtime='sklearn' or"),
        ("m.onnx", b"tree\nversion=v4", "It is a LightGBM model: load it with runtime='lightgbm'"),
        ("m.onnx", b"<!DOCTYPE html>", "It is XML or a web page"),
        ("m.json", b'{"a": 1}', "It is JSON, but no XGBoost model"),
        ("m.gguf", b"GGUF\3", "It is a GGUF model: export"),
        ("m.h5", b"data", r"no runtime recognises .*m\.h5: expected a file ending in \.onnx"),
    ],
)
def test_files_that_are_not_models(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LoadError, match=message):
        load(tmp_path / name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runtime": "onx"}, r"unknown runtime 'onx' \(did you mean 'onnx'"),
        ({"thread": 1}, r"unknown option 'thread' \(did you mean 'threads'"),
        ({"threads": 0}, "threads=0: give 1 or more"),
        ({"providers": ["Absent"]}, "provider 'Absent' is not available.*'CPUExecutionProvider'"),
    ],
)
def test_wrong_options(affine, options, message):
    with pytest.raises(LoadError, match=message):
        load(affine(), **options)
