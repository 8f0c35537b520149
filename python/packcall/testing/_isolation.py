"""Puts the registry back as a test found it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

from packcall._core import registry
from packcall._core.import_hooks import is_importing


class _ImportWatcher:
    """Notes which names are registered by importing a module. An import happens once, so removing
    those would break every later test that needs the module."""

    def __init__(self) -> None:
        self.registered: dict[str, tuple[Callable[..., Any], str]] = {}

    def publish(self, name: str, function: Callable[..., Any]) -> None:
        if (module := _module_being_imported()) is not None:
            self.registered[name] = (function, module)

    def withdraw(self, name: str) -> None:
        pass

    def lookup(self, name: str) -> None:
        return None

    def names(self) -> Iterable[str]:
        return ()


def _module_being_imported() -> str | None:
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_back is not None:
        if is_importing(frame.f_back) and frame.f_code.co_name == "<module>":
            return frame.f_globals.get("__name__")
        frame = frame.f_back
    return None


_watcher = _ImportWatcher()
registry.join(_watcher)


class SavedRegistry:
    """The registry at one moment. Saves may nest."""

    def __init__(self) -> None:
        self._entries = registry.snapshot()
        self._imported = dict(_watcher.registered)

    def restore(self) -> None:
        entries = dict(self._entries)
        for name, noted in list(_watcher.registered.items()):
            function, module = noted
            if noted is self._imported.get(name):
                continue
            if module in sys.modules:
                entries[name] = (function, None)
            else:  # the import failed or was undone, so it will run again
                del _watcher.registered[name]
        registry.restore(entries)
