"""Programs made for a release, and the files that it wrote, still work. Each has a folder here."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

RELEASES = sorted(program.parent for program in Path(__file__).parent.glob("*/Program.java"))
PYTHON_HOST = """
import sys, jpype, packcall
packcall.start_jvm(sys.argv[1:2])
jpype.JClass("Program").main(sys.argv[2:])
"""


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def assert_passes(*arguments, folder):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        # A collection would free the handles that a program drops, while it is counting them.
        env=os.environ | {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -Xmn400m"},
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert (done.returncode, done.stdout) == (0, "passed\n"), done.stderr


def test_there_is_a_release():
    assert RELEASES


@pytest.mark.parametrize("host", ["java", "python", "workers"])
def test_the_class_files_run(release, host, tmp_path):
    jar = release / "program.jar"
    in_java = ["-m", "packcall", "java", "-cp", jar, "Program"]
    start = ["-c", PYTHON_HOST, jar] if host == "python" else in_java
    assert_passes(*start, release, "1" if host == "workers" else "0", folder=tmp_path)


def test_the_java_source_still_compiles_and_runs(release, tmp_path):
    assert_passes("-m", "packcall", "java", release / "Program.java", release, "0", folder=tmp_path)


def test_the_python_program_runs(release, tmp_path):
    assert_passes(release / "program.py", folder=tmp_path)


def test_the_files_load_with_all_their_content(release, tmp_path):
    assert_passes(release / "read.py", folder=tmp_path)
