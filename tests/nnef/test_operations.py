"""Every built-in operator against tract or Khronos's interpreter, on seeded random cases."""

import os
import re
import zlib
from pathlib import Path

import numpy as np
import pytest

from packcall import nnef

from .operation_cases import STANDARD, TRACT_CORE

pytestmark = pytest.mark.slow

CASES_PER_GENERATOR = int(os.environ.get("NNEF_CASES", "8"))
HEADERS = {
    "khronos": "extension KHR_enable_operator_expressions;",
    "tract": "extension tract_registry tract_core;",
}
GENERIC = {"float32": "scalar", "int64": "integer", "bool": "logical"}

# tract lacks these, or runs only some of their forms. It must run every other saved graph.
BEYOND_TRACT = """
argmax_pool avg_pool box cast debox deconv desample gather local_contrast_normalization
local_mean_normalization local_response_normalization local_variance_normalization max_pool
max_pool_with_index multilinear_upsample pad rms_pool sample separable_deconv slice
zero_point_linear_quantize
""".split()  # noqa: SIM905


def external(array):
    if array.dtype.name in GENERIC:
        return f"external<{GENERIC[array.dtype.name]}>(shape = {list(array.shape)})"
    name = f"{array.dtype.kind}{array.itemsize * 8}"
    return f"tract_core_external(shape = {list(array.shape)}, datum_type = '{name}')"


def generators(table):
    return [
        pytest.param(op, generate, id=f"{op}-{generate.__name__}")
        for op, each in table.items()
        for generate in each
    ]


def assert_same(results, expected, body):
    for result, reference in zip(results.values(), expected, strict=True):
        assert result.shape == reference.shape, body
        assert result.dtype == reference.dtype or reference.dtype == np.int32, body
        np.testing.assert_allclose(result, reference, rtol=1e-4, atol=1e-5, err_msg=body)


def check(op, generate, header, oracle, write_model):
    rng = np.random.default_rng(zlib.crc32(f"{op} {generate.__name__}".encode()))
    for _ in range(CASES_PER_GENERATOR):
        case = generate(rng, op)
        layout = {
            "inputs": {n: external(a) for n, a in case.feeds.items()},
            "outputs": case.outputs,
        }
        model = reference = write_model(case.body, header=header, **layout)
        if case.equivalent:
            reference = write_model(case.equivalent, header=HEADERS[case.oracle], **layout)
        action, inputs = f"run_{case.oracle}", list(case.feeds.values())
        expected = oracle(action, reference, inputs)

        graph = nnef.load(model)
        assert_same(graph.run(case.feeds), expected, case.body)
        for name, value in graph.run(case.feeds, graph.tensor_names()).items():
            assert nnef.TensorSpec(value.shape, value.dtype) == graph.spec(name), case.body

        saved = model / "saved"
        nnef.save(graph, saved)
        assert_same(nnef.load(saved).run(case.feeds), expected, case.body)
        if not case.equivalent:
            assert_same(graph.run(case.feeds), oracle(action, saved, inputs), case.body)
        # Khronos has no arithmetic on integers, and its shape rule for sample is desample's.
        if not header and not generate.__name__.endswith("integers") and op != "sample":
            oracle("parse_khronos", saved)
        if not header and op not in BEYOND_TRACT and "border" not in generate.__name__:
            assert_same(graph.run(case.feeds), oracle("run_tract", saved, inputs), case.body)


@pytest.mark.parametrize(("op", "generate"), generators(STANDARD))
def test_standard_operation(op, generate, oracle, write_model):
    check(op, generate, "", oracle, write_model)


@pytest.mark.parametrize(("op", "generate"), generators(TRACT_CORE))
def test_tract_core_operation(op, generate, oracle, write_model):
    check(op, generate, HEADERS["tract"], oracle, write_model)


def test_every_operator_has_cases():
    assert sorted(STANDARD) == nnef.standard().operators()
    assert sorted(TRACT_CORE) == nnef.tract_core().operators()


def test_the_manual_lists_exactly_the_missing_operations(write_model):
    import nnef as khronos

    missing = khronos.StandardOperations - set(nnef.standard().operators())
    manual = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()
    table = manual.partition("| Missing standard operation")[2].partition("\n\n")[0]
    listed = re.findall(r"`(\w+)`", " ".join(row.split("|")[1] for row in table.splitlines()[1:]))
    assert set(listed) == missing
    for name in missing:
        with pytest.raises(nnef.NnefError, match=f"operator '{name}' is not supported"):
            nnef.load(write_model(f"y = {name}(x);"))
