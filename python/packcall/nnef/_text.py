"""Spells names and values so that tract, Khronos's parser and ours all read them back."""

from __future__ import annotations

import math
import re

import numpy as np

from ._nodes import Tensor
from ._parameters import DTYPE_OF, IDENTIFIER

_KEYWORDS = re.compile(
    "version|extension|fragment|graph|tensor|integer|scalar|logical|string|true|false|for|in|if|"
    "else|yield|length_of|shape_of|range_of|inf|NaN"
)


def identifier(name: str) -> str:
    """Return `name`, in tract's quoted form if NNEF has no such identifier."""
    is_plain = IDENTIFIER.fullmatch(name) and not _KEYWORDS.fullmatch(name)
    return name if is_plain else f"i{literal(name)}"


def literal(value: bool | int | float | str) -> str:
    """Return the text of a number, a boolean or a string."""
    if isinstance(value, str):
        return "'" + re.sub(r"""['"\\]""", r"\\\g<0>", value) + "'"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    # Khronos wants a point in a scalar, and tract takes no "+" in an exponent.
    digits, _, exponent = repr(float(value)).partition("e")
    digits = digits if "." in digits else f"{digits}.0"
    return f"{digits}e{int(exponent)}" if exponent else digits


def is_inline(tensor: Tensor) -> bool:
    """Tell whether `tensor` is a constant that a literal can stand for."""
    return (
        tensor.value is not None
        and not tensor.shape
        and tensor.dtype == DTYPE_OF["scalar"]
        and bool(np.isfinite(tensor.value))
    )
