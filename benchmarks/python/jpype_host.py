"""Runs a Java main class under JPype, which must be the host: jpype_host.py FLAGS CLASS ARGS."""

import importlib
import os
import sys
from typing import Any

import adapters
import jpype


def _function(module: str, name: str) -> Any:
    function = getattr(importlib.import_module(module), name)
    if name == "orders_object":  # JPype makes no Java object of a list by itself
        order_array = jpype.JClass("bench.Order")[:]
        return _proxy(lambda orders: order_array(function(orders)))
    if name == "fail":
        return _proxy(_raising_in_java(function))
    return _proxy(function)


def _raising_in_java(function: Any) -> Any:
    """Java can read neither the type nor the message of a Python exception from a proxy."""
    java_exception = jpype.JClass("java.lang.IllegalArgumentException")

    def translated(argument: object) -> None:
        try:
            function(argument)
        except ValueError as error:
            raise java_exception(str(error)) from None

    return translated


def _proxy(function: Any) -> Any:
    return jpype.JProxy("java.util.function.UnaryOperator", dict={"apply": function})


def main() -> None:
    """Starts the JVM, hands it the Python side and runs the class."""
    flags = [argument for argument in sys.argv[1:] if argument.startswith("-")]
    main_class, *arguments = sys.argv[1 + len(flags) :]
    jpype.startJVM(*flags, convertStrings=True)
    adapters.connect(jpype.JClass)
    add = jpype.JProxy("java.util.function.LongBinaryOperator", dict={"applyAsLong": adapters.add})
    side = jpype.JProxy("bench.PythonSide", dict={"add": lambda: add, "function": _function})
    jpype.JClass("bench.JPypeBridge").connect(side)
    jpype.JClass(main_class).main(arguments)
    os._exit(0)


if __name__ == "__main__":
    main()
