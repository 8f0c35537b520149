"""Makes a network of a parsed document."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from . import _ast as ast
from ._builder import GraphBuilder
from ._errors import NnefError, brief, located, require
from ._evaluate import Evaluator, Scope
from ._files import ModelFiles
from ._network import Network
from ._nodes import Invocation, Tensor, tensors_in
from ._operators import standard, tract_core
from ._parameters import as_tensor, bind, from_syntax
from ._parser import parse
from ._published import find_registry
from ._registry import Registry

_SYNTAX_EXTENSIONS = ("KHR_enable_fragment_definitions", "KHR_enable_operator_expressions")
_STEPS_PER_CHARACTER = 10


class Source:
    """A model's document, with the registries and symbols that its header declares."""

    def __init__(self, files: ModelFiles, given: Sequence[Registry]) -> None:
        self.files = files
        self.document: ast.Document = parse(files.text, "document", files.origin)
        self.symbols: list[str] = []
        self._given = given
        self._registries: list[Registry] = []
        self._assertions: list[tuple[ast.Extension, ast.Expression]] = []
        self._fragments: dict[str, tuple[ast.Fragment, Any]] = {}
        for extension in self.document.extensions:
            try:
                self._extend(extension)
            except NnefError as error:
                raise self._error(extension.name, str(error)) from None
        for fragment in self.document.fragments:
            self._define(fragment)

    def network(self, sizes: Mapping[str, int]) -> Network:
        """Build the network in which each symbol has its size."""
        document = self.document
        builder = GraphBuilder(document.name.id, self._registries)
        builder._unnamed_registries = self._given
        builder._read_variable = self.files.variable
        builder._allowance.grant(_STEPS_PER_CHARACTER * len(self.files.text))

        def invoke(invocation: Invocation) -> Any:
            if invocation.id not in self._fragments:
                return builder._invoke(invocation)
            fragment, parameters = self._fragments[invocation.id]
            try:
                return evaluator.expand(fragment, bind(builder, parameters, invocation))
            except NnefError as error:
                if error.line is not None:
                    raise
                raise NnefError(f"{invocation.id}: {error}") from error.__cause__

        symbols = {**dict.fromkeys(self.symbols), **sizes}
        # tract may give an output the name that an inner tensor already had.
        is_tract = any(registry.id == "tract_core" for registry in self._registries)
        evaluator = Evaluator(builder, self.files.origin, invoke, symbols, is_tract)
        self._check_assertions(evaluator)
        scope: Scope = {}
        evaluator.run(document.body, scope)

        for name, value in scope.items():
            # tract writes small constants as named arrays, which can be fetched like any other.
            if isinstance(value, list):
                with contextlib.suppress(NnefError):
                    builder._allowance.spend_on(value)
                    if not any(tensors_in(value)):
                        value = scope[name] = as_tensor(builder, value, name)
            if isinstance(value, Tensor):
                builder.name(value, name)
        externals = set(builder._externals)
        for input in document.inputs:
            tensor = scope.get(input.id)
            if not isinstance(tensor, Tensor) or tensor not in externals:
                raise self._error(input, f"input {input.id!r} needs an 'external' of its own")
            externals.remove(tensor)
            builder._inputs[input.id] = tensor
        outputs: dict[str, Tensor] = {}
        try:
            for output in document.outputs:
                require(output.id in scope, f"output {output.id!r} is never assigned")
                require(output.id not in outputs, f"output {output.id!r} is listed twice")
                builder._allowance.spend_on(scope[output.id])
                outputs[output.id] = as_tensor(builder, scope[output.id], f"output {output.id!r}")
            return builder._network(outputs)
        except NnefError as error:
            raise self._error(document.name, str(error)) from None

    def _error(self, at: ast.Name, message: str) -> NnefError:
        return located(self.files.origin, at.line, at.column, message)

    def _extend(self, extension: ast.Extension) -> None:
        name, argument = extension.name.id, extension.argument
        words = re.findall(r"[^\s,]+", argument)
        if name == "tract_registry":
            require(words, "the registry's name is missing")
            for id in dict.fromkeys(words):
                self._name_registry(find_registry(id, [*self._registries, *self._given]))
        elif name == "tract_symbol":
            self.symbols += words
        elif name == "tract_assert":
            # An assertion about one scenario ("name: S == 1") is a hint, not a condition.
            with contextlib.suppress(NnefError):
                self._assertions.append((extension, parse(argument, "expression", name)))
        else:
            require("streaming" not in name, f"streaming axes ({brief(name)}) are not supported")
            for word in (name, *words):
                require(word in _SYNTAX_EXTENSIONS, f"extension {brief(word)} is not supported")

    def _name_registry(self, registry: Registry) -> None:
        if registry is not standard() and registry not in self._registries:
            self._registries.append(registry)

    def _define(self, fragment: ast.Fragment) -> None:
        name = fragment.name.id
        if name in self._fragments:
            raise self._error(fragment.name, f"fragment {name!r} is defined twice")
        if fragment.body is None:
            # Khronos's way to ask for a custom operator, as its syntax cannot name a registry.
            for registry in (*self._registries, *self._given):
                if name in registry:
                    self._name_registry(registry)
                    break
            return
        if name == "tract_core_properties":  # tract's signature, also on its "strict" output.
            self._name_registry(tract_core())
        self._fragments[name] = fragment, from_syntax(fragment.parameters, self.files.origin)

    def _check_assertions(self, evaluator: Evaluator) -> None:
        """Refuse sizes that break an assertion, since tract simplified the graph on its word."""
        for extension, condition in self._assertions:
            try:
                holds = evaluator.value(condition, {})
            except NnefError:
                continue  # It speaks of a symbol that no input sets.
            if holds is False:
                raise self._error(extension.name, f"the graph requires {extension.argument}")
