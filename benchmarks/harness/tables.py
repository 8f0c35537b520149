"""Renders rows as the Markdown tables of results.md."""

import math
import re
from collections.abc import Iterable

from harness.results import NANOSECONDS, Row, Target

_HEADING = "# Results\n\n`make bench` writes this page, by [this method](../docs/performance.md)."


def quantity(value: float, unit: str) -> str:
    """Gives three significant digits, in the time unit that suits the value."""
    if unit in NANOSECONDS and value > 0:
        nanoseconds = float(f"{value * NANOSECONDS[unit]:.3g}")
        unit = next((u for u in reversed(NANOSECONDS) if nanoseconds >= NANOSECONDS[u]), "ns")
        value = nanoseconds / NANOSECONDS[unit]
    return f"{float(f'{value:.3g}'):,.10g} {unit.replace('us', 'µs')}"


def _ratio(value: float, target: Target) -> str:
    """Rounds against the subject, so that a near miss never prints as the bound itself."""
    against_subject = math.floor if target.faster is not None else math.ceil
    return f"{against_subject(round(value * 100, 6)) / 100:,.2f}x"


def _table(header: tuple[str, ...], lines: Iterable[tuple[str, ...]]) -> str:
    def cell(text: str) -> str:
        return re.sub(r"([|<\\])", r"\\\1", " ".join(text.split()))

    every = [header, ("---",) * len(header), *lines]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in every)


def _target_cells(row: Row, target: Target) -> tuple[str, str, str]:
    verdict = row.judge(target)
    rivals = [name for name in target.against if name in row.samples or name in row.not_run]
    if len(rivals) > 1:
        rival = f"the fastest of {len(rivals)}" + (f" ({verdict.rival})" if verdict else "")
    else:
        rival = " or ".join(rivals or target.against[:1])
    if target.under is not None:
        goal = f"at most {quantity(target.under, row.unit)}"
    elif target.within is not None:
        goal = f"at most {target.within:g}x the cost of {rival}"
    elif target.faster == 1:
        goal = f"ahead of {rival}"
    else:
        goal = f"{target.faster:g}x as fast as {rival}"
    if target.subject != "packcall":
        goal = f"{target.subject}: {goal}"
    if verdict is None:
        return goal, "", "not measured"
    value = _ratio(verdict.value, target) if verdict.rival else quantity(verdict.value, row.unit)
    return goal, value, "met" if verdict.met else "**missed**"


def targets(rows: list[Row]) -> str:
    """Gives a table of every target, met or missed."""
    lines = [
        (row.work if index == 0 else "", *_target_cells(row, target))
        for row in rows
        for index, target in enumerate(row.targets)
    ]
    return _table(("work", "target", "measured", "outcome"), lines)


def figures(row: Row) -> str:
    """Gives a table of a row's contenders, cheapest first, with their spread."""
    lines = []
    for name in row.ranking():
        spread = " to ".join(quantity(bound, row.unit) for bound in row.quartiles(name))
        median = quantity(row.median(name), row.unit)
        lines.append((name, median, spread, str(len(row.samples[name])), row.forms.get(name, "")))
    lines += [(name, "not run", "", "", reason) for name, reason in row.not_run.items()]
    return _table(("contender", "median", "middle half", "samples", "form or remark"), lines)


def _runs(rows: list[Row]) -> list[str]:
    runs: dict[str, list[str]] = {}
    for row in rows:
        runs.setdefault("{date} on {hardware}, with {software}".format(**row.run), []).append(
            row.id
        )
    if len(runs) == 1:
        return [f"Measured {run}." for run in runs]
    return [f"Measured {run}: `{'`, `'.join(ids)}`." for run, ids in runs.items()]


def render(rows: list[Row]) -> str:
    """Gives the whole page."""
    parts = [_HEADING, *_runs(rows), "## Targets", targets(rows), "## Figures"]
    for row in rows:
        parts += [f"### {row.work}", figures(row), f"{row.note} (`--only {row.group}`)".strip()]
    return "\n\n".join(parts) + "\n"
