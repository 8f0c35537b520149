"""The converters that come with packcall; StandardConverters.java is the other half."""

from __future__ import annotations

import contextlib
import datetime as dt
import enum
import functools
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any

from packcall._core.device import Device
from packcall._core.errors import type_name
from packcall._core.import_hooks import when_imported

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)
_MICROSECOND = dt.timedelta(microseconds=1)
_SECOND = dt.timedelta(seconds=1)
_MAX_OFFSET = dt.timedelta(hours=18)

_stand_ins: dict[tuple[str, int], dt.timezone] = {}
_java_zones: dict[int, str] = {}  # by a stand-in's id, since equal offsets make equal timezones


def _encode_int(number: int) -> tuple[str, bytes]:
    return "java.math.BigInteger", number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True)


def _encode_decimal(number: Decimal) -> Any:
    # BigDecimal has no NaN or infinity.
    return ("java.math.BigDecimal", str(number)) if number.is_finite() else NotImplemented


def _clock(value: dt.time | dt.datetime) -> list[int]:
    return [value.hour, value.minute, value.second, value.microsecond]


def _seconds(offset: dt.timedelta) -> int | None:
    """None for an offset that Java cannot hold."""
    return None if offset.microseconds or abs(offset) > _MAX_OFFSET else offset // _SECOND


def _encode_datetime(value: dt.datetime) -> Any:
    offset = value.utcoffset()
    if offset is None:
        return "java.time.LocalDateTime", [value.year, value.month, value.day, *_clock(value)]
    microseconds, seconds = (value - _EPOCH) // _MICROSECOND, _seconds(offset)
    if value.tzinfo is dt.timezone.utc or seconds is None:
        return "java.time.Instant", microseconds
    if zone := getattr(value.tzinfo, "key", None) or _java_zones.get(id(value.tzinfo)):
        return "java.time.ZonedDateTime", [microseconds, zone, seconds]
    return "java.time.OffsetDateTime", [microseconds, seconds]


def _encode_time(value: dt.time) -> Any:
    if (offset := value.utcoffset()) is None:
        return "java.time.LocalTime", _clock(value)
    seconds = _seconds(offset)
    return (
        NotImplemented if seconds is None else ("java.time.OffsetTime", [*_clock(value), seconds])
    )


def _offset(seconds: int) -> dt.timezone:
    # Named, so that a zero offset is not taken for an Instant on the way back.
    return dt.timezone(seconds * _SECOND, *(["+00:00"] if seconds == 0 else []))


def _at(microseconds: int, zone: dt.timezone) -> dt.datetime:
    """Not by way of UTC, where the first and last hours of Python's years may not fit."""
    return _EPOCH.replace(tzinfo=zone) + (microseconds * _MICROSECOND + zone.utcoffset(None))


@functools.cache
def _region(name: str) -> dt.tzinfo | None:
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return None


def _stand_in(name: str, seconds: int) -> dt.timezone:
    """A fixed offset for a zone that Python lacks. It goes back to Java as that zone."""
    zone = _stand_ins.setdefault((name, seconds), _offset(seconds))
    _java_zones[id(zone)] = name
    return zone


def _decode_zoned(payload: list[Any]) -> dt.datetime:
    microseconds, name, *offset = payload  # JSON from release 0.1.0 has no offset
    if (region := _region(name)) is not None:
        with contextlib.suppress(OverflowError):
            return _at(microseconds, dt.timezone.utc).astimezone(region)
    return _at(microseconds, _stand_in(name, offset[0] if offset else 0))


def _encode_enum(member: enum.Enum) -> Any:
    # An enum that is also an int or a str counts as that, unless Java asks for an enum.
    plain = member.value if isinstance(member, int | float | str) else member.name
    key = vars(type(member)).get("__type_key__") or type_name(type(member))
    return NotImplemented if plain is None else ("java.lang.Enum", [member.name or "", plain, key])


def _decode_enum(payload: list[str]) -> Any:
    from packcall._convert.enums import enum_member
    from packcall._convert.typed import class_for

    type_key, name = payload
    kind = class_for(type_key)
    return enum_member(kind, name, True) if kind and issubclass(kind, enum.Enum) else name


def _decode_uuid(text: str) -> Any:
    import uuid

    return uuid.UUID(text)


def _decode_table(payload: list[Any]) -> Any:
    from packcall._convert.arrow import read_table

    return read_table(payload)


def _encode_uuid(value: Any) -> tuple[str, str]:
    return "java.util.UUID", str(value)


ENCODERS: dict[type, Callable[[Any], Any]] = {
    int: _encode_int,
    Decimal: _encode_decimal,
    dt.datetime: _encode_datetime,
    dt.date: lambda day: ("java.time.LocalDate", [day.year, day.month, day.day]),
    dt.time: _encode_time,
    dt.timedelta: lambda t: ("java.time.Duration", [t.days, t.seconds, t.microseconds]),
    PurePath: lambda path: ("java.nio.file.Path", str(path)),
    Device: lambda device: ("org.packcall.Device", [device.deviceType, device.deviceId]),
    enum.Enum: _encode_enum,
}
when_imported("uuid", lambda uuid: ENCODERS.update({uuid.UUID: _encode_uuid}))

DECODERS: dict[str, Callable[[Any], Any]] = {
    "java.math.BigInteger": lambda data: int.from_bytes(data, "big", signed=True),
    "java.math.BigDecimal": Decimal,
    "java.time.Instant": lambda microseconds: _at(microseconds, dt.timezone.utc),
    "java.time.OffsetDateTime": lambda p: _at(p[0], _offset(p[1])),
    "java.time.ZonedDateTime": _decode_zoned,
    "java.time.LocalDateTime": lambda p: dt.datetime(*p),
    "java.time.LocalDate": lambda p: dt.date(*p),
    "java.time.LocalTime": lambda p: dt.time(*p),
    "java.time.OffsetTime": lambda p: dt.time(*p[:4]).replace(tzinfo=_offset(p[4])),
    "java.time.Duration": lambda p: dt.timedelta(*p),
    "java.nio.file.Path": Path,
    "java.util.UUID": _decode_uuid,
    "java.lang.Enum": _decode_enum,
    "org.packcall.Device": lambda p: Device(*p),
    "org.packcall.Table": _decode_table,
}
