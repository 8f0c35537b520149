"""The Python mirror of the Function API."""

import asyncio
import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import packcall
from packcall import Device, Function, Module, TVMValue


@pytest.fixture
def add():
    @packcall.register("t.add")
    def add(a, b):
        return a + b

    return Function.getFunction("t.add")


def test_importing_starts_nothing():
    code = (
        "import sys; from packcall import *; print({'jpype', 'tvm_ffi', 'torch'} & {*sys.modules})"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.stdout == "set()\n", done.stderr


def test_every_way_to_call(add):
    assert add.pushArg(1).pushArg(2).invoke().asLong() == 3
    assert add.call(1, b=2).asLong() == 3
    assert add.pushArg(add.pushArg(1).call(1)).call(TVMValue(1)).asLong() == 3
    assert add(1, 2) == 3
    assert add.asFunction() is add


def test_the_registry(add):
    assert add.isResident and add == Function.get("t.add") and repr(add) == "Function(t.add)"
    add.release()
    assert add(1, 1) == 2
    assert Function.getFunction("t.absent") is None
    with pytest.raises(LookupError, match=r"did you mean 't\.add'"):
        Function.require("t.ad")
    with pytest.raises(ValueError, match="already registered"):
        Function.register("t.add", max)
    with pytest.raises(ValueError, match="reserved"):
        Function.register("packcall.mine", max)
    with pytest.raises(TypeError, match="int cannot be called"):
        Function.register("t.number", 3)
    Function.register("t.add", max, override=True)
    assert (Function.require("t.add")(1, 2), add(1, 2)) == (2, 3)
    assert "t.add" in Function.listNames() and Function.remove("t.add")


def test_pending_arguments_belong_to_one_context(add):
    add.pushArg(100)
    with ThreadPoolExecutor(1) as threads:
        assert threads.submit(add.call, 1, 2).result().asLong() == 3
    assert add(1, 2) == 3
    with pytest.raises(TypeError, match=r"pushed earlier: \[100\]"):
        add.call(1, 2)

    async def chain(n):
        add.pushArg(n)
        await asyncio.sleep(0)
        return add.pushArg(n).invoke().asLong()

    async def both():
        return await asyncio.gather(chain(1), chain(10))

    assert asyncio.run(both()) == [2, 20]


def test_ownership():
    before = packcall.live_handles()
    original = Function.convertFunc(abs)
    duplicate = copy.copy(original)
    assert packcall.live_handles() == before + 2
    assert (original, hash(original), original.handle()) == (
        duplicate,
        hash(duplicate),
        duplicate.handle(),
    )
    original.release()
    original.release()
    with pytest.raises(RuntimeError, match="released"):
        original(1)
    with duplicate:
        assert duplicate(-1) == 1
    assert packcall.live_handles() == before


def test_the_null_function_refuses_calls():
    assert Function.null().isNull() and Function.null().handle() == 0
    with pytest.raises(RuntimeError, match="null function"):
        Function.null().invoke()


def test_accessors_check_the_type():
    with pytest.raises(TypeError, match="is bool, not int"):
        TVMValue(True).asLong()
    with pytest.raises(TypeError, match="is str, not Function"):
        TVMValue("f").asFunction()
    with pytest.raises(OverflowError):
        TVMValue(2**63).asLong()
    assert TVMValue(np.float32(0.5)).asDouble() == 0.5
    assert TVMValue(Device.cuda(1)).asDevice() == Device("cuda", 1)
    assert Module("math").getFunction("hypot")(3, 4) == 5


def test_java_functions_of_every_kind(jvm, java):
    callback = java("return java.util.Map.of(1, (Function.Callback) a -> a[0].asLong() * 2);")[1]
    assert callback(21) == 42
    negate = jvm.java.util.function.Predicate.isEqual("a").negate()
    text = jvm.java.lang.StringBuilder("abc")
    for name, function in [
        ("t.lambda", negate),
        ("t.bound", text.indexOf),
        ("t.static", jvm.java.lang.Math.max),
        ("t.object", jvm.java.util.Comparator.naturalOrder()),
    ]:
        Function.register(name, function)
    assert Function.require("t.lambda")("b") is True
    assert Function.require("t.bound")("c") == 2
    assert Function.require("t.static")(2**40, 1) == 2**40
    assert Function.require("t.object")("a", "b") == -1
    with pytest.raises(jvm.java.lang.IllegalArgumentException, match="functional interface"):
        Function.convertFunc(jvm.java.lang.Object())


def test_a_java_exception_is_its_jpype_exception(jvm, java):
    with pytest.raises(jvm.java.io.IOException, match="disk"):
        java('a -> { throw new java.io.IOException("disk"); }')()


def test_a_python_exception_returns_as_the_same_object(java):
    error = KeyError("mine")

    def raises():
        raise error

    with pytest.raises(KeyError) as caught:
        java("a -> a[0].asFunction().call()")(raises)
    assert caught.value is error


def test_objects_keep_their_identity(jvm, java):
    same = java("a -> a[0]")
    builder, marker, array = jvm.java.lang.StringBuilder("x"), object(), np.zeros(3)
    same(builder).append("y")
    assert str(builder) == "xy"
    assert same(marker) is marker and same(array) is array
    with Function.convertFunc(abs) as function:
        assert same(function) == function


def test_jpype_futures_and_streams_work_as_pythons_do(jvm):
    async def wait():
        return await jvm.java.util.concurrent.CompletableFuture.completedFuture("done")

    assert asyncio.run(wait()) == "done"
    assert list(jvm.java.util.stream.IntStream.range(0, 3)) == [0, 1, 2]


def test_javas_own_function_takes_python_values_through_jpype(jvm):
    Function.register("t.show", lambda *values: repr(values))
    show = jvm("org.packcall.Function").require("t.show")
    for value in (1, 2**40, 0.1, True, "a", "text"):
        assert show.pushArg(value).invoke().asString() == repr((value,))
        assert show.call(value).asString() == repr((value,))
