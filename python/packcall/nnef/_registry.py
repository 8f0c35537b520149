"""A named set of operators: how each is read from NNEF, and how it is written back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

import packcall

from . import _ast as ast
from ._arithmetic import FUNCTIONS
from ._broadcast import aligned, common_dtype, common_shape
from ._errors import NnefError, brief, require
from ._evaluate import Evaluator
from ._kernels import guarded, resolve
from ._nodes import Array, Invocation, Kernel, Node, Tensor, TensorSpec, tensors_in
from ._parameters import IDENTIFIER, Arguments, Parameter, bind, canonical, declare, from_syntax
from ._parser import parse

if TYPE_CHECKING:
    from ._builder import GraphBuilder

Loader: TypeAlias = Callable[["GraphBuilder", Arguments], Any]
Dumper: TypeAlias = Callable[[Node], Invocation | None]

# A published registry is the packed function of this name plus its id.
PUBLISHED_PREFIX = "nnef.registry."


@dataclass(frozen=True)
class _Operator:
    parameters: tuple[Parameter, ...]
    loader: Loader


@dataclass(frozen=True)
class _KernelName:
    """The operator that a directly wired kernel is saved as."""

    kernel: Kernel
    id: str
    is_flipped: bool = False


class Registry:
    """A set of operators that a graph asks for with ``extension tract_registry ID;``.

    A kernel is any callable on numpy arrays, or the name of a packed function. It gets read-only
    arrays, may be called from several threads, and must depend on its arguments alone: on
    constants it runs once, while the graph loads. Fill a registry before sharing it.
    """

    def __init__(self, id: str) -> None:
        self._id = _checked_identifier(id, "a registry")
        self._operators: dict[str, _Operator] = {}
        self._dumpers: dict[type, Dumper] = {}
        self._kernel_names: list[_KernelName] = []
        self._refusals: dict[str, str] = {}
        self._expanded: set[str] = set()  # These stay as the nodes that they are made of.
        self._is_built_in = False

    @property
    def id(self) -> str:
        """The name by which a graph asks for this registry."""
        return self._id

    def operators(self) -> list[str]:
        """Return the names of the operators, sorted."""
        return sorted(self._operators)

    def __contains__(self, id: object) -> bool:
        return id in self._operators

    def __repr__(self) -> str:
        return f"Registry({self._id!r})"

    def register_primitive(
        self, id: str, parameters: str | Iterable[Parameter], loader: Loader
    ) -> None:
        """Add an operator that ``loader(builder, arguments)`` wires, returning its output(s).

        `parameters` are `Parameter`s, or their NNEF text: ``"x: tensor<scalar>, k: integer = 1"``.
        """
        self._check_free(id)
        if not callable(loader):
            raise TypeError(f"the loader of {id!r} must be callable, not {brief(loader)}")
        self._operators[id] = _Operator(declare(parameters, f"the parameters of {id!r}"), loader)

    def register_kernel(
        self,
        id: str,
        parameters: str | Iterable[Parameter],
        kernel: Kernel | str,
        outputs: Callable[..., TensorSpec | Sequence[TensorSpec]] | None = None,
    ) -> None:
        """Add a primitive that needs no loader: `kernel` gets every argument, in declared order.

        `outputs` gets the same arguments with a `TensorSpec` for each tensor, and returns the spec
        of the result, or a list of them. Without it, the result is like the first tensor.
        """
        function = resolve(kernel)
        declared = declare(parameters, f"the parameters of {id!r}")
        require(
            outputs is not None or any(each._type.holds_tensors for each in declared),
            f"{id!r} takes no tensor, so it needs a function that gives its outputs",
        )

        def load(builder: GraphBuilder, arguments: Arguments) -> Any:
            values = list(arguments.values())
            inputs = list(tensors_in(values))

            def run(*arrays: Array) -> Any:
                return function(*_with_tensors_as(values, iter(arrays)))

            specs = iter([tensor.spec for tensor in inputs])
            results = None if outputs is None else outputs(*_with_tensors_as(values, specs))
            return builder.wire(run, *inputs, outputs=results)

        self.register_primitive(id, declared, load)

    def register_fragment(self, source: str) -> None:
        """Add the operators that `source` defines in NNEF, as one or more fragments.

        They may use this registry, the standard one, and then any other that the graph names.
        """
        origin = f"fragment of registry {self._id!r}"
        fragments: list[ast.Fragment] = parse(source, "fragments", origin)
        require(fragments, f"{origin}: the text defines no fragment")
        added = {}
        for fragment in fragments:
            name = fragment.name.id
            self._check_free(name)
            require(name not in added, f"{origin}: {name!r} is defined twice")
            require(fragment.body is not None, f"{name!r} has no body; use register_primitive")
            parameters = from_syntax(fragment.parameters, origin)
            added[name] = _Operator(parameters, self._fragment_loader(fragment, origin))
        self._operators.update(added)

    def register_unit_element_wise(
        self, id: str, kernel: Kernel | str, *, dtype: DTypeLike | None = None
    ) -> None:
        """Add ``id(x)``, which is ``kernel(x)``: of the same shape, and of type `dtype` or x's."""
        function = resolve(kernel)
        result_type = None if dtype is None else np.dtype(dtype)

        def load(builder: GraphBuilder, arguments: Arguments) -> Any:
            x = arguments["x"]
            spec = TensorSpec(x.shape, x.dtype if result_type is None else result_type)
            return builder.wire(function, x, outputs=spec)

        self.register_primitive(id, "x: tensor<scalar>", load)
        self._kernel_names.append(_KernelName(function, id))

    def register_element_wise(
        self,
        id: str,
        op_type: type,
        dumper: Dumper,
        parameters: str | Iterable[Parameter],
        loader: Loader,
    ) -> None:
        """Add an element-wise operator with attributes, which instances of `op_type` carry.

        `loader` wires such an instance, and `dumper` turns its node back into an invocation.
        """
        self._check_dumper(op_type, dumper)
        self.register_primitive(id, parameters, loader)
        self.register_dumper(op_type, dumper)

    def register_binary(
        self, id: str, kernel: Kernel | str, *, dtype: DTypeLike | None = None
    ) -> None:
        """Add ``id(x, y)``. `kernel` gets both already broadcast to one shape and cast to one type.

        The result has that shape, and that type unless `dtype` names another.
        """
        self._register_binary(id, resolve(kernel), None, dtype)

    def register_binary_with_flipped(
        self,
        id: str,
        kernel: Kernel | str,
        flipped: Kernel | str,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        """As `register_binary`, but ``id(constant, y)`` runs as ``flipped(y, constant)``.

        So ``flipped(y, x)`` must equal ``kernel(x, y)``.
        """
        self._register_binary(id, resolve(kernel), resolve(flipped), dtype)

    def register_dumper(self, op_type: type, dumper: Dumper) -> None:
        """Save nodes whose op is an `op_type` as ``dumper(node)``, unless that returns None.

        A node that a loader made needs no dumper: it is saved as the invocation that made it.
        """
        self._check_dumper(op_type, dumper)
        self._dumpers[op_type] = dumper

    def serialize(self, node: Node) -> Invocation | None:
        """Return the invocation that stands for `node`, or None if this registry has none."""
        dumper = next(filter(None, map(self._dumpers.get, type(node.op).__mro__)), None)
        dumped = None if dumper is None else dumper(node)
        if dumped is not None:
            if not isinstance(dumped, Invocation):
                raise TypeError(f"a dumper must return an Invocation or None, not {brief(dumped)}")
            return dumped
        if node.invocation is not None:
            return node.invocation if node._registry is self else None
        for name in self._kernel_names:
            if name.kernel is node.op:
                return Invocation(name.id, *node.inputs[:: -1 if name.is_flipped else 1])
        return None

    def deserialize(self, builder: GraphBuilder, invocation: Invocation) -> Any:
        """Wire `invocation` into `builder` and return its output(s), or None if it is not ours.

        Raises `NnefError` if the operator is ours and its arguments are wrong.
        """
        operator = self._operators.get(invocation.id)
        if operator is None:
            if invocation.id in self._refusals:
                reason = self._refusals[invocation.id]
                raise NnefError(f"operator {invocation.id!r} is not supported: {reason}")
            return None
        first_node = len(builder._nodes)
        try:
            arguments = bind(builder, operator.parameters, invocation)
            recorded = canonical(operator.parameters, invocation, arguments)
            result = operator.loader(builder, arguments)
            if not isinstance(result, (Tensor, list, tuple, int, float, str)):
                raise NnefError(f"its loader must return what it wired, not {brief(result)}")
        except Exception as error:
            del builder._nodes[first_node:]
            if isinstance(error, NnefError):
                raise _within(invocation.id, error) from error.__cause__
            raise NnefError(f"{invocation.id}: {type(error).__name__}: {error}") from error
        if invocation.id not in self._expanded:
            builder._record(first_node, self, recorded, result)
        return result

    def publish(self, *, override: bool = False) -> None:
        """Let every graph that names this registry find it, without its being passed to `load`.

        That is how `packcall.models.load` and Java find it. Raises if the id is already published,
        unless `override` is set.
        """
        packcall.Function.register(PUBLISHED_PREFIX + self._id, lambda: self, override=override)

    def _check_free(self, id: str) -> None:
        self._check_open()
        _checked_identifier(id, "an operator")
        require(id not in FUNCTIONS, f"{id!r} is a function of NNEF itself; choose another name")
        require(id not in self._operators, f"registry {self._id!r} already has an operator {id!r}")

    def _check_dumper(self, op_type: type, dumper: Dumper) -> None:
        self._check_open()
        if not isinstance(op_type, type) or not callable(dumper):
            raise TypeError(f"expected a class and its dumper, not {brief((op_type, dumper))}")
        require(
            op_type not in self._dumpers,
            f"registry {self._id!r} already has a dumper for {op_type.__name__}",
        )

    def _check_open(self) -> None:
        require(not self._is_built_in, f"{self!r} is built in; add to a Registry of your own")

    def _fragment_loader(self, fragment: ast.Fragment, origin: str) -> Loader:
        def load(builder: GraphBuilder, arguments: Arguments) -> Any:
            def invoke(invocation: Invocation) -> Any:
                return builder._invoke(invocation, inside=self)

            return Evaluator(builder, origin, invoke, {}).expand(fragment, arguments)

        return load

    def _register_binary(
        self, id: str, kernel: Kernel, flipped: Kernel | None, result_type: DTypeLike | None
    ) -> None:
        def load(builder: GraphBuilder, arguments: Arguments) -> Any:
            x, y = arguments["x"], arguments["y"]
            op, operands = kernel, (x, y)
            if flipped is not None and x.value is not None and y.value is None:
                op, operands = flipped, (y, x)
            shape, dtype = common_shape(x.shape, y.shape), common_dtype(x, y)
            spec = TensorSpec(shape, dtype if result_type is None else result_type)
            run = checked = guarded(op, spec)
            if x.shape != y.shape:

                def run(*arrays: Array) -> Any:
                    return checked(*[np.broadcast_to(array, shape) for array in arrays])

            return builder._add(aligned(run, operands, (dtype, dtype)), operands, spec, op=op)

        self.register_primitive(id, "x: tensor<scalar>, y: tensor<scalar>", load)
        self._kernel_names.append(_KernelName(kernel, id))
        if flipped is not None:
            self._kernel_names.append(_KernelName(flipped, id, is_flipped=True))


def _checked_identifier(id: str, what: str) -> str:
    require(
        isinstance(id, str) and IDENTIFIER.fullmatch(id),
        f"{brief(id)} cannot name {what}: use ASCII letters, digits and '_', and no digit first",
    )
    return id


def _within(operator: str, error: NnefError) -> NnefError:
    """Name the operator in `error`, and drop its place so that the caller's is reported."""
    message = str(error)
    # A fragment that recurses would otherwise repeat itself once for each level.
    if len(message) > 600:
        message = f"... {message[-400:]}"
    return NnefError(f"{operator}: {message}")


def _with_tensors_as(value: Any, replacements: Any) -> Any:
    if isinstance(value, Tensor):
        return next(replacements)
    if isinstance(value, (list, tuple)):
        return type(value)([_with_tensors_as(item, replacements) for item in value])
    return value
