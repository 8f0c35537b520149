"""Real models, small and large, for the tests of packcall.models."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

AFFINE = """
<ir_version: 8, opset_import: ["": 17]>
affine (float[batch, 2] x, float[batch, 2] shift) => (float[batch, 2] y) {{
    factor = Constant <value = float {{{factor}}}> ()
    scaled = Mul(x, factor)
    y = Add(scaled, shift)
}}
"""


@pytest.fixture
def onnx_file(tmp_path):
    """Save a graph that is written in ONNX's text syntax, with a name for each node.

    Older parsers have no syntax for those names.
    """
    import onnx

    def save(text: str, name: str = "model.onnx") -> Path:
        model = onnx.parser.parse_model(text)
        for node in model.graph.node:
            node.name = f"makes_{node.output[0]}"
        onnx.save(model, tmp_path / name, format="protobuf")
        return tmp_path / name

    return save


@pytest.fixture
def affine(onnx_file):
    """Save a model that computes ``y = factor * x + shift``."""
    return lambda factor=2: onnx_file(AFFINE.format(factor=factor), f"affine{factor}.onnx")


@pytest.fixture(scope="session")
def minilm_path():
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


@pytest.fixture(scope="session")
def tokenize():
    """Turn sentences into MiniLM's feeds."""
    import numpy as np
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.enable_padding()

    def feeds_of(sentences):
        encodings = tokenizer.encode_batch(sentences)
        return {
            "input_ids": np.array([each.ids for each in encodings]),
            "attention_mask": np.array([each.attention_mask for each in encodings]),
            "token_type_ids": np.array([each.type_ids for each in encodings]),
        }

    return feeds_of


@pytest.fixture
def fresh_python(tmp_path):
    """Run code in a process of its own, and return what it printed."""

    def run(code: str, *args, env=None) -> str:
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code), *map(str, args)],
            capture_output=True,
            text=True,
            timeout=300,
            cwd=tmp_path,
            env=env,
        )
        assert done.returncode == 0, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    return run


@pytest.fixture
def nnef_folder(tmp_path):
    """Save a graph that computes ``y = operator(2 * x)`` on any number of rows."""

    def save(operator: str = "relu", extension: str = "") -> Path:
        folder = tmp_path / "graph"
        folder.mkdir()
        (folder / "graph.nnef").write_text(
            f"""version 1.0;
            extension tract_symbol N;
            {extension}
            graph network(x) -> (y) {{
                x = external<scalar>(shape = [N, 2]);
                doubled = mul(x, 2.0);
                y = {operator}(doubled);
            }}"""
        )
        return folder

    return save


@pytest.fixture
def from_java():
    """Run FromJava.java, and return its lines."""

    def run(*arguments):
        source = Path(__file__).with_name("FromJava.java")
        command = [sys.executable, "-m", "packcall", "java", source, *map(str, arguments)]
        return subprocess.check_output(command, text=True, timeout=600).splitlines()

    return run
