"""What a peer's user writes so that the functions in `work` get ordinary Python values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import work
from work import Order, add, fail, same_string, same_tensor, type_name

__all__ = ["add", "fail", "same_string", "same_tensor", "type_name"]

_java_order: Any = None
_java_add: Any = None


def connect(find_class: Callable[[str], Any]) -> None:
    """Looks up the Java classes once, by the bridge's own means."""
    global _java_order, _java_add
    _java_order = find_class("bench.Order")
    _java_add = find_class("bench.Adder").add


def keep_thread_state(_unused: object = None) -> None:
    """Keeps the calling Java thread's Python state, and leaves the GIL as it was.

    jpy and JPype would make and free one in every call, which takes longer than all the rest.
    """
    import ctypes

    ctypes.pythonapi.PyGILState_Ensure()


def time_upcalls(seconds: float) -> float:
    """Times the static method bench.Adder.add."""
    return work.time_upcalls(_java_add, seconds)


def order_object(source: Any) -> Any:
    """Reads a Java record into the dataclass, and makes a new record of the result."""
    order = work.same_order(
        Order(source.id(), source.item(), source.price(), source.quantity(), source.paid())
    )
    return _java_order(order.id, order.item, order.price, order.quantity, order.paid)


def orders_object(sources: Any) -> Any:
    """Does as `order_object` for an array of records."""
    orders = work.same_orders(
        [Order(s.id(), s.item(), s.price(), s.quantity(), s.paid()) for s in sources]
    )
    return [_java_order(o.id, o.item, o.price, o.quantity, o.paid) for o in orders]


def order_values(*values: Any) -> tuple[Any, ...]:
    """Takes and returns a record that Java has taken apart."""
    order = work.same_order(Order(*values))
    return order.id, order.item, order.price, order.quantity, order.paid


def tensor_bytes(data: bytes) -> bytes:
    """Serves bridges that can only copy bytes."""
    return work.same_tensor(np.frombuffer(data, np.float32)).tobytes()


def tensor_buffer(data: Any) -> Any:
    """Views a Java array or buffer. The result is that view, so the original is handed back."""
    work.same_tensor(np.frombuffer(data, np.float32))
    return data
