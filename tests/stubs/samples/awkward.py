"""Ends a comment: */ class Broken {. Not an escape: C:\\users \\u000a. <b> & {@link x} @since

Café 😀 \x00 *\\u002f
"""

import enum
from dataclasses import dataclass

default: int = 7


class Kind(enum.Enum):
    new = 1
    int = 2


@dataclass
class String:
    """*/"""

    long: int
    hash_code: str
    user_id: int
    userId: int


@dataclass
class List:
    values: list[String]


@dataclass
class Long:
    value: int


@dataclass
class Awkward:
    kind: Kind


@dataclass
class Python:
    pass


def new(class_: int, *, package: int, _: int = 0) -> int:
    return class_ - package + _


def wait() -> str:
    return "waited"


def to_string() -> str:
    return "not Object's"


def get_x() -> str:
    return "snake"


def getX() -> str:
    return "camel"


def sha_256() -> str:
    return "digit"


def größe(länge: int) -> int:
    return länge


def a·b() -> str:
    return "dot"


def bind(value: Long) -> Long:
    return Long(value.value + 1)


def echo(value: List, wrapper: Awkward) -> List:
    assert wrapper.kind is Kind.int
    return value


def kind() -> Kind:
    return Kind.new


def total(first: int = 0, *rest: int, scale: int = 1) -> int:
    return (first + sum(rest)) * scale


def flatten(*lists: list[str], **options) -> list[str]:
    return [item for each in lists for item in each]


def untyped(value):
    return value
