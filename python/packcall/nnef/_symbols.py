"""Graphs with open axes, such as a batch size: each set of sizes gets a network of its own."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping

from . import _ast as ast
from ._document import Source
from ._errors import NnefError
from ._network import Network
from ._nodes import Array, TensorSpec

# Tried from both ends, to learn which extents follow the symbols. Most graphs take the first.
_SAMPLE_SIZES = (1, 2, 3, 4, 8, 16, 32, 64, 128, 224, 256)
_NETWORKS_KEPT = 32


def input_extents(source: Source) -> dict[str, list[ast.Expression]]:
    """Return the extents of each input whose shape is not all literals."""
    extents = {}
    for statement in source.document.body:
        call = statement.value
        if not (isinstance(call, ast.Call) and call.name.id in ("external", "tract_core_external")):
            continue
        shapes = [value for key, value in call.arguments if key in (None, "shape")]
        if shapes and isinstance(shapes[0], ast.Collection) and isinstance(statement.target, str):
            extents[statement.target] = shapes[0].items
    return extents


def open_axes(source: Source) -> dict[str, tuple[str, int]]:
    """Return each symbol that is an extent of an input, with the first such input and axis."""
    assigned = {each.target for each in source.document.body if isinstance(each.target, str)}
    variables = assigned - set(source.symbols)
    axes: dict[str, tuple[str, int]] = {}
    for name, extents in input_extents(source).items():
        for axis, extent in enumerate(extents):
            if isinstance(extent, ast.Name) and extent.id not in variables:
                axes.setdefault(extent.id, (name, axis))
    return axes


class OpenShapes:
    """Reads the symbols' sizes from feeds, and keeps the networks of the latest sizes."""

    def __init__(self, source: Source, axes: Mapping[str, tuple[str, int]]) -> None:
        self.source = source
        self._axes = axes
        self.network = functools.lru_cache(_NETWORKS_KEPT)(self._build)
        self.sample = self._first_that_builds(_SAMPLE_SIZES)
        largest = self._first_that_builds(reversed(_SAMPLE_SIZES))
        self.specs: dict[str, TensorSpec] = {}
        extents = input_extents(source)
        assigned = set(_flattened(statement.target for statement in source.document.body))
        # Made-up names are left out: they may stand for other tensors at other sizes.
        for name in filter(assigned.__contains__, self.sample.names):
            small, large = self.sample.names[name], largest.names.get(name)
            if name in extents:
                fixed = [isinstance(extent, ast.Literal) for extent in extents[name]]
            elif large is None or large.ndim != small.ndim or largest is self.sample:
                fixed = [name in self.sample.inputs] * small.ndim
            else:
                fixed = [a == b for a, b in zip(small.shape, large.shape, strict=True)]
            shape = [n if is_fixed else -1 for n, is_fixed in zip(small.shape, fixed, strict=True)]
            self.specs[name] = TensorSpec(shape, small.dtype)

    def sizes(self, feeds: Mapping[str, Array]) -> tuple[int, ...]:
        """Return the size of each symbol, having checked that all the feeds agree on them."""
        for symbol, (name, _) in self._axes.items():
            if name not in feeds:
                raise NnefError(f"input {name!r} is not fed, and it sets the size of {symbol}")
        sizes = tuple(feeds[name].shape[axis] for name, axis in self._axes.values())
        inputs = self.network(sizes).inputs
        for name, array in feeds.items():
            if array.shape != inputs[name].shape:
                raise NnefError(
                    f"with {self._describe(sizes)}, input {name!r} takes the shape "
                    f"{list(inputs[name].shape)}, not {list(array.shape)}"
                )
        return sizes

    def _describe(self, sizes: tuple[int, ...]) -> str:
        return ", ".join(f"{name} = {size}" for name, size in zip(self._axes, sizes, strict=True))

    def _build(self, sizes: tuple[int, ...]) -> Network:
        try:
            return self.source.network(dict(zip(self._axes, sizes, strict=True)))
        except NnefError as error:
            error.args = (f"{error} (with {self._describe(sizes)})",)
            raise

    def _first_that_builds(self, candidates: Iterable[int]) -> Network:
        errors = []
        for size in candidates:
            try:
                return self.network((size,) * len(self._axes))
            except NnefError as error:
                errors.append(error)
        # The attempt that got furthest is the least likely to have failed for its size alone.
        raise max(errors, key=lambda error: error.line or 0)


def _flattened(targets: Iterable[ast.Target]) -> Iterable[str]:
    for target in targets:
        yield from [target] if isinstance(target, str) else _flattened(target)
