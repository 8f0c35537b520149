"""Feeds damaged models to the readers. Anything but a result or a deliberate NnefError fails.

python tests/nnef/fuzz.py graph --rounds 100000 --seed 1
"""

import argparse
import collections
import gzip
import json
import random
import re
import resource
import tempfile
import warnings
from pathlib import Path

import numpy as np
from operation_cases import STANDARD, TRACT_CORE

from packcall import nnef
from packcall.nnef._tensor_file import decode_tensor, encode_tensor

GRAPH = """version 1.0; extension KHR_enable_operator_expressions;
extension tract_registry tract_core; extension tract_symbol N; extension tract_assert N > 0;
fragment f<? = scalar>(x: tensor<?>, k: (integer, string)[] = [(1, 'a')]) -> (y: tensor<?>[]) {
  y = [for (n, s) in k, i in range_of(k) if s != "" && (n in [1, 2])
       yield cast<?>(x) * scalar(n ^ 2)];
}
graph g(x) -> (y, z) {
  x = external<scalar>(shape = [N, 3]); w = variable(shape = [2, 3], label = 'w');
  [a] = f(x); m, v = moments(a, axes = [0, 1][1:]);
  y = matmul(-a + m, w, transposeB = !false) if length_of(shape_of(x)) > 1 else v;
  z = tract_core_cast([[1.5], [2e3]], to = "i64");
}"""
TOKEN = re.compile(r"""\w+(?:\.\w*)?|'[^']*'|"[^"]*"|->|[<>=!]=|&&|\S""")
NUMBERS = ["0", "-1", "1", "2", "3", "-7", "40", "4294967296", "-9223372036854775807", "0.5", "inf"]


def damaged_text(rng, text):
    tokens = TOKEN.findall(text)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(tokens))
        alike = [token for token in tokens if token[0].isalnum() == tokens[at][0].isalnum()]
        other = rng.choice([rng.choice(alike), rng.choice(alike), rng.choice(NUMBERS), "[ ]"])
        tokens[at : at + rng.choice([0, 1, 1, 1, 2])] = rng.choice([[], [other], [other]])
    return " ".join(tokens).encode()


def damaged_bytes(rng, data, within):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        data[rng.randrange(min(within, len(data)))] = rng.choice([0, 1, 255, rng.randrange(256)])
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.1 else data)


def exercise(path):
    graph = nnef.load(path)
    if any(np.prod(graph.spec(name).shape) > 10**6 for name in graph.tensor_names()):
        return
    feeds = {
        name: np.ones(np.abs(s.shape).astype(int), s.dtype) for name, s in graph.inputs.items()
    }
    for name, value in graph.run(feeds, graph.tensor_names()).items():
        spec = graph.spec(name)
        assert value.dtype == spec.dtype, name
        assert all(n in (-1, m) for n, m in zip(spec.shape, value.shape, strict=True)), name


def fuzz_graph(rng, folder):
    is_binary = rng.random() < 0.1
    data = damaged_bytes(rng, GRAPH.encode(), 9999) if is_binary else damaged_text(rng, GRAPH)
    (folder / "graph.nnef").write_bytes(data)
    exercise(folder)


def fuzz_arguments(rng, folder):
    """Keeps the syntax right, so that odd shapes, types and numbers reach every operator."""
    table = rng.choice([STANDARD, STANDARD, TRACT_CORE])
    op = rng.choice(list(table))
    case = rng.choice(table[op])(np.random.default_rng(rng.getrandbits(32)), op)
    externals = ""
    for name, array in case.feeds.items():
        usual = "bool" if array.dtype == bool else f"{array.dtype.kind}{array.itemsize * 8}"
        kind = rng.choice([usual] * 12 + ["f16", "f64", "i8", "u64", "bool"])
        shape = list(array.shape[rng.random() < 0.05 :])
        externals += f"{name} = tract_core_external(shape = {shape}, datum_type = '{kind}');"
    body = re.sub(
        r"(?<![\w.])\d+(\.\d+)?",
        lambda number: rng.choice(NUMBERS) if rng.random() < 0.08 else number[0],
        externals + case.body,
    )
    header = f"version 1.0; extension tract_registry tract_core; graph g({', '.join(case.feeds)})"
    (folder / "graph.nnef").write_text(f"{header} -> ({case.outputs}) {{ {body} }}")
    exercise(folder)


def fuzz_tensor(rng, folder):
    array = np.ones([rng.randint(0, 3) for _ in range(rng.randint(0, 4))], rng.choice("?efdbQ"))
    decode_tensor(damaged_bytes(rng, encode_tensor(array), 64))


def fuzz_archive(rng, folder):
    data = bytearray(
        damaged_bytes(rng, (folder / "whole.tar").read_bytes(), rng.choice([512, 3072]))
    )
    if len(data) >= 512 and rng.random() < 0.5:  # Repairs the checksum, to get past that check.
        data[148:156] = b"%06o\0 " % (sum(data[:148]) + 256 + sum(data[156:512]))
    if rng.random() < 0.3:
        data = damaged_bytes(rng, gzip.compress(data, mtime=0), 9999)
    (folder / "damaged.tar").write_bytes(data)
    exercise(folder / "damaged.tar")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["graph", "arguments", "tensor", "archive"])
    parser.add_argument("--rounds", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=8)
    options = parser.parse_args()
    warnings.simplefilter("error")
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    rng, counts = random.Random(options.seed), collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "graph.nnef").write_text(GRAPH)
        (folder / "w.dat").write_bytes(encode_tensor(np.ones((2, 3), np.float32)))
        nnef.save(nnef.load(folder), folder / "whole.tar")
        for number in range(options.rounds):
            try:
                globals()[f"fuzz_{options.target}"](rng, folder)
                counts["accepted"] += 1
            except Exception as error:
                # An NnefError with a cause is some other exception that a loader let slip.
                if isinstance(error, nnef.NnefError) and error.__cause__ is None:
                    counts["refused"] += 1
                else:
                    counts["failed"] += 1
                    text = (folder / "graph.nnef").read_text(errors="replace")
                    print(f"round {number}: {error!r}\n{text}\n")
    print(json.dumps(counts))
    raise SystemExit(bool(counts["failed"]))


if __name__ == "__main__":
    main()
