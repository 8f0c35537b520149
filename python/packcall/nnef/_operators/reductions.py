"""Operators that combine the elements along some axes."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from .._broadcast import floating
from .._errors import require
from .._nodes import Array, Tensor
from .table import Step, Table, check_floats, checked_axes, checked_axis

STANDARD = Table()
TRACT = Table()

_NUMBERS = "input: tensor<scalar>, axes: integer[]"
_BOOLEANS = "input: tensor<logical>, axes: integer[]"


def _reduced_shape(x: Tensor, axes: list[int], *, needs_items: bool) -> list[int]:
    for axis in checked_axes(axes, x.ndim):
        require(x.shape[axis] or not needs_items, f"axis {axis} of {x.spec} is empty")
    return [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]


def _reduce(ufunc: np.ufunc, x: Tensor, axes: list[int]) -> Step:
    shape = _reduced_shape(x, axes, needs_items=ufunc.identity is None)
    kernel = functools.partial(ufunc.reduce, axis=tuple(axes), dtype=x.dtype.type, keepdims=True)
    return Step(kernel, [x], shape)


def _arg_reduce(choose: Any, x: Tensor, axes: list[int], *, last: bool = False) -> Step:
    """Over several axes, the result is a row-major position within those axes."""
    shape = _reduced_shape(x, axes, needs_items=True)
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    count = math.prod(x.shape[axis] for axis in axes)

    def kernel(array: Array) -> Any:
        rows = array.transpose(kept + sorted(axes)).reshape(-1, count)
        found = count - 1 - choose(rows[:, ::-1], 1) if last else choose(rows, 1)
        return found.astype(np.int64, copy=False).reshape(shape)

    return Step(kernel, [x], shape, np.dtype("int64"))


for _name, _choose, _ufunc in (("max", np.argmax, np.maximum), ("min", np.argmin, np.minimum)):
    STANDARD.operator(f"{_name}_reduce", _NUMBERS)(functools.partial(_reduce, _ufunc))
    STANDARD.operator(f"arg{_name}_reduce", _NUMBERS)(functools.partial(_arg_reduce, _choose))
    TRACT.operator(f"tract_core_arg{_name}_reduce_last", _NUMBERS)(
        functools.partial(_arg_reduce, _choose, last=True)
    )
STANDARD.operator("any_reduce", _BOOLEANS)(functools.partial(_reduce, np.logical_or))
STANDARD.operator("all_reduce", _BOOLEANS)(functools.partial(_reduce, np.logical_and))
TRACT.operator("tract_core_product_reduce", _NUMBERS)(functools.partial(_reduce, np.multiply))


@STANDARD.operator("mean_reduce", _NUMBERS)
def _mean(x: Tensor, axes: list[int]) -> Step:
    shape, dtype = _reduced_shape(x, axes, needs_items=False), floating(x.dtype)
    count = math.prod(x.shape[axis] for axis in axes)
    wide = np.promote_types(dtype, np.float32).type

    def kernel(array: Array) -> Any:
        total = np.add.reduce(array, tuple(axes), wide, keepdims=True)
        return (total / wide(count)).astype(dtype, copy=False)

    return Step(kernel, [x], shape, dtype)


@STANDARD.operator("sum_reduce", f"{_NUMBERS}, normalize: logical = false")
def _sum(x: Tensor, axes: list[int], normalize: bool) -> Step:
    require(x.dtype.kind != "b", "expected numbers, not booleans; cast first")
    return _mean(x, axes) if normalize else _reduce(np.add, x, axes)


def _softmax(x: Tensor, axes: list[int], *, logarithm: bool = False) -> Step:
    check_floats(x)
    over = checked_axes(axes, x.ndim)

    def kernel(array: Array) -> Any:
        shifted = array - array.max(over, keepdims=True, initial=-np.inf)
        powers = np.exp(shifted)
        total = powers.sum(over, keepdims=True)
        return shifted - np.log(total) if logarithm else powers / total

    return Step(kernel, [x], x.shape)


STANDARD.operator("softmax", "x: tensor<scalar>, axes: integer[] = [1]")(_softmax)
TRACT.operator("tract_core_log_softmax", "x: tensor<scalar>, axes: integer[]")(
    functools.partial(_softmax, logarithm=True)
)


@TRACT.operator("tract_core_softmax", "x: tensor<scalar>, axes: integer[], exp: string = ''")
def _tract_softmax(x: Tensor, axes: list[int], approximation: str) -> Step:
    return _softmax(x, axes)  # The exact exponential serves for every approximation.


@TRACT.operator(
    "tract_core_cumsum",
    "input: tensor<scalar>, axis: integer, exclusive: logical = false, reverse: logical = false",
)
def _cumsum(x: Tensor, axis: int, exclusive: bool, reverse: bool) -> Step:
    checked_axis(axis, x.ndim)
    require(x.dtype.kind != "b", "expected numbers, not booleans; cast first")
    direction = -1 if reverse else 1

    def kernel(array: Array) -> Any:
        items = array.swapaxes(0, axis)[::direction]
        sums = np.cumsum(items, 0, x.dtype)
        if exclusive:
            sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
        return sums[::direction].swapaxes(0, axis)

    return Step(kernel, [x], x.shape)
