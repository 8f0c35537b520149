"""The one table of packed functions by name."""

from __future__ import annotations

import contextvars
import sys
import threading

from packcall._core.errors import did_you_mean
from packcall._core.import_hooks import is_importing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, Protocol

    class Mirror(Protocol):
        """Another registry that is consulted after ours, and told of our names."""

        def lookup(self, name: str) -> Callable[..., Any] | None: ...
        def names(self) -> Iterable[str]: ...
        def publish(self, name: str, function: Callable[..., Any]) -> None: ...
        def withdraw(self, name: str) -> None: ...

    Snapshot = dict[str, tuple[Any, int | None]]

_HIDE_FRAMES = True
_GUARDED = True

RESERVED = "packcall."

_owner: contextvars.ContextVar[int | None] = contextvars.ContextVar("owner", default=None)
_on_close: dict[int, list[Callable[[], None]]] = {}  # has every open owner of a name
_entries: Snapshot = {}
_lock = threading.RLock()
_mirrors: list[Mirror] = []


def add(name: str, function: Callable[..., Any], override: bool) -> None:
    if not isinstance(name, str) or not name:
        raise ValueError(f"a function's name must be a string that is not empty, not {name!r}")
    if name.startswith(RESERVED):
        raise ValueError(f"{name!r}: names under {RESERVED!r} are reserved; choose another prefix")
    owner = _owner.get()
    with _lock:
        if not override and lookup(name) is not None:
            raise ValueError(
                f"a function is already registered as {name!r}; pass override to replace it"
            )
        replaced = _entries.get(name)  # dies outside the lock
        _entries[name] = (function, None if owner is None or _importing() else owner)
        for mirror in _mirrors:
            mirror.publish(name, function)
    del replaced


def run_for(owner: int, action: Callable[..., object], *args: Any) -> None:
    """Calls `action` on behalf of a Java `Python`, whose `close` drops the names made meanwhile."""
    _on_close.setdefault(owner, [])
    token = _owner.set(owner)
    try:
        action(*args)
    finally:
        _owner.reset(token)


def _importing() -> bool:
    """A module registers its names only once, so they outlive whoever first imported it."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code is not run_for.__code__:
        if is_importing(frame):
            return True
        frame = frame.f_back
    return False


def lookup(name: str) -> Callable[..., Any] | None:
    if entry := _entries.get(name):
        return entry[0]  # type: ignore[no-any-return]
    return next(filter(None, (mirror.lookup(name) for mirror in _mirrors)), None)


def builtin(name: str) -> Callable[..., Any]:
    """A feature of a higher layer, reached as Java reaches it."""
    if (function := lookup(RESERVED + name)) is None:
        raise LookupError(missing(RESERVED + name))
    return function


def remove(name: str) -> bool:
    with _lock:
        removed = _entries.pop(name, None)
        for mirror in _mirrors if removed else ():
            mirror.withdraw(name)
    return removed is not None


def on_close(owner: int, undo: Callable[[], None]) -> None:
    _on_close.setdefault(owner, []).append(undo)


def close(owner: int) -> None:
    """Removes the owner's names, and undoes whatever else was done for it."""
    with _lock:  # or another owner could take a name over just before it is removed
        entries = snapshot()  # dies outside the lock
        for name, (_, made_by) in entries.items():
            if made_by == owner:
                remove(name)
    failures = []
    for undo in reversed(_on_close.pop(owner, [])):
        try:
            undo()
        except Exception as failure:  # a model's close() must not leave stdout redirected
            failures.append(failure)
    if failures:
        raise failures[0]


def names() -> list[str]:
    return sorted({*_entries, *(name for mirror in _mirrors for name in mirror.names())})


def missing(name: str) -> str:
    advice = did_you_mean(name, names()) or "; register it first"
    return f"no function is registered as {name!r}{advice}"


def snapshot() -> Snapshot:
    return dict(_entries)


def restore(saved: Snapshot) -> None:
    for name in _entries.keys() - saved.keys():
        remove(name)
    for name, entry in saved.items():
        if entry[1] is not None and entry[1] not in _on_close:  # its owner has closed since
            remove(name)
        elif _entries.get(name) is not entry:
            add(name, entry[0], override=True)
            _entries[name] = entry


def join(mirror: Mirror) -> None:
    with _lock:
        _mirrors.append(mirror)
        for name, (function, _) in list(_entries.items()):
            mirror.publish(name, function)
