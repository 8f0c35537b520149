"""The exceptions of this package, and the wording that their messages share."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable
from typing import Any

from packcall._core.errors import did_you_mean

_MOST_NAMES_LISTED = 8
# Java tells these errors apart by their full names, so those must be the public ones.
_PUBLIC_MODULE = "packcall.models"


class SignatureError(ValueError):
    """A signature is malformed, or does not fit its model."""

    __module__ = _PUBLIC_MODULE


class TensorError(ValueError):
    """A feed or a result is missing, unexpected, or of the wrong shape or type."""

    __module__ = _PUBLIC_MODULE


class LoadError(RuntimeError):
    """A model cannot be loaded."""

    __module__ = _PUBLIC_MODULE


class ModelClosedError(RuntimeError):
    """A model was used after ``close``."""

    __module__ = _PUBLIC_MODULE


class QueueFullError(RuntimeError):
    """A call was refused because too many are waiting for a batch."""

    __module__ = _PUBLIC_MODULE


# These messages go on after the suggestion.
suggest = functools.partial(did_you_mean, aside=True)


def quote_names(names: Iterable[object]) -> str:
    """List names for a message, leaving out the tail of a long list."""
    quoted = [repr(name) for name in names]
    if len(quoted) > _MOST_NAMES_LISTED:
        quoted[_MOST_NAMES_LISTED:] = [f"and {len(quoted) - _MOST_NAMES_LISTED} more"]
    return ", ".join(quoted) or "none"


def missing_extra(module: str, extra: str, purpose: str) -> ModuleNotFoundError:
    """Build the error for an optional dependency that is absent."""
    return ModuleNotFoundError(
        f"{purpose} needs {module}, which is not installed: add the extra packcall[{extra}], "
        f"as in pip install '/path/to/packcall[{extra}]'",
        name=module,
    )


def import_optional(module: str, extra: str, purpose: str) -> Any:
    """Import an optional dependency, naming its extra when it is absent."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        # A package that is present but lacks a dependency of its own tells its own story.
        if (error.name or "").partition(".")[0] != module.partition(".")[0]:
            raise
        raise missing_extra(module, extra, purpose) from error
