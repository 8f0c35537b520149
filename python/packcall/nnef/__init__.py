"""NNEF graphs whose operators are packed functions, written in Python, Java or NNEF itself.

`load` reads Khronos's NNEF and tract's dialect, `GraphBuilder` makes a graph in Python, `save`
writes either, and a `Registry` adds operators.
"""

from ._builder import GraphBuilder
from ._errors import NnefError
from ._graph import Graph
from ._load import load
from ._nodes import Invocation, Node, Tensor, TensorSpec
from ._operators import standard, tract_core
from ._parameters import Arguments, Parameter
from ._registry import Registry
from ._save import save

__all__ = [
    "Arguments",
    "Graph",
    "GraphBuilder",
    "Invocation",
    "NnefError",
    "Node",
    "Parameter",
    "Registry",
    "Tensor",
    "TensorSpec",
    "load",
    "save",
    "standard",
    "tract_core",
]
