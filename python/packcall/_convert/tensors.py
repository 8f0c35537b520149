"""Describes to Java the tensors that native code cannot share as they stand."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from packcall import _native
from packcall._convert import dlpack

# The array as Java will see it, the file that holds it (if any), and its address or offset.
Placement = tuple[Any, str, int]
# What Java's handle keeps alive and gives back, its descriptor, and what to do after a call.
Export = tuple[Any, bytes, Callable[[], None] | None]


class Frozen(np.ndarray[Any, Any]):
    """An array that never changes, so that a copy of it need not be kept in step."""

    @staticmethod
    def of(array: Any) -> Any:
        frozen = array.view(Frozen)
        frozen.flags.writeable = False
        return frozen


def aligned_zeros(shape: Sequence[int], dtype: np.dtype[Any]) -> Any:
    """An array that starts on a 64-byte boundary, as compiled kernels assume."""
    size = math.prod(shape) * dtype.itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def empty(shape: Sequence[int], dtype: str) -> Any:
    """Java's `Python.empty`."""
    if dtype == "bfloat16":
        return dlpack.DLTensor(aligned_zeros(shape, np.dtype("uint16")))
    return aligned_zeros(shape, np.dtype(dtype))


def as_array(tensor: Any) -> Any:
    """Python's `TVMValue.asNDArray`, for another library's tensor."""
    try:
        found = dlpack.Borrowed(tensor)
        if found.device[0] != dlpack.CPU or found.code == dlpack.BFLOAT:
            raise BufferError("it is not in main memory, or holds bfloat16")
    except BufferError as refusal:
        raise TypeError(
            f"this {type(tensor).__name__} cannot be a numpy array: {refusal}; read its `.value`"
        ) from refusal
    return found.array()


def has_java_layout(array: Any) -> bool:
    """Java gets a rearranged copy of any other array, in every host."""
    return bool(array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative)


def export(tensor: Any, place: Callable[[Any], Placement], is_argument: bool) -> Export | None:
    """None if Java cannot be given its true values; the tensor then crosses as an object."""
    if isinstance(tensor, np.ndarray):
        is_bfloat = tensor.dtype.kind == "V" and tensor.dtype.name == "bfloat16"
        array = tensor.view(np.uint16) if is_bfloat else tensor
        code = dlpack.BFLOAT if is_bfloat else dlpack.CODES.get(tensor.dtype.kind, -1)
    elif isinstance(tensor, dlpack.DLTensor):
        array, code = tensor.bits, dlpack.BFLOAT
    else:
        try:
            found = dlpack.Borrowed(tensor)
        except BufferError:
            return None
        code = found.code
        if found.device[0] != dlpack.CPU:
            # Java only carries it, and hands back this very object.
            kept = tensor.detach() if getattr(tensor, "requires_grad", False) else tensor
            return kept, _native.describe_tensor(code, found.bits, found.shape, found.device), None
        array = found.array()
    if not _native.can_describe_tensor(code, array.itemsize * 8, array.ndim):
        return None

    placed, file, address = place(array)
    writable = array.flags.writeable
    shared = placed is array
    if not shared:
        placed.flags.writeable = writable
    if code != dlpack.BFLOAT:
        owner = placed
    elif shared and isinstance(tensor, np.ndarray | dlpack.DLTensor):
        owner = tensor
    else:
        owner = dlpack.DLTensor(placed)
    descriptor = _native.describe_tensor(
        code, array.itemsize * 8, array.shape, (dlpack.CPU, 0), not writable, file, address
    )
    is_lent_copy = is_argument and writable and not has_java_layout(array)
    return owner, descriptor, _write_back(array, placed) if is_lent_copy else None


def _write_back(array: Any, copy: Any) -> Callable[[], None]:
    """Only what Java has changed, so that what others wrote meanwhile stays."""
    elements = copy.view(f"V{copy.itemsize}")
    before = elements.copy()
    return lambda: np.copyto(array, copy, where=elements != before)
