"""Finds the JDK that the user means: JAVA_HOME, else `java` on PATH, else any that JPype knows."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from packcall._platform import JVM_LIBRARIES, PROGRAM_SUFFIX

_OLDEST = 17


@dataclass(frozen=True)
class Jdk:
    home: Path
    library: Path
    version: int | None

    @property
    def java(self) -> Path:
        return self.home / "bin" / f"java{PROGRAM_SUFFIX}"


def find_java(home: str | None = None) -> Jdk:
    """Raises RuntimeError, with what was tried, if there is no usable JVM."""
    if chosen := home or os.environ.get("JAVA_HOME"):
        tried = [f"JAVA_HOME={chosen}"]
        found = _inspect(Path(chosen))
    else:
        launcher = shutil.which("java")
        tried = ["JAVA_HOME (not set)", f"java on PATH ({launcher or 'none'})", "the usual folders"]
        found = _behind_launcher(launcher) if launcher else _known_to_jpype()
    if found is None or (found.version or _OLDEST) < _OLDEST:
        problem = f"{found.home} is Java {found.version}" if found else "no JVM was found"
        raise RuntimeError(
            f"{problem}; tried {', '.join(tried)}. Install a JDK, version {_OLDEST} or later "
            "(Debian: apt install default-jdk-headless), and set JAVA_HOME to its folder."
        )
    return found


def _inspect(home: Path) -> Jdk | None:
    library = next((home / name for name in JVM_LIBRARIES if (home / name).is_file()), None)
    if library is None:
        return None
    release = home / "release"
    text = release.read_text(errors="replace") if release.is_file() else ""
    version = re.search(r'JAVA_VERSION="(\d+)', text)
    return Jdk(home, library, int(version[1]) if version else None)


def _behind_launcher(launcher: str) -> Jdk | None:
    if found := _inspect(Path(launcher).resolve().parent.parent):
        return found
    # A version manager's shim: ask the JVM where it lives.
    command = [launcher, "-XshowSettings:properties", "-version"]
    try:
        settings = subprocess.run(command, capture_output=True, text=True, timeout=60).stderr
    except (OSError, subprocess.TimeoutExpired):
        return None
    home = re.search(r"java\.home = (.*)", settings)
    return _inspect(Path(home[1])) if home else None


def _known_to_jpype() -> Jdk | None:
    import jpype

    try:
        return _inspect(Path(jpype.getDefaultJVMPath()).parents[2])
    except (ValueError, OSError):
        return None
