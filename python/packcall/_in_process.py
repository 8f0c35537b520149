"""The peer for a JVM in this process, whichever of the two started the other."""

from __future__ import annotations

from packcall import _blas, _jpype_bridge, _native
from packcall._peer import Peer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from packcall._tensors import Placement


class InProcessPeer(Peer):
    def follow_java(self, is_open: bool) -> None:
        # The first one does the work that belongs to no application.
        if self is _jpype_bridge.peers[0]:
            return
        self.hold_java(is_open)
        if is_open:
            _jpype_bridge.closed_peers.discard(self)
        else:
            _jpype_bridge.closed_peers.add(self)

    def on_small_stack(self) -> None:
        _blas.hold_to_one_thread()

    def import_object(self, ref: _native.JavaRef, java_type: str) -> Any:
        return _jpype_bridge.to_jpype(ref)

    def import_error(self, ref: _native.JavaRef, description: str) -> BaseException:
        try:
            error: BaseException = _jpype_bridge.to_jpype(ref)
        except Exception:  # too little stack left for JPype; the exception still gets home
            return super().import_error(ref, description)
        return error

    def place(self, array: Any) -> Placement:
        if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
            array = array.astype(array.dtype.newbyteorder("="), order="C", subok=False)
        return array, "", array.ctypes.data


def connect() -> InProcessPeer:
    _jpype_bridge.forget_unloaded_peers()
    peer = InProcessPeer()
    _jpype_bridge.peers.append(peer)
    return peer
