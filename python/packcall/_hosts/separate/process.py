"""A JVM as a child process: its output, its end, and its last words."""

from __future__ import annotations

import codecs
import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from typing import IO

from packcall import _platform

_GUARDED = True

_TAIL_CHARS = 8192
_TAIL_LINES = 40
_EXIT_SECONDS = 6  # Entrances.java halts the JVM after five
_OUT_OF_MEMORY = 3  # the status of -XX:+ExitOnOutOfMemoryError

Output = Callable[[str, str], object]
"""Takes the name of a stream in `sys`, and text."""


def to_own_streams(name: str, text: str) -> None:
    with contextlib.suppress(OSError, ValueError, AttributeError):  # closed, or None
        stream = getattr(sys, name)
        stream.write(text)
        stream.flush()


class JvmProcess:
    """Its stdin is its lifeline: the JVM exits when that closes, however Python has ended."""

    def __init__(
        self,
        command: list[str],
        cwd: str | os.PathLike[str] | None,
        env: Mapping[str, str],
        output: Output,
    ) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=cwd,
            env={**os.environ, **env},
            start_new_session=True,  # Ctrl-C is for Python
        )
        self.pid = self._process.pid
        self._output = output
        self._tails = {"stdout": "", "stderr": ""}
        self._killed_because = ""
        self._pumps = [
            threading.Thread(target=self._pump, args=[name], name=f"packcall-{name}", daemon=True)
            for name in self._tails
        ]
        for pump in self._pumps:
            pump.start()

    def _pump(self, name: str) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        pipe: IO[bytes] = getattr(self._process, name)
        with pipe:
            while data := pipe.read(1 << 16):
                text = decoder.decode(data)
                self._tails[name] = (self._tails[name] + text)[-_TAIL_CHARS:]
                self._output(name, text)

    def tail(self, name: str = "stderr") -> str:
        return "\n".join(self._tails[name].strip().splitlines()[-_TAIL_LINES:])

    def exit_code(self, seconds: float = 0) -> int | None:
        """None if it is still running after that long. Otherwise its output has been read."""
        try:
            code = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        for pump in self._pumps:
            pump.join(0.5)  # a child of its own may hold the pipe open
        self._pumps = []
        return code

    def cut_lifeline(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()

    def stop(self) -> None:
        """Lets it run its shutdown hooks, for a limited time."""
        self.cut_lifeline()
        try:
            self.exit_code(_EXIT_SECONDS)
        finally:
            self.kill("its shutdown hooks took too long")

    def kill(self, because: str) -> None:
        if self._process.poll() is None:
            self._killed_because = self._killed_because or because
            with contextlib.suppress(ProcessLookupError):
                _platform.kill_group(self.pid)
            self.exit_code(_EXIT_SECONDS)

    def fate(self, code: int) -> str:
        if self._killed_because:
            how = f"was killed because {self._killed_because}"
        elif code < 0:
            how = f"was killed by signal {-code} ({signal.strsignal(-code)})"
        elif code == _OUT_OF_MEMORY and "OutOfMemoryError" in self.tail():
            how = f"ran out of memory, and exited with code {code}; raise -Xmx"
        else:
            how = f"exited with code {code}"
        return f"the JVM {self.pid} {how}"

    def obituary(self, code: int) -> str:
        report = self.fate(code)
        if "A fatal error has been detected" in (stdout := self.tail("stdout")):
            report += f"\nIts last lines of stdout:\n{stdout}"
        return f"{report}\nIts last lines of stderr:\n{self.tail()}" if self.tail() else report
