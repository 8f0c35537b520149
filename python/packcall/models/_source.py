"""Turning what the caller names into a path or an object that a runtime can open."""

from __future__ import annotations

import errno
import functools
import importlib
import os
import re
from pathlib import Path
from typing import Any

from packcall.models import _hub
from packcall.models._errors import LoadError, suggest
from packcall.models._layout import choose_model_files
from packcall.models._registry import known_suffixes, runtimes

_REFERENCE = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")
_LFS_POINTER = b"version https://git-lfs"


def resolve(source: object, progress: _hub.Progress | None) -> object:
    """Return an existing ``Path``, or the object that ``source`` is or refers to."""
    if isinstance(source, str) and not os.path.exists(source):
        if source.startswith(_hub.SCHEME):
            return _existing(_hub.download(source.removeprefix(_hub.SCHEME), progress))
        if _REFERENCE.fullmatch(source):
            return import_reference(source)
        if _hub.is_plain_name(source) and not _looks_like_a_path(source):
            return _existing(_hub.download(source, progress))
        if not source:
            raise LoadError("expected a path or a name, got an empty string")
    if isinstance(source, (str, os.PathLike)):
        return _existing(Path(source).expanduser())
    return source


def name_of(source: object) -> str:
    """Return what messages call a model."""
    if isinstance(source, str) and not os.path.exists(source):
        return source
    if isinstance(source, (str, os.PathLike)):
        return Path(os.path.abspath(source)).name
    return getattr(source, "__name__", type(source).__name__)


def _looks_like_a_path(text: str) -> bool:
    """A mistyped path must not become a download from whoever owns that name."""
    return text.lower().endswith(known_suffixes()) or os.path.isdir(os.path.dirname(text))


def _existing(path: Path) -> Path:
    if not path.exists():
        siblings = os.listdir(path.parent) if path.parent.is_dir() else []
        reason = f"No model file or folder{suggest(path.name, siblings)}"
        raise FileNotFoundError(errno.ENOENT, reason, str(path))
    if path.is_dir():
        return _model_in(path)
    with path.open("rb") as file:
        start = file.read(len(_LFS_POINTER))
    if not start:
        raise LoadError(f"{path} is empty: copy or download the model again")
    if start == _LFS_POINTER:
        raise LoadError(f"{path} is a Git LFS pointer, not the model: run git lfs pull")
    return path


def _model_in(folder: Path) -> Path:
    if any(runtime.accepts(folder) for runtime in runtimes().values()):
        return folder
    nearby = [*folder.glob("*"), *folder.glob("onnx/*")]
    chosen = choose_model_files([path.relative_to(folder).as_posix() for path in nearby])
    return _existing(folder / chosen[0]) if chosen and chosen[0] else folder


def import_reference(reference: str) -> Any:
    """Return the object that ``module:attribute`` names."""
    if not _REFERENCE.fullmatch(reference):
        raise LoadError(f"expected 'module:attribute', got {reference!r}")
    module_name, attribute = reference.split(":")
    module = importlib.import_module(module_name)
    try:
        return functools.reduce(getattr, attribute.split("."), module)
    except AttributeError as error:
        raise LoadError(
            f"module {module_name!r} has no attribute {attribute!r}"
            f"{suggest(attribute, dir(module))}"
        ) from error
