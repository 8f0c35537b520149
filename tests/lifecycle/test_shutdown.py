"""Every way out, with calls in flight on both sides (java/Exits.java)."""

import os
import signal

import pytest

REPEATS = range(int(os.environ.get("PACKCALL_TEST_REPEATS", "1")))

BUSY = """
import signal, sys, time, jpype
signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
Exits = jpype.JClass("Exits")
Exits.busy()
print("ready", flush=True)
"""


def check_tidy(done):
    for text in ("unflushed", "python thread finished", "hook 42", "atexit ran"):
        assert done.out.count(text) == 1, done
    assert "did not finish" not in done.err


@pytest.mark.parametrize("repeat", REPEATS)
class TestRepeatedly:
    @pytest.mark.everywhere
    def test_return_from_main(self, launch, host, repeat):
        check_tidy(launch.program(host, "Exits", "return").finish(0))

    def test_system_exit(self, launch, host, repeat):
        check_tidy(launch.program(host, "Exits", "exit").finish(7))

    @pytest.mark.posix
    def test_sigterm(self, launch, host, repeat):
        if host == "java":
            process = launch.java("Exits", "wait")
        else:
            # In naps, since CPython misses a signal that comes just as a sleep begins.
            process = launch.script(host, BUSY + "while True: time.sleep(0.05)")
        check_tidy(process.signal_when("ready", signal.SIGTERM).finish(143))

    def test_sys_exit(self, launch, repeat):
        check_tidy(launch.script("python", BUSY + "sys.exit(7)").finish(7))


def test_system_exit_inside_a_callback(launch, host):
    check_tidy(launch.program(host, "Exits", "exitInCallback").finish(7))


def test_sys_exit_inside_a_call_is_an_exception(launch, host):
    check_tidy(launch.program(host, "Exits", "systemExit").finish(0))


def test_closing_twice_in_a_shutdown_hook(launch, host):
    done = launch.program(host, "Exits", "closeInHook").finish(0)
    check_tidy(done)
    assert "closed twice" in done.out


@pytest.mark.posix
def test_ctrl_c_ends_the_java_host(launch):
    check_tidy(launch.java("Exits", "wait").signal_when("ready", signal.SIGINT).finish(130))


@pytest.mark.slow
def test_a_stuck_handler_cannot_hold_the_exit(launch):
    done = launch.java("Exits", "stuckHandler").finish(0)
    assert "Python's exit handlers did not finish" in done.err and "unflushed" in done.out


def test_a_hook_added_through_jpype_runs(launch, host):
    script = """
        import jpype
        Thread = jpype.JClass("java.lang.Thread")
        task = jpype.JObject(lambda: print("hooked", flush=True), "java.lang.Runnable")
        jpype.JClass("java.lang.Runtime").getRuntime().addShutdownHook(Thread(task))
    """
    assert launch.script(host, script).finish().lines == ["hooked"]


@pytest.mark.parametrize("function", ["<module>", "initializeResources"])
def test_an_exit_waits_for_jpypes_start(launch, function):
    """It is held up as it is imported, or once it has joined the JVM and added its hook."""
    script = f"""
        import atexit, sys, threading, time, packcall
        held = threading.Event()
        def hold(frame, event, _):
            place = frame.f_globals.get("__name__"), frame.f_code.co_name
            if place == ("jpype._core", "{function}") and not held.is_set():
                held.set()
                time.sleep(0.5)
                print("starting")
        threading.setprofile(hold)
        parse = packcall.java_class("java.lang.Integer").parseInt
        threading.Thread(target=parse, args=["no number"], daemon=True).start()
        threading.excepthook = id
        held.wait()
        threading.setprofile(None)
        atexit.register(lambda: print("_jpype" in sys.modules and __import__("_jpype").isStarted()))
    """
    first, is_started = launch.script("java", script).finish().lines
    assert first == "starting" and (is_started == "True" or function == "<module>")


@pytest.mark.everywhere
def test_jpypes_shutdown_leaves_python_running(launch):
    script = """
        import atexit, jpype
        add = packcall.Function.convertFunc(jpype.JClass("java.lang.Math").addExact)
        atexit.register(print, "atexit")
        jpype.shutdownJVM()
        try:
            add(1, 2)
        except RuntimeError as error:
            print(error, jpype.isJVMStarted())
    """
    done = launch.script("python", script).finish()
    assert done.lines == ["the JVM has shut down False", "atexit"] and "Traceback" not in done.err


@pytest.mark.everywhere
@pytest.mark.posix
def test_a_forked_child_is_told_to_spawn_and_spawning_works(launch, host):
    script = """
        import math, multiprocessing, os, sys, jpype, packcall
        add = packcall.Function.convertFunc(jpype.JClass("java.lang.Math").addExact)
        if os.fork() == 0:
            ballast = b"x" * (200 << 20)  # growth is what makes JPype collect Java's heap too
            for _ in range(3):
                __import__("gc").collect()
            for attempt in (lambda: add(1, 2), packcall.start_jvm):
                try:
                    attempt()
                except RuntimeError as error:
                    print("spawn" in str(error), flush=True)
            os._exit(0)
        print(os.wait()[1], add(1, 2))
        vars(sys.modules["__main__"]).pop("__file__", None)  # the children need none of this
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.map(math.factorial, [3, 4]))
    """
    assert launch.script(host, script).finish().lines == ["True", "True", "0 3", "[6, 24]"]


@pytest.mark.posix
def test_a_forked_child_obeys_sigterm_from_its_first_moment(launch, host):
    script = """
        import multiprocessing, signal, time
        forks = multiprocessing.get_context("fork")
        for _ in range(3):
            child = forks.Process(target=time.sleep, args=[600])
            child.start()
            child.terminate()
            child.join(30)
            print(child.exitcode)
            child.kill()
        with forks.Pool(1) as pool:
            pool.apply_async(time.sleep, [600])
            time.sleep(0.2)
        print(signal.SIGTERM in signal.pthread_sigmask(signal.SIG_BLOCK, []))
    """
    assert launch.script(host, script).finish().lines == ["-15", "-15", "-15", "False"]
