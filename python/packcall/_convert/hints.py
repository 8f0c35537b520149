"""Turns a type hint into a function that brings a value from Java to that type."""

from __future__ import annotations

import collections
import collections.abc as abc
import contextvars
import dataclasses
import enum
import functools
import re
import sys
import typing
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

from packcall import _native
from packcall._convert import converters, hint_forms, table_hints, unions
from packcall._convert.enums import enum_member
from packcall._convert.hint_forms import hints_of
from packcall._convert.mismatch import Convert, Mismatch, expected
from packcall._convert.typed import field_names, is_model

_HIDE_FRAMES = True


@functools.lru_cache(maxsize=4096)
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def converter(hint: Any, strict: bool = False) -> Convert | None:
    """None if values need no work. Only `strict` checks types that need no conversion."""
    hint = hint_forms.bare(hint)
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint_forms.alias_of(hint) is not None:
        return _recursive(hint, strict)
    if origin in hint_forms.UNIONS:
        return _union(hint_forms.cases(hint), strict)
    if hint_forms.form_name(hint) == "Literal":
        return _literal(parts, strict)
    kind = origin or hint
    if not isinstance(kind, type) or kind in (Any, object, hint_forms.Unresolved):
        return None
    if kind.__name__ == "Any" and kind.__module__ == "typing_extensions":
        return None
    convert = _for_class(hint, kind, parts, strict)
    if (decode := converters.registered_decoder(kind)) is not None:
        return _decoded(kind, decode, convert)
    return convert


def _for_class(hint: Any, kind: type, parts: tuple[Any, ...], strict: bool) -> Convert | None:
    if issubclass(kind, enum.Enum):
        return functools.partial(_member, kind)
    if _is_record(kind):
        return _record(hint, strict)
    if hint_forms.is_typed_dict(kind):
        return _typed_dict(hint, strict)
    if kind.__module__ in ("numpy", "torch") and kind.__name__ in ("ndarray", "Tensor"):
        from packcall._convert.tensor_hints import to_numpy, to_torch

        return to_torch(_unchecked) if kind.__module__ == "torch" else to_numpy(parts, _unchecked)
    if (frame := table_hints.kind_of(kind)) is not None:
        return table_hints.to_frame(kind, frame, _unchecked)
    if kind in (dict, abc.Mapping, abc.MutableMapping):
        return _mapping(parts, strict)
    if kind in (collections.OrderedDict, collections.defaultdict):
        return _mapping(parts, strict, kind)
    if kind is tuple and parts and parts[-1] is not ...:
        return _fixed_tuple([converter(part, strict) for part in parts])
    if kind in COLLECTIONS:
        return _collection(kind, converter(parts[0], strict) if parts else None, strict)
    if issubclass(kind, PurePath):
        return _path
    return _instance(kind) if strict else None


COLLECTIONS: dict[type, type] = {
    list: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    collections.deque: collections.deque,
    abc.Set: set,
    abc.MutableSet: set,
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Collection: list,
    abc.Iterable: list,
    abc.Iterator: list,
}


# The recursive aliases whose definitions are being looked through.
_entered: contextvars.ContextVar[tuple[Any, ...]] = contextvars.ContextVar("entered", default=())


def _recursive(hint: Any, strict: bool) -> Convert | None:
    """Built a level at a time, as it is used; or never, if no level has any work to do."""
    alias = hint_forms.alias_of(hint)
    if not strict:
        if alias in _entered.get():
            return None
        inside = contextvars.copy_context()  # nothing to undo, wherever a cancellation lands
        inside.run(_entered.set, (*_entered.get(), alias))
        if inside.run(converter, hint_forms.expand(hint)) is None:
            return None
    build = functools.cache(lambda: converter(hint_forms.expand(hint), strict))
    return lambda value: convert(value) if (convert := build()) else value


def _instance(kind: type) -> Convert:
    if getattr(kind, "_is_protocol", False) and not getattr(kind, "_is_runtime_protocol", False):
        return _unchecked

    def check(value: Any) -> Any:
        if kind is float and type(value) is int:
            return float(value)
        if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
            raise expected(kind, value)
        return value

    return check


def _unchecked(value: Any) -> Any:
    """Lets a value pass that is not known to fit. In a union, any case that fits comes first."""
    if (reading := unions.trial.get()) is not None:
        reading.is_unchecked = True
    return value


def _path(value: Any) -> Any:
    if isinstance(value, str):
        return Path(value)
    return value if isinstance(value, PurePath) else _unchecked(value)


def _member(kind: type[enum.Enum], value: Any) -> enum.Enum:
    if (reading := unions.trial.get()) is not None and not isinstance(value, kind):
        reading.makes(value, kind)
    return enum_member(kind, value, unions.java_key(value) is not None)


def _decoded(kind: type, decode: Convert, usual: Convert | None) -> Convert:
    """For a class with a converter: if Java has no half, it sends back the payload."""

    def convert(value: Any) -> Any:
        is_plain = converters.may_be_payload(value) and not (usual and unions.java_key(value))
        if isinstance(value, kind) or not is_plain:
            return usual(value) if usual else value
        try:
            decoded = decode(value)
        except Exception as error:
            if usual and (_is_record(kind) or issubclass(kind, enum.Enum)):
                return usual(value)
            raise Mismatch(f"the converter for {kind.__name__} raised {error!r}") from error
        if (reading := unions.trial.get()) is not None:
            reading.makes(value, kind)
        return decoded

    return convert


def _literal(allowed: tuple[Any, ...], strict: bool) -> Convert | None:
    enums = list(dict.fromkeys(type(each) for each in allowed if isinstance(each, enum.Enum)))
    to_member = _union(enums, strict) if enums else None

    def check(value: Any) -> Any:
        if to_member and value is not None and (type(value), value) not in exact:
            value = to_member(value)
        if strict and value not in allowed:
            raise Mismatch(f"expected one of {allowed!r}, got {value!r:.60}")
        return value

    exact = [(type(each), each) for each in allowed]
    return check if strict or enums else None


def _union(cases: list[Any], strict: bool) -> Convert | None:
    others = [case for case in cases if case is not type(None)]
    usual = [converter(case, strict) for case in others]
    if not any(usual):
        return None
    if len(others) == 1:
        only: Any = usual[0]
        return only if len(cases) == 1 else lambda value: None if value is None else only(value)
    checked = usual if strict else [converter(case, strict=True) for case in others]
    exact = tuple(case for case in cases if case in (type(None), bool, int, float, str))
    kinds = [typing.get_origin(case) or case for case in others]

    @functools.lru_cache(maxsize=256)
    def named(key: str) -> list[int]:
        """The cases that have the Java type's name."""
        alike = [unions.likeness(key, kind) if has_own_name(kind) else 0 for kind in kinds]
        return [index for index, each in enumerate(alike) if 0 < each == max(alike)]

    def convert(value: Any) -> Any:
        key = unions.java_key(value)
        if key is not None and (indexes := named(key)):
            if len(indexes) == 1:
                return usual[indexes[0]](value)  # type: ignore[misc]
            return unions.choose(value, [checked[index] for index in indexes])
        return value if type(value) in exact else unions.choose(value, checked)

    return convert


def has_own_name(kind: Any) -> bool:
    """Whether it is a class that a Java record or enum can become."""
    return isinstance(kind, type) and (
        issubclass(kind, enum.Enum) or _is_record(kind) or hint_forms.is_typed_dict(kind)
    )


def _each(steering: Iterable[Convert | None], values: Iterable[Any]) -> list[Any]:
    items: list[Any] = []
    try:
        for convert, value in zip(steering, values, strict=False):
            items.append(convert(value) if convert else value)
    except Mismatch as error:
        raise error.under(f"[{len(items)}]") from None
    return items


class _Converting(Iterator[Any]):
    """Converts an iterator's items as they are read. It keeps the iterator's other methods."""

    def __init__(self, items: Iterator[Any], convert: Convert) -> None:
        self._items, self._convert = items, convert

    def __next__(self) -> Any:
        return _native.convert_reply(self._items.__next__, self._convert)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._items, name)


def _collection(kind: type, item: Convert | None, strict: bool) -> Convert | None:
    target = COLLECTIONS[kind]
    if item is None and target is list and not strict:
        return None

    def convert(values: Any) -> Any:
        if item and table_hints.is_table(values) and unions.trial.get() is None:
            values = values.to_pylist()
        if not isinstance(values, list | tuple | set | frozenset):
            if kind in (abc.Iterable, abc.Iterator) and isinstance(values, abc.Iterator):
                return _Converting(values, item) if item else values
            if (strict or item) and not (isinstance(values, kind) and item is None):
                raise expected(kind, values)
            return values
        items = _each([item] * len(values), values) if item else values
        return items if type(items) is target else target(items)

    if target is list:
        convert.list_item = item  # type: ignore[attr-defined]
    return convert


def _fixed_tuple(items: list[Convert | None]) -> Convert:
    def convert(values: Any) -> Any:
        if not isinstance(values, list | tuple):
            raise expected(tuple, values)
        if len(values) != len(items):
            raise Mismatch(f"expected {len(items)} items, got {len(values)}")
        return tuple(_each(items, values))

    return convert


def _mapping(parts: tuple[Any, ...], strict: bool, kind: type = dict) -> Convert | None:
    to_key, to_item = [converter(part, strict) for part in parts] or [None, None]
    if not (to_key or to_item or strict):
        return None

    def convert(mapping: Any) -> Any:
        if not isinstance(mapping, dict):
            raise expected(dict, mapping)
        converted = kind()
        for key, item in mapping.items():
            try:
                converted[to_key(key) if to_key else key] = to_item(item) if to_item else item
            except Mismatch as error:
                raise error.under(f"[{key!r:.60}]") from None
        if len(converted) != len(mapping):
            raise Mismatch("two keys convert to the same value, so one would be lost")
        return converted

    return convert


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def _is_record(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or is_model(kind) or _is_named_tuple(kind)


def _typed_dict(hint: Any, strict: bool) -> Convert:
    kind = typing.get_origin(hint) or hint

    # Built at first use, as the type may contain itself.
    @functools.cache
    def fields() -> dict[str, Convert | None]:
        return {name: converter(field, strict) for name, field in hints_of(hint).items()}

    def convert(value: Any) -> Any:
        if not isinstance(value, dict):
            raise expected(kind, value)
        if (reading := unions.trial.get()) is not None:
            reading.makes(value, kind)
        known, converted = fields(), {}
        for key, item in value.items():
            name = snake_case(key) if isinstance(key, str) and key not in known else key
            name = name if name in known and name not in value else key
            try:
                converted[name] = to_item(item) if (to_item := known.get(name)) else item
            except Mismatch as error:
                raise error.under(f".{name}") from None
        if reading is not None:
            reading.matches_fields(converted, known)
        return converted

    return convert


def _record(hint: Any, strict: bool) -> Convert:
    kind = typing.get_origin(hint) or hint

    @functools.lru_cache(maxsize=64)
    def builder(given: tuple[str, ...]) -> Callable[..., Any]:
        return record_builder(hint, given, strict)

    def convert(value: Any) -> Any:
        is_dict = isinstance(value, dict) and not isinstance(value, kind)
        fields = value if is_dict else _as_fields(value, kind, hint is not kind)
        if fields is None:
            return value
        if (reading := unions.trial.get()) is not None:
            reading.makes(value, kind)
            reading.matches_fields(_own_names(kind, fields), _inputs(kind)[0])
        return builder(tuple(fields))(*fields.values())

    if hint is kind:
        convert.record_class = kind  # type: ignore[attr-defined]
    return convert


def _as_fields(value: Any, kind: type, has_arguments: bool) -> dict[str, Any] | None:
    """For anything but a dict. None if it is of that class already."""
    origin = _native.origin_of(value)
    given = origin.decode().split("\0")[1:] if isinstance(origin, bytes) else None
    if isinstance(value, kind):
        # A declared class was built before its type arguments were known.
        if given is None or not has_arguments or type(value) is not kind:
            return None
        return {name: getattr(value, name) for name in field_names(kind)}
    names = _inputs(kind)[0]
    if not isinstance(value, list | tuple) or len(value) != len(names):
        raise expected(kind, value)
    # A record that is a key arrives as a tuple, with its fields in Java's order.
    by_name = given is not None and set(_own_names(kind, given)) == set(names)
    return dict(zip(given if given and by_name else names, value, strict=True))


@functools.lru_cache(maxsize=256)
def _all_names(kind: Any) -> tuple[str, ...]:
    fields = () if _is_named_tuple(kind) else field_names(kind)
    return tuple(dict.fromkeys((*fields, *_inputs(kind)[0])))


def _own_names(kind: Any, given: Iterable[Any]) -> list[str]:
    known = _all_names(kind)
    return [name if name in known else snake_case(str(name)) for name in given]


@functools.lru_cache(maxsize=256)
def _inputs(kind: Any) -> tuple[tuple[str, ...], set[str]]:
    """The names that the constructor takes, and those of them that have no default."""
    if _is_named_tuple(kind):
        return kind._fields, set(kind._fields) - set(kind._field_defaults)
    if is_model(kind):
        return field_names(kind), set()  # pydantic reports what is missing
    taken = hint_forms.signature(kind.__init__).parameters  # `fields` leaves an InitVar out
    listed = dataclasses.fields(kind)
    fields = [
        field
        for field in kind.__dataclass_fields__.values()
        if field.init and (field in listed or field.name in taken)
    ]
    unset = dataclasses.MISSING
    required = {f.name for f in fields if f.default is unset and f.default_factory is unset}
    return tuple(field.name for field in fields), required


def record_builder(hint: Any, given: tuple[str, ...], strict: bool = False) -> Callable[..., Any]:
    """A constructor for the hinted class that takes the fields `given`, in that order."""
    kind = typing.get_origin(hint) or hint
    accepted, required = _inputs(kind)
    known = _all_names(kind)
    names, hints = _own_names(kind, given), hints_of(hint)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise Mismatch("this field is given twice, in two spellings").under(f".{repeated[0]}")
    if is_model(kind):
        steering = [converter(hints.get(name, Any)) for name in names]
        return functools.partial(_validate, kind, given, names, steering)
    if missing := [name for name in accepted if name in required and name not in names]:
        raise Mismatch(f"{kind.__name__} needs this field; got only {list(given)}").under(
            f".{missing[0]}"
        )
    if unknown := [name for name, own in zip(given, names, strict=True) if own not in known]:
        raise Mismatch(f"{kind.__name__} has no such field; it has {list(known)}").under(
            f".{unknown[0]}"
        )
    steering = [converter(hints.get(name, Any), strict) for name in names]
    keyword_only = any(
        getattr(f, "kw_only", 0) for f in getattr(kind, "__dataclass_fields__", {}).values()
    )
    if tuple(names) == accepted[: len(names)] and not keyword_only and not any(steering):
        return kind  # type: ignore[no-any-return]

    def build(*values: Any) -> Any:
        fields = {}
        for name, convert, value in zip(names, steering, values, strict=True):
            try:
                fields[name] = convert(value) if convert else value
            except Mismatch as error:
                raise error.under(f".{name}") from None
        made = kind(**{name: value for name, value in fields.items() if name in accepted})
        for name in fields.keys() - accepted:
            object.__setattr__(made, name, fields[name])
        return made

    return build


def _validate(
    kind: Any,
    given: tuple[str, ...],
    names: list[str],
    steering: list[Convert | None],
    *values: Any,
) -> Any:
    fields, data = kind.model_fields, {}
    for original, name, convert, value in zip(given, names, steering, values, strict=True):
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
