"""Reads other libraries' tensors through DLPack, and holds bfloat16, which numpy lacks."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from packcall import _native

CPU = 1
BFLOAT = 4
CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_KINDS = {code: kind for kind, code in CODES.items()} | {BFLOAT: "u"}


class _Descriptor(ctypes.Structure):
    """DLPack's DLTensor struct."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    """DLPack's DLManagedTensorVersioned struct."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("owner", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("descriptor", _Descriptor),
    )


_READ_ONLY_FLAG = 1

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _open(capsule: object) -> tuple[_Descriptor, bool]:
    """A view into the capsule, valid while that lives, and whether it says that writes are fine."""
    if _name_of(capsule) != b"dltensor_versioned":
        return _Descriptor.from_address(_pointer_of(capsule, b"dltensor")), False
    managed = _Versioned.from_address(_pointer_of(capsule, b"dltensor_versioned"))
    if managed.version[0] != 1:
        raise BufferError(f"it is of DLPack {managed.version[0]}, not 1")
    return managed.descriptor, not managed.flags & _READ_ONLY_FLAG


def is_torch(tensor: object) -> bool:
    return isinstance(tensor, getattr(sys.modules.get("torch"), "Tensor", ()))


def dense_torch(tensor: Any) -> tuple[Any, bool]:
    """A tensor whose memory holds the values, and whether that is the given one's memory. Torch
    describes the memory, whatever it would do on reading it."""
    torch = sys.modules["torch"]
    # Masked, distributed and fake tensors work so. Their own memory means nothing.
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise BufferError("its class computes the elements itself")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized or tensor.is_meta:
        raise BufferError("it is sparse, nested or quantised, or has no data")
    if tensor.requires_grad:
        tensor = tensor.detach()
    is_lazy = tensor.is_neg() or tensor.is_conj() or tensor._is_zerotensor()
    return (tensor.clone(), False) if is_lazy else (tensor, True)


class Borrowed:
    """Another library's tensor, whose memory lives as long as this. BufferError if it cannot be
    described truly. `np.from_dlpack` would do, but for bfloat16, GPUs, bool under numpy 1.24,
    and torch 2.6, whose tensors it makes read-only."""

    def __init__(self, tensor: Any) -> None:
        try:
            source, is_shared = dense_torch(tensor) if is_torch(tensor) else (tensor, None)
            try:
                self._capsule = source.__dlpack__(max_version=(1, 0))
            except TypeError:
                self._capsule = source.__dlpack__()
            found, says_writable = _open(self._capsule)
        except MemoryError:
            raise
        except Exception as refusal:  # each library has an exception of its own for this
            raise BufferError(str(refusal)) from refusal
        if found.lanes != 1 or not _native.can_describe_tensor(found.code, found.bits, found.rank):
            raise BufferError("its element type or rank is not supported")
        self.code: int = found.code
        self.bits: int = found.bits
        self.device = (found.device_type, found.device_id)
        self.shape = tuple(found.shape[: found.rank]) if found.rank > 0 else ()
        if found.device_type == CPU and not found.data and all(self.shape):
            raise BufferError("it has no data")
        self._found = found
        self._is_writable = says_writable if is_shared is None else is_shared

    @property
    def __array_interface__(self) -> dict[str, Any]:
        found, width = self._found, self.bits // 8
        steps = found.strides[: found.rank] if found.strides else None
        # An empty tensor may have no address, and numpy wants one.
        address = found.data + found.byte_offset if found.data else ctypes.addressof(found)
        return {
            "version": 3,
            "typestr": f"={_KINDS[self.code]}{width}",
            "shape": self.shape,
            "strides": tuple(step * width for step in steps) if steps else None,
            "data": (address, not self._is_writable),
        }

    def array(self) -> NDArray[Any]:
        """A view of memory that is on the CPU; for bfloat16, of its bits."""
        return np.asarray(self)


class DLTensor:
    """A bfloat16 tensor from Java, for which numpy has no dtype. It shares Java's memory.

    Pass it to `torch.from_dlpack` or any other DLPack consumer, or call `to_float32`.
    """

    __module__ = "packcall"
    dtype = "bfloat16"
    """The name of the element type."""

    def __init__(self, bits: NDArray[np.uint16]) -> None:
        if bits.dtype != np.uint16:
            raise TypeError(f"the bits of a bfloat16 tensor are uint16, not {bits.dtype}")
        self.bits = bits
        """The same memory as a uint16 array."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
        return self.bits.shape

    def to_float32(self) -> NDArray[np.float32]:
        """An exact copy that numpy can compute with."""
        return np.asarray(self.bits.astype(np.uint32) << np.uint32(16)).view(np.float32)

    def __dlpack__(self, **options: Any) -> object:
        capsule = self.bits.__dlpack__(**options)
        _open(capsule)[0].code = BFLOAT
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0

    def __repr__(self) -> str:
        return f"DLTensor(bfloat16, shape={self.shape})"
