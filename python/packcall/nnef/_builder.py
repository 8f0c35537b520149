"""Builds a graph node by node, checking shapes and folding constants as it goes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._convert.attrs import GlobalPool2DAttrs
from .._core.errors import did_you_mean
from .._services.global_pool import _pooled_axes
from ._errors import NnefError, brief, require
from ._graph import Graph
from ._kernels import guarded, read_only, resolve
from ._limits import Allowance, checked_shape
from ._network import Network
from ._nodes import Array, DType, Invocation, Kernel, Node, Tensor, TensorSpec, tensors_in
from ._operators import standard, tract_core
from ._parameters import IDENTIFIER, as_tensor
from ._published import find_registry
from ._registry import Registry
from ._text import is_inline

# Folding may touch this many elements, plus some for each one that the model stores. Past that,
# constant nodes wait for the run, so that a few lines of text cannot make loading slow.
_FOLDING_ALLOWANCE = 1 << 25
_FOLDS_PER_STORED_ELEMENT = 16
_ALWAYS_FOLDED = 1024


class GraphBuilder:
    """Builds a `Graph`. Each call is checked at once. Not for use from several threads.

    Operators are searched in `registries`, in order, and then in the standard registry. A registry
    may be given by its id if it is built in or published.
    """

    def __init__(self, name: str = "network", registries: Iterable[Registry | str] = ()) -> None:
        self._name = _checked_name(name)
        chosen = [
            each if isinstance(each, Registry) else find_registry(each) for each in registries
        ]
        self._registries = list(dict.fromkeys([*chosen, standard()]))
        ids = [registry.id for registry in self._registries]
        require(len(set(ids)) == len(ids), f"two different registries share an id, among {ids}")
        self._unnamed_registries: Sequence[Registry] = ()
        self._token = object()
        self._nodes: list[Node] = []
        self._names: dict[str, Tensor] = {}
        self._inputs: dict[str, Tensor] = {}
        self._externals: list[Tensor] = []
        self._allowance = Allowance()
        self._foldable = _FOLDING_ALLOWANCE
        self._read_variable: Callable[[str], Array] | None = None

    def input(self, name: str, shape: Sequence[int], dtype: DTypeLike = "float32") -> Tensor:
        """Add an input of a fixed shape."""
        require(
            all(isinstance(extent, (int, np.integer)) and extent >= 0 for extent in shape),
            f"input {brief(name)} needs fixed extents, not {brief(shape)}; to leave an axis open, "
            "write the graph as text with 'extension tract_symbol N;'",
        )
        tensor = self.name(self._external(TensorSpec(shape, dtype)), name)
        self._inputs[name] = tensor
        return tensor

    def constant(self, value: ArrayLike, name: str | None = None) -> Tensor:
        """Add a copy of `value`. An array keeps its type; Python floats become float32."""
        array = np.array(value)
        is_plain_float = array.dtype.kind == "f" and not hasattr(value, "dtype")
        dtype = np.dtype("float32") if is_plain_float else array.dtype.newbyteorder("=")
        tensor = self._hold(array.astype(dtype, copy=False), is_stored=True)
        return tensor if name is None else self.name(tensor, name)

    def call(self, operator: str, /, *args: Any, **kwargs: Any) -> Any:
        """Apply an operator as NNEF text would, and return its tensor, or a list or tuple of them.

        Numbers and arrays may stand for tensors. A generic type is part of the name, as in
        ``call("cast<integer>", x)``.
        """
        is_loading = self._read_variable is not None
        if not is_loading and not self._allowance.fragment_depth:
            self._allowance = Allowance()  # A graph built by hand may be as large as it likes.
        return self._invoke(Invocation(operator, *args, **kwargs))

    def wire(
        self,
        op: Kernel | str,
        *inputs: Tensor,
        outputs: TensorSpec | Sequence[TensorSpec] | None = None,
    ) -> Any:
        """Add a node that computes ``op(*arrays)``, and return its tensor.

        `outputs` declares the result, which by default is like the first input. Given a list of
        specs, `op` returns that many arrays, and this returns a tuple.
        """
        op = resolve(op)
        tensors = [as_tensor(self, each, "an input of a node") for each in inputs]
        if outputs is None:
            require(tensors, "a node without inputs must declare its outputs")
            outputs = tensors[0].spec
        specs = outputs if isinstance(outputs, (list, tuple)) else [outputs]
        if not all(isinstance(spec, TensorSpec) for spec in specs):
            raise TypeError(f"outputs must be a TensorSpec or a list of them, not {brief(outputs)}")
        return self._add(guarded(op, outputs), tensors, outputs, op=op)

    def global_avg_pool2d(self, x: Tensor, attrs: GlobalPool2DAttrs | None = None) -> Tensor:
        """Average over the height and width axes of ``attrs.layout``, keeping them with size 1."""
        return self._global_pool("mean_reduce", x, attrs)

    def global_max_pool2d(self, x: Tensor, attrs: GlobalPool2DAttrs | None = None) -> Tensor:
        """Take the maximum over the height and width axes, as `global_avg_pool2d` averages."""
        return self._global_pool("max_reduce", x, attrs)

    def name(self, tensor: Tensor, name: str) -> Tensor:
        """Give `tensor` a name by which it can be fetched, and return it."""
        if self._names.setdefault(_checked_name(name), self._own(tensor)) is not tensor:
            raise NnefError(f"the name {brief(name)} is taken by another tensor")
        return tensor

    def build(self, outputs: Mapping[str, Tensor]) -> Graph:
        """Plan the graph whose results are `outputs`, by name. The builder stays usable."""
        return Graph(self._network(outputs))

    def _network(self, outputs: Mapping[str, Tensor]) -> Network:
        if not isinstance(outputs, Mapping) or not outputs:
            raise NnefError("a graph needs a dict of one or more outputs, by name")
        require(
            set(self._externals) == set(self._inputs.values()),
            "every external must be assigned to one of the graph's inputs",
        )
        names = dict(self._names)
        for name, tensor in outputs.items():
            if names.setdefault(_checked_name(name), self._own(tensor)) is not tensor:
                raise NnefError(f"the name {brief(name)} is taken by another tensor")
        _name_the_rest(self._nodes, names)
        nodes, registries = tuple(self._nodes), tuple(self._registries)
        return Network(self._name, dict(self._inputs), dict(outputs), names, nodes, registries)

    def _global_pool(self, reduction: str, x: Tensor, attrs: GlobalPool2DAttrs | None) -> Tensor:
        like_x = np.broadcast_to(0, self._own(x).shape)
        try:
            pooled = sorted(_pooled_axes(like_x, GlobalPool2DAttrs() if attrs is None else attrs))
        except ValueError as error:
            raise NnefError(str(error)) from None
        return self._call_standard(reduction, x, axes=pooled)

    def _call_standard(self, operator: str, /, *args: Any, **kwargs: Any) -> Tensor:
        result: Tensor = standard().deserialize(self, Invocation(operator, *args, **kwargs))
        return result

    def _own(self, tensor: Tensor) -> Tensor:
        if not isinstance(tensor, Tensor) or tensor._owner is not self._token:
            raise NnefError(f"{brief(tensor)} is not a tensor of this builder")
        return tensor

    def _tensor(self, spec: TensorSpec | Array) -> Tensor:
        return Tensor(checked_shape(spec.shape), _checked_dtype(spec.dtype), None, self._token)

    def _external(self, spec: TensorSpec) -> Tensor:
        self._externals.append(self._tensor(spec))
        return self._externals[-1]

    def _hold(self, array: Array, *, is_stored: bool = False) -> Tensor:
        """Add `array` as a constant without copying it."""
        tensor = self._tensor(array)
        tensor.value = read_only(array)
        if is_stored:
            self._foldable += _FOLDS_PER_STORED_ELEMENT * array.size
        return tensor

    def _add(
        self,
        kernel: Kernel,
        inputs: Sequence[Tensor],
        specs: TensorSpec | Sequence[TensorSpec],
        *,
        op: Kernel | None = None,
        work: int = 0,
    ) -> Any:
        """Add a node whose kernel is trusted. `work` counts what it touches on the way."""
        is_single = isinstance(specs, TensorSpec)
        outputs = tuple(map(self._tensor, [specs] if isinstance(specs, TensorSpec) else specs))
        result = outputs[0] if is_single else outputs
        if any(not output.shape for output in outputs):
            kernel = _returning_arrays(kernel, is_single)
        if inputs and all(tensor.value is not None for tensor in inputs):
            cost = work + sum(math.prod(tensor.shape) for tensor in (*inputs, *outputs))
            if cost <= max(self._foldable, _ALWAYS_FOLDED):
                self._foldable -= cost
                with np.errstate(all="ignore"):
                    values = kernel(*[tensor.value for tensor in inputs])
                for output, value in zip(outputs, [values] if is_single else values, strict=True):
                    output.value = read_only(value)
        op = kernel if op is None else op
        self._nodes.append(Node(op, tuple(inputs), outputs, _kernel=kernel, _result=result))
        return result

    def _record(self, first: int, registry: Registry, invocation: Invocation, result: Any) -> None:
        """Make one node of those from `first` on, which `invocation` added."""
        added = self._nodes[first:]
        if not added:
            return
        outputs = tuple(map(self._own, tensors_in(result)))
        inputs = tuple(tensors_in([invocation.args, list(invocation.kwargs.values())]))
        node = Node(None, inputs, outputs, invocation, None, added, registry, result)
        if len(added) == 1 and added[0].invocation is None and added[0].outputs == outputs:
            node.op, node.inputs = added[0].op, added[0].inputs
        self._nodes[first:] = [node]

    def _invoke(self, invocation: Invocation, inside: Registry | None = None) -> Any:
        """Offer `invocation` to each registry in turn. A fragment looks `inside` its own first."""
        registries = self._registries
        if inside is not None:
            registries = list(dict.fromkeys([inside, standard(), *registries]))
        for registry in registries:
            result = registry.deserialize(self, invocation)
            if result is not None:
                return result
        name = invocation.id
        hint = did_you_mean(name, itertools.chain(*(each.operators() for each in registries)))
        for other in (*self._unnamed_registries, tract_core()):
            if name in other or name in other._refusals:
                hint = f"; registry {other.id!r} has it: add 'extension tract_registry {other.id};'"
        searched = ", ".join(registry.id for registry in registries)
        raise NnefError(f"unknown operator {brief(name)} (registries searched: {searched}){hint}")


def _checked_name(name: str) -> str:
    if not isinstance(name, str) or not name:
        raise NnefError(f"a name must be a string that is not empty, not {brief(name)}")
    return name


def _checked_dtype(dtype: DType) -> DType:
    if dtype.kind not in "biuf" or dtype.itemsize > 8 or not dtype.isnative:
        raise NnefError(f"tensors hold booleans, integers or floats, not {dtype}")
    return dtype


def _returning_arrays(kernel: Kernel, is_single: bool) -> Kernel:
    """Wrap `kernel`, because numpy gives a scalar where the result has no axes."""
    if is_single:
        return lambda *arrays: np.asarray(kernel(*arrays))
    return lambda *arrays: [np.asarray(each) for each in kernel(*arrays)]


def _name_the_rest(nodes: Sequence[Node], names: dict[str, Tensor]) -> None:
    """Name the tensors that a saved graph has to name, so that it loads with the same names."""
    named = set(names.values())
    numbers = itertools.count(1)
    for node in nodes:
        call = node.invocation
        inputs = node.inputs if call is None else tensors_in([call.args, [*call.kwargs.values()]])
        stem = node.operator if IDENTIFIER.fullmatch(node.operator) else "node"
        wanted = [(each, "constant") for each in inputs if not is_inline(each)]
        for tensor, prefix in wanted + [(each, stem) for each in node.outputs]:
            while tensor not in named:
                if names.setdefault(f"{prefix}_{next(numbers)}", tensor) is tensor:
                    named.add(tensor)
