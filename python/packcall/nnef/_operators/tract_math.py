"""tract's arithmetic: more element-wise functions, fused activations, and einsum."""

from __future__ import annotations

import functools
import math
import re
from typing import Any

import numpy as np

from .._errors import brief, require
from .._nodes import Array, Kernel, Tensor
from .element_wise import BINARY, UNARY, declare, on_any, on_floats, predicate, sigmoid
from .sources import tract_dtype
from .table import Step, Table, check_floats, checked_axis

_REFUSED = {
    "quantised arithmetic is outside tract_core's feed-forward part": "einsum_q qconv qmatmul",
    "scans, recurrent cells and other state are outside tract_core's feed-forward part": (
        "scan submodel load store force_eval gru_seq gru_epilogue lstm_seq lstm_epilogue"
    ),
    "it is not implemented; supply it in a Registry of your own": (
        "fft stft grid_sample matmul clamped_swiglu"
    ),
}
TRACT = Table(
    """
fragment square(x: tensor<scalar>) -> (y: tensor<scalar>) { y = sqr(x); }
fragment recip(x: tensor<scalar>) -> (y: tensor<scalar>) { y = rcp(x); }
fragment tract_core_pow_const(input: tensor<scalar>, exponent: scalar) -> (y: tensor<scalar>) {
    y = pow(input, exponent);
}
fragment tract_core_hard_swish(x: tensor<scalar>) -> (y: tensor<scalar>) {
    y = x * clamp(x + 3.0, 0.0, 6.0) / 6.0;
}
fragment tract_core_gelu_exact(input: tensor<scalar>) -> (y: tensor<scalar>) {
    y = input * 0.5 * (tract_core_erf(input * 0.7071067811865476) + 1.0);
}
fragment tract_core_gelu_approx(input: tensor<scalar>, fast_impl: logical = false)
    -> (y: tensor<scalar>) {
    square = input * input;
    bent = input + (square if fast_impl else square * input) * 0.044715;
    y = input * 0.5 * (tanh(bent * 0.7978845608028654) + 1.0);
}
fragment tract_core_scaled_rms_norm(
    input: tensor<scalar>, scale: tensor<scalar>, axis: integer, eps: scalar = 1e-6,
    out_dt: string = ''
) -> (y: tensor<scalar>) {
    gain = reshape(scale, shape = [1] * axis + [-1]);
    scaled = tract_core_rms_norm(input, axis = axis, eps = eps) * gain;
    y = scaled if out_dt == '' else tract_core_cast(scaled, to = out_dt);
}
""",
    {f"tract_core_{name}": why for why, names in _REFUSED.items() for name in names.split()},
)

# Abramowitz and Stegun's formula 7.1.26, within 1.5e-7: as exact as float32 can show near 1.
_ERF_COEFFICIENTS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0.0)


def _erf(x: Array) -> Any:
    if x.dtype == np.float64:
        return np.vectorize(math.erf, otypes=[np.float64])(x)
    size = np.abs(x, dtype=np.float64)
    tail = np.polyval(_ERF_COEFFICIENTS, 1 / (1 + 0.3275911 * size)) * np.exp(-size * size)
    return (np.sign(x) * (1 - tail)).astype(x.dtype)


def _on_bits(kernel: Kernel, *operands: Tensor) -> Step:
    step = on_any(kernel, *operands)
    is_shift = kernel in (np.left_shift, np.right_shift)
    require(
        step.dtype is not None and step.dtype.kind in ("iu" if is_shift else "biu"),
        f"expected integers, not {step.dtype}",
    )
    return step


declare(
    TRACT,
    UNARY,
    on_floats,
    {
        "tract_core_erf": _erf,
        "tract_core_round_even": np.rint,
        "tract_core_silu": lambda x: x * sigmoid(x),
    },
)
declare(TRACT, "input: tensor<scalar>", predicate, {"tract_core_is_nan": np.isnan})
declare(TRACT, BINARY, predicate, {"tract_core_xor": np.logical_xor})
declare(TRACT, UNARY, _on_bits, {"tract_core_bitnot": np.invert})
declare(
    TRACT,
    BINARY,
    _on_bits,
    {
        "tract_core_bitand": np.bitwise_and,
        "tract_core_bitor": np.bitwise_or,
        "tract_core_bitxor": np.bitwise_xor,
        "tract_shl": np.left_shift,
        "tract_shr": np.right_shift,
    },
)


@TRACT.operator(
    "tract_core_is_inf",
    "input: tensor<scalar>, detect_positive: logical = true, detect_negative: logical = true",
)
def _is_inf(x: Tensor, positive: bool, negative: bool) -> Step:
    return predicate(lambda array: np.isinf(array) & np.where(array > 0, positive, negative), x)


@TRACT.operator("tract_core_rms_norm", "input: tensor<scalar>, axis: integer, eps: scalar = 1e-6")
def _rms_norm(x: Tensor, axis: int, eps: float) -> Step:
    check_floats(x)
    count = x.shape[checked_axis(axis, x.ndim)]
    wide = np.promote_types(x.dtype, np.float32)

    def kernel(array: Array) -> Any:
        mean_square = np.square(array, dtype=wide).sum(axis, keepdims=True) / count
        return (array / np.sqrt(mean_square + eps)).astype(x.dtype, copy=False)

    return Step(kernel, [x], x.shape)


@TRACT.operator(
    "tract_core_einsum",
    "inputs: tensor<scalar>[], expr: string, acc: string = 'f32', output: string = ''",
)
def _einsum(inputs: list[Tensor], expression: str, accumulator: str, output_type: str) -> Step:
    match = re.fullmatch(r"([A-Za-z,]*)->([A-Za-z]*)", expression.replace(" ", ""))
    terms, result = (match[1].split(","), match[2]) if match else ([], "")
    require(
        match
        and len(inputs) <= 16
        and [len(term) for term in terms] == [tensor.ndim for tensor in inputs]
        and len(set(result)) == len(result),
        f"{brief(expression)} must give a letter for each axis of {brief(inputs)}, as 'ij,jk->ik'",
    )
    # Axes of size 1 broadcast, so they are dropped before numpy sees them.
    extents: dict[str, int] = {}
    kept = []
    for term, tensor in zip(terms, inputs, strict=True):
        kept.append([pair for pair in zip(term, tensor.shape, strict=True) if pair[1] != 1])
        for letter, extent in kept[-1]:
            require(extents.setdefault(letter, extent) == extent, f"axis {letter!r} has two sizes")
    left = ",".join("".join(letter for letter, _ in axes) for axes in kept)
    equation = f"{left}->{''.join(letter for letter in result if letter in extents)}"
    shape = [extents.get(letter, 1) for letter in result]
    working, dtype = tract_dtype(accumulator), tract_dtype(output_type or accumulator)
    contract = functools.partial(np.einsum, equation, optimize=len(inputs) > 1)

    def kernel(*arrays: Array) -> Any:
        operands = [array.squeeze().astype(working, copy=False) for array in arrays]
        return np.asarray(contract(*operands), dtype).reshape(shape)

    return Step(kernel, inputs, shape, dtype, work=math.prod(extents.values()) // 8)
