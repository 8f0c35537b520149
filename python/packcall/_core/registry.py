"""The one table of packed functions by name.

Spawned JVMs may each register the same name. So what one registers is in a space of its own, which
it sees beside the common names. Python sees such a name while only one of them has it.
"""

from __future__ import annotations

import contextvars
import sys
import threading

from packcall import _native
from packcall._core import notebooks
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

    Key = str | tuple[str, object]  # a name, or a name and its space
    Snapshot = dict[Key, tuple[Any, int | None]]

_HIDE_FRAMES = True
_GUARDED = True

RESERVED = "packcall."

_owner: contextvars.ContextVar[int | None] = contextvars.ContextVar("owner", default=None)
_on_close: dict[int, list[Callable[[], None]]] = {}  # has every open owner of a name
_entries: Snapshot = {}
_space: contextvars.ContextVar[object] = contextvars.ContextVar("space", default=None)
_spaces: dict[int, object] = {}  # of the owners that have one
_lock = threading.RLock()
_mirrors: list[Mirror] = []


def _current_space() -> object:
    return _space.get() or getattr(_native.caller(), "names_apart", None)


def _key_of(name: str) -> Key:
    """Where the name is; the name itself if it is nowhere."""
    if name in _entries or not _spaces:
        return name
    own = _current_space()
    spaces = [own] if own else set(_spaces.values())
    found = [(name, space) for space in spaces if (name, space) in _entries]
    if len(found) > 1:
        raise LookupError(
            f"{len(found)} JVMs have registered {name!r}; ask one of them, with jvm.require"
        )
    return found[0] if found else name


def add(name: str, function: Callable[..., Any], override: bool) -> None:
    if not isinstance(name, str) or not name:
        raise ValueError(f"a function's name must be a string that is not empty, not {name!r}")
    if name.startswith(RESERVED):
        raise ValueError(f"{name!r}: names under {RESERVED!r} are reserved; choose another prefix")
    owner = _owner.get()
    owner = None if owner is None or _importing() else owner
    cell = notebooks.running_cell()
    with _lock:
        if not override and lookup(name) is not None and not notebooks.is_rerun(name, cell):
            raise ValueError(
                f"a function is already registered as {name!r}; pass override to replace it"
            )
        key = _key_of(name)
        if key not in _entries and owner in _spaces:
            key = (name, _spaces[owner])
        elif not isinstance(key, str):
            owner = owner or _entries[key][1]  # it must still go with its JVM
        replaced = _put(key, (function, owner))  # dies outside the lock
        notebooks.note(name, cell)
    del replaced


def _put(key: Key, entry: tuple[Any, int | None] | None) -> object:
    """Sets an entry or with None removes it, and returns the one that was there."""
    with _lock:
        earlier = _entries.get(key)
        if entry:
            _entries[key] = entry
        elif earlier:
            del _entries[key]
        if isinstance(key, str) and (entry or earlier):
            for mirror in _mirrors:
                mirror.publish(key, entry[0]) if entry else mirror.withdraw(key)
    return earlier


def run_for(owner: int, action: Callable[..., object], *args: Any) -> None:
    """Calls `action` on behalf of a Java `Python`, whose `close` drops the names made meanwhile."""
    _undoing(owner)
    token = _owner.set(owner)
    try:
        action(*args)
    finally:
        _owner.reset(token)


def within(space: object, action: Callable[..., Any], *args: Any) -> Any:
    """Calls `action` with the names that a spawned JVM sees."""
    token = _space.set(space)
    try:
        return action(*args)
    finally:
        _space.reset(token)


def _undoing(owner: int) -> list[Callable[[], None]]:
    if owner not in _on_close and (space := _current_space()):
        _spaces[owner] = space
    return _on_close.setdefault(owner, [])


def _importing() -> bool:
    """A module registers its names only once, so they outlive whoever first imported it."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code is not run_for.__code__:
        if is_importing(frame):
            return True
        frame = frame.f_back
    return False


def lookup(name: str) -> Callable[..., Any] | None:
    if entry := _entries.get(name) or _entries.get(_key_of(name)):
        return entry[0]  # type: ignore[no-any-return]
    return next(filter(None, (mirror.lookup(name) for mirror in _mirrors)), None)


def builtin(name: str) -> Callable[..., Any]:
    """A feature of a higher layer, reached as Java reaches it."""
    if (function := lookup(RESERVED + name)) is None:
        raise LookupError(missing(RESERVED + name))
    return function


def remove(name: str) -> bool:
    return _put(_key_of(name), None) is not None


def on_close(owner: int, undo: Callable[[], None]) -> None:
    _undoing(owner).append(undo)


def close_space(space: object) -> None:
    """For when its JVM has gone."""
    for owner, own in list(_spaces.items()):
        if own is space:
            close(owner)


def close(owner: int) -> None:
    """Removes the owner's names, and undoes whatever else was done for it."""
    with _lock:  # or another owner could take a name over just before it is removed
        entries = snapshot()  # dies outside the lock
        for key, (_, made_by) in entries.items():
            if made_by == owner:
                _put(key, None)
        _spaces.pop(owner, None)
    failures = []
    for undo in reversed(_on_close.pop(owner, [])):
        try:
            undo()
        except Exception as failure:  # a model's close() must not leave stdout redirected
            failures.append(failure)
    if failures:
        raise failures[0]


def names() -> list[str]:
    own = _current_space()
    keys = [(key, own) if isinstance(key, str) else key for key in snapshot()]
    seen = (name for name, space in keys if own in (None, space))
    return sorted({*seen, *(name for mirror in _mirrors for name in mirror.names())})


def missing(name: str) -> str:
    advice = did_you_mean(name, names()) or "; register it first"
    return f"no function is registered as {name!r}{advice}"


def snapshot() -> Snapshot:
    return dict(_entries)


def restore(saved: Snapshot) -> None:
    for key in _entries.keys() - saved.keys():
        _put(key, None)
    for key, entry in saved.items():
        if entry[1] is not None and entry[1] not in _on_close:  # its owner has closed since
            _put(key, None)
        elif _entries.get(key) is not entry:
            _put(key, entry)


def join(mirror: Mirror) -> None:
    with _lock:
        _mirrors.append(mirror)
        for key, (function, _) in list(_entries.items()):
            if isinstance(key, str):
                mirror.publish(key, function)
