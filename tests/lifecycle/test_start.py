"""Finding and starting the other runtime, and the errors when that cannot be done."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import packcall._native

PREFIX = ascii(sys.prefix)
SCRIPTS = "Scripts" if os.name == "nt" else "bin"

INSTALLATION = "import packcall._hosts.embedded.installation as i"


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """An environment without packcall."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=os.name != "nt")
    return folder


def borrowing_venv(folder, startup=""):
    """An environment of its own that sees this one's packages, and runs a line as it starts."""
    venv.create(folder, symlinks=os.name != "nt")
    packages = next(folder.rglob("site-packages"))
    line = f"import site; site.addsitedir({sysconfig.get_path('purelib')!a}); {startup}\n"
    (packages / "borrow.pth").write_text(line)
    return folder


@pytest.mark.everywhere
def test_plain_java_runs_the_chosen_environment(launch, bare):
    script = """
        import ctypes, ssl, subprocess, sys, numpy
        print(ascii(sys.prefix), numpy.__file__.startswith(sys.prefix), "" in sys.path)
        subprocess.run([sys.executable, "-c", "import sys; print(ascii(sys.prefix))"])
        print("é€😀")
    """
    path = f"{bare / SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    done = launch.script("java", script, PATH=path, VIRTUAL_ENV=bare).finish()
    assert done.lines == [f"{PREFIX} True False", PREFIX, "é€😀"]


@pytest.mark.parametrize(
    "winner", ["PACKCALL_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX", ".venv", "PATH"]
)
def test_the_first_setting_wins(launch, bare, winner):
    order = ["PACKCALL_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX", ".venv", "PATH"]
    chosen = borrowing_venv(launch.folder / (".venv" if winner == ".venv" else "an env é"))
    settings = {**dict.fromkeys(order[order.index(winner) :], bare), winner: chosen}
    if settings.pop(".venv", None) == bare:
        venv.create(launch.folder / ".venv", symlinks=os.name != "nt")
    settings["PATH"] /= SCRIPTS
    done = launch.java("Starts", "printPrefix", python=None, LC_ALL="C.UTF-8", **settings).finish()
    assert done.lines[0] == ascii(str(chosen))


@pytest.mark.everywhere
@pytest.mark.parametrize("home", ["empty", "the environment"])
def test_hostile_variables_and_working_folder(launch, home):
    for name in ("packcall", "encodings", "threading", "sysconfig"):
        (launch.folder / f"{name}.py").write_text("raise SystemExit('shadowed')")
    variables = {"PYTHONHOME": launch.folder if home == "empty" else sys.prefix}
    done = launch.java(
        "Starts", "printPrefix", "printWorkerPrefix", PYTHONPATH=launch.folder, **variables
    ).finish()
    assert done.lines[::2] == [PREFIX, PREFIX]


def test_pythonpath_still_adds_modules(launch):
    (launch.folder / "extra.py").write_text("print('imported')")
    assert launch.script("java", "import extra", PYTHONPATH=launch.folder).finish().lines == [
        "imported"
    ]


@pytest.fixture
def jar_in_an_ascii_path(launch):
    """In the C locale, Java could not even open the jar of an environment called "é"."""
    launch.jar = shutil.copy(launch.jar, launch.folder)


@pytest.mark.posix
def test_the_c_locale(launch, host, jar_in_an_ascii_path):
    if not sys.prefix.isascii():
        if host == "java":
            report = launch.java("Starts", "printFailure", LC_ALL="C").finish().out
        else:
            report = launch.script(host, "", LC_ALL="C").finish(1).err
        assert "LC_ALL=C.UTF-8" in report
        return
    script = """
        import jpype, packcall
        print(packcall.Function.convertFunc(jpype.JClass("java.lang.String")("é€").concat)("😀"))
    """
    assert launch.script(host, script, LC_ALL="C").finish().lines == ["é€😀"]


@pytest.mark.posix
def test_a_path_that_the_locale_cannot_spell(launch, jar_in_an_ascii_path):
    chosen = borrowing_venv(launch.folder / "é")
    done = launch.java("Starts", "printFailure", python=None, VIRTUAL_ENV=chosen, LC_ALL="C")
    assert "LC_ALL=C.UTF-8" in done.finish().out


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"], check=True)
    return {"LOCPATH": folder, "LC_ALL": "de_DE.UTF-8"}


def test_a_decimal_comma_locale(launch, host, german):
    script = """
        import ctypes, jpype
        atof = ctypes.CDLL(None).atof
        atof.restype = ctypes.c_double
        print(atof(b"0.5"), jpype.JClass("java.lang.String").format("%.1f", 0.5))
    """
    assert launch.script(host, script, **german).finish().lines == ["0.5 0,5"]


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("missing/python", "does not exist"),
        (".", f"no working {SCRIPTS}{os.sep}python"),
        pytest.param("stdout.txt", "is not executable", marks=pytest.mark.posix),
        (shutil.which("hostname" if os.name == "nt" else "true"), "is not a Python 3.10 or later"),
        ("bare", "-m pip install ."),
        ("import packcall._native as n; n.PROTOCOL = 0", "speaks protocol 0"),
        (
            f"{INSTALLATION}; i.libpython = str",
            "apt install libpython",
        ),
        (
            f"{INSTALLATION}; i.libpython = lambda: i.__file__",
            "packcall doctor",
        ),
    ],
)
def test_a_bad_interpreter_is_explained_and_another_can_follow(launch, bare, setting, expected):
    if setting.startswith("import"):
        setting = borrowing_venv(launch.folder / "env", setting)
    python, good = bare if setting == "bare" else setting, f"-Dgood={sys.executable}"
    done = launch.java("Starts", "printFailure", "startTheGoodOne", python=python, options=[good])
    assert expected in done.finish().out


def test_no_interpreter_at_all(launch):
    out = launch.java("Starts", "printFailure", python=None, PATH=launch.folder).finish().out
    assert "PACKCALL_PYTHON, VIRTUAL_ENV, CONDA_PREFIX, ./.venv and python" in out


def test_one_interpreter_for_each_process(launch, host):
    options = [f"-Dgood={sys.prefix}", f"-Dother={borrowing_venv(launch.folder / 'other')}"]
    names = ["startOnManyThreads", "startAgain", "startTheGoodOne", "refuseAnother"]
    done = launch.program(host, "Starts", *names, options=options).finish()
    assert done.lines == [f"ok {name}" for name in names]


def test_starting_on_a_pool_thread_does_not_hold_the_exit(launch):
    assert launch.java("Starts", "startOnAPoolThread").finish().lines == ["ok startOnAPoolThread"]


def test_starting_the_jvm_on_a_thread_and_again(launch):
    script = """
        import threading, jpype, packcall
        thread = threading.Thread(target=packcall.start_jvm)
        thread.start()
        thread.join()
        packcall.start_jvm([CLASSES])
        jpype.JClass("Starts").main(["printPrefix", "printWorkerPrefix"])
    """
    assert launch.python(script).finish().lines[::2] == [PREFIX, PREFIX]


@pytest.mark.parametrize(
    ("arguments", "variables", "expected"),
    [
        ("", {"JAVA_HOME": "/nowhere"}, "set JAVA_HOME"),
        ("['missing.jar']", {}, "missing.jar does not exist"),
        pytest.param("['\\xe9']", {"LC_ALL": "C"}, "set LC_ALL=C.UTF-8", marks=pytest.mark.posix),
        ("options=['Xmx1g']", {}, "does not start with '-'"),
        ("options=['-Xnonsense']", {}, "Check the options"),
    ],
)
def test_a_jvm_that_cannot_start_is_explained(launch, arguments, variables, expected):
    (launch.folder / "é").mkdir()
    done = launch.python(f"import packcall; packcall.start_jvm({arguments})", **variables)
    assert expected in done.finish(1).err


def test_native_access_on_a_new_jdk(launch, newest_jdk):
    launch.jdk = newest_jdk
    command = ["-m", "packcall", "java", "-cp", launch.classes, "Starts", "printPrefix"]
    wired = launch.start(sys.executable, *command).finish()
    assert (wired.lines[0], "WARNING" in wired.err) == (PREFIX, False)
    assert "WARNING" not in launch.script("python", "").finish().err
    denied = launch.java("Starts", "printFailure", options=["--illegal-native-access=deny"])
    assert "--enable-native-access=ALL-UNNAMED" in denied.finish().out


@pytest.mark.everywhere
def test_doctor_passes(launch):
    lines = launch.start(sys.executable, "-m", "packcall", "doctor").finish().lines
    assert [line[:2] for line in lines] == ["ok"] * 8


def test_doctor_gives_the_fixes(launch):
    jar = Path(shutil.make_archive(launch.folder / "old", "zip", launch.classes))
    command = [sys.executable, "-m", "packcall", "doctor", "--jar", jar]
    out = launch.start(*command, JAVA_HOME=launch.folder).finish(1).out
    assert "FAIL  JVM: no JVM was found" in out and "FAIL  versions" in out


def test_another_operating_system_is_refused(launch):
    done = launch.java("Starts", "printFailure", options=["-Dos.name=Plan 9"]).finish()
    assert "macOS and Windows, and this is Plan 9" in done.out


def test_what_windows_lacks_is_refused_by_name(launch):
    """Elsewhere Java is told that it is on Windows, and Python is not."""
    done = launch.java("Starts", "refuseWhatWindowsLacks", options=["-Dos.name=Windows 11"])
    assert done.finish().lines == ["ok refuseWhatWindowsLacks"]
    if os.name == "nt":
        for call in ("spawn_jvm()", "connect('socket')"):
            report = launch.python(f"import packcall; packcall.{call}").finish(1).err
            assert f"{call.split('(')[0]} needs a Unix socket" in report


@pytest.mark.parametrize("killed", ["the JVM", "a worker"])
def test_no_process_outlives_the_one_above_it(launch, killed):
    process = launch.java("Starts", "killAWorker" if killed == "a worker" else "holdAFamily")
    if killed == "the JVM":
        pids = process.signal_when("family", signal.SIGTERM if os.name == "nt" else 9).output()
        process.popen.wait(60)
        process = launch.java("Starts", "awaitTheirEnd", options=[f"-Dpids={pids.strip()}"])
    assert process.finish().lines[-1].startswith("ok ")


def test_the_jar_of_any_release_can_ask_for_the_protocol(launch):
    done = launch.python("import packcall._installation as i; i.report()").finish()
    assert done.out.startswith(f"\x1fpackcall\x1f{packcall._native.PROTOCOL}\x1f")


def test_looking_for_a_device_leaves_no_python_open(launch):
    assert launch.java("Devices").finish().lines == ["false", "3"]
