"""Guards around the kernels that users supply, which may be written in any language."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import packcall

from ._errors import NnefError, brief
from ._nodes import Array, Kernel, TensorSpec


def resolve(kernel: Kernel | str) -> Kernel:
    """Return a kernel that is given as a callable, or by its registered name."""
    if isinstance(kernel, str):
        function: Kernel = packcall.Function.require(kernel)
        return function
    if not callable(kernel):
        raise TypeError(
            f"a kernel is a callable or the name of a packed function, not {brief(kernel)}"
        )
    return kernel


def read_only(array: Array) -> Array:
    """Return a view of `array` through which it cannot be changed."""
    view = array.view()
    view.setflags(write=False)
    return view


def guarded(kernel: Kernel, outputs: TensorSpec | Sequence[TensorSpec]) -> Kernel:
    """Wrap `kernel`, so that it cannot change a shared input or return other than it declared.

    Inputs are also made contiguous, which is the only layout that Java reads.
    """

    def run(*arrays: Array) -> Any:
        result = kernel(*[read_only(np.asarray(array, order="C")) for array in arrays])
        if isinstance(outputs, TensorSpec):
            return _conforming(result, outputs)
        if not isinstance(result, (list, tuple)) or len(result) != len(outputs):
            raise NnefError(f"the kernel must return {len(outputs)} tensors, not {brief(result)}")
        return [_conforming(*pair) for pair in zip(result, outputs, strict=True)]

    return run


def _conforming(result: Any, spec: TensorSpec) -> Array:
    array = np.asarray(result)
    if array.shape == (1,) and not spec.shape:
        array = array.reshape(())  # Java's NDArray.of reads an empty shape as "one axis".
    if array.shape == spec.shape:
        if array.dtype == spec.dtype:
            return array
        if np.can_cast(array.dtype, spec.dtype, "same_kind"):
            return array.astype(spec.dtype)
    found = TensorSpec(array.shape, array.dtype) if array.dtype.kind in "biuf" else brief(result)
    raise NnefError(f"the kernel returned {found}, but its output is declared as {spec}")
