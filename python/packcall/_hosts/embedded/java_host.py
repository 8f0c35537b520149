"""Fits the interpreter to life inside a JVM, and does at exit what finalising it would."""

from __future__ import annotations

import os
import sys
import threading
import time

from packcall import _platform
from packcall._core.import_hooks import when_imported
from packcall._core.stopping import spared_threads
from packcall._hosts import shutdown
from packcall._hosts.embedded import signals

_THREAD_PATIENCE_SECONDS = 5  # half of the deadline in Shutdown.java


def prepare() -> None:
    """Runs once, on Python's main thread, straight after the interpreter has started."""
    signals.guard(java_is_host=True)
    _platform.find_own_libraries()
    if quota := _platform.cpu_quota():  # torch, BLAS and Arrow would count the machine's cores
        os.environ.setdefault("OMP_NUM_THREADS", str(quota))
    # A piped stdout is block-buffered, and a service's output would appear hours late.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(line_buffering=True)
    when_imported("jpype", _attach_jpype)


def _attach_jpype(_module: object) -> None:
    from packcall._hosts.embedded import jpype_bridge

    jpype_bridge.attach()


def run_exit_handlers() -> None:
    """The interpreter is never finalised, since Java threads may be inside it."""
    shutdown.flush_output()  # in case the JVM's patience ends during what follows
    try:
        waiter = threading.Thread(target=_await_threads, name="packcall-exit", daemon=True)
        waiter.start()
        waiter.join(_THREAD_PATIENCE_SECONDS)
    finally:
        shutdown.run_exit_functions()


def _await_threads() -> None:
    for stop_executors in reversed(getattr(threading, "_threading_atexits", ())):
        stop_executors()
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.main_thread():
            thread.join()
    while spared_threads:  # half started, JPype has an exit handler that would crash
        time.sleep(0.01)
