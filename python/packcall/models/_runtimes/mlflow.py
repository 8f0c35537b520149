"""MLflow's model folders, through their python_function flavour."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models import _columns
from packcall.models._columns import Column
from packcall.models._data_type import data_type_or_unset
from packcall.models._errors import LoadError, TensorError
from packcall.models._features import as_frame, count_rows
from packcall.models._runtime import BuiltInSession, Runtime, Session
from packcall.models._runtimes.sklearn import session_for
from packcall.models._tensors import Feed, Fetch

_PURPOSE = "running an MLflow model"
_INPUT, _OUTPUT = "X", "predict"
_PLAIN = ("mlflow.sklearn", "mlflow.lightgbm", "mlflow.xgboost")
_NUMBERS = {"integer": np.int32, "long": np.int64, "float": np.float32, "double": np.float64}
_MADE_UP = {
    "string": "warm up",
    "boolean": False,
    "binary": b"",
    "datetime": np.datetime64(0, "us"),
}


class MlflowRuntime(Runtime):
    """Loads a folder with an MLmodel file."""

    name = "mlflow"

    def accepts(self, source: object) -> bool:
        return isinstance(source, Path) and (
            source.name == "MLmodel" or (source / "MLmodel").is_file()
        )

    def open(self, source: Path, *, allow_pickle: bool = False) -> Session:
        """Load a model; docs/row-models.md describes the options."""
        folder = source if source.is_dir() else source.parent
        if allow_pickle is not True:
            raise LoadError(
                f"{folder} is an MLflow model, and loading one runs whatever code it names: set "
                "the option allow_pickle to true if you trust the folder"
            )
        pyfunc = import_optional("mlflow.pyfunc", "mlflow", _PURPOSE)
        model = pyfunc.load_model(folder.absolute().as_uri())
        flavour = model.metadata.flavors["python_function"]
        is_plain = flavour["loader_module"] in _PLAIN and flavour.get("predict_fn") in (
            None,
            _OUTPUT,
        )
        if is_plain and model.metadata.signature is None:  # the model itself knows its columns
            return session_for(model.get_raw_model())
        raw = None
        if flavour["loader_module"] == _PLAIN[0]:
            with contextlib.suppress(LoadError):  # MLflow asks less of an estimator than we do
                raw = session_for(model.get_raw_model())
        return _MlflowSession(model, getattr(raw, "with_none", ()))


class _MlflowSession(BuiltInSession):
    def __init__(self, model: Any, with_none: Collection[str]) -> None:
        self._model, self._with_none = model, with_none
        schema, results = model.metadata.get_input_schema(), model.metadata.get_output_schema()
        self._has_tensors = bool(schema and schema.is_tensor_spec())
        self._is_named = bool(schema and schema.has_input_names())
        self.inputs = [Feed(_INPUT)]
        if self._has_tensors:
            self.inputs = [
                Feed(spec.name or _INPUT, "", spec.shape, data_type_or_unset(spec.type))
                for spec in schema.inputs
            ]
        elif self._is_named:
            self.columns = [
                Column(spec.name, getattr(spec.type, "name", ""), spec.required)
                for spec in schema.inputs
            ]
        elif schema is None:
            with contextlib.suppress(NotImplementedError, AttributeError):
                self.columns = list(map(Column, model.get_raw_model().feature_names_in_))
        self._parameters = [spec.name for spec in model.metadata.get_params_schema() or ()]
        self.optional_inputs = list(map(Feed, self._parameters))
        if results and results.has_input_names():
            self.outputs = [Fetch(spec.name) for spec in results.inputs if spec.required]
        elif results and len(results.inputs) == 1:
            self.outputs = [Fetch(_OUTPUT)]

    def example(self) -> dict[str, Any] | None:
        saved = self._model.input_example
        if saved is not None and self._has_tensors and self._is_named:
            return dict(saved)
        if saved is not None:
            return {_INPUT: [saved] if isinstance(saved, dict) else saved}
        row = {column.name: _MADE_UP.get(column.type, 0) for column in self.columns}
        return {_INPUT: [row]} if row else None

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        data: Any = {name: value for name, value in feeds.items() if name not in self._parameters}
        if self._has_tensors:
            data = {name: np.asarray(value) for name, value in data.items()}
        data = data if self._has_tensors and self._is_named else data[_INPUT]
        if not (self.columns or self._has_tensors) and _is_table(data):
            data = _columns.select(data, list(map(Column, _columns.names_in(data))))
        elif not (self.columns and isinstance(data, dict)):
            return self._predict(data, feeds)
        if not count_rows(data):
            return {name: np.empty(0) for name in fetches or [_OUTPUT]}
        text = [each.name for each in self.columns if each.type == "string"]
        frame = as_frame(data, {}, text, self._with_none)
        for column in (each for each in self.columns if each.name in frame):
            if column.type in _NUMBERS:
                frame[column.name] = _as_declared(frame[column.name], column)
            elif column.type == "datetime" and frame[column.name].isna().all():
                frame[column.name] = np.datetime64("NaT", "us")
        return self._predict(frame, feeds)

    def _predict(self, data: Any, feeds: dict[str, Any]) -> Mapping[str, Any]:
        parameters = {name: feeds[name] for name in self._parameters if name in feeds}
        try:
            result = self._model.predict(data, params=parameters or None)
        except Exception as error:
            if not str(error).startswith("Failed to enforce"):
                raise
            raise TensorError(str(error).rpartition(" Error: ")[2]) from None  # not all the data
        only = self.outputs[0].key if len(self.outputs) == 1 else _OUTPUT
        if isinstance(result, list) and len(self.outputs) > 1:
            return {each.key: [row[each.key] for row in result] for each in self.outputs}
        parts = dict(result.items()) if hasattr(result, "columns") else result
        if not isinstance(parts, Mapping) or (len(self.outputs) == 1 and only not in parts):
            parts = {only: result}
        return {str(k): v.to_numpy() if hasattr(v, "to_numpy") else v for k, v in parts.items()}


def _is_table(data: Any) -> bool:
    """Dicts are left as they are, for a model that takes them, and so is pandas' own frame."""
    is_plain = isinstance(data, list | tuple | Mapping) or hasattr(data, "iloc")
    return not is_plain and _columns.is_rows(data)


def _as_declared(series: Any, column: Column) -> Any:
    """MLflow refuses a long for a double or an integer, though Java's and Python's often are."""
    wanted = np.dtype(_NUMBERS[column.type])
    if series.dtype.kind not in "iuf":
        return series
    values = series.to_numpy(float, na_value=np.nan) if series.hasnans else series.to_numpy()
    if series.hasnans and wanted.kind == "i" and not column.is_required:
        return values
    with np.errstate(all="ignore"):
        cast = values.astype(wanted)
    is_lost = cast != values if wanted.kind == "i" else np.isinf(cast) > np.isinf(values)
    if (rows := np.flatnonzero(is_lost)).size:
        came = "null" if np.isnan(values[rows[0]]) else values[rows[0]]
        raise TensorError(
            f"column {column.name!r}, row {rows[0]}: the model's signature says {column.type}, "
            f"which cannot hold {came}"
        )
    return cast
