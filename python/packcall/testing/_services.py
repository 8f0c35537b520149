"""Runs a Java program in a JVM of its own, for as long as the test or fixture that started it."""

from __future__ import annotations

import contextlib
import os
import re
import socket
import time
from collections.abc import Callable, Mapping
from typing import Any

from packcall._hosts.separate import spawned
from packcall._hosts.separate.jvm import SpawnedJvm

__tracebackhide__ = True

Condition = str | re.Pattern[str] | int | os.PathLike[str] | Callable[[], Any]


class JavaService(SpawnedJvm):
    """What the fixture `java_service` gives: a `packcall.Jvm` in which a program runs."""

    __module__ = "packcall.testing"
    ready: Any = None
    """What `wait_for` gave for the condition that it was started with."""

    def __init__(
        self,
        program: list[str],
        entries: list[str],
        options: list[str],
        cwd: str | os.PathLike[str] | None,
        env: Mapping[str, str],
    ) -> None:
        written: list[str] = []
        self._written = written
        super().__init__(
            spawned.spawn(entries, options, cwd, env, lambda _, text: written.append(text), program)
        )

    @property
    def output(self) -> str:
        """Its stdout and stderr so far."""
        return "".join(self._written)

    def wait_for(self, condition: Condition, timeout: float = 60) -> Any:
        """Waits for a pattern in the output, a port on loopback, a path, or a function's answer.

        Gives the match, the port, the path or the answer. A function is asked until it returns
        something true, and may raise OSError meanwhile. Raises JvmGoneError if the program ends
        first, and TimeoutError after `timeout` seconds.
        """
        look, deadline, problem = self._looking_for(condition), time.monotonic() + timeout, ""
        while True:
            code = self._peer.process.exit_code()  # first, so that its last words count
            try:
                if found := look():
                    return found
            except OSError as error:
                problem = f" ({error})"
            if code is not None:
                raise spawned.gone(self._peer.process, code, f"waiting for {condition!r}: ")
            if time.monotonic() > deadline:
                raise TimeoutError(
                    f"{condition!r} did not come about in {timeout:g} s{problem}; see the "
                    "service's output, or give a longer timeout"
                )
            time.sleep(0.02)

    def _looking_for(self, condition: Condition) -> Callable[[], Any]:
        if isinstance(condition, str | re.Pattern):
            pattern = re.compile(condition, re.M) if isinstance(condition, str) else condition
            return lambda: pattern.search(self.output)
        if isinstance(condition, os.PathLike):
            return lambda: os.path.exists(condition) and condition
        if is_port(condition):
            return lambda: accepts(condition) and condition
        if callable(condition):
            return condition
        raise TypeError(f"cannot wait for {condition!r}; give a pattern, port, Path or function")

    def _report(self, start: int) -> str:
        """The output from that piece on, and how the program has ended, if it has."""
        code = self._peer.process.exit_code(0.1)  # a line may be on its way
        text = "".join(self._written[start:])
        is_lost = code is not None and not self._peer.is_closed
        return f"{text}\n{self._peer.process.fate(code or 0)}".lstrip() if is_lost else text


def is_port(condition: Any) -> Any:
    return type(condition) is int and 0 < condition < 1 << 16


def accepts(port: Any) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(("localhost", port), 1):
        return True
    return False
