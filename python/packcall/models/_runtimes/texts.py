"""What the sessions with a task share: lists of texts in, and a row out for each."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall.models._errors import LoadError, TensorError
from packcall.models._runtime import BuiltInSession, Form
from packcall.models._tensors import Feed, Fetch

TEXTS, EMBEDDINGS = "texts", "embeddings"
SHARED_OPTIONS = ("prompt", "max_length", "normalize")
"""Those that mean the same on each runtime that embeds."""


def read_settings(folder: Path, name: str) -> Any:
    """A JSON file that a model may lack."""
    return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}


def text_feed(name: str = TEXTS) -> Feed:
    return Feed(name, shape=["batch"], type="string")


def as_list(feeds: dict[str, Any], name: str) -> Form:
    """An array of strings becomes a list, so that batching can join it to other callers'."""
    value = feeds.get(name)
    if isinstance(value, tuple) or hasattr(value, "__array__"):
        value = feeds[name] = np.asarray(value, object).tolist()
    if isinstance(value, str | bytes):
        feeds[name] = [value]
        return Form.ONE
    return Form.ROWS


def checked(texts: Sequence[str | bytes]) -> list[str]:
    """Tokenizers refuse half of a surrogate pair, as a cut Java string has, without saying why."""
    decoded = []
    for row, text in enumerate(texts):
        try:
            decoded.append(text.decode() if isinstance(text, bytes) else text.encode().decode())
        except UnicodeError as error:
            raise TensorError(f"text {row} is not valid Unicode ({error}): clean it") from None
    return decoded


def check_length(max_length: int | None, most: int | None) -> None:
    if max_length is not None and not (type(max_length) is int and 2 < max_length <= (most or 1e9)):
        limit = f"from 3 to {most}" if most else "3 or more"
        raise LoadError(f"max_length={max_length!r}: give a number of tokens, {limit}")


class EmbeddingSession(BuiltInSession):
    task = "embed"

    def __init__(self, width: int) -> None:
        self.inputs = [text_feed()]
        self.outputs = [Fetch(EMBEDDINGS, shape=["batch", width], type="float32")]
        self.width = width

    def arrange(self, feeds: dict[str, Any]) -> Form:
        return as_list(feeds, TEXTS)
