"""The scikit-learn runtime, against the fitted estimator itself."""

import pickle

import joblib
import numpy as np
import pytest
import skops.io
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from packcall.models import Fetch, LoadError, Signature, TensorError, load

pytestmark = pytest.mark.slow

X, Y = load_iris(return_X_y=True)


@pytest.fixture(scope="module")
def pipeline():
    return make_pipeline(StandardScaler(), LogisticRegression()).fit(X, Y)


def test_a_skops_pipeline_with_its_inner_steps(pipeline, tmp_path):
    skops.io.dump(pipeline, tmp_path / "iris.skops")
    np.testing.assert_array_equal(load(tmp_path / "iris.skops")(X), pipeline.predict(X))
    signature = Signature(fetches=[Fetch("predict_proba"), Fetch("standardscaler")])
    probabilities, scaled = load(tmp_path / "iris.skops", signature)(X)
    np.testing.assert_array_equal(probabilities, pipeline.predict_proba(X))
    np.testing.assert_array_equal(scaled, pipeline[0].transform(X))


def test_a_forest_object_checks_its_feature_count():
    forest = RandomForestClassifier(5, random_state=0).fit(X, Y)
    model = load(forest)
    model.warm_up()
    np.testing.assert_array_equal(model(X.tolist()), forest.predict(X))
    with pytest.raises(TensorError, match=r"feed 'X': expected shape \[-1, 4\], got \[150, 3\]"):
        model(X[:, :3])


def test_a_text_pipeline():
    texts, labels = ["good film", "bad film", "good book", "bad book"], ["up", "down"] * 2
    model = load(make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, labels))
    model.warm_up()
    assert model(["so good", "so bad"]) == ["up", "down"]


def test_skops_types_must_be_trusted_by_name(tmp_path):
    skops.io.dump(FunctionTransformer(len), tmp_path / "m.skops")
    with pytest.raises(LoadError, match=r"trusted=\['builtins.len'\]"):
        load(tmp_path / "m.skops")
    assert load(tmp_path / "m.skops", trusted=["builtins.len"])([1, 2]) == 2


@pytest.mark.parametrize("name", ["m.pkl", "m.joblib"])
def test_pickles_load_when_allowed(pipeline, tmp_path, name):
    with open(tmp_path / name, "wb") as file:
        (pickle if name.endswith("pkl") else joblib).dump(pipeline, file)
    np.testing.assert_array_equal(load(tmp_path / name, allow_pickle=True)(X), pipeline.predict(X))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("m.pkl", {}, "is a pickle.*allow_pickle"),
        ("m.joblib", {"allow_pickle": "false"}, "is a pickle"),
        ("m.skops", {}, "is a pickle"),
    ],
)
def test_a_pickle_runs_no_code_unless_allowed(tmp_path, name, options, message):
    class LeavesAMark:
        def __reduce__(self):
            return (tmp_path / "mark").touch, ()

    (tmp_path / name).write_bytes(pickle.dumps(LeavesAMark()))
    with pytest.raises(LoadError, match=message):
        load(tmp_path / name, **options)
    assert not (tmp_path / "mark").exists()


def test_truncated_and_unfitted_models(pipeline, tmp_path):
    (tmp_path / "m.skops").write_bytes(skops.io.dumps(pipeline)[:-100])
    with pytest.raises(LoadError, match="truncated"):
        load(tmp_path / "m.skops")
    with pytest.raises(LoadError, match="LogisticRegression is not fitted"):
        load(LogisticRegression())
