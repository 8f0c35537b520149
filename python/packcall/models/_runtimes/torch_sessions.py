"""Running the three kinds of PyTorch model. Importing this module imports torch."""

from __future__ import annotations

import abc
import functools
import threading
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from packcall.models._binding import DEFAULT_OUTPUT
from packcall.models._data_type import data_type_or_unset
from packcall.models._errors import TensorError
from packcall.models._runtime import Session
from packcall.models._runtimes.callables import Parameters, name_outputs
from packcall.models._tensors import Feed, Fetch, TensorId


class _TorchSession(Session):
    """Converts between numpy and torch around ``_forward``."""

    def __init__(self, device: str) -> None:
        self._device = torch.device(device)

    @abc.abstractmethod
    def _forward(self, tensors: dict[str, Any]) -> dict[str, Any]:
        """Run the model, and return its results by name."""

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        with torch.inference_mode():
            results = self._forward({name: self._to_torch(v) for name, v in feeds.items()})
        if fetches and all(name in results for name in fetches):
            results = {name: results[name] for name in fetches}
        return {name: _to_numpy(value) for name, value in results.items()}

    def _to_torch(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        if not (value.flags.writeable and value.flags.c_contiguous and value.dtype.isnative):
            value = value.astype(value.dtype.newbyteorder("="), order="C")
        if value.dtype.name == "bfloat16":
            return torch.from_numpy(value.view(np.int16)).view(torch.bfloat16).to(self._device)
        return torch.from_numpy(value).to(self._device)


class ModuleSession(_TorchSession):
    """An ``nn.Module``. Its inner tensors are the results of its submodules."""

    def __init__(self, module: Any, device: str) -> None:
        super().__init__(device)
        self._module = module.eval().to(device)
        self._parameters = Parameters(module.forward)
        self.inputs = self._parameters.required
        self.optional_inputs = self._parameters.optional
        self._hooks: list[Any] = []
        self._thread = threading.local()

    def inner_tensors(self) -> Collection[str]:
        return [name for name, _ in self._module.named_modules() if name]

    def prepare(self, fetches: Sequence[str]) -> None:
        submodules = dict(self._module.named_modules())
        for name in {fetch.partition(":")[0] for fetch in fetches} & submodules.keys():
            hook = functools.partial(self._capture, name)
            self._hooks.append(submodules[name].register_forward_hook(hook))

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def _forward(self, tensors: dict[str, Any]) -> dict[str, Any]:
        captured: dict[str, Any] = {}
        self._thread.captured = captured
        try:
            result = self._parameters.call(self._module, tensors)
        finally:
            self._thread.captured = None
        return captured | _name_tensors(result)

    def _capture(self, name: str, module: Any, args: Any, result: Any) -> None:
        captured = getattr(self._thread, "captured", None)
        if captured is not None:  # The module's owner may be calling it directly.
            for index, part in enumerate(result if isinstance(result, tuple) else [result]):
                # A copy, because the next layer may work in place.
                copy = pytree.tree_map_only(torch.Tensor, torch.clone, part)
                captured[str(TensorId(name, index))] = copy


class PretrainedSession(ModuleSession):
    """A model of transformers', which takes only tensors, and floats only of its own type."""

    def __init__(self, module: Any, device: str) -> None:
        super().__init__(module, device)
        # Every parameter of these models has a default, even the one that they cannot do without.
        feeds = [*self.inputs, *self.optional_inputs]
        self.inputs = [feed for feed in feeds if feed.key == module.main_input_name]
        self.optional_inputs = [feed for feed in feeds if feed.key != module.main_input_name]
        self._float_type = module.dtype

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        results = super().run(feeds, fetches)
        if fetches or feeds.get("use_cache") or any(map(_is_cache, feeds.values())):
            return results
        return {name: value for name, value in results.items() if not _is_cache(value)}

    def _to_torch(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            try:
                array = np.asarray(value)
            except ValueError as error:
                raise TensorError(f"a list does not make a tensor ({error}): pad it") from None
            value = array if array.dtype.kind in "biuf" else value
        tensor = super()._to_torch(value)
        is_float = isinstance(tensor, torch.Tensor) and tensor.is_floating_point()
        return tensor.to(self._float_type) if is_float else tensor


class ScriptSession(_TorchSession):
    """A TorchScript module, which shows nothing but its outputs."""

    def __init__(self, module: Any, device: str) -> None:
        super().__init__(device)
        self._module = module.eval().to(device)
        schema = module.forward.schema
        arguments = schema.arguments[1:]
        self.inputs = [Feed(a.name) for a in arguments if not a.has_default_value()]
        self.optional_inputs = [Feed(a.name) for a in arguments if a.has_default_value()]
        if str(schema.returns[0].type) == "Tensor":
            self.outputs = [Fetch(DEFAULT_OUTPUT)]

    def _forward(self, tensors: dict[str, Any]) -> dict[str, Any]:
        return _name_tensors(self._module(**tensors))


class ExportedSession(_TorchSession):
    """A ``torch.export`` program. Its inner tensors are its graph's nodes and its submodules."""

    def __init__(self, program: Any, device: str) -> None:
        super().__init__(device)
        if self._device.type != "cpu":
            from torch.export.passes import move_to_device_pass

            program = move_to_device_pass(program, device)
        self._module = program.module()
        self._input_tree = program.call_spec.in_spec
        nodes = list(self._module.graph.nodes)
        placeholders = [node for node in nodes if node.op == "placeholder"]
        self.inputs = [Feed(node.name, "", *_shape_and_type(node)) for node in placeholders]

        self._output = next(node for node in nodes if node.op == "output")
        results = pytree.tree_leaves(self._output.args, is_leaf=lambda leaf: leaf is None)
        named = _name_tensors(pytree.tree_unflatten(results, program.call_spec.out_spec))
        self._nodes = _flattened(named)
        self.outputs = [Fetch(name, "", *_shape_and_type(n)) for name, n in self._nodes.items()]

        self._inner: dict[str, Any] = {}
        for node in nodes:
            if node.op == "call_function" and isinstance(node.meta.get("val"), torch.Tensor):
                self._inner[node.name] = node
        for node in list(self._inner.values()):
            for path, _ in node.meta.get("nn_module_stack", {}).values():
                if path:  # A submodule's result is that of its last node.
                    self._inner[path] = node
        self._fetches: Sequence[str] = ()

    def inner_tensors(self) -> Collection[str]:
        return self._inner.keys()

    def prepare(self, fetches: Sequence[str]) -> None:
        graph = self._module.graph
        self._fetches = fetches
        results = [self._nodes[n] if n in self._nodes else self._copy_of(n) for n in fetches]
        self._output.args = (tuple(results),)
        # The generated code packs the results as the original model did, unless told otherwise.
        flat = pytree.tree_structure(tuple(fetches))
        graph._codegen.pytree_info = graph._codegen.pytree_info._replace(out_spec=flat)
        self._module.recompile()

    def _copy_of(self, name: str) -> Any:
        node = self._inner[name]
        with node.graph.inserting_after(node):  # The next node may work in place.
            return node.graph.call_function(torch.clone, (node,))

    def _forward(self, tensors: dict[str, Any]) -> dict[str, Any]:
        values = [tensors[feed.key] for feed in self.inputs]
        args, kwargs = pytree.tree_unflatten(values, self._input_tree)
        return dict(zip(self._fetches, self._module(*args, **kwargs), strict=True))


def _is_cache(value: Any) -> bool:
    """It is no tensor, and of use only to a Python caller who asks for it."""
    return any(kind.__name__.endswith("Cache") for kind in type(value).__mro__)


def _name_tensors(result: Any) -> dict[str, Any]:
    """A list from a torch model is several outputs, not the rows of one."""
    return name_outputs(tuple(result) if isinstance(result, list) else result)


def _flattened(named: Mapping[str, Any]) -> dict[str, Any]:
    """Give each tensor inside a nested output a name of its own."""
    return {
        str(TensorId(name, index)): leaf
        for name, value in named.items()
        for index, leaf in enumerate(pytree.tree_leaves(value))
        if leaf is not None
    }


def _shape_and_type(node: Any) -> tuple[Any, Any]:
    example = getattr(node, "meta", {}).get("val")
    if not isinstance(example, torch.Tensor):
        return None, None
    shape = [size if isinstance(size, int) else str(size) for size in example.shape]
    return shape, data_type_or_unset(str(example.dtype).removeprefix("torch."))


def _to_numpy(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        nested = isinstance(value, (tuple, list, dict))
        return pytree.tree_map_only(torch.Tensor, _to_numpy, value) if nested else value
    if value.dtype is not torch.bfloat16:
        return value.numpy(force=True)
    try:
        import ml_dtypes
    except ImportError:
        raise TensorError("numpy cannot hold a bfloat16 result: install ml_dtypes") from None
    return value.view(torch.int16).numpy(force=True).view(ml_dtypes.bfloat16)
