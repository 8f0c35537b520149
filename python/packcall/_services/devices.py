"""Whether a device is there, for `Device.exist`."""

from __future__ import annotations

import ctypes

from packcall import _platform
from packcall._core.device import Device
from packcall._core.extras import import_optional


def exists(device: Device) -> bool:
    if device.deviceType == Device.cpu().deviceType:
        return True
    if device.deviceType in (Device.cuda().deviceType, Device("cuda_host").deviceType):
        return device.deviceId < _count_gpus()
    tvm = import_optional("tvm", "tvm-runtime", f"looking for {device}")
    return bool(tvm.device(device.deviceType, device.deviceId).exist)


def _count_gpus() -> int:
    """The driver is asked, since TVM's and torch's builds for the CPU see none."""
    try:
        driver, count = ctypes.CDLL(_platform.CUDA_DRIVER), ctypes.c_int()
    except OSError:
        return 0
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value
