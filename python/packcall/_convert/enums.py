"""Finds the member of a Python enum that a value from Java stands for."""

from __future__ import annotations

import enum
import functools
import operator
from typing import Any

from packcall._convert.mismatch import Mismatch


def enum_member(kind: type[enum.Enum], value: Any, is_name: bool) -> enum.Enum:
    """`is_name`: the value was a Java enum, so a name in any letter case comes before a value."""
    if isinstance(value, kind):
        return value
    members = kind.__members__
    alike = set()
    if isinstance(value, str):
        if value in members:
            # Java sees a str enum's member as its value, and may be handing that back.
            other = kind._value2member_map_.get(value, members[value])
            if other is not members[value] and issubclass(kind, str) and not is_name:
                raise Mismatch(
                    f"{value!r} is a name in {kind.__name__}, and the value of {other.name}; "
                    "pass a Java enum"
                )
            return members[value]
        alike = {name for name in members if name.lower() == value.lower()}
        if issubclass(kind, enum.Flag) and members.keys() >= set(names := value.split("|")):
            return functools.reduce(operator.or_, map(members.__getitem__, names))
    if not (alike and is_name):
        try:
            member = kind(value)
            if isinstance(value, bool) == isinstance(member.value, bool):
                return member
        except ValueError:
            pass
    if len({members[name].name for name in alike}) != 1:
        raise Mismatch(f"{value!r:.60} is not a {kind.__name__}; use one of {', '.join(members)}")
    return members[alike.pop()]
