"""The Python half of the JUnit extension.

Java reaches the first three functions through `exec`, which runs in every worker of a pool.
"""

from __future__ import annotations

import importlib.util
import sys
from collections import Counter
from pathlib import Path

from packcall._core import ownership
from packcall._core.function import Function
from packcall.testing._doubles import reporting_to
from packcall.testing._isolation import SavedRegistry
from packcall.testing._leaks import describe_leaks

# With each registry, whether handles were being traced.
_saved: list[tuple[SavedRegistry, bool]] = []


def save() -> None:
    _saved.append((SavedRegistry(), ownership.tracing()))
    ownership.trace_python(True)


def restore() -> None:
    registry, was_tracing = _saved.pop()
    ownership.trace_python(was_tracing)
    registry.restore()


def record(name: str, recorder_name: str, fake_name: str) -> None:
    """Sends the arguments of each call of `name` to a Java function, and replaces it by another if
    there is one. Java has just registered those two, which is how a callback reaches a worker."""
    recorder = Function.require(recorder_name)
    function = Function.get(fake_name) or Function.get(name)
    Function.remove(recorder_name)
    Function.remove(fake_name)
    if function is not None:  # a new worker replays earlier tests, but not their dropped names
        Function.register(name, reporting_to(recorder, function), override=True)


def leaks(before: list[str], after: list[str]) -> str | None:
    return describe_leaks(Counter(after) - Counter(before), "@AllowLeaks")


def run_pytest(tests: Path, arguments: list[str]) -> object:
    if importlib.util.find_spec("pytest") is None:
        raise RuntimeError(f"pytest is not installed; run: {sys.executable} -m pip install pytest")
    from packcall.testing import _embedded_pytest

    return _embedded_pytest.run(tests, arguments)
