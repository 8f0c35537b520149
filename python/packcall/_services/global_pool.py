"""Global pooling, and the typed object that holds its attributes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from packcall._convert.typed import typed_object


@typed_object("packcall.Attrs")
@dataclass(frozen=True)
class Attrs:
    """The base type of operators' attributes."""

    __module__ = "packcall"


@typed_object("packcall.GlobalPool2DAttrs")
@dataclass(frozen=True)
class GlobalPool2DAttrs(Attrs):
    """Says which axes global pooling reduces."""

    __module__ = "packcall"

    layout: str = "NCHW"
    """One letter an axis, such as "NHWC". H and W are pooled. "NCHW16c" has five axes."""

    def __post_init__(self) -> None:
        axes = _axes(self.layout) if isinstance(self.layout, str) else []
        if len(set(axes)) != len(axes) or not {"H", "W"} <= set(axes) or {"h", "w"} & set(axes):
            raise ValueError(
                f"layout {self.layout!r} must name each axis once, with H and W among them and "
                "not split, as 'NCHW' and 'NHWC' do"
            )


def _axes(layout: str) -> list[str]:
    return [letter for letter in layout if not letter.isdigit()]


def _pooled_axes(data: NDArray[Any], attrs: GlobalPool2DAttrs) -> tuple[int, int]:
    if not isinstance(attrs, GlobalPool2DAttrs):
        raise TypeError(f"attrs must be a GlobalPool2DAttrs, not {type(attrs).__name__}")
    axes = _axes(attrs.layout)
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
