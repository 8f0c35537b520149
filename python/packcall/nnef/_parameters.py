"""Declared parameters, and the check of an invocation's arguments against them."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.errors import did_you_mean
from . import _ast as ast
from ._errors import NnefError, brief, located, require
from ._nodes import DType, Invocation, Tensor, tensors_in
from ._parser import parse

if TYPE_CHECKING:
    from ._builder import GraphBuilder

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
DTYPE_OF: dict[str, DType] = {
    "scalar": np.dtype("float32"),
    "integer": np.dtype("int64"),
    "logical": np.dtype("bool"),
}


class _Default(enum.Enum):
    REQUIRED = "required"


@dataclass(frozen=True)
class Parameter:
    """A declared parameter: ``Parameter("axes", "integer[]", default=[1])``.

    ``type`` is written as in NNEF. A parameter without a default is required.
    """

    name: str
    type: str
    default: Any = _Default.REQUIRED
    _type: ast.Type = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        require(IDENTIFIER.fullmatch(self.name), f"{brief(self.name)} is not an NNEF identifier")
        declared = parse(self.type, "type", f"the type of parameter {self.name!r}")
        object.__setattr__(self, "_type", declared)
        if self.default is not _Default.REQUIRED and not declared.holds_tensors:
            try:
                object.__setattr__(self, "default", _attribute(self.default, declared))
            except _Mismatch:
                raise NnefError(
                    f"the default of parameter {self.name!r} must be {declared}, "
                    f"not {brief(self.default)}"
                ) from None


class Arguments(dict[str, Any]):
    """What a loader receives: every parameter by name, in declared order, with defaults filled in.

    Tensor parameters are `Tensor`s, the rest plain values. ``generic`` is the type in ``op<type>``.
    """

    generic: str | None = None


class _Mismatch(Exception):
    """A value is not of the declared type. The text, if any, says why."""


def declare(parameters: str | Iterable[Parameter], origin: str) -> tuple[Parameter, ...]:
    """Return the parameters that are given as objects, or as the text of a declaration."""
    if isinstance(parameters, str):
        return from_syntax(parse(parameters, "declarations", origin), origin)
    declared = tuple(parameters)
    seen = set()
    for parameter in declared:
        if not isinstance(parameter, Parameter):
            raise TypeError(f"{origin}: expected Parameter objects, not {brief(parameter)}")
        require(parameter.name not in seen, f"{origin}: {parameter.name!r} is declared twice")
        seen.add(parameter.name)
    return declared


def from_syntax(declarations: Sequence[ast.Declared], origin: str) -> tuple[Parameter, ...]:
    """Return the parameters of a parsed declaration."""
    parameters = []
    for each in declarations:
        try:
            default: Any = _Default.REQUIRED
            if isinstance(each.default, ast.Literal):
                default = each.default.value
            elif each.default is not None:
                raise NnefError(f"the default of parameter {each.name.id!r} must be a literal")
            parameters.append(Parameter(each.name.id, str(each.type), default))
        except NnefError as error:
            raise located(origin, each.name.line, each.name.column, str(error)) from None
    return declare(parameters, origin)


def bind(builder: GraphBuilder, parameters: Sequence[Parameter], call: Invocation) -> Arguments:
    """Match the arguments of `call` to `parameters`, and convert each to its declared type."""
    if len(call.args) > len(parameters):
        raise NnefError(f"{len(call.args)} arguments are too many; {_usage(parameters)}")
    given = {parameter.name: value for parameter, value in zip(parameters, call.args, strict=False)}
    names = {parameter.name for parameter in parameters}
    for name, value in call.kwargs.items():
        if name in given:
            raise NnefError(f"argument {name!r} is given twice")
        if name not in names:
            hint = did_you_mean(name, names)
            raise NnefError(f"there is no parameter {brief(name)}; {_usage(parameters)}{hint}")
        given[name] = value

    # A literal beside a float tensor takes its type, so that "x + 1" stays as precise as x.
    peers = tensors_in(list(given.values()))
    peer = next((tensor.dtype for tensor in peers if tensor.dtype.kind == "f"), None)
    arguments = Arguments()
    arguments.generic = call.generic
    for parameter in parameters:
        value = given.get(parameter.name, parameter.default)
        if value is _Default.REQUIRED:
            raise NnefError(f"argument {parameter.name!r} is missing; {_usage(parameters)}")
        try:
            arguments[parameter.name] = _convert(builder, value, parameter._type, peer)
        except _Mismatch as reason:
            raise NnefError(
                f"argument {parameter.name!r} must be {parameter._type}, not {brief(value)}{reason}"
            ) from None
    return arguments


def canonical(parameters: Sequence[Parameter], call: Invocation, bound: Arguments) -> Invocation:
    """Return `call` as every NNEF reader takes it: leading tensors by position, the rest named."""
    given = {parameter.name for parameter in parameters[: len(call.args)]} | call.kwargs.keys()
    result = Invocation(call.id)
    result.generic = call.generic
    for position, parameter in enumerate(parameters):
        if parameter.name not in given:
            continue
        if parameter._type.holds_tensors and len(result.args) == position:
            result.args += (bound[parameter.name],)
        else:
            result.kwargs[parameter.name] = bound[parameter.name]
    return result


def as_tensor(builder: GraphBuilder, value: object, what: str) -> Tensor:
    """Return `value`, which may be a literal, as a tensor. Errors call it `what`."""
    try:
        return _tensor(builder, value, "?", None)
    except _Mismatch as reason:
        raise NnefError(f"{what} must be a tensor, not {brief(value)}{reason}") from None


def as_result(builder: GraphBuilder, value: Any, declared: ast.Declared) -> Any:
    """Return what a fragment assigned to one of its results, as the declared type."""
    try:
        return _convert(builder, value, declared.type, None)
    except _Mismatch as reason:
        raise NnefError(
            f"result {declared.name.id!r} must be {declared.type}, not {brief(value)}{reason}"
        ) from None


def plain(value: Any) -> Any:
    """Return a small constant tensor as numbers, since tract passes shapes and bounds as such."""
    if isinstance(value, Tensor):
        return value.value.tolist() if value.value is not None and value.size <= 1024 else value
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value


def _usage(parameters: Sequence[Parameter]) -> str:
    return f"the parameters are ({', '.join(f'{p.name}: {p._type}' for p in parameters)})"


def _convert(builder: GraphBuilder, value: Any, declared: ast.Type, peer: DType | None) -> Any:
    if declared.kind == "tensor":
        return _tensor(builder, value, declared.items[0].kind if declared.items else "", peer)
    if not declared.holds_tensors:
        return _attribute(value, declared)
    items = [_convert(builder, *pair, peer) for pair in _typed_items(value, declared)]
    return items if declared.kind == "array" else tuple(items)


def _typed_items(value: Any, declared: ast.Type) -> Iterable[tuple[Any, ast.Type]]:
    if not isinstance(value, (list, tuple)):
        raise _Mismatch
    if declared.kind == "array":
        return ((item, declared.items[0]) for item in value)
    if len(value) != len(declared.items):
        raise _Mismatch
    return zip(value, declared.items, strict=True)


def _attribute(value: Any, declared: ast.Type) -> Any:
    value = plain(value)
    if isinstance(value, Tensor):
        raise _Mismatch(": it has to be known when the graph is loaded")
    kind = declared.kind
    if kind in ("array", "tuple"):
        items = [_attribute(*pair) for pair in _typed_items(value, declared)]
        return items if kind == "array" else tuple(items)
    if kind == "scalar" and type(value) is int:
        return float(value)
    if kind == "integer" and type(value) is float and value.is_integer() and abs(value) < 2**63:
        return int(value)
    accepted = {"scalar": (float,), "integer": (int,), "logical": (bool,), "string": (str,)}
    if type(value) not in accepted.get(kind, (float, int, bool, str)):
        raise _Mismatch
    return value


def _tensor(builder: GraphBuilder, value: Any, element: str, peer: DType | None) -> Tensor:
    if isinstance(value, Tensor):
        tensor = builder._own(value)
    elif isinstance(value, np.ndarray):
        tensor = builder.constant(value)
    else:
        tensor = builder._hold(_literal(value, element, peer))
    # tract declares every tensor as tensor<scalar>, so only the other two types are enforced.
    if tensor.dtype.kind not in {"logical": "b", "integer": "iu"}.get(element, "biuf"):
        raise _Mismatch
    return tensor


def _literal(value: Any, element: str, peer: DType | None) -> Any:
    try:
        array = np.array(_numbers(value))
    except ValueError:
        raise _Mismatch(": its rows must be of one length") from None
    if array.dtype.kind not in "biuf" or element == "string":
        raise _Mismatch
    if array.dtype.kind == "b":
        return array
    with np.errstate(all="ignore"):
        if element == "integer" and np.array_equal(array, array.astype(np.int64)):
            return array.astype(np.int64)
        if peer is not None and element in ("scalar", "?"):
            return array.astype(peer)
        return array.astype(np.float32) if array.dtype.kind == "f" else array


def _numbers(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, (list, tuple)):
        return [_numbers(item) for item in value]
    if not isinstance(value, (int, float)):
        raise _Mismatch
    return value
