"""Where tensors come from, and changes of type."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._broadcast import common_dtype
from .._errors import NnefError, brief, require
from .._limits import checked_shape
from .._nodes import Array, DType, Tensor, TensorSpec
from .._parameters import DTYPE_OF, Arguments
from .table import Step, Table, check_choice, known

if TYPE_CHECKING:
    from .._builder import GraphBuilder

STANDARD = Table(refusals={"update": "variables cannot change between runs"})
TRACT = Table()

TRACT_TYPE_NAMES: dict[DType, str] = {
    np.dtype(f"{kind}{size}"): f"{kind}{size * 8}"
    for kind, sizes in (("f", (2, 4, 8)), ("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)))
    for size in sizes
} | {DTYPE_OF["logical"]: "bool"}
_TRACT_TYPES = {name: dtype for dtype, name in TRACT_TYPE_NAMES.items()}
_TRACT_TYPES["tdim"] = DTYPE_OF["integer"]


def tract_dtype(name: str) -> DType:
    """Return the type that tract calls `name`."""
    if name.lower() not in _TRACT_TYPES:
        is_quantised = name[:1] in ("", "q", "Q")
        what = "quantised types are" if is_quantised else "it is"
        raise NnefError(f"type {brief(name)}: {what} not supported, only {', '.join(_TRACT_TYPES)}")
    return _TRACT_TYPES[name.lower()]


def _generic_dtype(generic: str | None) -> DType:
    check_choice("the type in <>", generic or "scalar", DTYPE_OF)
    return DTYPE_OF[generic or "scalar"]


@STANDARD.loader("external", "shape: integer[]")
def _external(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    return builder._external(TensorSpec(arguments["shape"], _generic_dtype(arguments.generic)))


@TRACT.loader("tract_core_external", "shape: integer[], datum_type: string")
def _tract_external(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    return builder._external(TensorSpec(arguments["shape"], tract_dtype(arguments["datum_type"])))


@STANDARD.loader("variable", "shape: integer[], label: string")
def _variable(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    if builder._read_variable is None:
        raise NnefError("there are no files here to read; use GraphBuilder.constant")
    shape, label = checked_shape(arguments["shape"]), arguments["label"]
    # The file's type stands, since tract declares variables of every type as scalar.
    value = builder._read_variable(label)
    # Trailing extents of 1 are implied in NNEF, and some writers leave them out.
    rank = max(len(shape), value.ndim)
    require(
        (shape + (1,) * rank)[:rank] == (value.shape + (1,) * rank)[:rank],
        f"the graph declares {brief(label)} as {list(shape)}, its file as {list(value.shape)}",
    )
    return builder._hold(value.reshape(shape), is_stored=True)


@STANDARD.loader("constant", "shape: integer[], value: ?[]")
def _constant(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    shape, values = checked_shape(arguments["shape"]), arguments["value"]
    count = math.prod(shape)
    require(
        len(values) in (1, count) and not any(isinstance(value, str) for value in values),
        f"'value' must be 1 or {count} numbers for the shape {list(shape)}, not {brief(values)}",
    )
    is_logical = arguments.generic is None and values and isinstance(values[0], bool)
    dtype = _generic_dtype("logical" if is_logical else arguments.generic)
    with np.errstate(all="ignore"):
        array = np.array(values).astype(dtype)
    require(
        dtype.kind == "f" or array.tolist() == values,
        f"'value' must be of type {arguments.generic or 'logical'}, not {brief(values)}",
    )
    if len(values) == count:
        return builder._hold(array.reshape(shape))
    return builder._hold(np.broadcast_to(array[0], shape))


@STANDARD.loader("copy", "x: tensor<>")
def _copy(builder: GraphBuilder, arguments: Arguments) -> Any:
    return arguments["x"]


@STANDARD.loader("copy_n", "x: tensor<>, times: integer")
def _copy_n(builder: GraphBuilder, arguments: Arguments) -> Any:
    require(arguments["times"] > 0, f"'times' must be 1 or more, not {arguments['times']}")
    builder._allowance.spend(arguments["times"])
    return [arguments["x"]] * arguments["times"]


def _cast(x: Tensor, dtype: DType) -> Step:
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return Step(lambda array: array.astype(dtype, copy=False), [x], x.shape, dtype)
    lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max

    def saturate(array: Array) -> Array:
        # Out of range, numpy's result depends on the processor; tract's is the nearest bound.
        wide = np.nan_to_num(array.astype(np.float64))
        inside = np.maximum(wide, float(lowest)).astype(dtype)
        return np.where(wide >= float(highest), dtype.type(highest), inside)

    return Step(saturate, [x], x.shape, dtype)


@STANDARD.loader("cast", "input: tensor<>")
def _standard_cast(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    require(arguments.generic, "the type is missing; write it as in cast<scalar>(x)")
    return _cast(arguments["input"], _generic_dtype(arguments.generic)).add_to(builder)


@TRACT.operator("tract_core_cast", "input: tensor<>, to: string = ''")
def _tract_cast(x: Tensor, to: str) -> Step:
    return _cast(x, tract_dtype(to))


@TRACT.loader("tract_core_shape_of", "input: tensor<>")
def _shape_of(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    return builder._hold(np.array(arguments["input"].shape, np.int64))


@TRACT.operator("tract_core_range", "start: tensor<>, end: tensor<>, step: tensor<>")
def _range(*bounds: Tensor) -> Step:
    require(all(bound.size == 1 for bound in bounds), "the bounds must be single numbers")
    names = ("start", "end", "step")
    start, end, step = (known(*pair).item() for pair in zip(names, bounds, strict=True))
    require(
        step != 0 and math.isfinite((end - start) / step),
        f"there is no range from {start} to {end} in steps of {step}",
    )
    count, dtype = max(0, int(-((start - end) // step))), common_dtype(*bounds)
    return Step(lambda *_: (start + step * np.arange(count)).astype(dtype), bounds, [count], dtype)
