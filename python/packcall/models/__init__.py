"""Models as packed functions, with checked feeds and fetches and dynamic batching.

Importing this package loads no runtime: each is an optional extra, imported on first use.
"""

from packcall.models._batcher import BatchedFunction, batched
from packcall.models._data_type import DataType
from packcall.models._errors import (
    LoadError,
    ModelClosedError,
    QueueFullError,
    SignatureError,
    TensorError,
)
from packcall.models._merging import Batching
from packcall.models._model import Model, load
from packcall.models._registry import register_runtime
from packcall.models._runtime import Runtime, Session
from packcall.models._signature import Signature
from packcall.models._stats import Stats
from packcall.models._tensors import Feed, Fetch, TensorId, TensorShape, Variable

__all__ = [
    "BatchedFunction",
    "Batching",
    "DataType",
    "Feed",
    "Fetch",
    "LoadError",
    "Model",
    "ModelClosedError",
    "QueueFullError",
    "Runtime",
    "Session",
    "Signature",
    "SignatureError",
    "Stats",
    "TensorError",
    "TensorId",
    "TensorShape",
    "Variable",
    "batched",
    "load",
    "register_runtime",
]
