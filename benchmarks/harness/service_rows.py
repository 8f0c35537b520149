"""The rows that call as a service does: with a deadline, now and then, or beside other callers."""

from collections.abc import Iterator
from dataclasses import replace

from harness.plans import Entry, Plan
from harness.results import Target

_PLAIN = Entry("packcall, plain call", "packcall", ("call",))
_PY4J = Entry("Py4J", "py4j", ("pinned thread",))
_HTTP = Entry("HTTP sidecar", "http", ("keep-alive",))
_IN_PROCESS = {
    "Jep": ("jep", "PyCallable"),
    "PemJa": ("pemja", "invoke"),
    "jpy": ("jpy", "typed call"),
    "JPype": ("jpype", "proxy"),
}
_PEERS = tuple(Entry(name, subject, (form,)) for name, (subject, form) in _IN_PROCESS.items())
_ON_A_WORKER = Entry("packcall", "packcall-1-worker", ("call",))
_SOCKET = Entry("bare socket", "socket", ("blocking",))
_EACH_MILLISECOND = 1000


def _on_a_virtual_thread(entry: Entry) -> Entry:
    forms = tuple(f"{form}, on a virtual thread" for form in entry.forms)
    return replace(entry, subject=f"{entry.subject}-newest-jdk", forms=forms)


# The task is the percentile that the targets are about.
_TIMED = (
    Plan(
        "deadline",
        "A call with a deadline",
        "p50",
        (
            Entry("packcall", "packcall", ("with a deadline",)),
            _PLAIN,
            Entry("packcall, on a worker", "packcall-1-worker", ("with a deadline",)),
            _HTTP,
        ),
        (Target((_PLAIN.name,), within=10),),
        note="Each call is timed by itself, so the clock's own 20 ns or so are in every figure.",
        left_out=dict.fromkeys([*_IN_PROCESS, "Py4J"], "it has no deadline for one call"),
    ),
    Plan(
        "virtual",
        "A call from a virtual thread",
        "p50",
        (
            *map(_on_a_virtual_thread, (Entry("packcall", "packcall", ("call",)), _PY4J, _HTTP)),
            replace(_PLAIN, subject="packcall-newest-jdk"),
        ),
        (Target((_PLAIN.name,), within=10),),
        note="On the newest JDK that is installed.",
        left_out=dict.fromkeys(_IN_PROCESS, "it runs Python on the carrier, which it pins"),
    ),
    Plan(
        "item",
        "A stream's item",
        "p50",
        (Entry("packcall", "packcall", ("a generator's item",)), _PLAIN),
        (Target((_PLAIN.name,), within=3),),
    ),
    Plan(
        "crowded",
        "One call a millisecond beside a busy caller",
        "p99",
        (
            Entry("packcall", "packcall", ("call",)),
            Entry("packcall, alone", "packcall", ("call",), threads=1),
            *_PEERS,
            _PY4J,
            _HTTP,
        ),
        (Target(("packcall, alone",), within=10),),
        size=_EACH_MILLISECOND,
        threads=2,
        millis=400,
        samples=7,
    ),
    Plan(
        "paced",
        "One call a millisecond to another process",
        "p50",
        (_ON_A_WORKER, _SOCKET, _PY4J, _HTTP),
        (Target((_SOCKET.name,), within=1.3), Target((_PY4J.name,), faster=1)),
        size=_EACH_MILLISECOND,
        warm_up_millis=3000,
        millis=400,
        note="Each is first warmed up back to back.",
        charted=True,
    ),
)


def _with_both_percentiles(plan: Plan) -> Iterator[Plan]:
    for task, label in (("p50", "median"), ("p99", "99th percentile")):
        named = replace(plan, id=f"{plan.id}-{task}", work=f"{plan.work}: {label}", task=task)
        yield named if task == plan.task else replace(named, targets=(), charted=False, samples=5)


SERVICE_PLANS = (
    *(each for plan in _TIMED for each in _with_both_percentiles(plan)),
    Plan(
        "paced-cpu",
        "Processor time for each of those calls, in both processes",
        "cpu",
        (_ON_A_WORKER, _SOCKET, _PY4J, _HTTP),
        (Target(under=100),),
        size=_EACH_MILLISECOND,
        unit="us",
        warm_up_millis=3000,
        millis=1000,
        samples=5,
        note="The caller's own sleeping is included. 100 µs is a tenth of a core.",
    ),
)
