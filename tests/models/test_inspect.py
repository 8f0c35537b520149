"""The command ``packcall inspect``."""

import argparse
import pickle
import sys

import pytest

from packcall._cli import inspect
from packcall.models import Signature, load


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Run the command, and return its exit status, output and error output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        parser = argparse.ArgumentParser()
        inspect.configure(parser)
        return inspect.run(parser.parse_args(map(str, arguments))), *capsys.readouterr()

    return run


@pytest.mark.slow
def test_a_table_of_minilm(command):
    assert command("Xenova/all-MiniLM-L6-v2")[:2] == (
        0,
        """\
Xenova/all-MiniLM-L6-v2, on the onnx runtime

       name               type     shape
feed   input_ids          int64    [batch_size, sequence_length]
feed   attention_mask     int64    [batch_size, sequence_length]
feed   token_type_ids     int64    [batch_size, sequence_length]
fetch  last_hidden_state  float32  [batch_size, sequence_length, 384]
""",
    )


def test_a_signature_to_edit_and_apply(command, affine, tmp_path):
    text = command(affine(), "--pbtxt")[1]
    assert Signature.from_text(text) == load(affine()).signature
    assert "scaled" in command(affine(), "--tensors")[1].splitlines()
    (tmp_path / "s.pbtxt").write_text(text + 'fetch { id { node_name: "scaled" } name: "größe" }')
    table = command(affine(), "--signature", "s.pbtxt")[1]
    assert table.splitlines()[-1].split() == ["fetch", "größe", "scaled", "any", "any"]


def test_a_function_in_the_current_folder(command, tmp_path):
    (tmp_path / "inspected_module.py").write_text("def shout(texts: list[str]) -> list[str]: ...")
    assert "feed   texts   string  [-1]\n" in command("inspected_module:shout")[1]


@pytest.mark.slow
def test_options_reach_the_runtime(command, tmp_path):
    from sklearn.preprocessing import StandardScaler

    (tmp_path / "m.pkl").write_bytes(pickle.dumps(StandardScaler().fit([[1, 2, 3]])))
    assert command("m.pkl", "--option", "allow_pickle=False")[0] == 1
    assert "[-1, 3]" in command("m.pkl", "--option", "allow_pickle=True")[1]


def test_a_drawing_of_an_nnef_graph(command, nnef_folder, affine):
    status, drawing, _ = command(nnef_folder(), "--dot")
    assert (status, drawing.split()[0]) == (0, "digraph")
    assert "doubled" in drawing
    assert "--dot draws NNEF graphs" in command(affine(), "--dot")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.onnx"], "No model file or folder"),
        (["absent_module:f"], "No module named 'absent_module'"),
        (["math:sqrt", "--signature", "bad.pbtxt"], "bad.pbtxt: line 1, column 1"),
        (["math:sqrt", "--option", "batching=1"], "batching"),
    ],
)
def test_a_mistake_is_one_line(command, tmp_path, arguments, message):
    (tmp_path / "bad.pbtxt").write_text("food {}")
    status, output, error = command(*arguments)
    assert (status, output, error.count("\n")) == (1, "", 1)
    assert message in error
