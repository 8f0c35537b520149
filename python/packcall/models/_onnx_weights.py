"""The files in which an ONNX model keeps weights outside its graph."""

from __future__ import annotations

import mmap
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packcall._core.extras import import_optional


def read_graph(path: Path) -> Any:
    onnx = import_optional("onnx", "onnx", "looking inside an ONNX model")
    return onnx.load(path, format="protobuf", load_external_data=False)


def weight_files(path: Path, name: str) -> set[str]:
    """Their names, in the repository where the model has this name."""
    if not name.lower().endswith(".onnx") or not path.stat().st_size:
        return set()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(b"location") < 0:  # far quicker than parsing
            return set()
    entries = _locations(read_graph(path))
    return {posixpath.normpath(posixpath.join(name, "..", entry.value)) for entry in entries}


def follow_links(model: Any, folder: Path) -> str:
    """Point the graph at the files themselves, and return the folder that holds them all.

    Hugging Face's cache has links, which ONNX Runtime refuses to follow for a graph in memory.
    """
    entries = list(_locations(model))
    targets = [(folder / entry.value).resolve() for entry in entries]
    common: str = os.path.commonpath([target.parent for target in targets] or [folder])
    for entry, target in zip(entries, targets, strict=True):
        entry.value = os.path.relpath(target, common)
    return common


def _locations(message: Any) -> Iterator[Any]:
    """Tensors are also found in attributes, subgraphs and functions."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield from (entry for entry in message.external_data if entry.key == "location")
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(part)
