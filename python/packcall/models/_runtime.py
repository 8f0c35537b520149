"""The interface behind which every model runtime sits."""

from __future__ import annotations

import abc
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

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
