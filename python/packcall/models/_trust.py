"""How far merging has proved right for one function, and so which batches are verified."""

from __future__ import annotations

import logging
from collections.abc import Hashable
from dataclasses import dataclass

from packcall.models._comparing import Snapshot

_GUARDED = True

_PASSES_NEEDED = 3
_MOST_KINDS_REMEMBERED = 4096


@dataclass
class Record:
    """The batches of one kind so far. Only the leader of their group touches it."""

    batches: int = 0
    passes: int = 0
    most_rows: int = 0
    # A batch of identical calls proves nothing about others, but does about more of the same.
    repeated_call: Snapshot | None = None
    most_repeats: int = 0

    def is_due(self, rows: int) -> bool:
        """Count a batch. The first few are due, any of a new size, and then ever fewer."""
        self.batches += 1
        is_power_of_two = self.batches.bit_count() == 1
        return self.passes < _PASSES_NEEDED or rows > self.most_rows or is_power_of_two

    def covers(self, calls: list[Snapshot]) -> bool:
        """Tell whether these calls only repeat one that has been verified."""
        return len(calls) <= self.most_repeats and all(c == self.repeated_call for c in calls)

    def passed(self, calls: list[Snapshot], rows: int) -> None:
        """Note a batch whose results were those of lone runs."""
        if are_identical(calls):
            self.repeated_call, self.most_repeats = calls[0], len(calls)
        else:
            self.passes += 1
            self.most_rows = max(self.most_rows, rows)


class Trust:
    """What may still be done for one function. Safe from any thread."""

    def __init__(self, label: str) -> None:
        self.merging = True
        self.padding = True
        self._label = label
        self._records: dict[Hashable, Record] = {}

    def record_of(self, kind: Hashable) -> Record:
        """Each kind earns its own: a function may mix rows only for some shapes or options."""
        if len(self._records) > _MOST_KINDS_REMEMBERED:
            self._records = {}
        return self._records.setdefault(kind, Record())

    def withdraw(self, reason: str, *, padding_only: bool = False) -> None:
        """Stop merging, or only padding, for good, and log why."""
        if self.merging and (self.padding or not padding_only):
            what = "padded" if padding_only else "merged"
            logging.getLogger("packcall.models").warning(
                "calls of %s are no longer %s: %s", self._label, what, reason
            )
        self.padding = False
        if not padding_only:
            self.merging = False


def are_identical(calls: list[Snapshot]) -> bool:
    """Tell whether all calls have the same rows."""
    return all(call == calls[0] for call in calls)
