"""Tables of eight mixed columns there and back: records through pandas, and Arrow's vectors."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from importlib import metadata
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().with_suffix("")
sys.path[0] = str(FOLDER.parents[1])  # the other suites' names must not hide installed packages

from harness import install, subjects  # noqa: E402
from harness.paths import ROOT  # noqa: E402

QUICK = "--quick" in sys.argv
ARROW = "19.0.0"
# A heap of fixed size, touched at the start, so that resident memory grows only outside it.
FIXED_HEAP = ["-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch"]
AHEAD_OF_IPC = [{"against": ["Arrow IPC"], "faster": 1}]

ROWS: dict[str, dict[str, Any]] = {
    "pandas": {
        "work": "100,000 records to pandas and back",
        "targets": [
            {"against": ["list of dicts"], "faster": 5},
            {"against": ["HTTP sidecar"], "faster": 10},
        ],
        "note": "A bound method on a function that returns its DataFrame. The other two build it "
        'from dicts and end with `to_dict("records")`, through packcall or as JSON. They leave '
        "dates and enums as they arrive, which spares them two conversions.",
    },
    "scale": {
        "work": "1,000,000 records to pandas and back",
        "targets": [{"against": ["packcall, 100,000 records"], "within": 12}],
        "note": "A sample of the smaller size is the mean of ten calls, so that both sizes meet "
        "the collector.",
    },
    "memory": {
        "work": "Peak memory for 1,000,000 records to pandas and back",
        "unit": "B",
        "targets": [{"against": ["the table in Arrow's layout"], "within": 3}],
        "note": "The first large call of a new JVM: the rise of peak resident memory outside a "
        "fixed heap, plus all that the call allocates on the heap beyond the records it returns. "
        "That is an upper bound, as it takes none of the garbage to be collected.",
    },
    "arrow": {
        "work": "A VectorSchemaRoot of 1,000,000 rows to pyarrow and back",
        "targets": [{"against": ["packcall, 1,000 rows"], "within": 1.5}],
        "note": "In-process, from `toTable` to `toRoot`.",
    },
    "worker-small": {
        "work": "A VectorSchemaRoot of 1,000 rows to another process and back",
        "targets": AHEAD_OF_IPC,
    },
    "worker": {
        "work": "A VectorSchemaRoot of 1,000,000 rows to another process and back",
        "targets": AHEAD_OF_IPC,
        "note": "One worker, beside Arrow's stream format on a Unix socket that stays open.",
    },
}


def _contenders() -> subjects.Subject:
    """Gives packcall and the sidecar as one subject, as they take turns in one JVM."""
    ours, http = subjects.prepare("packcall"), subjects.prepare("http")
    if not (isinstance(ours, subjects.Subject) and isinstance(http, subjects.Subject)):
        raise SystemExit(str(http if isinstance(ours, subjects.Subject) else ours))
    jars = install.jars(
        "table-jars",
        f"org.apache.arrow:arrow-vector:{ARROW}",
        f"org.apache.arrow:arrow-memory-unsafe:{ARROW}",
        f"com.fasterxml.jackson.datatype:jackson-datatype-jsr310:{subjects.VERSIONS['Jackson']}",
        "org.slf4j:slf4j-nop:2.0.17",
        "org.immutables:value-annotations:2.10.1",  # these two are on Arrow's classes
        "org.checkerframework:checker-qual:3.49.0",
    )
    libraries = [*subjects.harness_libraries(), *ours.libraries, *http.libraries, *jars]
    sources = [*FOLDER.glob("*.java"), *(ROOT / "java/arrow/src/main").rglob("*.java")]
    classes = install.classes("tables", sorted(sources), libraries, "-proc:none", "-Werror")
    path = os.pathsep.join([str(FOLDER), http.environment["PYTHONPATH"]])
    properties: dict[str, object] = {"bench.sidecar": "table_sidecar", "bench.quick": QUICK}
    return subjects.Subject(http.bridge, [classes, *libraries], properties, {"PYTHONPATH": path})


def main() -> None:
    subject = _contenders()
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("pandas", "pyarrow"))
    for name, row in ROWS.items():
        java, *arguments = subject.command("TableBench", name, sampling=False)
        options, launches = (FIXED_HEAP, 1 if QUICK else 3) if name == "memory" else ([], 1)
        command = [java, "--add-opens=java.base/java.nio=ALL-UNNAMED", *options, *arguments]
        samples = defaultdict(list)
        for _ in range(launches):
            output = subprocess.check_output(
                command, env=os.environ | subject.environment, text=True
            )
            for line in output.splitlines():
                contender, cost = line.split("\t")
                samples[contender].append(float(cost))
        setting = f"With {versions} and Arrow Java {ARROW}; load average {os.getloadavg()[0]:.1f}."
        note = f"{row.get('note', '')} {setting}".strip()
        fields = {"id": f"tables-{name}", "unit": "ms", **row, "samples": samples, "note": note}
        print(json.dumps(fields))


if __name__ == "__main__":
    main()
