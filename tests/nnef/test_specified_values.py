"""Values that NNEF fixes, on inputs that random cases do not meet or where the runtimes stray."""

import struct

import numpy as np
import pytest

from packcall import nnef
from packcall.nnef._tensor_file import decode_tensor, encode_tensor

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize(
    ("call", "x", "expected"),
    [
        ("round(x)", [-2.5, -1.5, -0.5, 0.5, 2.5, -2.6], [-2, -1, 0, 1, 3, -3]),
        ("round(x)", [0.49999997, -0.50000006, -1e-30, 8388609], [0, -1, 0, 8388609]),
        ("round(x)", [INF, -INF, NAN], [INF, -INF, NAN]),
        (
            "zero_point_linear_quantize(x, 3, 1.0, bits = 4, signed = false, symmetric = false)",
            [-2.5, -0.5, 0.5],
            [-2, 0, 1],
        ),
        ("slice(x, axes = [0], begin = [0], end = [0])", [1, 2, 3], [1, 2, 3]),
        ("slice(x, axes = [0], begin = [0], end = [0], stride = [2])", [1, 2, 3], []),
        ("slice(x, axes = [0], begin = [1], end = [0], stride = [2])", [1, 2, 3, 4], [2, 4]),
        ("max(x, 0.0) + min(0.0, x)", [NAN, 1], [NAN, 1]),
        ("x * (-2.0 ^ 2.0)", [1], [-4]),
        ("softplus(x)", [100], [100]),
    ],
)
def test_operators(write_model, call, x, expected):
    model = write_model(f"y = {call};", inputs={"x": f"external<scalar>(shape = [{len(x)}])"})
    result = nnef.load(model).run({"x": np.float32(x)})["y"]
    assert result.dtype == np.float32
    np.testing.assert_equal(result.tolist(), expected)


@pytest.mark.parametrize("size", [1, 2, 4, 8])
def test_item_type_1_is_signed_if_its_parameter_says_so(size):
    signed = np.array([-1, 2], f"i{size}")
    unsigned = signed.view(f"u{size}")
    file = bytearray(encode_tensor(unsigned))
    assert struct.unpack_from("<II", file, 48) == (1, 0)
    assert decode_tensor(bytes(file)).tolist() == unsigned.tolist()
    struct.pack_into("<I", file, 52, 1)
    assert decode_tensor(bytes(file)).tolist() == [-1, 2]
