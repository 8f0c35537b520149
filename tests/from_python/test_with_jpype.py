"""packcall's functions, proxies and exceptions in JPype's own calls, and the reverse."""

import jpype
import pytest

import packcall
from packcall import Function


def test_proxies_and_jpypes_objects_mix(jvm):
    ours, theirs = packcall.java_class("java.util.ArrayList")(["b", "a"]), jvm.java.util.ArrayList()
    jvm.java.util.Collections.sort(ours)
    theirs.addAll(ours)
    assert jvm.java.util.Collections.unmodifiableCollection(ours).size() == 2
    assert (list(ours), ours == theirs, theirs == ours) == (["a", "b"], True, True)
    packcall.java_class("java.util.Collections").reverse(theirs)
    assert str(theirs) == "[b, a]"
    unit = packcall.java_class("java.time.temporal.ChronoUnit")
    assert jvm.java.time.Duration.of(2, unit.HOURS).toMinutes() == 120
    assert jvm.java.util.EnumSet.noneOf(unit).isEmpty()
    assert packcall.java_class("java.util.Objects").isNull(jpype.JObject(None, jpype.JString))
    assert isinstance(theirs, packcall.java_class("java.util.List"))
    with pytest.raises(TypeError):
        jvm.java.util.Collections.sort(packcall.java_class("java.util.HashSet")())


def test_a_proxy_of_jpypes_is_a_java_object(jvm):
    supplier = jpype.JProxy("java.util.function.Supplier", dict={"get": lambda: "x"})
    held = packcall.java_class("java.util.ArrayList")([supplier])
    assert packcall.java_class("java.util.function.Supplier").class_.isInstance(supplier)
    assert held.contains(supplier)


def test_a_packed_function_converts_by_the_table_when_jpype_passes_it(jvm, embedded):
    with Function.convertFunc(lambda value: [type(value).__name__, value]) as show:
        given = jvm.java.util.Optional.of(jvm.java.util.List.of("a"))
        assert str(given.map(show).get()) == "[list, [a]]"
        assert embedded("Shop").callPacked(show) == "[list, [1, 2]]"
        in_java = jvm("org.packcall.Function")
        in_java.register("test.show", show)
        assert Function.require("test.show")(1) == ["int", 1]
        Function.register("test.apply", lambda function: function(2))
        assert str(in_java.require("test.apply").pushArg(show).invoke()) == "[int, 2]"


def test_an_exception_is_itself_again_however_the_calls_were_made(jvm, embedded):
    mine = KeyError("mine")

    def fail(*_):
        raise mine

    Function.register("test.fail", fail)
    packed = Function.require("test.fail")
    by_jpype = jpype.JProxy("java.util.function.Supplier", dict={"get": fail})
    shop = embedded("Shop")
    for call in (
        lambda: shop.ask("test.fail"),
        lambda: shop.get(packed),
        lambda: jvm.java.util.TreeMap(packed).put(1, 2),
        lambda: jvm.java.util.ArrayList(packcall.implement("java.util.AbstractList", Broken(fail))),
        lambda: packcall.java_class(shop).get(by_jpype),
        lambda: Function._wrap(shop.get)(by_jpype),
    ):
        with pytest.raises(KeyError) as caught:
            call()
        assert caught.value is mine


class Broken:
    def __init__(self, fail):
        self.get = self.size = fail


def test_an_unbound_method_takes_its_receiver_first(jvm):
    with Function.convertFunc(jvm.java.lang.String.indexOf) as index_of:
        assert index_of("tea", "a") == 2
    with Function.convertFunc(jvm.java.lang.Integer.toString) as text:
        assert text(255, 16) == "ff"


def test_a_failed_overload_is_of_both_kinds(jvm, spawned):
    with Function.convertFunc(jvm.java.lang.Math.max) as larger:
        with pytest.raises(TypeError, match=r"int max\(int, int\)") as caught:
            larger("a", "b")
        assert isinstance(caught.value, jvm.java.lang.IllegalArgumentException)
    with pytest.raises(TypeError, match="takes 1 argument") as caught:
        spawned.java_class("java.util.function.Function").identity()(1, 2)
    assert caught.value.java_type == "java.lang.IllegalArgumentException"
