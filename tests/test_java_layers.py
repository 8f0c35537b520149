"""The direction of dependencies among Java's packages, as jdeps finds it in the jar."""

import re
import subprocess
from collections import Counter
from pathlib import Path

from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path

SOURCES = Path(__file__).parents[1] / "java/core/src/main/java/org/packcall"

# These use each other, as the codec makes the API's objects.
RING = {"api", "core", "tensor", "convert", "table", "bind"}
LOWEST = {"wire", "util"}
# What each part may use, besides itself and the exceptions.
BENEATH = {
    "Startup": {"embed", "gateway", "pool", "pool.local", "carrier", "env", *RING, *LOWEST},
    "embed": {"env", *RING, *LOWEST},
    "gateway": {"pool.local", "carrier", *RING, *LOWEST},
    "pool": {"carrier", *RING, *LOWEST},
    "pool.local": {"carrier", "env", *RING, *LOWEST},
    "carrier": {*RING, *LOWEST},
    **{name: {*RING, *LOWEST} for name in RING},
    "env": LOWEST,
    "wire": {"util"},
    "util": set(),
    "exceptions": {*RING, *LOWEST},
}
ONLY_UPWARD_EDGE = ("Python$Builder", "Startup")
OF_THE_SYSTEM = re.compile(r'"/(proc|dev|tmp)\b|"os\.name"|\.(so|dll|dylib)\b|Posix|"SIG[A-Z]+')


def part(name):
    package, _, simple = name.partition("$")[0].rpartition(".")
    if simple == "Failures" or simple.endswith("Exception"):
        return "exceptions"
    if package in ("", "internal"):
        return "Startup" if simple in ("Startup", "Gateway") else "api"
    return package.removeprefix("internal.")


def test_packages_depend_one_way():
    command = [find_java().home / "bin/jdeps", "-verbose:class", "-filter:none", jar_path()]
    report = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    edges = re.findall(r"org\.packcall\.(\S+) +-> org\.packcall\.(\S+)", report)
    assert {part(user) for user, _ in edges} == set(BENEATH)
    upward = [
        (user, used)
        for user, used in edges
        if part(used) not in {part(user), "exceptions", *BENEATH[part(user)]}
    ]
    rule = "a class may use only the parts beneath its own in docs/architecture.md's code map"
    assert upward == [ONLY_UPWARD_EDGE], f"{rule}; these (user, used) do not: {upward}"


def files_with(pattern):
    return {
        file.relative_to(SOURCES).as_posix()
        for file in SOURCES.rglob("*.java")
        if re.search(pattern, file.read_text("utf-8"))
    }


def test_one_class_has_the_native_methods():
    assert files_with(r"\bnative [\w\[\]]+ \w+\(") == {"internal/embed/Native.java"}


def test_one_class_knows_the_operating_system():
    assert files_with(OF_THE_SYSTEM) == {"internal/util/Platform.java"}


def test_no_package_has_over_fifty_files():
    assert max(Counter(file.parent for file in SOURCES.rglob("*.java")).values()) <= 50
