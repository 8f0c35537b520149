"""What the extension's tests call."""

from dataclasses import dataclass

import packcall


@dataclass
class Item:
    name: str
    price: float


@packcall.register("shop.tax")
def tax(price: float, *, rate: float = 0.25) -> float:
    return price * rate


@packcall.register("shop.label")
def label(item: Item) -> str:
    return f"{item.name}: {item.price}"


def total_price(price: float) -> float:
    return price + packcall.Function.require("shop.tax")(price)
