"""Serves Py4J in its pinned-thread mode until stdin closes: py4j_host.py JAVA_PORT."""

import importlib
import logging
import os
import sys
from collections.abc import Callable
from typing import Any

import adapters
from py4j.clientserver import ClientServer, JavaParameters, PythonParameters


class _Add:
    applyAsLong = staticmethod(adapters.add)

    class Java:
        implements = ("java.util.function.LongBinaryOperator",)


class _Function:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.apply = function

    class Java:
        implements = ("java.util.function.UnaryOperator",)


class _PythonSide:
    def add(self) -> _Add:
        return _Add()

    def function(self, module: str, name: str) -> _Function:
        return _Function(getattr(importlib.import_module(module), name))

    class Java:
        implements = ("bench.PythonSide",)


def main() -> None:
    """Prints the port that it listens on, then serves."""
    logging.disable()  # Py4J would log every exception that crosses
    server = ClientServer(
        JavaParameters(port=int(sys.argv[1])), PythonParameters(port=0), _PythonSide()
    )
    adapters.connect(lambda name: getattr(server.jvm, name))
    print(server.get_callback_server().get_listening_port(), flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
