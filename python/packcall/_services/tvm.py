"""The edge to TVM: its registry, its compiled libraries, and its values and objects."""

from __future__ import annotations

import os
import sys
import threading
import types
from collections.abc import Callable, Iterable
from typing import Any

from packcall import _native
from packcall._convert import plans
from packcall._core import registry
from packcall._core.device import Device

_HIDE_FRAMES = True

# TVM keeps only the name and text of a callback's exception; the object waits here meanwhile.
_raised = threading.local()


def load_tvm_ffi() -> Any:
    """Imports tvm_ffi. Beside a JVM, the guard in tvm_guard.py makes that safe."""
    try:
        import tvm_ffi
    except ModuleNotFoundError as error:
        if error.name != "tvm_ffi":
            raise
        raise ImportError(
            'this needs the `tvm` extra: in a clone of packcall, run pip install ".[tvm]"'
        ) from error
    return tvm_ffi


def join(tvm_ffi: Any) -> None:
    """Runs once tvm_ffi has been imported, by whoever."""
    registry.join(TvmRegistry(tvm_ffi))
    plans.add_planner(_plan, before_converters=False)


def _plan(kind: type) -> plans.Plan | None:
    ffi = sys.modules["tvm_ffi"]
    converted = (ffi.Function, ffi.Module, ffi.Device, ffi.Array, ffi.List, ffi.Map, ffi.Dict)
    return plans.substitute(from_tvm) if issubclass(kind, converted) else None


def is_object(value: object) -> bool:
    ffi = sys.modules.get("tvm_ffi")
    return ffi is not None and isinstance(value, ffi.Object)


def _type_chain(value: Any) -> list[Any]:
    info = type(value).__tvm_ffi_type_info__
    chain = []
    while info is not None:
        chain.append(info)
        info = info.parent_type_info
    return chain


def type_keys(value: Any) -> list[str]:
    return [info.type_key for info in _type_chain(value)]


def fields(value: Any) -> dict[str, Any]:
    return {field.name: field for info in reversed(_type_chain(value)) for field in info.fields}


def from_tvm(value: Any) -> Any:
    ffi = sys.modules["tvm_ffi"]
    if isinstance(value, ffi.Array | ffi.List | ffi.Shape):
        return [from_tvm(item) for item in value]
    if isinstance(value, ffi.Map | ffi.Dict):
        return {from_tvm(key): from_tvm(item) for key, item in value.items()}
    if isinstance(value, ffi.Function):
        return _calling_tvm(value)
    if isinstance(value, ffi.Module):
        return _Library(value, value.kind)
    if isinstance(value, ffi.Device):
        return Device(int(value.dlpack_device_type()), value.index)
    if isinstance(value, ffi.Tensor) and value.__dlpack_device__()[0] == 1:
        import numpy as np

        return value if str(value.dtype) == "bfloat16" else np.from_dlpack(value)
    if isinstance(value, str | bytes):
        return str.__str__(value) if isinstance(value, str) else bytes(memoryview(value))
    return value


def to_tvm(value: Any) -> Any:
    ffi = sys.modules["tvm_ffi"]
    if isinstance(value, list | tuple):
        return [to_tvm(item) for item in value]
    if isinstance(value, dict):
        return {key: to_tvm(item) for key, item in value.items()}
    if isinstance(value, Device):
        return ffi.Device(value.deviceType, value.deviceId)
    if isinstance(value, _Library):
        return value.__compiled__
    if hasattr(type(value), "__dlpack__") and not is_object(value):
        from packcall._convert import dlpack

        return ffi.from_dlpack(dlpack.dense_torch(value)[0] if dlpack.is_torch(value) else value)
    if callable(value) and not is_object(value) and not isinstance(value, type):
        return getattr(value, "__compiled__", None) or _called_by_tvm(value)
    return value


def _aligned(value: Any, copies: list[tuple[Any, Any]]) -> Any:
    """Compiled kernels assume 64-byte alignment and a compact layout, and crash without them."""
    np = sys.modules.get("numpy")
    if isinstance(value, list | tuple):
        return [_aligned(item, copies) for item in value]
    if np is None or not isinstance(value, np.ndarray):
        return value
    flags = value.flags
    if (
        flags.c_contiguous
        and flags.writeable
        and value.dtype.isnative
        and value.ctypes.data % 64 == 0
    ):
        return value
    from packcall._convert.tensors import aligned_zeros

    copy = aligned_zeros(value.shape, value.dtype.newbyteorder("="))
    copy[...] = value
    if flags.writeable:
        copies.append((value, copy))
    return copy


def _calling_tvm(compiled: Any) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        copies: list[tuple[Any, Any]] = []
        try:
            result = compiled(*[to_tvm(_aligned(value, copies)) for value in args])
        except BaseException as error:
            original, _raised.error = getattr(_raised, "error", None), None
            if original is None or _marker(original) not in str(error):
                raise
        else:
            for array, copy in copies:
                array[...] = copy
            return from_tvm(result)
        raise original

    call.__compiled__ = compiled  # type: ignore[attr-defined]
    call.__qualname__ = "compiled function"
    return call


def _marker(error: BaseException) -> str:
    return f"{type(error).__name__}: {_native.message_of(error)}"


def _called_by_tvm(function: Callable[..., Any]) -> Any:
    def call(*args: Any) -> Any:
        try:
            return to_tvm(function(*map(from_tvm, args)))
        except BaseException as error:
            _raised.error = error
            raise RuntimeError(_marker(error)) from None

    return sys.modules["tvm_ffi"].convert_func(call)


class _Library(types.ModuleType):
    """A compiled library that looks like a Python module, so that it crosses and binds as one."""

    def __init__(self, compiled: Any, name: str) -> None:
        super().__init__(name)
        self.__compiled__ = compiled

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not self.__compiled__.implements_function(name, True):
            raise AttributeError(f"the library {self.__name__} exports no function {name!r}")
        function = _calling_tvm(self.__compiled__.get_function(name, True))
        function.__qualname__ = name
        setattr(self, name, function)
        return function


def load_library(path: str) -> types.ModuleType:
    if not os.path.isfile(path):
        raise FileNotFoundError(f"there is no library at {os.path.abspath(path)}")
    ffi = load_tvm_ffi()
    _load_kernel_runtime(ffi, path)
    return _Library(ffi.load_module(os.path.abspath(path)), os.path.basename(path))


def _load_kernel_runtime(ffi: Any, path: str) -> None:
    """A library from TVM's compiler loads without TVM's runtime, and crashes when it is called."""
    import importlib.util
    import mmap
    from pathlib import Path

    if os.path.getsize(path) == 0:
        raise ValueError(f"{path} is empty; build the library again")
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
        if image.find(b"__TVMBackend") < 0 or "tvm" in sys.modules:
            return
    spec = importlib.util.find_spec("tvm")
    found = (
        sorted(Path(spec.origin).parent.glob("**/libtvm_runtime.*")) if spec and spec.origin else []
    )
    if not found:
        raise ImportError(f"{path} needs TVM's runtime: install the `tvm-runtime` extra")
    ffi.load_module(str(found[0]))


class TvmRegistry:
    """TVM's global functions, as a mirror of our registry."""

    def __init__(self, tvm_ffi: Any) -> None:
        self._ffi = tvm_ffi
        self._found: dict[str, Any] = {}
        self._shadowed: dict[str, Any] = {}

    def lookup(self, name: str) -> Callable[..., Any] | None:
        compiled = self._ffi.get_global_func(name, allow_missing=True)
        if compiled is None:
            return None
        # The same wrapper each time, so that handles to one function are equal.
        if name not in self._found or not self._found[name].__compiled__.same_as(compiled):
            self._found[name] = _calling_tvm(compiled)
        return self._found[name]  # type: ignore[no-any-return]

    def names(self) -> Iterable[str]:
        return map(str, self._ffi.registry.list_global_func_names())

    def publish(self, name: str, function: Callable[..., Any]) -> None:
        self._shadowed.setdefault(name, self._ffi.get_global_func(name, allow_missing=True))
        self._ffi.register_global_func(name, _called_by_tvm(function), override=True)

    def withdraw(self, name: str) -> None:
        if (original := self._shadowed.pop(name, None)) is not None:
            self._ffi.register_global_func(name, original, override=True)
        else:
            self._ffi.remove_global_func(name)
