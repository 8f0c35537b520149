"""The peer for a JVM in this process, whichever of the two started the other."""

from __future__ import annotations

import sys

from packcall import _native
from packcall._convert import java_objects, plans
from packcall._core import errors
from packcall._core.import_hooks import when_imported
from packcall._hosts.embedded import blas, jpype_bridge, jpype_values
from packcall._hosts.peer import Peer
from packcall._services import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from packcall._convert.tensors import Placement

_EXHAUSTED = ("java.lang.OutOfMemoryError", "java.lang.StackOverflowError")


class InProcessPeer(Peer):
    _has_proxies = False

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
        import threading

        # That one's stack is Python's own, or is judged by -Xss as the JVM starts.
        if threading.get_ident() != threading.main_thread().ident:
            blas.hold_to_one_thread()

    def plan_error(self, kind: type) -> errors.Plan:
        name, is_java = super().plan_error(kind)
        return name, (lambda _error: True) if jpype_bridge.is_java_type(kind) else is_java

    def holds(self, value: Any) -> bool:
        return jpype_bridge.is_java_type(type(value)) or super().holds(value)

    def reach(self, ref: _native.JavaRef) -> Any:
        is_loaded = self in jpype_bridge.peers
        return jpype_bridge.to_jpype(ref) if is_loaded else None

    def import_object(self, ref: _native.JavaRef, description: str) -> Any:
        if not description.endswith(java_objects.PLAIN_MARK):
            return jpype_bridge.to_jpype(ref)
        if not InProcessPeer._has_proxies:
            InProcessPeer._has_proxies = True
            when_imported("jpype", _accept_proxies)
        return super().import_object(ref, description)

    def import_error(self, ref: _native.JavaRef, description: str) -> BaseException:
        if description.startswith(_EXHAUSTED) and not jpype_bridge.is_in_use():
            return super().import_error(ref, description)  # JPype could not survive attaching now
        try:
            error: BaseException = jpype_bridge.to_jpype(ref)
        except Exception:  # too little stack left for JPype; the exception still gets home
            return super().import_error(ref, description)
        if description.startswith("org.jpype.PyExceptionProxy"):
            from packcall._hosts.embedded.jpype_classes import raised_in_proxy

            return raised_in_proxy(error)
        return error

    def exception_class(self, java_class: java_objects.JavaClass, lineage: str) -> Any:
        found = self.reach(java_class._ref)
        return sys.modules["jpype"].JClass(found)

    def place(self, array: Any) -> Placement:
        from packcall._convert.tensors import has_java_layout

        if not has_java_layout(array):
            array = array.astype(array.dtype.newbyteorder("="), order="C", subok=False)
        return array, "", array.ctypes.data


def _accept_proxies(jpype: Any) -> None:
    from packcall._hosts.embedded.jpype_classes import accept_proxies

    accept_proxies(jpype)


def _exit() -> None:
    from packcall._hosts.embedded.java_host import run_exit_handlers

    run_exit_handlers()


builtins.add("exit", _exit)
builtins.add("see_application_classes", jpype_bridge.see_application_classes)
plans.add_planner(jpype_values.plan, before_converters=True)


def connect() -> InProcessPeer:
    jpype_bridge.forget_unloaded_peers()
    peer = InProcessPeer()
    jpype_bridge.peers.append(peer)
    return peer
