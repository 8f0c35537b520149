"""PyTorch models: which kind a source is, and how it is read."""

from __future__ import annotations

import importlib
import json
import sys
import warnings
import zipfile
from pathlib import Path
from typing import Any

from packcall._core.extras import import_optional
from packcall.models._binding import DEFAULT_OUTPUT
from packcall.models._errors import LoadError
from packcall.models._runtime import Runtime, Session
from packcall.models._runtimes import pretrained
from packcall.models._tensors import Feed, Fetch

_CONFIG = "config.json"
_ZIP_START = b"PK"


class TorchRuntime(Runtime):
    """Loads torch.export and TorchScript files, modules, and timm and transformers folders."""

    name = "torch"
    suffixes = (".pt2", ".pt", ".pth", ".torchscript")

    def accepts(self, source: object) -> bool:
        if isinstance(source, Path) and source.is_dir():
            return (source / _CONFIG).is_file() and any(source.glob("model*.safetensors"))
        torch = sys.modules.get("torch")
        if torch is None or isinstance(source, Path):
            return super().accepts(source)
        return isinstance(source, (torch.nn.Module, torch.export.ExportedProgram))

    def open(self, source: Any, *, device: str = "cpu", allow_pickle: bool = False) -> Session:
        """Load a model; docs/models.md describes the options."""
        torch = import_optional("torch", "torch", "running a PyTorch model")
        from packcall.models._runtimes.torch_sessions import (
            ExportedSession,
            ModuleSession,
            ScriptSession,
        )

        pretrained.check_device(device)
        if isinstance(source, Path) and source.is_dir():
            return _open_folder(source, device)
        model = _read_file(torch, source, allow_pickle) if isinstance(source, Path) else source
        if isinstance(model, torch.export.ExportedProgram):
            return ExportedSession(model, device)
        if not isinstance(model, torch.nn.Module):
            raise LoadError(
                f"expected a torch.nn.Module, got a {type(model).__name__}: weights alone are "
                "not a model, so load them into their module, or save it with torch.export"
            )
        scripted = isinstance(model, getattr(torch.jit, "ScriptModule", ()))
        return (ScriptSession if scripted else ModuleSession)(model, device)


def _read_file(torch: Any, path: Path, allow_pickle: bool) -> Any:
    with path.open("rb") as file:
        if file.read(len(_ZIP_START)) == _ZIP_START:
            with zipfile.ZipFile(file) as archive:
                entries = {name.rpartition("/")[2] for name in archive.namelist()}
            file.seek(0)
            if entries & {"archive_format", "serialized_exported_program.json"}:
                return torch.export.load(file)
            if "constants.pkl" in entries:
                return _read_torchscript(torch, file)
    if allow_pickle is not True:
        raise LoadError(
            f"expected {path} to be a torch.export or TorchScript file. If torch.save wrote it, "
            "it is a pickle, and loading one runs whatever code it holds: export the model, or "
            "set the option allow_pickle to true if you trust the file"
        )
    return torch.load(path, map_location="cpu", weights_only=False)


def _read_torchscript(torch: Any, file: Any) -> Any:
    # torch 2.16 dropped torch.jit.load, and kept the module that implements it.
    home = torch.jit
    if not hasattr(home, "load"):
        home = importlib.import_module("torch.jit._serialization")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*torch.jit.load.*")
        return home.load(file, map_location="cpu")


def _open_folder(folder: Path, device: str) -> Session:
    from packcall.models._runtimes.torch_sessions import ModuleSession, PretrainedSession

    config = json.loads((folder / _CONFIG).read_bytes())
    if "pretrained_cfg" in config:
        timm = import_optional("timm", "timm", "running a timm model")
        module = timm.create_model(f"local-dir:{folder}", pretrained=True)
        session = ModuleSession(module, device)
        channels, *size = module.pretrained_cfg["input_size"]
        if not module.pretrained_cfg.get("fixed_input_size"):
            size = [-1, -1]
        image = session.inputs[0].id
        session.inputs = [Feed(image, shape=["batch", channels, *size], type="float32")]
        scores = ["batch", module.num_classes or -1]
        session.outputs = [Fetch(DEFAULT_OUTPUT, shape=scores, type="float32")]
        return session

    architecture = next(iter(pretrained.read_config(folder).architectures or []), "AutoModel")
    module = pretrained.read_whole(getattr(pretrained.library(), architecture), folder)
    return PretrainedSession(module, device)
