"""Runs the statements of a graph or a fragment, which adds their nodes to a builder."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from .._core.errors import did_you_mean
from . import _arithmetic as arithmetic
from . import _ast as ast
from ._errors import NnefError, brief, located, require
from ._limits import MAX_FRAGMENT_DEPTH
from ._nodes import Invocation, Tensor
from ._parameters import Arguments, as_result, plain

if TYPE_CHECKING:
    from ._builder import GraphBuilder

Scope: TypeAlias = MutableMapping[str, Any]

# Keeps the evaluator well inside Python's own recursion limit.
_MAX_EXPRESSION_DEPTH = 160
# How tract spells the floats that NNEF has no literal for.
_SPECIAL_FLOATS = {"inf": math.inf, "NaN": math.nan}


@dataclass(frozen=True)
class Evaluator:
    """Evaluates the text called `origin`, and hands each invocation in it to `invoke`."""

    builder: GraphBuilder
    origin: str
    invoke: Callable[[Invocation], Any]
    symbols: Mapping[str, int | None]
    allows_reassignment: bool = False

    def run(self, statements: Sequence[ast.Assignment], scope: Scope) -> None:
        """Run `statements`, adding what they assign to `scope`."""
        for statement in statements:
            try:
                self._assign(statement.target, self.value(statement.value, scope), scope)
            except NnefError as error:
                if error.line is not None:
                    raise
                raise self._error(statement, str(error)) from error.__cause__

    def expand(self, fragment: ast.Fragment, arguments: Arguments) -> Any:
        """Run the body of `fragment`, and return its result or the tuple of its results."""
        allowance = self.builder._allowance
        require(
            allowance.fragment_depth < MAX_FRAGMENT_DEPTH,
            f"fragment {fragment.name.id!r} recurses without end, or fragments are nested past "
            f"the limit of {MAX_FRAGMENT_DEPTH} levels",
        )
        scope: Scope = dict(arguments)
        scope["?"] = arguments.generic or fragment.default_generic or _generic_of(fragment, scope)
        allowance.fragment_depth += 1
        try:
            self.run(fragment.body or (), scope)
        finally:
            allowance.fragment_depth -= 1
        results = []
        for declared in fragment.results:
            require(declared.name.id in scope, f"result {declared.name.id!r} is never assigned")
            allowance.spend_on(scope[declared.name.id])
            results.append(as_result(self.builder, scope[declared.name.id], declared))
        return results[0] if len(results) == 1 else tuple(results)

    def value(self, expression: ast.Expression, scope: Scope) -> Any:
        """Return the value of `expression`."""
        allowance = self.builder._allowance
        allowance.spend(1)
        if isinstance(expression, ast.Literal):
            return expression.value
        if isinstance(expression, ast.Name):
            return self._look_up(expression, scope)
        if allowance.expression_depth >= _MAX_EXPRESSION_DEPTH:
            raise NnefError(
                "a fragment recurses without end, or expressions are nested past the limit of "
                f"{_MAX_EXPRESSION_DEPTH} levels"
            )
        allowance.expression_depth += 1
        try:
            return _RULES[type(expression)](self, expression, scope)
        finally:
            allowance.expression_depth -= 1

    def _error(self, at: ast.Name | ast.Assignment, message: str) -> NnefError:
        return located(self.origin, at.line, at.column, message)

    def _assign(self, target: ast.Target, value: Any, scope: Scope) -> None:
        if isinstance(target, str):
            if target in scope and not self.allows_reassignment:
                raise NnefError(f"{brief(target)} is assigned twice; give each tensor its own name")
            scope[target] = value
        elif isinstance(value, (list, tuple)) and len(value) == len(target):
            for name, item in zip(target, value, strict=True):
                self._assign(name, item, scope)
        else:
            raise NnefError(f"cannot assign {brief(value)} to the names {brief(target)}")

    def _look_up(self, name: ast.Name, scope: Scope) -> Any:
        for known in (scope, self.symbols, _SPECIAL_FLOATS):
            if name.id in known:
                if known[name.id] is None:
                    raise self._error(
                        name,
                        f"symbol {brief(name.id)} is not an extent of any input; "
                        "shapes that depend on the data are not supported",
                    )
                return known[name.id]
        hint = did_you_mean(name.id, [*scope, "true", "false"])
        raise self._error(name, f"{brief(name.id)} is not defined{hint}")

    def _collection(self, node: ast.Collection, scope: Scope) -> Any:
        items = node.container([self.value(item, scope) for item in node.items])
        self.builder._allowance.spend_on(items)
        return items

    def _unary(self, node: ast.Unary, scope: Scope) -> Any:
        operand = self.value(node.operand, scope)
        if isinstance(operand, Tensor):
            return self.invoke(Invocation(arithmetic.UNARY[node.operator], operand))
        return arithmetic.unary(node.operator, operand)

    def _chain(self, node: ast.Chain, scope: Scope) -> Any:
        values = [self.value(node.first, scope)]
        waiting: list[str] = []

        def reduce_down_to(precedence: int) -> None:
            while waiting and arithmetic.BINARY[waiting[-1]][0] >= precedence:
                values[-2:] = [self._binary(waiting.pop(), *values[-2:])]

        for symbol, operand in node.rest:
            reduce_down_to(arithmetic.BINARY[symbol][0])
            waiting.append(symbol)
            values.append(self.value(operand, scope))
        reduce_down_to(0)
        return values[0]

    def _binary(self, symbol: str, left: Any, right: Any) -> Any:
        name = arithmetic.BINARY[symbol][1]
        if name is not None and (isinstance(left, Tensor) or isinstance(right, Tensor)):
            self.builder._allowance.spend_on((left, right))
            return self.invoke(Invocation(name, left, right))
        return arithmetic.binary(symbol, left, right, self.builder._allowance)

    def _holds(self, condition: ast.Expression, scope: Scope) -> bool:
        value = plain(self.value(condition, scope))
        if not isinstance(value, bool):
            raise NnefError(f"'if' needs true or false, not {brief(value)}; tensors use select")
        return value

    def _conditional(self, node: ast.Conditional, scope: Scope) -> Any:
        chosen = node.then if self._holds(node.condition, scope) else node.otherwise
        return self.value(chosen, scope)

    def _sequence(self, expression: ast.Expression, scope: Scope) -> Any:
        value = plain(self.value(expression, scope))
        if not isinstance(value, (list, tuple, str)):
            raise NnefError(f"expected an array, a tuple or a string, not {brief(value)}")
        return value

    def _position(self, expression: ast.Expression, scope: Scope, last: int) -> int:
        value = plain(self.value(expression, scope))
        if type(value) is not int or not 0 <= value <= last:
            raise NnefError(f"the subscript must be from 0 to {last}, not {brief(value)}")
        return value

    def _index(self, node: ast.Index, scope: Scope) -> Any:
        items = self._sequence(node.sequence, scope)
        return items[self._position(node.index, scope, len(items) - 1)]

    def _range(self, node: ast.Range, scope: Scope) -> Any:
        items = self._sequence(node.sequence, scope)
        begin, end = (
            None if bound is None else self._position(bound, scope, len(items))
            for bound in (node.begin, node.end)
        )
        self.builder._allowance.spend(len(items[begin:end]))
        return items[begin:end]

    def _comprehension(self, node: ast.Comprehension, scope: Scope) -> Any:
        sequences = [self._sequence(source, scope) for _, source in node.loops]
        require(len(set(map(len, sequences))) == 1, "the arrays of one 'for' differ in length")
        results = []
        for items in zip(*sequences, strict=True):
            loop_variables: Scope = {}
            self.builder._allowance.spend(len(items))
            self._assign([target for target, _ in node.loops], items, loop_variables)
            inner = ChainMap(loop_variables, scope)
            if node.condition is None or self._holds(node.condition, inner):
                results.append(self.value(node.item, inner))
        self.builder._allowance.spend_on(results)
        return results

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        call = Invocation("")
        call.id = node.name.id
        call.generic = scope.get("?") if node.generic == "?" else node.generic
        positional = []
        for key, expression in node.arguments:
            value = self.value(expression, scope)
            if key is None and call.kwargs:
                raise self._error(node.name, f"{call.id}: an unnamed argument follows a named one")
            if key in call.kwargs:
                raise self._error(node.name, f"{call.id}: argument {key!r} is given twice")
            if key is None:
                positional.append(value)
            else:
                call.kwargs[key] = value
        call.args = tuple(positional)
        allowance = self.builder._allowance
        if call.id in arithmetic.FUNCTIONS:
            require(len(positional) == len(node.arguments) == 1, f"{call.id} takes one argument")
            result = arithmetic.function(call.id, positional[0])
            allowance.spend_on(result)
            return result
        try:
            allowance.spend_on((call.args, list(call.kwargs.values())))
            return self.invoke(call)
        except NnefError as error:
            if error.line is not None:
                raise
            raise self._error(node.name, str(error)) from error.__cause__


_RULES: dict[type, Callable[[Evaluator, Any, Scope], Any]] = {
    ast.Call: Evaluator._call,
    ast.Chain: Evaluator._chain,
    ast.Collection: Evaluator._collection,
    ast.Comprehension: Evaluator._comprehension,
    ast.Conditional: Evaluator._conditional,
    ast.Index: Evaluator._index,
    ast.Range: Evaluator._range,
    ast.Unary: Evaluator._unary,
}


def _generic_of(fragment: ast.Fragment, arguments: Scope) -> str | None:
    """Deduce the type that "?" stands for from the first tensor<?> argument."""
    for declared in fragment.parameters:
        if declared.type == ast.Type("tensor", (ast.Type("?"),)):
            kind = arguments[declared.name.id].dtype.kind
            return {"f": "scalar", "b": "logical"}.get(kind, "integer")
    return None
