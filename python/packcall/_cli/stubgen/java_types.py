"""The Java type that stands for a type hint."""

from __future__ import annotations

import collections.abc as abc
import dataclasses
import datetime
import decimal
import enum
import io
import pathlib
import types
import typing
import uuid
from typing import Any

from packcall._cli.stubgen.java_text import KEYWORDS, identifier
from packcall._cli.stubgen.scope import Scope
from packcall._convert import converters, table_hints
from packcall._convert.hint_forms import UNIONS, bare, form_name, hints_of, is_typed_dict
from packcall._convert.typed import is_model

_OBJECT = "java.lang.Object"
_OBJECT_REF = "org.packcall.ObjectRef"
_PRIMITIVES = {"Boolean": "boolean", "Long": "long", "Double": "double", "Void": "void"}

# The first match wins. A string is a class that is not worth importing to compare with.
_LEAVES: list[tuple[type | str, str]] = [
    (type(None), "java.lang.Void"),
    (bool, "java.lang.Boolean"),
    (int, "java.lang.Long"),
    (float, "java.lang.Double"),
    (str, "java.lang.String"),
    (bytes, "byte[]"),
    (bytearray, "byte[]"),
    (decimal.Decimal, "java.math.BigDecimal"),
    (datetime.datetime, "java.time.temporal.Temporal"),
    (datetime.date, "java.time.LocalDate"),
    (datetime.time, "java.time.LocalTime"),
    (datetime.timedelta, "java.time.Duration"),
    (uuid.UUID, "java.util.UUID"),
    (pathlib.PurePath, "java.nio.file.Path"),
    (types.ModuleType, "org.packcall.Module"),
    ("numpy.bool", "java.lang.Boolean"),
    ("numpy.bool_", "java.lang.Boolean"),
    ("numpy.integer", "java.lang.Long"),
    ("numpy.floating", "java.lang.Double"),
    ("packcall.Function", "org.packcall.Function"),
    ("packcall.Module", "org.packcall.Module"),
    ("packcall.Device", "org.packcall.Device"),
    (io.BufferedWriter, "java.io.OutputStream"),
    (io.BufferedReader, "java.io.InputStream"),
]

_LISTS = {list, abc.Sequence, abc.MutableSequence, abc.Collection}
_SETS = {set, frozenset, abc.Set, abc.MutableSet}
_STREAMS = {abc.Iterator, abc.Generator, abc.AsyncIterator, abc.AsyncGenerator, abc.AsyncIterable}

# By the number of parameters: with a result, and without.
_FUNCTIONAL = [
    ("java.util.function.Supplier", "java.lang.Runnable"),
    ("java.util.function.Function", "java.util.function.Consumer"),
    ("java.util.function.BiFunction", "java.util.function.BiConsumer"),
]


def is_record(kind: type) -> bool:
    if is_typed_dict(kind):
        return not getattr(kind, "__optional_keys__", ())
    return dataclasses.is_dataclass(kind) or is_model(kind)


def enum_constants(kind: type) -> list[str]:
    """Members match by name, in any letter case, so a keyword goes in capitals. Empty for what
    Java cannot spell as an enum: flags, and a base class for other enums."""
    if not issubclass(kind, enum.Enum) or issubclass(kind, enum.Flag):
        return []
    names = [each.name.upper() if each.name in KEYWORDS else each.name for each in kind]
    is_legal = all(identifier(name) == name and name not in KEYWORDS for name in names)
    return names if is_legal and len(set(names)) == len(names) else []


class JavaTypes:
    """Classes of the package `home` become nested types of `scope`."""

    def __init__(self, scope: Scope, home: str) -> None:
        self._scope = scope
        self._home = home

    def of_parameter(self, hint: Any) -> str:
        options = self._options(hint)
        boxed = self._union(options, to_python=True)
        return boxed if type(None) in options else self._unboxed(boxed)

    def of_result(self, hint: Any) -> str:
        return self._unboxed(self._optional(hint))

    def of_async_result(self, hint: Any) -> str:
        return self._generic("java.util.concurrent.CompletableFuture", self._optional(hint))

    def of_field(self, hint: Any) -> str:
        java_type = self.of_result(hint)
        return self._scope.use("java.lang.Void") if java_type == "void" else java_type

    def _unboxed(self, boxed: str) -> str:
        # A simple name is the JDK's only if the file declares no type of that name.
        is_declared = boxed in self._scope.names
        return boxed if is_declared else _PRIMITIVES.get(boxed.removeprefix("java.lang."), boxed)

    def _optional(self, hint: Any) -> str:
        options = self._options(hint)
        boxed = self._union(options, to_python=False)
        is_optional = type(None) in options and len(options) > 1
        return self._generic("java.util.Optional", boxed) if is_optional else boxed

    def _options(self, hint: Any) -> list[Any]:
        hint = bare(hint)
        origin, parts = typing.get_origin(hint), typing.get_args(hint)
        if origin in UNIONS:
            return [option for part in parts for option in self._options(part)]
        if form_name(hint) == "Literal":
            return [type(value) for value in parts]
        return [hint]

    def _boxed(self, hint: Any, to_python: bool) -> str:
        return self._union(self._options(hint), to_python)

    def _union(self, options: list[Any], to_python: bool) -> str:
        present = [option for option in options if option is not type(None)] or options
        if float in present:
            present = [option for option in present if option is not int]
        spellings = {self._single(option, to_python) for option in present}
        return spellings.pop() if len(spellings) == 1 else self._scope.use(_OBJECT)

    def _generic(self, qualified: str, *arguments: str) -> str:
        return self._scope.use(qualified) + (f"<{', '.join(arguments)}>" if arguments else "")

    def _single(self, hint: Any, to_python: bool) -> str:
        origin, parts = typing.get_origin(hint), typing.get_args(hint)
        kind = origin or hint
        if not isinstance(kind, type) or kind in (Any, object):
            return self._scope.use(_OBJECT)
        if kind is typing.get_origin(typing.Callable):
            return self._functional(parts, to_python)
        return self._container(kind, parts, to_python) or self._class(kind, to_python)

    def _container(self, kind: type, parts: tuple[Any, ...], to_python: bool) -> str | None:
        def generic(qualified: str, *hints: Any) -> str:
            return self._generic(qualified, *(self._boxed(hint, to_python) for hint in hints))

        first = parts[0] if parts else Any
        if kind in _LISTS or (kind is abc.Iterable and to_python):
            return generic("java.util.List", first)
        if issubclass(kind, tuple):
            items = parts or hints_of(kind).values()
            options = [o for item in items if item is not ... for o in self._options(item)]
            # A tuple's int is not a float, though a union of the two is.
            mixed = not options or (int in options and float in options)
            return self._generic(
                "java.util.List", self._union([Any] if mixed else options, to_python)
            )
        if kind in _SETS:
            return generic("java.util.Set", first)
        if kind in _STREAMS or kind is abc.Iterable:
            return generic("java.util.Iterator" if to_python else "java.util.stream.Stream", first)
        if kind in (abc.Awaitable, abc.Coroutine):
            return generic("java.util.concurrent.CompletableFuture", parts[-1] if parts else Any)
        if is_typed_dict(kind):
            return None if is_record(kind) else generic("java.util.Map", str, Any)
        if issubclass(kind, dict) or kind in (abc.Mapping, abc.MutableMapping):
            return generic("java.util.Map", first, parts[1] if len(parts) > 1 else Any)
        return None

    def _functional(self, parts: tuple[Any, ...], to_python: bool) -> str:
        if not parts or not isinstance(parts[0], list) or len(parts[0]) >= len(_FUNCTIONAL):
            return self._scope.use("org.packcall.Function")
        with_result, without = _FUNCTIONAL[len(parts[0])]
        inputs = [self._boxed(hint, not to_python) for hint in parts[0]]
        if bare(parts[1]) is type(None):
            return self._generic(without, *inputs)
        return self._generic(with_result, *inputs, self._boxed(parts[1], to_python))

    def _class(self, kind: type, to_python: bool) -> str:
        if issubclass(kind, enum.Enum) and not issubclass(kind, enum.Flag):
            return self._scope.declare(kind) if enum_constants(kind) else self._scope.use(_OBJECT)
        if (frame := table_hints.kind_of(kind)) is not None:
            if frame[1] != "Series":
                return self._scope.use("org.packcall.Table")
            return self._generic("java.util.List", "?" if to_python else self._scope.use(_OBJECT))
        if kind is typing.BinaryIO and not to_python:  # a parameter may be read or written
            return self._scope.use("java.io.InputStream")
        ancestry = {f"{base.__module__}.{base.__name__}" for base in kind.__mro__}
        for leaf, java_type in _LEAVES:
            if leaf in ancestry or leaf in kind.__mro__:
                return self._scope.use(java_type) if "." in java_type else java_type
        if hasattr(kind, "__dlpack__"):
            return self._scope.use("org.packcall.NDArray")
        if converters.encoder_for(kind) is not None:  # only its converter knows the Java class
            return self._scope.use(_OBJECT)
        if hasattr(kind, "__type_key__") and kind.__subclasses__():  # records cannot inherit
            return self._scope.use(_OBJECT if to_python else _OBJECT_REF)
        is_ours = kind.__module__.partition(".")[0] == self._home
        if is_record(kind) or (is_ours and not issubclass(kind, BaseException)):
            return self._scope.declare(kind)
        return self._scope.use(_OBJECT if to_python else _OBJECT_REF)
