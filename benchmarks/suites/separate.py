"""Python calls a JVM in another process, beside Py4J."""

import contextlib
import json
import logging
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import packcall

FOLDER = Path(__file__).resolve().with_suffix("")
sys.path[0] = str(FOLDER.parents[1])  # the other suites' names must not hide installed packages

from harness import install, subjects  # noqa: E402

QUICK = "--quick" in sys.argv
WARM_UPS, SAMPLES, SECONDS = (0, 1, 0.05) if QUICK else (6, 11, 0.4)
ARRAY = np.random.default_rng(0).integers(-128, 128, 600_000, dtype=np.int8)
Call = Callable[[], Any]


@contextlib.contextmanager
def _py4j(classes: Path) -> Iterator[Any]:
    site = install.packages("py4j", f"py4j=={subjects.VERSIONS['Py4J']}")
    sys.path.insert(0, str(site))
    from py4j.java_gateway import JavaGateway

    logging.disable()
    gateway = JavaGateway.launch_gateway(
        jarpath=str(next(site.glob("share/py4j/*.jar"))),
        classpath=str(classes),
        java_path=str(install.java_home() / "bin/java"),
        die_on_exit=True,
    )
    try:
        yield gateway.jvm.Work
    finally:
        gateway.shutdown()


def _back_to_back(call: Call) -> float:
    start, calls = time.perf_counter(), 0
    batch = 1
    while (spent := time.perf_counter() - start) < SECONDS:
        for _ in range(batch):
            call()
        calls, batch = calls + batch, min(2 * batch, 1 + calls // 8)
    return spent / calls


def _paced(call: Call) -> float:
    costs = []
    for _ in range(int(SECONDS * 1000)):
        time.sleep(0.001)
        start = time.perf_counter()
        call()
        costs.append(time.perf_counter() - start)
    return statistics.median(costs)


def _measure(
    contenders: dict[str, Call], sample: Callable[[Call], float], expected: Any
) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for turn in range(WARM_UPS + SAMPLES):
        for name in sorted(contenders, reverse=turn % 2 == 1):
            cost = sample(contenders[name])
            if not np.array_equal(contenders[name](), expected):
                sys.exit(f"{name} gave a wrong result")
            if turn >= WARM_UPS:
                samples[name].append(round(cost * 1e6, 3))
    return samples


def main() -> None:
    """Prints the rows."""
    classes = install.classes("separate", [FOLDER / "Work.java"], [], "-Werror")
    with packcall.spawn_jvm([classes]) as jvm, _py4j(classes) as theirs:
        ours = jvm.java_class("Work")
        add, their_add, echo, their_echo = ours.add, theirs.add, ours.echo, theirs.echo
        adding: dict[str, Call] = {"packcall": lambda: add(2, 3), "Py4J": lambda: their_add(2, 3)}
        echoing: dict[str, Call] = {
            "packcall": lambda: np.frombuffer(echo(ARRAY), np.int8),
            "Py4J": lambda: np.frombuffer(their_echo(ARRAY.tobytes()), np.int8),
        }
        rows = [
            ("add", "add(2, 3), back to back", 10, _measure(adding, _back_to_back, 5)),
            ("paced", "add(2, 3), once a millisecond", 1, _measure(adding, _paced, 5)),
            ("array", "600 KB there and back", 50, _measure(echoing, _back_to_back, ARRAY)),
        ]
    notes = {
        "add": "A static method of a `spawn_jvm()`, and of Py4J's `launch_gateway()`, looked up "
        "ahead of the timing.",
        "paced": "A sample is the median of its calls, each after a sleep of 1 ms.",
        "array": "A numpy array is given to a method that returns its `byte[]`, the only kind of "
        "array that Py4J sends whole.",
    }
    for name, work, faster, samples in rows:
        row = {
            "id": f"separate-{name}",
            "work": f"Python calls a JVM in another process: {work}",
            "unit": "us",
            "samples": samples,
            "targets": [{"against": ["Py4J"], "faster": faster}],
            "note": f"{notes[name]} Load average {os.getloadavg()[0]:.1f}.",
        }
        print(json.dumps(row))


if __name__ == "__main__":
    main()
