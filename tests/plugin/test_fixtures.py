"""Tests that simply use the plugin, in one run that ends cleanly, alone and under xdist."""

import pytest

USER_TESTS = r'''
import asyncio
import logging
import sys
from dataclasses import dataclass

import pytest

import packcall
from packcall import Function
from packcall.testing import Call, Fakes, JavaCompileError

Function.register("app.double", lambda x: 2 * x)


@pytest.fixture(scope="module")
def triple(java):
    Function.register("app.triple", java("a -> a[0].asLong() * 3"))
    with Function.convertFunc(print) as held:
        yield held


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("6 * 7", 42),
        ('"a;b" + \';\' // class X;', "a;b;"),
        ("List.of(1, true)", [1, True]),
        ("switch (2) { case 2 -> { yield 4; } default -> 0; }", 4),
        ("int n = 2; return n + 1;", 3),
        ("int unused = 2;", None),
        ("for (int i = 0; ; i++) { if (i > 2) return i; }", 3),
        ("record P(int x) {} return new P(1);", {"x": 1}),
        ("\ufeffimport java.math.BigInteger;\r\n\r\nBigInteger.TEN.pow(30)\r\n", 10**30),
        ("import java.util.function.Function; ((Function<Long, Long>) x -> -x).apply(1L)", -1),
        ("String.class.getSimpleName()", "String"),
        ('Function.require("app.double").call(4).asLong()', 8),
    ],
)
def test_values(java, source, value):
    assert java(source) == value


def test_lambdas(java):
    assert java("a -> a[0].asLong() * 2")(21) == 42
    assert java("(args) -> { return args.length; }")(1, 2) == 2
    assert java("(java.util.function.IntBinaryOperator) Math::max")(1, 2) == 2


@pytest.mark.parametrize("number", [1, 2])
def test_classes_are_new_each_time(java, number):
    counter = java(f"""
        package app;
        @SuppressWarnings("all")
        class Counter {{ public static int next() {{ return ++Start.value; }} }}
        public class Start {{ static int value = {number}; }}
    """)
    assert counter.next() == number + 1
    Function.register("app.next", counter.next)
    assert Function.require("app.next")() == number + 2


def test_java_asserts_are_on(java, jvm):
    with pytest.raises(jvm.java.lang.AssertionError):
        java("assert 1 > 2;")


def test_after_a_compile_error(java):
    with pytest.raises(JavaCompileError, match="Snippet.java:2: error: incompatible types"):
        java("\n".join(["int a = 1;", "String b = a;"]))
    with pytest.raises(TypeError, match="takes Java source as a str"):
        java(b"1")
    assert java("1") == 1


def test_class_lookup(jvm):
    assert jvm("java.lang.Math").abs(-1) == jvm.java.lang.Math.abs(-1) == 1
    with pytest.raises(LookupError, match="packcall_classpath"):
        jvm("com.acme.Absent")


@pytest.mark.parametrize("capture", ["capsys", "capfd"])
def test_output(java, request, capture):
    captured = request.getfixturevalue(capture)
    print("python")
    java("""
        var thread = new Thread(() -> System.out.println("é😀".repeat(5000)));
        thread.start();
        thread.join();
        System.err.print("no newline");
    """)
    assert captured.readouterr() == ("python\n" + "é😀" * 5000 + "\n", "no newline")


@pytest.mark.parametrize("again", [1, 2])
def test_registry_is_restored(java, triple, again):
    import registers_on_import

    assert Function.require("app.imported")() == "kept"
    assert Function.require("app.double")(1) == 2
    assert Function.require("app.triple")(1) == 3
    java('Function.register("app.from_java", a -> 1);')
    Function.register("app.from_python", print)
    Function.register("app.double", print, override=True)
    Function.remove("app.triple")
    Function.remove("app.imported")


@pytest.mark.parametrize("again", [1, 2])
def test_a_failed_import_leaves_nothing(again):
    with pytest.raises(ZeroDivisionError):
        import fails_on_import


def test_spy(java, fakes, triple):
    double, tripled = fakes.spy("app.double"), fakes.spy("app.triple")
    assert java('Function.require("app.double").args().kwarg("x", 4).invoke().asLong()') == 8
    assert Function.require("app.triple")(2) == 6
    assert double.calls == [Call((), {"x": 4}, 8)]
    assert tripled.args == [(2,)]
    with pytest.raises(LookupError, match="did you mean 'app.double'"):
        fakes.spy("app.doubel")


@dataclass
class Point:
    x: int


def test_spy_keeps_hints_and_awaits(java, fakes):
    async def x_of(point: Point):
        await asyncio.sleep(0)
        return point.x

    spy = fakes.fake("app.x", x_of)
    assert java('record P(int x) {} return Function.require("app.x").call(new P(5)).asLong();') == 5
    assert spy.calls == [Call((Point(5),), {}, 5)]


def test_fakes(java, fakes):
    call = java('a -> Function.require("app.double").call(1).asLong()')
    fakes.fake("app.double", returns=7)
    assert call() == 7
    fakes.fake("app.double", java("a -> -1"))
    assert call() == -1
    error = KeyError("x")
    failing = fakes.fake("app.double", raises=error)
    with pytest.raises(KeyError):
        call()
    assert failing.calls == [Call((1,), {}, error=error)]
    with pytest.raises(TypeError, match="only one of"):
        fakes.fake("app.double", print, returns=1)


def test_fakes_as_a_context_manager(fakes):
    for example in (Fakes(), fakes, fakes):
        with pytest.raises(KeyError), example as entered:
            fake = entered.fake("app.double", returns=0)
            with entered:
                entered.fake("app.double", returns=1)
            Function.register("app.once", print)
            assert Function.require("app.double")(4) == 0
            raise KeyError
        assert fake.args == [(4,)]
        assert Function.require("app.double")(4) == 8


def test_logs(java, caplog):
    log = java("""a -> {
        var jul = java.util.logging.Logger.getLogger("shop.cart");
        jul.fine("fine");
        jul.log(java.util.logging.Level.WARNING, "{0}% off", "ten");
        System.getLogger("bank").log(System.Logger.Level.ERROR, "lost", new Error("cause"));
        return jul.isLoggable(java.util.logging.Level.FINE);
    }""")
    loud = [("shop.cart", logging.WARNING, "ten% off"), ("bank", logging.ERROR, "lost")]
    with caplog.at_level(logging.DEBUG, logger="shop"):
        assert log()
    assert not log()
    assert caplog.record_tuples == [("shop.cart", logging.DEBUG, "fine"), *loud, *loud]
    assert "java.lang.Error: cause\n\tat Snippet." in caplog.text


def test_logs_that_python_sends_to_java_do_not_come_back(java, caplog):
    java("""
        try (Python py = Python.builder().routeLogging().start()) {
          py.exec("import logging; logging.getLogger('shop').warning('once')");
        }
    """)
    assert caplog.messages == ["once"]


def test_null_checks_do_not_wake_faulthandler(java):
    assert java("""
        int caught = 0;
        for (int i = 0; i < 2_000_000; i++) {
          String text = i % 100_000 == 99_999 ? null : "x";
          try { text.length(); } catch (NullPointerException expected) { caught++; }
        }
        return caught;
    """) == 20
'''


@pytest.mark.parametrize(
    ("arguments", "environment"),
    [
        ([], {}),
        (
            ["-n", "2", "-o", "packcall_convert_strings=1"],
            {"PYTHONFAULTHANDLER": "1", "LC_ALL": "C"},
        ),
    ],
    ids=["default", "xdist"],
)
def test_a_users_suite_passes(project, arguments, environment):
    project.write("test_user.py", USER_TESTS)
    register = "import packcall\npackcall.Function.register"
    project.write("registers_on_import.py", f"{register}('app.imported', lambda: 'kept')")
    project.write("fails_on_import.py", f"{register}('app.half', print)\n1 / 0")
    output = project.pytest("-W", "error", *arguments, environment=environment)
    assert "\n31 passed in " in output
    assert output.endswith("exit status 0")
    assert "Fatal Python error" not in output


def test_nothing_starts_until_a_test_asks(project):
    project.write(
        "test_plain.py",
        """
        import faulthandler, sys

        def test_plain(fakes):
            assert not {"jpype", "numpy"} & set(sys.modules)
            assert faulthandler.is_enabled()
        """,
    )
    output = project.pytest("--packcall-classpath=absent", environment={"JAVA_HOME": "/absent"})
    assert "\n1 passed in " in output


def test_coverage_sees_java_threads(project):
    project.write(
        "app.py", "def called():\n    return 1\ndef run():\n    return 2\ndef no():\n    0"
    )
    project.write(
        "test_threads.py",
        '''
        import app

        def test_threads(java):
            on_thread = java("""a -> {
                var pool = java.util.concurrent.Executors.newCachedThreadPool();
                long called = pool.submit(() -> a[0].asFunction().call().asLong()).get();
                pool.shutdown();
                pool = java.util.concurrent.Executors.newCachedThreadPool();
                String code = "__import__('app').run()";
                long run = pool.submit(() -> Python.start().eval(code).asLong()).get();
                pool.shutdown();
                return called + run;
            }""")
            assert on_thread(app.called) == 3
        ''',
    )
    assert "\n1 passed in " in project.pytest(launcher=["-m", "coverage", "run"])
    report = project.python("-m", "coverage", "report", "-m", "--include=app.py")
    assert report.splitlines()[2].split() == ["app.py", "6", "1", "83%", "6"]
