"""Measures Java's coverage with JaCoCo, in every JVM of a run, and writes one report."""

from __future__ import annotations

import contextlib
import csv
import re
import shutil
from pathlib import Path
from typing import Any

import pytest

from packcall._hosts import projects
from packcall._hosts.class_path import resolve
from packcall._hosts.embedded import jpype_bridge
from packcall._hosts.embedded.find_java import find_java

_VERSION = "0.8.14"
_TOOLS = {"agent": "runtime", "cli": "nodeps"}  # with their classifiers
_NOT_MEASURED = "org.packcall.*:org.jpype.*:com.sun.tools.*:com.sun.source.*:jdk.*"
_TEST_CLASSES = re.compile(r"/(test-classes|classes/\w+/test)$")

# Every process appends to these two.
_DATA, _ENTRIES = "jacoco.exec", "jacoco.classpath"


def _tool(name: str) -> str:
    maven = [f"org.jacoco:org.jacoco.{tool}:{_VERSION}:{kind}" for tool, kind in _TOOLS.items()]
    return next(jar for jar in resolve(maven=maven) if jar.endswith(f"-{_TOOLS[name]}.jar"))


def agent_option(folder: Path) -> str:
    return f"-javaagent:{_tool('agent')}=destfile={folder / _DATA},excludes={_NOT_MEASURED}"


def report_on(folder: Path, listed: list[str], built: list[str]) -> None:
    """Notes the user's own code: the folders of classes, or else the jars that were listed."""
    folders = [
        entry
        for entry in [*listed, *built]
        if not _TEST_CLASSES.search(entry) and any(Path(entry).rglob("*.class"))
    ]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / _ENTRIES, "a", encoding="utf-8") as file:
        file.write("".join(f"{entry}\n" for entry in folders or listed))


def _sources_of(entry: str) -> list[Path]:
    """Where Maven, Gradle or a plain javac would have found them."""
    places = [Path(entry), *Path(entry).parents][:5]
    module = next((place for place in places if (place / "src").is_dir()), places[0])
    return [places[0], module / "src", *sorted(module.glob("src/main/*"))]


class Coverage:
    """A pytest plugin."""

    def __init__(self, folder: Path, is_worker: bool) -> None:
        self._folder, self._is_worker = folder, is_worker
        self._summary = ""
        for name in () if is_worker else (_DATA, _ENTRIES):
            (folder / name).unlink(missing_ok=True)

    @pytest.hookimpl(trylast=True)  # after the fixtures have stopped their JVMs
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if jpype_bridge.is_in_use():
            import jpype

            with contextlib.suppress(TypeError):  # this JVM has no agent
                jpype.JClass("org.jacoco.agent.rt.RT").getAgent().dump(True)
        if not self._is_worker:
            try:
                self._summary = self._report()
            except (OSError, RuntimeError) as error:
                self._summary = f"no report: {error}"
                session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.write_line(f"Java coverage: {self._summary}")

    def _report(self) -> str:
        folder, html = self._folder, self._folder / "jacoco-html"
        if not (folder / _DATA).exists():
            return "no report, as no fixture started a JVM"
        entries = dict.fromkeys((folder / _ENTRIES).read_text(encoding="utf-8").splitlines())
        if not entries:
            raise RuntimeError("there are no classes; set packcall_project or packcall_classpath")
        shutil.rmtree(html, ignore_errors=True)
        command = [find_java().java, "-jar", _tool("cli"), "report", _DATA, "--html", html]
        command += ["--xml", "jacoco.xml", "--csv", "jacoco.csv"]
        for entry in entries:
            command += ["--classfiles", entry]
            command += [word for path in _sources_of(entry) for word in ("--sourcefiles", path)]
        failure = f"could not write JaCoCo's report; the data is in {folder / _DATA}"
        projects.run(list(map(str, command)), folder, failure)
        with open(folder / "jacoco.csv", encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        hit, missed = (sum(int(row[f"LINE_{k}"]) for row in rows) for k in ("COVERED", "MISSED"))
        return f"{hit} of {hit + missed} lines; see {html / 'index.html'}"
