"""Measured rows, their targets, and the JSON that holds them. Every sample is a cost."""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

NANOSECONDS = {"ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}
UNITS = (*NANOSECONDS, "B")


@dataclass(frozen=True)
class Target:
    """A bound on the subject's median, by exactly one of `faster`, `within` and `under`.

    `faster` and `within` compare it with the lowest median among `against`; `under` is in the
    row's unit.
    """

    against: tuple[str, ...] = ()
    faster: float | None = None
    within: float | None = None
    under: float | None = None
    subject: str = "packcall"

    def __post_init__(self) -> None:
        if [self.faster, self.within, self.under].count(None) != 2:
            raise ValueError("a target takes exactly one of faster, within and under")
        if bool(self.against) == (self.under is not None):
            raise ValueError("faster and within need `against`, and under takes none")


@dataclass(frozen=True)
class Verdict:
    """How a target came out: a ratio to `rival`, or for `under` the median itself."""

    value: float
    met: bool
    rival: str | None = None


@dataclass
class Row:
    """One piece of work, with every contender's samples from one run."""

    id: str
    work: str
    unit: str
    samples: dict[str, list[float]]
    not_run: dict[str, str] = field(default_factory=dict)
    targets: tuple[Target, ...] = ()
    note: str = ""
    forms: dict[str, str] = field(default_factory=dict)
    charted: bool = False
    group: str = ""  # what --only takes to measure this row again
    run: dict[str, str] = field(default_factory=dict)  # date, hardware and versions

    def __post_init__(self) -> None:
        if self.unit not in UNITS:
            raise ValueError(f"row {self.id}: the unit {self.unit!r} is not one of {UNITS}")
        for name, samples in self.samples.items():
            if not samples or not all(math.isfinite(cost) and cost >= 0 for cost in samples):
                raise ValueError(f"row {self.id}: {name} needs samples that are finite costs")

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Row:
        """Reads a row as a suite prints it or as `save` wrote it."""
        targets = tuple(
            Target(**{**target, "against": tuple(target.get("against", ()))})
            for target in fields.get("targets", ())
        )
        return cls(**{**fields, "targets": targets})

    def median(self, name: str) -> float:
        """Gives a contender's median."""
        return statistics.median(self.samples[name])

    def quartiles(self, name: str) -> tuple[float, float]:
        """Gives the bounds of the middle half of a contender's samples."""
        samples = self.samples[name]
        if len(samples) == 1:
            return samples[0], samples[0]
        low, _, high = statistics.quantiles(samples, method="inclusive")
        return low, high

    def ranking(self) -> list[str]:
        """Gives the contenders, cheapest first."""
        return sorted(self.samples, key=self.median)

    def judge(self, target: Target) -> Verdict | None:
        """Gives None if the subject, or all that it is compared with, did not run."""
        if target.subject not in self.samples:
            return None
        cost = self.median(target.subject)
        if target.under is not None:
            return Verdict(cost, cost <= target.under)
        rival = min(filter(self.samples.get, target.against), key=self.median, default=None)
        if rival is None:
            return None
        if target.faster is not None:
            speedup = self.median(rival) / cost
            return Verdict(speedup, speedup >= target.faster, rival)
        assert target.within is not None
        ratio = cost / self.median(rival)
        return Verdict(ratio, ratio <= target.within, rival)


def merge(earlier: Iterable[Row], fresh: list[Row], order: list[str]) -> list[Row]:
    """Replaces whole groups of rows, so that no ratio mixes two runs; `order` lists the groups."""
    replaced = {row.group for row in fresh}
    kept = [row for row in earlier if row.group in order and row.group not in replaced]
    return sorted([*kept, *fresh], key=lambda row: order.index(row.group))


def load(path: Path) -> list[Row]:
    """Reads saved rows; there are none if the file is missing."""
    if not path.exists():
        return []
    return [Row.from_json(row) for row in json.loads(path.read_text(encoding="utf-8-sig"))]


def save(rows: list[Row], path: Path) -> None:
    """Writes a JSON array with one row a line, so that a change to one row is one line."""
    lines = ",\n".join(json.dumps(asdict(row)) for row in rows)
    path.write_text(f"[\n{lines}\n]\n", encoding="utf-8")
