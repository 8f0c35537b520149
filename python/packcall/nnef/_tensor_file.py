"""NNEF's binary tensor files: a 128-byte header, then the items in row-major order."""

from __future__ import annotations

import math
import struct

import numpy as np

from ._errors import NnefError, require
from ._limits import checked_shape
from ._nodes import Array

# Magic, version (2), data length, rank, extents (8), bits per item, item type, its vendor, and
# the type's first parameter.
_HEADER = struct.Struct("<2sBBII8IIHHI72x")
_MAGIC = b"\x4e\xef"
_MAX_FILE_RANK = 8
# tract writes plain integers with the quantised types 2 and 3. What makes a graph quantised is
# its graph.quant, which is refused elsewhere.
_KIND_OF_ITEM_TYPE = {0: "f", 1: "u", 2: "u", 3: "i", 4: "i", 5: "b"}
_ITEM_TYPE_OF_KIND = {"f": 0, "u": 1, "i": 4, "b": 5}
_BITS_OF_KIND = {"f": (16, 32, 64), "u": (8, 16, 32, 64), "i": (8, 16, 32, 64), "b": (1, 8)}

MAX_FILE_BYTES = _HEADER.size + (1 << 32) - 1


def decode_tensor(data: bytes) -> Array:
    """Return the tensor in a file's bytes, sharing their memory where it can."""
    if data.startswith(b"version https://git-lfs"):
        raise NnefError("it is a Git LFS pointer; fetch the data with 'git lfs pull'")
    require(data[:2] == _MAGIC[: len(data)], "it is not an NNEF tensor file")
    require(
        len(data) >= _HEADER.size,
        f"it is truncated: {len(data)} bytes, and the header alone takes {_HEADER.size}",
    )
    header = _HEADER.unpack_from(data)
    _, major, minor, length, rank, *extents, bits, item_type, vendor, is_signed = header
    require(major == 1, f"version {major}.{minor} is not supported, only 1")
    require(rank <= _MAX_FILE_RANK, f"the header claims {rank} axes; at most 8 are possible")
    require(
        not vendor,
        "it holds a vendor's own type (strings, complex numbers or block-quantised weights), "
        "which is not supported",
    )
    # Before there was a type 4, type 1 was any integer, and its parameter gave the sign.
    kind = "i" if item_type == 1 and is_signed else _KIND_OF_ITEM_TYPE.get(item_type)
    if kind is None or bits not in _BITS_OF_KIND[kind]:
        raise NnefError(f"item type {item_type} with {bits} bits per item is not supported")
    present = len(data) - _HEADER.size
    require(
        length <= present,
        f"it is truncated: the header claims {length:,} bytes of data, and there are {present:,}",
    )
    require(length == present, f"{present - length:,} stray bytes follow the data")
    shape = checked_shape(extents[:rank])
    count = math.prod(shape)
    needed = (count * bits + 7) // 8
    require(
        needed == length,
        f"the header's shape {list(shape)} needs {needed:,} bytes of data, not {length:,}",
    )
    items = np.frombuffer(data, "u1" if kind == "b" else f"<{kind}{bits // 8}", offset=_HEADER.size)
    if kind == "b":
        items = (np.unpackbits(items, count=count) if bits == 1 else items).astype(bool)
    return items.astype(items.dtype.newbyteorder("="), copy=False).reshape(shape)


def encode_tensor(array: Array) -> bytes:
    """Return the bytes of the file that holds `array`."""
    kind = array.dtype.kind
    require(
        kind in _BITS_OF_KIND and array.itemsize <= 8, f"a tensor file cannot hold {array.dtype}"
    )
    bits = 1 if kind == "b" else array.itemsize * 8
    length = (array.size * bits + 7) // 8
    require(
        array.ndim <= _MAX_FILE_RANK and length < 1 << 32,
        f"a tensor file holds at most 8 axes and 4 GiB, not {array.dtype}{list(array.shape)}",
    )
    extents = array.shape + (0,) * (_MAX_FILE_RANK - array.ndim)
    item_type = _ITEM_TYPE_OF_KIND[kind]
    header = _HEADER.pack(_MAGIC, 1, 0, length, array.ndim, *extents, bits, item_type, 0, 0)
    little_endian = array.astype(array.dtype.newbyteorder("<"), copy=False)
    return header + (np.packbits(array) if kind == "b" else little_endian).tobytes()
