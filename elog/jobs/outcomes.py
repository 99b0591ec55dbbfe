"""What goes between the runner and a worker."""

from dataclasses import dataclass, field
from typing import NamedTuple

MAX_PAGE_BYTES = 1_000_000


class Task(NamedTuple):
    """One attempt at one tuple."""

    number: int
    attempt: int
    retried: int
    """The plan's retries that it has used."""
    inputs: str
    """As JSON."""


@dataclass(frozen=True, slots=True)
class FailedPage:
    """The last page that a tuple got before it failed."""

    url: str
    content_type: str | None
    body: bytes = field(repr=False)
    is_cut: bool


@dataclass(slots=True)
class TupleOutcome:
    task: Task
    status: str
    record: str
    """As `elog run` prints it."""
    started: float
    problem: str | None = None
    is_down: bool = False
    """The cause may pass: a site that is down, a browser that died, the time limit."""
    recovered: bool = False
    seconds: float = 0.0
    waited: float = 0.0
    """The part of `seconds` that was spent at the gate."""
    loads: int = 0
    worker: str | None = None
    rows: dict[str, list[dict[str, object]]] = field(default_factory=dict)
    """By table."""
    page: FailedPage | None = None


@dataclass(slots=True)
class BatchReport:
    """On a batch. Tasks without an outcome were not started."""

    outcomes: list[TupleOutcome]
    stuck_worker: str | None = None
    """The address of a worker in which a thread runs on that nothing can stop."""
