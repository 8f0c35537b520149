"""The contenders: what each needs installed, and the command that starts its JVM."""

import os
import runpy
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from harness import install
from harness.install import Unavailable
from harness.paths import BENCHMARKS, ROOT

VERSIONS = {
    "JMH": "1.37",
    "Jep": "4.3.2",
    "PemJa": "0.6.0",  # the newest release whose jar is on Maven Central
    "jpy": "2.2.0",
    "Py4J": "0.10.9.9",
    "uvicorn": "0.58.0",
    "orjson": "3.13.0",
    "Jackson": "2.23.0",
}

_SOURCES = BENCHMARKS / "java" / "bench"
_MODULES = BENCHMARKS / "python"


@dataclass(frozen=True)
class Subject:
    """An installed contender."""

    bridge: str
    libraries: list[Path]
    properties: dict[str, object] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    python_host: Path | None = None
    jdk: Path | None = None

    def command(self, main_class: str, *arguments: str, sampling: bool) -> list[str]:
        """Gives the command that runs a main class. Only `sampling` loads JMH and Jackson."""
        libraries = [_harness(), *self.libraries]
        properties = {
            "bench.bridge": f"bench.{self.bridge}",
            "bench.python": sys.executable,
            "bench.modules": _MODULES,
            **self.properties,
        }
        flags = [f"-D{name}={value}" for name, value in properties.items()]
        if sampling:
            libraries += _harness_jars()
            # JMH gives its own forks these hints, which keep its loop and its sink honest.
            flags += [
                "-Djmh.ignoreLock=true",
                "-Djmh.blackhole.autoDetect=false",
                "-XX:+UnlockDiagnosticVMOptions",
                f"-XX:CompileCommandFile={_harness() / 'META-INF' / 'CompilerHints'}",
            ]
        program = str(self.jdk / "bin/java") if self.jdk else java()
        host = [sys.executable, str(self.python_host)] if self.python_host else [program]
        flags.append(f"-Djava.class.path={install.class_path(libraries)}")
        return [*host, *flags, f"bench.{main_class}", *arguments]


def java() -> str:
    """Gives the `java` program."""
    return str(install.java_home() / "bin" / "java")


def empty_java() -> list[str]:
    """Gives the command of a Java program that does nothing."""
    return [java(), "-cp", str(_harness()), "bench.FirstCall", "nothing"]


def harness_libraries() -> list[Path]:
    """Gives the classes and jars that every sampling JVM has."""
    return [_harness(), *_harness_jars()]


@cache
def _harness_jars() -> list[Path]:
    return install.jars(
        "harness-jars",
        f"org.openjdk.jmh:jmh-generator-annprocess:{VERSIONS['JMH']}",
        f"com.fasterxml.jackson.core:jackson-databind:{VERSIONS['Jackson']}",
    )


@cache
def _harness() -> Path:
    sources = [path for path in sorted(_SOURCES.glob("*.java")) if not path.match("?*Bridge.java")]
    processor = ["-processor", "org.openjdk.jmh.generators.BenchmarkProcessor"]
    return install.classes("harness", sources, _harness_jars(), *processor)


def _with_bridge(bridge: str, *libraries: Path) -> list[Path]:
    """Each bridge is compiled alone, so that a missing peer stops no other."""
    source = _SOURCES / f"{bridge}.java"
    return [install.classes(bridge, [source], [_harness(), *libraries], "-proc:none"), *libraries]


def _python_path(*folders: Path) -> dict[str, str]:
    orjson = install.packages("orjson", f"orjson=={VERSIONS['orjson']}")
    return {
        "PYTHONPATH": install.class_path([_MODULES, orjson, *folders]),
        "JAVA_HOME": str(install.java_home()),
    }


def _embedding(*folders: Path) -> dict[str, str]:
    """What a bridge that loads libpython itself needs in order to find this environment."""
    libraries = [str(install.libpython().parent), os.environ.get("LD_LIBRARY_PATH", "")]
    return {
        **_python_path(*folders, Path(sysconfig.get_path("platlib"))),
        "PYTHONHOME": sys.base_prefix,
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
    }


def _packcall(workers: int) -> Subject:
    asked = subprocess.run(
        [sys.executable, "-m", "packcall", "classpath"], stdout=subprocess.PIPE, text=True
    )
    if asked.returncode:
        raise Unavailable("packcall is not installed in this environment")
    libraries = map(Path, asked.stdout.strip().split(os.pathsep))
    bridge = "PackcallBridge"
    return Subject(bridge, _with_bridge(bridge, *libraries), {"bench.workers": workers})


def _floor() -> Subject:
    properties: dict[str, object] = {"java.library.path": install.floor_library()}
    return Subject("FloorBridge", _with_bridge("FloorBridge"), properties, _embedding())


def _jep() -> Subject:
    site = install.packages("jep", f"jep=={VERSIONS['Jep']}")
    libraries = _with_bridge("JepBridge", *site.glob("jep/*.jar"))
    return Subject("JepBridge", libraries, {"java.library.path": site / "jep"}, _embedding(site))


def _pemja() -> Subject:
    site = install.packages("pemja", f"pemja=={VERSIONS['PemJa']}")
    jars = install.jars("pemja-jars", f"com.alibaba:pemja:{VERSIONS['PemJa']}")
    return Subject("PemJaBridge", _with_bridge("PemJaBridge", *jars), {}, _embedding(site))


def _jpy() -> Subject:
    site = install.packages("jpy", f"jpy=={VERSIONS['jpy']}")
    libraries = _with_bridge("JpyBridge", install.sdist_classes("jpy", VERSIONS["jpy"]))
    properties: dict[str, object] = {
        "jpy.pythonLib": install.libpython(),
        "jpy.jpyLib": next(site.glob("jpy.*.so")),
        "jpy.jdlLib": next(site.glob("jdl.*.so")),
    }
    return Subject("JpyBridge", libraries, properties, _embedding(site))


def _jpype() -> Subject:
    host = _MODULES / "jpype_host.py"
    return Subject("JPypeBridge", _with_bridge("JPypeBridge"), {}, _python_path(), host)


def _py4j() -> Subject:
    site = install.packages("py4j", f"py4j=={VERSIONS['Py4J']}")
    libraries = _with_bridge("Py4JBridge", *site.glob("share/py4j/*.jar"))
    return Subject("Py4JBridge", libraries, {}, _python_path(site))


def _http() -> Subject:
    site = install.packages(
        "uvicorn", f"uvicorn=={VERSIONS['uvicorn']}", "uvloop==0.24.0", "httptools==0.9.0"
    )
    properties: dict[str, object] = {"http.maxConnections": 16}
    return Subject("HttpBridge", _with_bridge("HttpBridge"), properties, _python_path(site))


def _socket() -> Subject:
    return Subject("SocketBridge", _with_bridge("SocketBridge"), {}, _python_path())


def _on_newest_jdk(subject: str) -> Subject:
    newest = runpy.run_path(str(ROOT / "tests/matrix/installed_runtimes.py"))["jdks"]()[-1]
    if newest.version < 21:
        raise Unavailable("no JDK with virtual threads is installed")
    return replace(_INSTALLERS[subject](), jdk=newest.home)


_INSTALLERS: dict[str, Callable[[], Subject]] = {
    "packcall": partial(_packcall, 0),
    "packcall-1-worker": partial(_packcall, 1),
    "packcall-2-workers": partial(_packcall, 2),
    "floor": _floor,
    "jep": _jep,
    "pemja": _pemja,
    "jpy": _jpy,
    "jpype": _jpype,
    "py4j": _py4j,
    "http": _http,
    "socket": _socket,
    **{
        f"{name}-newest-jdk": partial(_on_newest_jdk, name) for name in ("packcall", "py4j", "http")
    },
}


def family(subject: str) -> str:
    """Gives the name by which --subjects knows a contender: all our hosts are "packcall"."""
    return subject.partition("-")[0]


FAMILIES = tuple(dict.fromkeys(map(family, _INSTALLERS)))


@cache
def prepare(subject: str) -> Subject | Unavailable:
    """Installs a contender, or tells why that is not possible."""
    try:
        return _INSTALLERS[subject]()
    except Unavailable as reason:
        return reason
