"""Models as packed functions, with checked feeds and fetches and dynamic batching.

Importing this package loads no runtime: each is an optional extra, imported on first use.
"""

from ._batcher import BatchedFunction, batched
from ._data_type import DataType
from ._errors import LoadError, ModelClosedError, QueueFullError, SignatureError, TensorError
from ._merging import Batching
from ._model import Model, load
from ._registry import register_runtime
from ._runtime import Runtime, Session
from ._signature import Signature
from ._stats import Stats
from ._tensors import Feed, Fetch, TensorId, TensorShape, Variable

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
