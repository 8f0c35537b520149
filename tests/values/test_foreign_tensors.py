"""Other libraries' tensors reach Java as their true values, or as objects."""

import jpype
import numpy as np
import pyarrow as pa
import pytest
import torch

import packcall
from packcall import TVMValue

pytestmark = pytest.mark.slow


class Tagged(torch.Tensor):
    pass


class Refusing:
    def __dlpack__(self, **options):
        raise NotImplementedError


class NoCapsule:
    def __dlpack__(self):
        return "memory"


def complexes():
    return torch.tensor([1 + 2j, 3 + 4j])


DENSE = {
    "negated": (lambda: complexes().conj().imag, [-2, -4]),
    "negated bfloat16": (lambda: torch.tensor([1, 2]).bfloat16()._neg_view(), [-1, -2]),
    "lazy zeros": (lambda: torch._efficientzerotensor(2), [0, 0]),
    "gradient": (lambda: torch.nn.Parameter(torch.ones(2)) * 3, [3, 3]),
    "subclass": (lambda: torch.ones(2).as_subclass(Tagged), [1, 1]),
    "view": (lambda: torch.arange(6.0).view(2, 3)[:, 1:].T, [1, 4, 2, 5]),
    "scalar": (lambda: torch.tensor(7.0), [7]),
    "empty": (lambda: torch.zeros(0, 3), []),
    "arrow slice": (lambda: pa.array([1.0, 2.0, 3.0])[1:], [2, 3]),
}
OTHERS = {
    "masked": lambda: torch.masked.masked_tensor(torch.ones(2), torch.tensor([True, False])),
    "sparse": lambda: torch.eye(2).to_sparse(),
    "compressed": lambda: torch.eye(2).to_sparse_csr(),
    "quantised": lambda: torch.quantize_per_tensor(torch.ones(2), 0.5, 0, torch.qint8),
    "nested": lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(2)]),
    "jagged": lambda: torch.nested.nested_tensor([torch.ones(1)], layout=torch.jagged),
    "meta": lambda: torch.ones(2, device="meta"),
    "uninitialised": torch.nn.parameter.UninitializedParameter,
    "float8": lambda: torch.ones(2).to(torch.float8_e5m2),
    "arrow nulls": lambda: pa.array([1, None]),
    "arrow strings": lambda: pa.array(["a"]),
    "arrow booleans": lambda: pa.array([True]),
    "refusing": Refusing,
    "no capsule": NoCapsule,
}


@pytest.fixture
def in_java(jvm):
    """What Java gets of a value that is inside containers."""

    def fetch(value):
        packcall.Function.register("tensors.get", lambda: {"key": [value]}, override=True)
        get = jpype.JClass("org.packcall.Function").require("tensors.get")
        return get.invoke().asMap().get("key").get(0)

    yield fetch
    packcall.Function.remove("tensors.get")


@pytest.mark.parametrize("case", DENSE)
def test_a_dense_tensor_has_its_true_values(in_java, case):
    make, expected = DENSE[case]
    assert list(in_java(make()).asDoubleArray()) == expected


@pytest.mark.parametrize("case", OTHERS)
def test_any_other_is_an_object(in_java, case):
    value = OTHERS[case]()
    assert isinstance(in_java(value), jpype.JClass("org.packcall.ObjectRef"))
    with TVMValue(value) as holder, pytest.raises(TypeError, match="cannot be a numpy array"):
        holder.asNDArray()


def test_python_reads_true_values_too():
    for tensor in (complexes().conj(), complexes().conj().imag, torch.tensor([True, False])):
        with TVMValue(tensor) as holder:
            assert holder.asNDArray().tolist() == tensor.tolist()


def test_writes_reach_the_original_or_are_refused(in_java):
    tensor = torch.zeros(2)
    in_java(tensor).copyFrom(jpype.JFloat[:]([1, 2]))
    assert tensor.tolist() == [1, 2]
    for fixed in (complexes().conj().imag, pa.array(np.float32([1, 2]))):
        with pytest.raises(jpype.JClass("java.nio.ReadOnlyBufferException"), match="read-only"):
            in_java(fixed).copyFrom(jpype.JFloat[:]([1, 2]))
