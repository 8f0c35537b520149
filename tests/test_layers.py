"""The direction of Python's imports and of C++'s includes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from packcall._services import builtins

ROOT = Path(__file__).parents[1]
NATIVE = ROOT / "native"

# What each folder of native/ may include, besides itself. module.cpp joins them all.
BENEATH = {
    "embed": {"python", "platform", "wire"},
    "worker": {"python", "platform", "wire"},
    "python": {"platform", "wire"},
    "platform": set(),
    "wire": set(),
}
PORTABLE_HEADER = re.compile(
    r"\w+|jni\.h|jvmti\.h|structmember\.h|(frameobject|opcode)\.h|numpy/.*"
)


def test_imports_point_one_way():
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_lower_layers_take_nothing_from_the_root_package():
    """Its names lead to any layer, and the linter sees no further than the package."""
    lower = ("_platform", "_core", "_convert", "_services")
    statements = {
        found
        for layer in lower
        for file in (ROOT / "python/packcall" / layer).rglob("*.py")
        for found in re.findall(
            r"^ *(import packcall\b(?!\.).*|from packcall import .*)", file.read_text("utf-8"), re.M
        )
    }
    names = {name for found in statements for name in re.findall(r"\w+", found.split("import")[1])}
    assert names == {"_native", "_platform"}


def test_built_ins_that_load_late_exist_and_point_down():
    """The linter cannot see these imports, which are written as text."""
    for name, place in builtins._LATE.items():
        assert place.startswith(("_services.", "_convert.", "_core."))
        assert callable(builtins.find(name))


@pytest.mark.parametrize(
    "script",
    [
        "assert packcall.Function.get('packcall.identity')(1) == 1",
        "assert packcall.TVMValue(len).asFunction()('ab') == 2",
        "assert packcall.TVMValue(packcall).asModule().getFunction('register')",
    ],
)
def test_higher_layers_are_joined_whichever_name_is_used_first(script):
    subprocess.run([sys.executable, "-c", f"import packcall; {script}"], check=True, timeout=120)


def includes(pattern):
    """(the file's top folder, its path, a header) for each #include that matches."""
    found = [
        (file.relative_to(NATIVE).parts[0], file.relative_to(ROOT), header)
        for file in [*NATIVE.rglob("*.cpp"), *NATIVE.rglob("*.h")]
        for header in re.findall(rf"^\s*#\s*include\s*{pattern}", file.read_text("utf-8"), re.M)
    ]
    assert found
    return found


def test_includes_point_one_way():
    upward = [
        f"{file} includes {header}"
        for folder, file, header in includes('"(.*?)"')
        if folder != "module.cpp" and header.partition("/")[0] not in {folder, *BENEATH[folder]}
    ]
    assert upward == []


def test_only_the_platform_folder_includes_system_headers():
    unportable = [
        f"{file} includes {header}"
        for folder, file, header in includes("<(.*?)>")
        if folder != "platform" and not PORTABLE_HEADER.fullmatch(header)
    ]
    assert unportable == []
