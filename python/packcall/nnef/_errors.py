"""The error that every bad graph, file or argument raises."""

from __future__ import annotations

import reprlib


class NnefError(ValueError):
    """A graph, a tensor file or an argument is wrong, or uses something that is not supported.

    ``line`` and ``column`` count from 1, and are None when the fault has no place in a text.
    """

    line: int | None = None
    column: int | None = None


def located(origin: str, line: int, column: int, message: str) -> NnefError:
    """Return an error that points into the text called `origin`."""
    error = NnefError(f"{origin}, line {line}, column {column}: {message}")
    error.line, error.column = line, column
    return error


def require(condition: object, message: str) -> None:
    """Raise `message` unless `condition` holds."""
    if not condition:
        raise NnefError(message)


_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxlist, _BRIEF.maxtuple = 3, 10, 10
_BRIEF.maxstring = _BRIEF.maxother = 100


def brief(value: object) -> str:
    """Return a repr that stays short however large the value is."""
    return _BRIEF.repr(value)
