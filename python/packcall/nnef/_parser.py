"""Turns NNEF text into a syntax tree, or into an error that says where and what was expected."""

from __future__ import annotations

import json
import re
from typing import Any

from ._errors import NnefError, brief, located
from ._limits import MAX_NESTING

# The closing quotes are optional so that an unclosed string is scanned once, not once per quote.
_BRACKETS = re.compile(
    r""""[^"\\]*(?:\\.[^"\\]*)*"?|'[^'\\]*(?:\\.[^'\\]*)*'?|#[^\r\n]*|([\[(])|([\])])""", re.DOTALL
)
_TOKEN_WORDS = {
    "ARRAY_SUFFIX": "'[]'",
    "EXTENSION": "'extension ...;'",
    "NAME": "a name",
    "NUMBER": "a number",
    "OPERATOR": "an operator",
    "POWER": "an operator",
    "PREFIX": "a sign",
    "PRIMITIVE": "a type",
    "QUOTED_NAME": "a name",
    "STRING": "a string",
    "TYPE_ARGUMENT": "'<type>'",
    "$END": "the end of the text",
}


def decode(data: bytes) -> str:
    """Return a file's text, whichever encoding and line ends its editor used."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    return text if "\n" in text else text.replace("\r", "\n")


def parse(text: str, rule: str, origin: str) -> Any:
    """Parse `text` as the grammar's `rule`. Errors call the text `origin`."""
    # Building the parser takes a moment, which importing the package should not.
    try:
        from lark import UnexpectedInput
    except ImportError as error:
        raise ImportError(
            "NNEF graphs need the parser Lark: install packcall with its 'nnef' extra, "
            "or run 'pip install lark'"
        ) from error

    from ._grammar import PARSER, Rejected

    text = text.removeprefix("\ufeff")
    _check_nesting(text, origin)
    try:
        return PARSER.parse(text, start=rule)
    except Rejected as error:
        raise located(origin, error.line, error.column, str(error)) from None
    except UnexpectedInput as error:
        raise _syntax_error(error, text, origin) from None


def _error_at(text: str, offset: int, origin: str, message: str) -> NnefError:
    line_start = text.rfind("\n", 0, offset) + 1
    return located(origin, text.count("\n", 0, offset) + 1, offset - line_start + 1, message)


def _check_nesting(text: str, origin: str) -> None:
    depth = 0
    for match in _BRACKETS.finditer(text):
        depth += (0, 1, -1)[match.lastindex or 0]
        if depth > MAX_NESTING:
            message = f"brackets are nested past the limit of {MAX_NESTING} levels"
            raise _error_at(text, match.start(), origin, message)


def _syntax_error(error: Any, text: str, origin: str) -> NnefError:
    from ._grammar import PARSER

    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        offset, found = len(text.rstrip()), "the end of the text"
    else:
        offset = error.pos_in_stream
        found = brief(text[offset] if token is None else str(token))
        if token is None and text[offset] in "'\"":
            found = "a string that is never closed"
    names = getattr(error, "accepts", None) or getattr(error, "allowed", None) or error.expected
    expected = {
        _TOKEN_WORDS.get(name) or repr(PARSER.get_terminal(name).pattern.value)
        for name in names
        if not name.startswith(("__IGNORE", "<"))
    }
    message = f"syntax error: found {found}, expected {' or '.join(sorted(expected))}"
    return _error_at(text, offset, origin, message)
