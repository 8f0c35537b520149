"""A JVM that Python has started as a child process."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import packcall
from packcall import Function, JvmGoneError


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def exit_with_words(jvm):
    system = jvm.java_class("java.lang.System")
    system.err.println("last words")
    system.exit(0)


def crash(jvm):
    field = jvm.java_class("sun.misc.Unsafe").class_.getDeclaredField("theUnsafe")
    field.setAccessible(True)
    field.get(None).putAddress(0, 0)


@pytest.mark.parametrize(
    ("end", "kind", "code", "message"),
    [
        (exit_with_words, JvmGoneError, 0, r"(?s)exited with code 0.*last words"),
        (crash, JvmGoneError, -signal.SIGABRT, r"(?s)killed by signal 6.*SIGSEGV"),
        (lambda jvm: jvm.java_class("Shop").fillHeap(), JvmGoneError, 3, "out of memory"),
        (lambda jvm: jvm.java_class("Shop").spin.withTimeout(0.1)(), TimeoutError, -9, "killed"),
    ],
    ids=["exit", "crash", "heap", "deadline"],
)
def test_its_end_is_an_exception(classes, tmp_path, end, kind, code, message):
    options = ["-Xmx32m", "-XX:-CreateCoredumpOnCrash"] if end is not crash else []
    with packcall.spawn_jvm([classes], options, cwd=tmp_path) as jvm:
        kept = jvm.java_class("java.util.Arrays").copyOf(np.arange(3.0), 2)
        jvm.register("test.own", len)
        folders = jvm._peer._folders
        with pytest.raises(kind, match=message) as caught:
            end(jvm)
        assert caught.value.exit_code == code
        assert caught.value.stderr in str(caught.value)
        with pytest.raises(JvmGoneError):
            jvm.java_class("Shop")
    assert list(kept) == [0, 1]
    assert Function.getFunction("test.own") is None
    assert not any(map(os.path.exists, folders))


def test_one_that_cannot_start_says_why():
    with pytest.raises(JvmGoneError, match="Unrecognized VM option 'Nonsense'"):
        packcall.spawn_jvm(options=["-XX:+Nonsense"])


def test_several_have_their_own_classes_and_names(spawned, classes, tmp_path):
    odd = tmp_path / 'a "b" \\c é'
    odd.symlink_to(classes)
    with packcall.spawn_jvm([odd], env={"WHO": "second"}) as second, packcall.spawn_jvm() as bare:
        with pytest.raises(LookupError):
            bare.java_class("Shop")
        spawned.java_class("Shop").install("first")
        assert Function.require("shop.who")() == "first"
        second.java_class("Shop").install(second.java_class("java.lang.System").getenv("WHO"))
        assert [jvm.require("shop.who")() for jvm in (spawned, second)] == ["first", "second"]
        assert second.java_class("Shop").ask("shop.who") == "second"
        assert bare.getFunction("shop.who") is None
        assert spawned.require("shop.who") != second.require("shop.who")
        with pytest.raises(LookupError, match="2 JVMs"):
            Function.require("shop.who")
        # What belongs to one reaches another as a copy, as a callback, or not at all.
        array = second.java_class("java.util.Arrays").copyOf(np.array([2.0, 1.0]), 2)
        bare.java_class("java.util.Arrays").sort(array)
        assert list(array) == [1, 2]
        assert spawned.java_class("Shop").get(second.require("shop.who")) == "second"
        shelf = second.java_class("Shop").Shelf()
        with pytest.raises(TypeError, match=r"argument 1: .* another JVM"):
            spawned.java_class("Shop").shown(shelf)
        assert shelf in [spawned.java_class("Shop").Shelf(), shelf]
    assert Function.require("shop.who")() == "first"
    assert not is_alive(second.pid)
    with pytest.raises(JvmGoneError, match="closed"):
        second.require("shop.who")


def test_callbacks_of_many_threads_run_side_by_side(spawned):
    everyone = threading.Barrier(12, timeout=60)
    with ThreadPoolExecutor(12) as pool:
        places = pool.map(spawned.java_class("Shop").onAnotherThread, [everyone.wait] * 12)
    assert sorted(places) == list(range(12))


def test_javas_deadline_on_stuck_python_spares_the_call_that_it_is_part_of(spawned):
    release = threading.Event()
    Function.register("test.stuck", release.wait)
    with pytest.raises(packcall.JavaError, match="did not finish in 50 ms"):
        spawned.java_class("Shop").askWithin("test.stuck", 50)
    release.set()


def test_only_a_call_that_java_does_not_stop_costs_the_jvm():
    def late(function, *args):
        with pytest.raises(packcall.CallTimeoutError) as caught:
            function.withTimeout(0.05)(*args)
        return caught.value.exit_code

    with packcall.spawn_jvm() as jvm, ThreadPoolExecutor(200) as pool:
        sleep, release = jvm.java_class("java.lang.Thread").sleep, threading.Event()
        assert set(pool.map(late, [sleep] * 200, [600_000] * 200)) == {None}
        assert (
            late(jvm.java_class("java.util.Objects").requireNonNullElseGet, None, release.wait)
            is None
        )
        release.set()
        assert sleep(1) is None


def test_output_reaches_pythons_streams(spawned, capsys, eventually):
    spawned.java_class("java.lang.System").out.println("né")
    eventually(lambda: capsys.readouterr().out.startswith("né"))


def test_a_signal_ends_the_wait_and_interrupts_java(spawned, eventually):
    shop = spawned.java_class("Shop")

    def ring():
        eventually(shop.NAPPING.get)
        os.kill(os.getpid(), signal.SIGUSR1)

    earlier = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Thread(target=ring).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            shop.get(shop.nap)
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    eventually(lambda: shop.NAPPING.get() == 0)


FORKS = """
import os, packcall, sys
jvm = packcall.spawn_jvm()
math = jvm.java_class("java.lang.Math")
if (child := os.fork()) == 0:
    try:
        math.abs(-1)
    except RuntimeError:
        with packcall.spawn_jvm() as own:
            print(own.java_class("java.lang.Math").abs(-2), jvm.pid, flush=True)
else:
    os.read(0, 1)
    print(math.abs(-3), flush=True)
    os.kill(os.getpid(), 9)
os.waitpid(0, 0) if child else __import__("time").sleep(600)
"""


def test_none_outlives_a_python_that_is_killed_even_if_it_has_forked(eventually):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", FORKS], start_new_session=True, **pipes) as python:
        try:
            own, pid = map(int, python.stdout.readline().split())
            python.stdin.close()
            assert (own, python.stdout.readline()) == (2, "3\n")
            eventually(lambda: not is_alive(pid))
        finally:
            os.killpg(python.pid, signal.SIGKILL)
