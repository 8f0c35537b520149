"""The contenders' processes, and how a sample is asked of one."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from harness import subjects
from harness.paths import BUILD

_DEADLINE_SECONDS = 60


class Failed(Exception):
    """A contender gave a wrong result, crashed or hung."""


class Process:
    """A contender's JVM, which prints "sample NUMBER" lines. Its stderr goes to a log."""

    def __init__(self, command: list[str], environment: dict[str, str], log: Path) -> None:
        self._log = log
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w") as errors:
            self._process = subprocess.Popen(
                command,
                env={**os.environ, **environment},
                cwd=log.parent,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                errors="replace",
                start_new_session=True,  # so that a hung one is ended with its children
            )

    def sample(self, *request: object) -> float:
        """Sends the request, if there is one, and waits for the next sample."""
        assert self._process.stdin and self._process.stdout
        watchdog = threading.Timer(_DEADLINE_SECONDS, self._kill)
        watchdog.start()
        try:
            if request:
                with contextlib.suppress(BrokenPipeError):
                    print(*request, sep="\t", file=self._process.stdin, flush=True)
            for line in self._process.stdout:
                if line.startswith("sample "):
                    return float(line.split()[1])
        finally:
            watchdog.cancel()
        raise Failed(f"it gave no sample; see {self._log}")

    def close(self) -> None:
        """Lets the process end, and ends it if it will not."""
        try:
            self._process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._kill()
            self._process.wait()

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)


def _log(row: str, name: str) -> Path:
    return BUILD / "logs" / f"{row}-{name}.log"


def sampler(row: str, name: str, subject: subjects.Subject) -> Process:
    """Starts a JVM that takes samples until it is closed."""
    return Process(subject.command("Sampler", sampling=True), subject.environment, _log(row, name))


def first_call_nanos(task: str, form: str, name: str, subject: subjects.Subject) -> float:
    """Takes one sample of work that needs a new process."""
    if name == "floor":
        return _bare_start_nanos()
    command = subject.command("FirstCall", task, form, sampling=False)
    start = time.perf_counter_ns()
    with contextlib.closing(Process(command, subject.environment, _log(task, name))) as process:
        own_timing = process.sample()
        return time.perf_counter_ns() - start if task == "start" else own_timing


def _bare_start_nanos() -> float:
    commands = [subjects.empty_java(), [sys.executable, "-c", "import numpy"]]
    start = time.perf_counter_ns()
    for command in commands:
        subprocess.run(command, check=True)  # a timeout would poll, and so add to the time
    return time.perf_counter_ns() - start
