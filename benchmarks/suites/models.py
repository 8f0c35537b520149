"""Models from Java: the cost over plain Python, the gain from batching, and memory."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).with_suffix("")
# A heap of fixed size, touched at the start, so that resident memory shows leaks and nothing else.
JVM_OPTIONS = ["-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch"]
CONTENDERS = {"packcall": "packcall", "plain": "plain Python", "unbatched": "without batching"}
CLIENTS = "16 Java threads send single rows, with default settings; time per call of all together."

ROWS: dict[str, dict[str, Any]] = {
    "loop": {
        "work": "MiniLM from Java, 12 tokens a call",
        "targets": [{"against": ["plain Python"], "faster": 0.97}],
        "note": "Model.run in a Java loop, beside the same loop on ONNX Runtime in Python.",
    },
    "forest": {
        "work": "Batching, a forest of 100 trees",
        "targets": [{"against": ["without batching"], "faster": 5}],
        "note": CLIENTS,
    },
    "equal": {
        "work": "Batching, MiniLM, 12 tokens a call",
        "targets": [{"against": ["without batching"], "faster": 1.3}],
    },
    "mixed": {
        "work": "Batching, MiniLM, 4 to 64 tokens a call",
        "targets": [{"against": ["without batching"], "faster": 0.95}],
    },
    "memory": {
        "work": "Memory gained over 100,000 batched calls",
        "unit": "B",
        "targets": [{"under": 4_000_000}],
        "note": "Resident memory after a warm-up. The results, 150 MB in all, are released.",
    },
}


def main() -> None:
    length = "quick" if "--quick" in sys.argv else "full"
    java = [sys.executable, "-m", "packcall", "java", *JVM_OPTIONS]
    command = [*java, str(FOLDER / "ModelBench.java"), str(FOLDER), length]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    samples: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in ROWS}
    for line in output.splitlines():
        name, contender, cost = line.split()
        samples[name][CONTENDERS[contender]].append(float(cost))
    for name, row in ROWS.items():
        print(json.dumps({"id": f"models-{name}", "unit": "ms", **row, "samples": samples[name]}))


if __name__ == "__main__":
    main()
