"""Brings back what a Java method wrote to the array that it got for a bytearray or a tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

_HIDE_FRAMES = True


def _flat(array: Any) -> Any:
    if isinstance(array, bytes):
        return np.frombuffer(array, np.int8)
    return (
        np.concatenate([_flat(row) for row in array])
        if isinstance(array, list)
        else np.ravel(array)
    )


def write_back(source: Any, before: Any, after: Any) -> None:
    """Only the elements that changed, so that what others wrote meanwhile stays."""
    target = np.frombuffer(source, np.int8) if isinstance(source, bytearray) else source
    old, new = _flat(before), _flat(after)
    if not isinstance(target, np.ndarray) or not target.flags.writeable:
        raise ValueError("Java wrote to an array that cannot be written here; pass a numpy copy")
    if target.size != new.size or new.dtype != old.dtype:
        raise ValueError("Java wrote to an array whose size has changed; have it return the array")
    bits = f"u{new.itemsize}"
    changed = old.view(bits) != new.view(bits)
    with np.errstate(all="ignore"):
        values = new[changed].astype(target.dtype)
    is_same_bits = new.itemsize == target.itemsize and target.dtype.kind != "f" != new.dtype.kind
    if not is_same_bits and not np.array_equal(values, new[changed], equal_nan=True):
        raise ValueError(
            f"Java wrote values that the {target.dtype} array cannot hold; pass one of {new.dtype}"
        )
    target.flat[changed] = values
