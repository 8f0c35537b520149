"""Which calls may share a batch, and how one batch is run, with padding when asked for."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from packcall.models._rows import (
    Call,
    Place,
    check_rows,
    join,
    map_result,
    result_columns,
    row_form,
    split,
)
from packcall.models._stats import Recorder

_MOST_FORMS_REMEMBERED = 4096


@dataclass(frozen=True)
class Batching:
    """How concurrent calls are merged. A wrong setting raises ``ValueError`` at once."""

    max_size: int = 32
    """The most rows in a batch. A call with more rows than this runs alone."""
    max_wait: float = 0.005
    """The longest time, in seconds, that a batch is held back for more callers."""
    max_queue: int = 1024
    """The most calls that may wait. One more raises ``QueueFullError``."""
    pad: float | Mapping[Any, float] | None = None
    """The value that pads axis 1 of arrays, or one for each feed, keyword or position to pad.

    None pads nothing, so only calls of equal shape are merged.
    """
    pad_ratio: float = 1.25
    """How many times longer than the shortest call the longest of a padded batch may be."""
    group_by: Callable[..., Hashable] | None = None
    """Called with each call's arguments; only calls with equal results are merged."""

    def __post_init__(self) -> None:
        for name in ("max_size", "max_queue"):
            count = getattr(self, name)
            if not isinstance(count, int) or count < 1:
                raise ValueError(f"{name}={count!r}: give a whole number, 1 or more")
        if not 0 <= self.max_wait < math.inf:
            raise ValueError(f"max_wait={self.max_wait!r}: give 0 or more seconds")
        if not self.pad_ratio > 1:
            raise ValueError(f"pad_ratio={self.pad_ratio!r}: give more than 1, such as 1.25")
        values = self.pad.values() if isinstance(self.pad, Mapping) else [self.pad]
        if self.pad is not None and not all(isinstance(v, (int, float, np.number)) for v in values):
            raise ValueError(f"pad={self.pad!r}: give a number, or a number for each name")


class Job:
    """One call on its way through a batch."""

    __slots__ = ("call", "error", "fill", "form", "group", "length", "result")

    call: Call
    form: Hashable  # Everything that must match in a batch, apart from the padded length.
    group: Hashable
    length: int
    fill: dict[Place, float]  # The columns that may be padded, and with what.
    result: Any
    error: BaseException | None


class Merger:
    """Runs a function on several calls at once. Safe from any thread."""

    def __init__(self, function: Callable[..., Any], settings: Batching, recorder: Recorder):
        self._function = function
        self._settings = settings
        self._recorder = recorder
        # What an unpadded call of each (form, length) returns, so that a padded result can be
        # cut back to it. None where that depends on the data, which rules padding out.
        self._result_forms: dict[Hashable, dict[Place, Any] | None] = {}

    def job_for(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Job:
        """Work out which calls this one may be merged with."""
        job = Job()
        call = job.call = Call(args, kwargs)
        job.result = job.error = None
        job.length, job.fill = self._paddable(call)
        columns = frozenset(
            (place, (rows.dtype, -1, rows.shape[2:]) if place in job.fill else row_form(rows))
            for place, rows in call.columns.items()
        )
        group_by = self._settings.group_by
        chosen = group_by(*args, **kwargs) if group_by else None
        job.form = (columns, frozenset(call.constants.items()), chosen)
        band = int(math.log(job.length, self._settings.pad_ratio)) if job.length else -1
        job.group = (job.form, band)
        return job

    def run(self, jobs: Sequence[Job]) -> None:
        """Set the result or the error of each job. They must be of one group."""
        if self._settings.pad is None or self._can_pad(jobs):
            self._run_isolating_failures(jobs)
            return
        for length in sorted({job.length for job in jobs}):
            self._run_isolating_failures([job for job in jobs if job.length == length])

    def _run_isolating_failures(self, jobs: Sequence[Job]) -> None:
        self._recorder.ran_batch(len(jobs))
        try:
            results = self._run_together(jobs)
        except (Exception, SystemExit) as error:
            if len(jobs) == 1:
                jobs[0].error = error
                return
        else:
            for job, result in zip(jobs, results, strict=True):
                job.result = result
            return
        # Outside the handler, or the batch's error would be chained to each caller's own.
        self.run(jobs[: len(jobs) // 2])
        self.run(jobs[len(jobs) // 2 :])

    def _run_together(self, jobs: Sequence[Job]) -> list[Any]:
        first = jobs[0]
        length = max(job.length for job in jobs)
        if len(jobs) == 1:
            result = self._function(*first.call.args, **first.call.kwargs)
        else:
            columns = {
                place: join([_padded(job, place, length) for job in jobs])
                for place in first.call.columns
            }
            args, kwargs = first.call.with_columns(columns)
            result = self._function(*args, **kwargs)

        row_counts = [job.call.rows for job in jobs]
        check_rows(result, sum(row_counts))
        shares = [result] if len(jobs) == 1 else split(result, row_counts)
        if first.fill:
            self._remember_form((first.form, length), result)
        if all(job.length == length for job in jobs):
            return shares
        return [self._cut_back(job, length, share) for job, share in zip(jobs, shares, strict=True)]

    def _paddable(self, call: Call) -> tuple[int, dict[Place, float]]:
        """Return the call's length, and the fill of each array that is that long on axis 1."""
        pad = self._settings.pad
        if pad is None:
            return 0, {}
        length, fill = 0, {}
        for place, column in call.columns.items():
            value = pad.get(place[-1]) if isinstance(pad, Mapping) else pad
            if value is not None and isinstance(column, np.ndarray) and column.ndim > 1:
                length = length or column.shape[1]
                if column.shape[1] == length > 0:
                    fill[place] = value
        return length, fill

    def _remember_form(self, key: Hashable, result: Any) -> None:
        form = {
            place: column.shape[1:] if isinstance(column, np.ndarray) else row_form(column)
            for place, column in result_columns(result)
        }
        if len(self._result_forms) > _MOST_FORMS_REMEMBERED:
            self._result_forms.clear()
        if self._result_forms.setdefault(key, form) != form:
            self._result_forms[key] = None

    def _can_pad(self, jobs: Sequence[Job]) -> bool:
        forms = [self._result_forms.get((job.form, job.length)) for job in jobs]
        longest = self._result_forms.get((jobs[0].form, max(job.length for job in jobs)))
        return all(_fits_inside(form, longest) for form in forms)

    def _cut_back(self, job: Job, padded_length: int, share: Any) -> Any:
        own = self._result_forms.get((job.form, job.length))
        if own is None or self._result_forms.get((job.form, padded_length)) is None:
            # Fails the batch, whose calls are then run again without padding.
            raise LookupError("the shape of the result depends on more than the length")

        def cut(place: Place, column: Any) -> Any:
            if isinstance(column, np.ndarray) and column.shape[1:] != own[place]:
                return column[(slice(None), *map(slice, own[place]))].copy()
            return column

        return map_result(share, cut)


def _padded(job: Job, place: Place, length: int) -> Any:
    column = job.call.columns[place]
    if job.length == length or place not in job.fill:
        return column
    padded = np.full((len(column), length, *column.shape[2:]), job.fill[place], column.dtype)
    padded[:, : job.length] = column
    return padded


def _fits_inside(form: dict[Place, Any] | None, longest: dict[Place, Any] | None) -> bool:
    """Tell whether a result of the longest form can be cut down to ``form``."""
    if form is None or longest is None or form.keys() != longest.keys():
        return False
    for place, own in form.items():
        other = longest[place]
        arrays = isinstance(own, tuple) and isinstance(other, tuple) and len(own) == len(other)
        if own != other and not (arrays and all(a <= b for a, b in zip(own, other, strict=True))):
            return False
    return True
