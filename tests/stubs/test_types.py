"""The Java type of each kind of hint."""

import datetime as dt
import io
import sys
import types
import typing
import uuid
from collections import abc
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import packcall
from packcall._cli.stubgen import generate


def declaration(hint):
    def echo(value): ...

    echo.__annotations__ = {"value": hint, "return": hint}
    module = types.ModuleType("sample")
    module.echo, module.__all__ = echo, ["echo"]
    body = generate(module).source.split("  }\n", 1)[1]
    return " ".join(body.split()).replace("( ", "(").removesuffix(" }")


@pytest.mark.parametrize(
    ("hint", "result", "parameter"),
    [
        (bool, "boolean", None),
        (bytes, "byte[]", None),
        (None, "void", "Void"),
        (typing.Any, "Object", None),
        (int | None, "Optional<Long>", "Long"),
        (int | float, "double", None),
        (int | str, "Object", None),
        (typing.Literal[1, 2], "long", None),
        (typing.Annotated[int, "metres"], "long", None),
        (typing.NewType("UserId", int), "long", None),
        (typing.TypeVar("Text", bound=str), "String", None),
        (list, "List<Object>", None),
        (list[int | None], "List<Long>", None),
        (tuple[int, ...], "List<Long>", None),
        (tuple[int, float], "List<Object>", None),
        (pd.DataFrame, "Table", None),
        (pa.Table | None, "Optional<Table>", "Table"),
        (pd.Series, "List<Object>", "List<?>"),
        (typing.BinaryIO, "InputStream", "Object"),
        (io.BufferedWriter, "OutputStream", None),
        (frozenset[str], "Set<String>", None),
        (abc.Mapping[str, list[bytes]], "Map<String, List<byte[]>>", None),
        (abc.Iterable[int], "Stream<Long>", "List<Long>"),
        (abc.Generator[str, None, None], "Stream<String>", "Iterator<String>"),
        (abc.Awaitable[int], "CompletableFuture<Long>", None),
        (abc.Callable[[], None], "Runnable", None),
        (typing.Callable[[int, str], bool], "BiFunction<Long, String, Boolean>", None),
        (abc.Callable[..., int], "Function", None),
        (dt.datetime, "Temporal", None),
        (dt.timedelta, "Duration", None),
        (uuid.UUID, "UUID", None),
        (Path, "Path", None),
        (np.float32, "double", None),
        (np.bool_, "boolean", None),
        (packcall.Device, "Device", None),
        (packcall.Function, "Function", None),
        (packcall.Attrs, "ObjectRef", "Object"),
        (Fraction, "ObjectRef", "Object"),
    ],
    ids=str,
)
def test_hint(hint, result, parameter):
    assert declaration(hint) == f"{result} echo({parameter or result} value);"


def test_aliases_even_recursive_ones():
    if sys.version_info >= (3, 12):
        scope = {}
        exec("type Ids = list[int]\ntype Tree = list[Tree]", scope)
        assert declaration(scope["Tree"]) == "Object echo(Object value);"
        ids = scope["Ids"]
    else:
        from typing_extensions import TypeAliasType

        ids = TypeAliasType("Ids", list[int])
    assert declaration(ids) == "List<Long> echo(List<Long> value);"
