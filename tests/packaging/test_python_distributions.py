"""The wheel, the sdist and a git URL, each installed and used away from the checkout."""

import os
import re
import shutil
import sys
import tarfile
import zipfile
from email.parser import BytesParser
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import packcall


@pytest.fixture
def run_demo(sh, checkout, tmp_path):
    """Install packcall with pip into a new environment, and run the demo from an empty folder."""

    def run(source, **variables):
        demo = shutil.copytree(checkout / "examples" / "search", tmp_path / "search")
        # uv brings the dependencies only because it is quicker; pip is what installs packcall.
        dependencies = ["-r", checkout / "pyproject.toml", "--extra", "onnx"]
        python = sh.venv(tmp_path / "venv", *dependencies, "pip")
        empty = tmp_path / "empty"
        empty.mkdir()
        sh(python, "-m", "pip", "install", source, cwd=empty, **variables)
        output = sh(python, demo / "demo.py", cwd=empty, **variables)
        assert "Indexed 24 of 24" in output
        assert re.search(r"flat tyre on my bike\?\n  0\.\d\d  To patch a bicycle", output)
        assert re.search(r"median \d+\.\d ms", output)
        assert list(empty.iterdir()) == []

    return run


def test_the_wheel_runs_the_demo_with_no_compiler(run_demo, wheel, tmp_path):
    only_java = tmp_path / "path"
    only_java.mkdir()
    (only_java / "java").symlink_to(shutil.which("java"))
    run_demo(wheel, PATH=only_java, CC=None, CXX=None)


@pytest.mark.parametrize("use", ["service", "callbacks", "testing"])
def test_a_getting_started_page_can_be_followed(sh, checkout, wheel, tmp_path, use):
    """The wheel stands for the clone, which the next test compiles."""
    page = (checkout / f"docs/start-{use}.md").read_text()
    blocks = re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert blocks[-1][0] == "text"
    for language, file, text in blocks:
        if file:
            (tmp_path / file).write_text(text)
        elif language == "sh":
            commands = text.replace("/path/to/packcall", str(wheel))
            path = f"{Path(sys.executable).resolve().parent}{os.pathsep}{sh.variables['PATH']}"
            output = sh("sh", "-ec", commands, cwd=tmp_path, PATH=path)
        else:
            assert re.fullmatch(".*".join(map(re.escape, text.split("..."))), output), output


def test_onnx_embeds_alike_on_the_newest_tokenizers(sh, wheel, tmp_path):
    """transformers holds this environment's back, and users of the extra alone get the newest."""
    code = """if True:
        from packcall.models import load
        texts = ["Anna", "", "\\u6771\\u4eac \\U0001f600 a\\0b", "tea and jam " * 300]
        model = load("Xenova/all-MiniLM-L6-v2", task="embed")
        print(model(texts)[:, :4].round(4).tolist(), model(texts[3])[:4].round(4).tolist())
    """
    fresh = sh.venv(tmp_path / "venv", f"{wheel}[onnx]")
    assert sh(fresh, "-c", code).splitlines()[-1] == sh(sys.executable, "-c", code).splitlines()[-1]


def test_the_sdist_runs_the_demo(run_demo, sdist):
    run_demo(sdist)


def test_a_git_url_runs_the_demo(run_demo, checkout):
    run_demo(f"git+{checkout.as_uri()}")


def test_the_wheel_passes_auditwheel_and_bundles_no_library(sh, wheel):
    report = " ".join(sh("auditwheel", "show", wheel).split())
    verdict = re.search(r'consistent with the following platform tag: "(\w+)"', report)
    assert verdict, report
    assert verdict[1].startswith("manylinux_")
    assert verdict[1] in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        folders = {name.split("/")[0] for name in archive.namelist()}
    assert folders == {"packcall", f"packcall-{packcall.__version__}.dist-info"}


def test_the_core_depends_on_jpype_and_numpy_alone(wheel):
    with zipfile.ZipFile(wheel) as archive:
        text = archive.read(f"packcall-{packcall.__version__}.dist-info/METADATA")
    required = [
        Requirement(line) for line in BytesParser().parsebytes(text).get_all("Requires-Dist")
    ]
    assert {each.name for each in required if each.marker is None} == {"jpype1", "numpy"}
    assert "packcall" not in {each.name for each in required}


def test_the_sdist_holds_no_build_output(sdist):
    with tarfile.open(sdist) as archive:
        names = archive.getnames()
    assert any(name.endswith("/LICENSE") for name in names)
    assert [name for name in names if name.endswith((".so", ".jar", ".class", ".pyc"))] == []


def test_a_type_checker_sees_the_installed_types(sh, installed_python, tmp_path):
    (tmp_path / "user.py").write_text(
        "import packcall\n"
        "count: int = packcall.Function.require('f').call(1).asLong()\n"
        "text: str = packcall.Function.require('f').call(1).asLong()\n"
    )
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", installed_python]
    report = sh(*mypy, "user.py", cwd=tmp_path, succeeds=False)
    (error,) = [line for line in report.splitlines() if ": error:" in line]
    assert error.startswith("user.py:3:")
    assert 'expression has type "int"' in error


def test_the_command_prints_the_installed_jar(sh, installed_python):
    jar = Path(sh(installed_python.with_name("packcall"), "classpath").strip())
    assert jar.is_relative_to(installed_python.parents[1])
    with zipfile.ZipFile(jar) as archive:
        assert "org/packcall/Python.class" in archive.namelist()


@pytest.mark.parametrize(
    ("variables", "needs"),
    [
        ({"JAVA_HOME": os.devnull}, ["a JDK"]),
        ({"CXX": "no-such-compiler"}, ["a C++17 compiler"]),
        ({"JAVA_HOME": os.devnull, "CXX": "no-such-compiler"}, ["a JDK", "a C++17 compiler"]),
        ({"PYTHON": "no-such-python"}, ["Python 3.10 or later"]),
    ],
)
def test_make_demo_says_what_is_missing_before_it_installs(
    sh, checkout, tmp_path, variables, needs
):
    fresh = tmp_path / "fresh"
    sh("git", "clone", checkout, fresh)
    output = sh("make", "demo", cwd=fresh, succeeds=False, MAKEFLAGS=None, **variables)
    assert re.findall(r"^packcall needs ([^,]+),.* Install", output, re.MULTILINE) == needs
    assert not (fresh / ".venv").exists()
