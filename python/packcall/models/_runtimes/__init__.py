"""The built-in runtimes. Each imports its library only when it opens a model."""

from .nnef import NnefRuntime
from .onnx import OnnxRuntime
from .python import PythonRuntime
from .sklearn import SklearnRuntime
from .torch import TorchRuntime
from .tvm import TvmRuntime

# Python comes last, since it accepts every callable, and a torch module is one.
BUILT_IN = (
    OnnxRuntime(),
    TorchRuntime(),
    TvmRuntime(),
    SklearnRuntime(),
    NnefRuntime(),
    PythonRuntime(),
)
