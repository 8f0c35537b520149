"""The distributions, each built once from a copy of the working tree."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = Path(sys.executable).parent

# These would let a child process find the checkout's packcall instead of the one under test.
_LEADS_TO_THE_CHECKOUT = ("PYTHONPATH", "CLASSPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PACKCALL_")


class Shell:
    """Runs commands as a user would, with the tools beside this interpreter at the end of PATH."""

    def __init__(self):
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_LEADS_TO_THE_CHECKOUT)
        }
        self.variables["PATH"] += os.pathsep + str(TOOLS)
        # Only the wheel is built as it ships; the other routes are spared the optimiser's time.
        self.variables["SKBUILD_CMAKE_BUILD_TYPE"] = "None"

    def start(self, *command, cwd=None, **variables):
        """Start a command, whose output and errors both go to its `stdout`."""
        merged = {**self.variables, **variables}
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd,
            env={name: str(value) for name, value in merged.items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    @staticmethod
    def finish(process, *, succeeds=True):
        """Wait for a command, check how it ended, and return what it printed."""
        with process:
            try:
                output, _ = process.communicate(timeout=600)
            finally:
                process.kill()
        assert (process.returncode == 0) == succeeds, f"{process.args}\n{output}"
        return output

    def __call__(self, *command, succeeds=True, **options):
        return self.finish(self.start(*command, **options), succeeds=succeeds)

    def venv(self, folder, *requirements, **variables):
        """Make an environment with these requirements, and return its interpreter."""
        self("uv", "venv", "--python", sys.executable, folder)
        if requirements:
            self("uv", "pip", "install", "--python", folder, *requirements, **variables)
        return folder / "bin" / "python"


@pytest.fixture(scope="session")
def sh():
    return Shell()


@pytest.fixture(scope="session")
def checkout(sh, tmp_path_factory):
    """A repository that holds the working tree as one commit, with no build output."""
    copy = tmp_path_factory.mktemp("checkout")
    names = sh("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, copy / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-C", copy]
    sh(*git, "init")
    sh(*git, "add", ".")
    sh(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot")
    return copy


@pytest.fixture(scope="session")
def dist(sh, checkout):
    """The folder that `make dist` fills. It borrows this environment instead of setting one up."""
    (checkout / ".venv").symlink_to(sys.prefix)
    (ROOT / ".tools").mkdir(exist_ok=True)
    (checkout / ".tools").symlink_to(ROOT / ".tools")
    sh(
        *("make", "dist", "--assume-old=.venv/done/dist"),
        cwd=checkout,
        SKBUILD_CMAKE_BUILD_TYPE=None,
        MAKEFLAGS=None,
    )
    return checkout / "dist"


@pytest.fixture(scope="session")
def wheel(dist):
    (file,) = dist.glob("*.whl")
    return file


@pytest.fixture(scope="session")
def sdist(dist):
    (file,) = dist.glob("*.tar.gz")
    return file


@pytest.fixture(scope="session")
def installed_python(sh, wheel, tmp_path_factory):
    """An interpreter that has the wheel and its dependencies, and nothing else."""
    return sh.venv(tmp_path_factory.mktemp("installed") / "venv", wheel)


@pytest.fixture(scope="session")
def bare_python(sh, tmp_path_factory):
    """An interpreter that has no packages."""
    return sh.venv(tmp_path_factory.mktemp("bare") / "venv")
