"""Sends Java's standard streams through Python's, where pytest captures them."""

from __future__ import annotations

import codecs
import contextlib
import sys
from collections.abc import Iterator
from typing import Any


class _Channel:
    """A java.nio WritableByteChannel: an OutputStream is a class, which JPype cannot extend."""

    def __init__(self, stream_name: str) -> None:
        self._stream_name = stream_name
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write(self, buffer: Any) -> int:
        import jpype

        data = jpype.JByte[int(buffer.remaining())]
        buffer.get(data)
        stream = getattr(sys, self._stream_name)
        with contextlib.suppress(ValueError):  # a Java thread outlived the test's capture
            stream.write(self._decoder.decode(bytes(data)))
            stream.flush()
        return len(data)

    def isOpen(self) -> bool:
        return True

    def close(self) -> None:
        pass


@contextlib.contextmanager
def java_output_through_python() -> Iterator[None]:
    import jpype

    def stream(name: str) -> Any:
        channel = jpype.JProxy("java.nio.channels.WritableByteChannel", inst=_Channel(name))
        raw = jpype.JClass("java.nio.channels.Channels").newOutputStream(channel)
        return jpype.JClass("java.io.PrintStream")(raw, True, "UTF-8")

    system = jpype.JClass("java.lang.System")
    out, err = system.out, system.err
    system.setOut(stream("stdout"))
    system.setErr(stream("stderr"))
    try:
        yield
    finally:
        system.setOut(out)
        system.setErr(err)
