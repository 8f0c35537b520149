"""How type hints steer the values that arrive from Java."""

import dataclasses
import enum
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NewType, TypedDict

import numpy as np
import pydantic
import pytest
from numpy.typing import NDArray

from packcall._convert.binding import steered


class Colour(enum.Enum):
    dark_red = 1


@dataclasses.dataclass
class Item:
    unit_price: int
    parts: "list[Item]" = dataclasses.field(default_factory=list)


class Point(NamedTuple):
    x: int
    y: int


class Model(pydantic.BaseModel):
    unit_price: int


class Basket(TypedDict):
    item: Item


def arriving(hint, value):
    def function(_, value):
        return value

    function.__annotations__ = {"value": hint}
    return steered(function)(None, value)


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (Item, {"unitPrice": 1, "parts": [{"unitPrice": 2}]}, Item(1, [Item(2)])),
        (Item | None, None, None),
        (Point | Item, {"unit_price": 1}, Item(1)),
        (dict[str, tuple[Point, ...]], {"a": [{"x": 1, "y": 2}]}, {"a": (Point(1, 2),)}),
        (Annotated[Model, "doc"], {"unitPrice": 1}, Model(unit_price=1)),
        (NewType("Tint", Colour), "DARK_RED", Colour.dark_red),
        (frozenset[Path], {"a"}, frozenset([Path("a")])),
        (Basket, {"item": {"unitPrice": 1}}, {"item": Item(1)}),
        (NDArray[np.float32], [1, 2], np.float32([1, 2])),
        (NDArray[np.float64], np.float32([1]), np.float64([1])),
        (Any, {"unitPrice": 1}, {"unitPrice": 1}),
        ("NameForTypeCheckersOnly", 1, 1),
    ],
)
def test_a_value_takes_its_hinted_type(hint, value, expected):
    assert repr(arriving(hint, value)) == repr(expected)


@pytest.mark.parametrize(
    ("hint", "value", "message"),
    [
        (Item, {"unitPrice": 1, "parts": [{}]}, r"argument 2, parts\[0\]\.unit_price: Item needs"),
        (Item, {"unitPrice": 1, "tax": 2}, "argument 2, tax: Item has no such field"),
        (Item, {"unitPrice": 1, "unit_price": 2}, "argument 2, unit_price: .*twice"),
        (list[Model], [{"unitPrice": "x"}], r"argument 2, \[0\]\.unit_price"),
        (Colour, "BLUE", "use one of dark_red"),
        (tuple[Point, Point], [[1, 2]], "expected 2 items"),
        (NDArray[np.float32], np.float64([1]), "would lose data"),
        (NDArray[np.int32], [1.5], "would lose data"),
        (NDArray[np.uint8], [256], "would lose data"),
    ],
)
def test_a_misfit_names_its_path(hint, value, message):
    with pytest.raises(TypeError, match=message):
        arriving(hint, value)
