"""Checking values against a feed or a fetch."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from packcall._convert.dlpack import DLTensor
from packcall.models import _columns
from packcall.models._data_type import DataType
from packcall.models._errors import TensorError
from packcall.models._tensors import TensorSpec, named_dims

# The numpy kinds that plain Python values of each kind may become without changing meaning.
_WIDER_KINDS = {"b": "b", "i": "iufc", "u": "iufc", "f": "fc", "c": "c"}
_NO_NAMES = "; this model has no names for its columns, so give a matrix in the order of training"


class TensorCheck:
    """One feed or fetch, prepared so that a value that fits costs little."""

    def __init__(self, role: str, spec: TensorSpec, is_lenient: bool = False) -> None:
        self._is_lenient = is_lenient
        self.key = spec.key
        self._label = f"{role} {spec.key!r}"
        self._strings = spec.type.dtype_name == "string"
        self._dtype = None if self._strings else numpy_dtype(spec.type)
        self._type_name = spec.type.dtype_name
        self.shape = None if spec.shape is None or spec.shape.unknown_rank else spec.shape
        dims = self.shape.dims if self.shape else ()
        self._fixed_sizes = [(axis, size) for axis, size in enumerate(dims) if size >= 0]

    def __call__(self, value: Any) -> Any:
        """Return the value as the runtime should get it, or raise ``TensorError``.

        Arrays are never cast. Lists and numbers become arrays of the declared type. Strings, and
        values of an undeclared type, stay as they are.
        """
        if type(value) is np.ndarray and value.dtype is self._dtype:
            shape = value.shape
        elif self._strings:
            shape = self._string_shape(value)
        elif self._type_name:
            value = self._typed_array(value)
            shape = value.shape
        elif self.shape is None:
            return value
        else:
            shape = self._array(value).shape

        if self.shape is not None:
            if len(shape) != len(self.shape.dims):
                return self._misfit(value, shape)
            for axis, size in self._fixed_sizes:
                if shape[axis] != size:
                    return self._misfit(value, shape)
        return value

    def _typed_array(self, value: Any) -> np.ndarray[Any, Any]:
        if isinstance(value, DLTensor) and self._type_name == "bfloat16" and self._dtype:
            value = value.bits.view(self._dtype)  # as Java's tensors of that type arrive
        array = self._array(value)
        if array.dtype.name == self._type_name:
            return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
        dtype = self._dtype
        plain = isinstance(value, (list, tuple, int, float, complex))
        kind = "f" if "float" in self._type_name else dtype and dtype.kind  # bfloat16's is "V"
        wider = bool(kind) and str(kind) in _WIDER_KINDS.get(array.dtype.kind, "")
        if dtype is None or not plain or not (wider or array.size == 0):
            raise self._wrong_type(_type_name(value, array))
        with np.errstate(over="ignore"):
            converted = array.astype(dtype)
        lost = (
            converted != array
            if kind in ("i", "u")
            else np.isfinite(converted) < np.isfinite(array)
        )
        if lost.any():
            raise self._wrong_type(f"{array[lost][0]}, which is out of its range")
        return converted

    def _string_shape(self, value: Any) -> tuple[int, ...]:
        if type(value) is list and all(type(item) is str for item in value):
            return (len(value),)
        if isinstance(value, np.ndarray) and value.dtype.kind != "O":
            if value.dtype.kind not in "SUT":
                raise self._wrong_type(value.dtype.name)
            return tuple(value.shape)
        items = self._array(value, object)
        for item in items.ravel():
            if not isinstance(item, (str, bytes)):
                raise self._wrong_type(type(item).__name__)
        return tuple(items.shape)

    def _array(self, value: Any, dtype: Any = None) -> np.ndarray[Any, Any]:
        try:
            return np.asarray(value, dtype)
        except (TypeError, ValueError, RuntimeError) as error:
            raise TensorError(
                f"{self._label}: expected a tensor, got a {type(value).__name__} "
                f"that does not make one ({error})"
            ) from error

    def _wrong_type(self, came: str) -> TensorError:
        return TensorError(f"{self._label}: expected type {self._type_name}, got {came}")

    def _misfit(self, value: Any, shape: tuple[int, ...]) -> Any:
        if not self._is_lenient:
            hint = _NO_NAMES if _columns.is_rows(value) and shape[:1] != (0,) else ""
            raise TensorError(
                f"{self._label}: expected shape {self.shape}, got {list(shape)}{hint}"
            )
        warnings.warn(
            f"{self._label}: the model declares the shape {self.shape}, but gave another; a "
            "signature with -1 there ends this warning",
            stacklevel=1,
        )
        return value


class SharedSizes:
    """Checks that feeds agree on the dimensions that have the same name."""

    def __init__(self, checks: Iterable[TensorCheck]) -> None:
        places: dict[str, list[tuple[str, int]]] = {}
        for check in checks:
            for axis, (size, name) in enumerate(named_dims(check.shape) if check.shape else ()):
                if size < 0 and name.isidentifier():  # Exporters write "?" for unrelated sizes.
                    places.setdefault(name, []).append((check.key, axis))
        self._places = {name: found for name, found in places.items() if len(found) > 1}
        self.applies = bool(self._places)

    def __call__(self, feeds: Mapping[str, Any]) -> None:
        """Raise ``TensorError`` on a disagreement. Each feed has passed its own check."""
        for name, places in self._places.items():
            first_key, first_size = "", -1
            for key, axis in places:
                value = feeds.get(key)
                if value is None:
                    continue
                size = (value.shape if type(value) is np.ndarray else np.shape(value))[axis]
                if first_size < 0:
                    first_key, first_size = key, size
                elif size != first_size:
                    raise TensorError(
                        f"feed {key!r}: expected {name} (axis {axis}) to be {first_size}, "
                        f"as in feed {first_key!r}, got {size}"
                    )


def as_text(item: str | bytes) -> str:
    """An item of a string feed, for a runtime that takes only text."""
    try:
        return item.decode() if isinstance(item, bytes) else str(item)
    except UnicodeDecodeError as error:
        raise TensorError(
            f"a string feed has bytes that are not UTF-8 ({error}): decode them"
        ) from None


def numpy_dtype(data_type: DataType) -> np.dtype[Any] | None:
    """Return the dtype of a numeric type, or None if it is unset or numpy cannot hold it."""
    try:
        return np.dtype(data_type.dtype_name)
    except TypeError:
        return None


def _type_name(value: Any, array: np.ndarray[Any, Any]) -> str:
    if array.dtype.kind in "SUT":
        return "string"
    if array.dtype.kind == "O" and not isinstance(value, np.ndarray):
        return type(value).__name__
    return str(array.dtype.name)
