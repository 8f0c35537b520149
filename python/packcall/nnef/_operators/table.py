"""How the built-in operators are declared, and the argument checks that they share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from .._errors import NnefError, brief
from .._nodes import DType, Kernel, Shape, Tensor, TensorSpec
from .._parameters import Arguments
from .._registry import Loader, Registry

if TYPE_CHECKING:
    from .._builder import GraphBuilder

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass
class Step:
    """What an operator comes to: ``kernel(*inputs)``, whose result has `shape` and `dtype`.

    `dtype` defaults to the first input's. `work` counts the elements that the kernel touches
    besides its inputs and its result.
    """

    kernel: Kernel
    inputs: Sequence[Tensor]
    shape: Sequence[int]
    dtype: DType | None = None
    work: int = 0

    def add_to(self, builder: GraphBuilder) -> Tensor:
        """Wire the step, and return its output."""
        spec = TensorSpec(self.shape, self.inputs[0].dtype if self.dtype is None else self.dtype)
        output: Tensor = builder._add(self.kernel, self.inputs, spec, work=self.work)
        return output


@dataclass
class Table:
    """The operators of one module, waiting to enter a registry as a user's would.

    `refusals` gives the reason why an operator is left out. The `expanded` operators do not become
    nodes of their own, and are saved as the operators that they call.
    """

    fragments: str = ""
    refusals: dict[str, str] = field(default_factory=dict)
    expanded: Collection[str] = ()
    _primitives: list[tuple[str, str, Loader]] = field(default_factory=list)

    def loader(self, name: str, parameters: str) -> Callable[[Loader], Loader]:
        """Declare an operator by its loader."""

        def add(loader: Loader) -> Loader:
            self._primitives.append((name, parameters, loader))
            return loader

        return add

    def operator(self, name: str, parameters: str) -> Callable[[_Function], _Function]:
        """Declare an operator by a function from its arguments, in order, to its `Step`."""

        def add(function: _Function) -> _Function:
            def load(builder: GraphBuilder, arguments: Arguments) -> Any:
                return function(*arguments.values()).add_to(builder)

            self.loader(name, parameters)(load)
            return function

        return add

    def add_to(self, registry: Registry) -> None:
        """Register everything."""
        for primitive in self._primitives:
            registry.register_primitive(*primitive)
        if self.fragments:
            registry.register_fragment(self.fragments)
        registry._refusals.update(self.refusals)
        registry._expanded.update(self.expanded)


def checked_axis(axis: int, rank: int) -> int:
    """Return `axis`, which must be one of `rank` axes."""
    if not 0 <= axis < rank:
        raise NnefError(f"there is no axis {axis} among {rank} axes, which count from 0")
    return axis


def checked_axes(axes: Sequence[int], rank: int) -> Shape:
    """Return `axes`, which must be different ones of `rank` axes."""
    if len(set(axes)) != len(axes):
        raise NnefError(f"the axes {brief(axes)} name an axis twice")
    return tuple(checked_axis(axis, rank) for axis in axes)


def check_length(name: str, values: Sequence[object], length: int) -> None:
    """Raise unless the argument called `name` has `length` items."""
    if len(values) != length:
        raise NnefError(f"{name!r} must have {length} items, not {brief(values)}")


def positive(name: str, values: Sequence[int], length: int) -> Shape:
    """Return the argument called `name`, which must be `length` numbers above 0."""
    check_length(name, values, length)
    if any(value < 1 for value in values):
        raise NnefError(f"every item of {name!r} must be 1 or more, not {brief(values)}")
    return tuple(values)


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Raise unless the argument called `name` is one of `choices`."""
    if value not in choices:
        raise NnefError(f"{name!r} must be one of {list(choices)}, not {brief(value)}")


def check_floats(*tensors: Tensor) -> None:
    """Raise unless every tensor holds floats."""
    for tensor in tensors:
        if tensor.dtype.kind != "f":
            raise NnefError(
                f"expected floats, not {tensor.spec}; cast first (quantised arithmetic is not "
                "supported)"
            )


def known(name: str, tensor: Tensor) -> Any:
    """Return the value of the argument called `name`, on which the result's shape depends."""
    if tensor.value is None:
        raise NnefError(
            f"{name!r} must be a constant; shapes that depend on the data are not supported"
        )
    return tensor.value


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """Return the subscript that applies `index` to one axis."""
    return (*[slice(None)] * axis, index)


def with_extent(shape: Sequence[int], axis: int, *extents: int) -> Shape:
    """Return `shape` with `extents`, which may be none, in the place of `axis`."""
    return (*shape[:axis], *extents, *shape[axis + 1 :])
