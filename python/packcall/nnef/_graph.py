"""A planned graph, as its users see it."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.errors import did_you_mean
from ._dot import to_dot
from ._errors import NnefError, brief, require
from ._kernels import read_only
from ._network import Network
from ._nodes import Array, Node, TensorSpec
from ._plan import Plan

if TYPE_CHECKING:
    from ._symbols import OpenShapes

_PLANS_KEPT = 64


class Graph:
    """A graph that is ready to run. Get one from `load` or `GraphBuilder.build`.

    It never changes, and every method is safe from several threads.
    """

    def __init__(self, network: Network, open_shapes: OpenShapes | None = None) -> None:
        self._network = network
        self._open_shapes = open_shapes
        self._inputs = {name: self.spec(name) for name in network.inputs}

        @functools.lru_cache(_PLANS_KEPT)
        def plan(sizes: tuple[int, ...], fetches: tuple[str, ...]) -> Plan:
            return Plan(network if open_shapes is None else open_shapes.network(sizes), fetches)

        self._plan = plan
        if open_shapes is None:
            plan((), tuple(network.outputs))

    @property
    def name(self) -> str:
        """The name in the graph's header."""
        return self._network.name

    @property
    def inputs(self) -> dict[str, TensorSpec]:
        """The inputs, in declared order."""
        return dict(self._inputs)

    @property
    def outputs(self) -> dict[str, TensorSpec]:
        """The outputs, in declared order."""
        return {name: self.spec(name) for name in self._network.outputs}

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes in running order. With open axes, their shapes are those of one sample size."""
        return self._network.nodes

    def tensor_names(self) -> list[str]:
        """Return every name that `run` can fetch."""
        if self._open_shapes is not None:
            return list(self._open_shapes.specs)
        return list(self._network.names)

    def spec(self, name: str) -> TensorSpec:
        """Return the shape and type of any tensor."""
        self._check_known(name)
        if self._open_shapes is not None:
            return self._open_shapes.specs[name]
        return self._network.names[name].spec

    def run(
        self, feeds: Mapping[str, Any], fetches: Sequence[str] | None = None
    ) -> dict[str, Array]:
        """Compute `fetches`, by default the outputs, and only the nodes that they need.

        Feeds are neither changed nor kept. They are cast to the input's type, except from floats
        to integers or where an integer would not fit. The results are the caller's own arrays.
        """
        if not isinstance(feeds, Mapping):
            raise TypeError(f"feeds must be a dict with the keys {list(self._inputs)}")
        if isinstance(fetches, str):
            raise TypeError(f"fetches must be a list of names, such as [{fetches!r}]")
        for name in fetches or ():
            self._check_known(name)
        arrays = {name: self._checked_feed(name, value) for name, value in feeds.items()}
        sizes = () if self._open_shapes is None else self._open_shapes.sizes(arrays)
        plan = self._plan(sizes, tuple(self._network.outputs if fetches is None else fetches))
        for name in plan.needed_inputs:
            if name not in arrays:
                raise NnefError(f"input {name!r}, of {self._inputs[name]}, is not fed")
        return plan.run(arrays)

    def to_dot(self) -> str:
        """Return a drawing of the graph in Graphviz's DOT language."""
        open_specs = {} if self._open_shapes is None else self._open_shapes.specs
        return to_dot(self._network, open_specs)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(each) for each in (self._inputs, self._network.outputs))
        return f"<graph {self.name}({inputs}) -> ({outputs}), {len(self.nodes)} nodes>"

    def _check_known(self, name: str) -> None:
        known = self._network.names if self._open_shapes is None else self._open_shapes.specs
        if name not in known:
            raise NnefError(f"the graph has no tensor {brief(name)}{did_you_mean(name, known)}")

    def _checked_feed(self, name: str, value: Any) -> Array:
        spec = self._inputs.get(name)
        if spec is None:
            raise NnefError(f"{brief(name)} is not an input; the inputs are {list(self._inputs)}")
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise NnefError(f"input {name!r} takes {spec}: {error}") from None
        if array.shape == spec.shape and array.dtype == spec.dtype:
            return read_only(array)
        kinds = {"f": "iuf", "b": "b"}.get(spec.dtype.kind, "iu")
        require(
            array.dtype.kind in kinds
            and array.ndim == len(spec.shape)
            and all(want in (-1, got) for want, got in zip(spec.shape, array.shape, strict=True)),
            f"input {name!r} takes {spec}, not {TensorSpec(array.shape, array.dtype)}",
        )
        cast = array.astype(spec.dtype, copy=False)
        if spec.dtype.kind in "iu" and cast is not array and not np.array_equal(cast, array):
            raise NnefError(f"input {name!r} has values that do not fit in {spec.dtype}")
        return read_only(cast)
