"""What a graph is made of: tensors, the nodes between them, and invocations of operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from ._registry import Registry

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]
Kernel: TypeAlias = Callable[..., Any]


@dataclass(frozen=True, init=False)
class TensorSpec:
    """The shape and element type of a tensor. An extent of -1 is set by the feeds of each run."""

    shape: Shape
    dtype: DType

    def __init__(self, shape: Any, dtype: DTypeLike = "float32") -> None:
        object.__setattr__(self, "shape", tuple(map(int, shape)))
        object.__setattr__(self, "dtype", np.dtype(dtype))

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


@dataclass(eq=False, repr=False, slots=True)
class Tensor:
    """A tensor of one graph, made by its builder.

    ``value`` is a read-only array if the tensor is a constant, and None if it depends on a feed.
    """

    shape: Shape
    dtype: DType
    value: Array | None = None
    _owner: object = None

    @property
    def spec(self) -> TensorSpec:
        """The shape and element type."""
        return TensorSpec(self.shape, self.dtype)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def __repr__(self) -> str:
        return f"<tensor {self.spec}>"


class Invocation:
    """A call of an operator: ``Invocation("softmax", x, axes=[1])``.

    Arguments are tensors, numbers, booleans, strings, lists and tuples. What a dumper returns may
    also hold arrays and other invocations. ``generic`` is the type in ``cast<integer>(x)``, and is
    given with the name: ``Invocation("cast<integer>", x)``.
    """

    __slots__ = ("args", "generic", "id", "kwargs")

    def __init__(self, id: str, /, *args: Any, **kwargs: Any) -> None:
        name, _, generic = id.partition("<")
        self.id: str = name
        self.generic: str | None = generic.removesuffix(">") or None
        self.args: tuple[Any, ...] = args
        self.kwargs: dict[str, Any] = kwargs

    def __repr__(self) -> str:
        arguments = [*map(repr, self.args), *(f"{k}={v!r}" for k, v in self.kwargs.items())]
        return f"{self.id}{f'<{self.generic}>' if self.generic else ''}({', '.join(arguments)})"


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """One application of an operator.

    ``op`` is the callable that was wired, or None if the operator expanded to several steps.
    ``invocation`` is the call that made the node, or None if it was wired directly.
    """

    op: Kernel | None
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    invocation: Invocation | None = None
    _kernel: Kernel | None = None
    _parts: list[Node] = field(default_factory=list)
    _registry: Registry | None = None
    _result: Any = None  # The outputs, nested as the operator returns them.

    @property
    def operator(self) -> str:
        """The operator's NNEF name, or else the name of the wired callable."""
        if self.invocation is not None:
            return self.invocation.id
        return str(getattr(self.op, "__name__", type(self.op).__name__))

    def __repr__(self) -> str:
        return f"<node {self.operator}>"


def tensors_in(value: object) -> Iterator[Tensor]:
    """Yield the tensors of a value, however they are nested."""
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from tensors_in(item)
