"""The JVM keeps the handlers that it lives by, and the host keeps Ctrl-C and SIGTERM."""

import signal
import sys

import pytest

# The first-tier compiler keeps taking a fault at each null, where the second learns to test.
FAULTING = ["-XX:TieredStopAtLevel=1"]
WHILE_FAULTING = """
import jpype
Faults = jpype.JClass("Faults")
Faults.start()
Faults.awaitMore()
{}
Faults.awaitMore()
print("alive")
"""
TAKE_HANDLERS = """
import faulthandler, signal
faulthandler.enable()
faulthandler.disable()
signal.signal(signal.SIGSEGV, signal.SIG_DFL)
"""


@pytest.mark.everywhere
def test_python_code_cannot_take_the_fault_handlers(launch, host):
    script = WHILE_FAULTING.format(TAKE_HANDLERS)
    done = launch.script(host, script, options=FAULTING, PYTHONFAULTHANDLER=1).finish()
    assert done.lines == ["alive"]


@pytest.mark.extras
@pytest.mark.slow
def test_importing_tvm_ffi_beside_a_busy_jvm(launch, host):
    script = WHILE_FAULTING.format("import sys; sys.modules['torch'] = None; import tvm_ffi")
    assert launch.script(host, script, options=FAULTING).finish().lines == ["alive"]


@pytest.mark.parametrize("order", ["enable(); start()", "start(); enable()"])
def test_joining_a_jvm_repairs_its_handlers(launch, order):
    script = f"""
import jpype, packcall
from faulthandler import enable
start = lambda: jpype.startJVM(*{FAULTING}, classpath=[CLASSES])
{order}
packcall.start_jvm()
"""
    # Under -Xcheck:jni the JVM rightly reports the damage, before packcall has joined it.
    assert launch.python(script + WHILE_FAULTING.format("")).finish().lines[-1] == "alive"


@pytest.mark.posix
def test_an_ignored_handler_is_a_warning_once(launch, host):
    script = """
        import signal, warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            signal.signal(signal.SIGSEGV, print)
            signal.signal(signal.SIGUSR2, print)
        for warning in caught:
            print(warning.filename != signal.__file__, warning.message)
    """
    (line,) = launch.script(host, script).finish().lines
    assert line.startswith("True signal.signal(11, ...) is ignored")


def test_a_missing_private_name_is_a_warning(launch):
    script = "import ctypes, packcall; del ctypes._dlopen; packcall.start_jvm(); print('started')"
    done = launch.python(script).finish()
    assert done.lines == ["started"] and "this Python has no ctypes._dlopen" in done.err


@pytest.mark.parametrize("place", ["conftest.py", "test_it.py"])
def test_under_pytest(launch, place):
    start = f"import packcall; packcall.start_jvm([{str(launch.classes)!r}], {FAULTING})\n"
    body = (start + WHILE_FAULTING.format("")).replace("\n", "\n    ")
    (launch.folder / "conftest.py").write_text(start if place == "conftest.py" else "")
    (launch.folder / "test_it.py").write_text(f"def test_it():\n    {body}")
    done = launch.start(sys.executable, "-m", "pytest", "-q", PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
    assert "1 passed" in done.finish().out


@pytest.mark.posix
def test_python_code_cannot_take_sigterm_from_the_java_host(launch):
    script = """
        import signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        print("ready")
        time.sleep(600)
    """
    done = launch.script("java", script).signal_when("ready", signal.SIGTERM).finish(143)
    assert done.lines == ["ready"]


@pytest.mark.parametrize(
    "wait",
    ["time.sleep(600)", "packcall.Function.convertFunc(Waits.asleep)()", "Waits.asleep()"],
    ids=["asleep", "in a packed call", "in a JPype call"],
)
@pytest.mark.posix
def test_ctrl_c_in_the_python_host(launch, wait):
    script = f"""
        import time, jpype
        Waits = jpype.JClass("Waits")
        try:
            try:
                if "time" in {wait!r}:
                    print("waiting", flush=True)
                {wait}
            finally:
                print("finally")
        except KeyboardInterrupt:
            print("interrupted", jpype.JClass("java.lang.Thread").interrupted())
    """
    done = launch.script("python", script).signal_when("waiting", signal.SIGINT).finish()
    assert done.lines == ["waiting", "finally", "interrupted False"]


@pytest.mark.posix
def test_sigterm_kills_the_python_host_as_it_kills_python(launch):
    process = launch.script("python", "import jpype; jpype.JClass('Waits').asleep()")
    assert process.signal_when("waiting", signal.SIGTERM).finish(-signal.SIGTERM).lines == [
        "waiting"
    ]
