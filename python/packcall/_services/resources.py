"""Imports Python code from a Java class loader's resources, so from any kind of jar."""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import io
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from packcall._core import registry

_SCHEME = "classpath:/"


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    def __init__(self, owner: int, folder: str, read: Callable[[str], bytes | None]) -> None:
        self._owner = owner
        self._root = _SCHEME + (f"{folder}/" if folder else "")
        self._read = read
        self._files: dict[str, str] = {}

    def _exists(self, path: str) -> bool:
        return self._read(path.removeprefix(_SCHEME)) is not None

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if path is not None and not any(entry.startswith(self._root) for entry in path):
            return None
        stem = self._root + name.replace(".", "/")
        for file, is_package in ((f"{stem}/__init__.py", True), (f"{stem}.py", False)):
            if self._exists(file):
                self._files[name] = file
                spec = importlib.machinery.ModuleSpec(name, self, origin=file)
                spec.submodule_search_locations = [stem] if is_package else None
                spec.has_location = True
                return spec
        return None

    def get_filename(self, fullname: str) -> str:
        return self._files[fullname]

    def get_data(self, path: str) -> bytes:
        if (data := self._read(path.removeprefix(_SCHEME))) is None:
            raise FileNotFoundError(path)
        for other in self._neighbours():
            self._check_same(path, data, other)
        return data

    def _neighbours(self) -> list[_Importer]:
        importers = (each for each in list(sys.meta_path) if isinstance(each, _Importer))
        return [each for each in importers if each._owner != self._owner]

    def _check_same(self, path: str, data: bytes | None, other: _Importer) -> None:
        """An import does not tell whose it is, so one name cannot stand for two files."""
        name = path.removeprefix(self._root)
        if other._read(other._root.removeprefix(_SCHEME) + name) not in (None, data):
            raise ImportError(
                f"two applications in this interpreter have different files called {name}, and "
                "one would be given the other's: rename its module or package, close the other "
                "application first, or use workers"
            )

    def _loaded(self) -> list[str]:
        modules = ((name, sys.modules.get(name)) for name in list(self._files))
        return [name for name, module in modules if getattr(module, "__loader__", None) is self]

    def install(self) -> None:
        for other in self._neighbours():
            for path in map(other.get_filename, other._loaded()):
                other._check_same(path, other._read(path.removeprefix(_SCHEME)), self)
        sys.meta_path.append(self)

    def get_resource_reader(self, package: str) -> Any:
        return _Reader(self, self._files[package].rpartition("/")[0])

    def uninstall(self) -> None:
        """Forgets the modules too, so that a redeployed application gets its new code."""
        sys.meta_path.remove(self)
        for name in self._loaded():
            sys.modules.pop(name, None)


class _Reader:
    """Enough for importlib.resources to read a file by name. A class loader cannot list them."""

    def __init__(self, importer: _Importer, path: str) -> None:
        self._importer, self._path = importer, path

    def files(self) -> _Reader:
        return self

    def joinpath(self, *names: str) -> _Reader:
        return _Reader(self._importer, "/".join([self._path, *names]))

    __truediv__ = joinpath

    @property
    def name(self) -> str:
        return self._path.rpartition("/")[2]

    def is_file(self) -> bool:
        return self._importer._exists(self._path)

    def is_dir(self) -> bool:
        return not self.is_file()

    def read_bytes(self) -> bytes:
        return self._importer.get_data(self._path)

    def read_text(self, encoding: str | None = None) -> str:
        return self.read_bytes().decode(encoding or "utf-8")

    def open(self, mode: str = "r", **options: Any) -> Any:
        stream = io.BytesIO(self.read_bytes())
        return stream if "b" in mode else io.TextIOWrapper(stream, **options)


def install(owner: int, folder: str, read: Callable[[str], bytes | None]) -> None:
    importer = _Importer(owner, folder, read)
    importer.install()
    registry.on_close(owner, importer.uninstall)
