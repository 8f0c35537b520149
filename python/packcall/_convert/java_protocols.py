"""What Python's operators mean for Java's interfaces, arrays and text: the same as in JPype."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, MutableSequence, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from packcall._convert.java_objects import JavaObject as _Base
else:
    _Base = object

_HIDE_FRAMES = True


class _Iterable(_Base):
    def __iter__(self) -> Any:
        return self._invoke("iterator")


class _Collection(_Base):
    def __len__(self) -> int:
        return int(self._invoke("size"))

    def __contains__(self, item: object) -> bool:
        return self._finds("contains", item)


class _List(_Base):
    def _from_start(self, index: int) -> int:
        index = operator.index(index)
        return index + self._invoke("size") if index < 0 else index

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._invoke("get", self._from_start(index))
        if index.step not in (None, 1):
            raise TypeError("a slice of a Java list has no step; copy it with list() first")
        stop = self._invoke("size") if index.stop is None else index.stop
        return self._view("subList", self._from_start(index.start or 0), self._from_start(stop))

    def __setitem__(self, index: int | slice, value: Any) -> None:
        if isinstance(index, slice):
            part = self[index]
            part.clear()
            part.addAll(value)
        else:
            self._invoke("set", self._from_start(index), value)

    def __delitem__(self, index: int | slice) -> None:
        if isinstance(index, slice):
            self[index].clear()
        else:
            self.pop(index)

    def __add__(self, items: object) -> Any:
        joined = self._view("clone")
        joined.extend(items)
        return joined

    def __mul__(self, times: int) -> Any:
        repeated = self._view("clone")
        repeated.clear()
        for _ in range(times):
            repeated.extend(self)
        return repeated

    def count(self, item: object) -> int:
        return sum(each == item for each in self._invoke("iterator"))

    def reverse(self) -> None:
        for index, item in enumerate(reversed(list(self))):
            self[index] = item

    def append(self, item: object) -> Any:
        return self._invoke("add", item)

    def extend(self, items: object) -> None:
        self._invoke("addAll", items)

    def insert(self, index: int, item: object) -> None:
        self._invoke("add", self._from_start(index), item)

    def index(self, item: object) -> Any:
        return self._invoke("indexOf", item)

    def pop(self, index: int = -1) -> Any:
        return self._invoke("remove", int(self._from_start(index)))

    def remove(self, item: object) -> None:
        if not self._finds("contains", item):
            raise ValueError(f"{item!r} is not in the list")
        self.pop(self.index(item))


class _Map(_Base):
    def __len__(self) -> int:
        return int(self._invoke("size"))

    def __iter__(self) -> Any:
        return iter(self._view("keySet"))

    def __contains__(self, key: object) -> bool:
        return self._finds("containsKey", key)

    def __getitem__(self, key: object) -> Any:
        if key not in self:
            raise KeyError(str(key))
        return self._invoke("get", key)

    def __setitem__(self, key: object, value: object) -> None:
        self._invoke("put", key, value)

    def __delitem__(self, key: object) -> None:
        self._invoke("remove", key)

    def items(self) -> Any:
        return self._view("entrySet")

    def keys(self) -> list[Any]:
        return list(self)


class _Entry(_Base):
    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int) -> Any:
        return self._invoke(("getKey", "getValue")[index])


class _Iterator(_Base):
    _steps = ("hasNext", "next")

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if not self._invoke(self._steps[0]):
            raise StopIteration
        return self._invoke(self._steps[1])


class _Enumeration(_Iterator):
    _steps = ("hasMoreElements", "nextElement")


class _Comparable(_Base):
    def __lt__(self, other: object) -> Any:
        return self._invoke("compareTo", other) < 0

    def __le__(self, other: object) -> Any:
        return self._invoke("compareTo", other) <= 0

    def __gt__(self, other: object) -> Any:
        return self._invoke("compareTo", other) > 0

    def __ge__(self, other: object) -> Any:
        return self._invoke("compareTo", other) >= 0


class _AutoCloseable(_Base):
    def __enter__(self) -> Any:
        return self

    def __exit__(self, kind: type | None, *details: object) -> None:
        try:
            self._invoke("close")
        except Exception:
            if kind is None:  # else the block's own exception goes on
                raise


class _Array(_Base):
    def __len__(self) -> int:
        return int(self._ask("get", "length"))

    def __getitem__(self, index: int | slice) -> Any:
        at = range(len(self))[index]
        # JPype's slice is a view. A tuple refuses the writes that a list would lose.
        return tuple(map(self.__getitem__, at)) if isinstance(at, range) else self._ask("get", at)

    def __setitem__(self, index: int | slice, value: Any) -> None:
        at = range(len(self))[index]
        changes = list(zip(at, value, strict=True)) if isinstance(at, range) else [(at, value)]
        for place, item in changes:
            self._ask("set", place, item)

    def __iter__(self) -> Iterator[Any]:
        return (self._ask("get", index) for index in range(len(self)))

    def __bytes__(self) -> bytes:
        return bytes(self._peer.call_java("identity", self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy as np

        copied = self._peer.call_java("identity", self)
        is_bytes = isinstance(copied, bytes)
        array = np.array(np.frombuffer(copied, np.int8) if is_bytes else copied, dtype)
        # numpy.asarray promises the array itself, and a write to this copy would be lost.
        array.flags.writeable = bool(copy) or np.__version__.startswith("1.")
        return array

    def __str__(self) -> str:
        if self._java_type == "byte[]":
            return bytes(self).decode(errors="replace")
        return "".join(self) if self._java_type == "char[]" else str(list(self))

    def __eq__(self, other: object) -> bool:
        if self._java_type not in ("byte[]", "char[]") or not isinstance(other, str):
            return super().__eq__(other)
        return str(self) == other

    def __hash__(self) -> int:
        return super().__hash__()


class _String(_Base):
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return NotImplemented
        return not isinstance(other, _Char) and str(self) == str(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class _Char(_Base):
    """It is also its code, and equals a plain str but no String."""

    def __index__(self) -> int:
        return ord(str(self))

    def __bool__(self) -> bool:
        return int(self) != 0

    def __add__(self, other: Any) -> Any:
        is_text = isinstance(other, str) and not isinstance(other, _Char)
        return (str(self) if is_text else int(self)) + other

    def __radd__(self, other: Any) -> Any:
        return other + (str(self) if isinstance(other, str) else int(self))

    def __mul__(self, other: Any) -> Any:
        return other * int(self)

    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            return not isinstance(other, _String) and str(self) == str(other)
        return int(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


_BY_NAME = {
    kind.__name__[1:]: kind
    for kind in (
        *(_Iterable, _Collection, _List, _Map, _Entry),
        *(_Iterator, _Enumeration, _Comparable, _AutoCloseable),
    )
}
_REGISTERED_AS: dict[type, Any] = {_List: MutableSequence, _Map: Mapping, _Array: Sequence}


def class_with(
    java_type: str, protocols: list[str], bases: tuple[type, ...], attributes: dict[str, Any]
) -> type:
    """A class for a Java type, from `bases` and whatever its `protocols` add to them."""
    added = [_BY_NAME[name] for name in protocols]
    if _Enumeration in added and _Iterator in added:
        added.remove(_Enumeration)
    every: tuple[type, ...]
    if str in bases:
        every = (_String if java_type == "String" else _Char, *bases)
    else:
        every = (_Array, *bases) if java_type.endswith("]") else (*bases, *added)
    kind = type(java_type, every, {**attributes, "__module__": "packcall"})
    # JPype would copy a plain one that it took for a Sequence, in place of passing the object.
    for protocol in () if attributes["_prefix"] else _REGISTERED_AS.keys() & every:
        _REGISTERED_AS[protocol].register(kind)
    return kind
