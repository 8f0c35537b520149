"""TensorFlow's DataType enum, and how it maps to numpy."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from packcall.models._errors import SignatureError, suggest

# Every type has a twin named *_REF at this distance, which holds the same elements.
_REF_OFFSET = 100


class DataType(enum.IntEnum):
    """The element type of a tensor, numbered as in TensorFlow. ``DT_INVALID`` means unset."""

    DT_INVALID = 0
    DT_FLOAT = 1
    DT_DOUBLE = 2
    DT_INT32 = 3
    DT_UINT8 = 4
    DT_INT16 = 5
    DT_INT8 = 6
    DT_STRING = 7
    DT_COMPLEX64 = 8
    DT_INT64 = 9
    DT_BOOL = 10
    DT_QINT8 = 11
    DT_QUINT8 = 12
    DT_QINT32 = 13
    DT_BFLOAT16 = 14
    DT_QINT16 = 15
    DT_QUINT16 = 16
    DT_UINT16 = 17
    DT_COMPLEX128 = 18
    DT_HALF = 19
    DT_RESOURCE = 20
    DT_VARIANT = 21
    DT_UINT32 = 22
    DT_UINT64 = 23
    DT_FLOAT8_E5M2 = 24
    DT_FLOAT8_E4M3FN = 25
    DT_FLOAT8_E4M3FNUZ = 26
    DT_FLOAT8_E4M3B11FNUZ = 27
    DT_FLOAT8_E5M2FNUZ = 28
    DT_INT4 = 29
    DT_UINT4 = 30
    DT_INT2 = 31
    DT_UINT2 = 32
    DT_FLOAT4_E2M1FN = 33

    DT_FLOAT_REF = 101
    DT_DOUBLE_REF = 102
    DT_INT32_REF = 103
    DT_UINT8_REF = 104
    DT_INT16_REF = 105
    DT_INT8_REF = 106
    DT_STRING_REF = 107
    DT_COMPLEX64_REF = 108
    DT_INT64_REF = 109
    DT_BOOL_REF = 110
    DT_QINT8_REF = 111
    DT_QUINT8_REF = 112
    DT_QINT32_REF = 113
    DT_BFLOAT16_REF = 114
    DT_QINT16_REF = 115
    DT_QUINT16_REF = 116
    DT_UINT16_REF = 117
    DT_COMPLEX128_REF = 118
    DT_HALF_REF = 119
    DT_RESOURCE_REF = 120
    DT_VARIANT_REF = 121
    DT_UINT32_REF = 122
    DT_UINT64_REF = 123
    DT_FLOAT8_E5M2_REF = 124
    DT_FLOAT8_E4M3FN_REF = 125
    DT_FLOAT8_E4M3FNUZ_REF = 126
    DT_FLOAT8_E4M3B11FNUZ_REF = 127
    DT_FLOAT8_E5M2FNUZ_REF = 128
    DT_INT4_REF = 129
    DT_UINT4_REF = 130
    DT_INT2_REF = 131
    DT_UINT2_REF = 132
    DT_FLOAT4_E2M1FN_REF = 133

    @property
    def dtype_name(self) -> str:
        """The name in numpy's spelling, such as ``float32``; empty when unset."""
        if self is DataType.DT_INVALID:
            return ""
        name = DataType(self % _REF_OFFSET).name.removeprefix("DT_").lower()
        return _NUMPY_SPELLINGS.get(name, name)

    @classmethod
    def of(cls, value: Any) -> DataType:
        """Convert a member, its name, or a numpy dtype or its name. Raises ``SignatureError``."""
        if isinstance(value, cls):
            return value
        if isinstance(value, str):
            name = value
        else:
            dtype = np.dtype(value)
            name = "string" if dtype.kind in "OSUT" else dtype.name
        found = _BY_NAME.get(name.lower())
        if found is None:
            raise SignatureError(
                f"unknown tensor type {name!r}{suggest(name, _BY_NAME)}: "
                "use a name such as 'float32', 'int64' or 'DT_STRING'"
            )
        return found


def data_type_or_unset(value: Any) -> DataType:
    """Like ``DataType.of``, for a runtime's types: one that we cannot name goes unchecked."""
    try:
        return DataType.of(value)
    except (SignatureError, TypeError):
        return DataType.DT_INVALID


_NUMPY_SPELLINGS = {"float": "float32", "double": "float64", "half": "float16"}
_BY_NAME = {
    **{member.name.lower(): member for member in DataType},
    **{member.dtype_name: member for member in DataType if member < _REF_OFFSET},
    **{name: DataType[f"DT_{name.upper()}"] for name in _NUMPY_SPELLINGS},
}
