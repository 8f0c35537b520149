"""Typed objects and ObjectRef, as Python sees them."""

import dataclasses
import datetime as dt
import enum
import json
from decimal import Decimal
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import packcall
from packcall import Attrs, GlobalPool2DAttrs, ObjectRef


class Mode(enum.Enum):
    FAST = "fast"


@dataclasses.dataclass
class Size:
    width: int


@packcall.typed_object("tests.Options")
class Options(Attrs):
    mode: Mode
    sizes: tuple[Size, ...]
    extra: Any = None


def options(extra=None):
    return ObjectRef(Options(Mode.FAST, (Size(1),), extra))


def test_every_operation():
    ref = ObjectRef(GlobalPool2DAttrs("NHWC"))
    twin = ObjectRef(GlobalPool2DAttrs("NHWC"))
    assert ref.type_key() == "packcall.GlobalPool2DAttrs"
    assert (ref.fields(), ref.get("layout")) == (["layout"], "NHWC")
    assert ref.upcast(Attrs).downcast("packcall.GlobalPool2DAttrs").same_as(ref.copy())
    assert (ref, hash(ref)) == (twin, hash(twin))
    assert not ref.same_as(twin)
    assert ref != ObjectRef(GlobalPool2DAttrs())
    assert repr(ref) == "GlobalPool2DAttrs(layout='NHWC')"
    with pytest.raises(TypeError, match=r"packcall\.GlobalPool2DAttrs to tests\.Options"):
        ref.downcast(Options)


def test_null():
    null = ObjectRef.null()
    assert null.downcast(Attrs).is_null()
    assert ObjectRef.from_json(null.to_json()) == null
    with pytest.raises(RuntimeError, match="null"):
        null.type_key()


def test_a_key_belongs_to_one_class():
    with pytest.raises(ValueError, match="belongs to"):
        packcall.typed_object("tests.Options")(type("Other", (), {}))
    with pytest.raises(ValueError, match="reserved"):
        packcall.typed_object("packcall.Mine")(type("Mine", (), {}))


def test_the_json_format_is_fixed():
    assert json.loads(options(b"x").to_json()) == {
        "format": 1,
        "value": {
            "object": [
                "tests.Options",
                {
                    "mode": "FAST",
                    "sizes": {"tuple": [{"object": [None, {"width": 1}]}]},
                    "extra": {"bytes": "eA=="},
                },
            ]
        },
    }


keys = st.text() | st.integers() | st.binary() | st.dates() | st.uuids()
leaves = keys | st.none() | st.booleans() | st.floats() | st.timedeltas() | st.frozensets(keys)
values = st.recursive(
    leaves, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(keys, inner)
)


@settings(derandomize=True, deadline=None, database=None)
@given(values)
def test_json_round_trip(extra):
    ref = options(extra)
    back = ObjectRef.from_json(ref.to_json())
    assert (back, hash(back)) == (ref, hash(ref))
    assert type(back.get("extra")) is type(extra)


@pytest.mark.parametrize(
    "extra",
    [np.arange(6, dtype=">i2").reshape(2, 3).T, np.array(np.nan), Decimal("1.10"), dt.time(1)],
    ids=repr,
)
def test_json_keeps_tensors_and_converted_values(extra):
    saved = "\ufeff" + options(extra).to_json() + "\r\n"
    assert repr(ObjectRef.from_json(saved)) == repr(options(extra))


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("", ValueError, "not JSON written by"),
        ("[1]", ValueError, "not JSON written by"),
        ('{"format": 2, "value": null}', ValueError, "upgrade"),
        ('{"format": 1, "value": {"pickle": ""}}', ValueError, "not JSON written by"),
        ('{"format": 1, "value": {"tuple": 5}}', ValueError, "not JSON written by"),
        ('{"format": 1, "value": {"bytes": "e?A=="}}', ValueError, "not JSON written by"),
        ('{"format": 1, "value": {"object": ["tests.Option", {}]}}', LookupError, "tests.Options"),
        ('{"format": 1, "value": {"object": ["tests.Options", {}]}}', TypeError, "mode"),
    ],
)
def test_bad_json_is_refused(text, error, message):
    with pytest.raises(error, match=message):
        ObjectRef.from_json(text)


def test_what_has_no_json_form_is_refused():
    with pytest.raises(TypeError, match="typed_object"):
        options(object()).to_json()
    cycle = []
    cycle.append(cycle)
    with pytest.raises(ValueError, match="contains itself"):
        options(cycle).to_json()


@pytest.mark.parametrize(("layout", "axes"), [("NCHW", (2, 3)), ("NHWC", (1, 2))])
def test_pooling(layout, axes):
    data = np.random.default_rng(0).random((2, 3, 4, 5), np.float32)
    attrs = GlobalPool2DAttrs(layout)
    assert np.array_equal(packcall.global_avg_pool2d(data, attrs), data.mean(axes, keepdims=True))
    assert np.array_equal(packcall.global_max_pool2d(data, attrs), data.max(axes, keepdims=True))
