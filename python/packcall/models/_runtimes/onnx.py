"""ONNX models, on ONNX Runtime."""

from __future__ import annotations

import functools
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models._data_type import data_type_or_unset
from packcall.models._errors import LoadError, quote_names, suggest
from packcall.models._runtime import Runtime, Session
from packcall.models._tensors import Feed, Fetch, TensorShape

_PURPOSE = "running an ONNX model"
_WEIGHTS_FOLDER_SETTING = "session.model_external_initializers_file_folder_path"


class OnnxRuntime(Runtime):
    """Loads ``.onnx`` files."""

    name = "onnx"
    suffixes = (".onnx",)

    def open(
        self,
        source: Path,
        *,
        providers: str | Sequence[str] = "CPUExecutionProvider",
        provider_options: Mapping[str, Mapping[str, Any]] | None = None,
        threads: int | None = None,
        inter_op_threads: int | None = None,
        config: Mapping[str, str] | None = None,
    ) -> Session:
        """Load a model; docs/models.md describes the options."""
        ort = import_optional("onnxruntime", "onnx", _PURPOSE)
        settings = ort.SessionOptions()
        settings.intra_op_num_threads = _thread_count("threads", threads) or _workers_share()
        settings.inter_op_num_threads = _thread_count("inter_op_threads", inter_op_threads)
        if settings.inter_op_num_threads > 1:
            settings.execution_mode = ort.ExecutionMode.ORT_PARALLEL
        for key, value in (config or {}).items():
            settings.add_session_config_entry(key, str(value))
        chosen = _providers(ort, providers, provider_options or {})
        return _OnnxSession(source, settings, chosen)


class _OnnxSession(Session):
    def __init__(self, path: Path, settings: Any, providers: list[Any]) -> None:
        self._path = path.absolute()
        self._settings = settings
        self._providers = providers
        session = self._session = self._start(str(path))
        self.inputs = [Feed(*self._describe(arg)) for arg in session.get_inputs()]
        self.outputs = [Fetch(*self._describe(arg)) for arg in session.get_outputs()]
        self.optional_inputs = [
            Feed(*self._describe(arg)) for arg in session.get_overridable_initializers()
        ]
        self._string_inputs = [feed.key for feed in self.inputs if feed.type.dtype_name == "string"]
        self._tensors: list[str] = []  # What the prepared fetches are called in the graph.

    def inner_tensors(self) -> Collection[str]:
        return self._inner_tensors.keys()

    def prepare(self, fetches: Sequence[str]) -> None:
        outputs = {fetch.key for fetch in self.outputs}
        self._tensors = [name if name in outputs else self._inner_tensors[name] for name in fetches]
        inner = sorted(set(self._tensors) - outputs)
        if inner:
            # ONNX Runtime returns only what the graph declares as an output.
            model = self._read_graph()
            for name in inner:
                model.graph.output.add(name=name)
            self._settings.add_session_config_entry(_WEIGHTS_FOLDER_SETTING, str(self._path.parent))
            self._session = self._start(model.SerializeToString())

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        if self._string_inputs:
            feeds = feeds | {name: np.array(feeds[name], object) for name in self._string_inputs}
        return dict(zip(fetches, self._session.run(self._tensors, feeds), strict=True))

    def close(self) -> None:
        self._session = None

    def _start(self, model: str | bytes) -> Any:
        ort = import_optional("onnxruntime", "onnx", _PURPOSE)
        return ort.InferenceSession(model, self._settings, providers=self._providers)

    def _read_graph(self) -> Any:
        onnx = import_optional("onnx", "onnx", "looking inside an ONNX model")
        return onnx.load(self._path, format="protobuf", load_external_data=False)

    @functools.cached_property
    def _inner_tensors(self) -> dict[str, str]:
        """Map each tensor's own name, and ``node:index``, to the former."""
        nodes = self._read_graph().graph.node
        outputs = {fetch.key for fetch in self.outputs}
        names = {name: name for node in nodes for name in node.output if name not in outputs}
        for node in nodes:
            for index, name in enumerate(node.output if node.name else ()):
                names.setdefault(f"{node.name}:{index}", name)
        # An empty name marks an optional output that the node does not produce.
        return {alias: name for alias, name in names.items() if name}

    @functools.cached_property
    def _declared_scalars(self) -> set[str]:
        graph = self._read_graph().graph
        declared = (*graph.input, *graph.output)
        return {value.name for value in declared if value.type.tensor_type.HasField("shape")}

    def _describe(self, arg: Any) -> tuple[str, str, TensorShape | None, Any]:
        if not arg.type.startswith("tensor("):  # A sequence or a map.
            return arg.name, "", None, None
        # ONNX Runtime gives no sizes both for a scalar and for an unknown rank.
        known_rank = bool(arg.shape) or arg.name in self._declared_scalars
        shape = TensorShape(arg.shape, unknown_rank=not known_rank)
        return arg.name, "", shape, data_type_or_unset(arg.type[len("tensor(") : -1])


def _thread_count(option: str, count: int | None) -> int:
    if count is not None and (not isinstance(count, int) or count < 1):
        raise LoadError(f"{option}={count!r}: give 1 or more, or omit it for one a core")
    return count or 0


def _workers_share() -> int:
    """Java's threadsPerWorker, for ONNX Runtime reads no variable itself. 0 is one a core."""
    return int(os.environ.get("PACKCALL_THREADS", "0"))


def _providers(ort: Any, names: str | Sequence[str], options: Mapping[str, Any]) -> list[Any]:
    """Check the providers, since ONNX Runtime would fall back to the CPU with only a warning."""
    available = ort.get_available_providers()
    spellings = {name.lower().removesuffix("executionprovider"): name for name in available}

    def full_name(name: str) -> str:
        found = spellings.get(name.lower().removesuffix("executionprovider"))
        if found is None:
            raise LoadError(
                f"provider {name!r} is not available{suggest(name, spellings)}; this build of "
                f"ONNX Runtime has {quote_names(available)}"
            )
        return str(found)

    by_provider = {full_name(name): dict(settings) for name, settings in options.items()}
    chosen = map(full_name, [names] if isinstance(names, str) else names)
    return [(name, by_provider.get(name, {})) for name in chosen]
