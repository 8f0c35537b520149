"""The Python half of each program, which Runner.java calls in the host under test."""

import dataclasses
import datetime as dt
import enum
import json
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

import packcall


@dataclasses.dataclass
class Credit:
    cents: int


@dataclasses.dataclass
class Debit:
    cents: int


@dataclasses.dataclass
class Ledger:
    owner_name: str
    days: dict[str, list[Credit | Debit]]
    last: Credit | Debit | None


class Colour(enum.Enum):
    RED = "r"
    GREEN = "g"


@dataclasses.dataclass(frozen=True)
class Shown:
    """Stands for a value that only a host can make, by how `show` gives it."""

    text: str


HINTS = {
    "vector": NDArray[np.float64],
    "floats": NDArray[np.float32],
    "words": tuple[str, ...],
    "rows": list[tuple[int, ...]],
    "names": frozenset[str],
    "op": Credit | Debit,
    "ops": list[Credit | Debit],
    "ledger": Ledger,
    "colour": Colour,
    "path": Path,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
}
log = []
both_started = threading.Barrier(2)


def show(value):
    """Text that is the same for JPype's objects and the workers', and else tells values apart."""
    kind = type(value).__name__
    if isinstance(value, Shown):
        return value.text
    if isinstance(value, packcall.JavaError) or (
        kind.startswith("java.") and kind.endswith("Exception")
    ):
        return f"thrown {str(value).partition(':')[0]}"
    if isinstance(value, bool) or kind == "java.lang.Boolean":
        return str(value)
    for plain in (int, float, str):
        if isinstance(value, plain) or (plain is str and kind == "java.lang.String"):
            return repr(plain(value))
    if kind in ("Table", "DataFrame"):
        return f"frame of {value.shape}"
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.tolist()}"
    if isinstance(value, set | frozenset):
        return f"{kind}({', '.join(sorted(map(show, value)))})"
    if isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else value
        return f"{kind}({', '.join(map(show, items))})"
    if isinstance(value, dt.datetime) and value.tzinfo:
        return repr(value.astimezone(dt.timezone.utc))
    if isinstance(value, dt.time):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        return kind + show(vars(value))
    if isinstance(value, packcall.Function):
        return f"function of {value()}"
    return f"{kind} {value}" if repr(value).startswith("<java") else repr(value)


def echoes(hinted):
    class Echoes:
        def __getattr__(self, kind):
            if kind.startswith("_"):
                raise AttributeError(kind)

            def echo(value):
                log.append(show(value))
                return value

            echo.__annotations__ = {"value": HINTS[kind]} if hinted and kind in HINTS else {}
            return echo

    return Echoes()


def last_seen():
    return log[-1] if log else "nothing"


def closing(resource):
    with resource as entered:
        return entered == resource


def evaluate(source, objects):
    names = {**objects, "np": np, "closing": closing}
    try:
        if " = " in source or source.startswith("del "):
            return exec(source, names)
        return show(eval(source, names))
    except Exception as error:
        if show(error).startswith("thrown"):
            return f"{show(error)} {isinstance(error, IndexError)}"
        return "missing" if isinstance(error, LookupError) else "refused"


def play(steps, tensors, objects, java):
    for name, *args in steps:
        if name == "write":
            tensors[args[0] % len(tensors)][args[1]] = args[2]
        elif name == "read":
            log.append(show(tensors))
        elif name == "use":
            log.append(f"{args[0]} -> {evaluate(args[0], objects)}")
        elif name == "callback":
            tensors.append(java(args[0]))
        elif name == "lend":
            java(args[1], tensors[args[0] % len(tensors)])
        elif name == "lend_own":
            tensors.append(np.zeros(4, np.float32))
            java(args[0], tensors[-1])
        elif name == "return":
            return tensors[args[0] % len(tensors)]
        else:
            raise KeyError(name)
    return None


def write_together(tensor, cell):
    both_started.wait(60)
    tensor[cell] += 1


def finish(java_log):
    text = json.dumps([*java_log, *log])
    log.clear()
    return text
