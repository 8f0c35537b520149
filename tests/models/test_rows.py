"""Models with named columns, against their libraries on a data frame."""

import dataclasses
import datetime as dt
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import lightgbm
import mlflow
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow.models import infer_signature
from skl2onnx import to_onnx
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from packcall._cli import main
from packcall.models import Batching, Fetch, LoadError, Signature, TensorError, _java, load

pytestmark = pytest.mark.slow

chance = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": range(400),
        "Unit price": chance.random(400),
        "count": chance.choice([1, 4, 7, np.nan], 400),
        "city": pd.Series(chance.choice(np.array(["rome", "oslo", "bern", np.nan], object), 400)),
        "day": pd.to_datetime([f"2024-{month:02}-05" for month in chance.integers(1, 13, 400)]),
    }
)
Y = (
    FRAME["Unit price"]
    + FRAME["count"].fillna(9)
    + FRAME.city.map({"rome": 5, "oslo": -3}).fillna(0)
)
Y += FRAME.day.dt.month + 20 * FRAME.city.isna()
CITIES = pd.CategoricalDtype(["rome", "oslo", "bern"])
ORDERS = [
    {"day": dt.date(2024, 6, 1), "city": "rome", "unitPrice": 0.7, "count": 7, "note": "a"},
    {"day": dt.date(2024, 1, 9), "city": None, "unitPrice": 0.1, "count": None, "note": "b"},
]


def as_trained(orders):
    frame = pd.DataFrame(orders).rename(columns={"unitPrice": "Unit price"})
    cities = pd.Series([order["city"] or np.nan for order in orders], dtype=object)
    days = pd.to_datetime([str(order["day"]) for order in orders])
    frame = frame.assign(id=0, city=cities, day=days, count=frame["count"].astype(float))
    return frame[FRAME.columns]


def for_trees(frame):
    known = frame.city.where(frame.city.isin(CITIES.categories))
    return frame[["Unit price", "count"]].assign(city=known.astype(CITIES))


@dataclasses.dataclass
class Case:
    path: object
    predict: object
    options: dict


@pytest.fixture(scope="module")
def pipeline():
    text = make_pipeline(
        SimpleImputer(strategy="constant", fill_value="?"), OneHotEncoder(handle_unknown="ignore")
    )
    columns = make_column_transformer(
        (SimpleImputer(), ["Unit price", "count"]),
        (text, ["city"]),
        (FunctionTransformer(pd.DataFrame.astype, kw_args={"dtype": "int64"}), ["day"]),
    )
    columns.transformer_weights = {"functiontransformer": 1e-15}
    return make_pipeline(columns, Ridge()).fit(FRAME, Y)


@pytest.fixture(scope="module")
def cases(tmp_path_factory, pipeline):
    folder, trusting = tmp_path_factory.mktemp("rows"), {"allow_pickle": True}
    light = lightgbm.LGBMRegressor(n_estimators=20, verbose=-1, n_jobs=1).fit(for_trees(FRAME), Y)
    boosted = xgboost.XGBRegressor(n_estimators=20, enable_categorical=True, n_jobs=1)
    boosted.fit(for_trees(FRAME), Y).save_model(folder / "m.ubj")
    boosted.save_model(folder / "m.json")
    light.booster_.save_model(folder / "m.txt")
    pickled = {"pipe": pipeline, "light": light, "boosted": boosted, "booster": light.booster_}
    for name, model in pickled.items():
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(model))
    complete = FRAME.dropna().drop(columns="id")
    mlflow.sklearn.save_model(
        pipeline,
        folder / "mlflow",
        signature=infer_signature(complete, Y.to_numpy()),
        input_example=complete.head(1),
        serialization_format="pickle",
        pip_requirements=[],
    )

    def by(trees):
        return lambda frame: trees.predict(for_trees(frame))

    return {
        name: Case(folder / name, predict, {} if name.startswith("m.") else trusting)
        for names, predict in [
            (["pipe.pkl"], pipeline.predict),
            (["mlflow"], mlflow.pyfunc.load_model(folder / "mlflow").predict),
            (["m.txt", "light.pkl", "booster.pkl"], by(light)),
            (["m.ubj", "m.json", "boosted.pkl"], by(boosted)),
        ]
        for name in names
    }


@pytest.fixture(
    params=[
        "pipe.pkl",
        "mlflow",
        "m.txt",
        "light.pkl",
        "booster.pkl",
        "m.ubj",
        "m.json",
        "boosted.pkl",
    ]
)
def case(request, cases):
    return cases[request.param]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9)


def test_rows_in_every_form(case):
    model, frame = load(case.path, **case.options), as_trained(ORDERS)
    columns = {name: [order[name] for order in ORDERS] for name in ORDERS[0]}
    record = dataclasses.make_dataclass("Order", columns)
    forms = [
        ORDERS,
        [record(**each) for each in ORDERS],
        pa.table(columns),
        polars.DataFrame(ORDERS),
    ]
    for rows in (
        *forms,
        frame[frame.columns[::-1]],
        frame.astype({"count": "Int64"}),
    ):
        assert_close(model(rows), case.predict(frame))
    assert_close(model.run(columns)["predict"], case.predict(frame))
    assert len(model([])) == 0
    with pytest.raises(TensorError, match="give a list of records"):
        model(ORDERS[0])
    with pytest.raises(TensorError, match=r"missing column 'count' \(did you mean 'cont'"):
        model(frame.rename(columns={"count": "cont"}))


ORDER = st.fixed_dictionaries(
    {
        "day": st.dates(dt.date(2020, 1, 1), dt.date(2030, 1, 1)),
        "city": st.sampled_from(["oslo", "bern", "unseen", None]),
        "unitPrice": st.floats(0, 1) | st.integers(0, 1),
        "count": st.none() | st.integers(0, 9),
    }
)


def test_a_row_has_one_answer_whatever_it_comes_with(case):
    model = load(case.path, batching=Batching(), **case.options)

    @settings(max_examples=8, derandomize=True, deadline=None, database=None)
    @given(st.lists(ORDER, min_size=1, max_size=6))
    def check(orders):
        expected = case.predict(as_trained(orders))
        assert_close(model(orders), expected)
        with ThreadPoolExecutor(6) as pool:
            assert_close(np.concatenate(list(pool.map(model, [[o] for o in orders]))), expected)

    check()
    assert model._current().batcher._merger.trust.merging


def test_warming_up_works_or_names_what_it_needs(case):
    model = load(case.path, **case.options)
    model.warm_up()
    model.warm_up(ORDERS)
    model.replace(case.path)
    assert model.stats().calls == 0


def test_a_step_that_needs_real_values_is_named():
    days = FunctionTransformer(lambda frame: frame.day.dt.month.to_frame())
    model = load(make_pipeline(days, Ridge()).fit(FRAME[["day"]], Y))
    with pytest.raises(TensorError, match="with an example, which has real values for 'day'"):
        model.warm_up()


def test_none_stays_none_for_a_step_that_was_fitted_on_it():
    frame = pd.DataFrame({"city": pd.Series(["rome", None], dtype=object)})
    for before in ("passthrough", SimpleImputer(strategy="constant", fill_value="?")):
        fitted = make_pipeline(before, OneHotEncoder(), Ridge()).fit(frame, [1, 2])
        assert_close(load(fitted)([{"city": None}]), fitted.predict(frame)[1:])


def light():
    return lightgbm.LGBMRegressor(n_estimators=10, verbose=-1, n_jobs=1)


def boosted():
    return xgboost.XGBRegressor(n_estimators=10, enable_categorical=True, n_jobs=1)


def assert_each_record(model, fitted, frame):
    records = (
        frame[frame.columns[::-1]].astype(object).where(frame.notna(), None).to_dict("records")
    )
    expected = fitted.predict(frame)
    assert_close(model(records), expected)
    assert_close(np.concatenate([model([record]) for record in records[:30]]), expected[:30])


@pytest.mark.parametrize("trees", [light, boosted, HistGradientBoostingRegressor])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("is_behind", [False, True])
def test_categories_reach_trees_through_a_pipeline(trees, ordered, is_behind):
    frame = for_trees(FRAME).astype({"city": pd.CategoricalDtype(CITIES.categories, ordered)})
    columns = make_column_transformer((SimpleImputer(), ["count"]), remainder="passthrough")
    if is_behind and trees is HistGradientBoostingRegressor:
        columns.verbose_feature_names_out = False
    before = columns.set_output(transform="pandas") if is_behind else "passthrough"
    fitted = make_pipeline(before, trees()).fit(frame, Y)
    assert_each_record(load(fitted), fitted, frame)


@pytest.mark.parametrize("flavour", ["lightgbm", "sklearn"])
def test_mlflow_with_no_signature_goes_by_the_models_own_names(tmp_path, flavour):
    frame = for_trees(FRAME)
    fitted = (light() if flavour == "lightgbm" else HistGradientBoostingRegressor()).fit(frame, Y)
    getattr(mlflow, flavour).save_model(
        fitted, tmp_path / "m", serialization_format="cloudpickle", pip_requirements=[]
    )
    model = load(tmp_path / "m", allow_pickle=True)
    model.warm_up()
    assert_each_record(model, fitted, frame)


def test_xgboost_categories_that_are_not_ascii():
    names = ["besançon", "genève", "oslo", "zürich"]
    frame = pd.DataFrame({"city": pd.Categorical(names * 9)})
    fitted = boosted().fit(frame, [1, 2, 3, 4] * 9)
    for model in (load(fitted), load(fitted.get_booster())):
        assert_close(model(frame), fitted.predict(frame))
        assert_close(model([{"city": name} for name in names[:3]]), fitted.predict(frame)[:3])
        with pytest.raises(TensorError, match="cannot tell which category 'zürich' is"):
            model([{"city": "zürich"}])
    whole = polars.DataFrame({"city": polars.Series(names * 9, dtype=polars.Enum(names))})
    fitted = boosted().fit(whole, [1, 2, 3, 4] * 9)
    assert_close(load(fitted)([{"city": name} for name in names]), fitted.predict(whole)[:4])


@pytest.mark.parametrize("declared", ["auto", ["a"], []])
@pytest.mark.parametrize("count", [3, 5])
def test_lightgbm_categories_that_are_numbers(declared, count):
    plain, coded = np.arange(300) % count, np.arange(300) // 100 * 10 + 10
    frame = pd.DataFrame({"a": plain, "b": pd.Categorical(coded)})
    fitted = light().fit(frame, plain * 3.0 + coded, categorical_feature=declared)
    model = load(lightgbm.Booster(model_str=fitted.booster_.model_to_string()))
    assert_close(model(frame), fitted.predict(frame))
    if count == 3 and declared != "auto":  # both columns were trained on 0, 1 and 2
        with pytest.raises(TensorError, match="cannot tell which columns"):
            model([{"a": 1, "b": 20}])
    else:
        assert_each_record(model, fitted, frame)


@pytest.mark.parametrize("wrap", [lambda fitted: fitted, lambda fitted: fitted.booster_])
def test_lightgbm_never_gives_one_columns_categories_to_another(wrap):
    grades = pd.Categorical(np.arange(300) % 5 + 1, ordered=True)
    frame = pd.DataFrame({"region": np.arange(300) % 3 + 1, "grade": grades})
    y = frame.region * 10 + frame.grade.astype(int) * 100
    fitted = light().fit(frame, y, categorical_feature=["region"])
    with pytest.raises(TensorError, match="category_columns"):
        load(wrap(fitted))([{"region": 3, "grade": 2}])
    assert_each_record(load(wrap(fitted), category_columns="grade"), fitted, frame)
    with pytest.raises(LoadError, match="give the 1 of"):
        load(wrap(fitted), category_columns=["region", "grade"])
    fitted = light().fit(frame.assign(region=frame.region * 7), y)
    with pytest.raises(LoadError, match="give the 1 of"):
        load(wrap(fitted), category_columns="region")


@pytest.mark.parametrize(
    "wrap", [TransformedTargetRegressor, lambda it: VotingRegressor([("a", it)])]
)
@pytest.mark.parametrize(
    "trees",
    [
        lambda: light(),
        HistGradientBoostingRegressor,
        lambda: xgboost.XGBRegressor(enable_categorical=True),
    ],
)
def test_trees_with_categories_inside_another_estimator(wrap, trees):
    fitted = wrap(trees()).fit(for_trees(FRAME), Y)
    model, expected = load(fitted), fitted.predict(for_trees(as_trained(ORDERS)))
    assert_close([model([order])[0] for order in ORDERS], expected)


def encoded(values, *steps):
    """A model that knows each value's place."""
    frame = pd.DataFrame({"key": values})
    steps = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"), LinearRegression())
    return steps.fit(frame, [0, 10, 2]), frame


@pytest.mark.parametrize("renames", [False, True])
@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([dt.date(2024, 1, 1), dt.date(2024, 1, 2), None], object),
        ([Decimal("0.10"), Decimal("0.3"), None], object),
        (["a", "b", None], object),
        ([2**60 + 1, 2**60 + 2, np.nan], object),
        ([2**60 + 1, 2**61 + 2, np.nan], float),
        ([1, 2, np.nan], object),
        ([True, False, np.nan], object),
    ],
    ids=str,
)
def test_an_encoder_gets_the_values_that_it_was_fitted_on(values, dtype, renames):
    steps = [make_column_transformer(("passthrough", ["key"]))] * renames
    model = load(encoded(pd.Series(values, dtype=dtype), *steps)[0])
    rows = [{"key": key} for key in (*values[:2], None)]
    for part in slice(3), slice(2), slice(2, 3):
        np.testing.assert_allclose(model(rows[part]), [0, 10, 2][part], atol=1e-6)


def test_mlflow_keeps_none_for_a_step_that_was_fitted_on_it(tmp_path):
    fitted, frame = encoded(pd.Series(["oslo", "rome", None], dtype=object))
    options = {"pip_requirements": [], "serialization_format": "cloudpickle"}
    mlflow.sklearn.save_model(fitted, tmp_path / "m", signature=infer_signature(frame), **options)
    np.testing.assert_allclose(load(tmp_path / "m", allow_pickle=True)([{"key": None}]), [2])


def test_rows_that_spell_a_column_in_two_ways_are_refused(cases):
    exact = {key.replace("unitPrice", "Unit price"): value for key, value in ORDERS[0].items()}
    with pytest.raises(TensorError, match="'unitPrice' where others have 'Unit price'"):
        load(cases["m.json"].path)([exact, ORDERS[0]])


def test_a_worker_that_finds_the_file_changed_says_so(cases, tmp_path, caplog):
    (path := tmp_path / "m.txt").write_bytes(cases["m.txt"].path.read_bytes())
    source = dict.fromkeys(["signature", "runtime", "progress"]) | {"location": path, "options": {}}
    wanted = {"is_model": True, "batching": None, "version": 0, "warm_ups": 0, "names": {}}
    for addition, is_warned in ("", False), ("", False), ("\n", True):
        if addition:
            path.write_text(path.read_text() + addition)
        source = _java.sync(0, "changing", wanted | {"source": source})
        _java.close("changing")
        assert ("has changed since" in caplog.text) == is_warned


@pytest.mark.parametrize("workers", [0, 1])
def test_from_java(cases, from_java, workers):
    chosen = [cases[name] for name in ("pipe.pkl", "mlflow", "m.txt", "m.ubj")]
    lines = iter(map(json.loads, from_java(workers, *(case.path for case in chosen))))
    for case in chosen:
        for _ in range(3):
            assert_close(next(lines), case.predict(as_trained(ORDERS)))
        assert next(lines) == []


@pytest.mark.parametrize("name", ["m.txt", "m.json"])
def test_trees_saved_on_windows_or_cut_short(cases, tmp_path, name):
    content, path = cases[name].path.read_bytes(), tmp_path / "MODEL"
    path.write_bytes(b"\xef\xbb\xbf\r\n" + content.replace(b"\n", b"\r\n"))
    assert_close(load(tmp_path)(ORDERS), cases[name].predict(as_trained(ORDERS)))
    for kept in (0.1, 0.5, 0.99):
        path.write_bytes(content[: int(kept * len(content))])
        with pytest.raises(LoadError, match="truncated"):
            load(path)


def test_xgboost_json_that_another_tool_has_written_again(cases, tmp_path):
    case, path = cases["m.json"], tmp_path / "model"
    parts = json.loads(case.path.read_text(errors="surrogateescape"))
    text = json.dumps(dict(reversed(parts.items())), indent=2, ensure_ascii=False)
    path.write_text(text, errors="surrogateescape")
    assert_close(load(path)(ORDERS), case.predict(as_trained(ORDERS)))
    path.write_text('{"learner": {},}')
    with pytest.raises(LoadError, match="damaged") as refusal:
        load(path)
    assert "[bt]" not in str(refusal.value)


@pytest.mark.parametrize("name", ["m.txt", "m.ubj"])
def test_trees_explain_themselves_and_refuse_the_wrong_kind_of_value(cases, name):
    model = load(cases[name].path, Signature(fetches=[Fetch("margin"), Fetch("contributions")]))
    margin, contributions = model(ORDERS)
    np.testing.assert_allclose(contributions.sum(axis=1), margin, rtol=1e-5)
    for change, message in [
        ({"city": 1}, "categories.* .rome."),
        ({"count": "7"}, "text|numbers in the rest"),
    ]:
        with pytest.raises(TensorError, match=message):
            model([ORDERS[0] | change])


def test_an_estimator_that_stopped_early_keeps_to_its_best_round(tmp_path):
    x, y = chance.random((60, 2)), chance.random(60)
    fitted = xgboost.XGBRegressor(early_stopping_rounds=5, n_jobs=1)
    fitted.fit(x[:40], y[:40], eval_set=[(x[40:], y[40:])], verbose=False)
    fitted.save_model(tmp_path / "m.json")
    assert_close(load(tmp_path / "m.json")(x), fitted.predict(x))
    with pytest.raises(TensorError, match="no names for its columns"):
        load(tmp_path / "m.json")([{"a": 1, "b": 2}])


def test_a_replacement_may_not_need_other_columns(cases):
    model = load(Ridge().fit(FRAME[["id"]], Y))
    with pytest.raises(ValueError, match="needs the column 'Unit price'"):
        model.replace(Ridge().fit(FRAME[["id", "Unit price"]], Y))
    model = load(Ridge().fit(FRAME[["id", "Unit price"]], Y))
    model.replace(fewer := Ridge().fit(FRAME[["id"]], Y))
    assert_close(model(FRAME), fewer.predict(FRAME[["id"]]))


def test_skl2onnx(tmp_path):
    frame = FRAME.dropna()[["Unit price", "city"]].astype({"Unit price": "f4", "city": object})
    columns = make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough")
    fitted = make_pipeline(columns, Ridge()).fit(frame, Y[frame.index])
    graph = to_onnx(fitted, frame, target_opset={"": 18, "ai.onnx.ml": 3})
    (tmp_path / "m.onnx").write_bytes(graph.SerializeToString())
    got = load(tmp_path / "m.onnx")(FRAME.dropna().to_dict("records"))
    np.testing.assert_allclose(got[:, 0], fitted.predict(frame), rtol=1e-4)


def test_mlflow_needs_the_opt_in_and_keeps_to_its_signature(cases, tmp_path, capfd):
    with pytest.raises(LoadError, match="allow_pickle"):
        load(cases["mlflow"].path)

    class Scaler(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            scaled = model_input["count"] * params["factor"]
            return pd.DataFrame({"scaled": scaled, "kind": str(model_input["count"].dtype)})

    given_, result = pd.DataFrame({"count": np.int32([1])}), {"scaled": [1], "kind": ["a"]}
    signature = infer_signature(given_, pd.DataFrame(result), {"factor": 2})
    folder = tmp_path / "a model"
    mlflow.pyfunc.save_model(
        folder, python_model=Scaler(), signature=signature, pip_requirements=[]
    )
    model = load(folder, allow_pickle=True)
    model.warm_up()
    scaled, kind = model(ORDERS[:1], factor=3)
    assert (scaled.tolist(), kind) == ([21], ["int32"])
    for count, message in [(None, "cannot hold null"), (2**31, "cannot hold"), ("7", "convert")]:
        with pytest.raises(TensorError, match=message):
            model([{"count": count}])
    assert main(["inspect", str(folder), "--option", "allow_pickle=true"]) == 0
    assert "columns:\n  count  integer\n" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.pkl", pickle.dumps({"model": 1}), "got a dict: save the estimator itself"),
        ("m.pkl", "m.ubj", "It is an XGBoost model"),
        ("m.ubj", "m.txt", "It is a LightGBM model"),
        ("m.lgb", "pipe.pkl", "It is a pickle"),
    ],
)
def test_a_valid_file_of_another_kind_is_not_called_damaged(
    cases, tmp_path, name, content, message
):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else cases[content].path.read_bytes())
    runtime = {".pkl": "sklearn", ".ubj": "xgboost", ".lgb": "lightgbm"}[path.suffix]
    with pytest.raises(LoadError, match=message):
        load(path, runtime=runtime, **({"allow_pickle": True} if runtime == "sklearn" else {}))
