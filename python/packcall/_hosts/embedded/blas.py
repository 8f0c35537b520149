"""Holds OpenBLAS to one thread. Its threaded routines need up to 4 MB of the caller's stack, and
on a default 1 MB Java thread `numpy.linalg.solve` would kill the process."""

from __future__ import annotations

import os
import sys

from packcall import _native
from packcall._core.import_hooks import when_imported

_GUARDED = True

_SETTERS = [
    f"{prefix}openblas_set_num_threads{suffix}"
    for prefix in ("", "scipy_")
    for suffix in ("", "64_")
]
_held = False


def hold_to_one_thread() -> None:
    global _held
    if _held:
        return
    _held = True
    already_single = os.environ.get("OPENBLAS_NUM_THREADS") == "1"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for copies that are loaded later
    if "numpy" in sys.modules:
        _limit_loaded_copies()
    if not already_single:
        when_imported("numpy", _explain)


def _limit_loaded_copies() -> None:
    import ctypes

    for path in (path for path in _native.loaded_libraries() if "openblas" in path):
        library = ctypes.CDLL(path)
        for name in _SETTERS:
            if setter := getattr(library, name, None):
                setter(1)


def _explain(_numpy: object) -> None:
    print(
        "packcall: OpenBLAS is held to one thread, because Java's thread stacks are too small for "
        "more. Run java with -Xss8m to lift this, or set OPENBLAS_NUM_THREADS=1 to accept it.",
        file=sys.stderr,
    )
