"""Makes a compilation unit of a Java snippet, with the line numbers of the test that holds it."""

from __future__ import annotations

import ast
import functools
import linecache
import os
import re
import textwrap
from dataclasses import dataclass

_WRAPPER = "Snippet"
_ALWAYS_IMPORTED = (
    *(
        f"org.packcall.{name}"
        for name in ("Function", "NDArray", "ObjectRef", "Python", "TVMValue")
    ),
    "java.util.*",
)

_NOT_CODE = re.compile(
    r'''//[^\n]*|/\*.*?\*/|"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*\'''', re.S
)
_HEADER = re.compile(r"(\s*package\s+(?P<package>[\w.]+)\s*;)?(\s*import\s[^;]*;)*")
_TYPE = re.compile(r"(?<![\w.])(?:class|interface|enum|record)\s+([\w$]+)")
_LAMBDA = re.compile(r"\s*([\w$]+|\(\s*\))\s*->")
_BLOCK_STATEMENT = re.compile(r"\s*((for|while|if|try|synchronized)\b|\{)")


@dataclass(frozen=True)
class Unit:
    """`main` is the class to return or, if `is_wrapped`, to run."""

    file: str
    text: str
    main: str
    is_wrapped: bool
    # `text` is these four in turn, and then more of ours.
    padding: str
    imports: str
    added: str
    body: str

    def locate(self, java_offset: int) -> tuple[int, str]:
        """The line of a position in `text`, and the snippet's own line with a caret under it."""
        units = self.text.encode("utf-16-le", "surrogatepass")[: 2 * max(java_offset, 0)]
        offset = len(units.decode("utf-16-le", "surrogatepass"))
        head = self.padding + self.imports
        if offset > len(head):
            offset = max(offset - len(self.added), len(head))
        written = (head + self.body).rstrip()
        before = written[:offset].rpartition("\n")[2]
        line = before + written[offset:].partition("\n")[0]
        caret = re.sub(r"[^\t]", " ", before) + "^"
        excerpt = textwrap.indent(textwrap.dedent(f"{line.rstrip()}\n{caret}"), "    ")
        return written[:offset].count("\n") + 1, excerpt


def _blank_comments_and_strings(source: str) -> str:
    def blank(found: re.Match[str]) -> str:
        return (" " if found[0][0] == "/" else '"') * len(found[0])

    return _NOT_CODE.sub(blank, source)


def _top_level(code: str) -> str:
    """`code` without what is inside its brackets."""
    kept, depth = [], 0
    for character in code:
        depth -= character in ")}"
        if depth <= 0:
            kept.append(character)
        depth += character in "({"
    return "".join(kept)


def unit_of(source: str, caller_file: str, caller_line: int) -> Unit:
    first_line = _first_line(source, caller_file, caller_line)
    source = source.removeprefix("\ufeff")
    code = _blank_comments_and_strings(source)
    header = _HEADER.match(code)
    assert header is not None  # it matches nothing, if need be
    imports, body = source[: header.end()], source[header.end() :]
    top = _top_level(code[header.end() :])

    own = set(re.findall(r"([\w$]+)\s*;", code[: header.end()])) | set(_TYPE.findall(top))
    implied = "".join(
        f"import {name}; " for name in _ALWAYS_IMPORTED if name.rpartition(".")[2] not in own
    )
    declared = _TYPE.search(top)
    is_wrapped = declared is None or ";" in top
    main = declared[1] if declared and not is_wrapped else _WRAPPER
    opening, closing = _wrapper(top) if is_wrapped else ("", "")
    padding = "\n" * ((first_line or 1) - 1)
    return Unit(
        os.path.basename(caller_file) if first_line else f"{main}.java",
        padding + imports + implied + opening + body + closing,
        f"{header['package']}.{main}" if header["package"] else main,
        is_wrapped,
        padding,
        imports,
        implied + opening,
        body,
    )


def _wrapper(top: str) -> tuple[str, str]:
    """What goes before the snippet, all on its first line, and what goes after it."""
    if ";" in top or _BLOCK_STATEMENT.match(top) or not top.strip():
        before, after = "if (true) {", "} return null;"  # so that a `return` is optional
    elif _LAMBDA.match(top):
        before, after = "return (org.packcall.Function.Callback)", ";"
    else:
        before, after = "return", ";"
    return (
        f"public final class {_WRAPPER} implements org.packcall.Function.Callback {{ "
        f"public Object invoke(org.packcall.TVMValue... $) throws Exception {{ {before} ",
        f"\n{after} }} }}",
    )


@functools.lru_cache(maxsize=8)
def _literals(python_source: str) -> list[tuple[str, int]]:
    """Each string literal, with the line on which its text begins."""
    try:
        nodes = ast.walk(ast.parse(python_source))
    except (SyntaxError, ValueError):
        return []
    found = []
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.end_lineno:
            # Counted from the end, as a backslash after the opening quotes hides the first line.
            first = node.end_lineno - node.value.count("\n")
            if node.lineno <= first <= node.lineno + 1:
                found.append((node.value, first))
    return found


def _first_line(source: str, file: str, call_line: int) -> int | None:
    """Where `source` stands in `file`; None if it was computed."""
    literals = _literals("".join(linecache.getlines(file)))
    lines = [first for text, first in literals if source in (text, textwrap.dedent(text))]
    if not lines and "\n" not in source and literals:
        return call_line
    return min(lines, key=lambda first: abs(first - call_line), default=None)
