"""The Spark example, on real Spark with two executor processes on loopback."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[2] / "examples" / "spark"
IDS = np.arange(150_003)
AMOUNTS = IDS % 977 + 0.5

# Appended to scoring.py. Python runs inside the executor, so this process is the executor.
DIES_ONCE = """
import contextlib, itertools, os, pathlib, signal

notes = pathlib.Path(os.environ["EXECUTOR_NOTES"])
batches = itertools.count(1)

def score(payments: pa.Table, score=score):
    (notes / f"ran-{os.getpid()}").write_bytes(pathlib.Path("/proc/self/cmdline").read_bytes())
    if next(batches) == 3:  # by now its task has written two batches of results
        with contextlib.suppress(FileExistsError):
            (notes / "killed").symlink_to(f"ran-{os.getpid()}")
            os.kill(os.getpid(), signal.SIGKILL)
    return score(payments)
"""


@pytest.fixture(scope="module")
def amounts(tmp_path_factory):
    """Four files, the last as a spreadsheet on Windows saves it."""
    folder = tmp_path_factory.mktemp("amounts")
    for part, ids in enumerate(np.array_split(IDS, 4)):
        text = "id,amount\n" + "".join(f"{i},{AMOUNTS[i]}\n" for i in ids)
        if part == 3:
            text = "\ufeff" + text.replace("id,amount", "ID,Amount").replace("\n", "\r\n") + "\r\n"
        (folder / f"{part}.csv").write_bytes(text.encode())
    return folder


def run_job(amounts, output, *options, **variables):
    """Gives the scores in the order of their ids, having checked that each id is there once."""
    command = [sys.executable, FOLDER / "local_cluster.py", amounts, output, *options]
    with subprocess.Popen(command, env=os.environ | variables, start_new_session=True) as job:
        try:
            assert job.wait(timeout=400) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)
    rows = np.concatenate([np.loadtxt(part, delimiter=",") for part in output.glob("*.csv")])
    ids, scores = rows[rows[:, 0].argsort()].T
    np.testing.assert_array_equal(ids, IDS)
    return scores


def test_no_row_is_lost_or_doubled_when_an_executor_is_killed(amounts, tmp_path):
    code = tmp_path / "scoring.py"
    code.write_text((FOLDER / "scoring.py").read_text() + DIES_ONCE)
    scores = run_job(amounts, tmp_path / "scores", "--code", code, EXECUTOR_NOTES=str(tmp_path))

    np.testing.assert_allclose(scores, (1 + AMOUNTS) / (1 + AMOUNTS + np.exp(5)), rtol=1e-12)
    assert b"CoarseGrainedExecutorBackend" in (tmp_path / "killed").read_bytes()
    assert len(list(tmp_path.glob("ran-*"))) >= 2


def test_a_shipped_model_runs_in_worker_processes(amounts, tmp_path):
    import onnx.parser

    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "root (double[rows] amount) => (double[rows] score) { score = Sqrt(amount) }"
    )
    onnx.save(model, tmp_path / "root.onnx")
    options = ["--model", tmp_path / "root.onnx", "--workers", "1"]
    scores = run_job(amounts, tmp_path / "scores", *options)
    np.testing.assert_allclose(scores, np.sqrt(AMOUNTS), rtol=1e-12)


def test_existing_output_is_not_overwritten(amounts, tmp_path):
    command = [sys.executable, FOLDER / "local_cluster.py", amounts, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert "exists already; name a new folder" in done.stderr
