"""tract's operators that pick, place and repeat elements."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import brief, require
from .._limits import checked_shape
from .._nodes import Array, Shape, Tensor, TensorSpec
from .._parameters import Arguments
from .shapes import check_indices, gather, sliced
from .sources import tract_dtype
from .table import Step, Table, along, check_choice, checked_axis, known, with_extent

if TYPE_CHECKING:
    from .._builder import GraphBuilder

TRACT = Table(
    refusals=dict.fromkeys(
        ("argmax_pool", "max_pool_with_index"),
        "tract numbers the positions in another way than NNEF; use max_pool",
    )
)

_INDEXED = "input: tensor<scalar>, indices: tensor<integer>"
_SCATTER = f"{_INDEXED}, updates: tensor<scalar>"
_REDUCTIONS = {
    "none": None,
    "add": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


@TRACT.operator("tract_core_broadcast", "input: tensor<scalar>, shape: integer[]")
def _broadcast(x: Tensor, shape: list[int]) -> Step:
    # The one place where shapes align from the last axis, as in numpy.
    extents = checked_shape(shape)
    pairs = zip(reversed(x.shape), reversed(extents), strict=False)
    require(
        x.ndim <= len(extents) and all(have in (1, want) for have, want in pairs),
        f"cannot broadcast {x.spec} to {shape}",
    )
    return Step(lambda array: np.broadcast_to(array, extents), [x], extents)


@TRACT.operator("tract_core_gather", f"{_INDEXED}, axis: integer, datum_type: string = ''")
def _gather(x: Tensor, indices: Tensor, axis: int, datum_type: str) -> Step:
    require(
        not datum_type or tract_dtype(datum_type) == x.dtype,
        f"gathering {x.dtype} as {brief(datum_type)} is for quantised weights: not supported",
    )
    return gather(x, indices, axis)


def _check_elements(x: Tensor, indices: Tensor, axis: int) -> None:
    checked_axis(axis, x.ndim)
    pairs = zip(with_extent(indices.shape, axis), with_extent(x.shape, axis), strict=False)
    require(
        indices.ndim == x.ndim and all(used <= extent for used, extent in pairs),
        f"the indices {indices.spec} do not fit {x.spec}",
    )


def _element_index(positions: Array, shape: Shape, axis: int) -> tuple[Array, ...]:
    check_indices(positions, shape[axis])
    index: list[Array] = list(np.indices(positions.shape, sparse=True))
    index[axis] = positions.astype(np.intp, copy=False)
    return tuple(index)


@TRACT.operator("tract_core_gather_elements", f"{_INDEXED}, axis: integer")
def _gather_elements(x: Tensor, indices: Tensor, axis: int) -> Step:
    _check_elements(x, indices, axis)
    return Step(lambda a, at: a[_element_index(at, x.shape, axis)], [x, indices], indices.shape)


def _nd_shape(x: Tensor, indices: Tensor, batch_dims: int) -> Shape:
    """Return the shape of what `indices`, whose last axis holds coordinates, selects."""
    require(
        0 <= batch_dims < indices.ndim
        and 1 <= indices.shape[-1] <= x.ndim - batch_dims
        and indices.shape[:batch_dims] == x.shape[:batch_dims],
        f"the indices {indices.spec} do not fit {x.spec} with {batch_dims} batch axes",
    )
    return indices.shape[:-1] + x.shape[batch_dims + indices.shape[-1] :]


def _nd_index(positions: Array, shape: Shape, batch_dims: int) -> tuple[Array, ...]:
    index: list[Array] = list(np.indices(positions.shape[:-1], sparse=True)[:batch_dims])
    for column in range(positions.shape[-1]):
        check_indices(positions[..., column], shape[batch_dims + column])
        index.append(positions[..., column].astype(np.intp))
    return tuple(index)


@TRACT.operator("tract_core_gather_nd", f"{_INDEXED}, batch_dims: integer = 0")
def _gather_nd(x: Tensor, indices: Tensor, batch_dims: int) -> Step:
    shape = _nd_shape(x, indices, batch_dims)
    return Step(lambda a, at: a[_nd_index(at, x.shape, batch_dims)], [x, indices], shape)


def _scatter(inputs: list[Tensor], selected: Shape, reduction: str, index_of: Any) -> Step:
    x, _, updates = inputs
    check_choice("reduction", reduction, _REDUCTIONS)
    require(updates.shape == selected, f"'updates' must be of shape {list(selected)}")
    combine = _REDUCTIONS[reduction]

    def kernel(array: Array, positions: Array, values: Array) -> Array:
        result = array.copy()
        if combine is None:
            result[index_of(positions)] = values
        else:
            combine.at(result, index_of(positions), values.astype(x.dtype, copy=False))
        return result

    return Step(kernel, inputs, x.shape)


@TRACT.operator(
    "tract_core_scatter_elements", f"{_SCATTER}, axis: integer, reduction: string = 'none'"
)
def _scatter_elements(x: Tensor, indices: Tensor, updates: Tensor, axis: int, how: str) -> Step:
    _check_elements(x, indices, axis)
    inputs = [x, indices, updates]
    return _scatter(inputs, indices.shape, how, lambda at: _element_index(at, x.shape, axis))


@TRACT.operator("tract_core_scatter_nd", f"{_SCATTER}, reduction: string = 'none'")
def _scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, how: str) -> Step:
    selected = _nd_shape(x, indices, 0)
    return _scatter([x, indices, updates], selected, how, lambda at: _nd_index(at, x.shape, 0))


@TRACT.operator(
    "tract_core_dyn_slice",
    "input: tensor<scalar>, start: integer, end: integer, len: integer = -1, axis: integer = 0",
)
def _dyn_slice(x: Tensor, start: int, end: int, length: int, axis: int) -> Step:
    extent = x.shape[checked_axis(axis, x.ndim)]
    require(0 <= start <= end <= extent, f"{start} to {end} is outside an axis of size {extent}")
    return sliced(x, {axis: slice(start, end)})


@TRACT.operator(
    "tract_core_one_hot",
    "input: tensor<>, axis: integer, dim: integer, value_off: scalar = 0.0, value_on: scalar = 1.0",
)
def _one_hot(x: Tensor, axis: int, depth: int, off: float, on: float) -> Step:
    checked_axis(axis, x.ndim + 1)

    def kernel(array: Array) -> Any:
        positions = np.expand_dims(array.astype(np.int64), axis)
        classes = np.arange(depth).reshape(-1, *[1] * (x.ndim - axis))
        is_hot = (positions == classes) | (positions == classes - depth)
        return np.where(is_hot, np.float32(on), np.float32(off))

    shape = (*x.shape[:axis], depth, *x.shape[axis:])
    return Step(kernel, [x], shape, np.dtype("float32"), work=depth)


@TRACT.operator("tract_core_trilu", "input: tensor<scalar>, k: tensor<integer>, upper: logical")
def _trilu(x: Tensor, k: Tensor, upper: bool) -> Step:
    require(x.ndim >= 2 and k.size == 1, "expected matrices, and a single number for 'k'")
    triangle, bound = np.triu if upper else np.tril, sum(x.shape[-2:])

    def kernel(array: Array, diagonal: Array) -> Any:
        return triangle(array, max(-bound, min(diagonal.item(), bound)))

    return Step(kernel, [x, k], x.shape, work=math.prod(x.shape[-2:]))


@TRACT.loader(
    "tract_core_topk", "input: tensor<scalar>, k: tensor<integer>, axis: integer, largest: logical"
)
def _topk(builder: GraphBuilder, arguments: Arguments) -> Any:
    x, k, axis, largest = arguments.values()
    extent = x.shape[checked_axis(axis, x.ndim)]
    require(k.size == 1, "'k' must be a single number")
    count = known("k", k).item()
    require(0 <= count <= extent, f"cannot take {count} of {extent} elements")

    def kernel(array: Array) -> Any:
        if largest:  # Sorting the reversed axis keeps equal elements in their first order.
            order = extent - 1 - np.flip(np.flip(array, axis).argsort(axis, kind="stable"), axis)
        else:
            order = array.argsort(axis, kind="stable")
        order = order[along(axis, slice(count))]
        return np.take_along_axis(array, order, axis), order.astype(np.int64, copy=False)

    shape = with_extent(x.shape, axis, count)
    return builder._add(kernel, [x], [TensorSpec(shape, x.dtype), TensorSpec(shape, "int64")])
