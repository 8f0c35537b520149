"""The Spring Boot example, built by Maven and run as a fat jar on loopback."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError

import pytest

import packcall

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[2] / "examples" / "spring"
POM = (
    "<project><modelVersion>4.0.0</modelVersion><groupId>org.packcall</groupId>"
    f"<artifactId>packcall</artifactId><version>{packcall.__version__}</version></project>"
)
SHOW_A_CLASS = "import jpype; print('found', jpype.JClass('example.Keywords').class_.getName())\n"
_open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


@pytest.fixture(scope="module")
def fat_jar(tmp_path_factory):
    """Built against this environment's jar, in a Maven repository of its own."""
    scratch = tmp_path_factory.mktemp("spring")
    project = shutil.copytree(FOLDER, scratch / "project", ignore=shutil.ignore_patterns("target"))
    installed = scratch / "repository" / "org" / "packcall" / "packcall" / packcall.__version__
    installed.mkdir(parents=True)
    jar = subprocess.check_output([sys.executable, "-m", "packcall", "classpath"], text=True)
    shutil.copy(jar.strip(), installed / f"packcall-{packcall.__version__}.jar")
    (installed / f"packcall-{packcall.__version__}.pom").write_text(POM)
    maven = ["mvn", "--batch-mode", "--quiet", f"-Dmaven.repo.local={scratch / 'repository'}"]
    subprocess.run([*maven, "-f", project, "package"], check=True, timeout=600)
    # Only the jar is left, so the Python code can come from nowhere else.
    jar = shutil.move(project / "target" / "keywords.jar", scratch)
    shutil.rmtree(project)
    return Path(jar)


def eventually(read):
    deadline = time.monotonic() + 120
    while not (value := read()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


@contextlib.contextmanager
def running(jar, folder, *options):
    log = folder / "log"
    command = ["java", f"-Dpackcall.python={sys.executable}", *options, "-jar", jar]
    with (
        log.open("w") as output,
        subprocess.Popen([*command, "--server.port=0"], cwd=folder, stdout=output) as process,
    ):

        def port():
            assert process.poll() is None, log.read_text()
            return re.search(r"started on port (\d+)", log.read_text())

        try:
            yield SimpleNamespace(process=process, url=f"http://127.0.0.1:{eventually(port)[1]}")
            process.terminate()
            process.wait(timeout=60)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def service(fat_jar, tmp_path_factory):
    with running(fat_jar, tmp_path_factory.mktemp("service")) as service:
        yield service


def ask(service, path, text=None):
    """Gives the status and the JSON of a reply."""
    headers = {"Content-Type": "text/plain; charset=utf-8"}
    request = urllib.request.Request(service.url + path, text and text.encode(), headers)
    try:
        reply = _open(request, timeout=60)
    except HTTPError as refusal:
        reply = refusal
    with reply:
        return reply.status, json.load(reply)


def metric(service, name):
    return ask(service, f"/actuator/metrics/packcall.{name}")[1]["measurements"][0]["value"]


def python_health(service):
    return ask(service, "/actuator/health")[1]["components"]["python"]


def test_the_bean_answers_from_python_inside_the_jar(service):
    reply = ask(service, "/keywords?limit=2", "Thé for two, and two for thé; THÉ for me")
    assert reply == (200, [{"word": "thé", "count": 3}, {"word": "two", "count": 2}])


def test_concurrent_requests_get_their_own_answers_and_are_counted(service):
    before = metric(service, "calls")
    with ThreadPoolExecutor(8) as clients:
        replies = list(clients.map(lambda n: ask(service, "/keywords", "x " * n), range(1, 41)))
    assert replies == [(200, [{"word": "x", "count": n}]) for n in range(1, 41)]
    assert metric(service, "calls") == before + 40


def test_a_value_error_is_a_bad_request(service):
    status, problem = ask(service, "/keywords?limit=0", "tea")
    assert status == 400
    assert "limit is 0; ask for 1 or more" in problem["detail"]


def test_a_killed_worker_is_replaced_and_shows_in_the_metrics(service):
    eventually(lambda: metric(service, "workers.ready") == 2)
    health = python_health(service)
    assert (health["status"], health["details"]["workers"]) == ("UP", 2)
    victim = health["details"]["pids"][0]
    os.kill(victim, signal.SIGKILL)

    eventually(lambda: metric(service, "workers.deaths") == 1)
    eventually(lambda: metric(service, "workers.ready") == 2)
    assert metric(service, "workers.restarts") == 1
    assert victim not in python_health(service)["details"]["pids"]
    assert ask(service, "/keywords", "tea")[0] == 200


def test_its_own_tests_pass_with_a_fake_behind_the_service(fat_jar, tmp_path):
    tests = shutil.copytree(FOLDER / "src/test", tmp_path / "src/test")
    (tmp_path / "target").mkdir()
    shutil.copy(fat_jar, tmp_path / "target")
    command = [sys.executable, "-m", "pytest", tests]
    direct = {**os.environ, "no_proxy": "*"}
    done = subprocess.run(command, cwd=tmp_path, env=direct, stdout=subprocess.PIPE, timeout=300)
    assert b"= 3 passed in" in done.stdout, done.stdout.decode()


def with_line_in_its_python(original, copy, line):
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(copy, "w") as target:
        for entry in source.infolist():
            added = line.encode() if entry.filename.endswith("/keywords.py") else b""
            target.writestr(entry, source.read(entry) + added)
    return copy


def test_in_process_python_sees_the_classes_inside_the_jar(fat_jar, tmp_path):
    jar = with_line_in_its_python(fat_jar, tmp_path / "app.jar", SHOW_A_CLASS)
    with running(jar, tmp_path, "-Dpython.workers=0") as service:
        assert ask(service, "/keywords", "tea tea") == (200, [{"word": "tea", "count": 2}])
        assert python_health(service)["status"] == "UP"
    assert service.process.returncode == 143
    assert "found example.Keywords" in (tmp_path / "log").read_text()


def test_calls_are_flight_recorder_events_and_stopping_ends_the_workers(fat_jar, tmp_path):
    with running(fat_jar, tmp_path, "-XX:StartFlightRecording=filename=calls.jfr") as service:
        assert [ask(service, f"/keywords?limit={n}", "tea")[0] for n in (1, 0)] == [200, 400]
        workers = python_health(service)["details"]["pids"]
    assert workers
    eventually(lambda: not any(Path(f"/proc/{pid}").exists() for pid in workers))

    command = ["jfr", "print", "--json", "--events", "org.packcall.Call", tmp_path / "calls.jfr"]
    events = json.loads(subprocess.check_output(command, timeout=120))["recording"]["events"]
    calls = [event["values"] for event in events]
    outcomes = [call["failed"] for call in calls if call["function"] == "mostFrequent"]
    assert sorted(outcomes) == [False, True]
