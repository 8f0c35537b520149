"""pytest loads the plugin into every run, also one that is older than the plugin's own tests."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

TESTS = """
from packcall import Function

kept = []

def test_plain():
    pass

def test_java(java):
    assert java("a -> a[0].asLong() + 1")(1) == 2

def test_frames(java):
    java("a -> a[0].asFunction().call()")(lambda: 1 / 0)

def test_leak():
    kept.append(Function.convertFunc(print))

def test_logs_and_threads(java, caplog):
    java('System.getLogger("shop").log(System.Logger.Level.ERROR, "lost");')
    assert caplog.messages == ["lost"]
    java("var thread = new Thread(() -> { throw new Error(); }); thread.start(); thread.join();")

def test_exit(java):
    java("System.exit(0);")
"""


@pytest.mark.parametrize(
    "requirements", ["pytest==6.2.5 pluggy==0.13.1", "pytest==7.0.1", "pytest==7.4.4 pluggy==1.0.0"]
)
def test_it_works_under(project, tmp_path_factory, requirements):
    old = tmp_path_factory.mktemp("old")
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--target", old]
    subprocess.run([*install, "--python", sys.executable, *requirements.split()], check=True)
    project.write("test_sample.py", TESTS)
    # The other plugins here need a newer pytest, whose old assertion rewriter fails on new Pythons.
    environment = {"PYTHONPATH": str(old), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = ["-p", "packcall.testing.plugin", "--assert=plain"]
    output = project.python("-m", "pytest", *options, environment=environment)
    assert requirements.split()[0].replace("==", "-") in output
    assert "2 failed, 4 passed" in output and "1 error" in output, output
    assert "Java and Python frames" in output and "1 handle(s) unreleased" in output
    assert "PytestUnhandledThreadExceptionWarning" in output
    assert "FAILED test_sample.py::test_exit" in output and output.endswith("exit status 1")
