"""Where this installation's parts are: what Java asks an interpreter before it loads it."""

import os
import sys

import packcall
from packcall import _native, _platform


def _beside_native(name: str) -> str:
    return os.path.join(os.path.dirname(os.path.abspath(_native.__file__)), name)


def jar_path() -> str:
    return _beside_native("packcall.jar")


def libpython() -> str:
    return next(filter(os.path.isfile, _platform.libpython_candidates()), "")


def own_cxx_runtime() -> str:
    """A conda environment's libstdc++, which its packages need in place of the system's."""
    path = os.path.join(sys.base_prefix, "lib", _platform.CXX_RUNTIME)
    is_conda = os.path.isdir(os.path.join(sys.base_prefix, "conda-meta"))
    return path if is_conda and os.path.isfile(path) else ""


def describe() -> str:
    """The fields of Installation.java, in order, between unit separators."""
    fields = [
        str(_native.PROTOCOL),
        packcall.__version__,
        sys.executable,
        sys.prefix,
        f"{sys.version_info[0]}.{sys.version_info[1]}",
        libpython(),
        own_cxx_runtime(),
        os.path.abspath(_native.__file__),
        _beside_native(f"libpackcall_launcher{_platform.LIBRARY_SUFFIX}"),
    ]
    return "\x1f".join(["", "packcall", *fields, ""])


def report(variables: dict[str, str] | None = None) -> None:
    """With the variables that this process began with, in which Java finds a wrapper's work."""
    entries = [f"{name}={value}" for name, value in (variables or {}).items()]
    sys.stdout.buffer.write(os.fsencode("\0".join([describe(), *entries])))
    sys.stdout.flush()
    os._exit(0)  # the JVM is waiting, and there is nothing to tidy


def with_jar_on_module_path(flags: list[str]) -> list[str]:
    """The JVM's options, so that modules on their path, if they give one, can require packcall."""
    paths = [flag for flag in flags if flag.startswith("--module-path=")]
    ours = ["--add-modules=org.packcall", "--enable-native-access=org.packcall"]
    return [*flags, paths[-1] + os.pathsep + jar_path(), *ours] if paths else flags
