"""`java_class` and `implement` give the same in a JVM in this process and in another."""

import collections
import dataclasses
import datetime as dt
import decimal
import fractions
import inspect
import pathlib
import pickle
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import packcall
from packcall import Function


class Recorder:
    def __init__(self):
        self.sales = []

    def on_sale(self, item, shelf):
        self.sales.append((item, shelf.label, shelf.items()))


def test_values_are_plain_and_callables_and_objects_become_interfaces(Shop):
    shop, recorder = Shop({"tea": 2.5}.get), Recorder()
    shop.add(recorder)
    assert shop.total(["tea", "tea"]) == {"items": ["tea", "tea"], "total": 5.0}
    assert recorder.sales == [("tea", "top", ["tea"])] * 2
    assert type(recorder.sales[0][1]) is str
    assert shop.shelves()["front"][0].items() == ["tea"]
    assert [shop.remove(recorder), shop.remove(recorder)] == [True, False]


def test_fields_statics_and_nested_classes(Shop, java_class):
    shop = Shop(len)
    shop.owner, Shop.opened = "me", 3
    assert (shop.owner, Shop.opened, Shop.CURRENCY, Shop.Shelf().label) == ("me", 3, "EUR", "top")
    assert isinstance(shop, Shop)
    assert not isinstance(shop, Shop.Shelf)
    assert not isinstance("text", Shop)
    assert Shop.total(shop, ["tea"])["total"] == 3
    assert java_class("java.util.Map.Entry") == java_class("java.util.Map$Entry")
    assert Shop.shown(Shop) == "class Shop"
    with pytest.raises(AttributeError, match="is final"):
        Shop.CURRENCY = "USD"
    with pytest.raises(AttributeError, match="did you mean 'total'"):
        shop.totl  # noqa: B018
    with pytest.raises(TypeError, match="expected String"):
        shop.owner = 5
    with pytest.raises(LookupError, match=r"no Java class 'java\.util\.Arraylist'"):
        java_class("java.util.Arraylist")


def test_a_constructor_gives_the_object_and_a_method_the_tables_value(java_class):
    ordered = java_class("java.util.TreeMap")({"b": 1, "a": 2, "c": 3})
    assert [tuple(entry) for entry in ordered.items()] == [("a", 2), ("b", 1), ("c", 3)]
    assert ordered.headMap("b") == {"a": 2}
    names = java_class("java.util.ArrayList")(["x", "y", "z"])
    del names[:1]
    names.append("a")
    java_class("java.util.Collections").sort(names)
    assert list(names) == ["a", "y", "z"]
    assert java_class("java.time.LocalDate").of(2024, 2, 29) == dt.date(2024, 2, 29)
    assert str(java_class("java.lang.StringBuilder")().append(1).append("a")) == "1a"
    assert list(java_class("java.util.stream.Stream").of("a", "b").map(str.upper)) == ["A", "B"]


def test_an_enum_constant_is_its_name_and_itself(Shop, java_class):
    monday = java_class("java.time.DayOfWeek").MONDAY
    assert (monday, monday.plus(1), pickle.loads(pickle.dumps(monday))) == (
        "MONDAY",
        "TUESDAY",
        "MONDAY",
    )
    assert [Shop.day(monday), Shop.day("MONDAY")] == ["day 1", "text"]


def test_a_function_whose_result_can_be_used_is_preferred(java_class):
    pool = java_class("java.util.concurrent.Executors").newSingleThreadExecutor()
    assert pool.submit(lambda: 7).get() == 7
    pool.shutdown()


def test_a_callback_fills_the_arrays_that_it_is_given(Shop):
    def derivative(state, into):
        into[0][:] = 3 * state

    assert np.array_equal(Shop.integrate(derivative), [[3, 6]])


class Location:
    def __fspath__(self):
        return "a/b.txt"


@pytest.mark.parametrize("packed", [False, True])
def test_what_jpype_accepts_is_accepted(Shop, embedded, packed):
    def call(name, value):
        with Function.convertFunc(getattr(embedded("Shop") if packed else Shop, name)) as function:
            return function(value)

    assert call("file", pathlib.Path("a/b.txt")) == call("file", Location()) == "b.txt"
    assert call("setting", {"a": "b"}) == "b"
    assert [call("size", v) for v in (range(2), collections.deque("ab"), {1: 1}.keys())] == [
        2,
        2,
        1,
    ]
    assert call("keys", collections.ChainMap({1: 2})) == 1
    assert call("keys", types.MappingProxyType({1: 2})) == 1
    assert call("letters", "abc") == 3
    assert call("half", fractions.Fraction(1, 2)) == call("half", decimal.Decimal("0.5")) == 0.25
    assert call("first", np.arange(3, 5)) == 3


def test_a_failed_overload_is_a_type_error_that_lists_the_candidates(java_class):
    math = java_class("java.lang.Math")
    with pytest.raises(TypeError, match=r"(?s)Math\.max fits.*long max\(long, long\)"):
        math.max("a", "b")
    with pytest.raises(TypeError, match=r"(?s)takes 3 arg.*StringBuilder\(String\)"):
        java_class("java.lang.StringBuilder")(1, 2, 3)
    with pytest.raises(TypeError, match="is abstract"):
        java_class("java.util.List")()


def test_exceptions_keep_their_identity(Shop, java_class):
    mine = KeyError("mine")

    def fail():
        raise mine

    with pytest.raises(KeyError) as caught:
        Shop.get(fail)
    assert caught.value is mine
    with pytest.raises(Exception, match="no stock") as caught:
        Shop.fail()
    assert isinstance(caught.value, java_class("java.io.IOException"))


class Squares:
    size = 4

    def get(self, index):
        return index * index


def test_an_abstract_class_gets_its_other_methods_for_free(Shop, java_class):
    squares = packcall.implement(java_class("java.util.AbstractList"), Squares())
    assert (list(squares), squares.indexOf(4), Shop.shown(squares)) == (
        [0, 1, 4, 9],
        2,
        "[0, 1, 4, 9]",
    )


@dataclasses.dataclass
class Tenth:
    name: str

    def rate(self, price):
        return price / 10

    def rewrite(self):
        return self

    def apply(self, price, times):
        return -1.0


def test_a_subclass_has_constructor_arguments_overrides_and_pythons_equality(Shop):
    first, same, other = (packcall.implement(Shop.Discount, Tenth(n), 5, 20.0) for n in "aab")
    assert (first.initial, first.apply(50), first.apply(50, 2)) == (7, 45, -1)
    assert (first == same, first == other, hash(first) == hash(same)) == (True, False, True)
    assert first.rewrite().initial == 7


def test_an_interface_may_have_its_default_methods_overridden(Shop, java_class):
    class Named(Recorder):
        def name(self):
            return "named"

    assert packcall.implement(Shop.Listener, Recorder()).name() == "unnamed"
    assert packcall.implement(Shop.Listener, Named()).name() == "named"
    assert packcall.implement(java_class("java.util.Comparator"), max).reversed().compare(1, 2) == 2


@pytest.mark.parametrize(
    ("name", "source", "arguments", "message"),
    [
        ("java.util.AbstractList", types.SimpleNamespace(gte=len), (), "has no get.*, size"),
        ("java.util.AbstractList", types.SimpleNamespace(get=divmod, size=1), (), "cannot take 1"),
        ("java.util.AbstractList", Squares, (), "not the class Squares"),
        ("java.util.AbstractList", Squares(), (1,), r"candidates are:\s+AbstractList\(\)"),
        ("java.lang.String", Squares(), (), "final"),
    ],
)
def test_what_cannot_be_implemented_is_refused(java_class, name, source, arguments, message):
    with pytest.raises(TypeError, match=message):
        packcall.implement(java_class(name), source, *arguments)


def test_each_python_thread_keeps_one_java_thread(java_class):
    lock = java_class("java.util.concurrent.locks.ReentrantLock")()
    local = java_class("java.lang.ThreadLocal")()
    lock.lock()
    local.set("main")
    with ThreadPoolExecutor(1) as other:
        assert other.submit(lambda: (lock.tryLock(), local.get())).result() == (False, None)
        other.submit(local.set, "other").result()
        assert (local.get(), other.submit(local.get).result()) == ("main", "other")
    lock.unlock()


def test_a_set_keeps_its_order_and_an_integer_key_is_found(java_class):
    letters = dict(zip("zebraquin", range(9), strict=True))
    ordered = java_class("java.util.TreeMap")(letters)
    assert dict(zip(ordered.keySet(), ordered.values(), strict=True)) == letters
    assert ordered.keySet() == set(letters) == pickle.loads(pickle.dumps(ordered.keySet()))
    numbered = java_class("java.util.HashMap")()
    numbered.put(np.int32(1), "one")
    numbered[2] = "two"
    assert [numbered.get(key) for key in numbered] == ["one", "two"]
    assert java_class("java.util.TreeMap")(numbered).lastKey() == 2  # the keys are of one class


def test_a_result_may_stay_in_java(java_class):
    keys = java_class("java.util.concurrent.ConcurrentHashMap").newKeySet(copy=False)
    assert (keys.add("a"), keys.add("a"), list(keys)) == (True, False, ["a"])
    assert java_class("java.lang.String")("ab") == "ab"


def test_an_array_for_any_object_is_javas_own(java_class):
    arrays, nested = java_class("java.util.Arrays"), [np.eye(2, dtype=np.int32), np.ones(1)]
    assert arrays.deepToString(nested) == "[[[1, 0], [0, 1]], [1.0]]"
    assert java_class("java.lang.reflect.Array").getLength(np.zeros(3)) == 3
    assert java_class("java.lang.Math").sqrt(np.array(4.0)) == 2


def test_an_exception_is_caught_by_its_class_and_survives_pickling(Shop, java_class):
    illegal = java_class("java.lang.IllegalArgumentException")
    with pytest.raises(illegal) as caught:
        java_class("java.lang.Integer").parseInt("x")
    assert not isinstance(caught.value, java_class("java.io.IOException"))
    copied = pickle.loads(pickle.dumps(caught.value))
    assert (copied.java_type, str(copied)) == ("java.lang.NumberFormatException", str(caught.value))

    def fail():
        raise illegal("mine")

    with pytest.raises(java_class("java.lang.RuntimeException"), match="mine"):
        Shop.get(fail)
    assert Shop.shown(illegal) == "class java.lang.IllegalArgumentException"


def test_what_only_python_classes_can_do_is_refused(Shop):
    with pytest.raises(TypeError, match=r"use packcall\.implement"):
        types.new_class("Mine", (Shop,))
    with pytest.raises(TypeError, match=r"give \['items'\] by position"):
        Shop(len).total(items=[])
    assert str(inspect.signature(Shop.Shelf)) == "()"
