"""A worker process: answers the calls of one Java pool, and dies with it."""

from __future__ import annotations

import faulthandler
import os
import sys
import threading
import time
from importlib.machinery import SourceFileLoader

from packcall import _native, _platform
from packcall._hosts import shutdown
from packcall._hosts.linked.peer import LinkedPeer
from packcall._hosts.peer import Peer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_GUARDED = True


class WorkerPeer(LinkedPeer):
    only_serves = True


def _cache_only_settled_sources() -> None:
    """A .pyc file is matched to its source by size and whole seconds, so one written just after an
    edit could hide the next edit from a reload."""
    write = getattr(SourceFileLoader, "_cache_bytecode", None)

    def write_if_settled(loader: Any, source: str, *rest: Any) -> None:
        if write and time.time() - os.path.getmtime(source) > 2:
            write(loader, source, *rest)

    SourceFileLoader._cache_bytecode = write_if_settled  # type: ignore[attr-defined]


def _explain_breakpoint(*_args: object, **_kwargs: object) -> None:
    raise RuntimeError(
        "breakpoint() needs a terminal, and a worker has none. Leave out workers(n) to get pdb, or "
        'attach a debugger: py.exec("import debugpy; debugpy.listen(5678); '
        'debugpy.wait_for_client()") with workers(1). PYTHONBREAKPOINT=0 turns breakpoint() off'
    )


def main() -> None:
    memory_folder, disk_folder, name, channels = sys.argv[1:]
    del sys.argv[1:]
    lifeline = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    _native.watch_parent(lifeline, (os.fsencode(memory_folder), os.fsencode(disk_folder)))
    # A crash then leaves its Python stack in the last lines of stderr. The C stack that 3.14 adds
    # would push it out.
    options: dict[str, Any] = {"c_stack": False} if sys.version_info >= (3, 14) else {}
    faulthandler.enable(**options)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    _cache_only_settled_sources()
    if not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = _explain_breakpoint

    peer = Peer.of_pool = WorkerPeer((memory_folder, disk_folder), name)
    try:
        first, *others = [peer.open_for_java() for _ in range(int(channels))]
    except OSError as error:
        time.sleep(0.5)  # if the JVM has gone, the lifeline needs a moment to clean up
        sys.exit(f"packcall: a worker could not connect to its JVM: {error}")
    for channel in others:
        threading.Thread(
            target=_native.serve_channel, args=[peer, channel], name="packcall", daemon=True
        ).start()
    _native.serve_channel(peer, first)
    shutdown.run_exit_functions()
    if _platform.is_closing(lifeline):
        time.sleep(5)  # the JVM has gone, and the lifeline's thread must first remove the folders
    os._exit(0)  # finalising would free shared memory that Java may still be reading
