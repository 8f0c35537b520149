"""Standard operations that tract cannot load, built of ones that it can.

A graph holds only what they are rewritten to, so that it runs on any runtime once it is saved.
"""

from __future__ import annotations

import functools
import itertools
from typing import TYPE_CHECKING, Any

from .._errors import brief, require
from .._nodes import Tensor
from .._parameters import Arguments
from .resampling import FACTOR_PARAMETERS, spatial_factors
from .table import Table, checked_axis, positive

if TYPE_CHECKING:
    from .._builder import GraphBuilder

STANDARD = Table(
    expanded=("add_n", "area_downsample", "nearest_downsample", "nearest_upsample", "rcp", "split")
)


@STANDARD.loader("rcp", "x: tensor<scalar>")
def _rcp(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    x = arguments["x"]
    divisor = x if x.dtype.kind == "f" else builder._call_standard("cast<scalar>", x)
    return builder._call_standard("div", 1.0, divisor)


@STANDARD.loader("add_n", "x: tensor<scalar>[]")
def _add_n(builder: GraphBuilder, arguments: Arguments) -> Any:
    require(arguments["x"], "'x' must hold at least one tensor")
    return functools.reduce(functools.partial(builder._call_standard, "add"), arguments["x"])


@STANDARD.loader("split", "value: tensor<?>, axis: integer, ratios: integer[]")
def _split(builder: GraphBuilder, arguments: Arguments) -> list[Tensor]:
    x, axis, ratios = arguments.values()
    total = sum(positive("ratios", ratios, len(ratios)))
    extent = x.shape[checked_axis(axis, x.ndim)]
    require(total and extent % total == 0, f"cannot split {extent} in the ratios {brief(ratios)}")
    ends = itertools.accumulate(ratio * extent // total for ratio in ratios)
    return [
        builder._call_standard("slice", x, axes=[axis], begin=[begin], end=[end])
        for begin, end in itertools.pairwise([0, *ends])
    ]


def _blocks(arguments: Arguments) -> dict[str, Any]:
    """Return the arguments of a window that tiles the input in blocks of the given factor."""
    x, factor = arguments.values()
    size = spatial_factors(x, factor)
    return {"input": x, "size": size, "stride": size, "padding": [(0, 0)] * x.ndim}


@STANDARD.loader("nearest_upsample", FACTOR_PARAMETERS)
def _nearest_upsample(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    return builder._call_standard("debox", **_blocks(arguments))


@STANDARD.loader("area_downsample", FACTOR_PARAMETERS)
def _area_downsample(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    return builder._call_standard("avg_pool", **_blocks(arguments))


@STANDARD.loader("nearest_downsample", FACTOR_PARAMETERS)
def _nearest_downsample(builder: GraphBuilder, arguments: Arguments) -> Tensor:
    x, factor = arguments.values()
    bounds = {"begin": [0] * x.ndim, "end": list(x.shape), "stride": spatial_factors(x, factor)}
    return builder._call_standard("slice", x, axes=list(range(x.ndim)), **bounds)
