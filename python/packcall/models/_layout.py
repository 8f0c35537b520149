"""Finding the model among the files of a folder or a repository."""

from __future__ import annotations

import re
from collections.abc import Sequence

_USUAL_ONNX_FILES = ("model.onnx", "onnx/model.onnx")
_WEIGHTS = r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?"
# A sentence-transformers model has a numbered folder for each of its modules.
_MODULE = r"(\d+_\w+/|(query|document)_\d+_\w+/)*"
_SETTINGS = re.compile(
    rf"{_MODULE}[\w.-]*(config|token|vocab|merges|modules|template|piece|normalizer|bpe|source|"
    r"target)[\w.-]*\.(json|txt|model|jinja|spm|codes|tiktoken)"
)


def choose_model_files(
    files: Sequence[str], task: object = None, runtime: str | None = None, *, are_all: bool = True
) -> tuple[str, list[str]] | None:
    """Return what to open and the files that it needs, or None if that is not clear.

    Only formats that hold no code are chosen. An empty target is the folder itself. Unless the
    files `are_all` that there are, being the only one of its kind among them says nothing.
    """
    weights = [file for file in files if re.fullmatch((_MODULE if task else "") + _WEIGHTS, file)]
    has_weights = weights and ("config.json" in files or (task and "modules.json" in files))
    onnx = next((usual for usual in _USUAL_ONNX_FILES if usual in files), None)
    prefers_weights = runtime != "onnx" and (task or runtime == "torch")
    if has_weights and (prefers_weights or not (onnx or runtime == "onnx")):
        return "", [*(settings_among(files) if task else ["config.json"]), *weights]
    for suffix in (".onnx", ".skops", ".ort", ".ubj") if are_all and not onnx else ():
        matches = [file for file in files if file.lower().endswith(suffix)]
        if len(matches) == 1:
            return with_settings(matches[0], files, task)
    return with_settings(onnx, files, task) if onnx else None


def with_settings(model: str, files: Sequence[str], task: object) -> tuple[str, list[str]]:
    """A task also needs the tokenizer, and whatever else tells how to use the model."""
    return model, [*(settings_among(files) if task else ()), model]


def settings_among(files: Sequence[str]) -> list[str]:
    return list(filter(_SETTINGS.fullmatch, files))
