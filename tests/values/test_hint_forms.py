"""A hint counts however it is written, and one that cannot be resolved spoils no other."""

import dataclasses
import enum
import sys
import textwrap
import types

import numpy as np
import pytest

import packcall
from packcall._cli.stubgen.interface import generate
from packcall._convert.binding import check_arity
from packcall._hosts.peer import adapt

PRELUDE = """
import enum
from dataclasses import InitVar, dataclass
from pathlib import Path
from typing import *

import numpy as np
import pydantic
import typing_extensions as te
from numpy.typing import NDArray

if TYPE_CHECKING:
    import absent
    from absent import Absent

@dataclass
class Item:
    price: int

Colour = enum.Enum("Colour", "RED")
T = TypeVar("T")

@dataclass
class Box(Generic[T]):
    content: T
"""
ITEM = {"price": 1}

# Definitions, the hint, the value from Java, and an expression for what must arrive.
CASES = [
    ("", "NDArray[np.float32]", [1], "np.float32([1])"),
    ("", "NDArray[np.float32] | None", np.int16([1]), "np.float32([1])"),
    (
        "Many = te.TypeAliasType('Many', list[T], type_params=(T,))",
        "Many[Item]",
        [ITEM],
        "[Item(1)]",
    ),
    ("One = te.TypeAliasType('One', 'Item')", "One", ITEM, "Item(1)"),
    ("Tree = Union[Item, list['Tree']]", "Tree", [[[[ITEM]]]], "[[[[Item(1)]]]]"),
    ("Json = Union[int, list['Json']]", "Json", [[0.5]], "[[0.5]]"),
    ("B = TypeVar('B', bound='Item')", "list[B]", [ITEM], "[Item(1)]"),
    ("C = TypeVar('C', Item, Colour)", "C", "RED", "Colour.RED"),
    ("", "Box[Box[Item]]", {"content": {"content": ITEM}}, "Box(Box(Item(1)))"),
    ("class Sub(Box[list[T]]): pass", "Sub[Item]", {"content": [ITEM]}, "Sub([Item(1)])"),
    ("class Sub(Box[Item]): pass", "Sub", {"content": ITEM}, "Sub(Item(1))"),
    ("class M(pydantic.BaseModel, Generic[T]): c: T", "M[Colour]", {"c": "RED"}, "M[Colour](c=1)"),
    (
        "class D(te.TypedDict): a: te.ReadOnly[te.NotRequired[Item]]",
        "D",
        {"a": ITEM},
        "{'a': Item(1)}",
    ),
    ("@dataclass\nclass N: to: Final[list[te.Self]]", "N", {"to": [{"to": []}]}, "N([N([])])"),
    ("", "Literal[Colour.RED]", "RED", "Colour.RED"),
    ("", "'tuple[Item, Absent[int], absent.Other]'", [ITEM, ITEM, 2], "(Item(1), {'price': 1}, 2)"),
    ("", "Dict['Absent', 'Item']", {1: ITEM}, "{1: Item(1)}"),
    ("", "'Item | Absent'", 3, "3"),
    ("", "Path | Item", ITEM, "Item(1)"),
    ("", "NDArray[np.float32] | Item", ITEM, "Item(1)"),
    ("", "NDArray[np.float64] | NDArray[np.float32]", np.float32([1]), "np.float32([1])"),
    ("class P(Protocol): pass", "P | Item", ITEM, "Item(1)"),
    (
        "class A(pydantic.BaseModel): a: int\nclass AB(A): b: int",
        "A | AB",
        {"a": 1, "b": 2},
        "AB(a=1, b=2)",
    ),
    ("E = enum.Enum('E', {'A': 'x', 'B': 'a'})", "E", "a", "E.B"),
]
if sys.version_info >= (3, 12):
    CASES += [
        ("type Vector[S: np.generic] = NDArray[S]", "Vector[np.float32]", [1], "np.float32([1])"),
        ("type P[A, B] = tuple[B, A]", "P[Item, Colour]", ["RED", ITEM], "Colour.RED, Item(1)"),
        ("type Tree[L] = L | list[Tree[L]]", "Tree[Item]", [[ITEM]], "[[Item(1)]]"),
        ("type Lazy = Absent", "tuple[Lazy, Item]", [1, ITEM], "(1, Item(1))"),
        ("@dataclass\nclass G[V: Item]: v: 'V'", "G", {"v": ITEM}, "G(Item(1))"),
        ("@dataclass\nclass G[V: Absent]: v: V", "G", {"v": 1}, "G(1)"),
    ]  # fmt: skip

# How a module may come to name what only type checkers import.
LATE = ["from __future__ import annotations"] + [""] * (sys.version_info >= (3, 14))


@pytest.fixture
def define(monkeypatch):
    def define(source, header=""):
        module = types.ModuleType("hinted")
        monkeypatch.setitem(sys.modules, "hinted", module)
        exec(header + PRELUDE + textwrap.dedent(source), vars(module))
        return module

    return define


@pytest.mark.parametrize("header", ["", LATE[0]], ids=["plain", "strings"])
@pytest.mark.parametrize(("definitions", "hint", "value", "expected"), CASES)
def test_a_hint_steers(define, header, definitions, hint, value, expected):
    module = define(f"{definitions}\ndef take(value: {hint}): return value", header)
    assert repr(adapt(module.take)(value)) == repr(eval(expected, vars(module)))


@pytest.mark.parametrize("header", LATE)
def test_names_for_type_checkers_spoil_nothing(define, header):
    source = """
        @dataclass
        class Order:
            other: Absent
            items: dict[absent.Key, Item]

        class Shop:
            def take(self, other: Absent | None, order: Order) -> Absent: return other, order

        def count(number: int) -> Absent: return number
        def sell(other: Absent, item: Item) -> None: pass
        """
    module = define(source, header)
    order = module.Order(2, {3: module.Item(1)})
    assert adapt(module.Shop().take)(1, {"other": 2, "items": {3: ITEM}}) == (1, order)
    assert adapt(module.count)(4) == 4
    check_arity(module.sell, 2, [])
    stub = generate(module)
    assert "void sell(Object other, Item item);" in stub.source
    assert any("sell: the hint 'Absent' of 'other'" in warning for warning in stub.warnings)


def test_keywords_and_constructors_are_steered(define):
    source = """
        class Options(TypedDict): item: Item
        class Row(NamedTuple): item: Item
        def take(**options: te.Unpack[Options]): return options
        """
    module = define(source)
    assert adapt(module.take)(item=ITEM) == {"item": module.Item(1)}
    assert adapt(module.Row)(ITEM) == (module.Item(1),)


def test_stubs_see_through_generic_aliases(define):
    source = """
        Table = te.TypeAliasType("Table", dict[str, list[T]], type_params=(T,))
        def total(table: Table[Item], weights: NDArray[np.float32]) -> int: ...
        """
    assert (
        "total(Map<String, List<Item>> table, NDArray weights)" in generate(define(source)).source
    )


@pytest.mark.parametrize(
    ("definitions", "hint", "value", "message"),
    [
        ("", "NDArray[np.float32]", np.float64([1]), "would lose data"),
        ("", "NDArray[np.float64]", np.int64([2**53 + 1]), "would lose data"),
        ("E = enum.Enum('E', 'Ab aB')", "E", "AB", "use one of Ab, aB"),
        ("", "Colour", True, "use one of RED"),
    ],
)
def test_a_lossy_or_doubtful_value_is_refused(define, definitions, hint, value, message):
    module = define(f"{definitions}\ndef take(value: {hint}): pass")
    with pytest.raises(TypeError, match=message):
        adapt(module.take)(value)


@dataclasses.dataclass
class Gain:
    amount: int


@dataclasses.dataclass
class Loss:
    amount: int


@dataclasses.dataclass
class Code:
    text: str


Mark = enum.Enum("Mark", "A")


@packcall.typed_object("hint_forms.Ledger")
class Ledger:
    entries: list[Gain | Loss | Mark | str]
    note: object = None


def test_json_keeps_a_unions_cases_and_uses_converters():
    packcall.register_converter(Code, "hint_forms.Code", lambda code: code.text, Code)
    ledger = packcall.ObjectRef(Ledger([Loss(1), Gain(2), Mark.A, "A"], Code("x")))
    assert packcall.ObjectRef.from_json(ledger.to_json()) == ledger
    assert '["hint_forms.Code", "x"]' in ledger.to_json()
