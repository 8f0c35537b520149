"""The peer for a JVM in this process, whichever of the two started the other."""

from __future__ import annotations

from packcall import _native
from packcall._hosts.embedded import blas, jpype_bridge
from packcall._hosts.peer import Peer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from packcall._convert.tensors import Placement


class InProcessPeer(Peer):
    def follow_java(self, is_open: bool) -> None:
        # The first one does the work that belongs to no application.
        if self is jpype_bridge.peers[0]:
            return
        self.hold_java(is_open)
        if is_open:
            jpype_bridge.closed_peers.discard(self)
        else:
            jpype_bridge.closed_peers.add(self)

    def on_small_stack(self) -> None:
        blas.hold_to_one_thread()

    def import_object(self, ref: _native.JavaRef, java_type: str) -> Any:
        return jpype_bridge.to_jpype(ref)

    def import_error(self, ref: _native.JavaRef, description: str) -> BaseException:
        try:
            error: BaseException = jpype_bridge.to_jpype(ref)
        except Exception:  # too little stack left for JPype; the exception still gets home
            return super().import_error(ref, description)
        return error

    def place(self, array: Any) -> Placement:
        if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
            array = array.astype(array.dtype.newbyteorder("="), order="C", subok=False)
        return array, "", array.ctypes.data


def connect() -> InProcessPeer:
    jpype_bridge.forget_unloaded_peers()
    peer = InProcessPeer()
    jpype_bridge.peers.append(peer)
    return peer
