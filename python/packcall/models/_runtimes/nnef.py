"""NNEF graphs, on packcall's own operator registry."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from packcall._core.extras import import_optional
from packcall.models._data_type import data_type_or_unset
from packcall.models._errors import LoadError
from packcall.models._runtime import Runtime, Session
from packcall.models._tensors import Feed, Fetch

_GRAPH_FILE = "graph.nnef"


class NnefRuntime(Runtime):
    """Loads an NNEF folder or archive."""

    name = "nnef"
    suffixes = (".nnef", ".tar", ".tgz", ".tar.gz")

    def accepts(self, source: object) -> bool:
        if isinstance(source, Path) and source.is_dir():
            return (source / _GRAPH_FILE).is_file()
        return super().accepts(source)

    def open(self, source: Path, *, registries: Sequence[Any] = ()) -> Session:
        """Load a graph; ``registries`` hold the operators that it needs beyond the standard."""
        import_optional("lark", "nnef", "running an NNEF graph")
        from packcall import nnef

        try:
            return NnefSession(nnef.load(source, registries=registries))
        except nnef.NnefError as error:
            raise LoadError(str(error)) from error


class NnefSession(Session):
    """A loaded graph, any of whose tensors can be fetched."""

    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self.inputs = [Feed(*_describe(name, spec)) for name, spec in graph.inputs.items()]
        self.outputs = [Fetch(*_describe(name, spec)) for name, spec in graph.outputs.items()]

    def inner_tensors(self) -> Collection[str]:
        return [name for name in self.graph.tensor_names() if name not in self.graph.outputs]

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        return dict(self.graph.run(feeds, fetches))


def _describe(name: str, spec: Any) -> tuple[str, str, Any, Any]:
    return name, "", spec.shape, data_type_or_unset(spec.dtype)
