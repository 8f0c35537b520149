"""Sums and maxima over a sliding window, and their reverses."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._errors import NnefError, require
from .._nodes import Array, DType, Tensor
from .table import Step, Table, along, check_floats
from .windows import WINDOW_PARAMETERS, Padding, Window, checked_border, extended

STANDARD = Table(
    refusals=dict.fromkeys(
        ("avg_roi_align", "avg_roi_pool", "max_roi_align", "max_roi_pool", "roi_resample"),
        "regions of interest are not implemented; supply it in a Registry of your own",
    )
    | dict.fromkeys(("avg_unpool", "max_unpool"), "NNEF does not define it; use debox or desample")
)

_POOL = f"input: tensor<scalar>, size: integer[], {WINDOW_PARAMETERS}"
_SAMPLE = f"input: tensor<scalar>, index: tensor<integer>, size: integer[], {WINDOW_PARAMETERS}"
# Up to this width, combining shifted views beats numpy's reduction over a short axis.
_NARROW = 16


def _combined(ufunc: np.ufunc, padded: Array, window: Window) -> Array:
    """Reduce each window. Sums and maxima are separable, so this takes one axis at a time."""
    axes = zip(window.size, window.stride, window.dilation, window.small, strict=True)
    for axis, (size, step, gap, count) in enumerate(axes):
        reach = (count - 1) * step + 1
        if size > _NARROW:
            views = sliding_window_view(padded, (size - 1) * gap + 1, axis)
            views = views[along(axis, slice(0, reach, step))][..., ::gap]
            padded = ufunc.reduce(views, -1, padded.dtype.type)
        else:
            starts = range(0, size * gap, gap)
            shifted = (padded[along(axis, slice(at, at + reach, step))] for at in starts)
            padded = functools.reduce(ufunc, shifted)
    return padded


def _lowest(dtype: DType, border: str) -> Any:
    """Return what stands outside the tensor when a maximum is taken."""
    if border != "ignore" or dtype.kind == "b":
        return 0
    return -np.inf if dtype.kind == "f" else np.iinfo(dtype).min


def _check_not_empty(x: Tensor) -> None:
    require(x.ndim and x.size, f"a window cannot slide over {x.spec}")


def _forward(x: Tensor, size: list[int], border: str, *geometry: Any) -> tuple[Window, str]:
    _check_not_empty(x)
    return Window.over(x.shape, size, *geometry), checked_border(border, x.shape)


@STANDARD.operator("box", f"{_POOL}, normalize: logical = false")
def _box(
    x: Tensor,
    size: list[int],
    border: str,
    padding: Padding,
    stride: list[int],
    dilation: list[int],
    normalize: bool = True,
) -> Step:
    """Sum or average each window. With the border 'ignore', an average leaves the padding out."""
    check_floats(x)
    window, border = _forward(x, size, border, padding, stride, dilation)

    def sums(array: Array) -> Array:
        return _combined(np.add, extended(array, window.padding, border), window)

    @functools.cache
    def divisor() -> Any:
        if border != "ignore" or not any(map(any, window.padding)):
            return x.dtype.type(window.volume)
        return np.maximum(sums(np.ones(x.shape, x.dtype)), 1)

    kernel = (lambda array: sums(array) / divisor()) if normalize else sums
    return Step(kernel, [x], window.small, work=window.work)


STANDARD.operator("avg_pool", _POOL)(_box)


@STANDARD.operator("max_pool", _POOL)
def _max_pool(x: Tensor, *arguments: Any) -> Step:
    window, border = _forward(x, *arguments)
    fill = _lowest(x.dtype, border)

    def kernel(array: Array) -> Array:
        return _combined(np.maximum, extended(array, window.padding, border, fill), window)

    return Step(kernel, [x], window.small, work=window.work)


def _places(array: Array, window: Window, border: str) -> Array:
    """Return the windows as [place in the window, position of the window]."""
    padded = extended(array, window.padding, border, _lowest(array.dtype, border))
    return window.patches(padded).reshape(window.volume, *window.small)


@STANDARD.operator("argmax_pool", _POOL)
def _argmax_pool(x: Tensor, *arguments: Any) -> Step:
    window, border = _forward(x, *arguments)

    def kernel(array: Array) -> Any:
        return _places(array, window, border).argmax(0).astype(np.int64, copy=False)

    return Step(kernel, [x], window.small, np.dtype("int64"), window.work)


def _check_places(places: Array, window: Window) -> None:
    if places.min() < 0 or int(places.max()) >= window.volume:
        raise NnefError(f"an index is outside the window of {window.volume} elements")


@STANDARD.operator("sample", _SAMPLE)
def _sample(x: Tensor, index: Tensor, *arguments: Any) -> Step:
    window, border = _forward(x, *arguments)
    require(index.shape == window.small, f"'index' must be of shape {list(window.small)}")

    def kernel(array: Array, places: Array) -> Any:
        _check_places(places, window)
        chosen = places[None].astype(np.intp, copy=False)
        return np.take_along_axis(_places(array, window, border), chosen, 0)[0]

    return Step(kernel, [x, index], window.small, work=window.work)


@STANDARD.operator("desample", f"{_SAMPLE}, output_shape: integer[] = []")
def _desample(x: Tensor, index: Tensor, size: list[int], border: str, *geometry: Any) -> Step:
    _check_not_empty(x)
    window = Window.onto(x.shape, size, *geometry)
    require(index.shape == x.shape, f"'index' must be of shape {list(x.shape)}")
    require(border in ("constant", "ignore"), "the border must be 'constant' or 'ignore'")

    def kernel(array: Array, places: Array) -> Array:
        _check_places(places, window)
        zero = x.dtype.type(0)
        return window.spread(array, border, lambda a, place: np.where(places == place, a, zero))

    return Step(kernel, [x, index], window.large, work=window.work)


@STANDARD.operator("debox", f"{_POOL}, output_shape: integer[] = [], normalize: logical = false")
def _debox(
    x: Tensor,
    size: list[int],
    border: str,
    padding: Padding,
    stride: list[int],
    dilation: list[int],
    output_shape: list[int],
    normalize: bool,
) -> Step:
    if normalize:
        check_floats(x)
    _check_not_empty(x)
    border = checked_border(border, x.shape)
    window = Window.onto(x.shape, size, padding, stride, dilation, output_shape)

    def kernel(array: Array) -> Array:
        shares = array / x.dtype.type(window.volume) if normalize else array
        return window.spread(shares, border, lambda values, _: values)

    return Step(kernel, [x], window.large, work=window.work)
