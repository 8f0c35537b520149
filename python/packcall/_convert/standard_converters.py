"""The converters that come with packcall; StandardConverters.java is the other half."""

from __future__ import annotations

import datetime as dt
import enum
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any

from packcall._core.device import Device
from packcall._core.import_hooks import when_imported

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)
_MICROSECOND = dt.timedelta(microseconds=1)


def _encode_int(number: int) -> tuple[str, bytes]:
    return "java.math.BigInteger", number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True)


def _encode_decimal(number: Decimal) -> Any:
    # BigDecimal has no NaN or infinity.
    return ("java.math.BigDecimal", str(number)) if number.is_finite() else NotImplemented


def _clock(value: dt.time | dt.datetime) -> list[int]:
    return [value.hour, value.minute, value.second, value.microsecond]


def _encode_datetime(value: dt.datetime) -> tuple[str, Any]:
    offset = value.utcoffset()
    if offset is None:
        return "java.time.LocalDateTime", [value.year, value.month, value.day, *_clock(value)]
    microseconds = (value - _EPOCH) // _MICROSECOND
    if value.tzinfo is dt.timezone.utc:
        return "java.time.Instant", microseconds
    if zone := getattr(value.tzinfo, "key", None):
        return "java.time.ZonedDateTime", [microseconds, zone]
    return "java.time.OffsetDateTime", [microseconds, int(offset.total_seconds())]


def _encode_time(value: dt.time) -> tuple[str, Any]:
    if (offset := value.utcoffset()) is None:
        return "java.time.LocalTime", _clock(value)
    return "java.time.OffsetTime", [*_clock(value), int(offset.total_seconds())]


def _zone(zone: str | int) -> dt.tzinfo:
    if isinstance(zone, int):
        # Named, so that a zero offset is not taken for an Instant on the way back.
        return dt.timezone(dt.timedelta(seconds=zone), *(["+00:00"] if zone == 0 else []))
    import zoneinfo

    return zoneinfo.ZoneInfo(zone)


def _instant(microseconds: int) -> dt.datetime:
    return _EPOCH + microseconds * _MICROSECOND


def _encode_enum(member: enum.Enum) -> Any:
    # An enum that is also an int or a str counts as that, unless Java asks for an enum.
    plain = member.value if isinstance(member, int | float | str) else member.name
    return NotImplemented if plain is None else ("java.lang.Enum", [member.name or "", plain])


def _decode_enum(payload: list[str]) -> Any:
    from packcall._convert.hints import enum_member
    from packcall._convert.typed import class_for

    type_key, name = payload
    kind = class_for(type_key)
    return enum_member(kind, name) if kind and issubclass(kind, enum.Enum) else name


def _decode_uuid(text: str) -> Any:
    import uuid

    return uuid.UUID(text)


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
    "java.time.Instant": _instant,
    "java.time.OffsetDateTime": lambda p: _instant(p[0]).astimezone(_zone(p[1])),
    "java.time.ZonedDateTime": lambda p: _instant(p[0]).astimezone(_zone(p[1])),
    "java.time.LocalDateTime": lambda p: dt.datetime(*p),
    "java.time.LocalDate": lambda p: dt.date(*p),
    "java.time.LocalTime": lambda p: dt.time(*p),
    "java.time.OffsetTime": lambda p: dt.time(*p[:4]).replace(tzinfo=_zone(p[4])),
    "java.time.Duration": lambda p: dt.timedelta(*p),
    "java.nio.file.Path": Path,
    "java.util.UUID": _decode_uuid,
    "java.lang.Enum": _decode_enum,
    "org.packcall.Device": lambda p: Device(*p),
}
