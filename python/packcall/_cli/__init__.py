"""The `packcall` command. Each subcommand is a module with SUMMARY, configure and run."""

from __future__ import annotations

import argparse
import importlib
import sys
from collections.abc import Sequence

import packcall

_COMMANDS = ("classpath", "java", "doctor", "stubs", "inspect")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in _COMMANDS}
    if arguments[:1] == ["java"]:  # its options are java's, which argparse must not read
        return int(modules["java"].run(argparse.Namespace(arguments=arguments[1:])))
    parser = argparse.ArgumentParser(prog="packcall", description=packcall.__doc__)
    parser.add_argument("--version", action="version", version=packcall.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in modules.items():
        module.configure(commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY))
    options = parser.parse_args(arguments)
    return int(modules[options.command].run(options))
