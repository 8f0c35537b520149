"""The result of `invoke` and `call`, as in Java."""

from __future__ import annotations

import sys
import types

from packcall._core import ownership, registry
from packcall._core.device import Device

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar, TypeVar

    import numpy as np

    from packcall._core.function import Function
    from packcall._core.module import Module

    _Self = TypeVar("_Self", bound="TVMValue")

_RELEASED = object()
_COPIED = (type(None), bool, int, float, str, bytes, list, tuple, dict, set, Device)


class TVMValue:
    """Holds one value. Each `as...` method returns it as that type, or raises TypeError.

    One that holds a tensor or an object is owned: release it, or use it in a `with` block.
    """

    __module__ = "packcall"
    # Both are built on this class, so their modules enter them here.
    _function_type: ClassVar[type[Function]]
    _module_type: ClassVar[type[Module]]

    def __init__(self, value: object = None) -> None:
        numpy = sys.modules.get("numpy")
        self._value = value.item() if numpy and isinstance(value, numpy.generic) else value
        if not isinstance(self._value, _COPIED):
            ownership.own(self)

    @property
    def value(self) -> Any:
        """The plain Python value."""
        if self._value is _RELEASED:
            raise RuntimeError("this value has been released; keep it open while it is in use")
        return self._value

    def _as(self, wanted: str, *kinds: type) -> Any:
        value = self.value
        if not isinstance(value, kinds) or (isinstance(value, bool) and bool not in kinds):
            held = "None" if value is None else type(value).__name__
            raise TypeError(f"the value is {held}, not {wanted}; use the accessor for its type")
        return value

    def isNull(self) -> bool:
        """Whether the value is None."""
        return self.value is None

    def asLong(self) -> int:
        """An int; OverflowError if it needs more than 64 bits."""
        number: int = self._as("int", int)
        if not -(2**63) <= number < 2**63:
            raise OverflowError("the int does not fit a 64-bit long; read `.value` instead")
        return number

    def asDouble(self) -> float:
        """A float, or an int that a float holds exactly."""
        number = self._as("float", float, int)
        if isinstance(number, int) and float(number) != number:
            raise OverflowError(f"{number} has no exact float; read `.value` instead")
        return float(number)

    def asBoolean(self) -> bool:
        """A bool."""
        return bool(self._as("bool", bool))

    def asString(self) -> str:
        """A str."""
        return str(self._as("str", str))

    def asBytes(self) -> bytes:
        """Bytes."""
        return bytes(self._as("bytes", bytes, bytearray))

    def asList(self) -> list[Any]:
        """A list of plain values."""
        return list(self._as("list", list, tuple))

    def asMap(self) -> dict[Any, Any]:
        """A dict of plain values."""
        return dict(self._as("dict", dict))

    def asDevice(self) -> Device:
        """A Device."""
        device: Device = self._as("Device", Device)
        return device

    def asNDArray(self) -> np.ndarray[Any, Any]:
        """A numpy array that shares the tensor's memory."""
        import numpy as np

        if not isinstance(self.value, np.ndarray) and hasattr(self.value, "__dlpack__"):
            array: np.ndarray[Any, Any] = registry.builtin("as_array")(self.value)
        else:
            array = self._as("a tensor", np.ndarray)
        return array

    def asModule(self) -> Module:
        """A Module."""
        module = self._as("Module", self._module_type, types.ModuleType)
        return module if isinstance(module, self._module_type) else self._module_type(module)

    def asFunction(self) -> Function:
        """A Function, if the value can be called."""
        function = self.value if callable(self.value) else self._as("Function")
        return self._function_type._wrap(function)

    def release(self) -> None:
        """Drops the tensor or object that this holds. Calling it again does nothing."""
        if not isinstance(self._value, _COPIED):
            self._value = _RELEASED
            ownership.disown(self)

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return "TVMValue(released)" if self._value is _RELEASED else f"TVMValue({self._value!r})"
