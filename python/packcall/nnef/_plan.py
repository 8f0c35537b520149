"""Compiles a network into the flat list of calls that some fetches need, and runs it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from ._errors import NnefError
from ._network import Network
from ._nodes import Array, Node, Tensor

# (kernel, picks its inputs from the slots, where its results go, slots that die with it, node)
_Step = tuple[Any, Callable[[list[Any]], Any], int | slice, list[int], Node]


class Plan:
    """The steps that compute `fetches`. It never changes, so threads can share it."""

    def __init__(self, network: Network, fetches: Sequence[str]) -> None:
        self._network = network
        wanted = [network.names[name] for name in fetches]
        schedule = _schedule(network.nodes, wanted)

        slots: dict[Tensor, int] = {}
        for _, part, _ in schedule:
            for tensor in (*part.inputs, *part.outputs):
                slots.setdefault(tensor, len(slots))
        for tensor in wanted:
            slots.setdefault(tensor, len(slots))

        self._initial = [tensor.value for tensor in slots]
        self._feeds = {name: slots[t] for name, t in network.inputs.items() if t in slots}
        self._fetches = {name: slots[t] for name, t in zip(fetches, wanted, strict=True)}
        self._steps: list[_Step] = []
        for node, part, dying in schedule:
            sources = [slots[tensor] for tensor in part.inputs]
            first = slots[part.outputs[0]]
            is_single = isinstance(part._result, Tensor)
            target = first if is_single else slice(first, first + len(part.outputs))
            dead = [slots[tensor] for tensor in dying]
            self._steps.append((part._kernel, _picker(sources), target, dead, node))

    @property
    def needed_inputs(self) -> Sequence[str]:
        """The inputs that the fetches depend on."""
        return list(self._feeds)

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """Compute the fetches from feeds that are already checked and read-only."""
        values: list[Any] = self._initial.copy()
        for name, slot in self._feeds.items():
            values[slot] = feeds[name]
        node = None
        try:
            with np.errstate(all="ignore"):
                for kernel, pick, target, dead, node in self._steps:  # noqa: B007
                    values[target] = kernel(*pick(values))
                    for slot in dead:
                        values[slot] = None
        except Exception as error:
            if node is None:
                raise
            tensor = self._network.name_of.get(node.outputs[0]) if node.outputs else None
            where = f"tensor {tensor!r}, operator {node.operator!r}"
            if isinstance(error, NnefError):
                raise NnefError(f"{where}: {error}") from error.__cause__
            # A kernel's own exception keeps its identity, also on its way back to Java.
            if hasattr(error, "add_note"):
                error.add_note(f"while computing {where}")
            raise
        return _independent({name: values[slot] for name, slot in self._fetches.items()})


def _parts(node: Node) -> Iterator[Node]:
    if node._kernel is not None:
        yield node
    for part in node._parts:
        yield from _parts(part)


def _schedule(
    nodes: Sequence[Node], wanted: Sequence[Tensor]
) -> list[tuple[Node, Node, list[Tensor]]]:
    """Return each step that is needed, with its node and the tensors that it is the last to use."""
    needed = {tensor for tensor in wanted if tensor.value is None}
    schedule = []
    for node in reversed(nodes):
        for part in reversed(list(_parts(node))):
            if needed.isdisjoint(part.outputs):
                continue
            touched = dict.fromkeys(t for t in (*part.inputs, *part.outputs) if t.value is None)
            schedule.append((node, part, [tensor for tensor in touched if tensor not in needed]))
            needed.update(touched)
    return schedule[::-1]


def _picker(slots: Sequence[int]) -> Callable[[list[Any]], Any]:
    if len(slots) > 1:
        return itemgetter(*slots)
    return itemgetter(slice(slots[0], slots[0] + 1) if slots else slice(0))


def _independent(results: dict[str, Array]) -> dict[str, Array]:
    """Copy each result that is a view of a feed, a constant or another result."""
    owners = set()
    for name, array in results.items():
        owner = id(array if array.base is None else array.base)
        if owner in owners or not (array.flags.writeable and array.flags.c_contiguous):
            results[name] = array.copy()
        owners.add(owner)
    return results
