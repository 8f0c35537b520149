"""Records as JSON, with the fastest well-known library."""

import orjson
import work
from work import Order


def order_bytes(document: bytes | str) -> bytes:
    """Passes one record through `work.same_order`."""
    return orjson.dumps(work.same_order(Order(**orjson.loads(document))))


def orders_bytes(document: bytes | str) -> bytes:
    """Passes a list of records through `work.same_orders`."""
    return orjson.dumps(work.same_orders([Order(**fields) for fields in orjson.loads(document)]))


def order_json(document: str) -> str:
    """Does as `order_bytes`, for bridges whose fast type is the string."""
    return order_bytes(document).decode()


def orders_json(document: str) -> str:
    """Does as `orders_bytes`, for bridges whose fast type is the string."""
    return orders_bytes(document).decode()
