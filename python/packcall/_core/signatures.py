"""What `inspect.signature` and `help` say of a packed function."""

from __future__ import annotations

import inspect
import keyword
from typing import Any

_ANYTHING = inspect.signature(lambda *args, **kwargs: None)


def describe(name: str, target: Any, overloads: list[Any] | None) -> tuple[inspect.Signature, str]:
    """`overloads` is as JavaMethod.signature gives each, and None for a Python function."""
    if overloads is not None:
        declared = "\n".join(text for text, _, _ in overloads)
        signature = _of_java(overloads) if overloads else _ANYTHING
        return signature, f"{name}{signature}\n\nA Java function.\n\n{declared}".strip()
    try:
        signature = inspect.signature(target)
    except (TypeError, ValueError):
        signature = _ANYTHING
    own = inspect.getdoc(inspect.unwrap(target)) if target else None
    return signature, f"{name}{signature}\n\n{own or ''}".strip()


def _of_java(overloads: list[Any]) -> inspect.Signature:
    """The parameters that all of them have, and `*args` if any has more."""
    fixed = min((names[: len(names) - is_varargs] for _, names, is_varargs in overloads), key=len)
    if not all(n.isidentifier() and not keyword.iskeyword(n) and n != "args" for n in fixed):
        fixed = [f"arg{index}" for index in range(len(fixed))]
    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in fixed]
    if any(len(names) > len(fixed) for _, names, _ in overloads):
        parameters.append(_ANYTHING.parameters["args"])
    return inspect.Signature(parameters)
