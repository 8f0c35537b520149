"""The rows to measure: who does which work in which forms, and the targets."""

from harness.plans import Entry, Plan
from harness.results import Target
from harness.service_rows import SERVICE_PLANS

_NAMES = {
    "jep": "Jep",
    "pemja": "PemJa",
    "jpy": "jpy",
    "jpype": "JPype",
    "py4j": "Py4J",
    "http": "HTTP sidecar",
    "floor": "floor",
}
_PEERS = tuple(name for name in _NAMES.values() if name != "floor")
_BY_HAND = tuple(f"{name}, by hand" for name in _PEERS)

_CALL_FORMS = {
    "jep": "PyCallable",
    "pemja": "invoke",
    "jpy": "typed call",
    "jpype": "proxy",
    "py4j": "pinned thread",
    "http": "keep-alive",
}
_TENSOR_FORMS = {
    "jep": "DirectNDArray",
    "pemja": "bytes",
    "jpy": "float array",
    "jpype": "direct buffer",
    "py4j": "bytes",
    "http": "bytes",
}
_BOUND = "bound interface"


def _peer(subject: str, *forms: str) -> Entry:
    return Entry(_NAMES[subject], subject, forms)


def _peers(forms: dict[str, str], *subjects: str) -> tuple[Entry, ...]:
    return tuple(_peer(subject, forms[subject]) for subject in subjects or forms)


def _by_hand(subject: str, *forms: str) -> Entry:
    return Entry(f"{_NAMES[subject]}, by hand", subject, forms)


def _ours(*forms: str) -> Entry:
    return Entry("packcall", "packcall", forms)


_ADDING_PEERS = (
    _peer("jep", "PyCallable", "invoke"),
    *_peers(_CALL_FORMS, "pemja", "jpy", "jpype", "py4j", "http"),
)
_RECORD_TARGETS = (
    Target(_PEERS, faster=5),
    Target(_BY_HAND, faster=1),
)
_SMALL_TENSOR = Entry("packcall, 384 floats", "packcall", ("call",), size=384)
_FLAT = Target((_SMALL_TENSOR.name,), within=1.2)
_COPIES = "it copies the data, as the smaller tensors show"

PLANS = (
    Plan(
        "add",
        "Java calls Python: two longs",
        "add",
        (
            Entry("packcall, bound", "packcall", (_BOUND,)),
            Entry("packcall, call", "packcall", ("call",)),
            Entry("packcall, pushArg", "packcall", ("pushArg",)),
            _peer("floor", "bare JNI"),
            *_ADDING_PEERS,
        ),
        (
            Target(_PEERS, faster=5, subject="packcall, bound"),
            Target(("floor",), within=1.7, subject="packcall, bound"),
            Target(("packcall, call",), within=1, subject="packcall, bound"),
            Target(_PEERS, faster=4, subject="packcall, call"),
            Target(("Jep",), faster=3, subject="packcall, call"),
            Target(("JPype",), faster=10, subject="packcall, call"),
            Target(_PEERS, faster=4, subject="packcall, pushArg"),
        ),
        samples=21,
        note="The floor is one JNI call that takes the GIL and vectorcalls the function.",
        charted=True,
    ),
    Plan(
        "allocation",
        "Java heap used by a call with two longs",
        "allocation",
        (_ours(_BOUND), Entry("packcall, call", "packcall", ("call",))),
        (Target(under=1),),
        unit="B",
        millis=300,
        samples=3,
        note="From JMH's GC profiler. The smallest object has 16 bytes, so a fraction of a byte is "
        "the harness's own allocation spread over the calls.",
    ),
    Plan(
        "string",
        "A 100-character string there and back",
        "string",
        (_ours("call", _BOUND), *_peers(_CALL_FORMS)),
        (Target(_PEERS, faster=2.5),),
        size=100,
        charted=True,
    ),
    Plan(
        "upcall",
        "Python calls Java: two longs",
        "upcall",
        (
            _ours("Function.Callback"),
            _peer("floor", "bare JNI"),
            *(_peer(s, "static method") for s in ("jep", "pemja", "jpy", "jpype", "py4j")),
        ),
        (
            Target(_PEERS, faster=1),
            Target(("floor",), within=1.7),
            Target(("JPype",), faster=1.5),
        ),
        samples=21,
        note="Timed in Python with `timeit`, the loop included. The floor is a C function that "
        "releases the GIL and calls a static method through JNI.",
        charted=True,
        left_out={"HTTP sidecar": "it has no calls in this direction"},
    ),
    Plan(
        "record",
        "A five-field record there and back",
        "record",
        (
            _ours(_BOUND),
            *(_peer(s, "Java object") for s in ("jep", "pemja", "jpy", "jpype", "py4j")),
            _peer("http", "JSON"),
            _by_hand("jep", "five values", "JSON"),
            _by_hand("pemja", "five values", "JSON"),
        ),
        _RECORD_TARGETS,
        note="A Java record becomes a dataclass, and the result a new record. A peer is handed the "
        "record and reads its fields from Python. By hand, the caller takes the record apart or "
        "serialises it (Jackson and orjson), and the bridge sees no record.",
        charted=True,
    ),
    Plan(
        "records",
        "A list of 1,000 records there and back",
        "records",
        (
            _ours(_BOUND),
            *(_peer(s, "Java objects") for s in ("jep", "pemja", "jpy", "jpype")),
            _peer("http", "JSON"),
            _by_hand("jep", "JSON"),
            _by_hand("pemja", "JSON"),
            _by_hand("py4j", "JSON"),
        ),
        _RECORD_TARGETS,
        size=1000,
        charted=True,
    ),
    Plan(
        "strings",
        "A list of 1,000,000 strings there and back",
        "strings",
        (_ours("call"), Entry("packcall, 100,000 strings", "packcall", ("call",), size=100_000)),
        (Target(("packcall, 100,000 strings",), within=14),),
        size=1_000_000,
        millis=500,
        samples=5,
    ),
    Plan(
        "tensor",
        "A tensor of 384 floats there and back",
        "tensor",
        (_ours("call"), *_peers(_TENSOR_FORMS)),
        (Target(("Jep",), faster=4), Target(_PEERS, faster=1)),
        size=384,
        note="Python gets a numpy array. Each contender starts from the container that suits it, "
        "filled ahead of the timing; packcall's time includes releasing the result.",
    ),
    Plan(
        "tensor-600kb",
        "A tensor of 150,528 floats there and back",
        "tensor",
        (_ours("call"), _SMALL_TENSOR, *_peers(_TENSOR_FORMS)),
        (Target(("Jep",), faster=4), _FLAT),
        size=150_528,
        charted=True,
    ),
    Plan(
        "tensor-100mb",
        "A tensor of 100 MB there and back",
        "tensor",
        (_ours("call"), _SMALL_TENSOR, *_peers(_TENSOR_FORMS, "jep", "jpype")),
        (Target(("Jep",), faster=4), _FLAT),
        size=25_000_000,
        left_out=dict.fromkeys(("PemJa", "jpy", "Py4J", "HTTP sidecar"), _COPIES),
    ),
    Plan(
        "exception",
        "A Python exception caught in Java",
        "exception",
        (
            _ours("call"),
            *_peers(_CALL_FORMS, "jep", "pemja", "jpy", "py4j", "http"),
            _by_hand("jpype", "a Java exception made in Python"),
        ),
        (Target(_PEERS, faster=3), Target(_BY_HAND, faster=1)),
        note="Java catches a `ValueError` and reads its message. By hand, Python catches it and "
        "throws a Java exception with the same message and no Python frames.",
        charted=True,
        left_out={"JPype": "the exception that Java catches has no message"},
    ),
    Plan(
        "first-exception",
        "The first exception of a process",
        "first-exception",
        (_ours("call"),),
        (Target(under=50),),
        unit="ms",
        samples=5,
        note="Each sample is a new JVM that has made one successful call.",
    ),
    Plan(
        "threads",
        "8 Java threads calling a short function",
        "add",
        (
            _ours(_BOUND),
            Entry("packcall, 1 thread", "packcall", (_BOUND,), threads=1),
            *_peers(_CALL_FORMS),
        ),
        (Target(("packcall, 1 thread",), within=2), Target(_PEERS, faster=1)),
        threads=8,
        millis=250,
        samples=5,
        note="Wall time divided by the calls that all threads finished.",
        charted=True,
    ),
    Plan(
        "worker",
        "Two longs to another process, back to back",
        "add",
        (Entry("packcall", "packcall-1-worker", ("call",)), *_peers(_CALL_FORMS, "py4j", "http")),
        (Target(("Py4J",), faster=10), Target(("Py4J", "HTTP sidecar"), faster=3)),
        warm_up_millis=5000,
        samples=21,
        charted=True,
    ),
    *SERVICE_PLANS,
    Plan(
        "worker-tensor",
        "A 600 KB tensor to another process and back",
        "tensor",
        (
            Entry("packcall", "packcall-1-worker", ("ordinary array",)),
            Entry("packcall, shared memory", "packcall-1-worker", ("py.empty",)),
            _peer("http", "bytes"),
        ),
        (
            Target(("HTTP sidecar",), faster=10),
            Target(("HTTP sidecar",), faster=10, subject="packcall, shared memory"),
        ),
        size=150_528,
        warm_up_millis=3000,
        charted=True,
    ),
    Plan(
        "worker-scaling",
        "CPU-bound Python on two workers",
        "loop",
        (
            Entry("packcall", "packcall-2-workers", ("call",)),
            Entry("packcall, 1 worker", "packcall-1-worker", ("call",)),
        ),
        (Target(("packcall, 1 worker",), faster=1.8),),
        size=100_000,
        threads=2,
        millis=400,
        note="Two Java threads each call a pure-Python loop of 100,000 steps.",
    ),
    Plan(
        "worker-idle",
        "Processor time of two workers in an idle second",
        "idle",
        (Entry("packcall", "packcall-2-workers", ("call",)),),
        (Target(under=0),),
        unit="ms",
        millis=1000,
        samples=3,
        note="As the operating system counts it, in ticks of 10 ms.",
    ),
    Plan(
        "start",
        "From launching the program to the first result",
        "start",
        (
            _ours("operator.add"),
            Entry("packcall, with numpy", "packcall", ("call",)),
            _peer("floor", "java, then python"),
            *_peers(_CALL_FORMS),
        ),
        (
            Target(("floor",), within=1.5),
            Target(("floor",), within=1.5, subject="packcall, with numpy"),
            Target(_PEERS, faster=1, subject="packcall, with numpy"),
        ),
        unit="ms",
        samples=5,
        note='The floor is an empty `java` and `python -c "import numpy"` run in turn. The peers '
        "call a module that imports numpy.",
    ),
)
