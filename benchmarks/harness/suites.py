"""Suites: scripts in benchmarks/suites that measure by themselves and print rows as JSON."""

import json
import subprocess
import sys
from pathlib import Path

from harness.paths import BENCHMARKS, ROOT
from harness.results import Row


class SuiteError(Exception):
    """A suite failed, or printed something other than rows."""


def find() -> dict[str, Path]:
    """Gives each suite's script by its name."""
    return {path.stem: path for path in sorted((BENCHMARKS / "suites").glob("[!_]*.py"))}


def run(script: Path, quick: bool) -> list[Row]:
    """Runs a suite and reads its rows."""
    command = [sys.executable, str(script), *(["--quick"] if quick else [])]
    try:
        done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, timeout=1800)
    except subprocess.TimeoutExpired as error:
        raise SuiteError(f"{script.name} did not end in {error.timeout:.0f} s") from error
    if done.returncode:
        raise SuiteError(f"{script.name} ended with status {done.returncode}")
    rows = []
    for line in filter(str.strip, done.stdout.splitlines()):
        try:
            rows.append(Row.from_json(json.loads(line)))
        except (ValueError, TypeError, AttributeError) as error:
            raise SuiteError(
                f"{script.name} printed {line[:80]!r}, which is not a row ({error}); "
                "anything else belongs on stderr"
            ) from error
    if not rows:
        raise SuiteError(f"{script.name} printed no row")
    return rows
