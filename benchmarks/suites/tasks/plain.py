"""The work of TaskBench.java, as a Python program with no packcall would do it."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

NAME = "Xenova/all-MiniLM-L6-v2"
TEXTS = (Path(__file__).parents[3] / "examples/search/documents.txt").read_text().splitlines()
graph_file, tokenizer_file = (
    hf_hub_download(NAME, f) for f in ("onnx/model.onnx", "tokenizer.json")
)

_tokenizer = Tokenizer.from_file(tokenizer_file)
_tokenizer.enable_truncation(256)
_tokenizer.no_padding()
_options = onnxruntime.SessionOptions()
_options.intra_op_num_threads = 1
_session = onnxruntime.InferenceSession(graph_file, _options)
_threads = ThreadPoolExecutor(16)


def embed(text: str) -> Any:
    """Gives a unit vector."""
    ids = np.array([_tokenizer.encode(text).ids])
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    total = _session.run(None, feeds)[0][0].sum(axis=0)
    return total / np.linalg.norm(total)


def embed_all(texts: list[str], is_threaded: bool) -> float:
    """Gives the sum of the vectors' first values."""
    return sum(float(vector[0]) for vector in (_threads.map if is_threaded else map)(embed, texts))


_chance = np.random.default_rng(0)
_frame = pd.DataFrame(_chance.random((10_000, 5)), columns=list("abcde")).assign(
    count=_chance.integers(0, 99, 10_000),
    is_new=_chance.random(10_000) < 0.5,
    city=pd.Categorical(_chance.choice(["bern", "oslo", "rome"], 10_000)),
)
_target = _frame.iloc[:, :7].sum(axis=1) * _frame.a + _frame.city.cat.codes
_booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(_frame, _target), 100)
_folder = tempfile.TemporaryDirectory()
_booster.save_model(trees_file := f"{_folder.name}/trees.txt")


def rows() -> pd.DataFrame:
    """Gives what Java makes its records of."""
    return _frame


def predict() -> float:
    """Gives the sum of the predictions."""
    return float(_booster.predict(_frame, num_threads=1).sum())
