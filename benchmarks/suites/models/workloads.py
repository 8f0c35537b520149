"""The models and requests that ModelBench.java times, with answers from the runtimes themselves."""

import functools
import mmap
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

STATES = "last_hidden_state"
LENGTHS = {"equal": [12] * 16, "mixed": np.random.default_rng(0).integers(4, 65, 128).tolist()}

_digits, _labels = load_digits(return_X_y=True)
forest = RandomForestClassifier(random_state=0).fit(_digits, _labels)
_minilm = onnxruntime.InferenceSession(
    hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    providers=["CPUExecutionProvider"],
)


def double(x: NDArray[np.float32]) -> NDArray[np.float32]:
    return 2 * x


@functools.cache
def requests(name: str) -> list[tuple[dict[str, Any], str, float]]:
    """Return each request's feeds, its fetch, and the first value of its result."""
    if name == "forest":
        rows = [_digits[i : i + 1] for i in range(32)]
        return [({"X": row}, "predict", float(forest.predict(row)[0])) for row in rows]
    if name == "memory":
        return [({"x": np.full((1, 384), i, np.float32)}, "output", 2.0 * i) for i in range(16)]
    random = np.random.default_rng(1)
    made = []
    for length in LENGTHS[name]:
        ids = random.integers(1000, 30000, (1, length))
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        made.append((feeds, STATES, float(_minilm.run([STATES], feeds)[0].flat[0])))
    return made


def plain_loop() -> None:
    """Do what the Java loop does, on ONNX Runtime directly."""
    for feeds, fetch, expected in requests("equal"):
        assert abs(_minilm.run([fetch], feeds)[0].flat[0] - expected) < 1e-3


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
