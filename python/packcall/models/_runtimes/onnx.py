"""ONNX models, on ONNX Runtime."""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models import _onnx_weights
from packcall.models._checks import as_text
from packcall.models._data_type import data_type_or_unset
from packcall.models._errors import LoadError, TensorError, quote_names, suggest
from packcall.models._runtime import (
    BuiltInSession,
    Runtime,
    Session,
    thread_count,
    threads_or_share,
)
from packcall.models._runtimes.onnx_embedding import OnnxEmbedder
from packcall.models._tensors import Feed, Fetch, TensorShape

_PURPOSE = "running an ONNX model"
_WEIGHTS_FOLDER_SETTING = "session.model_external_initializers_file_folder_path"
_FORMAT_SETTING = "session.load_model_format"
# The types that numpy lacks, with ONNX's numbers for them.
_SMALL_FLOATS = {
    "bfloat16": 16,
    "float8_e4m3fn": 17,
    "float8_e4m3fnuz": 18,
    "float8_e5m2": 19,
    "float8_e5m2fnuz": 20,
}


class OnnxRuntime(Runtime):
    """Loads ``.onnx`` and ``.ort`` files."""

    name = "onnx"
    suffixes = (".onnx", ".ort")

    def open(
        self,
        source: Path,
        *,
        providers: str | Sequence[str] = "CPUExecutionProvider",
        provider_options: Mapping[str, Mapping[str, Any]] | None = None,
        threads: int | None = None,
        inter_op_threads: int | None = None,
        config: Mapping[str, Any] | None = None,
        task: str | None = None,
        pooling: str | None = None,
        normalize: bool | None = None,
        max_length: int | None = None,
        prompt: str | None = None,
    ) -> Session:
        """Load a model; docs/models.md describes the options."""
        of_task = (pooling, normalize, max_length, prompt)
        if task is None and any(option is not None for option in of_task):
            raise LoadError("pooling, normalize, max_length and prompt need the task 'embed'")
        if task not in (None, "embed"):
            raise LoadError(f"task={task!r}: ONNX has only 'embed'; load the model's safetensors")
        ort = import_optional("onnxruntime", "onnx", _PURPOSE)
        settings = ort.SessionOptions()
        settings.intra_op_num_threads = threads_or_share(threads)
        settings.inter_op_num_threads = thread_count("inter_op_threads", inter_op_threads)
        if settings.inter_op_num_threads > 1:
            settings.execution_mode = ort.ExecutionMode.ORT_PARALLEL
        for key, value in (config or {}).items():
            settings.add_session_config_entry(
                key, str(int(value) if type(value) is bool else value)
            )
        chosen = _providers(ort, providers, provider_options or {})
        graph = _OnnxSession(source, settings, chosen)
        return OnnxEmbedder(graph, source, *of_task) if task else graph


class _OnnxSession(BuiltInSession):
    guesses_shapes = True

    def __init__(self, path: Path, settings: Any, providers: list[Any]) -> None:
        self._ort = import_optional("onnxruntime", "onnx", _PURPOSE)
        self._path = path.absolute()
        self._settings = settings
        self._providers = providers
        with path.open("rb") as file:
            self._is_compiled = file.read(8).endswith(b"ORTM")
        settings.add_session_config_entry(_FORMAT_SETTING, "ORT" if self._is_compiled else "ONNX")
        session = self._session = self._start(str(path))
        self.inputs = [Feed(*self._describe(arg)) for arg in session.get_inputs()]
        self.may_omit = [
            arg.name for arg in session.get_inputs() if arg.type.startswith("optional")
        ]
        self.outputs = [
            Fetch(arg.name) if arg.type.startswith("optional") else Fetch(*self._describe(arg))
            for arg in session.get_outputs()
        ]
        self.optional_inputs = [
            Feed(*self._describe(arg)) for arg in session.get_overridable_initializers()
        ]
        self.has_input_per_column = bool(self.inputs and self.inputs[0].type)
        types = {feed.key: feed.type.dtype_name for feed in (*self.inputs, *self.optional_inputs)}
        self._odd_inputs = {k: t for k, t in types.items() if t == "string" or t in _SMALL_FLOATS}
        self._tensors: list[str] = []  # What the prepared fetches are called in the graph.
        self._gives_small_floats = False

    def inner_tensors(self) -> Collection[str]:
        return () if self._is_compiled else self._inner_tensors.keys()

    def prepare(self, fetches: Sequence[str]) -> None:
        outputs = {fetch.key for fetch in self.outputs}
        self._tensors = [name if name in outputs else self._inner_tensors[name] for name in fetches]
        inner = sorted(set(self._tensors) - outputs)
        if inner:
            # ONNX Runtime returns only what the graph declares as an output.
            model = _onnx_weights.read_graph(self._path)
            for name in inner:
                model.graph.output.add(name=name)
            folder = _onnx_weights.follow_links(model, self._path.parent)
            self._settings.add_session_config_entry(_WEIGHTS_FOLDER_SETTING, folder)
            self._session = self._start(model.SerializeToString())
        for arg in self._session.get_outputs():
            kind = _element_type(arg) if arg.name in self._tensors else ""
            self._gives_small_floats |= kind in _SMALL_FLOATS
            if kind not in _SMALL_FLOATS and re.search("int[24]$|float[48]", kind):
                raise LoadError(f"the output {arg.name!r} is {kind}: cast it in the graph")

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        if self._odd_inputs:
            feeds = {name: self._for_runtime(name, value) for name, value in feeds.items()}
        if not self._gives_small_floats:
            return dict(zip(fetches, self._session.run(self._tensors, feeds), strict=True))
        values = {name: self._as_value(name, value) for name, value in feeds.items()}
        results = self._session.run_with_ort_values(self._tensors, values)
        return dict(zip(fetches, map(_as_array, results), strict=True))

    def close(self) -> None:
        self._session = None

    def _for_runtime(self, name: str, value: Any) -> Any:
        kind = self._odd_inputs.get(name)
        if kind == "string":  # it would take bytes for their repr
            return np.asarray(np.frompyfunc(as_text, 1, 1)(np.array(value, object)), object)
        if kind is None:
            return value
        bits = np.require(value, requirements="C").view(f"u{value.itemsize}")
        return self._ort.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, _SMALL_FLOATS[kind])

    def _as_value(self, name: str, value: Any) -> Any:
        if isinstance(value, self._ort.OrtValue):
            return value
        if not isinstance(value, np.ndarray) or value.dtype == object:
            raise TensorError(
                f"feed {name!r}: ONNX Runtime gives bfloat16 or float8 only for feeds of numbers; "
                "cast that output in the graph"
            )
        return self._ort.OrtValue.ortvalue_from_numpy(np.require(value, requirements="C"))

    def _start(self, model: str | bytes) -> Any:
        """A provider that cannot start leaves the CPU in its place, with at most a warning."""
        try:
            session = self._ort.InferenceSession(
                model, self._settings, providers=self._providers, enable_fallback=0
            )
        except Exception as error:
            if self._is_compiled or re.search("protobuf|No graph", str(error), re.I):
                raise
            raise LoadError(f"ONNX Runtime cannot run {self._path}: {error}") from error
        session.disable_fallback()
        if failed := [name for name, _ in self._providers if name not in session.get_providers()]:
            raise LoadError(
                f"provider {failed[0]!r} did not start, and ONNX Runtime has logged why: install "
                "its driver and libraries, or ask for providers='cpu'"
            )
        return session

    @functools.cached_property
    def _inner_tensors(self) -> dict[str, str]:
        """Map each tensor's own name, and ``node:index``, to the former."""
        nodes = _onnx_weights.read_graph(self._path).graph.node
        outputs = {fetch.key for fetch in self.outputs}
        names = {name: name for node in nodes for name in node.output if name not in outputs}
        for node in nodes:
            for index, name in enumerate(node.output if node.name else ()):
                names.setdefault(f"{node.name}:{index}", name)
        # An empty name marks an optional output that the node does not produce.
        return {alias: name for alias, name in names.items() if name}

    @functools.cached_property
    def _declared_scalars(self) -> set[str]:
        if self._is_compiled:
            return set()
        graph = _onnx_weights.read_graph(self._path).graph
        declared = (*graph.input, *graph.output)
        return {value.name for value in declared if value.type.tensor_type.HasField("shape")}

    def _describe(self, arg: Any) -> tuple[str, str, TensorShape | None, Any]:
        if not (kind := _element_type(arg)):  # A sequence or a map.
            return arg.name, "", None, None
        # ONNX Runtime gives no sizes both for a scalar and for an unknown rank.
        known_rank = bool(arg.shape) or arg.name in self._declared_scalars
        shape = TensorShape(arg.shape, unknown_rank=not known_rank)
        return arg.name, "", shape, data_type_or_unset(kind)


def _element_type(arg: Any) -> str:
    found = re.fullmatch(r"(?:optional\()?tensor\((\w+)\)+", arg.type)
    kind = found[1].replace("float8e", "float8_e") if found else ""
    if kind in _SMALL_FLOATS:
        import_optional("ml_dtypes", "onnx", f"a {kind} tensor")  # which gives numpy the type
    return kind


def _as_array(value: Any) -> Any:
    """ONNX Runtime's own conversion refuses bfloat16, and gives float8 as its bytes."""
    kind = next((k for k, number in _SMALL_FLOATS.items() if number == value.element_type()), None)
    if kind is None:
        return np.array(value.numpy())
    array = np.empty(value.shape(), kind)
    ctypes.memmove(array.ctypes.data, value.data_ptr(), array.nbytes)
    return array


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
