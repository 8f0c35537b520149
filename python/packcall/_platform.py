"""All that Python asks of the operating system in particular; native/platform is the C++ half.

Only Linux is supported. What another system lacks raises NotImplementedError, which no handler of
OSError swallows. Every start imports this module, so its own imports wait until they are needed.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _socket
    from collections.abc import Callable
    from typing import IO, Any, NoReturn

CXX_RUNTIME = "libstdc++.so.6"
JVM_LIBRARIES = ("lib/server/libjvm.so", "lib/server/libjvm.dylib", "bin/server/jvm.dll")
LIBRARY_SUFFIX = ".so"  # of what CMake and TVM's compiler build


def _refuse(purpose: str, missing: str) -> NoReturn:
    raise NotImplementedError(
        f"packcall cannot {purpose} on this system ({sys.platform}), which has no {missing}; "
        "only Linux is supported"
    ) from None


def _need(module: str, name: str, purpose: str) -> Any:
    try:
        return getattr(__import__(module), name)
    except (ImportError, AttributeError):
        _refuse(purpose, f"{module}.{name}")


def signal_numbers(*names: str) -> tuple[int, ...]:
    # `signal` would add enum to every start.
    return tuple(_need("_signal", name, "guard the JVM's signals") for name in names)


def libpython_names() -> list[str]:
    stem = f"libpython{sys.version_info[0]}.{sys.version_info[1]}{getattr(sys, 'abiflags', '')}"
    return [f"{stem}.so.1.0", f"{stem}.so", f"{stem}.dylib"]


def loaded_files() -> set[str]:
    """The files that are mapped into this process, among them its shared libraries."""
    try:
        with open("/proc/self/maps", encoding="utf-8", errors="surrogateescape") as maps:
            paths = {line[line.find("/") :].rstrip("\n") for line in maps}
    except OSError:
        _refuse("list the loaded libraries", "/proc/self/maps")
    return set(filter(os.path.isfile, paths))


def locale_encoding() -> str:
    """That of the C locale, in which a JVM spells file names, whatever Python's UTF-8 mode."""
    purpose = "check the class path"
    return str(_need("locale", "nl_langinfo", purpose)(_need("locale", "CODESET", purpose)))


def local_family() -> int:
    """That of the sockets whose addresses are paths."""
    return int(_need("_socket", "AF_UNIX", "connect to another process"))


def limit_reads(connection: _socket.socket, microseconds: int) -> None:
    """Makes a read by native code give up after less than a second."""
    import _socket

    option = _need("_socket", "SO_RCVTIMEO", "wait for another process")
    width = (sys.maxsize.bit_length() + 1) // 8
    timeval = bytes(width) + microseconds.to_bytes(width, sys.byteorder)
    connection.setsockopt(_socket.SOL_SOCKET, option, timeval)


def short_folder() -> str:
    """One for temporary files, whose path leaves room for a socket's name."""
    import tempfile

    return tempfile.gettempdir() if len(os.fsencode(tempfile.gettempdir())) < 70 else "/tmp"


def kill_group(leader: int) -> None:
    """Kills a child that has not been waited for, and what it has started."""
    purpose = "stop a JVM"
    _need("os", "killpg", purpose)(leader, _need("_signal", "SIGKILL", purpose))


def lock(file: IO[Any]) -> None:
    """Waits until no other process has locked the file. Closing it ends the lock."""
    _need("fcntl", "flock", "lock a file")(file, _need("fcntl", "LOCK_EX", "lock a file"))


def leave_process_group() -> None:
    """Puts this process beyond the terminal's Ctrl-C, at the head of a group of its own."""
    start_session = _need("os", "setsid", "start a worker")
    if os.getpgrp() != os.getpid():  # a leader may not, and need not
        start_session()


def is_closing(pipe: int) -> bool:
    """Whether a pipe that nobody writes to has lost its other end, or does so within moments."""
    return bool(_need("select", "select", "watch the JVM")([pipe], [], [], 0.01)[0])


def after_fork(action: Callable[[], object]) -> None:
    """Runs `action` in each child that this process forks."""
    _need("os", "register_at_fork", "prepare for a fork")(after_in_child=action)


def around_fork(
    before: Callable[[], object], in_parent: Callable[[], object], in_child: Callable[[], object]
) -> None:
    """As `after_fork`, for a child that needs something prepared, and cleared away again."""
    register = _need("os", "register_at_fork", "prepare for a fork")
    register(before=before, after_in_parent=in_parent, after_in_child=in_child)
