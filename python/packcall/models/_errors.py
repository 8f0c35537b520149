"""The exceptions of this package, and the wording that their messages share."""

from __future__ import annotations

import functools
from collections.abc import Iterable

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
