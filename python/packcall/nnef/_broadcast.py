"""How the operands of an element-wise operator come to one shape and one type."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ._errors import NnefError
from ._nodes import Array, DType, Kernel, Shape, Tensor


def padded(shape: Shape, rank: int) -> Shape:
    """Extend `shape` to `rank` axes. NNEF aligns shapes from the first axis, unlike numpy."""
    return shape + (1,) * (rank - len(shape))


def common_shape(*shapes: Shape) -> Shape:
    """Return the shape that all of `shapes` broadcast to."""
    rank = max(map(len, shapes))
    result = []
    for extents in zip(*(padded(shape, rank) for shape in shapes), strict=True):
        wide = set(extents) - {1}
        if len(wide) > 1:
            raise NnefError(
                f"the shapes {' and '.join(str(list(shape)) for shape in shapes)} do not "
                "broadcast; NNEF aligns shapes from the first axis"
            )
        result.append(wide.pop() if wide else 1)
    return tuple(result)


def common_dtype(*tensors: Tensor) -> DType:
    """Return the type to compute in. A constant yields to other operands if its value survives."""
    if all(tensor.dtype == tensors[0].dtype for tensor in tensors):
        return tensors[0].dtype
    strongest = max(map(_strength, tensors))
    dtype = _promoted([tensor.dtype for tensor in tensors if _strength(tensor) == strongest])
    return _promoted([dtype, *(t.dtype for t in tensors if not _fits(t, dtype))])


def floating(dtype: DType) -> DType:
    """Return `dtype` if it is a float type, and NNEF's usual one if not."""
    return dtype if dtype.kind == "f" else np.dtype("float32")


def aligned(kernel: Kernel, operands: Sequence[Tensor], dtypes: Sequence[DType]) -> Kernel:
    """Wrap `kernel` so that numpy broadcasts `operands` as NNEF does, each cast to its type."""
    rank = max(operand.ndim for operand in operands)
    pairs = list(zip(operands, dtypes, strict=True))
    if all(operand.ndim in (0, rank) and operand.dtype == dtype for operand, dtype in pairs):
        return kernel
    forms = [(padded(operand.shape, rank), dtype) for operand, dtype in pairs]

    def run(*arrays: Array) -> object:
        return kernel(
            *[
                array.reshape(shape).astype(dtype, copy=False)
                for array, (shape, dtype) in zip(arrays, forms, strict=True)
            ]
        )

    return run


def _strength(tensor: Tensor) -> int:
    return 2 if tensor.value is None else int(tensor.size != 1)


def _promoted(dtypes: Sequence[DType]) -> DType:
    # numpy would widen float32 beside int64 to float64, which no NNEF runtime does.
    return np.result_type(*([dtype for dtype in dtypes if dtype.kind == "f"] or dtypes))


def _fits(tensor: Tensor, dtype: DType) -> bool:
    if tensor.dtype == dtype or dtype.kind == "f":
        return True
    if tensor.value is None or tensor.size > 1 << 16 or dtype.kind == "b":
        return False
    with np.errstate(all="ignore"):
        return bool(np.array_equal(tensor.value, tensor.value.astype(dtype)))
