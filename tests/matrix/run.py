"""Runs the lifecycle tests on each installed Python and JDK, from a wheel built for it.

Every environment has a space and a non-ASCII letter in its path.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import installed_runtimes

ROOT = Path(__file__).resolve().parents[2]
UV = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
TEST_TOOLS = ("pytest", "pytest-timeout")


def run(*command, **variables):
    subprocess.run([str(word) for word in command], check=True, env={**os.environ, **variables})


def build_wheel(python, folder, *settings):
    """Builds in `folder`, unless that has been done."""
    if not any(folder.glob("*.whl")):
        options = [f"-C{setting}" for setting in settings]
        run(UV, "build", "-q", "--wheel", "--python", python, "--out-dir", folder, *options, ROOT)
    return next(folder.glob("*.whl"))


def make_environment(interpreter, folder, wheel):
    """A conda interpreter and the system's get the venv module's kind, and the rest uv's."""
    if interpreter.kind in ("conda", "system"):
        run(interpreter.executable, "-m", "venv", "--without-pip", folder)
    else:
        run(UV, "venv", "-q", "--python", interpreter.executable, folder)
    run(UV, "pip", "install", "-q", "--python", folder, wheel, *TEST_TOOLS)
    return folder / "bin/python"


def conda_forge(scratch):
    tool = shutil.which("micromamba") or shutil.which("conda")
    if tool is None:
        print("conda-forge is left out: there is no micromamba or conda on PATH")
        return []
    run(tool, "create", "-y", "-q", "-p", scratch / "conda", "-c", "conda-forge", "python=3.12")
    return [installed_runtimes.describe(scratch / "conda/bin/python")]


def passes(python, jdk, quick):
    selection = "everywhere" if quick else "not extras"
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", selection]
    variables = {**os.environ, "JAVA_HOME": str(jdk.home)}
    return subprocess.run([*command, ROOT / "tests/lifecycle"], env=variables).returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="such as pyenv-3.12 or conda; the default is all")
    parser.add_argument("--newest", action="store_true", help="only the newest Python and JDK")
    parser.add_argument("--quick", action="store_true", help="main tests only, built unoptimised")
    options = parser.parse_args()

    results = {}
    with tempfile.TemporaryDirectory(prefix="packcall-matrix") as folder:
        scratch = Path(folder)
        pythons, jdks = installed_runtimes.interpreters(), installed_runtimes.jdks()
        if options.newest:
            pairs = [(pythons[-1], jdks[-1])]
        else:
            wanted = tuple(options.names) or ("",)
            if "conda".startswith(wanted):
                pythons += conda_forge(scratch)
            pairs = [
                (each, jdk) for each in pythons for jdk in jdks if str(each).startswith(wanted)
            ]
        if not pairs:
            parser.error(f"nothing matches; there are {', '.join(map(str, pythons + jdks))}")

        environments = {}
        settings = ["cmake.build-type=None"] if options.quick else []
        for interpreter, jdk in pairs:
            print(f"== {interpreter}, {jdk}", flush=True)
            if interpreter not in environments:
                wheels = scratch / "wheel-{}.{}".format(*interpreter.version)
                wheel = build_wheel(interpreter.executable, wheels, *settings)
                home = scratch / f"{interpreter} é"
                environments[interpreter] = make_environment(interpreter, home, wheel)
            results[f"{interpreter}, {jdk}"] = passes(environments[interpreter], jdk, options.quick)

    for pair, passed in results.items():
        print(f"{'ok  ' if passed else 'FAIL'}  {pair}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
