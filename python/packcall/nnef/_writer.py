"""Turns a network into the text of a graph.nnef and the tensors that go beside it."""

from __future__ import annotations

import itertools
import re
from typing import Any

import numpy as np

from ._errors import NnefError, brief
from ._network import Network
from ._nodes import Array, Invocation, Node, Tensor
from ._operators import TRACT_TYPE_NAMES, standard, tract_core
from ._parameters import DTYPE_OF
from ._text import identifier, is_inline, literal


def write_document(network: Network) -> tuple[str, dict[str, Array]]:
    """Return the text, which is flat NNEF, and each variable's value by its label."""
    writer = _Writer(network)
    return writer.document(), writer.variables


class _Writer:
    def __init__(self, network: Network) -> None:
        self.variables: dict[str, Array] = {}
        self._network = network
        self._statements: list[str] = []
        self._defined: dict[Tensor, str] = {}
        self._labels: set[str] = set()
        self._numbers = itertools.count(1)
        self._named_registries = {standard()}
        self._standard_operators: set[str] = set()

    def document(self) -> str:
        network = self._network
        for name, tensor in network.inputs.items():
            self._input(name, tensor)
        for node in network.nodes:
            self._node(node)
        for name, tensor in network.names.items():
            source = self._reference(tensor)
            if source != identifier(name):
                self._standard_operators.add("copy")
                self._statements.append(f"{identifier(name)} = copy({source});")

        in_order = dict.fromkeys([*network.registries, *self._named_registries])
        named = [r for r in in_order if r in self._named_registries and r is not standard()]
        for registry, name in itertools.product(named, sorted(self._standard_operators)):
            if name in registry:
                raise NnefError(
                    f"the graph uses the standard {name!r}, which registry {registry.id!r} "
                    "would replace when it is loaded; rename that registry's operator"
                )
        inputs, outputs = (", ".join(map(identifier, x)) for x in (network.inputs, network.outputs))
        extensions = "".join(f"extension tract_registry {registry.id};\n" for registry in named)
        header = f"graph {identifier(network.name)}({inputs}) -> ({outputs})"
        body = "".join(f"    {statement}\n" for statement in self._statements)
        return f"version 1.0;\n{extensions}\n{header}\n{{\n{body}}}\n"

    def _input(self, name: str, tensor: Tensor) -> None:
        generic = next((key for key, dtype in DTYPE_OF.items() if dtype == tensor.dtype), None)
        if generic is None:
            self._named_registries.add(tract_core())
            datum_type = literal(TRACT_TYPE_NAMES[tensor.dtype])
            call = f"tract_core_external(shape = {list(tensor.shape)}, datum_type = {datum_type})"
        else:
            self._standard_operators.add("external")
            call = f"external<{generic}>(shape = {list(tensor.shape)})"
        self._defined[tensor] = identifier(name)
        self._statements.append(f"{identifier(name)} = {call};")

    def _node(self, node: Node) -> None:
        registries = self._network.registries
        for registry in dict.fromkeys(filter(None, [node._registry, *registries])):
            invocation = registry.serialize(node)
            if invocation is not None:
                call = self._call(invocation, node)
                self._statements.append(f"{self._target(node._result)} = {call};")
                return
        raise NnefError(
            f"no registry can save the node {node.operator!r} (registries searched: "
            f"{', '.join(each.id for each in registries)}); register its kernel, or a dumper"
        )

    def _call(self, invocation: Invocation, node: Node) -> str:
        name = invocation.id
        owner = node._registry if invocation is node.invocation else None
        candidates = filter(None, [owner, *self._network.registries, tract_core()])
        owner = next((registry for registry in candidates if name in registry), None)
        if owner is None:
            raise NnefError(f"a dumper wrote {brief(name)}, which none of the registries can load")
        self._named_registries.add(owner)
        if owner is standard():
            self._standard_operators.add(name)
        arguments = [self._value(value, node) for value in invocation.args]
        arguments += [
            f"{identifier(key)} = {self._value(value, node)}"
            for key, value in invocation.kwargs.items()
        ]
        generic = invocation.generic
        if generic is not None and generic not in (*DTYPE_OF, "string"):
            raise NnefError(f"{brief(generic)} is not an NNEF type")
        return f"{name}{f'<{generic}>' if generic else ''}({', '.join(arguments)})"

    def _value(self, value: Any, node: Node) -> str:
        if isinstance(value, Tensor):
            return self._reference(value)
        if isinstance(value, Invocation):
            call, name = self._call(value, node), self._fresh_name()
            self._statements.append(f"{name} = {call};")
            return name
        if isinstance(value, np.ndarray):
            return self._variable(self._fresh_name(), value)
        if isinstance(value, (list, tuple)):
            return _bracketed(value, [self._value(item, node) for item in value])
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, (int, float, str)):
            raise NnefError(f"{node.operator}: NNEF has no way to write {brief(value)}")
        return literal(value)

    def _target(self, result: Any) -> str:
        if isinstance(result, (list, tuple)):
            return _bracketed(result, [self._target(item) for item in result])
        if not isinstance(result, Tensor) or result in self._defined:
            return self._fresh_name()
        self._defined[result] = identifier(self._network.name_of[result])
        return self._defined[result]

    def _reference(self, tensor: Tensor) -> str:
        if tensor not in self._defined:
            name = self._network.name_of.get(tensor)
            if tensor.value is None:
                raise NnefError(f"{tensor!r} is used outside the operator whose loader wired it")
            if name is None and is_inline(tensor):
                return literal(_shortest(tensor.value))
            self._defined[tensor] = self._variable(name or self._fresh_name(), tensor.value)
        return self._defined[tensor]

    def _variable(self, name: str, value: Array) -> str:
        # A label is a file name, and some file systems ignore letter case.
        label = stem = re.sub(r"[^A-Za-z0-9_]", "_", name)[:100]
        while label.lower() in self._labels:
            label = f"{stem}_{next(self._numbers)}"
        self._labels.add(label.lower())
        self.variables[label] = value
        self._standard_operators.add("variable")
        generic = {"f": "scalar", "b": "logical"}.get(value.dtype.kind, "integer")
        call = f"variable<{generic}>(shape = {list(value.shape)}, label = '{label}')"
        self._statements.append(f"{identifier(name)} = {call};")
        return identifier(name)

    def _fresh_name(self) -> str:
        names = (f"part_{number}" for number in self._numbers)
        return next(name for name in names if name not in self._network.names)


def _bracketed(like: Any, items: list[str]) -> str:
    is_tuple = isinstance(like, tuple) and len(items) > 1
    return f"({', '.join(items)})" if is_tuple else f"[{', '.join(items)}]"


def _shortest(value: Array) -> float:
    """Return the float with the fewest digits that reads back as the same float32."""
    short = float(str(value[()]))
    return short if np.float32(short) == value else float(value)
