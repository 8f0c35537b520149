"""The Flink example, built by Maven and run on a real MiniCluster on loopback."""

import contextlib
import ipaddress
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import packcall

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[2] / "examples" / "flink"
POM = (
    "<project><modelVersion>4.0.0</modelVersion><groupId>org.packcall</groupId>"
    f"<artifactId>packcall</artifactId><version>{packcall.__version__}</version></project>"
)
# No file is a whole number of batches, so each leaves rows waiting for a checkpoint.
BEFORE, DURING, AFTER = range(1234), range(1234, 4000), range(4000, 4321)
FATAL = 3000

# Appended to scoring.py. It notes the ids of each batch that it is given.
FAILS_ONCE = f"""
import os

def risk(payments: pd.DataFrame, risk=risk):
    with open("batches", "a") as notes:
        notes.write(" ".join(map(str, payments.id)) + "\\n")
    if {FATAL} in payments.id.values and not os.path.exists("failed"):
        os.mkdir("failed")
        raise RuntimeError("this task fails once")
    return risk(payments)
"""


def build(scratch):
    """Gives a class path, built against this environment's jar in a repository of its own."""
    project = shutil.copytree(FOLDER, scratch / "project", ignore=shutil.ignore_patterns("target"))
    with (project / "src/main/resources/python/scoring.py").open("a") as code:
        code.write(FAILS_ONCE)
    installed = scratch / "repository" / "org" / "packcall" / "packcall" / packcall.__version__
    installed.mkdir(parents=True)
    jar = subprocess.check_output([sys.executable, "-m", "packcall", "classpath"], text=True)
    shutil.copy(jar.strip(), installed / f"packcall-{packcall.__version__}.jar")
    (installed / f"packcall-{packcall.__version__}.pom").write_text(POM)
    maven = ["mvn", "--batch-mode", "--quiet", f"-Dmaven.repo.local={scratch / 'repository'}"]
    goals = ["package", "dependency:copy-dependencies"]
    subprocess.run([*maven, "-f", project, *goals], check=True, timeout=600)
    return f"{project}/target/score.jar{os.pathsep}{project}/target/dependency/*"


def listening_addresses(pid):
    opened = set()
    for file in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            opened.add(os.readlink(file))
    for table in Path(f"/proc/{pid}/net").glob("tcp*"):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            if fields[3] == "0A" and f"socket:[{fields[9]}]" in opened:
                words = np.frombuffer(bytes.fromhex(fields[1].partition(":")[0]), np.uint32)
                address = ipaddress.ip_address(words.byteswap().tobytes())
                yield getattr(address, "ipv4_mapped", None) or address


def test_no_row_is_lost_or_doubled_when_a_task_is_restored(tmp_path):
    payments, scores = tmp_path / "payments", tmp_path / "scores"
    payments.mkdir()
    options = ["-Xss8m", f"-Dpackcall.python={sys.executable}", f"-Djava.io.tmpdir={tmp_path}"]
    command = ["java", *options, "-cp", build(tmp_path), "example.LocalCluster", payments, scores]

    def committed():
        return [line for part in scores.glob("part-*") for line in part.read_text().splitlines()]

    def send(ids):
        """Waits for their scores, which the sink shows only once a checkpoint is complete."""
        (tmp_path / "new").write_text("".join(f"{i},{i % 977 + 0.5}\n" for i in ids))
        (tmp_path / "new").rename(payments / f"{ids.start}.csv")
        deadline = time.monotonic() + 90
        while len(committed()) < ids.stop:
            assert job.poll() is None
            assert time.monotonic() < deadline, f"{len(committed())} of {ids.stop} rows came"
            time.sleep(0.1)

    with subprocess.Popen(command, cwd=tmp_path) as job:
        try:
            send(BEFORE)
            assert {str(address) for address in listening_addresses(job.pid)} == {"127.0.0.1"}
            send(DURING)
            send(AFTER)
        finally:
            job.kill()

    rows = np.loadtxt(committed(), delimiter=",")
    ids, risks = rows[rows[:, 0].argsort()].T
    np.testing.assert_array_equal(ids, np.arange(AFTER.stop))
    amounts = ids % 977 + 0.5
    np.testing.assert_allclose(risks, (1 + amounts) / (1 + amounts + np.exp(5)), rtol=1e-12)

    batches = [line.split() for line in (tmp_path / "batches").read_text().splitlines()]
    assert max(map(len, batches)) == 500
    seen = Counter(int(i) for batch in batches for i in batch)
    assert (tmp_path / "failed").exists()
    assert seen[FATAL] == 2, "the failed batch is read again"
    assert {seen[i] for i in BEFORE} == {1}, "the task resumes from a checkpoint, not the start"
