"""The Python runtime: callables and module:attribute."""

import dataclasses
from typing import NamedTuple, TypedDict

import numpy as np
import onnxruntime
import pytest
from numpy.typing import NDArray

from packcall.models import Feed, Fetch, LoadError, Signature, TensorError, TensorId, load


def test_a_tokenizer_and_a_model_take_strings_and_give_vectors(minilm_path, tokenize):
    session = onnxruntime.InferenceSession(minilm_path)

    def embed(texts: list[str]) -> NDArray[np.float32]:
        return session.run(None, tokenize(texts))[0].mean(axis=1)

    model = load(embed)
    model.warm_up()
    assert model.signature == Signature(
        [Feed("texts", shape=[-1], type="string")], [Fetch("output", type="float32")]
    )
    texts = ["A cat sleeps.", "Prices rose."]
    np.testing.assert_array_equal(model(texts), embed(texts))
    assert model(texts).shape == (2, 384)
    with pytest.raises(TensorError, match="feed 'texts': expected type string, got int"):
        model(["a", 1])
    with pytest.raises(TensorError, match=r"feed 'texts': expected shape \[-1\], got \[\]"):
        model("not in a list")


def test_module_and_attribute():
    assert load("os:path.basename").run({"p": "a/b"}) == {"output": "b"}
    assert load("math:sqrt")(16) == 4
    with pytest.raises(LoadError, match=r"no attribute 'sqr' \(did you mean 'sqrt'"):
        load("math:sqr")
    with pytest.raises(LoadError, match="got a float"):
        load("math:pi")


def test_parameters_with_defaults_are_optional_feeds():
    model = load(lambda x, scale=2, *, shift=0: x * scale + shift)
    assert [feed.key for feed in model.signature.feeds] == ["x"]
    assert (model(1), model(1, 3), model(1, shift=5)) == (2, 3, 7)


class Typed(TypedDict):
    low: int
    high: int


class Named(NamedTuple):
    low: int
    high: int


@dataclasses.dataclass
class Data:
    low: int
    high: int


@pytest.mark.parametrize("kind", [Typed, Named, Data])
def test_fetches_come_from_the_return_annotation(kind):
    def bounds(x) -> kind:
        return kind(low=min(x), high=max(x))

    model = load(bounds)
    assert [fetch.key for fetch in model.signature.fetches] == ["low", "high"]
    assert model.run({"x": [2, 1, 3]}) == {"low": 1, "high": 3}


def test_undeclared_fetches_are_learnt_from_a_run():
    model = load(lambda a, b: divmod(a, b))
    assert model.run({"a": 7, "b": 2}) == {"output": 3, "output:1": 1}
    assert model.signature.fetches == [Fetch("output"), Fetch(TensorId("output", 1))]
    second = load(lambda a, b: divmod(a, b), Signature(fetches=model.signature.fetches[1:]))
    assert second(7, 2) == 1


def test_an_unknown_fetch_suggests_a_near_name():
    model = load(lambda x: {"score": x}, Signature(fetches=[Fetch("scores")]))
    with pytest.raises(TensorError, match=r"unknown fetch 'scores' \(did you mean 'score'"):
        model(1)


def test_the_functions_own_error_arrives_unchanged():
    with pytest.raises(KeyError, match=r"^'absent'$"):
        load(lambda key: {}[key])("absent")
