"""``packcall inspect``: show what a model takes and returns."""

from __future__ import annotations

import argparse
import json
import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from packcall.models import Model, Signature

SUMMARY = "print a model's feeds and fetches"

_FAILED = 1


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument(
        "model", metavar="MODEL", help="a file or folder, a Hugging Face name, or module:attribute"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--pbtxt", action="store_true", help="print a signature file to edit")
    form.add_argument("--tensors", action="store_true", help="list the inner tensors to fetch")
    form.add_argument("--dot", action="store_true", help="draw an NNEF graph, for Graphviz")
    parser.add_argument("--signature", metavar="FILE", help="apply a signature, which checks it")
    parser.add_argument("--runtime", metavar="NAME", help="for a file whose name does not tell")
    parser.add_argument(
        "--option",
        metavar="NAME=VALUE",
        action="append",
        type=_option,
        default=[],
        help="an option of the runtime, such as allow_pickle=true; VALUE is JSON or plain text",
    )


def run(args: argparse.Namespace) -> int:
    """Load the model and print it. Returns the exit status."""
    from packcall import models

    sys.path.append(os.getcwd())  # So that module:attribute finds a file in this folder.
    try:
        model = models.load(args.model, args.signature, runtime=args.runtime, **dict(args.option))
        with model:
            # UTF-8 in any locale, since the output is often saved as a signature file.
            sys.stdout.buffer.write(_render(model, args).encode())
    except (OSError, ImportError, TypeError, models.LoadError, models.SignatureError) as error:
        print(f"packcall inspect: {error}", file=sys.stderr)
        return _FAILED
    return 0


def _option(text: str) -> tuple[str, Any]:
    name, separator, value = text.partition("=")
    if not (name and separator):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    try:
        return name, json.loads(value.lower() if value.lower() in ("true", "false") else value)
    except ValueError:
        return name, value


def _render(model: Model, args: argparse.Namespace) -> str:
    if args.pbtxt:
        return model.signature.to_text()
    if args.tensors:
        return "".join(f"{name}\n" for name in model.inner_tensors())
    if args.dot:
        return _drawing(model)
    text = f"{model.name}, on the {model.runtime} runtime\n\n{_table(model.signature)}"
    if columns := model._current().binding.columns:
        notes = ((each.name, each.type, "" if each.is_required else "optional") for each in columns)
        text += "\nIt takes rows with the columns:\n"
        text += "".join(f"  {'  '.join(filter(None, note))}\n" for note in notes)
    return text


def _table(signature: Signature) -> str:
    rows = [("", "name", "tensor", "type", "shape")]
    for role, specs in (("feed", signature.feeds), ("fetch", signature.fetches)):
        rows += [
            (role, spec.key, str(spec.id), spec.type.dtype_name or "any", str(spec.shape or "any"))
            for spec in specs
        ]
    columns: list[tuple[str, ...]] = list(zip(*rows, strict=True))
    if columns[1][1:] == columns[2][1:]:  # Nothing is renamed.
        del columns[2]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*padded, strict=True))


def _drawing(model: Model) -> str:
    from packcall.models import LoadError
    from packcall.models._runtimes.nnef import NnefSession

    session = model._current().session
    if not isinstance(session, NnefSession):
        raise LoadError(f"--dot draws NNEF graphs, and {model.name} is a {model.runtime} model")
    return str(session.graph.to_dot())
