"""Saves a graph to a folder or an archive, so that a failure leaves what was there before."""

from __future__ import annotations

import contextlib
import io
import os
import re
import shutil
import tarfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from ._errors import NnefError, brief, require
from ._files import ARCHIVE_SUFFIXES, GRAPH_FILE, QUANTISATION_FILE, path_of_label
from ._graph import Graph
from ._nodes import Array
from ._parser import decode
from ._tensor_file import encode_tensor
from ._writer import write_document

_Files = Iterable[tuple[PurePosixPath, bytes]]


def save(graph: Graph, path: str | os.PathLike[str]) -> None:
    """Write `graph` as an archive if `path` ends in .tar, .tgz or .tar.gz, and else as a folder.

    A model that is already there is replaced, and other files in its folder are kept. If saving
    fails, the old files are left as they were.
    """
    if not isinstance(graph, Graph):
        raise TypeError(f"save takes a graph and then a path, not {brief(graph)} first")
    if graph._open_shapes is None:
        text, variables = write_document(graph._network)
    else:
        # Nodes hold the numbers of one size; only the text says how they follow the symbols.
        files = graph._open_shapes.source.files
        text, variables = files.text, dict(files.variables)
    target = Path(path).resolve()
    name = Path(path).name.lower()
    if name == GRAPH_FILE and not target.is_dir():
        target = Path(path).parent.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(ARCHIVE_SUFFIXES):
        _save_archive(_files(text, variables), target, is_compressed=name.endswith("gz"))
    else:
        _save_folder(_files(text, variables), target)


def _files(text: str, variables: Mapping[str, Array]) -> Iterator[tuple[PurePosixPath, bytes]]:
    yield PurePosixPath(GRAPH_FILE), text.encode()
    for label, value in variables.items():
        try:
            yield path_of_label(label), encode_tensor(value)
        except NnefError as error:
            raise NnefError(f"variable {label!r}: {error}") from None


def _scratch_in(folder: Path) -> Path:
    return folder / f".packcall-{uuid.uuid4().hex}"


def _save_archive(files: _Files, target: Path, *, is_compressed: bool) -> None:
    scratch = _scratch_in(target.parent)
    try:
        with scratch.open("xb") as file:
            # Weights barely compress, so the higher levels only cost time.
            with (
                tarfile.open(target.name, "w:gz", file, compresslevel=1)
                if is_compressed
                else tarfile.open(target.name, "w", file)
            ) as archive:
                for name, data in files:
                    entry = tarfile.TarInfo(str(name))
                    entry.size = len(data)
                    archive.addfile(entry, io.BytesIO(data))
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


def _save_folder(files: _Files, target: Path) -> None:
    exists = target.exists()
    require(
        target.is_dir() or not exists,
        f"{target} is a file; give a folder, or a name that ends in .tar or .tgz",
    )
    scratch = _scratch_in(target if exists else target.parent)
    try:
        names = []
        for name, data in files:
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(data)
            names.append(name)
        if exists:
            _swap_in(scratch, names, target)
        else:
            scratch.rename(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _swap_in(scratch: Path, names: list[PurePosixPath], target: Path) -> None:
    """Move the old model aside and the new one in, and undo every move if one fails.

    The graph file leaves first and arrives last, so that even a killed process cannot leave a
    model that loads with the wrong weights.
    """
    for name in names:
        require(
            _stays_inside(target, name) and not (target / name).is_dir(),
            f"cannot write {target / name}: a folder or a link is in the way",
        )
    old = dict.fromkeys([*names, PurePosixPath(QUANTISATION_FILE), *_old_variables(target)])
    backup = _scratch_in(target)
    moves = [(target / name, backup / name) for name in old if _is_file_or_link(target / name)]
    moves += [(scratch / name, target / name) for name in reversed(names)]
    done = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            os.replace(source, destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            os.replace(destination, source)
        shutil.rmtree(backup, ignore_errors=True)
        raise
    shutil.rmtree(backup, ignore_errors=True)


def _old_variables(folder: Path) -> Iterator[PurePosixPath]:
    """Yield the tensor files of the model that is being replaced, which need not load any more."""
    if (folder / GRAPH_FILE).is_file():
        text = re.sub(r"#[^\r\n]*", "", decode((folder / GRAPH_FILE).read_bytes()))
        for label in re.findall(r"""\blabel\s*=\s*["']([^"'\n]{1,250})["']""", text):
            with contextlib.suppress(NnefError):
                if _stays_inside(folder, path_of_label(label)):
                    yield path_of_label(label)


def _stays_inside(folder: Path, name: PurePosixPath) -> bool:
    return (folder / name).parent.resolve().is_relative_to(folder)


def _is_file_or_link(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
