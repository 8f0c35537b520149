"""Windows. posix.py says what each name is for."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import _winapi
import io
import msvcrt
import os
import sys
import time

assert sys.platform == "win32"  # for mypy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import IO, Any, NoReturn

_GUARDED = True

CXX_RUNTIME = "msvcp140.dll"
CUDA_DRIVER = "nvcuda.dll"
JVM_LIBRARIES = ("bin/server/jvm.dll",)
LIBRARY_SUFFIX = ".dll"
PROGRAM_SUFFIX = ".exe"
WRAPPER_SUFFIXES = (".cmd", ".bat")

FAULTS: tuple[int, ...] = (_signal.SIGSEGV, _signal.SIGFPE, _signal.SIGILL)
SUSPENSION: tuple[int, ...] = ()
TERMINATION: tuple[int, ...] = (_signal.SIGINT, _signal.SIGTERM)
OTHER_SIGNALS: tuple[int, ...] = (_signal.SIGBREAK,)

_PIPES = "\\\\.\\pipe\\"
_REJECT_REMOTE_CLIENTS = 8
_announcers: dict[str, io.FileIO] = {}
_announcing = _thread.allocate_lock()


def _new_pipe(name: str) -> io.FileIO:
    access = _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_FIRST_PIPE_INSTANCE
    handle = _winapi.CreateNamedPipe(
        _PIPES + name, access, _REJECT_REMOTE_CLIENTS, 1, 4096, 4096, 0, _winapi.NULL
    )
    return io.FileIO(msvcrt.open_osfhandle(handle, os.O_NOINHERIT), "r+")


def _announcer(address: str) -> io.FileIO:
    """Java can only open pipes, so it is told on this one of each new one; see Pipes.java."""
    if address not in _announcers:
        folder, name = os.path.split(address)
        pipe = _new_pipe(f"{os.path.basename(folder)}-{name}")
        try:
            _winapi.ConnectNamedPipe(msvcrt.get_osfhandle(pipe.fileno()))
        except OSError as error:
            if error.winerror != _winapi.ERROR_PIPE_CONNECTED:
                raise
        _announcers[address] = pipe
    return _announcers[address]


class Connection:
    """A named pipe, with the methods of a socket that a link needs."""

    _pipe: io.FileIO | None = None

    def connect(self, address: str) -> None:
        name = f"packcall-{os.urandom(16).hex()}"
        self._pipe = pipe = _new_pipe(name)
        self.sendall, self.recv, self.fileno = pipe.write, pipe.read, pipe.fileno
        with _announcing:
            announcer = _announcer(address)
            announcer.write(f"{name}\n".encode())
            if not announcer.read(1):
                raise ConnectionError("the JVM takes no more channels")

    def __del__(self) -> None:
        if self._pipe:
            self._pipe.close()

    def limit_reads(self, microseconds: int) -> None:
        """Only a gateway's client waits like this on the thread that takes signals."""


def require_gateways(name: str) -> None:
    raise NotImplementedError(
        f"{name} needs a Unix socket, which Python lacks on Windows; use start_jvm, or run in WSL"
    )


def open_and_remove(path: str) -> IO[bytes]:
    return open(os.open(path, os.O_RDWR | os.O_BINARY | os.O_TEMPORARY), "r+b")


def libpython_candidates() -> list[str]:
    return [_winapi.GetModuleFileName(sys.dllhandle)]


def find_own_libraries() -> None:
    if os.path.isdir(of_conda := os.path.join(sys.base_prefix, "Library", "bin")):
        os.add_dll_directory(of_conda)


def locale_encoding() -> str:
    """JPype puts other paths on a class loader of its own."""
    return "utf-8"


def cpu_quota() -> int:
    """There are no cgroups."""
    return 0


def short_folder() -> NoReturn:
    raise NotImplementedError("Windows has no use for a socket's folder")


def kill_group(leader: int) -> NoReturn:
    raise NotImplementedError("Windows has no process groups")


def become(command: list[str], variables: dict[str, str]) -> NoReturn:
    """exec would end this process at once, and so give its caller no exit code."""
    import subprocess

    _signal.signal(_signal.SIGINT, lambda *_: None)  # the child gets Ctrl-C too
    sys.exit(subprocess.call(command, env=variables))


def lock(file: IO[Any]) -> None:
    """A locked byte cannot be read, so it is one far past the end."""
    position = os.lseek(file.fileno(), 0, os.SEEK_CUR)
    os.lseek(file.fileno(), 1 << 30, os.SEEK_SET)
    while True:
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            break
        except PermissionError:
            time.sleep(0.05)
    os.lseek(file.fileno(), position, os.SEEK_SET)


def wakeup_pipe() -> tuple[int, int]:
    return os.pipe()


def is_closing(pipe: int) -> bool:
    """To ask would wait behind the thread that reads it. This gives that thread its moment."""
    time.sleep(0.05)
    return False


def after_fork(action: Callable[[], object]) -> None:
    """Nothing forks."""


def around_fork(
    before: Callable[[], object], in_parent: Callable[[], object], in_child: Callable[[], object]
) -> None:
    """Nothing forks."""
