"""Measures packcall beside its peers, and writes the results, the tables and the chart."""

import argparse
import sys
import time
from dataclasses import replace

from harness import chart, machine, measure, results, subjects, suites, tables
from harness.paths import BENCHMARKS, BUILD, ROOT
from harness.results import Row
from harness.rows import PLANS

_PLANS = {plan.id: plan for plan in PLANS}
_SUITES = suites.find()
_GROUPS = [*_PLANS, *_SUITES]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=_GROUPS,
        metavar="ROW",
        help=f"measure these again, and keep the other results: {', '.join(_GROUPS)}",
    )
    parser.add_argument(
        "--subjects",
        nargs="+",
        type=str.lower,
        choices=subjects.FAMILIES,
        help="run only these contenders, and publish nothing",
    )
    parser.add_argument(
        "--quick", action="store_true", help="only show that everything works, and publish nothing"
    )
    return parser.parse_args()


def _publish(fresh: list[Row]) -> None:
    saved = BENCHMARKS / "results.json"
    rows = results.merge(results.load(saved), fresh, _GROUPS)
    results.save(rows, saved)
    saved.with_suffix(".md").write_text(tables.render(rows), encoding="utf-8")
    (ROOT / "docs" / "benchmarks.svg").write_text(chart.render(rows), encoding="utf-8")


def _has_failed(row: Row) -> bool:
    """A peer may be impossible to install; packcall may not, and nobody may be wrong."""
    return any(
        reason == measure.FAILED or name.startswith("packcall")
        for name, reason in row.not_run.items()
    )


def main() -> int:
    """Gives the exit status: 1 if anything failed. A missed target is a result, not a failure."""
    arguments = _parse_arguments()
    # Suites choose their own contenders, so --subjects runs one only if it is named.
    groups = dict.fromkeys(arguments.only or (_PLANS if arguments.subjects else _GROUPS))
    families = arguments.subjects or subjects.FAMILIES
    BUILD.mkdir(exist_ok=True)
    run = machine.describe()
    measured: list[Row] = []
    failed = []
    for group in groups:
        start = time.monotonic()
        try:
            if group in _PLANS:
                rows = [measure.measure(_PLANS[group], families, arguments.quick)]
            else:
                rows = suites.run(_SUITES[group], arguments.quick)
        except suites.SuiteError as error:
            print(error, file=sys.stderr)
            failed.append(group)
            continue
        rows = [replace(row, group=group, run=run) for row in rows]
        for row in rows:
            print(f"\n{row.id}: {row.work} ({time.monotonic() - start:.0f} s)")
            print(tables.figures(row), flush=True)
        measured += rows
        results.save(measured, BUILD / "last-run.json")
        if group in _PLANS and _has_failed(rows[0]):
            failed.append(group)
        elif not (arguments.quick or arguments.subjects):
            _publish(rows)  # at once, so that an interrupted run keeps its finished rows
    print(f"\n{tables.targets(measured)}")
    if failed:
        print(f"\nFailed, and not published: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
