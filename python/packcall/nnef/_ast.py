"""The syntax tree of an NNEF document."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

# A name, or an array or tuple of targets: what stands to the left of "=".
Target: TypeAlias = "str | list[Target] | tuple[Target, ...]"


@dataclass(frozen=True, slots=True)
class Type:
    """A type: a primitive, or a "tensor", "array" or "tuple" of `items`."""

    kind: str
    items: tuple[Type, ...] = ()

    @property
    def holds_tensors(self) -> bool:
        """Whether a value of this type is, or contains, a tensor."""
        return self.kind == "tensor" or any(item.holds_tensors for item in self.items)

    def __str__(self) -> str:
        inner = ", ".join(map(str, self.items))
        forms = {"tensor": f"tensor<{inner}>", "array": f"{inner}[]", "tuple": f"({inner})"}
        return forms.get(self.kind, self.kind)


class Expression:
    """Anything that has a value."""

    __slots__ = ()


@dataclass(slots=True)
class Literal(Expression):
    """A number, boolean or string, or an array or tuple of nothing else."""

    value: Any


@dataclass(slots=True)
class Name(Expression):
    """An identifier."""

    id: str
    line: int
    column: int


@dataclass(slots=True)
class Collection(Expression):
    """An array or a tuple with an item that is not a literal."""

    container: type[list[Any]] | type[tuple[Any, ...]]
    items: list[Expression]


@dataclass(slots=True)
class Unary(Expression):
    """A prefix operator and its operand."""

    operator: str
    operand: Expression


@dataclass(slots=True)
class Chain(Expression):
    """Operands joined by binary operators. It is flat, so that a long sum nests no deeper."""

    first: Expression
    rest: list[tuple[str, Expression]]


@dataclass(slots=True)
class Conditional(Expression):
    """``then if condition else otherwise``."""

    then: Expression
    condition: Expression
    otherwise: Expression


@dataclass(slots=True)
class Index(Expression):
    """``sequence[index]``."""

    sequence: Expression
    index: Expression


@dataclass(slots=True)
class Range(Expression):
    """``sequence[begin:end]``."""

    sequence: Expression
    begin: Expression | None
    end: Expression | None


@dataclass(slots=True)
class Comprehension(Expression):
    """``[for a in x, b in y if condition yield item]``, whose loops advance together."""

    loops: list[tuple[Target, Expression]]
    condition: Expression | None
    item: Expression


@dataclass(slots=True)
class Call(Expression):
    """An invocation. An argument's name is None if it is given by position."""

    name: Name
    generic: str | None
    arguments: list[tuple[str | None, Expression]]


@dataclass(slots=True)
class Assignment:
    """One statement."""

    target: Target
    value: Expression
    line: int
    column: int


@dataclass(slots=True)
class Declared:
    """A parameter or a result of a fragment."""

    name: Name
    type: Type
    default: Expression | None


@dataclass(slots=True)
class Fragment:
    """A fragment. Without a body, it declares an operator that some registry provides."""

    name: Name
    default_generic: str | None
    parameters: list[Declared]
    results: list[Declared]
    body: list[Assignment] | None


@dataclass(slots=True)
class Extension:
    """An ``extension`` line: its first word, and whatever follows."""

    name: Name
    argument: str


@dataclass(slots=True)
class Document:
    """A whole graph.nnef."""

    extensions: list[Extension]
    fragments: list[Fragment]
    name: Name
    inputs: list[Name]
    outputs: list[Name]
    body: list[Assignment]
