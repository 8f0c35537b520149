"""The error for a value from Java that does not fit its hint."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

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


def expected(wanted: object, value: object) -> Mismatch:
    name = getattr(wanted, "__name__", wanted)
    return Mismatch(f"expected {name}, got {'None' if value is None else type(value).__name__}")
