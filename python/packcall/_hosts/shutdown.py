"""What finalising the interpreter would do, for the hosts that must never finalise it."""

import atexit
import sys


def run_exit_functions() -> None:
    """Runs what was registered with `atexit`, and flushes the standard streams."""
    try:
        atexit._run_exitfuncs()
    finally:
        flush_output()


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:  # noqa: SIM105  # contextlib would slow every start
            stream.flush()  # type: ignore[union-attr]
        except Exception:
            pass
