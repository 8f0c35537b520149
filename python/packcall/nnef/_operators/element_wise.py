"""Arithmetic, comparison, logic and selection, element by element."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .._broadcast import aligned, common_dtype, common_shape, floating
from .._errors import require
from .._nodes import Array, DType, Kernel, Tensor
from .table import Step, Table

STANDARD = Table()
BOOL = np.dtype("bool")


def on_floats(kernel: Kernel, *operands: Tensor) -> Step:
    """Apply a kernel that is defined on floats, converting other operands."""
    return _step(kernel, operands, floating(common_dtype(*operands)))


def on_numbers(kernel: Kernel, *operands: Tensor) -> Step:
    """Apply a kernel that keeps integers as integers."""
    dtype = common_dtype(*operands)
    require(dtype != BOOL, "expected numbers, not booleans; cast first")
    return _step(kernel, operands, dtype)


def on_any(kernel: Kernel, *operands: Tensor) -> Step:
    """Apply a kernel that keeps the type of its operands, booleans too."""
    return _step(kernel, operands, common_dtype(*operands))


def predicate(kernel: Kernel, *operands: Tensor) -> Step:
    """Apply a kernel that gives booleans."""
    step = on_any(kernel, *operands)
    step.dtype = BOOL
    return step


def _step(kernel: Kernel, operands: tuple[Tensor, ...], dtype: DType) -> Step:
    shape = common_shape(*(operand.shape for operand in operands))
    return Step(aligned(kernel, operands, [dtype] * len(operands)), operands, shape, dtype)


def declare(table: Table, parameters: str, rule: Any, kernels: dict[str, Kernel]) -> None:
    """Declare operators that share their parameters and their rule for types."""
    for name, kernel in kernels.items():
        table.operator(name, parameters)(functools.partial(rule, kernel))


def sigmoid(x: Array) -> Any:
    """Return the logistic function of `x`, in its own type."""
    one = x.dtype.type(1)
    return one / (one + np.exp(-x))


def _round(x: Array) -> Any:
    # NNEF's floor(x + 0.5), without the sum, whose own rounding would take 0.49999997 up.
    whole = np.floor(x)
    return whole + (x - whole >= 0.5)


def _rounding(kernel: Kernel, x: Tensor) -> Step:
    return on_numbers(kernel if x.dtype.kind == "f" else np.positive, x)


UNARY = "x: tensor<scalar>"
BINARY = "x: tensor<scalar>, y: tensor<scalar>"

declare(
    STANDARD,
    UNARY,
    on_floats,
    {
        **{name: getattr(np, name) for name in ("exp", "log", "log2", "sqrt")},
        **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
        **{f"a{n}": getattr(np, f"arc{n}") for n in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
        "rsqr": lambda x: np.reciprocal(np.square(x)),
        "rsqrt": lambda x: np.reciprocal(np.sqrt(x)),
        "sigmoid": sigmoid,
        "softplus": lambda x: np.logaddexp(x, x.dtype.type(0)),
    },
)
declare(
    STANDARD,
    UNARY,
    on_numbers,
    {
        "abs": np.abs,
        "neg": np.negative,
        "relu": lambda x: np.maximum(x, x.dtype.type(0)),
        "sign": np.sign,
        "sqr": np.square,
    },
)
declare(STANDARD, UNARY, _rounding, {"floor": np.floor, "ceil": np.ceil, "round": _round})
declare(STANDARD, BINARY, on_numbers, {"add": np.add, "sub": np.subtract, "mul": np.multiply})
declare(STANDARD, BINARY, on_any, {"min": np.minimum, "max": np.maximum})
declare(
    STANDARD,
    BINARY,
    predicate,
    {
        "lt": np.less,
        "gt": np.greater,
        "le": np.less_equal,
        "ge": np.greater_equal,
        "eq": np.equal,
        "ne": np.not_equal,
    },
)
declare(STANDARD, "x: tensor<logical>", predicate, {"not": np.logical_not})
declare(
    STANDARD,
    "x: tensor<logical>, y: tensor<logical>",
    predicate,
    {"and": np.logical_and, "or": np.logical_or},
)


def _divide_integers(x: Array, y: Array) -> Any:
    """Divide towards zero, as C and Rust do."""
    require(y.all(), "an integer is divided by zero")
    return (x - np.fmod(x, y)) // y


@STANDARD.operator("div", BINARY)
def _div(x: Tensor, y: Tensor) -> Step:
    return on_numbers(np.divide if common_dtype(x, y).kind == "f" else _divide_integers, x, y)


def _power_of_integers(x: Array, y: Array) -> Any:
    require((y >= 0).all(), "an integer is raised to a negative power; cast it to scalar first")
    return np.power(x, y)


@STANDARD.operator("pow", BINARY)
def _pow(x: Tensor, y: Tensor) -> Step:
    if common_dtype(x, y).kind != "f":
        return on_numbers(_power_of_integers, x, y)
    # Exporters write every variance with pow, which is many times slower than a product.
    is_square = y.value is not None and y.size == 1 and y.value.item() == 2
    return on_numbers((lambda base, _: np.square(base)) if is_square else np.power, x, y)


@STANDARD.operator(
    "select", "condition: tensor<logical>, true_value: tensor<?>, false_value: tensor<?>"
)
def _select(*operands: Tensor) -> Step:
    dtype = common_dtype(*operands[1:])
    shape = common_shape(*(operand.shape for operand in operands))
    return Step(aligned(np.where, operands, [BOOL, dtype, dtype]), operands, shape, dtype)
