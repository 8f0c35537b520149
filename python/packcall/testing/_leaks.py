"""Finds the handles that a test owns and has not released."""

from __future__ import annotations

import gc
import re
from collections import Counter

import packcall
from packcall._core import ownership

_SHOWN = 5
_JAVA_PLUMBING = re.compile(r"\s*at (org\.junit\.|java\.base/|org\.packcall\.([A-Z]|internal\.))")


class LeakCheck:
    """Compares where handles were made, not how many there are: the collector may take an older
    handle during the test, which would hide a new one from a count."""

    def __init__(self, trace: bool) -> None:
        self._before = Counter(packcall.live_handle_sites())
        self._was_tracing = ownership.tracing()
        packcall.trace_handles(trace or self._was_tracing)

    def finish(self) -> str | None:
        """A description of the leaks, if there are any."""
        packcall.trace_handles(self._was_tracing)
        if self._new_sites():
            gc.collect()  # a handle that only garbage holds is as good as released
        return describe_leaks(self._new_sites(), "@pytest.mark.allow_leaks")

    def _new_sites(self) -> Counter[str]:
        return Counter(packcall.live_handle_sites()) - self._before


def describe_leaks(sites: Counter[str], marker: str) -> str | None:
    if not sites:
        return None
    heading = (
        f"the test left {sites.total()} handle(s) unreleased; "
        f"release or close each one, or mark the test {marker}"
    )
    shown = [f"{count} x {_own_frames(site)}" for site, count in sites.most_common(_SHOWN)]
    hidden = [f"and {len(sites) - _SHOWN} more place(s)"] if len(sites) > _SHOWN else []
    return "\n\n".join([heading, *shown, *hidden])


def _own_frames(site: str) -> str:
    """Without the frames of packcall and the test runner."""
    heading, *frames = site.rstrip().split("\n  File ")
    own = [frame for frame in frames if "/_pytest/" not in frame and "/pluggy/" not in frame]
    lines = "\n  File ".join([heading, *own]).splitlines()
    return "\n".join(line for line in lines if not _JAVA_PLUMBING.match(line))
