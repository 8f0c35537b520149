"""Builds a Gradle or Maven project, and asks it for its test class path."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from packcall import _platform

_TIME_LIMIT_SECONDS = 1800
_LINES_SHOWN = 40

_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")

# Every Java project at or under the folder adds a task. Depending on the class path builds it.
_GRADLE_INIT_SCRIPT = """
def answers = new File(gradle.startParameter.projectProperties.packcallAnswers)
allprojects { project ->
    project.plugins.withId('java') {
        def entries = project.sourceSets.test.runtimeClasspath
        def answer = new File(answers, project.path.replace(':', '-') + '.classpath')
        project.tasks.register('packcallClasspath') { task ->
            task.dependsOn(entries)
            task.doLast { answer.setText(entries.asPath, 'UTF-8') }
        }
    }
}
"""

# Relative, so that each module of a build writes its own.
_MAVEN_ANSWER = "target/packcall.classpath"


def class_path_of(project: Path) -> list[str]:
    """`project` is a folder, or the build file in it."""
    if not project.exists():
        raise FileNotFoundError(f"the Java project {project} does not exist; correct the path")
    names = [project.name] if project.is_file() else os.listdir(project)
    folder = project.parent if project.is_file() else project
    build_file = next((name for name in (*_GRADLE_FILES, "pom.xml") if name in names), None)
    if build_file is None:
        raise ValueError(
            f"{project} is not a Gradle or Maven project; give the folder that holds "
            "build.gradle, build.gradle.kts or pom.xml"
        )
    with open(folder / build_file, "rb") as file:
        _platform.lock(file)  # two builds in one folder would spoil each other's output
        entries = _ask_maven(folder) if build_file == "pom.xml" else _ask_gradle(folder)
    # Both tools also list output folders for which there were no sources.
    return [entry for entry in dict.fromkeys(entries) if os.path.exists(entry)]


def _ask_gradle(folder: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch, "packcall.gradle")
        script.write_text(_GRADLE_INIT_SCRIPT, encoding="utf-8")
        options = ["--quiet", "--init-script", str(script), f"-PpackcallAnswers={scratch}"]
        _build("gradle", folder, *options, "packcallClasspath")
        return [
            entry
            for file in sorted(Path(scratch).glob("*.classpath"))
            for entry in read_entries(file)
        ]


def _ask_maven(folder: Path) -> list[str]:
    for stale in folder.rglob(_MAVEN_ANSWER):
        stale.unlink()
    options = ["--quiet", "--batch-mode", f"-Dmdep.outputFile={_MAVEN_ANSWER}"]
    _build("mvn", folder, *options, "test-compile", "dependency:build-classpath")
    entries = []
    for answer in sorted(folder.rglob(_MAVEN_ANSWER)):
        entries += [str(answer.with_name(name)) for name in ("test-classes", "classes")]
        entries += read_entries(answer)
    return entries


def read_entries(answer: Path) -> list[str]:
    return answer.read_text(encoding="utf-8").strip().split(os.pathsep)


def _build(tool: str, folder: Path, *arguments: str) -> None:
    failure = f"could not build {folder}; fix this and run again"
    run([*_tool(tool, folder), *arguments], folder, failure)


def _tool(name: str, folder: Path) -> list[str]:
    """The project's wrapper script, which a subproject has in a folder above; else from PATH."""
    for parent in (folder, *folder.parents):
        wrappers = (parent / f"{name}w{suffix}" for suffix in _platform.WRAPPER_SUFFIXES)
        if wrapper := next(filter(Path.is_file, wrappers), None):
            return [str(wrapper)] if os.access(wrapper, os.X_OK) else ["sh", str(wrapper)]
        if (parent / ".git").exists():
            break
    if found := shutil.which(name):
        return [found]
    raise RuntimeError(
        f"{folder} has no {name}w, and {name} is not on PATH; install it, or list the built "
        "classes and jars on the class path"
    )


def run(command: list[str], folder: Path, failure: str) -> None:
    """Raises RuntimeError with the tool's name, `failure` and the end of its output."""
    name = os.path.basename(command[command[0] == "sh"])
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=_TIME_LIMIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RuntimeError(f"{name} did not finish in {folder}; try it there: {error}") from error
    if done.returncode != 0:
        tail = "\n".join(done.stdout.strip().splitlines()[-_LINES_SHOWN:])
        raise RuntimeError(f"{name} {failure}:\n{tail}")
