"""Measures one row: warms every contender up, then has them take turns."""

import statistics
import sys
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field

from harness import processes, subjects
from harness.plans import Entry, Plan
from harness.results import NANOSECONDS, Row

FAILED = "it failed or gave a wrong result"

# These do much of their work in Java, so the JIT compiler needs longer.
_SLOW_WARM_UP_MILLIS = {"packcall": 1500, "py4j": 1500, "http": 2000, "JSON": 1500}
_NEW_PROCESS_TASKS = ("start", "first-exception")


@dataclass
class _Case:
    entry: Entry
    form: str
    subject: subjects.Subject
    samples: list[float] = field(default_factory=list)


class _Bench:
    """A row's processes: one for each subject, used for no other row."""

    def __init__(self, plan: Plan, cleanup: ExitStack) -> None:
        self._plan = plan
        self._cleanup = cleanup
        self._samplers: dict[str, processes.Process] = {}

    def sample(self, case: _Case, millis: int) -> float:
        plan, entry, name = self._plan, case.entry, case.entry.subject
        if plan.task in _NEW_PROCESS_TASKS:
            return processes.first_call_nanos(plan.task, case.form, name, case.subject)
        if name not in self._samplers:
            self._samplers[name] = processes.sampler(plan.id, name, case.subject)
            self._cleanup.callback(self._samplers[name].close)
        size, threads = entry.size or plan.size, entry.threads or plan.threads
        return self._samplers[name].sample(plan.task, case.form, size, threads, millis)


def _warm_up_millis(plan: Plan, case: _Case) -> int:
    keys = (subjects.family(case.entry.subject), case.form)
    return max(plan.warm_up_millis, *(_SLOW_WARM_UP_MILLIS.get(key, 0) for key in keys))


def measure(plan: Plan, families: Collection[str], quick: bool) -> Row:
    """Runs the entries whose subject is among `families`. One that fails is listed as not run."""
    not_run = dict(plan.left_out)
    cases = []
    for entry in plan.entries:
        if subjects.family(entry.subject) not in families:
            continue
        subject = subjects.prepare(entry.subject)
        if isinstance(subject, subjects.Subject):
            cases += [_Case(entry, form, subject) for form in entry.forms]
        else:
            not_run[entry.name] = str(subject)

    with ExitStack() as cleanup:
        bench = _Bench(plan, cleanup)
        for turn in range(1 + (1 if quick else plan.samples)):
            # Every other turn runs backwards, so that a drift in speed favours nobody.
            for case in reversed(cases) if turn % 2 else cases:
                if case.entry.name in not_run:
                    continue
                millis = 50 if quick else plan.millis if turn else _warm_up_millis(plan, case)
                try:
                    cost = bench.sample(case, millis)
                except processes.Failed as failure:
                    print(f"{plan.id}, {case.entry.name}: {failure}", file=sys.stderr)
                    not_run[case.entry.name] = FAILED
                    continue
                if turn:
                    case.samples.append(round(cost / NANOSECONDS.get(plan.unit, 1), 3))

    best: dict[str, _Case] = {}
    finished = [case for case in cases if case.entry.name not in not_run]
    for case in sorted(finished, key=lambda case: statistics.median(case.samples)):
        best.setdefault(case.entry.name, case)
    return Row(
        id=plan.id,
        work=plan.work,
        unit=plan.unit,
        samples={name: case.samples for name, case in best.items()},
        not_run=not_run,
        targets=plan.targets,
        note=plan.note,
        forms={name: case.form for name, case in best.items()},
        charted=plan.charted,
    )
