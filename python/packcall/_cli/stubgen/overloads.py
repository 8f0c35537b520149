"""The Java parameter lists that together cover a Python signature."""

from __future__ import annotations

from collections.abc import Iterator
from inspect import Parameter

# Added to the method's name where an overload could be mistaken for further variable arguments.
_WITH_OPTIONS = "With"


def overloads(parameters: tuple[Parameter, ...]) -> Iterator[tuple[str, list[Parameter]]]:
    """(suffix of the name, parameters): the required ones, then each optional one in turn."""
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    rest = [p for p in parameters if p.kind is p.VAR_POSITIONAL]
    keywords = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
    required = [p for p in keywords if p.default is p.empty]
    optional = [p for p in keywords if p.default is not p.empty]

    for count in range(sum(p.default is p.empty for p in positional), len(positional)):
        yield "", [*positional[:count], *required]
    yield "", [*positional, *required, *rest]
    if rest and optional:
        yield _WITH_OPTIONS, [*positional, *required, *optional, *rest]
    else:
        for count in range(1, len(optional) + 1):
            yield "", [*positional, *required, *optional[:count]]
