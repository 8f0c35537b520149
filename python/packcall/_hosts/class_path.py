"""Turns paths, patterns, Maven coordinates and a project into the entries of a class path."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from packcall._hosts import artifacts, projects

ClassPath = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def resolve(
    classpath: ClassPath = (),
    maven: str | Iterable[str] = (),
    project: str | os.PathLike[str] | None = None,
) -> list[str]:
    """Absolute entries, each once: those of `classpath`, then `project`, then `maven`.

    Raises FileNotFoundError for a path that matches nothing, ValueError for bad coordinates, and
    RuntimeError if Maven or Gradle is missing or fails.
    """
    if isinstance(classpath, str | os.PathLike):
        classpath = filter(None, os.fspath(classpath).split(os.pathsep))
    entries = [found for entry in classpath for found in _expand(entry)]
    jars = artifacts.jars_of([maven] if isinstance(maven, str) else list(maven))
    built = [] if project is None else projects.class_path_of(_absolute(project))
    return list(dict.fromkeys([*entries, *built, *jars]))


def checked_options(options: str | Iterable[str]) -> list[str]:
    flags = [options] if isinstance(options, str) else list(options)
    for flag in flags:
        if not flag.startswith("-"):
            raise ValueError(
                f"the JVM option {flag!r} does not start with '-'; join a value to its option, as "
                "in '--module-path=mods'"
            )
    return flags


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _expand(entry: str | os.PathLike[str]) -> list[str]:
    path = _absolute(entry)
    # What exists is no pattern, whatever its name.
    base = next(folder for folder in (path, *path.parents) if os.path.exists(folder))
    if base == path:
        return [str(path)]
    pattern = str(path.relative_to(base))
    is_folder_of_jars = pattern == "*" and base.is_dir()  # which java takes even if it is empty
    names = (
        os.listdir(base) if is_folder_of_jars else glob.glob(pattern, root_dir=base, recursive=True)
    )
    if pattern.endswith("*"):  # as for java, it means the jars
        names = [name for name in names if name.lower().endswith(".jar")]
    if not names and not is_folder_of_jars:
        problem = "does not exist" if glob.escape(pattern) == pattern else "matches nothing"
        raise FileNotFoundError(f"the class path entry {path} {problem}; build it first")
    return [str(base / name) for name in sorted(names)]
