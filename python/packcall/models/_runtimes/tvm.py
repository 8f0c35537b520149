"""Models that TVM compiled into a library, on the Relax virtual machine."""

from __future__ import annotations

import collections
import functools
import importlib.util
import re
import shutil
import struct
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import missing_extra
from packcall._platform import LIBRARY_SUFFIX
from packcall._services.tvm import load_tvm_ffi
from packcall.models._binding import DEFAULT_OUTPUT
from packcall.models._data_type import data_type_or_unset
from packcall.models._errors import LoadError, TensorError
from packcall.models._runtime import Runtime, Session
from packcall.models._tensors import Feed, Fetch, TensorId, TensorShape

_ALIGNMENT = 64
_CPU, _DEVICE_ID, _POOLED_ALLOCATOR = 1, 0, 2
_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
# A library records its types only in the messages that it keeps for failed checks.
_ANNOTATION = r"ErrorContext\(fn={function}, loc={place}, (?:param=[^,]*, )?annotation=(.*?)\) \""
_TENSOR = re.compile(r'R\.Tensor\((?:\((?P<dims>.*?)\), )?dtype="(?P<dtype>\w+)"')


class TvmRuntime(Runtime):
    """Loads what ``tvm.compile(module).export_library(path)`` wrote for the CPU."""

    name = "tvm"
    suffixes = (LIBRARY_SUFFIX,)

    def open(self, source: Path, *, function: str = "main") -> Session:
        """Load a library; ``function`` is the Relax function to run."""
        tvm_ffi = _tvm_ffi_with_runtime()
        _check_complete(source)
        # The loader caches libraries by path, and faults if a loaded file is overwritten. A
        # private copy lets a new version take the old one's path.
        with tempfile.TemporaryDirectory(prefix="packcall-") as folder:
            library = tvm_ffi.load_module(
                shutil.copy(source, Path(folder, f"model{LIBRARY_SUFFIX}"))
            )
        if not library.implements_function("vm_load_executable", query_imports=True):
            raise LoadError(
                f"expected {source} to hold a Relax model, got a library of plain functions: "
                "load those with packcall.Module.load"
            )
        return _TvmSession(tvm_ffi, library, function)


class _TvmSession(Session):
    def __init__(self, tvm_ffi: Any, library: Any, function: str) -> None:
        self._tvm_ffi = tvm_ffi
        self._library = library
        self._function = function
        machine = self._start_machine()
        if not machine.implements_function(function):
            raise LoadError(f"the library has no function {function!r}: set the option function")
        # A machine runs one call at a time, so each concurrent call takes its own.
        self._idle = collections.deque([machine[function]])

        summary = str(library["stats"]())
        self.inputs = []
        for index in range(machine["get_function_arity"](function)):
            name = str(machine["get_function_param_name"](function, index))
            types = _tensor_types(summary, function, f"param[{index}]")
            self.inputs.append(Feed(name, "", *types[0]) if types else Feed(name))
        self.outputs = [
            Fetch(TensorId(DEFAULT_OUTPUT, index), "", shape, dtype)
            for index, (shape, dtype) in enumerate(_tensor_types(summary, function, "return"))
        ]
        self._input_names = [feed.key for feed in self.inputs]

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        args = [self._to_tvm(name, feeds[name]) for name in self._input_names]
        try:
            function = self._idle.pop()
        except IndexError:
            function = self._start_machine()[self._function]
        results = self._to_numpy(function(*args))
        self._idle.append(function)  # Not after an error, which may leave it in mid-call.
        return {str(TensorId(DEFAULT_OUTPUT, i)): result for i, result in enumerate(results)}

    def close(self) -> None:
        self._idle.clear()

    def _start_machine(self) -> Any:
        machine = self._library["vm_load_executable"]()
        machine["vm_initialization"](_CPU, _DEVICE_ID, _POOLED_ALLOCATOR)
        return machine

    def _to_tvm(self, name: str, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        try:
            return self._tvm_ffi.from_dlpack(_aligned(value))
        except BufferError as error:
            raise TensorError(f"feed {name!r}: cannot pass {value.dtype} to TVM") from error

    def _to_numpy(self, result: Any) -> list[Any]:
        if isinstance(result, self._tvm_ffi.Array):
            return [leaf for part in result for leaf in self._to_numpy(part)]
        # Copied, as the memory belongs to the machine's pool or to the library's constants.
        is_tensor = isinstance(result, self._tvm_ffi.Tensor)
        return [np.from_dlpack(result).copy() if is_tensor else result]


@functools.cache
def _tvm_ffi_with_runtime() -> Any:
    """Load TVM's runtime library, without which a compiled kernel crashes on its first call."""
    # Located without importing tvm, which would bring in the whole compiler.
    package = importlib.util.find_spec("tvm")
    if package is None or package.origin is None or importlib.util.find_spec("tvm_ffi") is None:
        raise missing_extra("apache-tvm", "tvm-runtime", "running a TVM model")
    tvm_ffi = load_tvm_ffi()
    tvm_ffi.load_module(Path(package.origin).parent / "lib" / f"libtvm_runtime{LIBRARY_SUFFIX}")
    return tvm_ffi


def _check_complete(path: Path) -> None:
    """Refuse a truncated library, on which the system's loader would die of a bus error."""
    with path.open("rb") as file:
        header = file.read(64)
    if len(header) < 64 or not header.startswith(_ELF64_LITTLE_ENDIAN):
        raise LoadError(f"{path} is truncated, or not a 64-bit Linux library: export it again")
    # The table of sections comes last in the file.
    table_start, entry_size, entries = struct.unpack_from("<Q10xHH", header, 0x28)
    expected, size = table_start + entry_size * entries, path.stat().st_size
    if size < expected:
        raise LoadError(f"{path} is truncated: expected {expected} bytes, got {size}")


def _aligned(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Compiled code assumes aligned, contiguous data, and crashes on any other."""
    flags = array.flags
    if flags.c_contiguous and flags.writeable and array.ctypes.data % _ALIGNMENT == 0:
        return array
    block = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    start = -block.ctypes.data % _ALIGNMENT
    copy: np.ndarray[Any, Any] = np.ndarray(array.shape, array.dtype, block, start)
    copy[...] = array
    return copy


def _tensor_types(summary: str, function: str, place: str) -> list[tuple[TensorShape, Any]]:
    pattern = _ANNOTATION.format(function=re.escape(function), place=re.escape(place))
    annotation = re.search(pattern, summary)
    return [
        (_shape(tensor["dims"]), data_type_or_unset(tensor["dtype"]))
        for tensor in _TENSOR.finditer(annotation[1] if annotation else "")
    ]


def _shape(dims: str | None) -> TensorShape:
    if dims is None:
        return TensorShape(unknown_rank=True)
    plain = re.sub(r"T\.int64\((\d+)\)", r"\1", dims)
    if "(" in plain:  # A size is computed by a call, whose commas would miscount the rank.
        return TensorShape(unknown_rank=True)
    sizes = [size.strip() for size in plain.split(",") if size.strip()]
    return TensorShape(int(s) if s.isdecimal() else s if s.isidentifier() else -1 for s in sizes)
