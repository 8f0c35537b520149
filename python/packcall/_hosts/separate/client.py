"""Python's end of a connection to a gateway. Listener.java is the twin."""

from __future__ import annotations

import atexit
import contextlib
import os
import socket
import threading
from typing import Any

from packcall import _native, _platform
from packcall._core import registry
from packcall._core.errors import JvmGoneError
from packcall._hosts.linked.peer import LinkedPeer
from packcall._platform import Connection

_HIDE_FRAMES = True
_GUARDED = True

_GREETING_SECONDS = 30
_FAREWELL_SECONDS = 2

_open: set[ClientPeer] = set()


def greet(lifeline: Connection, path: str) -> tuple[tuple[str, str], str]:
    """The folders and the name that the gateway gives this client."""
    lifeline.settimeout(_GREETING_SECONDS)
    answer = b""
    try:
        with contextlib.suppress(BrokenPipeError):  # a refusal may be waiting
            lifeline.sendall(b"packcall %04d\n" % _native.PROTOCOL)
        while answer.count(0) < 3 and len(answer) < 1 << 16 and (more := lifeline.recv(4096)):
            answer += more
    except OSError as error:
        raise ConnectionError(f"{path} did not answer ({error}); is it a Gateway's?") from None
    if answer.count(0) != 3:
        raise ConnectionError(f"{path} did not answer as a gateway does; check the path")
    memory_folder, disk_folder, name, _ = map(os.fsdecode, answer.split(b"\0"))
    if not memory_folder:
        raise ConnectionError(f"the gateway at {path} has refused: {name}")
    if not os.path.isdir(memory_folder):
        raise ConnectionError(
            f"the gateway at {path} shares memory through {memory_folder}, which this process "
            "cannot see; set the service's property packcall.shm to a folder that both have"
        )
    return (memory_folder, disk_folder), name


class ClientPeer(LinkedPeer):
    is_separate = True

    def __init__(self, lifeline: Connection, path: str) -> None:
        super().__init__(*greet(lifeline, path))
        self.path = path
        self.is_closed = False
        self._lifeline = lifeline
        self._sockets.add(lifeline)
        self._has_ended = threading.Event()
        self._interrupting = threading.Lock()
        self._for_interrupts: dict[str, object] = {}
        self._has_let_go = False

    @property
    def only_serves(self) -> bool:  # type: ignore[override]
        return threading.current_thread() in self._servers

    def start(self) -> None:
        _open.add(self)
        try:
            self.open_link()  # the first is for cancellations and releases
            self.open_link()
            threading.Thread(target=self._watch, name="packcall-lifeline", daemon=True).start()
        except BaseException:
            self._has_ended.set()
            self.close()
            raise

    def _watch(self) -> None:
        self._lifeline.settimeout(None)
        with contextlib.suppress(OSError):
            self._lifeline.recv(1)
        self._has_ended.set()
        self._let_go()

    def borrow_channel(self) -> object:
        try:
            if not self._has_let_go:
                return super().borrow_channel()
        except (ConnectionError, FileNotFoundError):
            pass
        raise self.explain_loss()

    def return_channel(self, channel: object) -> None:
        if not self._has_let_go:
            super().return_channel(channel)

    def explain_loss(self) -> JvmGoneError:
        if self.is_closed:
            return JvmGoneError("this connection to a JVM has been closed; open another")
        if not self._has_ended.wait(_FAREWELL_SECONDS):
            return JvmGoneError(
                f"the JVM at {self.path} has dropped this call, as it does if a callback outlasts "
                "its timeout in native code; the connection still works"
            )
        return JvmGoneError(f"the gateway at {self.path} has ended the connection; connect again")

    def interrupt(self, call_id: int) -> float | None:
        """The threads that ask are new ones, and share a channel, as opening one takes long."""
        with self._interrupting:
            vars(self._idle).update(self._for_interrupts)
            self._for_interrupts = {}
            try:
                return super().interrupt(call_id)
            finally:
                self._for_interrupts = vars(self._idle).copy()
                vars(self._idle).clear()

    def abandon_call(self, call_id: int) -> None:
        def interrupt() -> None:
            with contextlib.suppress(JvmGoneError):
                self.interrupt(call_id)

        threading.Thread(target=interrupt, name="packcall-cancel", daemon=True).start()

    def close(self) -> None:
        self.is_closed = True
        with contextlib.suppress(OSError):  # so that its names are free once this returns
            self._lifeline.shutdown(socket.SHUT_WR)
            self._has_ended.wait(_FAREWELL_SECONDS)
        self._let_go()

    def _let_go(self) -> None:
        """Ends every wait, and frees what Java was holding."""
        with self._lock:
            self._has_let_go = True
            for connection in list(self._sockets):
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            self._idle, self._for_interrupts = threading.local(), {}
            servers, self._servers = self._servers, []
        for server in servers:
            if server is not threading.current_thread():
                server.join(0.2 / len(servers))
        self.trim_memory()
        self.at_crossings(None)
        self.drop_exports()
        self.java_classes.clear()
        self.forget()
        registry.close_space(self)

    def forget(self) -> None:
        _open.discard(self)

    def leave_to_parent(self) -> None:
        """A forked child must not keep the connection alive, or end it."""
        for connection in list(self._sockets):
            connection.close()
        self._lock = threading.RLock()
        self._servers.clear()


def _for_each_open(method: str) -> Any:
    return lambda: [getattr(peer, method)() for peer in list(_open)]


atexit.register(_for_each_open("close"))
_platform.after_fork(_for_each_open("leave_to_parent"))
_platform.after_fork(_open.clear)
