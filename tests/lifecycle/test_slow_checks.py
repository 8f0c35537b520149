"""The short forms of `make matrix` and of the fuzzers in `make soak`."""

import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
pytestmark = [pytest.mark.slow, pytest.mark.extras]


def run(script, *arguments):
    done = subprocess.run(
        [sys.executable, TESTS / script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-3000:]
    return done.stdout


def test_the_newest_runtimes():
    assert run("matrix/run.py", "--newest", "--quick").count("\nok  ") == 1


@pytest.mark.parametrize("decoder", ["fuzz-java", "fuzz-native"])
def test_a_seeded_fuzz(decoder):
    assert f"ok    {decoder}" in run("soak/run.py", decoder, "--seconds", "3", "--seed", "1")
