"""Has Maven fetch artifacts with their dependencies, and remembers where it put them."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from packcall import _platform
from packcall._hosts import projects

# The groups are named as a pom's elements. None admits markup, a ${property} or a path.
_NAME = r"\w[\w.+-]*"
_COORDINATES = re.compile(
    rf"(?P<groupId>{_NAME}):(?P<artifactId>{_NAME}):(?P<version>{_NAME}|[\[(][\w.+,\[\]()-]+)"
    rf"(:(?P<classifier>{_NAME}))?(@(?P<type>{_NAME}))?",
    re.ASCII,
)
# Versions that may mean another jar tomorrow.
_CHANGING = re.compile(r"-SNAPSHOT|:[\[(]|:(LATEST|RELEASE)\b")

_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>org.packcall</groupId><artifactId>class-path</artifactId><version>0</version>
  <packaging>pom</packaging>
  <dependencies>{}</dependencies>
</project>
"""


def jars_of(coordinates: list[str]) -> list[str]:
    """Maven runs only if these were never fetched, may have changed, or have lost a jar."""
    if not coordinates:
        return []
    pom = _pom(coordinates)
    record = _cache() / f"{hashlib.sha256(pom.encode()).hexdigest()[:32]}.json"
    if jars := _recorded(record):
        return jars
    try:
        record.parent.mkdir(parents=True, exist_ok=True)
        # One lock for all coordinates: Maven does not guard its repository against another Maven.
        with open(record.with_name("lock"), "ab") as lock:
            _platform.lock(lock)
            return _recorded(record) or _fetch(coordinates, pom, record)
    except OSError as error:
        raise RuntimeError(
            f"cannot keep Maven's answer in {record.parent}: {error}; set PACKCALL_CACHE to a "
            "folder that can be written"
        ) from error


def _pom(coordinates: list[str]) -> str:
    dependencies: dict[tuple[str, ...], re.Match[str]] = {}
    for text in coordinates:
        if not (isinstance(text, str) and (found := _COORDINATES.fullmatch(text))):
            raise ValueError(
                f"{text!r} is not Maven coordinates; write group:artifact:version, as in "
                "'com.h2database:h2:2.3.232', and then :classifier or @type if need be"
            )
        artifact = found.group("groupId", "artifactId", "classifier", "type")
        if (other := dependencies.setdefault(artifact, found)[0]) != text:
            raise ValueError(f"{other} and {text} are versions of one artifact; give only one")
    return _POM.format("".join(map(_dependency, dependencies.values())))


def _dependency(found: re.Match[str]) -> str:
    elements = (f"<{name}>{text}</{name}>" for name, text in found.groupdict().items() if text)
    return f"<dependency>{''.join(elements)}</dependency>"


def _cache() -> Path:
    """Inside the folder that Cache.java chooses."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("PACKCALL_CACHE") or Path(caches, "packcall"), "maven").absolute()


def _recorded(record: Path) -> list[str]:
    try:
        jars = list(json.loads(record.read_bytes()))
        return jars if all(map(os.path.isfile, jars)) else []
    except (OSError, ValueError, TypeError):
        return []


def _fetch(coordinates: list[str], pom: str, record: Path) -> list[str]:
    wanted = ", ".join(coordinates)
    if (mvn := shutil.which("mvn")) is None:
        raise RuntimeError(
            f"fetching {wanted} needs Maven, and mvn is not on PATH; install it (Debian: apt "
            "install maven), or put the jars on the class path"
        )
    with tempfile.TemporaryDirectory(dir=record.parent) as scratch:
        folder, answer = Path(scratch), Path(scratch, "answer")
        (folder / "pom.xml").write_text(pom, encoding="utf-8")
        (folder / ".mvn").mkdir()  # or mvn takes the options of a project in some folder above
        options = ["--quiet", "--batch-mode", "-DincludeScope=runtime", "-Dmdep.outputFile=answer"]
        failure = f"could not fetch {wanted}; check the coordinates, the network and settings.xml"
        projects.run([os.path.abspath(mvn), *options, _GOAL], folder, failure)
        jars = [jar for jar in projects.read_entries(answer) if jar and not jar.endswith(".pom")]
        if not any(map(_CHANGING.search, [*coordinates, *(Path(jar).parent.name for jar in jars)])):
            answer.write_text(json.dumps(jars), encoding="utf-8")
            answer.replace(record)  # at once, as readers take no lock
    return jars
