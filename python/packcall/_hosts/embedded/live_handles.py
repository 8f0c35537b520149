"""The unreleased handles of both languages in this process."""

from packcall._core import ownership
from packcall._hosts.embedded import jpype_bridge


def live_handles() -> int:
    """How many owned handles are unreleased, in Python and in a JVM in this process.

    Results, `convertFunc` and `copy()` are owned. Functions from the registry, callback arguments
    and container elements are not: the collector looks after them.
    """
    return ownership.python_count() + sum(
        peer.call_java("liveHandles") for peer in jpype_bridge.open_peers()
    )


def live_handle_sites() -> list[str]:
    """One description for each handle that `live_handles` counts, with the stack that made it if
    `trace_handles` was on at the time."""
    in_java = [
        site for peer in jpype_bridge.open_peers() for site in peer.call_java("liveHandleSites")
    ]
    return ownership.python_sites() + in_java


def trace_handles(enabled: bool) -> None:
    """Starts or stops recording where owned handles are made, in both languages. It is slow."""
    ownership.trace_python(enabled)
    for peer in jpype_bridge.open_peers():
        peer.call_java("traceHandles", enabled)
