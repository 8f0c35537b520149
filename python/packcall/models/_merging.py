"""Which calls may share a batch, and how one batch is run: padded, split and verified."""

from __future__ import annotations

import contextvars
import math
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from packcall import _native
from packcall._core.context import Mixed
from packcall.models._comparing import Expected, Snapshot
from packcall.models._errors import TensorError
from packcall.models._rows import (
    Call,
    Place,
    check_rows,
    is_miscounted,
    join,
    map_result,
    result_columns,
    result_rows_back,
    result_rows_first,
    row_form,
    split,
)
from packcall.models._stats import Recorder
from packcall.models._trust import Record, Trust, are_identical

_MOST_FORMS_REMEMBERED = 4096
_SKIP_VERIFYING = "Batching(verify=False), in Java Batching.verify(false), merges them all the same"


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
    axis: int | Mapping[Any, int] | None = None
    """Declares the axis with one entry for each row: of all arrays, or of each by its name.

    None is the first axis, provided that a model's declared dimensions agree.
    """
    verify: bool = True
    """Whether the first batches, and a few later ones, are compared with lone runs.

    That repeats their rows. If the results differ, calls are no longer merged.
    """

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
        axes = self.axis.values() if isinstance(self.axis, Mapping) else [self.axis]
        if self.axis is not None and not all(type(axis) is int and axis >= 0 for axis in axes):
            raise ValueError(f"axis={self.axis!r}: give 0 or more, or such a number for each name")

    def _axis_of(self, name: object) -> int | None:
        if self.axis is None or isinstance(self.axis, int):
            return self.axis
        return self.axis.get(name, self.axis.get(str(name)))  # Java names a position "0".


class Job:
    """One call on its way through a batch."""

    __slots__ = ("call", "context", "error", "fill", "form", "group", "length", "result", "thread")

    call: Call
    context: contextvars.Context
    thread: int
    form: Hashable  # Everything that must match in a batch, apart from the padded length.
    group: Hashable
    length: int
    fill: dict[Place, float]  # The columns that may be padded, and with what.
    result: Any
    error: BaseException | None


class Merger:
    """Runs a function on several calls at once. Safe from any thread."""

    def __init__(
        self, function: Callable[..., Any], label: str, settings: Batching, recorder: Recorder
    ) -> None:
        self.trust = Trust(label)
        self._function = function
        self._settings = settings
        self._recorder = recorder
        self._reads_context = False
        # What an unpadded call of each (form, length) returns, so that a padded result can be
        # cut back to it. None where that depends on the data, which rules padding out.
        self._result_forms: dict[Hashable, dict[Place, Any] | None] = {}

    def job_for(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Job:
        """Work out which calls this one may be merged with."""
        job = Job()
        call = job.call = Call(args, kwargs, self._settings._axis_of)
        job.result = job.error = None
        job.length, job.fill = self._paddable(call)
        job.context, job.thread = contextvars.copy_context(), threading.get_ident()
        columns = frozenset(
            (place, (rows.dtype, -1, rows.shape[2:]) if place in job.fill else row_form(rows))
            for place, rows in call.columns.items()
        )
        group_by = self._settings.group_by
        chosen = group_by(*args, **kwargs) if group_by else None
        job.form = (columns, frozenset(call.constants.items()), tuple(call.places), chosen)
        band = int(math.log(job.length, self._settings.pad_ratio)) if job.length else -1
        job.group = (job.form, band, self._reads_context and _entries(job))
        return job

    def run(self, jobs: Sequence[Job]) -> None:
        """Set the result or the error of each job. They must be of one group."""
        if len(jobs) == 1:
            self._run_isolating_failures(jobs)
        elif not self.trust.merging:
            for job in jobs:
                self._run_isolating_failures([job])
        elif _is_padded(jobs) and not (self.trust.padding and self._can_pad(jobs)):
            for length in sorted({job.length for job in jobs}):
                self.run([job for job in jobs if job.length == length])
        elif not (self._settings.verify and self._ran_verified(jobs)):
            self._run_isolating_failures(jobs)

    def _run_isolating_failures(self, jobs: Sequence[Job]) -> None:
        self._recorder.ran_batch(len(jobs))
        if not self._attempt(jobs) and len(jobs) > 1:
            self.run(jobs[: len(jobs) // 2])
            self.run(jobs[len(jobs) // 2 :])

    def _attempt(self, jobs: Sequence[Job]) -> bool:
        """Run once. Only a lone call is given the error, since only there it is surely its own."""
        try:
            results = self._run_together(jobs)
        except (Exception, SystemExit) as error:
            if len(jobs) == 1:
                jobs[0].error = error
            return False
        for job, result in zip(jobs, results, strict=True):
            job.result, job.error = result, None
        return True

    def _ran_verified(self, jobs: Sequence[Job]) -> bool:
        """If this batch is due, answer each call from a lone run, and see if merging would do."""
        record = self.trust.record_of((jobs[0].group, _is_padded(jobs)))
        if not record.is_due(sum(job.call.rows for job in jobs)):
            return False
        try:
            calls = {job: Snapshot(job.call.columns) for job in jobs}
            if record.covers(list(calls.values())):
                return False
        except Exception as error:
            self.trust.withdraw(
                f"their arguments cannot be compared ({error!r}). {_SKIP_VERIFYING}"
            )
            self.run(jobs)
            return True

        for job in jobs:
            if self._attempt([job]):
                self._detach_result(job)
            else:
                del calls[job]
        try:
            merged = len(calls) if len(calls) > 1 and self._verify(calls, record) else 0
        except Exception as error:
            merged = 0
            self.trust.withdraw(f"their results cannot be compared ({error!r}). {_SKIP_VERIFYING}")
        for size in filter(None, [merged, *[1] * (len(jobs) - merged)]):
            self._recorder.ran_batch(size)
        return True

    def _detach_result(self, job: Job) -> None:
        """Copy a lone result, which may lie in a buffer that the function's next run overwrites."""
        job.result = map_result(job.result, lambda _, column: column.copy())

    def _verify(self, calls: dict[Job, Snapshot], record: Record) -> bool:
        """Merge calls that have run alone. Returns whether that gave the same results."""
        jobs, before = list(calls), list(calls.values())
        if any(Snapshot(job.call.columns) != calls[job] for job in jobs):
            self.trust.withdraw(
                f"it changes its arguments, and would change only a copy. {_SKIP_VERIFYING}"
            )
            return False
        expected = Expected([job.result for job in jobs])
        if not self.trust.merging or not (expected.tells_calls_apart() or are_identical(before)):
            return False
        # In both orders, or a function that sorts would pass on calls that came sorted.
        for step in (1,) if are_identical(before) else (1, -1):
            try:
                results = self._run_together(jobs[::step])[::step]
            except (Exception, SystemExit):
                return False
            if not expected.matches(results):
                self.trust.withdraw(
                    "results differed from those of lone runs. If its rows are not on the first "
                    f"axis, declare Batching's axis. If it is random by design, {_SKIP_VERIFYING}",
                    padding_only=_is_padded(jobs),
                )
                return False
        record.passed(before, sum(job.call.rows for job in jobs))
        return True

    def _run_together(self, jobs: Sequence[Job]) -> list[Any]:
        first = jobs[0]
        length = max(job.length for job in jobs)
        if len(jobs) == 1 and first.thread == threading.get_ident():
            returned = self._function(*first.call.args, **first.call.kwargs)
        elif len(jobs) == 1:
            returned = first.context.run(self._function, *first.call.args, **first.call.kwargs)
        else:
            columns = {
                place: join([_padded(job, place, length) for job in jobs])
                for place in first.call.columns
            }
            returned = self._run_merged(jobs, *first.call.with_columns(columns))

        axis_of = self._settings._axis_of
        result = result_rows_first(returned, axis_of) if self._settings.axis else returned
        row_counts = [job.call.rows for job in jobs]
        self._check_rows(result, sum(row_counts))
        if first.fill:
            self._remember_form((first.form, length), result)
        if len(jobs) == 1:
            return [returned]
        shares = split(result, row_counts)
        if _is_padded(jobs):
            shares = [self._cut_back(job, length, s) for job, s in zip(jobs, shares, strict=True)]
        return [result_rows_back(s, axis_of) for s in shares] if self._settings.axis else shares

    def _run_merged(self, jobs: Sequence[Job], args: list[Any], kwargs: dict[str, Any]) -> Any:
        """A function that asks for its call's context is given no one caller's for all of them."""
        context, mixed = jobs[0].context.copy(), Mixed()
        if len(set(map(_entries, jobs))) > 1:
            context.run(_native.call_context.set, mixed)
        try:
            returned = context.run(self._function, *args, **kwargs)
        finally:
            self._reads_context |= mixed.was_asked_for
        if mixed.was_asked_for:
            raise RuntimeError("the function asked for a context, and went on without one")
        return returned

    def _check_rows(self, result: Any, rows: int) -> None:
        try:
            check_rows(result, rows)
        except TensorError as error:
            # One call's row too many could make up for another's too few, and go unseen.
            if is_miscounted(result, rows):
                self.trust.withdraw(str(error))
            raise

    def _paddable(self, call: Call) -> tuple[int, dict[Place, float]]:
        """Return the call's length, and the fill of each array that is that long on axis 1."""
        pad = self._settings.pad
        if pad is None:
            return 0, {}
        length, fill = 0, {}
        for place, column in call.columns.items():
            value = pad.get(place[-1]) if isinstance(pad, Mapping) else pad
            if value is not None and type(column) is np.ndarray and column.ndim > 1:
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


def _entries(job: Job) -> Hashable:
    return frozenset(job.context.get(_native.call_context, {}).items())


def _is_padded(jobs: Sequence[Job]) -> bool:
    return any(job.length != jobs[0].length for job in jobs)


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
