"""Protobuf's text form, as editors and people really save it."""

from __future__ import annotations

import json
import re
from typing import Any

from packcall.models._data_type import DataType
from packcall.models._errors import SignatureError, quote_names, suggest
from packcall.models._schema import protobuf_module

_DOS_END_OF_FILE = "\x1a"
_CONTROL_CHARACTER = re.compile(r"[\0-\x08\x0e-\x1f]")
# The tag of a feed is a line break, so only the control bytes after it tell binary from text.
# No valid feed has the length zero, which is how a line break looks in UTF-16.
_BINARY_START = re.compile(rb"[\x12\x1a]|\n(?!\0).*?[\0-\x08\x0e-\x1f]", re.DOTALL)
_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?)
      | (?P<blank>\#[^\n]*|//[^\n]*|[\xa0\u200b\ufeff])
      | (?P<word>[A-Za-z_][A-Za-z0-9_]*)""",
    re.VERBOSE,
)
# protobuf starts its messages with the position, and sometimes with the whole line.
_POSITION_PREFIX = re.compile(r"^\d+:\d+ : (?:'.*?': )?")
_UNKNOWN_FIELD = re.compile(r'Message type "([\w.]+)" has no field named "(.*)"')
_UNKNOWN_TYPE = re.compile(r"has no value named (\w+)")
_LONGEST_REASON = 300


def decode_text(data: bytes) -> str | None:
    """Return a file's text, or None if it is binary."""
    if _BINARY_START.match(data.rstrip(_DOS_END_OF_FILE.encode())):
        return None
    encoding = json.detect_encoding(data)  # its rule suits any format that starts with ASCII
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding == "utf-8":  # the format also allows Windows' code page
            return data.decode("cp1252", errors="replace")
        raise SignatureError(
            f"it is not valid {error.encoding.upper()}, as which it starts: save it again as UTF-8"
        ) from error


def format_text(proto: Any) -> str:
    """Return a protobuf message as text that ``parse_text`` reads back."""
    text = protobuf_module("text_format").MessageToString(proto, as_utf8=True)
    # protobuf 4 leaves the control characters of a string as they are.
    return _CONTROL_CHARACTER.sub(lambda found: f"\\{ord(found[0]):03o}", text)


def parse_text(text: str, proto: Any) -> None:
    """Fill an empty protobuf message from text, or raise ``SignatureError`` with a position."""
    text = re.sub(r"\r+\n?", "\n", text.removeprefix("\ufeff").rstrip(_DOS_END_OF_FILE))
    text = _TOKEN.sub(_standard_spelling, text).rstrip()
    if control := _CONTROL_CHARACTER.search(text):
        raise SignatureError(
            f"{_position_after(text[: control.start()])}: expected a signature's text, "
            f"got the control character {control.group()!r}"
        )
    text_format = protobuf_module("text_format")
    try:
        text_format.Parse(text, proto)
    except text_format.ParseError as error:
        line, column = error.GetLine(), error.GetColumn()
        reason = _explain(_POSITION_PREFIX.sub("", str(error)), proto)
        position = _position_after(text) if line is None else f"line {line}, column {column}"
        raise SignatureError(f"{position}: {reason}") from error


def _position_after(text: str) -> str:
    lines = text.split("\n")
    return f"line {len(lines)}, column {len(lines[-1]) + 1}"


def _standard_spelling(token: re.Match[str]) -> str:
    """Respell a token without changing its length, so that error columns stay true."""
    text = token.group()
    if token.lastgroup == "blank":
        return " " * len(text)
    if token.lastgroup == "word":
        return text.upper() if text.upper().startswith("DT_") else text.lower()
    return text


def _explain(reason: str, proto: Any) -> str:
    reason = reason[:_LONGEST_REASON]
    if unknown := _UNKNOWN_FIELD.search(reason):
        message = proto.DESCRIPTOR.file.pool.FindMessageTypeByName(unknown[1])
        fields = [field.name for field in message.fields]
        return (
            f"{message.name} has no field {unknown[2]!r}{suggest(unknown[2], fields)}; "
            f"its fields are {quote_names(fields)}"
        )
    if unknown := _UNKNOWN_TYPE.search(reason):
        name = unknown[1].upper()
        in_numpy_spelling = name.removeprefix("DT_").lower()
        same = [member.name for member in DataType if member.dtype_name == in_numpy_spelling]
        return f"unknown type {name}{suggest(same[0] if same else name, DataType.__members__)}"
    return reason
