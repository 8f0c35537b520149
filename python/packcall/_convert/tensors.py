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

_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}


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


def export(tensor: Any, place: Callable[[Any], Placement]) -> Export | None:
    """None if Java has no name for the element type; the tensor then crosses as an object."""
    if isinstance(tensor, np.ndarray):
        is_bfloat = tensor.dtype.kind == "V" and tensor.dtype.name == "bfloat16"
        array = tensor.view(np.uint16) if is_bfloat else tensor
        code = dlpack.BFLOAT if is_bfloat else _CODES.get(tensor.dtype.kind, -1)
    elif isinstance(tensor, dlpack.DLTensor):
        array, code = tensor.bits, dlpack.BFLOAT
    else:
        if getattr(tensor, "requires_grad", False):
            tensor = tensor.detach()
        capsule = tensor.__dlpack__()
        found = dlpack.descriptor_in(capsule)
        code = found.code
        if not _native.can_describe_tensor(code, found.bits, found.rank) or found.lanes != 1:
            return None
        if found.device_type != dlpack.CPU:
            # Java only carries it, and hands back this very object.
            shape, device = tuple(found.shape[: found.rank]), (found.device_type, found.device_id)
            return tensor, _native.describe_tensor(code, found.bits, shape, device), None
        array = dlpack.bits_of(tensor) if code == dlpack.BFLOAT else np.from_dlpack(tensor)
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
    return owner, descriptor, None if shared or not writable else lambda: np.copyto(array, placed)
