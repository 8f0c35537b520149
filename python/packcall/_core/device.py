"""Where a tensor's memory is."""

from __future__ import annotations

from packcall._core import registry

# DLPack's numbers, which TVM shares.
_TYPES = {"cpu": 1, "cuda": 2, "cuda_host": 3, "opencl": 4, "vulkan": 7, "metal": 8, "rocm": 10}


class Device:
    """A kind of device, by name or DLPack number, and an index: `Device("cuda", 0)`."""

    __module__ = "packcall"
    __slots__ = ("_id", "_type")

    def __init__(self, device_type: str | int, device_id: int = 0) -> None:
        if isinstance(device_type, str) and device_type not in _TYPES:
            raise ValueError(f"unknown device {device_type!r}; use one of {', '.join(_TYPES)}")
        if device_id < 0:
            raise ValueError(f"device index {device_id} is negative")
        self._type = _TYPES[device_type] if isinstance(device_type, str) else int(device_type)
        self._id = device_id

    @staticmethod
    def cpu(device_id: int = 0) -> Device:
        """Main memory."""
        return Device("cpu", device_id)

    @staticmethod
    def cuda(device_id: int = 0) -> Device:
        """An NVIDIA GPU."""
        return Device("cuda", device_id)

    @property
    def deviceType(self) -> int:
        """DLPack's number for the kind of device."""
        return self._type

    @property
    def deviceId(self) -> int:
        """The index among devices of that kind."""
        return self._id

    def exist(self) -> bool:
        """Whether this machine has it. Any but the CPU and CUDA needs the extra `tvm-runtime`."""
        return bool(registry.builtin("device_exists")(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and (self._type, self._id) == (other._type, other._id)

    def __hash__(self) -> int:
        return hash((self._type, self._id))

    def __repr__(self) -> str:
        name = next((name for name, code in _TYPES.items() if code == self._type), None)
        return f"{name or f'device{self._type}'}({self._id})"
