"""The plugin's flags and settings, and the JVM that they describe."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
from pathlib import Path

import pytest

from packcall import _platform
from packcall._hosts.class_path import resolve
from packcall.testing import _jacoco


def declare(parser: pytest.Parser) -> None:
    group = parser.getgroup("packcall", "Java in tests (packcall)")
    group.addoption(
        "--packcall-classpath",
        metavar="PATH",
        action="append",
        default=[],
        help="class path entries, before those of packcall_classpath",
    )
    group.addoption(
        "--packcall-jvm-option",
        metavar="OPTION",
        action="append",
        default=[],
        help="an option for the JVM, as in --packcall-jvm-option=-Xmx1g",
    )
    group.addoption(
        "--packcall-project",
        metavar="DIR",
        help="a Gradle or Maven project to build and take the test class path from",
    )
    group.addoption(
        "--packcall-jacoco",
        metavar="DIR",
        help="measure Java's coverage with JaCoCo, and write the report in this folder",
    )
    parser.addini("packcall_classpath", "folders, jars or patterns for the JVM", type="linelist")
    parser.addini("packcall_maven", "Maven coordinates for the JVM", type="args")
    parser.addini(
        "packcall_convert_strings", "JPype returns str for a String", type="bool", default=False
    )
    parser.addini("packcall_jvm_options", "options for the JVM", type="args")
    parser.addini("packcall_project", "a Gradle or Maven project that gives the class path")
    parser.addini(
        "packcall_leak_check", "fail a test that leaves handles", type="bool", default=True
    )
    parser.addini(
        "packcall_trace_handles", "record where handles are made", type="bool", default=True
    )


def jvm_options(config: pytest.Config) -> list[str]:
    """Flags come last, as the JVM takes the last of two that conflict."""
    flags = [part for flag in config.getoption("packcall_jvm_option") for part in shlex.split(flag)]
    return ["-ea", *coverage_options(config), *config.getini("packcall_jvm_options"), *flags]


def coverage_folder(config: pytest.Config) -> Path | None:
    flag = config.getoption("packcall_jacoco")
    return Path(os.path.normpath(config.invocation_params.dir / flag)) if flag else None


def coverage_options(config: pytest.Config) -> list[str]:
    """JaCoCo's agent, if it is asked for. Any JVM that has it and exits in good order before the
    session ends counts in the report."""
    folder = coverage_folder(config)
    return [_jacoco.agent_option(folder)] if folder else []


def class_path(config: pytest.Config, temporary: pytest.TempPathFactory) -> list[str]:
    """Flags are relative to where pytest was run, and settings to the file that holds them."""
    here = config.invocation_params.dir
    root = config.inipath.parent if config.inipath else config.rootpath
    entries = [
        *_expand(config.getoption("packcall_classpath"), here, "--packcall-classpath"),
        *_expand(config.getini("packcall_classpath"), root, "packcall_classpath"),
    ]
    flag, setting = config.getoption("packcall_project"), config.getini("packcall_project")
    built = []
    if flag or setting:
        project = Path(os.path.normpath(here / flag if flag else root / setting))
        if hasattr(config, "workerinput"):
            built = _build_once(project, temporary.getbasetemp().parent)
        else:
            built = resolve(project=project)
    if folder := coverage_folder(config):
        _jacoco.report_on(folder, entries, built)
    return [*entries, *built, *resolve(maven=config.getini("packcall_maven"))]


def _expand(listed: list[str], base: Path, origin: str) -> list[str]:
    entries = []
    for entry in (part.strip() for line in listed for part in line.split(os.pathsep)):
        if not entry:
            continue
        path, found = os.path.normpath(base / os.path.expanduser(entry)), []
        with contextlib.suppress(FileNotFoundError):
            found = resolve([path])
        if not found:
            raise FileNotFoundError(
                f"the class path entry {entry!r} in {origin} matches nothing at {path}; build it "
                "first, correct the entry, or set packcall_project so that pytest builds it"
            )
        entries += found
    return entries


def _build_once(project: Path, shared: Path) -> list[str]:
    """xdist's workers would otherwise each build it in turn."""
    with open(shared / "packcall-project.json", "a+", encoding="utf-8") as file:
        _platform.lock(file)
        file.seek(0)
        if saved := file.read():
            outcome: list[str] | str = json.loads(saved)
        else:
            try:
                outcome = resolve(project=project)
            except (OSError, RuntimeError, ValueError) as error:
                outcome = str(error)
            json.dump(outcome, file)
    if isinstance(outcome, str):
        raise RuntimeError(outcome)
    return outcome
