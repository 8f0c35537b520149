"""Runs an action once a module has been imported, without importing it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType
    from typing import Any

_waiting: dict[str, list[Callable[[Any], None]]] = {}


class _NotifyingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for action in _waiting.pop(module.__name__, ()):
            action(module)


class _Finder:
    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        for finder in sys.meta_path:
            find = None if finder is cls else getattr(finder, "find_spec", None)
            spec: Any = find(name, path, target) if find else None
            if spec is not None:
                spec.loader = spec.loader and _NotifyingLoader(spec.loader)
                return spec  # type: ignore[no-any-return]
        return None


def is_importing(frame: FrameType) -> bool:
    """Whether the frame belongs to Python's import machinery."""
    return frame.f_code.co_filename.startswith("<frozen importlib")


def when_imported(name: str, action: Callable[[Any], None]) -> None:
    """Calls `action(module)` now if the module is loaded, else at the end of its import."""
    if (module := sys.modules.get(name)) is not None:
        action(module)
        return
    _waiting.setdefault(name, []).append(action)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
