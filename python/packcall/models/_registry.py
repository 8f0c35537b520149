"""The table of runtimes: registered ones, then those of entry points, then the built-in ones."""

from __future__ import annotations

import functools
import importlib.metadata
import warnings
from pathlib import Path

from packcall.models._errors import LoadError, quote_names, suggest
from packcall.models._formats import format_of
from packcall.models._runtime import Runtime
from packcall.models._runtimes import BUILT_IN

_ENTRY_POINT_GROUP = "packcall.runtimes"
_GIVE_WAY_TO_A_TASK = [runtime for runtime in BUILT_IN if runtime.name == "torch"]

_registered: dict[str, Runtime] = {}


def register_runtime(runtime: Runtime, *, override: bool = False) -> None:
    """Add a runtime, which is asked before the built-in ones whether a model is its own."""
    _check(runtime)
    if not override and runtime.name in runtimes():
        raise ValueError(f"a runtime named {runtime.name!r} exists: pass override=True")
    _registered[runtime.name] = runtime


def runtimes() -> dict[str, Runtime]:
    """Return every runtime by name, in the order in which they are asked."""
    table: dict[str, Runtime] = {}
    for runtime in (*reversed(_registered.values()), *_from_entry_points(), *BUILT_IN):
        table.setdefault(runtime.name, runtime)
    return table


def known_suffixes() -> tuple[str, ...]:
    """Return the file endings that some runtime claims."""
    return tuple(suffix for runtime in runtimes().values() for suffix in runtime.suffixes)


def find_runtime(source: object, name: str | None, task: object) -> Runtime:
    """Return the named runtime, or else the first that accepts ``source``."""
    table = runtimes()
    is_folder = isinstance(source, Path) and source.is_dir()
    found = _named(table, name) if name is not None else _accepting(table, source)
    if task is not None and is_folder and found in (None, *_GIVE_WAY_TO_A_TASK):
        return table["sentence-transformers" if task in ("embed", "rerank") else "transformers"]
    if found is None:
        raise _unrecognised(source, table)
    return found


def _named(table: dict[str, Runtime], name: str) -> Runtime:
    if found := table.get(name) or table.get(name.lower()):
        return found
    raise LoadError(
        f"unknown runtime {name!r}{suggest(name, table)}; there are {quote_names(table)}"
    )


def _accepting(table: dict[str, Runtime], source: object) -> Runtime | None:
    return next((runtime for runtime in table.values() if runtime.accepts(source)), None)


def _unrecognised(source: object, table: dict[str, Runtime]) -> LoadError:
    if not isinstance(source, Path):
        return LoadError(
            "expected a path, a Hugging Face name, 'module:attribute', a callable or a model "
            f"object, got a {type(source).__name__}"
        )
    if (kind := format_of(source)).name:
        return LoadError(f"no runtime recognises {source} by its name. It is {kind}")
    return LoadError(
        f"no runtime recognises {source}: expected a file ending in "
        f"{', '.join(known_suffixes())}, or a folder with one model; "
        f"otherwise name the runtime, one of {quote_names(table)}"
    )


@functools.cache
def _from_entry_points() -> tuple[Runtime, ...]:
    found = []
    for entry in importlib.metadata.entry_points(group=_ENTRY_POINT_GROUP):
        try:
            loaded = entry.load()
            runtime = loaded() if isinstance(loaded, type) else loaded
            _check(runtime)
        except Exception as error:  # One broken plug-in must not stop other models loading.
            warnings.warn(f"skipping the runtime {entry.value}: {error!r}", stacklevel=1)
        else:
            found.append(runtime)
    return tuple(found)


def _check(runtime: object) -> None:
    if not isinstance(runtime, Runtime) or not getattr(runtime, "name", ""):
        raise TypeError(f"expected a Runtime instance with a name, got {runtime!r}")
