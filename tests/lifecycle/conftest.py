"""Runs a Java program or a Python script in a process of its own, in either in-process host."""

import os
import re
import runpy
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path

HERE = Path(__file__).parent
TIME_LIMIT = 120

_LEADS_TO_A_PYTHON = ("PYTHON", "CLASSPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PACKCALL_PYTHON")
_TROUBLE = re.compile(
    "WARNING in native method|FATAL ERROR in native|WARNING: JNI|A fatal error has been"
    "|Fatal Python error|AddressSanitizer|ThreadSanitizer|: runtime error:"
)
_RUN_MAIN = """
import sys, jpype
jpype.JClass(sys.argv[1]).main(sys.argv[2:])
"""


def pytest_configure(config):
    config.addinivalue_line("markers", "everywhere: the quick matrix runs it on each runtime")
    config.addinivalue_line("markers", "posix: uses signals, forks or locales, which Windows lacks")
    config.addinivalue_line("markers", "extras: needs more than packcall's own dependencies")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return self.out.splitlines()


class Process:
    """Its output goes to files, which no amount of it can block."""

    def __init__(self, command, folder, variables):
        self._files = folder / "stdout.txt", folder / "stderr.txt"
        with self._files[0].open("wb") as out, self._files[1].open("wb") as err:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                env={name: str(value) for name, value in variables.items() if value is not None},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    def _read(self):
        return [file.read_text("utf-8", "replace") for file in self._files]

    def output(self):
        return self._read()[0]

    def signal_when(self, text, number):
        deadline = time.monotonic() + TIME_LIMIT
        while text not in self._read()[0]:
            assert self.popen.poll() is None and time.monotonic() < deadline, self._read()
            time.sleep(0.02)
        self.popen.send_signal(number)
        return self

    def finish(self, code=0):
        try:
            self.popen.wait(TIME_LIMIT)
        except subprocess.TimeoutExpired:
            pytest.fail("the process hung:\n" + "\n".join(self._read()))
        outcome = Outcome(self.popen.returncode, *self._read())
        report = f"exit code {outcome.code}\n{outcome.out[-4000:]}\n{outcome.err[-4000:]}"
        assert outcome.code == code and not _TROUBLE.search(outcome.out + outcome.err), report
        return outcome


class Launcher:
    """Keyword arguments set environment variables, and None removes one."""

    def __init__(self, folder, classes):
        self.folder, self.classes, self.jar = folder, classes, jar_path()
        self.jdk = find_java().home
        self.started = []

    def start(self, *command, **variables):
        clean = {k: v for k, v in os.environ.items() if not k.startswith(_LEADS_TO_A_PYTHON)}
        process = Process(command, self.folder, {**clean, "JAVA_HOME": self.jdk, **variables})
        self.started.append(process)
        return process

    def java(self, main, *args, options=(), python=sys.executable, class_path=None, **variables):
        """Plain `java`, with its default stacks."""
        class_path = os.pathsep.join(map(str, class_path or [self.classes, self.jar]))
        flags = [*options, *([f"-Dpackcall.python={python}"] if python else []), "-cp", class_path]
        return self.start(self.jdk / "bin/java", *flags, main, *args, **variables)

    def python(self, code, *args, **variables):
        """A script that starts the JVM itself; CLASSES names the test programs."""
        file = self._write(f"CLASSES = {str(self.classes)!r}\n{textwrap.dedent(code)}")
        return self.start(sys.executable, file, *args, **variables)

    def program(self, host, main, *args, options=(), **variables):
        """A Java program, in either host."""
        if host == "java":
            return self.java(main, *args, options=options, **variables)
        return self.script(host, _RUN_MAIN, main, *args, options=options, **variables)

    def script(self, host, code, *args, options=(), **variables):
        """A Python script that finds the JVM running, in either host."""
        code = textwrap.dedent(code)
        if host == "java":
            return self.java("RunScript", self._write(code), *args, options=options, **variables)
        start = f"import packcall\npackcall.start_jvm([CLASSES], {list(options)!r})\n"
        return self.python(start + code, *args, **variables)

    def _write(self, code):
        file = self.folder / "script.py"
        file.write_text(code, "utf-8")
        return file


@pytest.fixture(scope="session")
def compile_java(tmp_path_factory):
    def compile_to_folder(*sources):
        classes = tmp_path_factory.mktemp("classes")
        options = ["--release", "17", "-Xlint:all,-try", "-Werror", "-encoding", "UTF-8"]
        javac = find_java().home / "bin/javac"
        subprocess.run([javac, *options, "-cp", jar_path(), "-d", classes, *sources], check=True)
        return classes

    return compile_to_folder


@pytest.fixture(scope="session")
def classes(compile_java):
    return compile_java(*sorted((HERE / "java").glob("*.java")))


@pytest.fixture
def launch(tmp_path, classes):
    launcher = Launcher(tmp_path, classes)
    yield launcher
    for process in launcher.started:
        process.popen.kill()
        process.popen.wait()


@pytest.fixture(params=["java", "python"])
def host(request):
    return request.param


@pytest.fixture(scope="session")
def newest_jdk():
    """For virtual threads and the native-access warning."""
    newest = runpy.run_path(str(HERE.parent / "matrix/installed_runtimes.py"))["jdks"]()[-1]
    assert newest.version >= 24, "this test needs JDK 24 or later to be installed as well"
    return newest.home
