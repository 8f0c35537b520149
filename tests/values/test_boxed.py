"""Function.get_boxed: a registered function as a checked callable."""

import dataclasses
from collections.abc import Callable

import pytest

from packcall import Function


@dataclasses.dataclass
class Item:
    price: int


@pytest.fixture(autouse=True)
def add():
    Function.register("boxed.add", lambda a, b: a + b)
    yield
    Function.remove("boxed.add")


def test_a_boxed_function_checks_both_ways():
    add = Function.get_boxed("boxed.add", Callable[[int, int], int])
    assert add(1, 2) == 3
    with pytest.raises(TypeError, match="argument 2: expected int, got bool"):
        add(1, True)
    with pytest.raises(TypeError, match="takes 2 argument"):
        add(1)
    with pytest.raises(TypeError, match="result: expected str, got int"):
        Function.get_boxed("boxed.add", Callable[..., str])(1, 2)


def test_the_result_is_converted_and_a_misfit_names_its_path():
    add = Function.get_boxed("boxed.add", Callable[[list, list], list[Item]])
    assert add([{"price": 1}], []) == [Item(1)]
    with pytest.raises(TypeError, match=r"result, \[1\]\.price"):
        add([{"price": 1}], [{}])
    with pytest.raises(TypeError, match=r"result, \[0\]\.price: expected int, got str"):
        add([{"price": "free"}], [])


def test_mistakes_fail_at_binding():
    assert Function.get_boxed("boxed.absent", Callable[[], None]) is None
    with pytest.raises(TypeError, match="cannot take 3"):
        Function.get_boxed("boxed.add", Callable[[int, int, int], int])
    with pytest.raises(TypeError, match="Callable"):
        Function.get_boxed("boxed.add", int)
