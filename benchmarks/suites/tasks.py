"""Texts and rows from Java: embedding beside DJL and plain Python, and records through LightGBM."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().with_suffix("")
sys.path[0] = str(FOLDER.parents[1])  # the other suites' names must not hide installed packages

from harness import install  # noqa: E402

DJL = "0.36.0"
EMBEDDING = [{"against": ["DJL"], "faster": 1}, {"against": ["plain Python"], "faster": 0.97}]
ROWS: dict[str, dict[str, Any]] = {
    "embed": {
        "work": "MiniLM from Java, a text to its float[]",
        "targets": EMBEDDING,
        "note": f"The same ONNX file, with one thread for a run, in `task=embed`, in DJL {DJL}'s "
        "TextEmbeddingTranslator, and in a Python loop over tokenizers and ONNX Runtime. The texts "
        "are the demo's documents.",
    },
    "embed-16": {
        "work": "The same from 16 threads",
        "targets": EMBEDDING,
        "note": "Time per text of all threads together, with no batching.",
    },
    "lightgbm": {
        "work": "10,000 records through LightGBM, to a double[]",
        "targets": [{"against": ["predict on a DataFrame"], "within": 1.2}],
        "note": "100 trees of 31 leaves on 8 columns, one of them categories, with one thread. "
        "The records go through a bound interface; the frame is ready in Python.",
    },
}


def main() -> None:
    """Prints the rows."""
    jars = install.jars(
        "djl",
        f"ai.djl.onnxruntime:onnxruntime-engine:{DJL}",
        f"ai.djl.huggingface:tokenizers:{DJL}",
        "org.slf4j:slf4j-nop:2.0.17",
    )
    java = [sys.executable, "-m", "packcall", "java", "-cp", install.class_path(jars)]
    length = "quick" if "--quick" in sys.argv else "full"
    command = [*java, "-Dai.djl.offline=true", FOLDER / "TaskBench.java", FOLDER, length]
    output = subprocess.check_output(command, env=os.environ | {"OPT_OUT_TRACKING": "true"})
    samples: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in ROWS}
    for line in output.decode().splitlines():
        name, contender, cost = line.split("\t")
        samples[name][contender].append(float(cost))
    for name, row in ROWS.items():
        print(json.dumps({"id": f"tasks-{name}", "unit": "ms", **row, "samples": samples[name]}))


if __name__ == "__main__":
    main()
