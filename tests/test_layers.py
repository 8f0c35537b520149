"""The direction of Python's imports and of C++'s includes."""

import re
from pathlib import Path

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
PORTABLE_HEADER = re.compile(r"\w+|jni\.h|jvmti\.h|structmember\.h|numpy/.*")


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
