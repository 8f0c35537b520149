"""The two built-in registries. Each is filled on first use, as that takes the parser."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from .._registry import Registry
from . import (
    compound,
    convolution,
    element_wise,
    pooling,
    reductions,
    resampling,
    rewrites,
    shapes,
    sources,
    tract_indexing,
    tract_math,
)
from .sources import TRACT_TYPE_NAMES
from .table import Table

_GUARDED = True

__all__ = ["TRACT_TYPE_NAMES", "standard", "tract_core"]

_lock = threading.Lock()
_registries: dict[str, Registry] = {}


def standard() -> Registry:
    """Return the registry of NNEF 1.0's own operations, which every graph may use."""
    modules = (
        sources,
        element_wise,
        shapes,
        reductions,
        convolution,
        pooling,
        resampling,
        compound,
        rewrites,
    )
    return _built_in("nnef", [module.STANDARD for module in modules])


def tract_core() -> Registry:
    """Return the registry of what tract writes for feed-forward networks."""
    modules = (sources, reductions, convolution, resampling, tract_indexing, tract_math)
    return _built_in("tract_core", [module.TRACT for module in modules])


def _built_in(id: str, tables: Sequence[Table]) -> Registry:
    with _lock:
        if id not in _registries:
            registry = Registry(id)
            for table in tables:
                table.add_to(registry)
            registry._is_built_in = True
            _registries[id] = registry
        return _registries[id]
