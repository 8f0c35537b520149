"""Two Java threads in pure Python, in-process, on a Python with no GIL."""

import json
import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().with_suffix("")
sys.path[0] = str(FOLDER.parents[1])  # the other suites' names must not hide installed packages

from harness.paths import BUILD, ROOT  # noqa: E402


def main() -> None:
    """Prints the row."""
    base = subprocess.check_output([ROOT / "tools/fetch-python", "3.14t"], text=True).strip()
    uv, home = Path(sys.executable).with_name("uv"), BUILD / "free-threaded"
    subprocess.run([uv, "venv", "--quiet", "--clear", "--python", base, home], check=True)
    install = [uv, "pip", "install", "--quiet", "--reinstall-package=packcall"]
    subprocess.run([*install, "--python", home, ROOT], check=True)
    counts = ["0", "1"] if "--quick" in sys.argv else ["4", "15"]
    command = [home / "bin/packcall", "java", FOLDER / "Scaling.java", *counts]
    row = {
        "id": "free-threaded",
        "work": "Java threads call a pure-Python function on 3.14t, in-process",
        "unit": "us",
        "samples": json.loads(subprocess.check_output(command)),
        "targets": [{"against": ["one thread"], "faster": 1.8}],
        "note": "The time for each call of a loop of 2,000 steps, over all threads; `packcall` has "
        "two. Python's own threads run the same calls with no Java, and show what the machine "
        f"allows. Load average {os.getloadavg()[0]:.1f}.",
    }
    print(json.dumps(row))


if __name__ == "__main__":
    main()
