"""Finding the model among the files of a folder or a repository."""

from __future__ import annotations

from collections.abc import Sequence

_USUAL_ONNX_FILES = ("model.onnx", "onnx/model.onnx")


def choose_model_files(files: Sequence[str]) -> tuple[str, list[str]] | None:
    """Return what to open and the files that it needs, or None if that is not clear.

    Only formats that hold no code are chosen. An empty target is the folder itself.
    """
    for usual in _USUAL_ONNX_FILES:
        if usual in files:
            return usual, with_companions(usual, files)
    weights = [file for file in files if file.startswith("model") and ".safetensors" in file]
    if weights and "config.json" in files:
        return "", ["config.json", *weights]
    for suffix in (".onnx", ".skops"):
        matches = [file for file in files if file.lower().endswith(suffix)]
        if len(matches) == 1:
            return matches[0], with_companions(matches[0], files)
    return None


def with_companions(model: str, files: Sequence[str]) -> list[str]:
    """Add the files in which a large ONNX model keeps its weights."""
    return [model, *(file for file in files if file.startswith((f"{model}_data", f"{model}.data")))]
