"""Python's names and prose as Java source, whatever characters they hold."""

from __future__ import annotations

import html
import inspect
import re
import unicodedata
from collections.abc import Container

_KEYWORD_TEXT = """
    _ abstract assert boolean break byte case catch char class const continue default do double
    else enum extends false final finally float for goto if implements import instanceof int
    interface long native new null package private protected public return short static strictfp
    super switch synchronized this throw throws transient true try void volatile while
"""
KEYWORDS = frozenset(_KEYWORD_TEXT.split())
_NOT_TYPE_NAMES = KEYWORDS | {"permits", "record", "sealed", "var", "yield"}

# No interface method or record component may take these names.
OBJECT_METHODS = frozenset(
    {"clone", "equals", "finalize", "getClass", "hashCode", "notify", "notifyAll"}
    | {"toString", "wait"}
)

_WIDTH = 100


def _is_letter(character: str) -> bool:
    # An old table, so that the answer is the same for every Python and holds in every JDK.
    return character == "_" or unicodedata.ucd_3_2_0.category(character).startswith("L")


def identifier(text: str) -> str:
    """`text` with every character that Java might refuse in a name replaced."""
    kept = "".join(c if _is_letter(c) or c in "0123456789" else "_" for c in text)
    return kept if kept and _is_letter(kept[0]) else f"_{kept}"


def is_type_name(text: str) -> bool:
    return identifier(text) == text and text not in _NOT_TYPE_NAMES


def is_package_name(text: str) -> bool:
    return all(identifier(part) == part and part not in KEYWORDS for part in text.split("."))


def _words(name: str) -> list[str]:
    words = identifier(name.lower() if name.isupper() else name).split("_")
    return [word for word in words if word] or ["value"]


def pascal_case(name: str) -> str:
    words = [name] if "_" not in name else _words(name)
    return identifier("".join(word[0].upper() + word[1:] for word in words))


def camel_case(name: str) -> str:
    first, *others = _words(name)
    return identifier(first + "".join(word[0].upper() + word[1:] for word in others))


def claim(wanted: str, taken: set[str], reserved: Container[str] = ()) -> str:
    """`wanted`, with underscores added until it is free. It is then added to `taken`."""
    while wanted in taken or wanted in KEYWORDS or wanted in reserved:
        wanted += "_"
    taken.add(wanted)
    return wanted


def string_literal(text: str) -> str:
    # Octal, as javac reads a Unicode escape before it looks for the end of the string.
    return '"' + re.sub(r'[\x00-\x1f"\\\x7f]', lambda found: f"\\{ord(found[0]):03o}", text) + '"'


def to_ascii(source: str) -> str:
    """Before version 18, javac reads files in the locale's encoding."""

    def escape(found: re.Match[str]) -> str:
        units = found[0].encode("utf-16-be", "surrogatepass").hex()
        return "".join(f"\\u{units[start : start + 4]}" for start in range(0, len(units), 4))

    return re.sub(r"[^\x00-\x7f]+", escape, source)


def _prose(text: str) -> str:
    """Text that is neither HTML, a Javadoc tag, a Unicode escape nor the end of a comment."""
    text = html.escape(re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", " ", text), quote=False)
    return text.replace("\\", "&#92;").replace("@", "&#64;").replace("*/", "*&#47;").rstrip()


def javadoc(docstring: str | None) -> list[str]:
    """The lines of a comment. A paragraph whose layout matters is kept as it is."""
    text = inspect.cleandoc("\n".join((docstring or "").splitlines())).strip()
    lines: list[str] = []
    for paragraph in re.split(r"\n(?: *\n)+", text) if text else ():
        body = [_prose(line) for line in paragraph.split("\n")]
        if re.search(r"^( |>>>|[-*] |---)", paragraph, re.MULTILINE):
            body = ["<pre>", *body, "</pre>"]
        elif lines:
            body[0] = f"<p>{body[0]}"
        lines += ["", *body] if lines else body
    if len(lines) == 1:
        return [f"/** {lines[0]} */"]
    return ["/**", *(f" * {line}".rstrip() for line in lines), " */"] if lines else []


def parameter_list(head: str, parameters: list[str], tail: str) -> list[str]:
    """A declaration on one line if it fits at any depth that we write, else a parameter a line."""
    line = f"{head}({', '.join(parameters)}){tail}"
    if len(line) <= _WIDTH - 4 or not parameters:
        return [line]
    *others, last = parameters
    return [f"{head}(", *(f"    {each}," for each in others), f"    {last}){tail}"]


def block(head: str, members: list[list[str]]) -> list[str]:
    """A braced body, with a blank line between its members."""
    body = [line for member in members for line in ("", *member)][1:]
    return [f"{head} {{", *(f"  {line}".rstrip() for line in body), "}"]
