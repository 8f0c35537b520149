"""The peer for a JVM that Python has started as a child process."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Mapping

from packcall import _platform
from packcall._core.errors import CallTimeoutError, JvmGoneError
from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path, with_jar_on_module_path
from packcall._hosts.separate.client import ClientPeer
from packcall._hosts.separate.process import JvmProcess, Output
from packcall._platform import Connection

_HIDE_FRAMES = True
_GUARDED = True

_MAIN_CLASS = "org.packcall.internal.gateway.Entrances"
_START_SECONDS = 300  # a debugger may have to be attached first
_STUCK_SECONDS = 1
_FROZEN_SECONDS = 10
_OPTIONS = (
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:+DisplayVMOutputToStderr",
    *(
        f"-D{prefix}{name}.encoding=UTF-8"
        for prefix in ("", "sun.")
        for name in ("stdout", "stderr")
    ),
)


def gone(process: JvmProcess, code: int, context: str = "") -> JvmGoneError:
    error = JvmGoneError(context + process.obituary(code))
    error.exit_code, error.stderr = code, process.tail()
    return error


class SpawnedPeer(ClientPeer):
    def __init__(self, lifeline: Connection, path: str, process: JvmProcess) -> None:
        super().__init__(lifeline, path)
        self.process, self.names_apart = process, self
        self._is_own = True

    def explain_loss(self) -> JvmGoneError:
        # Its connections close a moment before it ends, or longer if it has shutdown hooks.
        if not self.is_closed and (code := self.process.exit_code(10)) is not None:
            return gone(self.process, code)
        return super().explain_loss()

    def after_deadline(self, error: CallTimeoutError, call_id: int) -> None:
        if not error.stopped and self._is_stuck(call_id):
            self.process.kill("a call that was late did not stop when it was interrupted")
            error.stopped, error.exit_code = True, self.process.exit_code()
            late = str(error).partition(";")[0]
            error.args = (f"{late}; {self.process.obituary(error.exit_code or 0)}",)
        error.stderr = self.process.tail()

    def _is_stuck(self, call_id: int) -> bool:
        """Only Java knows: the interrupt may have been delayed, or the wait be for a callback."""
        is_over = threading.Event()

        def watch() -> None:
            with contextlib.suppress(JvmGoneError):
                while 0 <= (seconds := self.interrupt(call_id) or 0) < _STUCK_SECONDS:
                    time.sleep(0.05)
                if seconds > 0:
                    return
            is_over.set()

        watcher = threading.Thread(target=watch, name="packcall-cancel", daemon=True)
        watcher.start()
        watcher.join(_FROZEN_SECONDS)
        return not is_over.is_set()

    def close(self) -> None:
        if self._is_own:
            self.process.stop()  # first, as its shutdown hooks may call Python
        super().close()
        super().forget()
        for folder in self._folders if self._is_own else ():
            shutil.rmtree(folder, ignore_errors=True)  # a JVM that was killed has left them

    def forget(self) -> None:
        """It is still to be closed."""

    def leave_to_parent(self) -> None:
        super().leave_to_parent()
        self._is_own = False
        self.process.cut_lifeline()


def spawn(
    entries: list[str],
    options: list[str],
    cwd: str | os.PathLike[str] | None,
    env: Mapping[str, str],
    output: Output,
    program: list[str] | None = None,
) -> SpawnedPeer:
    """`program` is the end of java's command line. Without one, the JVM only serves Python."""
    _platform.require_gateways("spawn_jvm")
    java = find_java(env.get("JAVA_HOME")).java
    with tempfile.TemporaryDirectory(prefix="packcall-", dir=_platform.short_folder()) as folder:
        path = os.path.join(folder, "jvm")
        # In a file, as a long class path is more than one argument may hold.
        class_path = os.pathsep.join([*entries, jar_path()])
        with open(arguments := os.path.join(folder, "arguments"), "wb") as file:
            file.write(os.fsencode(f'-cp "{class_path.translate(_ESCAPES)}"'))
        command = [str(java), f"@{arguments}", f"-Dpackcall.python={sys.executable}"]
        agent = [f"-javaagent:{jar_path()}={path}", "-Dpackcall.spawned=true"]
        launch = [*agent, *program] if program else [_MAIN_CLASS, path]
        options = with_jar_on_module_path(options)
        process = JvmProcess([*command, *_OPTIONS, *options, *launch], cwd, env, output)
        try:
            peer = SpawnedPeer(_connect(path, process), path, process)
            peer.start()
        except BaseException as error:
            code = process.exit_code(1 if isinstance(error, OSError) else 0)
            process.kill("it could not be reached")
            process.cut_lifeline()
            if code is not None and isinstance(error, OSError):
                raise gone(process, code, f"with the options {options}, ") from None
            raise
    return peer


_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})


def _connect(path: str, process: JvmProcess) -> Connection:
    deadline = time.monotonic() + _START_SECONDS
    while not os.path.exists(path) and process.exit_code() is None and time.monotonic() < deadline:
        time.sleep(0.005)
    lifeline = Connection()
    lifeline.connect(path)
    return lifeline
