"""Matrix products and convolutions, all of which end in BLAS."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._broadcast import aligned, common_dtype, common_shape
from .._errors import require
from .._limits import checked_shape
from .._nodes import Array, DType, Tensor
from .._parameters import Arguments
from .element_wise import on_numbers
from .table import Step, Table, check_floats
from .windows import WINDOW_PARAMETERS, Padding, Window, checked_border, extended

if TYPE_CHECKING:
    from .._builder import GraphBuilder

STANDARD = Table()
TRACT = Table()

# A convolution copies its patches into a matrix of at most about this many elements at a time.
_PATCH_ELEMENTS = 1 << 21

_OPERANDS = "input: tensor<scalar>, filter: tensor<scalar>, bias: tensor<scalar> = 0.0"
_DECONV = f"{_OPERANDS}, {WINDOW_PARAMETERS}, output_shape: integer[] = [], groups: integer = 1"


def _working_type(dtype: DType) -> DType:
    """Return the type to multiply in. BLAS has no float16, and numpy's own loop is far slower."""
    return np.dtype("float32") if dtype == np.float16 else dtype


@STANDARD.operator(
    "matmul",
    "A: tensor<scalar>, B: tensor<scalar>, transposeA: logical = false, "
    "transposeB: logical = false",
)
def _matmul(a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool) -> Step:
    require(
        a.ndim == b.ndim >= 2,
        f"{a.spec} and {b.spec} must have the same number of axes, and at least 2",
    )
    rows, inner = a.shape[-2:][:: -1 if transpose_a else 1]
    other_inner, columns = b.shape[-2:][:: -1 if transpose_b else 1]
    require(inner == other_inner, f"the inner extents of {a.spec} and {b.spec} differ")
    dtype = common_dtype(a, b)
    require(dtype.kind == "f" or dtype.itemsize >= 4, f"cannot multiply {dtype}; cast first")
    shape = (*common_shape(a.shape[:-2], b.shape[:-2]), rows, columns)

    def kernel(x: Array, y: Array) -> Any:
        x, y = x.swapaxes(-1, -2) if transpose_a else x, y.swapaxes(-1, -2) if transpose_b else y
        return np.matmul(x, y).astype(dtype, copy=False)

    work = math.prod(shape) * inner // 64
    return Step(aligned(kernel, [a, b], [_working_type(dtype)] * 2), [a, b], shape, dtype, work)


@STANDARD.loader("linear", _OPERANDS)
def _linear(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    x, weights, bias = arguments.values()
    product = _matmul(x, weights, False, True).add_to(builder)
    if bias.ndim == 1 and product.ndim == 2:  # One for each channel, as Khronos's runtime reads it.
        bias = Step(lambda array: array[None], [bias], (1, *bias.shape)).add_to(builder)
    return on_numbers(np.add, product, bias).add_to(builder)


def _checked_operands(x: Tensor, filter: Tensor, groups: int) -> DType:
    check_floats(x, filter)
    require(
        x.ndim == filter.ndim >= 2 and all(x.shape[1:]) and all(filter.shape),
        f"the input {x.spec} and the filter {filter.spec} must have the same number of axes, "
        "starting with [batch, channels], and none empty",
    )
    require(groups >= 0, f"'groups' must be 0 or more, not {groups}")
    return common_dtype(x, filter)


def _bias_shape(bias: Tensor, channels: int, rank: int) -> tuple[int, ...]:
    require(
        [extent for extent in bias.shape if extent != 1] in ([], [channels]),
        f"the bias must be one number, or one for each of {channels} channels, not {bias.spec}",
    )
    return (bias.size,) + (1,) * (rank - 2)


@STANDARD.operator("conv", f"{_OPERANDS}, {WINDOW_PARAMETERS}, groups: integer = 1")
def _conv(
    x: Tensor,
    filter: Tensor,
    bias: Tensor,
    border: str,
    padding: Padding,
    stride: list[int],
    dilation: list[int],
    groups: int,
) -> Step:
    dtype = _checked_operands(x, filter, groups)
    working = _working_type(dtype)
    (batch, channels), outputs = x.shape[:2], filter.shape[0]
    groups = groups or channels
    require(
        filter.shape[1] * groups == channels and outputs % groups == 0,
        f"the filter {filter.spec} does not fit {channels} input channels in {groups} group(s)",
    )
    border = checked_border(border, x.shape)
    window = Window.over(x.shape[2:], filter.shape[2:], padding, stride, dilation)
    bias_shape = _bias_shape(bias, outputs, x.ndim)
    shape = checked_shape((batch, outputs, *window.small))
    depth = filter.shape[1] * window.volume
    # Large jobs go a few samples at a time, and a large sample a few rows at a time.
    rows, row_length = math.prod(window.small[:1]), math.prod(window.small[1:])
    rows_at_once = max(_PATCH_ELEMENTS // (groups * depth * row_length), 1)
    samples_at_once = max(rows_at_once // rows, 1)
    before_rows = (slice(None),) * (x.ndim - 1)

    def kernel(data: Array, weights: Array, offsets: Array) -> Array:
        matrix = weights.astype(working, copy=False).reshape(groups, outputs // groups, depth)
        result = np.empty((batch, groups, outputs // groups, rows * row_length), working)
        for first in range(0, batch, samples_at_once):
            samples = slice(first, first + samples_at_once)
            padded = extended(data[samples].astype(working, copy=False), window.padding, border)
            patches = window.patches(padded)
            for row in range(0, rows, rows_at_once):
                some = patches
                if rows > rows_at_once:
                    some = patches[(slice(None), *before_rows, slice(row, row + rows_at_once))]
                columns = np.ascontiguousarray(some).reshape(len(some), groups, depth, -1)
                positions = slice(row * row_length, (row + rows_at_once) * row_length)
                np.matmul(matrix, columns, out=result[samples, :, :, positions])
        output = result.reshape(shape)
        output += offsets.reshape(bias_shape).astype(working, copy=False)
        return output.astype(dtype, copy=False)

    work = batch * channels * window.work * max(outputs // 64, 1)
    return Step(kernel, [x, filter, bias], shape, dtype, work)


def _deconv(
    x: Tensor,
    filter: Tensor,
    bias: Tensor,
    border: str,
    padding: Padding,
    stride: list[int],
    dilation: list[int],
    output_shape: list[int],
    groups: int,
    *,
    outputs_first: bool,
) -> Step:
    """NNEF puts the filter's input channels first, and tract its output channels."""
    dtype = _checked_operands(x, filter, groups)
    working = _working_type(dtype)
    batch, channels = x.shape[:2]
    is_whole_shape = len(output_shape) == x.ndim  # tract gives only the spatial extents.
    groups = groups or (output_shape[1] if is_whole_shape else channels)
    grouped, per_group = filter.shape[0], filter.shape[1] * groups
    outputs, inputs = (grouped, per_group) if outputs_first else (per_group, grouped)
    layout = (
        "[outputs, inputs / groups, ...]" if outputs_first else "[inputs, outputs / groups, ...]"
    )
    require(
        groups > 0 and inputs == channels and grouped % groups == 0,
        f"the filter {filter.spec}, read as {layout}, does not fit {channels} input channels in "
        f"{groups} group(s)",
    )
    require(
        not is_whole_shape or output_shape[:2] == [batch, outputs],
        f"'output_shape' must start with {[batch, outputs]}, not {output_shape[:2]}",
    )
    border = checked_border(border, x.shape)
    spatial = output_shape[2:] if is_whole_shape else output_shape
    window = Window.onto(x.shape[2:], filter.shape[2:], padding, stride, dilation, spatial)
    bias_shape = _bias_shape(bias, outputs, x.ndim)

    def kernel(data: Array, weights: Array, offsets: Array) -> Any:
        blocks = weights.reshape(groups, grouped // groups, filter.shape[1], window.volume)
        order = (3, 0, 1, 2) if outputs_first else (3, 0, 2, 1)
        matrices = np.ascontiguousarray(blocks.transpose(order), working)

        def share(array: Array, place: int) -> Any:
            extents = array.shape[2:]
            columns = array.reshape(batch, groups, channels // groups, math.prod(extents))
            return np.matmul(matrices[place], columns).reshape(batch, outputs, *extents)

        total = window.spread(np.ascontiguousarray(data, working), border, share)
        total += offsets.reshape(bias_shape).astype(working, copy=False)
        return total.astype(dtype, copy=False)

    work = batch * outputs * window.work * max(channels // 64, 1)
    return Step(kernel, [x, filter, bias], (batch, outputs, *window.large), dtype, work)


STANDARD.operator("deconv", _DECONV)(functools.partial(_deconv, outputs_first=False))
TRACT.operator("deconv", _DECONV)(functools.partial(_deconv, outputs_first=True))
