"""Random programs do the same in every host, and what they send to Python comes back."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given

from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path

from .programs import every_use, programs

HERE = Path(__file__).parent
PYTHON_HOST = """
import sys, jpype, packcall
packcall.start_jvm(classpath=[sys.argv[1]])
jpype.JClass("Runner").main([sys.argv[2], "0"])
"""
SPAWNED = """
import sys, packcall
with packcall.spawn_jvm([sys.argv[1]]) as jvm:
    runner = jvm.java_class("Runner")
    print(runner.start(sys.argv[2], 0), flush=True)
    for line in sys.stdin:
        print(runner.answerApart(line), flush=True)
"""


@pytest.fixture
def hosts(compiled):
    java = [find_java().home / "bin/java", f"-Dpackcall.python={sys.executable}"]
    java += ["-cp", f"{compiled}{os.pathsep}{jar_path()}", "Runner", HERE]
    commands = {
        "Java hosts Python": [*java, "0"],
        "Python hosts Java": [sys.executable, "-c", PYTHON_HOST, compiled, HERE],
        "workers": [*java, "1"],
        "Python spawns Java": [sys.executable, "-c", SPAWNED, compiled, HERE],
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    env = {**os.environ, "PYTHONHASHSEED": "0"}  # so that a set has one order
    with contextlib.ExitStack() as stack:
        started = {}
        for name, command in commands.items():
            started[name] = stack.enter_context(subprocess.Popen(command, env=env, **pipes))
            stack.callback(started[name].kill)
        yield started


def agrees(reference, line):
    """JPype finds many overloads ambiguous. A host may answer where another says that it cannot."""
    return line == reference or str(reference).endswith("# overloaded -> refused")


def check(hosts, program):
    for host in hosts.values():
        print(json.dumps(program), file=host.stdin)
    logs = {name: json.loads(host.stdout.readline()) for name, host in hosts.items()}
    reference = logs["Java hosts Python"]
    for name, log in logs.items():
        assert [line for line in log if line.startswith("WRONG")] == [], name
        differing = [pair for pair in zip(reference, log, strict=False) if not agrees(*pair)]
        assert (differing, len(log)) == ([], len(reference)), name


def test_every_host_does_the_same(hosts, effort):
    java_zones, *_ = [host.stdout.readline().split() for host in hosts.values()]
    for program in every_use():
        check(hosts, program)

    @effort
    @given(programs(java_zones))
    def check_random(program):
        check(hosts, program)

    check_random()
