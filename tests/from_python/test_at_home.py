"""Functions among asyncio, inspect, pickle, mypy and IPython."""

import asyncio
import contextvars
import copy
import datetime as dt
import inspect
import pickle
import pydoc
import subprocess
import sys
import threading

import numpy as np
import pytest

import packcall
from packcall import Function
from packcall._services import event_loop

REQUEST = contextvars.ContextVar("request")


def test_async_calls_run_side_by_side_in_the_callers_context(Shop, java_class):
    async def main():
        REQUEST.set("mine")
        everyone = java_class("java.util.concurrent.CountDownLatch")(20)
        met = await asyncio.gather(*(Shop.meet.callAsync(everyone) for _ in range(20)))
        return met, await Shop.get.callAsync(REQUEST.get), (await Shop.later()).items()

    assert asyncio.run(main()) == ([True] * 20, "mine", ["tea"])


def test_cancelling_the_task_interrupts_java(Shop, eventually):
    async def main():
        napping = asyncio.create_task(Shop.nap.callAsync())
        await asyncio.to_thread(eventually, Shop.NAPPING.get)
        napping.cancel()

    asyncio.run(main())
    eventually(lambda: Shop.NAPPING.get() == 0)


@pytest.mark.parametrize("wait", [lambda f: f(), lambda f: asyncio.run(f.callAsync())])
def test_a_deadline_interrupts_java_and_no_later_call(Shop, java_class, wait, eventually):
    with pytest.raises(TimeoutError, match=r"did not finish in 0\.05 s") as caught:
        wait(Shop.nap.withTimeout(0.05))
    assert caught.value.exit_code is None
    eventually(lambda: Shop.NAPPING.get() == 0)
    assert java_class("java.lang.Thread").sleep.withTimeout(dt.timedelta(minutes=1))(1) is None


def test_a_deadline_stops_python_code_and_coroutines():
    ended = threading.Semaphore(0)

    def spin():
        try:
            while True:
                pass
        finally:
            ended.release()

    async def wait():
        try:
            await asyncio.Event().wait()
        finally:
            ended.release()

    for function in (spin, wait):
        with Function.convertFunc(function) as packed, pytest.raises(packcall.CallTimeoutError):
            asyncio.run(packed.withTimeout(0.2).callAsync())
        assert ended.acquire(timeout=60)


def test_a_view_shares_its_handle_and_checks_its_argument():
    function = Function.convertFunc(divmod)
    view = function.withTimeout(60)
    assert (view(7, 2), view.pushArg(7).pushArg(2).invoke().asList(), view) == (
        (3, 1),
        [3, 1],
        function,
    )
    with pytest.raises(ZeroDivisionError):
        view(1, 0)
    for bad in (0, -1, float("nan"), "1", None):
        with pytest.raises((TypeError, ValueError), match="withTimeout"):
            function.withTimeout(bad)
    function.release()
    with pytest.raises(RuntimeError, match="released"):
        view(7, 2)


def test_a_coroutine_runs_on_the_loop_that_registered_it(Shop, monkeypatch):
    monkeypatch.setattr(event_loop, "_BLOCKED_SECONDS", 0.3)

    async def main():
        async def is_at_home():
            return asyncio.get_running_loop() is home

        home = asyncio.get_running_loop()
        Function.register("test.where", is_at_home)
        where = Function.require("test.where")
        assert await Shop.onAnotherThread.callAsync(where) is True
        assert await Shop.ask.callAsync("test.where") == "true"
        # The loop is blocked in each of these, and waits for the very coroutine.
        assert Shop.ask("test.where") == Shop.ask.withTimeout(60)("test.where") == "false"
        with pytest.warns(RuntimeWarning, match="callAsync"):
            assert Shop.onAnotherThread(where) is False

    asyncio.run(main())
    assert Shop.ask("test.where") == "false"  # that loop has ended


def test_name_signature_and_help(Shop, embedded):
    def scale(x, factor=2):
        """Makes it larger."""

    Function.register("test.scale", scale)
    Function.register("test.line", embedded("Shop").line)
    Function.register("test.apply", Shop.Discount.apply)
    for function, name, signature, text in [
        (Function.require("test.scale"), "test.scale", "(x, factor=2)", "Makes it larger."),
        (
            Function.require("test.line"),
            "test.line",
            "(x, slope, offset, /)",
            "double line(double,",
        ),
        (Shop.line.withTimeout(1), "line", "(x, slope, offset, /)", "double line(double,"),
        (Shop.Discount.apply, "apply", "(this, price, /, *args)", "apply(Discount, double, int)"),
    ]:
        assert (function.__name__, str(inspect.signature(function))) == (name, signature)
        assert text in pydoc.render_doc(function)
    assert "either language" in Function.__doc__


@pytest.mark.slow
def test_curve_fit_takes_a_java_method(Shop):
    from scipy.optimize import curve_fit

    x = np.arange(5.0)
    assert np.allclose(
        curve_fit(Shop.lines, x, 3 * x + np.array([1, 1, 1, 1, 1.0001]))[0], [3, 1], atol=1e-3
    )


def test_a_registered_function_is_pickled_by_name():
    Function.register("test.len", len)
    pickled = pickle.dumps(
        [Function.require("test.len"), Function.require("test.len").withTimeout(9)]
    )
    assert b"packcall._" not in pickled
    Function.register("test.len", max, override=True)
    assert [function([1, 5]) for function in pickle.loads(pickled)] == [5, 5]
    Function.remove("test.len")
    with pytest.raises(LookupError, match=r"'test\.len', which is not registered"):
        pickle.loads(pickled)
    with Function.convertFunc(len) as nameless:
        assert copy.deepcopy(nameless)("ab") == 2
        with pytest.raises(TypeError, match="only by name"):
            pickle.dumps(nameless)


def run(folder, *arguments):
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=300
    )


@pytest.mark.slow
def test_joblibs_workers_import_the_module_that_registers(tmp_path):
    (tmp_path / "maths.py").write_text(
        "import packcall\n"
        "packcall.Function.register('maths.abs', packcall.java_class('java.lang.Math').abs)"
    )
    code = (
        "import joblib, maths, packcall\n"
        "f = joblib.delayed(packcall.Function.require('maths.abs'))\n"
        "print(joblib.Parallel(2)(f(n) for n in (-1, -2)))"
    )
    assert run(tmp_path, "-c", code).stdout == "[1, 2]\n"


@pytest.mark.slow
def test_a_misspelt_method_fails_mypy(tmp_path):
    (tmp_path / "use.py").write_text(
        "import packcall\nf = packcall.Function.require('a')\nf.pushArg(1).invoke()\nf.pushArgs(1)"
    )
    report = run(tmp_path, "-m", "mypy", "--follow-imports=silent", "use.py").stdout
    assert [line.split(":")[1] for line in report.splitlines() if ": error" in line] == ["4"]


@pytest.mark.slow
def test_a_cell_that_is_run_again_replaces_its_own_names(tmp_path):
    code = """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
def cell(cell_id, *values):
    lines = [f"packcall.Function.register('{cell_id is None}', lambda: {v})" for v in values]
    is_fine = shell.run_cell("\\n".join(["import packcall", *lines]), cell_id=cell_id).success
    return is_fine and shell.ev(f"packcall.Function.require('{cell_id is None}')()")
print([cell("a", 1), cell("a", 2), cell("b", 3), cell("a", 4, 5), cell(None, 6), cell(None, 7)])
"""
    assert run(tmp_path, "-c", code).stdout.endswith("[1, 2, False, False, 6, 7]\n")
