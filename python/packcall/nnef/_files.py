"""The files of a model, in a folder or an archive. Nothing outside the model is ever read."""

from __future__ import annotations

import lzma
import re
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from ._errors import NnefError, brief, require
from ._limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_ENTRIES, MAX_TEXT_BYTES
from ._nodes import Array
from ._parser import decode
from ._tensor_file import MAX_FILE_BYTES, decode_tensor

GRAPH_FILE = "graph.nnef"
QUANTISATION_FILE = "graph.quant"
ARCHIVE_SUFFIXES = (".tar", ".tgz", ".tar.gz")


def _inner_path(name: str) -> PurePosixPath | None:
    """Return `name` as a path below the model's folder, or None if it may point elsewhere."""
    path = PurePosixPath(name.replace("\\", "/"))
    leaves = path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", str(path))
    return None if leaves or "\0" in name else path


def path_of_label(label: str) -> PurePosixPath:
    """Return the file of a variable. A leading slash, as tract writes, means the model's folder."""
    path = _inner_path(label.lstrip("/") + ".dat")
    if path is None:
        raise NnefError(f"the label {brief(label)} leaves the model's folder")
    return path


class ModelFiles:
    """The text of a model, and its variables, each of which is read once."""

    def __init__(self, path: Path) -> None:
        self.variables: dict[str, Array] = {}
        self._by_path: dict[PurePosixPath, Array] = {}
        if not path.exists():
            raise FileNotFoundError(f"there is no NNEF model at {path}")
        self._store: _Folder | _Archive
        graph_file = GRAPH_FILE
        if path.is_dir():
            self._store = _Folder(path, graph_file)
        elif path.name.lower().endswith(ARCHIVE_SUFFIXES) or _looks_like_archive(path):
            self._store = _Archive(path)
        else:
            graph_file = path.name
            self._store = _Folder(path.parent, graph_file)
        self.origin = str(path if graph_file == path.name else path / graph_file)
        text = self._store.read(PurePosixPath(graph_file), MAX_TEXT_BYTES)
        if text is None:
            raise NnefError(f"{path} holds no {GRAPH_FILE}, so it is not an NNEF model")
        self.text = decode(text)
        quantisation = self._store.read(PurePosixPath(QUANTISATION_FILE), MAX_TEXT_BYTES)
        require(
            not re.sub(r"#[^\r\n]*", "", decode(quantisation or b"")).strip(),
            f"{path}: quantised graphs ({QUANTISATION_FILE}) are not supported; export in floats",
        )

    def variable(self, label: str) -> Array:
        """Return the tensor that is stored under `label`."""
        path = path_of_label(label)
        if path not in self._by_path:
            data = self._store.read(path, MAX_FILE_BYTES)
            if data is None:
                raise NnefError(f"the tensor file {brief(str(path))} is missing from the model")
            try:
                self._by_path[path] = self.variables[label] = decode_tensor(data)
            except NnefError as error:
                raise NnefError(f"tensor file {brief(str(path))}: {error}") from None
        return self._by_path[path]


def _looks_like_archive(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(262)
    return start.startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ")) or start[257:] == b"ustar"


def _check_size(name: object, size: int, limit: int) -> None:
    require(size <= limit, f"{brief(str(name))} has {size:,} bytes, past the limit of {limit:,}")


class _Folder:
    def __init__(self, folder: Path, graph_file: str) -> None:
        self._folder = folder.resolve()
        # Download caches link every file of a model, its graph included, into one store.
        self._homes = [self._folder]
        if (folder / graph_file).is_file():
            self._homes.append((folder / graph_file).resolve().parent)

    def read(self, name: PurePosixPath, limit: int) -> bytes | None:
        try:
            if not (self._folder / name).is_file():
                return None
            path = (self._folder / name).resolve()
            require(
                any(path.is_relative_to(home) for home in self._homes),
                f"{brief(str(name))} is a link that leaves the model's folder",
            )
            _check_size(name, path.stat().st_size, limit)
            return path.read_bytes()
        except OSError as error:
            raise NnefError(f"cannot read {brief(str(name))}: {error.strerror}") from None


class _Archive:
    """Reads the archive once, in order, since a compressed one cannot seek. Unpacks nothing."""

    def __init__(self, path: Path) -> None:
        self._entries: dict[PurePosixPath, bytes] = {}
        require(path.is_file(), f"{path} is not a regular file")
        try:
            with tarfile.open(path) as archive:
                self._read_entries(archive)
        except NnefError as error:
            raise NnefError(f"{path}: {error}") from None
        except PermissionError:
            raise
        except _DAMAGE as error:
            reason = str(error).partition("\n")[0].rstrip(":") or type(error).__name__
            raise NnefError(f"{path} is not a tar archive, or is damaged: {reason}") from None
        # "tar czf model.tgz model/" puts everything one folder down.
        homes = [name.parent for name in self._entries if name.name == GRAPH_FILE]
        depth = min((len(home.parts) for home in homes), default=0)
        homes = [home for home in homes if len(home.parts) == depth]
        require(len(homes) < 2, f"{path} holds {len(homes)} models; an archive must hold one")
        self._home = homes[0] if homes else PurePosixPath()

    def _read_entries(self, archive: tarfile.TarFile) -> None:
        total = 0
        for count, entry in enumerate(archive, 1):
            require(count <= MAX_ARCHIVE_ENTRIES, f"it has over {MAX_ARCHIVE_ENTRIES:,} entries")
            name = _inner_path(entry.name)
            if name is None:
                raise NnefError(f"the entry {brief(entry.name)} leaves the model's folder")
            if entry.isdir():
                continue
            if entry.islnk() and _inner_path(entry.linkname) in self._entries:
                self._entries[name] = self._entries[_inner_path(entry.linkname) or name]
                continue
            require(
                entry.isfile() and entry.size >= 0,
                f"the entry {brief(entry.name)} is a link or a device, which may leave the "
                "model's folder; pack plain files",
            )
            total += entry.size
            _check_size("the unpacked archive", total, MAX_ARCHIVE_BYTES)
            is_text = name.name in (GRAPH_FILE, QUANTISATION_FILE)
            if is_text or name.name.endswith(".dat"):
                _check_size(name, entry.size, MAX_TEXT_BYTES if is_text else MAX_FILE_BYTES)
                file = archive.extractfile(entry)
                self._entries[name] = file.read() if file else b""
        # A compressed stream is checked against its checksum only at its very end.
        while archive.fileobj is not None and (rest := archive.fileobj.read(1 << 20)):
            total += len(rest)
            _check_size("the unpacked archive", total, MAX_ARCHIVE_BYTES)

    def read(self, name: PurePosixPath, limit: int) -> bytes | None:
        data = self._entries.get(self._home / name)
        _check_size(name, len(data or b""), limit)
        return data


# What tarfile and the decompressors raise on bad bytes.
_DAMAGE = (
    tarfile.TarError,
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    MemoryError,
    RecursionError,
    zlib.error,
    lzma.LZMAError,
)
