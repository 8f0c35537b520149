"""An HTTP sidecar with no framework: bare ASGI on uvicorn, uvloop and httptools."""

import os
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

import adapters
import json_adapters
import orjson
import uvicorn
import work

ROUTES: dict[str, Callable[[bytes], bytes]] = {
    "/add": lambda body: orjson.dumps(work.add(*orjson.loads(body))),
    "/same_string": lambda body: work.same_string(body.decode()).encode(),
    "/type_name": lambda body: work.type_name(body.decode()).encode(),
    "/fail": lambda body: orjson.dumps(work.fail(body.decode())),  # type: ignore[func-returns-value]
    "/order": json_adapters.order_bytes,
    "/orders": json_adapters.orders_bytes,
    "/tensor": adapters.tensor_bytes,
}


async def _application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    parts, more = [], True
    while more:
        message = await receive()
        parts.append(message["body"])
        more = message["more_body"]
    try:
        status, body = 200, ROUTES[scope["path"]](b"".join(parts))
    except ValueError as error:
        status, body = 422, f"ValueError: {error}".encode()
    headers = [(b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def main() -> None:
    """Prints the loopback port that it listens on, then serves until stdin closes."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(listener.getsockname()[1], flush=True)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    config = uvicorn.Config(
        _application,
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="off",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=600,
    )
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main()
