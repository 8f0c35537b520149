"""A graph whose every shape is known."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ._nodes import Node, Tensor

if TYPE_CHECKING:
    from ._registry import Registry


@dataclass(frozen=True, eq=False)
class Network:
    """Nodes in an order in which they can run. One tensor may have several `names`."""

    name: str
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    names: dict[str, Tensor]
    nodes: tuple[Node, ...]
    registries: tuple[Registry, ...]

    @cached_property
    def name_of(self) -> dict[Tensor, str]:
        """The main name of each tensor: its name as an input, as an output, or else its first."""
        ranked = [*self.inputs.items(), *self.outputs.items(), *self.names.items()]
        return {tensor: name for name, tensor in reversed(ranked)}
