"""DLPack for what numpy cannot hold: bfloat16, and memory on a GPU."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

CPU = 1
UNSIGNED, BFLOAT = 1, 4


class Descriptor(ctypes.Structure):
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
    )


_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def descriptor_in(capsule: object) -> Descriptor:
    """A view into the capsule, valid while the capsule lives."""
    name = _name_of(capsule)
    offset = 32 if name == b"dltensor_versioned" else 0
    return Descriptor.from_address(_pointer_of(capsule, name) + offset)


class _Retyped:
    """A CPU tensor's memory under another type code of the same width."""

    def __init__(self, tensor: Any, code: int) -> None:
        self._tensor, self._code = tensor, code

    def __dlpack__(self, **options: Any) -> object:
        capsule: object = self._tensor.__dlpack__(**options)
        descriptor_in(capsule).code = self._code
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0


def bits_of(bfloat16_tensor: Any) -> NDArray[np.uint16]:
    retyped: Any = _Retyped(bfloat16_tensor, UNSIGNED)
    return np.asarray(np.from_dlpack(retyped), np.uint16)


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
        return _Retyped(self.bits, BFLOAT).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0

    def __repr__(self) -> str:
        return f"DLTensor(bfloat16, shape={self.shape})"
