"""The plugin is tried as users meet it: by running pytest on a project of its own."""

import os
import subprocess
import sys
import textwrap
from importlib.metadata import entry_points

import pytest

PLUGIN = "packcall.testing.plugin"
# Wide reports, and JVMs that start quickly.
SETTINGS = {"COLUMNS": "200", "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}


class Project:
    """A folder in which pytest runs as a child process."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return file

    def python(self, *arguments, environment=None, folder="."):
        """Returns the output, with a last line that gives the exit status."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=self.folder / folder,
            env={**inherited, **SETTINGS, **(environment or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        return f"{done.stdout}\nexit status {done.returncode}"

    def pytest(self, *arguments, launcher=(), **options):
        is_installed = any(entry.module == PLUGIN for entry in entry_points(group="pytest11"))
        plugin = () if is_installed else ("-p", PLUGIN)
        return self.python(*launcher, "-m", "pytest", "-q", "-rA", *plugin, *arguments, **options)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project"))
