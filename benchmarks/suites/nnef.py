"""NNEF: ResNet-18 beside tract, the cost of a node, and how load time grows."""

import functools
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tract
from threadpoolctl import threadpool_limits

from packcall import nnef

ROOT = Path(__file__).parents[2]
SCRATCH = ROOT / "benchmarks" / "build" / "nnef"
IS_QUICK = "--quick" in sys.argv

Contenders = dict[str, Callable[[], object]]


def interleaved(contenders: Contenders, rounds: int, scale: float) -> dict[str, list[float]]:
    """Time each contender in turn, and return the seconds times `scale`."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(3 if IS_QUICK else rounds):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            samples[name].append((time.perf_counter() - start) * scale)
    return samples


def report(**row: object) -> None:
    print(json.dumps(row), flush=True)


def resnet18() -> None:
    model = SCRATCH / "resnet18.tar"
    if not model.exists():
        exporter = ROOT / "tests" / "nnef" / "export_resnet.py"
        subprocess.run([sys.executable, exporter, SCRATCH], check=True, stdout=sys.stderr)
        typed = tract.onnx().load(SCRATCH / "fixed.onnx").into_model()
        tract.nnef().write_model_to_tar(typed, model)
    image, expected = np.load(SCRATCH / "images.npy")[:1], np.load(SCRATCH / "logits.npy")[:1]
    graph, runnable = nnef.load(model), tract.nnef().load(model).into_runnable()
    contenders: Contenders = {
        "packcall": lambda: graph.run({"image": image})["logits"],
        "tract": lambda: runnable.run([image])[0].to_numpy(),
    }
    for run in contenders.values():
        np.testing.assert_allclose(np.asarray(run()), expected, atol=1e-4)
    report(
        id="nnef-resnet18",
        work="ResNet-18 from NNEF, one image",
        unit="ms",
        samples=interleaved(contenders, 25, 1e3),
        targets=[{"against": ["tract"], "within": 2}],
        note="Both run the archive that tract exported, on one thread.",
    )


def chain(length: int) -> Path:
    """Write a graph that adds 1 to four numbers, `length` times over."""
    folder = SCRATCH / f"chain{length}"
    folder.mkdir(exist_ok=True)
    steps = "".join(f"  t{number + 1} = add(t{number}, 1.0);\n" for number in range(length))
    (folder / "graph.nnef").write_text(
        f"version 1.0;\ngraph chain(t0) -> (t{length}) {{\n"
        f"  t0 = external(shape = [4]);\n{steps}}}\n"
    )
    return folder


def node_cost() -> None:
    length = 10_000
    graph = nnef.load(chain(length))
    x, one = np.zeros(4, np.float32), np.ones((), np.float32)

    def bare_loop() -> object:
        y = x
        for _ in range(length):
            y = np.add(y, one)
        return y

    contenders: Contenders = {
        "packcall": lambda: graph.run({"t0": x})[f"t{length}"],
        "a bare loop of the same numpy calls": bare_loop,
    }
    for run in contenders.values():
        np.testing.assert_array_equal(run(), x + length)
    report(
        id="nnef-node",
        work="One node of a 10,000-node NNEF graph",
        unit="us",
        samples=interleaved(contenders, 25, 1e6 / length),
        targets=[{"under": 3}],
        note="Each node adds 1 to four floats. The time includes the addition itself.",
    )


def load_time() -> None:
    def load(folder: Path, length: int) -> None:
        for _ in range(10_000 // length):
            assert len(nnef.load(folder).nodes) == length

    contenders: Contenders = {
        name: functools.partial(load, chain(length), length)
        for name, length in (("packcall, 10,000 nodes", 10_000), ("packcall, 1,000 nodes", 1_000))
    }
    large, small = contenders
    report(
        id="nnef-load",
        work="Loading an NNEF graph, per node",
        unit="us",
        samples=interleaved(contenders, 5, 1e6 / 10_000),
        targets=[{"subject": large, "against": [small], "within": 1.25}],
        note="Parsing, checking and planning. Linear growth keeps the time per node level.",
    )


if __name__ == "__main__":
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        resnet18()
        node_cost()
        load_time()
