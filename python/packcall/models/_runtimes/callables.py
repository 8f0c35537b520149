"""Reading feeds and fetches from a Python callable, and naming the parts of its result."""

from __future__ import annotations

import collections.abc
import dataclasses
import inspect
import typing
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from packcall.models._binding import DEFAULT_OUTPUT
from packcall.models._data_type import DataType, data_type_or_unset
from packcall.models._tensors import Feed, Fetch, TensorId

_DEFAULT_INPUT = "input"
_Parameter = inspect.Parameter


class Parameters:
    """The parameters of a callable, as feeds."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.required: list[Feed] = []
        self.optional: list[Feed] = []
        self._positional: list[_Parameter] = []
        signature = _signature_of(function)
        self.returns = signature.return_annotation
        parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        if parameters and parameters[0].kind is _Parameter.VAR_POSITIONAL:
            parameters[0] = _Parameter(_DEFAULT_INPUT, _Parameter.POSITIONAL_ONLY)
        for parameter in parameters:
            if parameter.kind is _Parameter.VAR_POSITIONAL:
                continue
            feed = Feed(parameter.name, "", *_shape_and_type(parameter.annotation))
            (self.required if parameter.default is parameter.empty else self.optional).append(feed)
            # By position where possible, since wrappers and hooks often pass on only *args.
            leading = parameter.kind is parameter.POSITIONAL_OR_KEYWORD and not self.optional
            if leading or parameter.kind is parameter.POSITIONAL_ONLY:
                self._positional.append(parameter)

    def call(self, function: Callable[..., Any], feeds: Mapping[str, Any]) -> Any:
        """Call ``function`` with feeds that are named after these parameters."""
        keywords = dict(feeds)
        args = [keywords.pop(parameter.name, parameter.default) for parameter in self._positional]
        return function(*args, **keywords)


def declared_outputs(annotation: Any) -> list[Fetch]:
    """Return the fetches that a return annotation promises; none if it does not tell."""
    named_tuple = isinstance(annotation, type) and hasattr(annotation, "_fields")
    if named_tuple or typing.is_typeddict(annotation) or dataclasses.is_dataclass(annotation):
        try:
            hints = typing.get_type_hints(annotation)
        except NameError:
            return []
        return [Fetch(name, "", *_shape_and_type(hint)) for name, hint in hints.items()]
    origin, members = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is tuple and members and Ellipsis not in members:
        return [
            Fetch(TensorId(DEFAULT_OUTPUT, index), "", *_shape_and_type(member))
            for index, member in enumerate(members)
        ]
    if origin in (np.ndarray, list, str, int, float, bool):
        return [Fetch(DEFAULT_OUTPUT, "", *_shape_and_type(annotation))]
    return []


def name_outputs(result: Any) -> dict[str, Any]:
    """Name a result's parts: by key or field, else ``output``, ``output:1`` and so on."""
    if isinstance(result, Mapping):
        return {str(key): value for key, value in result.items()}
    if dataclasses.is_dataclass(result):
        return {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    if not isinstance(result, tuple):
        return {DEFAULT_OUTPUT: result}
    numbered = (str(TensorId(DEFAULT_OUTPUT, index)) for index in range(len(result)))
    return dict(zip(getattr(result, "_fields", numbered), result, strict=True))


def _signature_of(function: Callable[..., Any]) -> inspect.Signature:
    try:
        plain = inspect.signature(function)
    except (TypeError, ValueError):  # Many built-in functions describe nothing.
        return inspect.Signature([_Parameter(_DEFAULT_INPUT, _Parameter.POSITIONAL_ONLY)])
    try:
        return inspect.signature(function, eval_str=True)
    except Exception:  # An annotation may name something imported only for type checkers.
        return plain


def _shape_and_type(annotation: Any) -> tuple[list[int] | None, DataType]:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is str:
        return [], DataType.DT_STRING
    if origin in (list, collections.abc.Sequence) and members == (str,):
        return [-1], DataType.DT_STRING
    element = None
    if origin is np.ndarray and len(members) == 2:
        element = next(iter(typing.get_args(members[1])), None)
    elif getattr(origin, "__name__", "") == "NDArray" and members:  # An alias in newer numpy.
        element = members[0]
    concrete = element in np.sctypeDict.values() and element is not np.object_
    return None, data_type_or_unset(element) if concrete else DataType.DT_INVALID
