"""Turns a type hint into a function that brings a value from Java to that type."""

from __future__ import annotations

import collections.abc as abc
import dataclasses
import enum
import functools
import re
import sys
import types
import typing
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import Any

from packcall._convert.typed import field_names, is_model

_HIDE_FRAMES = True

Convert = Callable[[Any], Any]


class Mismatch(TypeError):
    """A value that does not fit its hint. The route to it grows as the error climbs."""

    route = ""

    def under(self, step: str) -> Mismatch:
        self.route = step + self.route
        return self

    def at(self, place: str) -> TypeError:
        route = self.route.removeprefix(".")
        return TypeError(f"{place}{', ' if route else ''}{route}: {self}")


def _mismatch(wanted: object, value: object) -> Mismatch:
    name = getattr(wanted, "__name__", wanted)
    return Mismatch(f"expected {name}, got {'None' if value is None else type(value).__name__}")


@functools.lru_cache(maxsize=4096)
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def hints_of(owner: Any) -> dict[str, Any]:
    """Resolved one by one, so that a name that exists only for type checkers spoils no other."""
    try:
        return typing.get_type_hints(owner)
    except Exception:
        resolved = {}
        for source in reversed(getattr(owner, "__mro__", [owner])):
            module = sys.modules.get(getattr(source, "__module__", ""))
            scope = getattr(source, "__globals__", getattr(module, "__dict__", {}))
            for name, hint in getattr(source, "__annotations__", {}).items():
                try:
                    resolved[name] = eval(hint, scope) if isinstance(hint, str) else hint
                except Exception:
                    continue
        return resolved


def converter(hint: Any, strict: bool = False) -> Convert | None:
    """None if values need no work. Only `strict` checks types that need no conversion."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return converter(parts[0], strict)
    for alias in ("__supertype__", "__value__"):  # NewType, and the `type` statement
        if not isinstance(origin or hint, type) and hasattr(hint, alias):
            return _deferred(getattr(hint, alias), strict)
    if origin in (typing.Union, types.UnionType):
        return _union(parts, strict)
    if origin is typing.Literal:
        return _literal(parts) if strict else None
    kind = type(None) if hint is None else origin or hint
    if not isinstance(kind, type) or kind in (Any, object):
        return None
    if issubclass(kind, enum.Enum):
        return functools.partial(enum_member, kind)
    if dataclasses.is_dataclass(kind) or is_model(kind) or _is_named_tuple(kind):
        return _record(kind, strict)
    if typing.is_typeddict(kind):
        return _typed_dict(kind, strict)
    if kind.__module__ in ("numpy", "torch") and kind.__name__ in ("ndarray", "Tensor"):
        return _tensor(kind, parts)
    if kind in (dict, abc.Mapping, abc.MutableMapping):
        return _mapping(parts, strict)
    if kind is tuple and parts and parts[-1] is not ...:
        return _fixed_tuple([converter(part, strict) for part in parts])
    if kind in _COLLECTIONS:
        return _collection(kind, converter(parts[0], strict) if parts else None, strict)
    if issubclass(kind, PurePath):
        return lambda value: Path(value) if isinstance(value, str) else value
    return _instance(kind) if strict else None


_COLLECTIONS: dict[type, type] = {
    list: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    abc.Set: set,
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Collection: list,
    abc.Iterable: list,
}


def _deferred(hint: Any, strict: bool) -> Convert:
    """Built at first use, as an alias may refer to itself."""
    build = functools.cache(lambda: converter(hint, strict))
    return lambda value: convert(value) if (convert := build()) else value


def _instance(kind: type) -> Convert:
    def check(value: Any) -> Any:
        if kind is float and type(value) is int:
            return float(value)
        if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
            raise _mismatch(kind, value)
        return value

    return check


def _literal(allowed: tuple[Any, ...]) -> Convert:
    def check(value: Any) -> Any:
        if value not in allowed:
            raise Mismatch(f"expected one of {allowed!r}, got {value!r:.60}")
        return value

    return check


def _union(options: tuple[Any, ...], strict: bool) -> Convert | None:
    others = [option for option in options if option is not type(None)]
    if not any(converter(option, strict) for option in others):
        return None
    # Telling options apart needs their checks.
    tries = [converter(option, strict or len(others) > 1) for option in others]
    exact = tuple(option for option in options if option in (type(None), bool, int, float, str))

    def convert(value: Any) -> Any:
        if type(value) in exact:
            return value
        failures = []
        for attempt in tries:
            try:
                return attempt(value) if attempt else value
            except Mismatch as failure:
                failures.append(failure)
        raise failures[0] if len(failures) == 1 else Mismatch(", or ".join(map(str, failures)))

    return convert


def _each(converters: Iterable[Convert | None], values: Iterable[Any]) -> list[Any]:
    items: list[Any] = []
    try:
        for convert, value in zip(converters, values, strict=False):
            items.append(convert(value) if convert else value)
    except Mismatch as error:
        raise error.under(f"[{len(items)}]") from None
    return items


def _collection(kind: type, item: Convert | None, strict: bool) -> Convert | None:
    target = _COLLECTIONS[kind]
    if item is None and target is list and not strict:
        return None

    def convert(values: Any) -> Any:
        if not isinstance(values, list | tuple | set | frozenset):
            if kind is abc.Iterable and isinstance(values, abc.Iterator):
                return map(item, values) if item else values
            if (strict or item) and not (isinstance(values, kind) and item is None):
                raise _mismatch(kind, values)
            return values
        items = _each([item] * len(values), values) if item else values
        return items if type(items) is target else target(items)

    if target is list:
        convert.list_item = item  # type: ignore[attr-defined]
    return convert


def _fixed_tuple(items: list[Convert | None]) -> Convert:
    def convert(values: Any) -> Any:
        if not isinstance(values, list | tuple):
            raise _mismatch(tuple, values)
        if len(values) != len(items):
            raise Mismatch(f"expected {len(items)} items, got {len(values)}")
        return tuple(_each(items, values))

    return convert


def _mapping(parts: tuple[Any, ...], strict: bool) -> Convert | None:
    to_key, to_item = [converter(part, strict) for part in parts] or [None, None]
    if not (to_key or to_item or strict):
        return None

    def convert(mapping: Any) -> Any:
        if not isinstance(mapping, dict):
            raise _mismatch(dict, mapping)
        converted = {}
        for key, item in mapping.items():
            try:
                converted[to_key(key) if to_key else key] = to_item(item) if to_item else item
            except Mismatch as error:
                raise error.under(f"[{key!r:.60}]") from None
        if len(converted) != len(mapping):
            raise Mismatch("two keys convert to the same value, so one would be lost")
        return converted

    return convert


def enum_member(kind: type[enum.Enum], value: Any) -> enum.Enum:
    if isinstance(value, kind):
        return value
    if isinstance(value, str):
        members = kind.__members__
        for name in (value, *(name for name in members if name.lower() == value.lower())):
            if name in members:
                return members[name]
    try:
        return kind(value)
    except ValueError:
        choices = ", ".join(kind.__members__)
        raise Mismatch(f"{value!r:.60} is not a {kind.__name__}; use one of {choices}") from None


def _tensor(kind: type, parts: tuple[Any, ...]) -> Convert:
    import numpy as np

    if kind.__module__ == "torch":
        torch = sys.modules["torch"]
        return lambda v: (
            v if isinstance(v, kind) or not hasattr(v, "__dlpack__") else torch.from_dlpack(v)
        )
    scalar = next(iter(typing.get_args(parts[1])), None) if len(parts) == 2 else None
    dtype = np.dtype(scalar) if scalar in set(np.sctypeDict.values()) else None

    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return _array_of(value, dtype)
        if dtype is None or not isinstance(value, np.ndarray) or value.dtype == dtype:
            return value
        if not np.can_cast(value.dtype, dtype, "safe"):
            raise Mismatch(f"expected a {dtype} tensor; converting {value.dtype} would lose data")
        return value.astype(dtype)

    convert.array_dtype = dtype  # type: ignore[attr-defined]
    return convert


def _array_of(items: list[Any], dtype: Any) -> Any:
    """Numbers may be rounded to a float type, but any other type must hold them exactly."""
    import numpy as np

    try:
        natural = np.array(items)
        with np.errstate(invalid="ignore", over="raise"):
            array = natural if dtype is None else natural.astype(dtype)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise Mismatch(f"this list does not make a tensor: {error}") from None
    rounds = array.dtype.kind in "fc" and natural.dtype.kind in "biuf"
    if dtype is not None and not rounds and not np.array_equal(array, natural):
        raise Mismatch(f"expected a {dtype} tensor; converting this list would lose data")
    return array


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def _typed_dict(kind: type, strict: bool) -> Convert:
    # Built at first use, as the type may contain itself.
    @functools.cache
    def converters() -> dict[str, Convert | None]:
        return {name: converter(hint, strict) for name, hint in hints_of(kind).items()}

    def convert(value: Any) -> Any:
        if not isinstance(value, dict):
            raise _mismatch(kind, value)
        known, converted = converters(), {}
        for key, item in value.items():
            name = snake_case(key) if isinstance(key, str) and key not in known else key
            name = name if name in known and name not in value else key
            try:
                converted[name] = to_item(item) if (to_item := known.get(name)) else item
            except Mismatch as error:
                raise error.under(f".{name}") from None
        return converted

    return convert


def _record(kind: type, strict: bool) -> Convert:
    builders: dict[tuple[str, ...], Callable[..., Any]] = {}

    def convert(value: Any) -> Any:
        if type(value) is dict:
            names = tuple(value)
            if (build := builders.get(names)) is None:
                if len(builders) > 64:
                    builders.clear()
                build = builders[names] = record_builder(kind, names, strict)
            return build(*value.values())
        if isinstance(value, kind):
            return value
        if isinstance(value, list | tuple) and len(value) == len(names := _inputs(kind)[0]):
            return record_builder(kind, names, strict)(*value)
        raise _mismatch(kind, value)

    convert.record_class = kind  # type: ignore[attr-defined]
    return convert


def _inputs(kind: Any) -> tuple[tuple[str, ...], set[str]]:
    """The names that the constructor takes, and those of them that have no default."""
    if _is_named_tuple(kind):
        return kind._fields, set(kind._fields) - set(kind._field_defaults)
    if is_model(kind):
        return field_names(kind), set()  # pydantic reports what is missing
    fields = [field for field in dataclasses.fields(kind) if field.init]
    unset = dataclasses.MISSING
    required = {f.name for f in fields if f.default is unset and f.default_factory is unset}
    return tuple(field.name for field in fields), required


def record_builder(kind: Any, given: tuple[str, ...], strict: bool = False) -> Callable[..., Any]:
    """A constructor for `kind` that takes the fields `given`, in that order."""
    accepted, required = _inputs(kind)
    known = accepted if _is_named_tuple(kind) else field_names(kind)
    names = [name if name in known else snake_case(str(name)) for name in given]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise Mismatch("this field is given twice, in two spellings").under(f".{repeated[0]}")
    if is_model(kind):
        return functools.partial(_validate, kind, given, names)
    if missing := [name for name in accepted if name in required and name not in names]:
        raise Mismatch(f"{kind.__name__} needs this field; got only {list(given)}").under(
            f".{missing[0]}"
        )
    if unknown := [name for name, own in zip(given, names, strict=True) if own not in known]:
        raise Mismatch(f"{kind.__name__} has no such field; it has {list(known)}").under(
            f".{unknown[0]}"
        )
    hints = hints_of(kind)
    converters = [converter(hints.get(name, Any), strict) for name in names]
    keyword_only = any(
        getattr(f, "kw_only", 0) for f in getattr(kind, "__dataclass_fields__", {}).values()
    )
    if tuple(names) == accepted[: len(names)] and not keyword_only and not any(converters):
        return kind  # type: ignore[no-any-return]

    def build(*values: Any) -> Any:
        fields = {}
        for name, convert, value in zip(names, converters, values, strict=True):
            try:
                fields[name] = convert(value) if convert else value
            except Mismatch as error:
                raise error.under(f".{name}") from None
        made = kind(**{name: value for name, value in fields.items() if name in accepted})
        for name in fields.keys() - accepted:
            object.__setattr__(made, name, fields[name])
        return made

    return build


def _validate(kind: Any, given: tuple[str, ...], names: list[str], *values: Any) -> Any:
    hints, fields = hints_of(kind), kind.model_fields
    data = {}
    for original, name, value in zip(given, names, values, strict=True):
        convert = converter(hints.get(name, Any)) if name in fields else None
        try:
            key = (fields[name].alias or name) if name in fields else original
            data[key] = convert(value) if convert else value
        except Mismatch as error:
            raise error.under(f".{name}") from None
    try:
        return kind.model_validate(data)
    except sys.modules["pydantic"].ValidationError as error:
        first = error.errors()[0]
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        raise Mismatch(first["msg"]).under("".join(steps)) from error
