"""Linux and macOS."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would add enum to every start
import _socket
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import IO, Any, NoReturn

CXX_RUNTIME = "libstdc++.so.6"
CUDA_DRIVER = "libcuda.so.1"
JVM_LIBRARIES = ("lib/server/libjvm.so", "lib/server/libjvm.dylib")
LIBRARY_SUFFIX = ".so"  # of what CMake and TVM's compiler build
PROGRAM_SUFFIX = ""
WRAPPER_SUFFIXES = ("",)

# The signals that a JVM handles.
FAULTS: tuple[int, ...] = (_signal.SIGSEGV, _signal.SIGBUS, _signal.SIGFPE, _signal.SIGILL)
SUSPENSION: tuple[int, ...] = (_signal.SIGUSR2,)
TERMINATION: tuple[int, ...] = (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP)
OTHER_SIGNALS: tuple[int, ...] = (_signal.SIGQUIT, _signal.SIGPIPE, _signal.SIGXFSZ)


class Connection(_socket.socket):
    """It closes with its last holder, and ignores `socket.setdefaulttimeout`."""

    def __init__(self) -> None:
        super().__init__(_socket.AF_UNIX, _socket.SOCK_STREAM)
        self.setblocking(True)

    def __del__(self) -> None:
        self.close()

    def limit_reads(self, microseconds: int) -> None:
        """Makes a read by native code give up after less than a second, to look for signals."""
        width = (sys.maxsize.bit_length() + 1) // 8
        timeval = bytes(width) + microseconds.to_bytes(width, sys.byteorder)
        self.setsockopt(_socket.SOL_SOCKET, _socket.SO_RCVTIMEO, timeval)


def require_gateways(name: str) -> None:
    """Raises if there are no sockets that only their owner can open."""


def open_and_remove(path: str) -> IO[bytes]:
    file = open(path, "r+b")  # noqa: SIM115
    os.unlink(path)
    return file


def libpython_candidates() -> list[str]:
    """Statically linked interpreters misreport this, so the usual names are all tried."""
    import sysconfig

    if framework := sysconfig.get_config_var("PYTHONFRAMEWORK"):
        return [os.path.join(sys.base_prefix, framework)]
    stem = f"libpython{sys.version_info[0]}.{sys.version_info[1]}{sys.abiflags}"
    names = [f"{stem}.so.1.0", f"{stem}.so", f"{stem}.dylib"]
    folders = [os.path.join(sys.base_prefix, "lib"), sysconfig.get_config_var("LIBDIR") or ""]
    if multiarch := sysconfig.get_config_var("MULTIARCH"):
        folders.append(os.path.join(sys.base_prefix, "lib", multiarch))
    return [os.path.join(folder, name) for folder in folders if folder for name in names]


def find_own_libraries() -> None:
    """Lets extensions find what they would under Python's own program. Here they say where."""


def locale_encoding() -> str:
    """The one in which a JVM reads its options, whatever Python's UTF-8 mode."""
    import locale

    return "utf-8" if sys.platform == "darwin" else locale.nl_langinfo(locale.CODESET)


def cpu_quota() -> int:
    """How many processors' time the cgroup allows, if that is less than all; else 0."""

    def read(*parts: str) -> str:
        try:
            with open(os.path.join(*parts)) as file:
                return file.read()
        except OSError:
            return ""

    every = least = os.cpu_count() or 1
    for line in read("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        steps = path.split("/")
        for depth in range(len(steps)):  # a limit on any group above holds too
            folder = os.path.join("/sys/fs/cgroup", controllers, *steps[: depth + 1])
            words = " ".join(read(folder, name) for name in names).split()
            if len(words) == 2 and words[0].isdigit():
                least = min(least, -(-int(words[0]) // int(words[1])))
    return least if least < every else 0


def short_folder() -> str:
    """One for temporary files, whose path leaves room for a socket's name."""
    import tempfile

    return tempfile.gettempdir() if len(os.fsencode(tempfile.gettempdir())) < 66 else "/tmp"


def kill_group(leader: int) -> None:
    """Kills a child that has not been waited for, and what it has started."""
    os.killpg(leader, _signal.SIGKILL)


def become(command: list[str], variables: dict[str, str]) -> NoReturn:
    """Runs a program in this one's place."""
    os.execve(command[0], command, variables)


def lock(file: IO[Any]) -> None:
    """Waits until no other process has locked the file. Closing it ends the lock."""
    import fcntl

    fcntl.flock(file, fcntl.LOCK_EX)


def wakeup_pipe() -> tuple[int, int]:
    """One for `signal.set_wakeup_fd`."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    return reader, writer


def is_closing(pipe: int) -> bool:
    """Whether a pipe that nobody writes to has lost its other end, or does so within moments."""
    import select

    return bool(select.select([pipe], [], [], 0.01)[0])


def after_fork(action: Callable[[], object]) -> None:
    """Runs `action` in each child that this process forks."""
    os.register_at_fork(after_in_child=action)


def around_fork(
    before: Callable[[], object], in_parent: Callable[[], object], in_child: Callable[[], object]
) -> None:
    """As `after_fork`, for a child that needs something prepared, and cleared away again."""
    os.register_at_fork(before=before, after_in_parent=in_parent, after_in_child=in_child)
