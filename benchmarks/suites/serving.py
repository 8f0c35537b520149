"""A small ONNX network: through `Model` beside ONNX Runtime's own APIs, and behind HTTP."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx

FOLDER = Path(__file__).resolve().with_suffix("")
sys.path[0] = str(FOLDER.parents[1])  # the other suites' names must not hide installed packages

from harness import install, subjects  # noqa: E402
from harness.paths import BUILD  # noqa: E402

JAVA_API = "1.29.0"
RUN = "`Model.run` on a 32-64-1 network, in-process"
HTTP = "An HTTP service on that network, with 64 connections"
ROWS: dict[str, dict[str, Any]] = {
    "run-p50": {
        "work": f"{RUN}: median",
        "targets": [{"against": ["ONNX Runtime, Java"], "within": 1.25}],
        "note": "A float[] goes in and a float comes out, with one thread for a run. The Java API "
        f"is {JAVA_API}. Python's is timed in Python, from a ready array.",
    },
    "run-p99": {"work": f"{RUN}: 99th percentile"},
    "http": {
        "work": f"{HTTP}: time for each request",
        "targets": [{"against": ["HTTP sidecar"], "faster": 3}],
        "note": "One service, with a thread for each connection, asks either a worker or the "
        "sidecar, one process each, with a deadline of 5 s. The load comes from the same JVM, and "
        "shares its cores, so a second worker has none free.",
    },
    "http-p99": {
        "work": f"{HTTP}: 99th percentile",
        "targets": [{"against": ["HTTP sidecar"], "faster": 1}],
    },
}


def _write_network(path: Path) -> None:
    chance = np.random.default_rng(0)
    shapes = {"w1": (32, 64), "b1": (64,), "w2": (64, 1), "b2": (1,)}
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        network (float[N, 32] x) => (float[N, 1] y) {
            sums = Gemm(x, w1, b1)
            hidden = Relu(sums)
            y = Gemm(hidden, w2, b2)
        }""")
    for name, shape in shapes.items():
        weights = chance.standard_normal(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, path)


def main() -> None:
    """Prints the rows."""
    BUILD.mkdir(exist_ok=True)
    _write_network(network := BUILD / "network.onnx")
    sidecar = subjects.prepare("http")
    if not isinstance(sidecar, subjects.Subject):
        sys.exit(str(sidecar))
    jars = install.jars("onnxruntime", f"com.microsoft.onnxruntime:onnxruntime:{JAVA_API}")
    jar = subprocess.check_output([sys.executable, "-m", "packcall", "classpath"], text=True)
    libraries = [*jars, Path(jar.strip())]
    classes = install.classes("serving", sorted(FOLDER.glob("*.java")), libraries)
    java = [sys.executable, "-m", "packcall", "java", "-cp", install.class_path([classes, *jars])]
    length = "quick" if "--quick" in sys.argv else "full"
    path = os.pathsep.join([str(FOLDER), sidecar.environment["PYTHONPATH"]])
    command = [*java, "-Dhttp.maxConnections=64", "ServingBench", network, length]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}, text=True)
    samples: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in ROWS}
    for line in output.splitlines():
        name, contender, cost = line.split("\t")
        samples[name][contender].append(round(float(cost) / 1000, 3))
    for name, row in ROWS.items():
        print(json.dumps({"id": f"serving-{name}", "unit": "us", **row, "samples": samples[name]}))


if __name__ == "__main__":
    main()
