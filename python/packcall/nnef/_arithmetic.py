"""NNEF's operators and built-in functions on values that are known while a graph loads."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from ._errors import NnefError, brief
from ._limits import Allowance
from ._nodes import Tensor
from ._parameters import plain


def _divide(left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        quotient = abs(left) // abs(right)
        return quotient if (left < 0) == (right < 0) else -quotient
    return left / right


def _power(left: Any, right: Any) -> Any:
    result = math.pow(left, right)  # Overflows at once, where a power of integers would hang.
    if isinstance(left, int) and isinstance(right, int):
        return left**right if right >= 0 else int(result)
    return result


# Symbol: (precedence, the operator that it stands for between tensors, its meaning otherwise).
BINARY: dict[str, tuple[int, str | None, Callable[[Any, Any], Any]]] = {
    "in": (1, None, lambda item, items: item in items),
    "&&": (2, "and", operator.and_),
    "||": (2, "or", operator.or_),
    "<": (3, "lt", operator.lt),
    ">": (3, "gt", operator.gt),
    "<=": (3, "le", operator.le),
    ">=": (3, "ge", operator.ge),
    "==": (3, "eq", operator.eq),
    "!=": (3, "ne", operator.ne),
    "+": (4, "add", operator.add),
    "-": (4, "sub", operator.sub),
    "*": (5, "mul", operator.mul),
    "/": (5, "div", _divide),
    "^": (6, "pow", _power),
}
UNARY = {"+": "copy", "-": "neg", "!": "not"}


def binary(symbol: str, left: Any, right: Any, allowance: Allowance) -> Any:
    """Apply a binary operator to two values that are not tensors."""
    allowance.spend_on((left, right))
    try:
        if symbol in ("&&", "||") and not (type(left) is type(right) is bool):
            raise TypeError
        if symbol == "*":
            for items, times in ((left, right), (right, left)):
                if isinstance(items, (list, tuple, str)) and isinstance(times, int):
                    allowance.spend(len(items) * max(times, 0))
        result = BINARY[symbol][2](left, right)
        if isinstance(result, int) and abs(result) >= 1 << 64:
            raise OverflowError("the result does not fit in 64 bits")
    except NnefError:
        raise
    except (TypeError, ValueError, ArithmeticError) as error:
        reason = "the types do not match" if isinstance(error, TypeError) else error
        raise NnefError(f"cannot compute {brief(left)} {symbol} {brief(right)}: {reason}") from None
    allowance.spend_on(result)
    return result


def unary(symbol: str, operand: Any) -> Any:
    """Apply a prefix operator to a value that is not a tensor."""
    if symbol == "!" and isinstance(operand, bool):
        return not operand
    if symbol != "!" and type(operand) in (int, float):
        return -operand if symbol == "-" else operand
    raise NnefError(f"cannot compute {symbol}{brief(operand)}")


def _integer(value: Any) -> int:
    result = int(value)
    if abs(result) >= 1 << 64:
        raise OverflowError
    return result


def _string(value: Any) -> str:
    if not isinstance(value, (int, float, str)):
        raise TypeError
    return str(value).lower() if isinstance(value, bool) else str(value)


FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "length_of": len,
    "range_of": lambda items: list(range(len(items))),
    "shape_of": lambda value: list(value.shape) if isinstance(value, Tensor) else [],
    "integer": _integer,
    "scalar": float,
    "logical": lambda value: value != "" if isinstance(value, str) else float(value) != 0,
    "string": _string,
}


def function(name: str, argument: Any) -> Any:
    """Apply one of the language's own functions."""
    try:
        return FUNCTIONS[name](argument if name == "shape_of" else plain(argument))
    except (TypeError, ValueError, OverflowError):
        raise NnefError(f"cannot compute {name}({brief(argument)})") from None
