"""packcall under the limits of a hardened container, which namespaces stand in for."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from packcall.models import load

pytestmark = pytest.mark.slow

SEARCH = Path(__file__).parents[2] / "examples/search"
# The inner namespace leaves the user with no capability. /tmp stays, as the checkout may be in it.
CONFINE = """
set -e
for folder in $(findmnt --real --list --noheadings --output TARGET); do
    mount -o remount,bind,ro "$folder"
done
mount -t tmpfs -o "noexec,$TMP" tmpfs "$TMPDIR"
mount -t tmpfs -o "noexec,size=64m,$SHM" tmpfs /dev/shm
if [ "$CPU" ]; then
    mount -t tmpfs tmpfs /sys/fs/cgroup
    echo "$CPU" > /sys/fs/cgroup/cpu.max
fi
exec unshare --map-user=1000 --map-group=1000 "$@"
"""


def confined(folder, *command, **limits):
    """TMP and SHM may be "ro", and CPU is a cgroup's quota."""
    (temporary := folder / "tmp").mkdir(exist_ok=True)
    limits = {"TMPDIR": str(temporary), "TMP": "rw", "SHM": "rw", "CPU": "", **limits}
    return subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", CONFINE, "sh", *map(str, command)],
        cwd=folder,
        env={**os.environ, "JAVA_TOOL_OPTIONS": f"-Djava.io.tmpdir={temporary}", **limits},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )


def in_java(folder, code, **limits):
    docs = runpy.run_path(str(Path(__file__).parents[1] / "test_docs.py"))
    (folder / "Main.java").write_text(docs["java_class"]("Main", f"import org.packcall.*;\n{code}"))
    said = confined(folder, sys.executable, "-m", "packcall", "java", "Main.java", **limits).stdout
    return said.partition("\n")[2]  # after the JVM's word on its options


def test_the_limits_are_real(tmp_path):
    probe = "id -u; touch ~/x; cp /bin/true $TMPDIR; $TMPDIR/true; df --output=size /dev/shm"
    said = confined(tmp_path, "sh", "-c", probe, LC_ALL="C").stdout
    assert all(part in said for part in ("1000\n", "Read-only", "Permission denied", "65536"))


def test_the_demo_runs_on_a_model_from_the_image(tmp_path):
    load("Xenova/all-MiniLM-L6-v2", task="embed").close()
    done = confined(tmp_path, sys.executable, SEARCH / "demo.py")
    assert done.returncode == 0 and "To patch a bicycle" in done.stdout, done.stdout


def test_a_model_that_cannot_be_downloaded_names_the_setting(tmp_path):
    empty = {"HF_HOME": sys.prefix, "HF_HUB_CACHE": f"{sys.prefix}/hub"}
    assert "set HF_HOME" in confined(tmp_path, sys.executable, SEARCH / "demo.py", **empty).stdout


POOL = """
try (Python py = Python.builder().workers(2).start()) {
  System.out.println(py.function("numpy", "ones").call(20_000_000).as(double[].class).length);
}
"""


def test_workers_pass_more_than_shared_memory_holds(tmp_path):
    assert in_java(tmp_path, POOL) == "20000000\n"


def test_what_cannot_be_written_names_its_setting(tmp_path):
    assert "give /dev/shm more space" in in_java(tmp_path, POOL, TMP="ro")
    assert "packcall.shm to a writable" in in_java(tmp_path, POOL, TMP="ro", SHM="ro")
    building = 'Python.builder().pythonVersion("3.12").start();'
    assert "PACKCALL_CACHE names another" in in_java(tmp_path, building, PACKCALL_CACHE="")


def test_default_threads_follow_the_quota(tmp_path):
    code = """
    try (Python py = Python.start()) {
      py.exec("import os; from packcall.models._runtime import threads_or_share");
      py.exec("print([os.getenv('OMP_NUM_THREADS'), threads_or_share(None)])");
    }
    """
    assert os.cpu_count() > 1, "with one processor there is nothing to limit"
    assert in_java(tmp_path, code, CPU="50000 100000") == "['1', 1]\n"
    assert in_java(tmp_path, code, CPU="max 100000") == "[None, 0]\n"
