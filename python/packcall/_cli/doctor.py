"""`packcall doctor`: checks the installation, and gives the fix for what fails."""

from __future__ import annotations

import argparse
import importlib.metadata
import os
import platform
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import packcall
from packcall._cli import java
from packcall._hosts.embedded import installation
from packcall._hosts.embedded.find_java import find_java

SUMMARY = "check that Java and Python can call each other, and say how to fix what fails"

_REINSTALL = "reinstall packcall: in a clone, run pip install --force-reinstall ."

_PYTHON_CALLS_JAVA = """
import jpype, packcall
packcall.start_jvm()
print(packcall.Function.convertFunc(jpype.JClass("java.lang.Math").addExact)(40, 2))
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jar", help="check the packcall jar that your application uses")


def _interpreter() -> str:
    versions = [f"{name} {importlib.metadata.version(name)}" for name in ("jpype1", "numpy")]
    return f"{sys.executable}, Python {platform.python_version()}, {', '.join(versions)}"


def _libpython() -> str:
    if not (path := installation.libpython()):
        version = "{}.{}".format(*sys.version_info)
        raise RuntimeError(
            f"there is no libpython{version}.so, so Java can use this interpreter only with "
            f"workers(n). Debian: apt install libpython{version}; conda: conda install libpython; "
            "pyenv: build with PYTHON_CONFIGURE_OPTS=--enable-shared"
        )
    return path


def _jvm() -> str:
    jdk = find_java()
    return f"{jdk.home}, Java {jdk.version}"


def _architecture() -> str:
    def machine(binary: str | Path) -> bytes:
        with open(binary, "rb") as file:
            header = file.read(20)
        return header[4:6] + header[18:20] if header.startswith(b"\x7fELF") else b""

    if machine(find_java().library) != machine(packcall._native.__file__):
        raise RuntimeError(
            f"the JVM is not built for {platform.machine()}, as Python is; "
            "set JAVA_HOME to a JDK that is"
        )
    return platform.machine()


def _versions(jar: str) -> str:
    try:
        with zipfile.ZipFile(jar) as archive:
            manifest = archive.read("META-INF/MANIFEST.MF").decode()
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        raise RuntimeError(f"cannot read {jar} ({error}); {_REINSTALL}") from error
    found = re.search(r"Implementation-Version: *(\S+)", manifest)
    if not found or found[1] != packcall.__version__:
        raise RuntimeError(
            f"{jar} is version {found[1] if found else 'unknown'} and the Python package is "
            f"{packcall.__version__}; use the jar that `packcall classpath` prints"
        )
    return f"jar and package are both {found[1]}"


def _answers(command: list[str]) -> str:
    """Runs in another process, so that even a crash is reported."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(
                command,
                capture_output=True,
                text=True,
                timeout=120,
                cwd=folder,
                env=java.environment(),
            )
        except subprocess.TimeoutExpired:
            raise RuntimeError("no answer in 120 seconds") from None
    if done.returncode != 0 or done.stdout.split()[-1:] != ["42"]:
        raise RuntimeError(f"exit code {done.returncode}\n{(done.stdout + done.stderr)[-2000:]}")
    return "40 + 2 = 42"


def run(args: argparse.Namespace) -> int:
    jar = os.path.abspath(args.jar or installation.jar_path())

    def java_calls(*mode: str) -> str:
        return _answers(java.command_line(["-cp", jar, "org.packcall.SelfCheck", *mode]))

    checks: dict[str, Callable[[], str]] = {
        "interpreter": _interpreter,
        "libpython": _libpython,
        "JVM": _jvm,
        "architecture": _architecture,
        "versions": lambda: _versions(jar),
        "Java calls Python": java_calls,
        "Java calls a worker": lambda: java_calls("worker"),
        "Python calls Java": lambda: _answers([sys.executable, "-c", _PYTHON_CALLS_JAVA]),
    }
    failures = 0
    for name, check in checks.items():
        try:
            print(f"ok    {name}: {check()}", flush=True)
        except importlib.metadata.PackageNotFoundError as error:
            failures += 1
            print(f"FAIL  {name}: {error}; {_REINSTALL}", flush=True)
        except (RuntimeError, OSError) as error:
            failures += 1
            print(f"FAIL  {name}: {error}", flush=True)
    return 1 if failures else 0
