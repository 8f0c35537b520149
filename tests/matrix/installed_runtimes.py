"""Finds the interpreters and JDKs that are installed on this machine."""

import glob
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

OLDEST_PYTHON, NEWEST_PYTHON, OLDEST_JDK = (3, 10), (3, 14), 17

_DESCRIBE = """
import os, sys, sysconfig
headers = os.path.isfile(os.path.join(sysconfig.get_path("include"), "Python.h"))
print(sys.version_info[0], sys.version_info[1], int(headers), sys.base_prefix)
"""


@dataclass(frozen=True, order=True)
class Interpreter:
    version: tuple[int, int]
    kind: str
    executable: Path

    def __str__(self):
        return "{}-{}.{}".format(self.kind, *self.version)


@dataclass(frozen=True, order=True)
class Jdk:
    version: int
    home: Path

    def __str__(self):
        return f"jdk-{self.version}"


def _matching(*patterns):
    return [Path(path) for each in patterns for path in sorted(glob.glob(os.path.expanduser(each)))]


def describe(executable):
    """None unless it is a supported Python that can build the native code."""
    done = subprocess.run([executable, "-Ic", _DESCRIBE], capture_output=True, text=True)
    if done.returncode != 0:
        return None
    major, minor, headers, prefix = done.stdout.strip().split(maxsplit=3)
    version = int(major), int(minor)
    if headers != "1" or not OLDEST_PYTHON <= version <= NEWEST_PYTHON:
        return None
    if Path(prefix, "conda-meta").is_dir():
        kind = "conda"
    else:
        kind = next((name for name in ("pyenv", "uv") if f"{name}/" in prefix), "system")
    return Interpreter(version, kind, Path(executable))


def interpreters():
    """One of each version and kind, oldest first."""
    candidates = _matching(
        os.environ.get("PYENV_ROOT", "~/.pyenv") + "/versions/3.1*/bin/python3",
        "~/.local/share/uv/python/cpython-3.1*/bin/python3",
        "/usr/bin/python3.1[0-9]",
        "/usr/local/bin/python3.1[0-9]",
    )
    found = filter(None, map(describe, [*candidates, Path(sys.executable).resolve()]))
    return sorted({str(each): each for each in found}.values())


def jdks():
    """One of each version, oldest first."""
    homes = _matching(
        "/usr/lib/jvm/*",
        str(Path(__file__).parents[2] / ".tools/jdk/lib/jvm"),  # from tools/fetch-test-tools
        "~/.sdkman/candidates/java/*",
        "/Library/Java/JavaVirtualMachines/*/Contents/Home",
    )
    if compiler := shutil.which("javac"):
        homes.append(Path(compiler).resolve().parents[1])
    if chosen := os.environ.get("JAVA_HOME"):
        homes.append(Path(chosen))
    found = {}
    for home in homes:
        if (home / "bin/javac").is_file() and (home / "release").is_file():
            version = re.search(r'JAVA_VERSION="(\d+)', (home / "release").read_text())
            if version and int(version[1]) >= OLDEST_JDK:
                found[int(version[1])] = Jdk(int(version[1]), home.resolve())
    return sorted(found.values())


if __name__ == "__main__":
    print(jdks()[-1].home)
