"""Operators that change a tensor's resolution."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._errors import require
from .._limits import checked_shape
from .._nodes import Array, Shape, Tensor
from .shapes import sliced
from .table import Step, Table, check_choice, check_floats, checked_axis, known, positive
from .windows import checked_border, folded

STANDARD = Table()
TRACT = Table()

FACTOR_PARAMETERS = "input: tensor<scalar>, factor: integer[]"


def _half_pixel(outputs: Array, scale: float, extent: int) -> Any:
    return (outputs + 0.5) / scale - 0.5


# Where in the input each output position lies: (positions, scale, input extent) -> coordinates.
_COORDINATES: dict[str, Callable[[Array, float, int], Any]] = {
    "half_pixel": _half_pixel,
    "pytorch_half_pixel": lambda at, *rest: _half_pixel(at, *rest) if len(at) > 1 else at * 0.0,
    "align_corners": lambda at, _, extent: at * (extent - 1) / max(len(at) - 1, 1),
    "asymmetric": lambda at, scale, _: at / scale,
    "tf_half_pixel_for_nn": lambda at, scale, _: (at + 0.5) / scale,
    "half_pixel_symmetric": lambda at, scale, extent: (
        _half_pixel(at, scale, extent) + (extent - len(at) / scale) / 2
    ),
}
_NEAREST: dict[str, Callable[[Array], Any]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
}


def _cubic(distance: Array) -> Any:
    """Keys's kernel with a = -0.75, as in ONNX."""
    near = (1.25 * distance - 2.25) * distance**2 + 1
    far = -0.75 * (((distance - 5) * distance + 8) * distance - 4)
    return np.where(distance <= 1, near, far)


# The neighbours that are blended, and the weight of one at some distance.
_BLENDS: dict[str, tuple[range, Callable[[Array], Any]]] = {
    "linear": (range(2), lambda distance: 1 - distance),
    "cubic": (range(-1, 3), _cubic),
}


def _resized(
    x: Tensor, shape: Shape, scales: Sequence[float], coordinates: str, method: str, border: str
) -> Step:
    """Resample one axis at a time. `method` is a key of `_BLENDS` or of `_NEAREST`."""
    require(x.size, f"cannot resample {x.spec}")
    work = 4 * math.prod(checked_shape(map(max, shape, x.shape)))
    axes = [axis for axis in range(x.ndim) if scales[axis] != 1 or shape[axis] != x.shape[axis]]

    @functools.cache
    def taps(axis: int) -> list[tuple[Array, Any]]:
        extent = x.shape[axis]
        at = _COORDINATES[coordinates](np.arange(shape[axis]), scales[axis], extent)
        if method in _NEAREST:
            # Rounding first keeps 2.9999999999 from being floored to the wrong element.
            nearest = _NEAREST[method](at.round(9)).astype(np.intp)
            return [(folded(nearest, extent, "replicate"), None)]
        offsets, weight_at = _BLENDS[method]
        result = []
        for offset in offsets:
            source = np.floor(at).astype(np.intp) + offset
            weights = weight_at(np.abs(at - source))
            if border == "constant":
                weights = weights * ((source >= 0) & (source < extent))
            column = weights.astype(x.dtype).reshape(-1, *[1] * (x.ndim - axis - 1))
            mode = "replicate" if border in ("constant", "ignore") else border
            result.append((folded(source, extent, mode), column))
        return result

    def kernel(array: Array) -> Array:
        for axis in axes:
            terms = [
                array.take(source, axis) if weights is None else array.take(source, axis) * weights
                for source, weights in taps(axis)
            ]
            array = functools.reduce(np.add, terms)
        return array

    return Step(kernel, [x], shape, work=work)


def spatial_factors(x: Tensor, factor: list[int]) -> list[int]:
    """Return a factor for every axis of `x`, given those for all but batch and channels."""
    require(x.ndim >= 2, f"expected [batch, channels, ...], not {x.spec}")
    return [1, 1, *positive("factor", factor, x.ndim - 2)]


@STANDARD.operator(
    "multilinear_upsample",
    f"{FACTOR_PARAMETERS}, method: string = 'symmetric', border: string = 'replicate'",
)
def _multilinear_upsample(x: Tensor, factor: list[int], method: str, border: str) -> Step:
    methods = {"symmetric": "half_pixel", "asymmetric": "asymmetric", "aligned": "align_corners"}
    check_choice("method", method, methods)
    check_floats(x)
    factors = spatial_factors(x, factor)
    shape = tuple(extent * times for extent, times in zip(x.shape, factors, strict=True))
    return _resized(x, shape, factors, methods[method], "linear", checked_border(border, x.shape))


@TRACT.operator(
    "tract_core_downsample",
    "input: tensor<scalar>, axis: integer, stride: integer, modulo: integer = 0",
)
def _downsample(x: Tensor, axis: int, stride: int, modulo: int) -> Step:
    require(stride != 0 and modulo >= 0, "'stride' must not be 0, nor 'modulo' negative")
    require(stride > 0 or modulo == 0, "'modulo' needs a positive stride")
    start = modulo if stride > 0 else -1
    return sliced(x, {checked_axis(axis, x.ndim): slice(start, None, stride)})


@TRACT.operator(
    "tract_core_resize",
    "input: tensor<scalar>, scales: tensor<> = false, sizes: tensor<> = false, "
    "coord_transformer: string = 'half_pixel', interpolator: string = 'nearest', "
    "nearest_mode: string = 'floor'",
)
def _resize(
    x: Tensor, scales: Tensor, sizes: Tensor, coordinates: str, interpolator: str, nearest: str
) -> Step:
    check_choice("coord_transformer", coordinates, _COORDINATES)
    check_choice("interpolator", interpolator, ["nearest", *_BLENDS])
    check_choice("nearest_mode", nearest, _NEAREST)
    if interpolator != "nearest":
        check_floats(x)
    by_scales, by_sizes = (tensor.dtype.kind != "b" for tensor in (scales, sizes))
    require(by_scales != by_sizes, "give either 'scales' or 'sizes'")
    name, given = ("scales", scales) if by_scales else ("sizes", sizes)
    require(
        given.shape == (x.ndim,) and x.size, f"{name!r} needs one item for each axis of {x.spec}"
    )
    values = known(name, given).tolist()
    require(all(0 < value < 2**31 for value in values), f"{name!r} must be above 0, not {values}")
    pairs = list(zip(x.shape, values, strict=True))
    shape = tuple(int(np.float32(n) * np.float32(v) if by_scales else v) for n, v in pairs)
    ratios = values if by_scales else [size / extent for extent, size in pairs]
    method = nearest if interpolator == "nearest" else interpolator
    return _resized(x, shape, ratios, coordinates, method, "replicate")
