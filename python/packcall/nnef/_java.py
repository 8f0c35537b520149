"""The Python half of Java's Registry.

Java publishes a function that describes its operators, and each load builds a registry from the
answer. Python keeps no state, so every worker of a pool agrees, and so does one that replaces it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ._errors import NnefError, brief, require
from ._nodes import Kernel, TensorSpec
from ._registry import Registry


def from_java(id: str, operators: Sequence[Sequence[Any]]) -> Registry:
    """Build a registry from rows that each hold the name of a kind and then its arguments."""
    registry = Registry(id)
    for kind, *arguments in operators:
        _KINDS[kind](registry, *arguments)
    return registry


def check(id: str, operators: Sequence[Sequence[Any]]) -> str | None:
    """Return what is wrong with a description, so that Java can refuse a mistake at once."""
    try:
        from_java(id, operators)
    except NnefError as error:
        return str(error)
    return None


def _register_primitive(
    registry: Registry,
    id: str,
    parameters: str,
    kernel: Kernel,
    shape_of: Kernel | None,
    dtype: str,
) -> None:
    if shape_of is None:
        registry.register_kernel(id, parameters, kernel)
        return

    def outputs(*arguments: Any) -> TensorSpec:
        shape = shape_of(*_with_shapes(arguments))
        require(hasattr(shape, "__len__"), f"the output shape must be a long[], not {brief(shape)}")
        return TensorSpec(shape, dtype)

    registry.register_kernel(id, parameters, kernel, outputs)


def _with_shapes(value: Any) -> Any:
    if isinstance(value, TensorSpec):
        return list(value.shape)
    return [_with_shapes(item) for item in value] if isinstance(value, (list, tuple)) else value


_KINDS: dict[str, Callable[..., None]] = {
    "binary": Registry.register_binary,
    "binary_with_flipped": Registry.register_binary_with_flipped,
    "fragment": Registry.register_fragment,
    "primitive": _register_primitive,
    "unit_element_wise": Registry.register_unit_element_wise,
}
