"""Bounds on what a model may ask for, so that a bad file is refused before it costs much."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ._errors import NnefError, brief

MAX_TEXT_BYTES = 64 << 20
MAX_ARCHIVE_BYTES = 8 << 30
MAX_ARCHIVE_ENTRIES = 200_000
MAX_NESTING = 64
MAX_FRAGMENT_DEPTH = 50
MAX_RANK = 16
MAX_ELEMENTS = 1 << 31


def checked_shape(extents: Iterable[int]) -> tuple[int, ...]:
    """Return `extents` as a shape, or raise if no tensor may have it."""
    shape = tuple(extents)
    if len(shape) > MAX_RANK:
        raise NnefError(f"a tensor of {len(shape)} axes is past the limit of {MAX_RANK}")
    if any(extent < 0 for extent in shape):
        raise NnefError(f"the shape {brief(list(shape))} has a negative extent")
    if math.prod(extent or 1 for extent in shape) > MAX_ELEMENTS:
        raise NnefError(f"the shape {list(shape)} is past the limit of {MAX_ELEMENTS:,} elements")
    return shape


class Allowance:
    """The work that expanding a graph's expressions and fragments may still do."""

    def __init__(self) -> None:
        self._steps = 200_000
        self.expression_depth = 0
        self.fragment_depth = 0

    def grant(self, steps: int) -> None:
        """Allow more steps, so that the bound grows with the size of the job."""
        self._steps += steps

    def spend(self, steps: int) -> None:
        """Use up steps, and raise once none is left."""
        self._steps -= steps
        if self._steps < 0:
            raise NnefError(
                "the graph expands to far more than its text holds: look for a huge array, "
                "or for a fragment that calls itself more than once"
            )

    def spend_on(self, value: object, depth: int = 0) -> None:
        """Charge for each item of a nested value, whose lists may be shared many times over."""
        if isinstance(value, (list, tuple)):
            if depth > MAX_NESTING:
                raise NnefError(f"an array is nested past the limit of {MAX_NESTING} levels")
            self.spend(len(value))
            for item in value:
                self.spend_on(item, depth + 1)
        elif isinstance(value, str):
            self.spend(len(value) // 16)
