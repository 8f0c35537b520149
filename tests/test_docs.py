"""Every Python and Java example in the manual runs as it stands, and prints what it says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from packcall._services import builtins

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
TYPE_START = re.compile(
    r"(@\w+(\(.*\))?\s*$|(@\w+(\(.*?\))? )*(\w+ )*(class|interface|record|enum) \w)"
)
COMMENTED = re.compile(r"^ *(\S.*?) +(?:#|//) (.*)", re.MULTILINE)
VALUE = re.compile(r"""-?\d|["'\[{]|(true|false|null|none)$""", re.IGNORECASE)
# A download, or a package that the quick suite lacks.
SLOW = re.compile(r"Xenova/|maven=|\.requirements\(|(import|from) (sklearn|torch|tvm)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def java_class(name, block):
    """Imports go first, type declarations become members, and the rest is the body of run()."""
    imports, members, statements = [], [], []
    in_type, depth = False, 0
    for line in block.splitlines():
        in_type = in_type or bool(TYPE_START.match(line))
        (imports if line.startswith("import ") else members if in_type else statements).append(line)
        if in_type:
            code = re.sub(r'"(\\.|[^"\\])*"|//.*', "", line)
            depth += code.count("{") - code.count("}")
            in_type = depth > 0 or "}" not in code
    main = "public static void main(String[] arguments) throws Exception {"
    return "\n".join([*imports, f"public class {name} {{", *members, main, *statements, "}}"])


def examples():
    """A page's Python blocks are one program, and each Java block is one of its own."""
    for page in PAGES:
        programs = {f"java{n}": code for n, code in enumerate(blocks(page, "java"), 1)}
        if python := blocks(page, "python"):
            programs["python"] = "\n".join(python)
        for name, code in programs.items():
            marks = [pytest.mark.slow] if SLOW.search(code) else []
            yield pytest.param(code, name != "python", id=f"{page.name}-{name}", marks=marks)


def output_of(code, is_java, folder):
    source = folder / ("Example.java" if is_java else "page.py")
    source.write_text(java_class(source.stem, code) if is_java else code)
    launcher = ["-m", "packcall", "java", "-XX:TieredStopAtLevel=1"] if is_java else []
    command = [sys.executable, *launcher, source.name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def prints_what_it_says(code, output):
    """A comment after code is a line of output if that code prints, or if it reads as a value."""
    said = [text for line, text in COMMENTED.findall(code) if "print" in line or VALUE.match(text)]
    pattern = "".join(".*".join(map(re.escape, text.split("..."))) + "\n" for text in said)
    return "..." not in said and bool(re.fullmatch(pattern, output))


@pytest.mark.parametrize(("code", "is_java"), list(examples()))
def test_example(code, is_java, tmp_path):
    output = output_of(code, is_java, tmp_path)
    assert prints_what_it_says(code, output), f"the comments do not give this output:\n{output}"


@pytest.mark.parametrize(
    ("code", "holds"),
    [
        ("print(2 + 3)  # 5", True),
        ("print('took', 17, 'ms')  # took ... ms", True),
        ("five = 2 + 3  # a remark", True),
        ("print(2 + 3)  # 6", False),
        ("print(2 + 3)", False),
        ("print(2 + 3)  # ...", False),
        ("print('one\\ntwo')  # one...", False),
        ("print(end='')  # something", False),
        ("five = 2 + 3  # 6", False),
    ],
)
def test_wrong_or_unchecked_output_is_noticed(code, holds, tmp_path):
    assert prints_what_it_says(code, output_of(code, False, tmp_path)) == holds


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def names_in(pattern, *files):
    return {name for file in files for name in re.findall(pattern, file.read_text("utf-8"))}


def test_the_built_ins_are_as_listed():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    of_python, of_java = (
        set(re.findall(r"`([a-z]\w+)`", page.partition(f"| {side} offers")[2].split("\n\n")[0]))
        for side in ("Python", "Java")
    )
    hosts = (ROOT / "python/packcall/_hosts").rglob("*.py")
    added = names_in(r'(?:builtins\.add\(|if name == )"(\w+)"', *hosts)
    assert of_python == {*builtins._TABLE, *builtins._LATE, *added}
    internal = ROOT / "java/core/src/main/java/org/packcall/internal"
    peers = ("core/Peer.java", "carrier/LinkedPeer.java", "gateway/Client.java")
    tables = [*internal.rglob("*Builtins.java"), *(internal / name for name in peers)]
    assert of_java == names_in(r'(?:case |name\.equals\(|(?<="), )"(\w+)"(?=[,:)]| ->)', *tables)
