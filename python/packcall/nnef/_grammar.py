"""One LALR grammar for Khronos's NNEF and tract's dialect, and the tree that it builds."""

from __future__ import annotations

import re
from typing import Any

from lark import Lark, Token, Transformer

from . import _ast as ast
from ._errors import brief
from ._limits import MAX_NESTING

_GRAMMAR = r"""
document: "version" NUMBER ";" extensions fragments "graph" name names "->" names body
extensions: EXTENSION*
fragments: fragment*
names: "(" (name ("," name)*)? ")"

fragment: "fragment" name [generic] "(" declarations ")" "->" "(" declarations ")" definition
generic: TYPE_ARGUMENT | "<" "?" "=" PRIMITIVE ">"
?definition: body | ";" -> no_body
declarations: (declared ("," declared)*)?
declared: name ":" type ["=" expression]
type: element_type ARRAY_SUFFIX*
element_type: PRIMITIVE -> primitive_type
    | "tensor" "<" [PRIMITIVE] ">" -> tensor_type
    | "(" type ("," type)+ ")" -> tuple_type

body: "{" assignment* "}"
assignment: targets "=" expression ";"
targets: target ("," target)*
?target: name
    | "[" (target ("," target)*)? "]" -> array_target
    | "(" targets ")"

?expression: chain
    | chain "if" chain "else" expression -> conditional
?chain: operand ((OPERATOR | LESS | GREATER | IN) operand)*
?operand: atom
    | atom (POWER exponent)+ -> chain
    | PREFIX operand -> unary
?exponent: atom
    | PREFIX exponent -> unary
?atom: name
    | NUMBER -> number
    | STRING -> string
    | "true" -> true
    | "false" -> false
    | name [TYPE_ARGUMENT] "(" (argument ("," argument)*)? ")" -> call
    | "[" (expression ("," expression)*)? "]" -> array
    | "(" expression ("," expression)* ")" -> parentheses
    | "[" "for" loops ["if" chain] "yield" expression "]" -> comprehension
    | atom "[" expression "]" -> index
    | atom "[" [expression] ":" [expression] "]" -> range
?argument: expression
    | name "=" expression -> keyword
loops: target "in" chain ("," target "in" chain)*
name: NAME | QUOTED_NAME

EXTENSION: /extension\s[^;]*;/
PRIMITIVE: /(integer|scalar|logical|string)\b|\?/
ARRAY_SUFFIX: /\[\s*\]/
// One token, because "f<scalar>(x)" and "f < scalar(x)" differ only at their fourth.
TYPE_ARGUMENT.2: /<\s*(integer|scalar|logical|string|\?)\s*>/
OPERATOR: /<=|>=|==|!=|&&|\|\||[-+*\/]/
// These also occur outside expressions, and a token can have only one type after a name.
LESS: "<"
GREATER: ">"
IN: "in"
POWER: "^"
PREFIX: /[-+!]/
NUMBER: /([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?/
STRING: /"[^"\\]*(\\.[^"\\]*)*"|'[^'\\]*(\\.[^'\\]*)*'/s
QUOTED_NAME.2: "i" STRING
NAME: /[A-Za-z_][A-Za-z0-9_]*/
%ignore /\s+/
%ignore /#[^\r\n]*/
"""


class Rejected(Exception):
    """A token that the grammar accepts and the language does not."""

    def __init__(self, at: Any, message: str) -> None:
        super().__init__(message)
        self.line, self.column = at.line, at.column


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1], flags=re.DOTALL)


def _collection(container: Any, items: list[ast.Expression]) -> ast.Expression:
    values = [item.value for item in items if isinstance(item, ast.Literal)]
    if len(values) == len(items):
        return ast.Literal(container(values))
    return ast.Collection(container, items)


def _plain_target(target: Any) -> ast.Target:
    if isinstance(target, ast.Name):
        return target.id
    plain: ast.Target = type(target)(map(_plain_target, target))
    return plain


def _first_name(target: Any) -> ast.Name | None:
    if isinstance(target, ast.Name):
        return target
    return next(filter(None, map(_first_name, target)), None)


class _TreeBuilder(Transformer[Token, Any]):
    """One method for each rule. Lark calls them as it reduces, so nothing here recurses far."""

    def body(self, parts: list[Any]) -> list[Any]:
        return parts

    extensions = fragments = names = declarations = array_target = body

    def keyword(self, parts: list[Any]) -> tuple[Any, ...]:
        return tuple(parts)

    def document(self, parts: list[Any]) -> ast.Document:
        version, lines, *rest = parts
        if version.partition(".")[0] != "1":
            raise Rejected(version, f"NNEF version {brief(str(version))} is not supported, only 1")
        extensions = []
        for line in lines:
            text = re.sub(r"#[^\r\n]*", "", line[len("extension") : -1])
            name, argument, *_ = *text.split(None, 1), "", ""
            at = ast.Name(name.rstrip(","), line.line, line.column)
            extensions.append(ast.Extension(at, argument.strip()))
        return ast.Document(extensions, *rest)

    def fragment(self, parts: list[Any]) -> ast.Fragment:
        return ast.Fragment(*parts)

    def generic(self, parts: list[Any]) -> str | None:
        return str(parts[0]) if parts[0].type == "PRIMITIVE" else None

    def no_body(self, parts: list[Any]) -> None:
        return None

    def declared(self, parts: list[Any]) -> ast.Declared:
        return ast.Declared(*parts)

    def type(self, parts: list[Any]) -> ast.Type:
        result: ast.Type = parts[0]
        for suffix in parts[1:]:
            result = ast.Type("array", (result,))
            if str(result).count("[") > MAX_NESTING:
                raise Rejected(suffix, f"a type is nested past the limit of {MAX_NESTING} levels")
        return result

    def primitive_type(self, parts: list[Any]) -> ast.Type:
        return ast.Type(str(parts[0]))

    def tensor_type(self, parts: list[Any]) -> ast.Type:
        return ast.Type("tensor", (ast.Type(str(parts[0])),) if parts[0] else ())

    def tuple_type(self, parts: list[Any]) -> ast.Type:
        return ast.Type("tuple", tuple(parts))

    def assignment(self, parts: list[Any]) -> ast.Assignment:
        at = _first_name(parts[0]) or ast.Name("", 1, 1)
        return ast.Assignment(_plain_target(parts[0]), parts[1], at.line, at.column)

    def targets(self, parts: list[Any]) -> Any:
        return parts[0] if len(parts) == 1 else tuple(parts)

    def conditional(self, parts: list[Any]) -> ast.Expression:
        return ast.Conditional(*parts)

    def chain(self, parts: list[Any]) -> ast.Expression:
        return ast.Chain(parts[0], list(zip(map(str, parts[1::2]), parts[2::2], strict=True)))

    def unary(self, parts: list[Any]) -> ast.Expression:
        sign, operand = parts
        if sign == "-" and isinstance(operand, ast.Literal) and type(operand.value) in (int, float):
            return ast.Literal(-operand.value)
        return ast.Unary(str(sign), operand)

    def number(self, parts: list[Any]) -> ast.Expression:
        (text,) = parts
        if not text.isdigit():
            return ast.Literal(float(text))
        if len(text) > 30 or int(text) >= 1 << 64:
            raise Rejected(text, f"the integer {brief(str(text))} does not fit in 64 bits")
        return ast.Literal(int(text))

    def string(self, parts: list[Any]) -> ast.Expression:
        return ast.Literal(_unquoted(parts[0]))

    def true(self, parts: list[Any]) -> ast.Expression:
        return ast.Literal(True)

    def false(self, parts: list[Any]) -> ast.Expression:
        return ast.Literal(False)

    def call(self, parts: list[Any]) -> ast.Expression:
        name, generic, *arguments = parts
        named = [each if isinstance(each, tuple) else (None, each) for each in arguments]
        pairs = [(key and key.id, value) for key, value in named]
        return ast.Call(name, generic and generic[1:-1].strip(), pairs)

    def array(self, parts: list[Any]) -> ast.Expression:
        return _collection(list, parts)

    def parentheses(self, parts: list[ast.Expression]) -> ast.Expression:
        return parts[0] if len(parts) == 1 else _collection(tuple, parts)

    def comprehension(self, parts: list[Any]) -> ast.Expression:
        return ast.Comprehension(*parts)

    def loops(self, parts: list[Any]) -> list[tuple[ast.Target, ast.Expression]]:
        return list(zip(map(_plain_target, parts[::2]), parts[1::2], strict=True))

    def index(self, parts: list[Any]) -> ast.Expression:
        return ast.Index(*parts)

    def range(self, parts: list[Any]) -> ast.Expression:
        return ast.Range(*parts)

    def name(self, parts: list[Any]) -> ast.Name:
        (token,) = parts
        text = _unquoted(token[1:]) if token.type == "QUOTED_NAME" else str(token)
        return ast.Name(text, token.line, token.column)


PARSER = Lark(
    _GRAMMAR,
    parser="lalr",
    start=["document", "fragments", "declarations", "type", "expression"],
    transformer=_TreeBuilder(),
    maybe_placeholders=True,
)
