"""What a row is made of, before it is measured."""

from dataclasses import dataclass, field

from harness.results import Target


@dataclass(frozen=True)
class Entry:
    """A contender in a row. Each of its forms is measured, and the fastest is reported."""

    name: str
    subject: str
    forms: tuple[str, ...]
    size: int | None = None  # where it differs from the row's
    threads: int | None = None


@dataclass(frozen=True)
class Plan:
    """What to measure for one row. `task` is a name that the Java side knows."""

    id: str
    work: str
    task: str
    entries: tuple[Entry, ...]
    targets: tuple[Target, ...]
    size: int = 0
    threads: int = 1
    unit: str = "ns"
    warm_up_millis: int = 700
    millis: int = 120
    samples: int = 11
    note: str = ""
    charted: bool = False
    left_out: dict[str, str] = field(default_factory=dict)
