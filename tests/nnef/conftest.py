import itertools
import json
import os
import select
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent


class Oracle:
    """A client of oracle_server.py, which it starts again after a crash."""

    def __init__(self, scratch):
        self._arrays = scratch / "arrays.npz"
        self._process = None

    def __call__(self, action, model, inputs=()):
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, HERE / "oracle_server.py"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={**os.environ, "RUST_BACKTRACE": "0"},
            )
        np.savez(self._arrays, *inputs)
        print(json.dumps([action, str(model), str(self._arrays)]), file=self._process.stdin)
        self._process.stdin.flush()
        is_ready = select.select([self._process.stdout], [], [], 300)[0]
        reply = self._process.stdout.readline() if is_ready else ""
        if not reply:
            self.close()
            raise RuntimeError(f"{action} crashed or hung on {model}")
        if error := json.loads(reply):
            raise RuntimeError(f"{action} refused {model}: {error}")
        with np.load(self._arrays) as stored:
            return [stored[name] for name in stored.files]

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None


@pytest.fixture(scope="session")
def oracle(tmp_path_factory):
    client = Oracle(tmp_path_factory.mktemp("oracle"))
    yield client
    client.close()


@pytest.fixture
def write_model(tmp_path):
    """Write a model folder around `body`, with an input "x" unless `inputs` says otherwise."""
    numbers = itertools.count()

    def write(body, *, header="", inputs=None, outputs="y"):
        folder = tmp_path / f"model{next(numbers)}"
        folder.mkdir()
        inputs = {"x": "external<scalar>(shape = [2, 3])"} if inputs is None else inputs
        externals = " ".join(f"{name} = {call};" for name, call in inputs.items())
        (folder / "graph.nnef").write_text(
            f"version 1.0; {header}\ngraph g({', '.join(inputs)}) -> ({outputs}) {{ {externals}\n"
            f"{body}\n}}\n"
        )
        return folder

    return write


@pytest.fixture(scope="session")
def public_models():
    folder = HERE.parents[2] / "shared" / "data" / "nnef"
    if not folder.is_dir():
        pytest.skip("the public NNEF models are not beside this checkout, in ../shared/data/nnef")
    return folder
