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
from packcall.models._formats import format_of
from packcall.models._layout import choose_model_files
from packcall.models._registry import known_suffixes, runtimes

_REFERENCE = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")
_LFS_POINTER = b"version https://git-lfs"


def resolve(
    source: object, progress: _hub.Progress | None, task: object, runtime: str | None
) -> object:
    """Return an existing ``Path``, or the object that ``source`` is or refers to."""
    runtime = runtime and runtime.lower()
    if isinstance(source, str) and not os.path.exists(source):
        if _REFERENCE.fullmatch(source):
            return import_reference(source)
        is_name = _hub.is_plain_name(source) and not _looks_like_a_path(source)
        if is_name or source.startswith(_hub.SCHEME):
            path = _hub.download(source, progress, task, runtime)
            return path if path.is_dir() else _existing(path)
        if not source:
            raise LoadError("expected a path or a name, got an empty string")
    if isinstance(source, (str, os.PathLike)):
        path = Path(source).expanduser()
        return _model_in(path, task, runtime) if path.is_dir() else _existing(path)
    return source


def name_of(source: object) -> str:
    """Return what messages call a model."""
    if isinstance(source, str) and not os.path.exists(source):
        return str(source)
    if isinstance(source, (str, os.PathLike)):
        return Path(os.path.abspath(source)).name
    return getattr(source, "__name__", type(source).__name__)


def stamp_of(source: object) -> str | None:
    """Changes when a model's file does, or one at the top of its folder."""
    if not isinstance(source, Path):
        return None
    files = sorted(source.iterdir()) if source.is_dir() else [source]
    return str([(it.st_size, it.st_mtime_ns) for it in map(Path.stat, filter(Path.is_file, files))])


def _looks_like_a_path(text: str) -> bool:
    """A mistyped path must not become a download from whoever owns that name."""
    endings = (*known_suffixes(), ".json", ".txt")
    return text.lower().endswith(endings) or os.path.isdir(os.path.dirname(text))


def _existing(path: Path) -> Path:
    if not path.exists():
        siblings = os.listdir(path.parent) if path.parent.is_dir() else []
        reason = f"No model file or folder{suggest(path.name, siblings)}"
        raise FileNotFoundError(errno.ENOENT, reason, str(path))
    with path.open("rb") as file:
        start = file.read(len(_LFS_POINTER))
    if not start:
        raise LoadError(f"{path} is empty: copy or download the model again")
    if start == _LFS_POINTER:
        raise LoadError(f"{path} is a Git LFS pointer, not the model: run git lfs pull")
    return path


def _model_in(folder: Path, task: object, runtime: str | None) -> Path:
    if runtime != "onnx" and any(each.accepts(folder) for each in runtimes().values()):
        return folder
    nearby = [path for path in _nearby(folder) if path.is_file()]
    listed = [path.relative_to(folder).as_posix() for path in nearby]
    if chosen := choose_model_files(listed, task, runtime):
        return _existing(folder / chosen[0]) if chosen[0] else folder
    trees = [name for name in listed if format_of(folder / name).runtime in ("xgboost", "lightgbm")]
    return folder / trees[0] if len(trees) == 1 else folder


def _nearby(folder: Path) -> list[Path]:
    return [path for pattern in ("*", "onnx/*", "[0-9]_*/*") for path in folder.glob(pattern)]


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
