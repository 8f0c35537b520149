"""Compiles the Java scenarios in this folder, and runs each in a JVM with folders of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


@pytest.fixture(scope="session")
def scenario_classpath(tmp_path_factory):
    classes = tmp_path_factory.mktemp("scenarios")
    command = [sys.executable, "-m", "packcall", "classpath"]
    library = subprocess.check_output(command, text=True, timeout=60).strip()
    options = ["-Xlint:all,-path", "-Werror", "-cp", library, "-d", classes]
    subprocess.run(["javac", *options, *HERE.glob("*.java")], check=True, timeout=120)
    return f"{classes}{os.pathsep}{library}"


class Jvm:
    def __init__(self, classpath, root):
        self._classpath, self._root, self._started = classpath, root, []
        self.memory, self.disk = root / "shm", root / "tmp"
        self.memory.mkdir()
        self.disk.mkdir()

    def start(self, scenario, wrapper=(), options=()):
        """Start "Class.method", whose output and errors both go to `stdout`."""
        properties = {
            "packcall.python": sys.executable,
            "packcall.shm": self.memory,
            "java.io.tmpdir": self.disk,
            "scenario.modules": HERE,
        }
        options = [*QUICK_START, *options, *(f"-D{k}={v}" for k, v in properties.items())]
        process = subprocess.Popen(
            [*wrapper, "java", *options, "-cp", self._classpath, "Scenario", scenario],
            cwd=self._root,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._started.append(process)
        return process

    def run(self, scenario, wrapper=(), options=(), timeout=90):
        process = self.start(scenario, wrapper, options)
        output, _ = process.communicate(timeout=timeout)
        assert process.returncode == 0, output
        return output

    def files(self):
        return [*self.memory.iterdir(), *self.disk.iterdir()]

    def workers(self):
        """The running processes that were given this JVM's folder."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if f"\0{self.memory}/".encode() in (entry / "cmdline").read_bytes():
                    found.append(int(entry.name))
            except OSError:
                continue
        return found

    def assert_nothing_left(self):
        deadline = time.monotonic() + 10
        while (self.files() or self.workers()) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert (self.files(), self.workers()) == ([], [])

    def close(self):
        for process in self._started:
            with process:
                process.kill()


@pytest.fixture
def jvm(scenario_classpath):
    root = Path(tempfile.mkdtemp())  # tmp_path is too long to hold a socket
    started = Jvm(scenario_classpath, root)
    yield started
    started.close()
    shutil.rmtree(root, ignore_errors=True)
