"""Replaces the Java objects in a call's arguments with the plain values that its hints ask for: a
bean with its fields, a URI with its text. The usual converters follow. See Everyday.java."""

from __future__ import annotations

import collections.abc as abc
import datetime as dt
import functools
import io
import typing
from collections.abc import Callable, Iterable
from typing import Any

from packcall import _native
from packcall._convert import hint_forms, java_files, unions
from packcall._convert.binding import parameter_hints, with_converted
from packcall._convert.hints import COLLECTIONS, has_own_name, snake_case
from packcall._convert.mismatch import Convert, Mismatch
from packcall._convert.table_hints import kind_of

_HIDE_FRAMES = True

_VALUES = {str: "str", bytes: "bytes", dt.datetime: "datetime", dt.date: "date", dt.time: "time"}
_MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
_MAX_NESTING = 200


def _part(hint: Any, index: int) -> Any:
    return (*typing.get_args(hint), Any, Any)[index]


class _Wanted:
    """All that a place may hold, by the cases of its hints."""

    def __init__(self, hints: Iterable[Any]) -> None:
        cases = [case for hint in hints for case in hint_forms.cases(hint)]
        pairs = [(typing.get_origin(case) or case, case) for case in cases]
        pairs = [(kind, case) for kind, case in pairs if case is not type(None)]
        # Where any value will do, or a Java class is named, an object is wanted as it is.
        is_open = any(_takes_objects(kind) for kind, _ in pairs)
        self._cases = [] if is_open else pairs
        self._fields: dict[object, _Wanted] = {}
        self.kinds = sorted({word for kind, _ in self._cases if (word := _word_for(kind))})

    @functools.cached_property
    def item(self) -> _Wanted:
        parts = [
            part
            for kind, case in self._cases
            if kind in COLLECTIONS
            for part in typing.get_args(case) or [Any]
        ]
        return _Wanted(part for part in parts if part is not ...)

    @functools.cached_property
    def key(self) -> _Wanted:
        return _Wanted(_part(case, 0) for kind, case in self._cases if kind in _MAPPINGS)

    @functools.cached_property
    def _records(self) -> list[tuple[type, dict[str, Any]]]:
        named = [(kind, case) for kind, case in self._cases if has_own_name(kind)]
        return [(kind, hint_forms.hints_of(case)) for kind, case in named]

    def names(self, java_key: str | None) -> list[str] | None:
        """The fields that are wanted of a bean of that class, or of any; None for all of them."""
        records = [each for each in self._records if unions.likeness(java_key, each[0])]
        if not records and any(kind in _MAPPINGS for kind, _ in self._cases):
            return None
        return [name for _, hints in records or self._records for name in hints]

    def field(self, name: object) -> _Wanted:
        spellings = (name, snake_case(name)) if isinstance(name, str) else ()
        found = [hints[each] for _, hints in self._records for each in spellings if each in hints]
        key = name if found else None  # a map's keys may be without number
        if key not in self._fields:
            values = (_part(case, 1) for kind, case in self._cases if kind in _MAPPINGS)
            self._fields[key] = _Wanted([*found, *values])
        return self._fields[key]

    @property
    def is_text(self) -> bool:
        return any(
            kind is typing.TextIO or issubclass(kind, io.TextIOBase) or case == typing.IO[str]
            for kind, case in self._cases
        )


def _takes_objects(kind: Any) -> bool:
    if not isinstance(kind, type):
        return hint_forms.form_name(kind) != "Literal" and kind is not typing.Literal
    return kind in (Any, object, hint_forms.Unresolved) or type(kind).__name__ == "_JClass"


def _word_for(kind: Any) -> str | None:
    if not isinstance(kind, type):
        return None
    if kind in COLLECTIONS or kind_of(kind):
        return "items"
    if kind in _MAPPINGS or has_own_name(kind):
        return "fields"
    return "file" if issubclass(kind, io.IOBase | typing.IO) else _VALUES.get(kind)


def _localize(peer: Any, wanted: _Wanted, enclosing: list[Any], value: Any) -> Any:
    """Lists and dicts are changed in place, so that they are still known as records."""
    if not wanted.kinds:
        return value
    if peer.holds(value):
        if len(enclosing) > _MAX_NESTING:
            raise Mismatch(f"values may nest {_MAX_NESTING} deep at most; flatten this one")
        inside = [*enclosing, value]
        value, enclosing = _fetch(peer, wanted, enclosing, value), inside
    if isinstance(value, list) and wanted.item.kinds:
        for index, item in enumerate(value):
            try:
                value[index] = _localize(peer, wanted.item, enclosing, item)
            except Mismatch as error:
                raise error.under(f"[{index}]") from None
    elif type(value) is set and set(wanted.item.kinds) <= set(_VALUES.values()):
        return {_localize(peer, wanted.item, enclosing, item) for item in value}
    elif type(value) is set:  # fields make a dict, which no set can hold
        return _localize(peer, wanted, enclosing, list(value))
    elif isinstance(value, dict):
        _localize_entries(peer, wanted, enclosing, value)
    return value


def _localize_entries(peer: Any, wanted: _Wanted, enclosing: list[Any], entries: Any) -> None:
    given = list(entries.items())
    entries.clear()
    for key, item in given:
        try:
            own = (
                key if "fields" in wanted.key.kinds else _localize(peer, wanted.key, enclosing, key)
            )
            entries[own] = _localize(peer, wanted.field(key), enclosing, item)
        except Mismatch as error:
            raise error.under(f".{key}") from None
    if len(entries) != len(given):
        raise Mismatch("two keys convert to the same value, so one would be lost")


def _fetch(peer: Any, wanted: _Wanted, enclosing: list[Any], value: Any) -> Any:
    answer = peer.call_java("asHinted", value, wanted.kinds, wanted.names(None), enclosing)
    form, made = answer or ("value", value)
    if form == "refusal":
        raise Mismatch(made)
    if form == "file":
        return java_files.open_stream(peer, value, made, wanted.is_text)
    if form == "fields":
        key, fields = made
        names = wanted.names(key)
        own = {n: v for n, v in fields.items() if names is None or {n, snake_case(n)} & {*names}}
        return own if names is None else unions.labelled(own, key)
    return made


def _converter(hint: Any, _is_optional: bool) -> Convert | None:
    wanted = _Wanted([hint])
    return (lambda value: _localize(_native.caller(), wanted, [], value)) if wanted.kinds else None


def localizing(function: Any, adapted: Callable[..., Any]) -> Any:
    """`adapted`, behind whatever the hints of `function` ask of Java objects."""
    return with_converted(adapted, parameter_hints(function, _converter))
