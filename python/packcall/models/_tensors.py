"""The messages that describe one tensor: its id, its shape, and its role in a signature."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from packcall.models._data_type import DataType
from packcall.models._message import Message

_Spec = TypeVar("_Spec", bound="TensorSpec")


@dataclass(frozen=True, init=False)
class TensorShape:
    """The sizes of a tensor, where -1 is any size. No sizes means a scalar.

    ``dim_names`` is empty, or has one name (perhaps empty) for each size. Feeds must agree on
    the size of dimensions that share a name. With ``unknown_rank``, any shape fits.
    """

    dims: tuple[int, ...]
    dim_names: tuple[str, ...]
    unknown_rank: bool

    def __init__(
        self,
        dims: Iterable[int | str | None] = (),
        dim_names: Iterable[str] = (),
        unknown_rank: bool = False,
    ) -> None:
        """In ``dims``, None is short for -1, and a string for -1 with that name."""
        given = tuple(dims)
        sizes = tuple(-1 if d is None or isinstance(d, str) else operator.index(d) for d in given)
        names = tuple(dim_names) or tuple(d if isinstance(d, str) else "" for d in given)
        if len(names) != len(sizes):
            raise ValueError(f"expected {len(sizes)} dim_names, one a size, got {len(names)}")
        object.__setattr__(self, "dims", sizes)
        object.__setattr__(self, "dim_names", names if any(names) else ())
        object.__setattr__(self, "unknown_rank", unknown_rank)

    def __str__(self) -> str:
        if self.unknown_rank:
            return "any rank"
        labels = (name if name and size < 0 else str(size) for size, name in named_dims(self))
        return f"[{', '.join(labels)}]"


def named_dims(shape: TensorShape) -> list[tuple[int, str]]:
    """Pair each size with its name, which may be empty."""
    return list(zip(shape.dims, shape.dim_names or [""] * len(shape.dims), strict=True))


class TensorId(Message):
    """Names a tensor in a model: output ``output_index`` of the node ``node_name``."""

    _PROTO_NAME = "TensorId"

    def __init__(self, node_name: str = "", output_index: int = 0) -> None:
        self.node_name = node_name
        self.output_index = output_index

    def __str__(self) -> str:
        return f"{self.node_name}:{self.output_index}" if self.output_index else self.node_name

    def __repr__(self) -> str:
        return f"TensorId({self.node_name!r}, {self.output_index!r})"

    def _store(self, proto: Any) -> None:
        proto.node_name = self.node_name
        proto.output_index = self.output_index

    @classmethod
    def _from_proto(cls, proto: Any) -> TensorId:
        return cls(proto.node_name, proto.output_index)


class _Typed(Message):
    """The name, shape and type that feeds, fetches and variables all have."""

    def __init__(self, name: str, shape: Any, type: Any) -> None:
        self.name = name
        self.shape = shape
        self.set_type(type)

    @property
    def shape(self) -> TensorShape | None:
        """The shape to check against, or None for no check. A list of sizes may be assigned."""
        return self._shape

    @shape.setter
    def shape(self, shape: TensorShape | Iterable[int | str | None] | None) -> None:
        self._shape = (
            shape if shape is None or isinstance(shape, TensorShape) else TensorShape(shape)
        )

    @property
    def type(self) -> DataType:
        """The element type, or ``DT_INVALID`` if ``type_number`` is not a known one."""
        try:
            return DataType(self.type_number)
        except ValueError:
            return DataType.DT_INVALID

    @type.setter
    def type(self, value: Any) -> None:
        self.set_type(value)

    def set_type(self, value: Any) -> None:
        """Set the type from a ``DataType``, a number, a name or a numpy dtype; None unsets it."""
        if value is None or isinstance(value, int):
            self.type_number = int(value or 0)
        else:
            self.type_number = int(DataType.of(value))

    def _store(self, proto: Any) -> None:
        proto.name = self.name
        proto.type = self.type_number
        if self.shape is not None:
            proto.shape.SetInParent()  # An empty shape is a scalar, unlike an absent one.
            proto.shape.unknown_rank = self.shape.unknown_rank
            for size, name in named_dims(self.shape):
                proto.shape.dim.add(size=size, name=name)

    def _fields_repr(self) -> str:
        known = self.type == self.type_number
        type_repr = repr(self.type.name if known else self.type_number)
        return f"name={self.name!r}, shape={self.shape!r}, type={type_repr}"


def _shape_of(proto: Any) -> TensorShape | None:
    if not proto.HasField("shape"):
        return None
    dims = proto.shape.dim
    return TensorShape([d.size for d in dims], [d.name for d in dims], proto.shape.unknown_rank)


class TensorSpec(_Typed):
    """What a feed and a fetch have in common."""

    def __init__(
        self,
        id: TensorId | str | None = None,
        name: str = "",
        shape: TensorShape | Iterable[int | str | None] | None = None,
        type: Any = DataType.DT_INVALID,
    ) -> None:
        """A string ``id`` is a node name. See ``set_type`` for what ``type`` may be."""
        self.id = TensorId(id) if isinstance(id, str) else id
        super().__init__(name, shape, type)

    @property
    def key(self) -> str:
        """What callers call this tensor: its ``name``, or else its ``id``."""
        return self.name or str(self.id or "")

    def __repr__(self) -> str:
        return f"{self.__class__.__name__}(id={self.id!r}, {self._fields_repr()})"

    def _store(self, proto: Any) -> None:
        super()._store(proto)
        if self.id is not None:
            proto.id.SetInParent()
            self.id._store(proto.id)

    @classmethod
    def _from_proto(cls: type[_Spec], proto: Any) -> _Spec:
        tensor_id = TensorId._from_proto(proto.id) if proto.HasField("id") else None
        return cls(tensor_id, proto.name, _shape_of(proto), proto.type)


class Feed(TensorSpec):
    """An input of a model. Where it has a shape or a type, each value is checked against it."""

    _PROTO_NAME = "Feed"


class Fetch(TensorSpec):
    """An output or inner tensor to return. Where it has a shape or a type, results are checked."""

    _PROTO_NAME = "Fetch"


class Variable(_Typed):
    """A TensorFlow resource variable. Files keep it, but no model can be run with one."""

    _PROTO_NAME = "Variable"

    def __init__(
        self,
        node_name: str = "",
        name: str = "",
        shape: TensorShape | Iterable[int | str | None] | None = None,
        type: Any = DataType.DT_INVALID,
        readonly: bool = False,
    ) -> None:
        self.node_name = node_name
        super().__init__(name, shape, type)
        self.readonly = readonly

    def __repr__(self) -> str:
        return f"Variable({self.node_name!r}, {self._fields_repr()}, readonly={self.readonly})"

    def _store(self, proto: Any) -> None:
        super()._store(proto)
        proto.node_name = self.node_name
        proto.readonly = self.readonly

    @classmethod
    def _from_proto(cls, proto: Any) -> Variable:
        return cls(proto.node_name, proto.name, _shape_of(proto), proto.type, proto.readonly)
