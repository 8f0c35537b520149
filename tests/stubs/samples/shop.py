"""Prices and orders.

Amounts are in euros.
"""

from __future__ import annotations

import datetime as dt
import enum
import functools
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from os.path import join  # noqa: F401 - imported, so not part of the interface
from typing import Literal, NamedTuple, TypedDict

import numpy as np
import numpy.typing as npt
import pydantic

import packcall

CURRENCY: str = "EUR"


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


@dataclass
class Item:
    """One line of an order."""

    name: str
    unit_price: float
    size: Size
    note: str | None = None


@dataclass
class Order:
    items: list[Item]
    due: dt.date
    parts: list[Order] = field(default_factory=list)


class Customer(pydantic.BaseModel):
    full_name: str
    credit: Decimal


class Summary(TypedDict):
    item_count: int


class Range(NamedTuple):
    low: float
    high: float


@packcall.typed_object("shop.Discount")
@dataclass
class Discount:
    percent: int


class Basket:
    """Holds items between calls."""

    def __init__(self, owner: str) -> None:
        self._owner, self._items = owner, []

    @property
    def owner_name(self) -> str:
        return self._owner

    def add(self, item: Item) -> int:
        self._items.append(item)
        return len(self._items)


def total_price(order: Order, tax: float = 0.0, *, discount: Discount | None = None) -> float:
    """Adds the items up.

    Args:
        tax: a part of the price
    """
    net = sum(item.unit_price for item in order.items)
    return net * (1 + tax) * (1 - (discount.percent if discount else 0) / 100)


def cheapest(items: Sequence[Item]) -> Item | None:
    return min(items, key=lambda item: item.unit_price, default=None)


def by_size(*items: Item) -> dict[Size, list[str]]:
    return {size: [i.name for i in items if i.size is size] for size in Size}


def with_credit(customer: Customer, extra: Decimal) -> Customer:
    return Customer(full_name=customer.full_name, credit=customer.credit + extra)


def summarize(order: Order) -> Summary:
    return {"item_count": len(order.items)}


def widen(span: Range) -> Range:
    return Range(span.low - 1, span.high + 1)


def reprice(items: list[Item], price_of: Callable[[Item], float]) -> list[float]:
    return [price_of(item) for item in items]


def taxer(rate: float) -> Callable[[float], float]:
    return lambda price: price * rate


def owner_of(basket: Basket) -> str:
    return basket.owner_name


def scale(prices: npt.NDArray[np.float32], factor: float) -> np.ndarray:
    return prices * np.float32(factor)


def count_to(limit: int) -> Iterator[int]:
    yield from range(1, limit + 1)


async def stock(name: str) -> int:
    return len(name)


async def updates() -> AsyncIterator[str]:
    yield "open"


@functools.cache
def rounded(price: float, mode: Literal["up", "down"]) -> int:
    return int(price) + (mode == "up")


def _hidden() -> None:
    pass
