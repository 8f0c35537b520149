"""Brings a value from Java to a hinted kind of tensor."""

from __future__ import annotations

import sys
import typing
from typing import Any

import numpy as np

from packcall._convert.hint_forms import bare
from packcall._convert.mismatch import Convert, Mismatch

_HIDE_FRAMES = True


def to_torch(otherwise: Convert) -> Convert:
    torch = sys.modules["torch"]

    def convert(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value
        if isinstance(value, np.ndarray):
            # Torch has no read-only tensors. And numpy 1.24 does not export bool by DLPack.
            return torch.from_numpy(value if value.flags.writeable else value.copy())
        return torch.from_dlpack(value) if hasattr(value, "__dlpack__") else otherwise(value)

    return convert


def to_numpy(parts: tuple[Any, ...], otherwise: Convert) -> Convert:
    """`parts` are the arguments of `ndarray[shape, dtype[scalar]]`."""
    scalars = typing.get_args(bare(parts[1])) if len(parts) == 2 else ()
    scalar = bare(scalars[0]) if scalars else None
    dtype = np.dtype(scalar) if scalar in set(np.sctypeDict.values()) else None

    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return _array_of(value, dtype)
        if not isinstance(value, np.ndarray):
            return otherwise(value)
        if dtype is None or value.dtype == dtype:
            return value
        if not np.can_cast(value.dtype, dtype, "safe") or _would_round(value, dtype):
            raise Mismatch(f"expected a {dtype} tensor; converting {value.dtype} would lose data")
        return value.astype(dtype)

    convert.array_dtype = dtype  # type: ignore[attr-defined]
    return convert


def _would_round(array: Any, dtype: Any) -> bool:
    """To numpy, int64 is safe in a float64."""
    if array.dtype.kind not in "iu" or array.itemsize < 8 or dtype.kind not in "fc":
        return False
    large = array[(array > 2**53) | (array < -(2**53))]
    return any(int(dtype.type(number).real) != number for number in large.tolist())


def _array_of(items: list[Any], dtype: Any) -> Any:
    """Floats may be rounded to a float type, but all else must be held exactly."""
    try:
        natural = np.array(items)
        with np.errstate(invalid="ignore", over="raise"):
            array = natural if dtype is None else natural.astype(dtype)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise Mismatch(f"this list does not make a tensor: {error}") from None
    if dtype is None or (array.dtype.kind in "fc" and natural.dtype.kind in "bf"):
        return array
    with np.errstate(invalid="ignore"):  # compared as they stand, both would be rounded
        back = array.real.astype(natural.dtype) if natural.dtype.kind in "iu" else array
    if not np.array_equal(back, natural) or not np.array_equal(array, natural):
        raise Mismatch(f"expected a {dtype} tensor; converting this list would lose data")
    return array
