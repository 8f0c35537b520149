"""Fails the run when Java ends the process, which it would do with a status of its own choice."""

from __future__ import annotations

import atexit
import itertools
import os
import sys
import threading
from collections.abc import Generator
from typing import Any

import pytest

from packcall import _native
from packcall._hosts import shutdown
from packcall._hosts.embedded import jvm

_FAILED = pytest.ExitCode.TESTS_FAILED
# Less than Shutdown.java gives Python's exit handlers, after which Java's status would stand.
_PATIENCE_SECONDS = 9


class ExitGuard:
    """A pytest plugin. System.exit cannot be refused, so a shutdown hook fails the running test,
    and has pytest write its reports."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._session: pytest.Session | None = None
        self._item: pytest.Item | None = None
        self._hook: Any = None
        self._exiting = False
        # Early, so that it runs after the exit handlers of the code under test.
        atexit.register(self._replace_status)
        self._stop_waiting = jvm.when_started(self._watch)

    def _watch(self) -> None:
        import jpype

        self._runtime = jpype.JClass("java.lang.Runtime").getRuntime()
        self._threads = jpype.JClass("java.lang.Thread")
        self._too_late = jpype.JClass("java.lang.IllegalStateException")
        self._is_running = jpype.isJVMStarted
        task = jpype.JProxy("java.lang.Runnable", {"run": self._on_shutdown})
        self._hook = self._threads(task, "packcall-pytest-exit")
        self._runtime.addShutdownHook(self._hook)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._item = item
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self) -> None:
        self._halt_if_exiting()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._halt_if_exiting()
        self._session = None

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self._halt_if_exiting(remove_hook=True)
        atexit.unregister(self._replace_status)
        self._stop_waiting()

    def _halt_if_exiting(self, remove_hook: bool = False) -> None:
        """When another thread exits, pytest must not pass this test and go on to the next."""
        if self._hook is None or _native.is_forked() or not self._is_running():
            return
        current = self._threads.currentThread()
        try:  # Java has no other way to ask
            self._runtime.removeShutdownHook(self._hook if remove_hook else current)
        except self._too_late:
            if current != self._hook and self._caller_of_exit():
                threading.Event().wait()  # until the hook ends the process

    def _caller_of_exit(self) -> str | None:
        """None if the JVM ends for another reason, such as jpype.shutdownJVM()."""
        for thread, frames in self._threads.getAllStackTraces().items():
            lines = [f"\n    at {frame}" for frame in frames]
            if stack := list(itertools.dropwhile(lambda at: "lang.Runtime.exit(" not in at, lines)):
                return f'Java\'s thread "{thread.getName()}":{"".join(stack)}'
        return None

    def _on_shutdown(self) -> None:
        if (caller := self._caller_of_exit()) is None:
            return
        self._exiting = True
        # A fixture's teardown, or another hook, may wait for the thread that is exiting.
        timer = threading.Timer(_PATIENCE_SECONDS, self._replace_status)
        timer.daemon = True
        timer.start()
        session, item = self._session, self._item
        if capture := self._config.pluginmanager.getplugin("capturemanager"):
            capture.suspend(in_=True)
        place = f"in {item.nodeid}" if item and session else "outside any test"
        message = f"System.exit was called {place}, which ends the run. Its caller is {caller}"
        print(f"\n{message}", file=sys.stderr, flush=True)
        if session is None:
            return
        if item is not None:
            from _pytest.reports import TestReport  # public only since pytest 7

            report = TestReport(item.nodeid, item.location, {}, "failed", message, "call")
            if capture:
                output = zip(("stdout", "stderr"), capture.read_global_capture(), strict=True)
                report.sections += [(f"Captured {name}", text) for name, text in output if text]
            item.ihook.pytest_runtest_logreport(report=report)
        # xdist replaces a worker that dies unfinished, and so runs the remaining tests.
        if not hasattr(self._config, "workerinput"):
            self._config.hook.pytest_sessionfinish(session=session, exitstatus=_FAILED)

    def _replace_status(self) -> None:
        if self._exiting:
            shutdown.flush_output()
            os._exit(_FAILED)
