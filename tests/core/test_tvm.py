"""One registry with TVM's: C++ and Java call each other, in every host."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from packcall import Module
from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
EXPECTED = ["[2.0, 3.0]", "42", "2 3", "hi!", "same exception: true", "TypeError true"]
# Null checks raise SIGSEGV only in compiled code, and C2 soon stops relying on that.
FAULTING = "-XX:TieredStopAtLevel=1"
PYTHON_HOST = f"""
import sys, jpype, packcall
packcall.start_jvm(sys.argv[1], ["{FAULTING}"])
jpype.JClass("Compiled").run(sys.argv[2])
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    ffi = Path(find_spec("tvm_ffi").origin).parent
    compile_library = [
        *("c++", "-std=c++17", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror"),
        *("-isystem", ffi / "include", HERE / "kernels.cpp", f"-L{ffi / 'lib'}", "-ltvm_ffi"),
        *("-o", folder / "kernels.so"),
    ]
    subprocess.run(compile_library, check=True, timeout=300)
    javac = [find_java().home / "bin/javac", "-Xlint:all", "-Werror", "-cp", jar_path()]
    subprocess.run([*javac, "-d", folder, HERE / "Compiled.java"], check=True, timeout=300)
    return folder


@pytest.mark.parametrize("host", ["java", "workers", "python"])
def test_cpp_and_java_call_each_other_while_java_is_busy(built, host):
    java = ["-m", "packcall", "java", FAULTING, "-cp", built, "Compiled", built / "kernels.so"]
    arguments = {
        "java": java,
        "workers": [*java, "workers"],
        "python": ["-c", PYTHON_HOST, built, built / "kernels.so"],
    }
    done = subprocess.run(
        [sys.executable, *arguments[host]], capture_output=True, text=True, timeout=300, cwd=built
    )
    assert (done.returncode, done.stdout.splitlines()) == (0, EXPECTED), done.stderr


def test_a_missing_library_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.so"):
        Module.load(tmp_path / "absent.so")
