"""Every Python and Java example in the manual runs as it stands."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TYPE_START = re.compile(
    r"(@\w+(\(.*\))?\s*$|(@\w+(\(.*?\))? )*(\w+ )*(class|interface|record|enum) \w)"
)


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


def run(arguments, folder):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") or blocks(p, "java")], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    if python := blocks(page, "python"):
        (tmp_path / "page.py").write_text("\n".join(python))
        run(["page.py"], tmp_path)
    for number, block in enumerate(blocks(page, "java")):
        source = tmp_path / f"Example{number}.java"
        source.write_text(java_class(source.stem, block))
        run(["-m", "packcall", "java", "-XX:TieredStopAtLevel=1", source.name], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
