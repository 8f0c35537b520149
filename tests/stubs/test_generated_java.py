"""Generated interfaces compile without a warning, and call the modules that they describe."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path

SAMPLES = Path(__file__).with_name("samples")
# Large, and written with no thought of Java.
LIBRARIES = ["argparse", "asyncio", "math", "numpy", "pathlib", "pydantic", "pytest", "typing"]


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def packcall(*arguments):
    return run(sys.executable, "-B", "-m", "packcall", *arguments)


def javac(folder, *more_sources):
    checks = ["-Xlint:all", "-Xdoclint:all,-missing", "-Werror", "-encoding", "UTF-8"]
    assert all(file.read_bytes().isascii() for file in folder.rglob("*.java"))
    sources = [*folder.rglob("*.java"), *more_sources]
    run(find_java().home / "bin/javac", *checks, "-cp", jar_path(), "-d", folder, *sources)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stubs")
    for module in ("shop", "awkward"):
        packcall("stubs", module, "--path", SAMPLES, "--package", "com.acme", "-o", folder)
    javac(folder, SAMPLES / "UseStubs.java")
    return folder


@pytest.mark.parametrize("workers", [0, 1])
def test_every_method_gives_pythons_result(classes, workers):
    class_path = os.pathsep.join([str(classes), jar_path()])
    assert packcall("java", "-cp", class_path, "UseStubs", SAMPLES, workers) == "done\n"


def test_docstrings_become_javadoc(classes):
    source = (classes / "com/acme/Shop.java").read_text()
    assert "/**\n * Prices and orders.\n *\n * <p>Amounts are in euros.\n */\n" in source
    assert "   * <pre>\n   * Args:\n   *     tax: a part of the price\n   * </pre>\n" in source
    assert "  /** One line of an order. */\n  record Item(" in source
    assert "*/\n  record Order(" not in source  # Python made that docstring up
    assert '@TypeKey("shop.Discount")\n  record Discount(long percent) {}' in source
    assert "hidden" not in source
    assert " join(" not in source


@pytest.mark.slow
def test_real_libraries_compile(tmp_path):
    for module in LIBRARIES:
        packcall("stubs", module, "--package", "libraries", "-o", tmp_path)
    javac(tmp_path)
    compiled = {file.stem.lower() for file in tmp_path.rglob("*.class")}
    assert compiled >= set(LIBRARIES)
