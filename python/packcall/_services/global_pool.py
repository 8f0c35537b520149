"""The tensor operators that pool over a whole image."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from packcall._convert.attrs import GlobalPool2DAttrs, axes_of


def _pooled_axes(data: NDArray[Any], attrs: GlobalPool2DAttrs) -> tuple[int, int]:
    if not isinstance(attrs, GlobalPool2DAttrs):
        raise TypeError(f"attrs must be a GlobalPool2DAttrs, not {type(attrs).__name__}")
    axes = axes_of(attrs.layout)
    if data.ndim != len(axes):
        raise ValueError(f"layout {attrs.layout!r} needs {len(axes)} axes, not shape {data.shape}")
    pooled = axes.index("H"), axes.index("W")
    if 0 in (data.shape[axis] for axis in pooled):
        raise ValueError(f"shape {data.shape} has no pixels to pool")
    return pooled


def global_avg_pool2d(data: ArrayLike, attrs: GlobalPool2DAttrs) -> NDArray[Any]:
    """The mean over H and W, which remain with size 1. Integers give float64."""
    array = np.asarray(data)
    return np.asarray(array.mean(axis=_pooled_axes(array, attrs), keepdims=True))


def global_max_pool2d(data: ArrayLike, attrs: GlobalPool2DAttrs) -> NDArray[Any]:
    """The maximum over H and W, which remain with size 1."""
    array = np.asarray(data)
    return np.asarray(array.max(axis=_pooled_axes(array, attrs), keepdims=True))


# Pickles name a function by its module, which must therefore be the public one.
global_avg_pool2d.__module__ = global_max_pool2d.__module__ = "packcall"
