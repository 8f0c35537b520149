"""The Python functions that every bridge calls. They do almost nothing, so the crossing shows."""

import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass
class Order:
    """The twin of the Java record bench.Order."""

    id: int
    item: str
    price: float
    quantity: int
    paid: bool


def add(a: int, b: int) -> int:
    """Adds two integers."""
    return a + b


def sums(a: int, b: int) -> Iterator[int]:
    """Adds them again and again."""
    while True:
        yield a + b


def same_string(text: str) -> str:
    """Returns its argument."""
    return text


def same_strings(texts: list[str]) -> list[str]:
    """Returns its argument."""
    return texts


def same_order(order: Order) -> Order:
    """Returns its argument."""
    return order


def same_orders(orders: list[Order]) -> list[Order]:
    """Returns its argument."""
    return orders


def same_tensor(tensor: NDArray[np.float32]) -> NDArray[np.float32]:
    """Returns its argument."""
    return tensor


def fail(message: str) -> None:
    """Raises ValueError."""
    raise ValueError(message)


def sum_below(limit: int) -> int:
    """Keeps the interpreter busy, with the GIL held."""
    total = 0
    for number in range(limit):
        total += number
    return total


def type_name(value: object) -> str:
    """Tells what a value became, so that a bridge cannot pass off a proxy as a conversion."""
    return type(value).__name__


def order_type_name(orders: list[Order]) -> str:
    """Tells what a record became under the hint that `same_orders` has."""
    return type_name(orders[0])


def time_upcalls(java_add: Callable[[int, int], int], seconds: float) -> float:
    """Calls Java for about `seconds`, and gives the nanoseconds a call, the loop included."""
    timer = timeit.Timer("add(1000, 2000)", "add = java_add", globals={"java_add": java_add})
    batch, calls, elapsed = 16, 0, 0.0
    while elapsed < seconds:
        elapsed += timer.timeit(batch)
        calls += batch
        if elapsed < seconds / 20:
            batch *= 2
    if (total := java_add(1000, 2000)) != 3000:
        raise AssertionError(f"Java's add(1000, 2000) gave {total!r}")
    return elapsed / calls * 1e9
