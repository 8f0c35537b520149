"""Chooses the case of a union: by the Java type's name, else by fit, and never by order."""

from __future__ import annotations

import contextvars
import functools
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from packcall import _native
from packcall._convert.mismatch import Convert, Mismatch
from packcall._convert.typed import type_key_of
from packcall._core.errors import type_name

_HIDE_FRAMES = True
_GUARDED = True

_SAME_KEY = 1000  # more than any two names have parts in common


class _Labelled:
    key: str


class _Fields(_Labelled, dict[str, Any]):
    pass


class _Name(_Labelled, str):
    pass


def labelled(value: Any, key: str) -> Any:
    """A record's fields or a member's name, with the type key that a message would have given."""
    made = _Name(value) if isinstance(value, str) else _Fields(value)
    made.key = key
    return made


def java_key(value: Any) -> str | None:
    """The type key of the record or enum that `value` was, while its call lasts."""
    if isinstance(value, _Labelled):
        return value.key
    origin = _native.origin_of(value)
    return origin.partition(b"\0")[0].decode() if isinstance(origin, bytes) else origin


@functools.lru_cache(maxsize=1024)
def likeness(key: str | None, kind: type) -> int:
    """How many trailing parts a Java name shares with a class's name or key; 0 for none."""
    if key is None or key == type_key_of(kind):
        return _SAME_KEY if key else 0
    java = re.split(r"[.$]", key)[::-1]

    def shared(name: str) -> int:
        own = name.partition("[")[0].split(".")[::-1]  # pydantic's are named as in Box[Item]
        same = [a == b for a, b in zip(java, own, strict=False)]
        return [*same, False].index(False)

    return max(shared(type_key_of(kind)), shared(type_name(kind)))


class Reading:
    """What one case made of a value, and the evidence for it. Parts are known by their `id`."""

    def __init__(self) -> None:
        self.result: Any = None
        self.failure: Exception | None = None
        self.classes: dict[int, type] = {}
        self.likeness: dict[int, int] = {}
        self.renames_record = False
        self.has_unknown_fields = self.lacks_fields = self.is_unchecked = False

    def makes(self, value: Any, kind: type) -> None:
        self.likeness[id(value)] = likeness(java_key(value), kind)
        if not issubclass(kind, dict):  # a TypedDict leaves no trace
            self.classes[id(value)] = kind
            is_record = not isinstance(value, str) and java_key(value) is not None
            self.renames_record |= is_record and not self.likeness[id(value)]

    def matches_fields(self, given: Iterable[Any], known: Iterable[Any]) -> None:
        given, known = set(given), set(known)
        self.has_unknown_fields |= bool(given - known)
        self.lacks_fields |= bool(known - given)

    def include(self, inner: Reading) -> None:
        for name, evidence in vars(inner).items():
            if name not in ("result", "failure"):
                setattr(self, name, getattr(self, name) | evidence)


trial: contextvars.ContextVar[Reading | None] = contextvars.ContextVar("trial", default=None)
"""Where converters put their evidence while a case is being tried."""


def _read(convert: Convert | None, value: Any) -> Reading:
    reading = Reading()
    token = trial.set(reading)
    try:
        reading.result = convert(value) if convert else value
    except Exception as failure:  # a constructor may refuse with any exception
        reading.failure = failure
    finally:
        trial.reset(token)
    return reading


def _best(readings: list[Reading], rank: Callable[[Reading], Any]) -> list[Reading]:
    top = max(map(rank, readings), default=None)
    return [each for each in readings if rank(each) == top]


def _exactness(reading: Reading) -> tuple[bool, bool]:
    return not reading.has_unknown_fields, not reading.lacks_fields


def choose(value: Any, converters: Sequence[Convert | None]) -> Any:
    """Tries every case. One with no converter, such as `Any`, takes what would be in doubt."""
    readings = [_read(convert, value) for convert in converters]
    # A part that one case knows by name is not for another to take, even if the first fails.
    fitting = [
        each
        for each in readings
        if each.failure is None
        and all(
            other.likeness.get(part, 0) <= own
            for part, own in each.likeness.items()
            for other in readings
        )
    ]
    if not fitting:
        raise _failure(readings)
    fitting = _best(fitting, lambda each: (not each.is_unchecked, sum(each.likeness.values())))
    typed = _best([each for each in fitting if each.likeness], _exactness)
    plain = [each for each in fitting if not each.likeness]
    if plain and (None in converters or not any(each.renames_record for each in typed)):
        typed = []
    elif plain or any(each.classes != typed[0].classes for each in typed):
        raise _doubt(value, typed + plain)
    # What is left differs only in containers and dtypes; the least changed is taken.
    chosen = max(typed or plain, key=lambda each: _nearness(each.result, value))
    if (outer := trial.get()) is not None:
        outer.include(chosen)
    return chosen.result


def _nearness(result: Any, value: Any) -> tuple[Any, ...]:
    dtype: tuple[Any, ...] = ()
    if type(result).__module__ == "numpy" and result is not value:
        own = sys.modules["numpy"].asarray(value).dtype
        dtype = (result.dtype.kind == own.kind, result.dtype.itemsize, result.dtype.kind)
    return result is value, type(result) is type(value), dtype


def _failure(readings: list[Reading]) -> Exception:
    failed = [each for each in readings if each.failure is not None]
    failures = [each.failure for each in _best(failed, lambda each: any(each.likeness.values()))]
    raised = [each for each in failures if not isinstance(each, Mismatch)]
    if raised or len(failures) == 1:
        return (raised or failures)[0]  # type: ignore[return-value]
    return Mismatch(", or ".join(map(str, failures)) or "no case of the union fits all of it")


def _doubt(value: Any, readings: list[Reading]) -> Mismatch:
    names = dict.fromkeys(
        " and ".join(dict.fromkeys(kind.__name__ for kind in each.classes.values()))
        or type(each.result).__name__
        for each in readings
    )
    return Mismatch(
        f"this {java_key(value) or type(value).__name__} could be {' or '.join(names)}; pass a "
        "record or enum with the class's name or @TypeKey, or narrow the hint"
    )
