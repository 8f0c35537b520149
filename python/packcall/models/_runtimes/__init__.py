"""The built-in runtimes. Each imports its library only when it opens a model."""

from packcall.models._runtimes.lightgbm import LightGbmRuntime
from packcall.models._runtimes.mlflow import MlflowRuntime
from packcall.models._runtimes.nnef import NnefRuntime
from packcall.models._runtimes.onnx import OnnxRuntime
from packcall.models._runtimes.python import PythonRuntime
from packcall.models._runtimes.sentence_transformers import SentenceTransformersRuntime
from packcall.models._runtimes.sklearn import SklearnRuntime
from packcall.models._runtimes.torch import TorchRuntime
from packcall.models._runtimes.transformers import TransformersRuntime
from packcall.models._runtimes.tvm import TvmRuntime
from packcall.models._runtimes.xgboost import XgboostRuntime

# Python comes last, since it accepts every callable, and a torch module is one.
BUILT_IN = (
    OnnxRuntime(),
    TorchRuntime(),
    TvmRuntime(),
    SklearnRuntime(),
    NnefRuntime(),
    XgboostRuntime(),
    LightGbmRuntime(),
    MlflowRuntime(),
    SentenceTransformersRuntime(),
    TransformersRuntime(),
    PythonRuntime(),
)
