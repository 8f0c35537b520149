"""Turns sentences into unit vectors with all-MiniLM-L6-v2 on ONNX Runtime."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384
MAX_TOKENS = 256
BATCH_SIZE = 8


@cache
def _load() -> tuple[Tokenizer, onnxruntime.InferenceSession]:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the service's request threads supply the parallelism
    weights = hf_hub_download(MODEL, "onnx/model.onnx")
    return tokenizer, onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])


def _embed_batch(texts: Sequence[str]) -> NDArray[np.float32]:
    tokenizer, session = _load()
    encodings = tokenizer.encode_batch(texts)
    ids = np.array([encoding.ids for encoding in encodings], np.int64)
    mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
    feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    (states,) = session.run(["last_hidden_state"], feeds)
    sums = (states * mask[..., None].astype(np.float32)).sum(axis=1)
    vectors: NDArray[np.float32] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return vectors


def embed(
    texts: Sequence[str], progress: Callable[[int, int], object] | None = None
) -> NDArray[np.float32]:
    """Return one row for each text, calling `progress(done, total)` after every batch."""
    vectors = np.empty((len(texts), WIDTH), np.float32)
    for start in range(0, len(texts), BATCH_SIZE):
        end = min(start + BATCH_SIZE, len(texts))
        vectors[start:end] = _embed_batch(texts[start:end])
        if progress is not None:
            progress(end, len(texts))
    return vectors
