"""The peer for a JVM in another process, which is reached through channels in shared memory."""

from __future__ import annotations

import os
import threading
from _weakrefset import WeakSet  # `weakref` would slow every worker's start

from packcall import _native, _platform
from packcall._core.cancellation import new_call_id
from packcall._hosts.peer import Peer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from packcall._convert.tensors import Export
    from packcall._hosts.linked.shared_memory import SharedMemory

_GUARDED = True


class LinkedPeer(Peer):
    def __init__(self, folders: tuple[str, str], name: str) -> None:
        super().__init__()
        self._folders, self._name = folders, name
        self._sockets: WeakSet[_platform.Connection] = WeakSet()
        self._servers: list[threading.Thread] = []
        # A thread keeps its channel, and so one Java thread with its locks and thread-locals.
        self._idle = threading.local()
        self._memory: SharedMemory | None = None
        self._lock = threading.RLock()
        _native.use_channels(self)

    def open_for_java(self) -> object:
        """A channel on which Java calls."""
        return self._open(b"S", call_id=0)

    def open_link(self) -> None:
        server = threading.Thread(
            target=_native.serve_channel,
            args=[self, self.open_for_java()],
            name="packcall-callbacks",
            daemon=True,
        )
        with self._lock:
            self._servers = [*filter(threading.Thread.is_alive, self._servers), server]
            server.start()

    def _open(self, role: bytes, call_id: int) -> object:
        connection = _platform.Connection()
        with self._lock:
            self._sockets.add(connection)
        connection.connect(os.path.join(self._folders[0], f"{self._name}-socket"))
        connection.sendall(role)
        name = b""
        while not name.endswith(b"\n"):
            if not (byte := connection.recv(1)):
                raise ConnectionError("the JVM takes no more channels")
            name += byte
        if call_id:  # a signal may come just before the wait, or to another thread
            connection.limit_reads(microseconds=100_000)
        path = os.path.join(self._folders[name[0] - ord("0")], name[2:-1].decode())
        with _platform.open_and_remove(path) as mailbox:
            return _native.open_channel(connection, mailbox.fileno(), call_id)

    def borrow_channel(self) -> object:
        return vars(self._idle).pop("channel", None) or self._open(b"U", new_call_id())

    def return_channel(self, channel: object) -> None:
        self._idle.channel = channel

    def explain_loss(self) -> BaseException:
        """What a call raises whose channel has closed."""
        return RuntimeError("the connection to the JVM has closed")

    def abandon_call(self, call_id: int) -> None:
        """Is told of a call whose wait has been ended by a signal."""

    def _shared_memory(self) -> SharedMemory:
        if self._memory is None:
            from packcall._hosts.linked.shared_memory import SharedMemory

            with self._lock:
                self._memory = self._memory or SharedMemory(self._folders, self)
        return self._memory

    def map_tensor(self, ref: _native.JavaRef, file: str, offset: int, size: int) -> object:
        return self._shared_memory().view(ref, file, offset, size)

    def room_for_tensor(self, size: int) -> tuple[object, int, str, int]:
        lease = self._shared_memory().room(size)
        return lease, lease.address, lease.mapping.name, lease.offset

    def trim_memory(self) -> None:
        if self._memory is not None:
            self._memory.trim()

    def export_tensor(self, tensor: Any, is_argument: bool) -> Export | None:
        return self._shared_memory().export(tensor, is_argument)
