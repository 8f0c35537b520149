"""A collection of packed functions."""

from __future__ import annotations

import importlib
import os
from types import ModuleType

from packcall._core import registry
from packcall._core.errors import did_you_mean
from packcall._core.function import Function
from packcall._core.value import TVMValue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Module:
    """A Python module, given by name or as itself, or a compiled library from `Module.load`."""

    __module__ = "packcall"

    def __init__(self, module: str | ModuleType) -> None:
        self._module = importlib.import_module(module) if isinstance(module, str) else module

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Module:
        """Loads a library compiled for tvm-ffi. Needs the `tvm` extra."""
        return Module(registry.builtin("load_library")(os.fspath(path)))

    def getFunction(self, name: str) -> Function:
        """The function of that name; LookupError, with near names, if there is none."""
        return Function._wrap(member(self._module, name))

    def entryFunc(self) -> Function:
        """The function named `main`."""
        return self.getFunction("main")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Module) and self._module is other._module

    def __hash__(self) -> int:
        return id(self._module)

    def __repr__(self) -> str:
        return f"Module({self._module.__name__})"


TVMValue._module_type = Module


def member(owner: Any, name: str) -> Any:
    """An attribute by its name, which may be dotted."""
    for part in name.split("."):
        try:
            owner = getattr(owner, part)
        except AttributeError:
            label = getattr(owner, "__name__", type(owner).__name__)
            raise LookupError(f"{label} has no {part!r}{did_you_mean(part, dir(owner))}") from None
    return owner
