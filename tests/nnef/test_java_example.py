"""The example whose graph has an operator written in Java."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "operator"


@pytest.mark.parametrize("workers", ["0", "2"])
def test_prints_what_its_readme_says(workers):
    command = [sys.executable, "-m", "packcall", "java", "PricingService.java", "pricing", workers]
    done = subprocess.run(command, cwd=EXAMPLE, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert f"```text\n{done.stdout}```" in (EXAMPLE / "README.md").read_text()
