"""The interface behind which every model runtime sits."""

from __future__ import annotations

import abc
import enum
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from packcall._platform import cpu_quota
from packcall.models._columns import Column
from packcall.models._errors import LoadError
from packcall.models._tensors import Feed, Fetch


class Session(abc.ABC):
    """One loaded model, as its runtime sees it.

    Tensors go by the runtime's own names, which are the ``id`` of each input and output.
    Signatures, checks, batching and replacement are added on top.
    """

    inputs: Sequence[Feed] = ()
    """What every run must be given, with shapes and types where they are known."""
    optional_inputs: Sequence[Feed] = ()
    """What a run may also be given."""
    outputs: Sequence[Fetch] = ()
    """What a run returns. Empty if only running the model can tell."""

    def inner_tensors(self) -> Collection[str]:
        """Return the names that can be fetched besides the outputs."""
        return ()

    def prepare(self, fetches: Sequence[str]) -> None:  # noqa: B027 - optional to override
        """Get ready to return these tensors. Called once, before any run."""

    @abc.abstractmethod
    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        """Return at least the prepared ``fetches``, by name. Called from many threads at once."""

    def close(self) -> None:  # noqa: B027 - optional to override
        """Free what the model holds. Called once, when no run is in progress."""


class Form(enum.Enum):
    """What a call has given, and so what it gets."""

    ROWS = enum.auto()
    ONE = enum.auto()
    """One item. It runs as a list of one, and gets that row of each result."""
    STREAM = enum.auto()
    """As ONE, but the row is an iterator, so there is nothing to merge."""


class BuiltInSession(Session):
    """What the built-in runtimes may say besides. It is apart, as Session's names are public."""

    may_omit: Collection[str] = ()
    """Those of the ``inputs`` that may be left out, or be None."""
    guesses_shapes = False
    """Whether a result that belies its declared shape is worth only a warning."""
    columns: Sequence[Column] = ()
    """The names in its first input, which then takes rows, and gets them as ``Selected``."""
    has_input_per_column = False
    """Whether rows may be given in place of all its inputs."""
    task: str | None = None

    def arrange(self, feeds: dict[str, Any]) -> Form:
        """With a ``task``: change unchecked feeds, in place, to what the inputs declare."""
        return Form.ROWS

    def example(self) -> dict[str, Any] | None:
        """Inputs to warm up with, if it knows better than zeros."""
        return None


def thread_count(option: str, count: int | None) -> int:
    """Check an option. 0 stands for one thread a core."""
    if count is not None and (not isinstance(count, int) or count < 1):
        raise LoadError(f"{option}={count!r}: give 1 or more, or omit it for one a core")
    return count or 0


def threads_or_share(count: int | None) -> int:
    """The option ``threads``, or else Java's threadsPerWorker, or else the container's limit."""
    share = int(os.environ.get("PACKCALL_THREADS", "0"))
    return thread_count("threads", count) or share or cpu_quota()


class Runtime(abc.ABC):
    """Loads one family of models. Add your own with ``register_runtime`` or an entry point."""

    name: str
    """What ``load(..., runtime=name)`` calls this runtime."""
    suffixes: Sequence[str] = ()
    """The endings of its files, in lower case."""

    def accepts(self, source: object) -> bool:
        """Tell whether a ``Path`` or an object is this runtime's. Imports nothing heavy."""
        return isinstance(source, Path) and source.name.lower().endswith(tuple(self.suffixes))

    @abc.abstractmethod
    def open(self, source: Any, *args: Any, **options: Any) -> Session:
        """Load a model. Override as ``open(self, source, *, your_option=default)``."""
