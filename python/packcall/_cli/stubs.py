"""``packcall stubs``: write a module's Java interface, or check that it is current."""

from __future__ import annotations

import argparse
import contextlib
import difflib
import importlib
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType

SUMMARY = "write the Java interface and records of a Python module"

_FAILED = 1


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("module", metavar="MODULE", help="a module's name, or a .py file")
    parser.add_argument(
        "-o", "--output", metavar="DIR", type=Path, help="the Java source root; default: print"
    )
    parser.add_argument("--package", metavar="NAME", type=_package, help="the Java package")
    parser.add_argument(
        "--name", metavar="NAME", type=_type_name, help="of the interface; default: the module's"
    )
    parser.add_argument(
        "--path",
        metavar="DIR",
        action="append",
        default=[],
        help="a folder to import from, before the current one; may be repeated",
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if the file in --output is stale"
    )


def run(args: argparse.Namespace) -> int:
    """Generate the interface, and print, save or compare it. Returns the exit status."""
    from packcall._cli.stubgen import generate

    try:
        if args.check and args.output is None:
            raise ValueError("--check needs --output DIR, the source root that holds the interface")
        stub = generate(_load(args.module, args.path), args.package, args.name)
        for warning in stub.warnings:
            print(f"packcall stubs: warning: {warning}", file=sys.stderr)
        if args.output is None:
            sys.stdout.write(stub.source)
        elif args.check:
            _check(args.output / stub.path, stub.source)
        else:
            _save(args.output / stub.path, stub.source)
    except (OSError, ImportError, ValueError, AttributeError) as error:
        print(f"packcall stubs: {error}", file=sys.stderr)
        return _FAILED
    return 0


def _package(text: str) -> str:
    from packcall._cli.stubgen.java_text import is_package_name

    if not is_package_name(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a Java package such as com.acme.shop")
    return text


def _type_name(text: str) -> str:
    from packcall._cli.stubgen.java_text import is_type_name

    if not is_type_name(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a Java type name such as Shop")
    return text


def _load(name: str, folders: list[str]) -> ModuleType:
    if name.endswith(".py") and (os.path.isfile(name) or os.sep in name):
        name, root = _module_in_file(Path(name))
        folders = [str(root), *folders]
    for folder in folders:
        if not os.path.isdir(folder):
            raise FileNotFoundError(f"--path {folder}: there is no such folder")
    sys.path[:0] = map(os.path.abspath, [*folders, "."])
    try:
        with contextlib.redirect_stdout(sys.stderr):  # what it prints is not Java
            return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise ImportError(f"{error}; give the folder that holds it with --path DIR") from error
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if f.filename != __file__ and "importlib" not in f.filename]
        lines = traceback.format_list(own) + traceback.format_exception_only(error)
        raise ImportError(f"importing {name} failed:\n{''.join(lines).rstrip()}") from error


def _module_in_file(file: Path) -> tuple[str, Path]:
    """The module's full name, and the folder from which that name imports."""
    if not file.is_file():
        raise FileNotFoundError(f"there is no file {file}")
    parts = [] if file.stem == "__init__" else [file.stem]
    root = file.resolve().parent
    while (root / "__init__.py").is_file():
        parts.insert(0, root.name)
        root = root.parent
    return ".".join(parts), root


def _lines(text: str) -> list[str]:
    """Without what editors and checkouts change: line ends, trailing space and blank lines."""
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _check(file: Path, source: str) -> None:
    remedy = "run this command without --check"
    if not file.exists():
        raise ValueError(f"{file} does not exist; {remedy}")
    old, new = _lines(_read(file)), _lines(source)
    if old != new:
        changes = difflib.unified_diff(old, new, str(file), "the module now", n=1, lineterm="")
        raise ValueError("\n".join([f"{file} is stale; {remedy}", *changes]))


def _save(file: Path, source: str) -> None:
    from packcall._cli.stubgen import MARKER

    existing = _read(file) if file.exists() else ""
    if existing.strip() and MARKER not in existing:
        raise ValueError(f"{file} was not generated, so it is left alone; choose another --name")
    if _lines(existing) != _lines(source):  # an untouched file is not compiled again
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source, encoding="ascii")
