"""Runs pytest inside a JVM, and gives JUnit the outcome of each case."""

from __future__ import annotations

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from packcall.testing._isolation import SavedRegistry

_PLUGIN = "packcall.testing.plugin"

# File descriptors and signals belong to the JVM, whose build tool reads its results from them.
_OPTIONS = ("--capture=sys", "-p", "no:faulthandler", "--color=no")

# packcall, and on a second run every plugin, is imported before pytest could rewrite it.
_EXPECTED_WARNING = "-Wignore::pytest.PytestAssertRewriteWarning"


@dataclass
class Case:
    """PytestCases.Case in Java."""

    file: str
    name: str
    path: str
    line: int
    outcome: str = "passed"
    report: str = ""
    output: str = ""


class _Recorder:
    def __init__(self) -> None:
        self.cases: dict[str, Case] = {}
        self._root = Path()

    def pytest_configure(self, config: pytest.Config) -> None:
        self._root = config.rootpath

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._note(report, 0)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        case = self._note(report, report.location[1] or 0)
        case.output = "".join(f"--- {title}\n{text}\n" for title, text in report.sections)

    def _note(self, report: pytest.CollectReport | pytest.TestReport, line: int) -> Case:
        file, _, name = report.nodeid.partition("::")
        new = Case(file or ".", name or "collection", str(self._root / file), line + 1)
        case = self.cases.setdefault(report.nodeid, new)
        if report.failed:
            earlier = f"{case.report}\n\n" if case.outcome == "failed" else ""
            case.outcome, case.report = "failed", earlier + report.longreprtext
        # A subtest's report has a context, and its case goes on after a skip.
        elif report.skipped and case.outcome != "failed" and not hasattr(report, "context"):
            case.outcome = "skipped"
            expected = f"xfail: {getattr(report, 'wasxfail', '')}"
            case.report = report.longrepr[2] if isinstance(report.longrepr, tuple) else expected
        return case


@contextlib.contextmanager
def _test_modules_forgotten(folder: Path) -> Iterator[None]:
    """The interpreter outlives the run, and the next may have test modules of the same names."""
    path, modules = list(sys.path), set(sys.modules)
    try:
        yield
    finally:
        sys.path[:] = path
        for name in set(sys.modules) - modules:
            file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or os.devnull)
            is_inside = file.is_relative_to(folder) and "site-packages" not in file.parts
            if is_inside or file.name == "conftest.py":
                del sys.modules[name]


def _has_entry_point() -> bool:
    from importlib.metadata import entry_points

    if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        return False
    return any(entry.module == _PLUGIN for entry in entry_points(group="pytest11"))


def run(tests: Path, arguments: list[str]) -> list[Case]:
    """Raises RuntimeError, with pytest's output, if the run fails and no case shows it."""
    recorder, output, saved = _Recorder(), io.StringIO(), SavedRegistry()
    options = [*_OPTIONS, "--continue-on-collection-errors"]
    options += () if _has_entry_point() else ("-p", _PLUGIN)
    try:
        with (
            _test_modules_forgotten(tests if tests.is_dir() else tests.parent),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(output),
        ):
            command = [*options, *arguments, _EXPECTED_WARNING, str(tests)]
            status = pytest.main(command, plugins=[recorder])
    finally:
        saved.restore()
    cases = list(recorder.cases.values())
    if status == pytest.ExitCode.NO_TESTS_COLLECTED and not cases:
        raise RuntimeError(f"pytest found no tests in {tests}; name the files test_*.py")
    has_failure = any(case.outcome == "failed" for case in cases)
    is_explained = status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) or (
        status == pytest.ExitCode.TESTS_FAILED and has_failure
    )
    if not is_explained:
        raise RuntimeError(f"pytest ended with status {int(status)}:\n{output.getvalue()}")
    return cases
