"""`packcall java ARGS`."""

from __future__ import annotations

import argparse
import os
import sys

from packcall import _platform
from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path, own_cxx_runtime, with_jar_on_module_path

SUMMARY = "run java with packcall's jar, wired to this interpreter"

_CLASS_PATH_FLAGS = ("-cp", "-classpath", "--class-path")
_MODULE_PATH_FLAGS = ("-p", "--module-path")
_FLAGS_WITH_VALUE = (
    *_CLASS_PATH_FLAGS,
    *_MODULE_PATH_FLAGS,
    *("--upgrade-module-path", "--add-modules", "--limit-modules"),
    *("--add-opens", "--add-exports", "--add-reads", "--patch-module", "--source"),
    "--enable-native-access",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="as for java")


def command_line(arguments: list[str]) -> list[str]:
    """The user's options come after ours, so they win; their paths gain the jar."""
    class_path = os.environ.get("CLASSPATH") or "."
    options, rest = [], list(arguments)
    while rest and rest[0].startswith("-") and rest[0] not in ("-jar", "-m", "--module"):
        flag = rest.pop(0)
        if flag.startswith(("--class-path=", "--module-path=")):
            flag, _, attached = flag.partition("=")
            rest.insert(0, attached)
        value = [rest.pop(0)] if flag in _FLAGS_WITH_VALUE and rest else []
        if flag in _CLASS_PATH_FLAGS and value:
            class_path = value[0]
        elif flag in _MODULE_PATH_FLAGS and value:
            options.append(f"--module-path={value[0]}")
        else:
            options += [flag, *value]
    if rest[:1] == ["-jar"] and len(rest) > 1 and (main_class := _main_class(rest[1])):
        class_path, rest = rest[1], [main_class, *rest[2:]]  # -jar would ignore the class path
    return [
        str(find_java().java),
        "-Xss8m",
        "--enable-native-access=ALL-UNNAMED",
        f"-Dpackcall.python={sys.executable}",
        *("-cp", class_path + os.pathsep + jar_path()),
        *with_jar_on_module_path(options),
        *rest,
    ]


def _main_class(jar: str) -> str | None:
    """None for a jar that brings packcall along, or that java should report on itself."""
    import re
    import zipfile

    try:
        with zipfile.ZipFile(jar) as archive:
            if any(
                re.search(r"^org/packcall/Python|/packcall[^/]*\.jar$", n)
                for n in archive.namelist()
            ):
                return None
            manifest = archive.read("META-INF/MANIFEST.MF").decode()
    except (OSError, KeyError, zipfile.BadZipFile):
        return None
    found = re.search(r"^Main-Class: *(\S+)", re.sub(r"\r?\n ", "", manifest), re.MULTILINE)
    return found[1] if found else None


def environment() -> dict[str, str]:
    variables = dict(os.environ)
    # Debian's JVM loads the system's C++ runtime, which is too old for conda's packages.
    if (runtime := own_cxx_runtime()) and " " not in runtime:
        variables["LD_PRELOAD"] = " ".join(filter(None, [runtime, variables.get("LD_PRELOAD")]))
    return variables


def run(args: argparse.Namespace) -> int:
    try:
        command = command_line(args.arguments)
    except RuntimeError as error:
        print(f"packcall java: {error}", file=sys.stderr)
        return 1
    _platform.become(command, environment())
