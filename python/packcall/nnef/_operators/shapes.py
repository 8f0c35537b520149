"""Operators that move elements without changing them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._broadcast import common_dtype
from .._errors import NnefError, brief, require
from .._limits import checked_shape
from .._nodes import Array, Tensor, TensorSpec
from .._parameters import Arguments
from .table import (
    Step,
    Table,
    check_length,
    checked_axes,
    checked_axis,
    with_extent,
)
from .windows import checked_border, extended

if TYPE_CHECKING:
    from .._builder import GraphBuilder

STANDARD = Table()


def _reshaped(x: Tensor, shape: Sequence[int]) -> Step:
    extents = tuple(shape)
    return Step(lambda array: array.reshape(extents), [x], extents)


@STANDARD.operator(
    "reshape",
    "input: tensor<?>, shape: integer[], axis_start: integer = 0, axis_count: integer = -1",
)
def _reshape(x: Tensor, shape: list[int], start: int, count: int) -> Step:
    end = x.ndim if count == -1 else start + count
    require(0 <= start <= end <= x.ndim, f"{x.spec} has no {count} axes from axis {start} on")
    checked_shape([1] * len(shape))
    # An extent of 0 keeps the input's, and one of -1 takes what is left.
    kept = x.shape[start:] + (1,) * len(shape)
    extents = [extent or kept[axis] for axis, extent in enumerate(shape)]
    volume = math.prod(x.shape[start:end])
    if extents.count(-1) == 1 and (rest := -math.prod(extents)) > 0:
        extents[extents.index(-1)] = volume // rest
    require(
        math.prod(extents) == volume and min(extents, default=0) >= 0,
        f"cannot reshape {list(x.shape[start:end])} to {brief(shape)}",
    )
    return _reshaped(x, [*x.shape[:start], *extents, *x.shape[end:]])


@STANDARD.operator("squeeze", "input: tensor<?>, axes: integer[]")
def _squeeze(x: Tensor, axes: list[int]) -> Step:
    for axis in checked_axes(axes, x.ndim):
        require(x.shape[axis] == 1, f"axis {axis} of {x.spec} is not of size 1")
    return _reshaped(x, [extent for axis, extent in enumerate(x.shape) if axis not in axes])


@STANDARD.operator("unsqueeze", "input: tensor<?>, axes: integer[]")
def _unsqueeze(x: Tensor, axes: list[int]) -> Step:
    rank = x.ndim + len(axes)
    added, extents = set(checked_axes(axes, rank)), iter(x.shape)
    return _reshaped(x, [1 if axis in added else next(extents) for axis in range(rank)])


@STANDARD.operator("transpose", "input: tensor<?>, axes: integer[]")
def _transpose(x: Tensor, axes: list[int]) -> Step:
    require(
        len(axes) <= x.ndim and sorted(axes) == list(range(len(axes))),
        f"'axes' must reorder the first axes of {x.spec}, not {brief(axes)}",
    )
    order = (*axes, *range(len(axes), x.ndim))
    return Step(lambda array: array.transpose(order), [x], [x.shape[axis] for axis in order])


def _joined(join: Any, values: list[Tensor], axis: int, shape: Sequence[int]) -> Step:
    dtype = common_dtype(*values)

    def kernel(*arrays: Array) -> Any:
        return join([array.astype(dtype, copy=False) for array in arrays], axis)

    return Step(kernel, values, shape, dtype)


@STANDARD.operator("concat", "values: tensor<?>[], axis: integer")
def _concat(values: list[Tensor], axis: int) -> Step:
    require(values, "'values' must hold at least one tensor")
    others = {with_extent(value.shape, checked_axis(axis, value.ndim)) for value in values}
    require(len(others) == 1, f"{brief(values)} differ in more than axis {axis}")
    total = sum(value.shape[axis] for value in values)
    return _joined(np.concatenate, values, axis, with_extent(values[0].shape, axis, total))


@STANDARD.operator("stack", "values: tensor<?>[], axis: integer")
def _stack(values: list[Tensor], axis: int) -> Step:
    shapes = {value.shape for value in values}
    require(len(shapes) == 1, f"'values' must be tensors of one shape, not {brief(values)}")
    shape = list(values[0].shape)
    shape.insert(checked_axis(axis, len(shape) + 1), len(values))
    return _joined(np.stack, values, axis, shape)


@STANDARD.loader("unstack", "value: tensor<?>, axis: integer")
def _unstack(builder: GraphBuilder, arguments: Arguments) -> Any:
    x, axis = arguments.values()
    count = x.shape[checked_axis(axis, x.ndim)]
    builder._allowance.spend(count)
    specs = [TensorSpec(with_extent(x.shape, axis), x.dtype)] * count
    return list(builder._add(lambda array: list(np.moveaxis(array, axis, 0)), [x], specs))


def sliced(x: Tensor, slices: dict[int, slice]) -> Step:
    """Take a slice of some axes of `x`."""
    index = tuple(slices.get(axis, slice(None)) for axis in range(x.ndim))
    shape = [len(range(extent)[part]) for extent, part in zip(x.shape, index, strict=True)]
    return Step(lambda array: array[index], [x], shape)


@STANDARD.operator(
    "slice",
    "input: tensor<?>, axes: integer[], begin: integer[], end: integer[], stride: integer[] = []",
)
def _slice(x: Tensor, axes: list[int], begin: list[int], end: list[int], stride: list[int]) -> Step:
    stride = stride or [1] * len(axes)
    for name, values in (("begin", begin), ("end", end), ("stride", stride)):
        check_length(name, values, len(axes))
    require(all(stride), "'stride' must not be 0")
    return sliced(
        x, dict(zip(checked_axes(axes, x.ndim), map(_range, begin, end, stride), strict=True))
    )


def _range(begin: int, end: int, stride: int) -> slice:
    # An end of 0 means "to the end" at stride 1. tract also reads it so after a later begin, which
    # NNEF does not allow.
    is_open = end == 0 and (stride == 1 or (stride > 0 and begin != 0))
    return slice(begin, None if is_open else end, stride)


@STANDARD.operator("tile", "input: tensor<?>, repeats: integer[]")
def _tile(x: Tensor, repeats: list[int]) -> Step:
    check_length("repeats", repeats, x.ndim)
    checked_shape(repeats)
    shape = [extent * times for extent, times in zip(x.shape, repeats, strict=True)]
    return Step(lambda array: np.tile(array, repeats), [x], shape)


@STANDARD.operator(
    "pad",
    "input: tensor<scalar>, padding: (integer, integer)[], border: string = 'constant', "
    "value: scalar = 0.0",
)
def _pad(x: Tensor, padding: list[tuple[int, int]], border: str, value: float) -> Step:
    check_length("padding", padding, x.ndim)
    border = checked_border(border, x.shape)
    require(border != "ignore", "the border 'ignore' has no values to pad with")
    with np.errstate(all="ignore"):
        fill = np.array(value).astype(x.dtype)
    require(x.dtype.kind == "f" or fill == value, f"cannot pad {x.dtype} with {value}")
    shape = [extent + sum(pair) for extent, pair in zip(x.shape, padding, strict=True)]
    checked_shape(map(max, shape, x.shape))
    for pair in padding:
        checked_shape([max(map(abs, pair))])
    return Step(lambda array: extended(array, padding, border, fill), [x], shape)


def check_indices(indices: Array, extent: int) -> None:
    """Raise unless every index is within `extent`. Negative ones count from the end."""
    if indices.size and not -extent <= int(indices.min()) <= int(indices.max()) < extent:
        worst = indices.max() if int(indices.max()) >= extent else indices.min()
        raise NnefError(f"the index {worst} is outside an axis of size {extent}")


@STANDARD.operator("gather", "input: tensor<?>, indices: tensor<integer>, axis: integer = 0")
def gather(x: Tensor, indices: Tensor, axis: int) -> Step:
    """Pick whole slices of `x` along `axis`."""
    extent = x.shape[checked_axis(axis, x.ndim)]

    def kernel(array: Array, positions: Array) -> Any:
        check_indices(positions, extent)
        return array.take(positions.astype(np.intp, copy=False), axis)

    return Step(kernel, [x, indices], with_extent(x.shape, axis, *indices.shape))
