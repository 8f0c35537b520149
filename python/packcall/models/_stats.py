"""Counters and latency percentiles, in bounded memory."""

from __future__ import annotations

import collections
import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

_GUARDED = True

_LATENCIES_KEPT = 4096


@dataclass(frozen=True)
class Stats:
    """What a model or batched function has done so far.

    Latencies run from the start of a call to its result, queueing included. They cover the last
    4,096 calls that succeeded, and are 0 before the first.
    """

    calls: int
    """Calls that have ended, in any way."""
    failures: int
    """Calls that raised, not counting refused ones."""
    refused: int
    """Calls that met a full queue."""
    queued: int
    """Calls waiting for a batch now."""
    batch_sizes: dict[int, int]
    """How many runs of the function merged each number of calls. Empty without batching."""
    p50_ms: float
    p90_ms: float
    p99_ms: float
    max_ms: float

    @property
    def batches(self) -> int:
        """How often batching ran the function, retries of a failed batch included."""
        return sum(self.batch_sizes.values())

    @property
    def mean_batch_size(self) -> float:
        """The mean number of calls in a batch, or 0 before the first."""
        merged = sum(size * count for size, count in self.batch_sizes.items())
        return merged / self.batches if self.batches else 0.0


class Recorder:
    """Collects what ``Stats`` reports. Safe from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._successes = self._failures = self._refused = 0
        self._batch_sizes: collections.Counter[int] = collections.Counter()
        self._latencies: collections.deque[float] = collections.deque(maxlen=_LATENCIES_KEPT)

    def succeeded(self, seconds: float) -> None:
        """Count a call that returned."""
        with self._lock:
            self._successes += 1
            self._latencies.append(seconds)

    def failed(self, *, refused: bool) -> None:
        """Count a call that raised."""
        with self._lock:
            self._refused += refused
            self._failures += not refused

    def ran_batch(self, calls: int) -> None:
        """Count one run of the function."""
        with self._lock:
            self._batch_sizes[calls] += 1

    def sample(self, queued: int) -> dict[str, Any]:
        """Return the raw figures as plain values, which can cross from another process."""
        with self._lock:
            return {
                "calls": self._successes + self._failures + self._refused,
                "failures": self._failures,
                "refused": self._refused,
                "queued": queued,
                "batch_sizes": dict(self._batch_sizes),
                "latencies": list(self._latencies),
            }


def summarize(samples: Iterable[dict[str, Any]]) -> Stats:
    """Combine the samples of one or more recorders."""
    totals: collections.Counter[str] = collections.Counter()
    batch_sizes: collections.Counter[int] = collections.Counter()
    latencies: list[float] = []
    for sample in samples:
        totals.update({name: sample[name] for name in ("calls", "failures", "refused", "queued")})
        batch_sizes.update(sample["batch_sizes"])
        latencies += sample["latencies"]
    latencies.sort()

    def percentile(percent: int) -> float:
        nearest_rank = math.ceil(percent * len(latencies) / 100)
        return 1000 * latencies[nearest_rank - 1] if latencies else 0.0

    return Stats(
        calls=totals["calls"],
        failures=totals["failures"],
        refused=totals["refused"],
        queued=totals["queued"],
        batch_sizes=dict(sorted(batch_sizes.items())),
        p50_ms=percentile(50),
        p90_ms=percentile(90),
        p99_ms=percentile(99),
        max_ms=percentile(100),
    )
