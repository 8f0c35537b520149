"""Loads a model from disk."""

from __future__ import annotations

import os
import pkgutil
from collections.abc import Iterable
from pathlib import Path

from ._document import Source
from ._errors import NnefError, brief
from ._files import ModelFiles
from ._graph import Graph
from ._registry import Registry
from ._symbols import OpenShapes, open_axes


def load(path: str | os.PathLike[str], registries: Iterable[Registry | str] = ()) -> Graph:
    """Read and plan the model in a folder, a .tar or .tgz archive, or a graph.nnef file.

    The graph uses those of `registries` that it names; built-in and published ones need not be
    given, and "module:attribute" imports one. Raises `NnefError` for a model that is wrong or not
    supported, and `FileNotFoundError` if there is nothing at `path`.
    """
    listed = [registries] if isinstance(registries, (Registry, str)) else registries
    given = [_registry(each) for each in listed]
    try:
        source = Source(ModelFiles(Path(path)), given)
        axes = open_axes(source)
        if not axes:
            return Graph(source.network({}))
        open_shapes = OpenShapes(source, axes)
        return Graph(open_shapes.sample, open_shapes)
    except RecursionError:
        # The limits on nesting come first, unless the caller's own stack is already deep.
        raise NnefError(f"{path}: fragments or expressions are nested too deeply") from None


def _registry(given: object) -> Registry:
    """Import a registry that is given as text, the only way that a command line can give one."""
    found = given
    if isinstance(given, str) and ":" in given:
        try:
            found = pkgutil.resolve_name(given)
        except (ImportError, AttributeError, ValueError) as error:
            raise NnefError(f"cannot import the registry {brief(given)}: {error}") from error
    if not isinstance(found, Registry):
        raise TypeError(f"expected a Registry, or 'module:attribute' of one, not {brief(given)}")
    return found
