"""Telling a model file's kind from its content, for when its name misleads or says nothing."""

from __future__ import annotations

import contextlib
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Format:
    name: str = ""
    readers: tuple[str, ...] = ()
    remedy: str = "export the model to ONNX, or load it in a Python function"

    @property
    def runtime(self) -> str | None:
        return self.readers[0] if self.readers else None

    def __str__(self) -> str:
        options = " or ".join(f"runtime={reader!r}" for reader in self.readers)
        return f"{self.name}: {f'load it with {options}' if options else self.remedy}"


_TEXT = rb"(\xef\xbb\xbf)?\s*"
_IN_A_FOLDER = "give the folder that also has its config.json"
_BY_START = {
    _TEXT + rb"tree\s+version=": Format("a LightGBM model", ("lightgbm",)),
    _TEXT + rb'\{\s*("version"[^"]*)?"(learner|Config)"': Format("an XGBoost model", ("xgboost",)),
    rb"\{.{2,9}(learner|Config)\{": Format("an XGBoost model", ("xgboost",)),
    rb"binf": Format(
        "in XGBoost's retired binary format", remedy="save it as .ubj with XGBoost 3.0"
    ),
    rb"\x80[\x02-\x05]": Format("a pickle", ("sklearn", "torch")),
    rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a]|.{4}ORTM": Format("an ONNX model", ("onnx",)),
    rb'.{4}\0{4}\{"': Format("a safetensors file, which has only weights", remedy=_IN_A_FOLDER),
    rb"\x89HDF": Format("an HDF5 file, as from Keras"),
    rb"GGUF": Format("a GGUF model"),
    rb"CBM1": Format("a CatBoost model"),
    rb".{4}TFL3": Format("a TensorFlow Lite model"),
    rb"\x93NUMPY": Format("a numpy array", remedy="give a model"),
    rb"\x7fELF": Format("a compiled library", ("tvm",)),
    _TEXT + rb"<(\?xml|!DOCTYPE|html)": Format("XML or a web page", remedy="check the download"),
    _TEXT + rb'[\[{]\s*["{]': Format(
        "JSON, but no XGBoost model", remedy="give what save_model wrote"
    ),
}
_BY_ENTRY = {
    "schema.json": Format("a skops model", ("sklearn",)),
    "data.pkl": Format("a PyTorch file", ("torch",)),
    "archive_format": Format("a PyTorch file", ("torch",)),
    "serialized_exported_program.json": Format("a PyTorch file", ("torch",)),
    "model.weights.h5": Format("a Keras model"),
}
_IN_FOLDER = {
    "MLmodel": Format("an MLflow model", ("mlflow",)),
    "saved_model.pb": Format("a TensorFlow SavedModel"),
    "adapter_config.json": Format(
        "a PEFT adapter", remedy="merge it into its model, and save that"
    ),
}


def format_of(path: Path) -> Format:
    """One with no name, if it is unknown."""
    with contextlib.suppress(OSError, zipfile.BadZipFile):
        if path.is_dir():
            if (path / "pytorch_model.bin").exists() and not any(path.glob("*.safetensors")):
                return Format("a model with pickled weights", remedy="save it as safetensors")
            return next((f for name, f in _IN_FOLDER.items() if (path / name).exists()), Format())
        with path.open("rb") as file:
            start = file.read(256)
        if start.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive:
                entries = {name.rpartition("/")[2] for name in archive.namelist()}
            other = Format("a zip archive", remedy="unpack it")
            return next((f for name, f in _BY_ENTRY.items() if name in entries), other)
        return next((f for sign, f in _BY_START.items() if re.match(sign, start, re.S)), Format())
    return Format()
