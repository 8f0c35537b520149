"""The programs that use Lucene and Commons Math print what their README says."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[2] / "examples" / "libraries"


def test_they_print_what_the_readme_says():
    output = "".join(
        subprocess.check_output([sys.executable, FOLDER / name], text=True, timeout=600)
        for name in ("rank_with_lucene.py", "minimise_with_commons_math.py")
    )
    assert f"```text\n{output}```" in (FOLDER / "README.md").read_text()
