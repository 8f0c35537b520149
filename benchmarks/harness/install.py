"""Fetches and compiles things under benchmarks/build, each once. The environment is not changed."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from harness.paths import BENCHMARKS, BUILD, ROOT


class Unavailable(Exception):
    """Something could not be installed or built. The message is fit for the published table."""


@cache
def java_home() -> Path:
    """Gives the JDK that every contender is built with and runs on."""
    if home := os.environ.get("JAVA_HOME"):
        return Path(home)
    if javac := shutil.which("javac"):
        return Path(javac).resolve().parent.parent
    raise SystemExit("The benchmarks need a JDK: put javac on PATH, or set JAVA_HOME.")


def class_path(entries: Iterable[Path]) -> str:
    """Joins folders and jars as Java and Python both want them."""
    return os.pathsep.join(map(str, entries))


def _run(failure: str, *command: str | Path) -> None:
    environment = {**os.environ, "JAVA_HOME": str(java_home())}
    try:
        subprocess.run(command, env=environment, stdout=sys.stderr, check=True, timeout=900)
    except (OSError, subprocess.SubprocessError) as error:
        raise Unavailable(failure) from error


def _once(name: str, inputs: Iterable[str | Path], make: Callable[[Path], None]) -> Path:
    """Has `make` fill a folder, unless it already did so from the same inputs."""
    folder = BUILD / "peers" / name
    digest = hashlib.sha256(f"{sys.version} {java_home()}".encode())
    for part in inputs:
        digest.update(part.read_bytes() if isinstance(part, Path) else part.encode())
    stamp = folder / ".inputs"
    if not stamp.exists() or stamp.read_text() != digest.hexdigest():
        print(f"Preparing {name}", file=sys.stderr, flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        stamp.write_text(digest.hexdigest())
    return folder


def _pip(failure: str, command: str, *arguments: str | Path) -> None:
    _run(failure, sys.executable, "-m", "pip", command, "--quiet", *arguments)


def packages(name: str, *requirements: str) -> Path:
    """Installs Python packages into a folder of their own, and gives the folder."""
    failure = f"pip could not install {requirements[0]}"
    return _once(
        name, requirements, lambda folder: _pip(failure, "install", "-t", folder, *requirements)
    )


def jars(name: str, *coordinates: str) -> list[Path]:
    """Fetches Maven artifacts with their dependencies."""

    def fetch(folder: Path) -> None:
        options = [f"-Pcoordinates={','.join(coordinates)}", f"-Pinto={folder}"]
        gradle = ROOT / "tools" / "gradle"
        failure = f"Gradle could not fetch {coordinates[0]}"
        _run(failure, gradle, "--quiet", "-p", BENCHMARKS / "jars", *options, "fetch")

    return sorted(_once(name, coordinates, fetch).glob("*.jar"))


def _javac(failure: str, folder: Path, *arguments: str | Path) -> None:
    _run(failure, java_home() / "bin" / "javac", "-encoding", "UTF-8", "-d", folder, *arguments)


def sdist_classes(project: str, version: str) -> Path:
    """Compiles the Java half of a Python source distribution, for want of a matching jar."""

    def build(folder: Path) -> None:
        failure = f"the Java classes of {project} {version} could not be built"
        source_only = ["--no-deps", "--no-binary", project]
        _pip(failure, "download", *source_only, "-d", folder, f"{project}=={version}")
        sources = []
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            for member in archive:
                wanted = "/src/main/java/" in member.name and member.name.endswith(".java")
                if wanted and (content := archive.extractfile(member)):
                    sources.append(folder / Path(member.name).name)
                    sources[-1].write_bytes(content.read())
        _javac(failure, folder, "-nowarn", *sources)

    return _once(f"{project}-classes", [version], build)


def classes(name: str, sources: list[Path], libraries: list[Path], *options: str) -> Path:
    """Compiles Java sources of ours, again whenever they or their libraries change."""
    stamps = [library / ".inputs" if library.is_dir() else library for library in libraries]
    arguments = ["-Xlint:all,-processing,-path", "-cp", class_path(libraries), *options]
    return _once(
        name,
        [*sources, *filter(Path.exists, stamps), *options],
        lambda folder: _javac(f"{sources[0].name} did not compile", folder, *arguments, *sources),
    )


def floor_library() -> Path:
    """Compiles native/floor.c, and gives the folder that holds it."""
    source = BENCHMARKS / "native" / "floor.c"
    headers = java_home() / "include"
    includes = [f"-I{path}" for path in (headers, headers / "linux", sysconfig.get_path("include"))]
    compiler = [os.environ.get("CC", "cc"), "-O2", "-DNDEBUG", "-Wall", "-Wextra", "-fPIC"]

    def build(folder: Path) -> None:
        output = ["-shared", "-o", str(folder / "libfloor.so")]
        _run("floor.c did not compile", *compiler, *includes, *output, source, libpython(), "-ldl")

    return _once("floor", [source], build)


def libpython() -> Path:
    """Gives this interpreter's shared library, which the embedding peers must be told of."""
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
    for folder in (sysconfig.get_config_var("LIBDIR"), Path(sys.base_prefix, "lib")):
        if (path := Path(folder, name)).exists():
            return path
    raise Unavailable(f"this Python has no {name}")
