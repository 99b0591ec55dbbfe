"""What the ledger tells, as plain frozen data."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any


@dataclass(frozen=True, slots=True)
class Tally:
    """One source in one run."""

    run: int
    started: datetime
    source: str
    version: str
    total: int
    success: int
    failure: int
    error: int
    recovered: int
    """Attempts whose data came from recovery."""
    attempts: int
    retries: int
    loads: int
    seconds: float

    @property
    def done(self) -> int:
        return self.success + self.failure + self.error


@dataclass(frozen=True, slots=True)
class StageResult:
    name: str
    succeeded: bool
    message: str
    time: datetime


@dataclass(frozen=True, slots=True)
class Run:
    """One run of a job, as it stood when it was read. `sources` has each source's totals."""

    id: int
    job: str
    state: str
    """`running`, `interrupted`, `cancelled` or `finished`."""
    input_names: list[str]
    started: datetime
    deadline: datetime | None
    finished: datetime | None
    expected_end: datetime | None
    planned_workers: int | None
    note: str | None
    """What it waits for, or why it stopped."""
    sources: list[Tally]
    stages: list[StageResult]

    def count(self, what: str) -> int:
        """The sum over its sources of `total`, `done`, a status, `recovered`, `attempts`, `retries` or `loads`."""
        return sum(getattr(tally, what) for tally in self.sources)

    @property
    def succeeded(self) -> bool:
        """Whether it finished, and every tuple and every stage succeeded."""
        is_whole = self.state == "finished" and self.count("success") == self.count("total")
        return is_whole and all(stage.succeeded for stage in self.stages)

    def summary(self) -> str:
        """One line with the run's state and counts."""
        counts = [f"{self.count(name):,} {name}" for name in ("success", "failure", "error") if self.count(name)]
        left = self.count("total") - self.count("done")
        if left:
            counts.append(f"{left:,} to go")
        return f"{self.job}, run {self.id}: {self.state}" + (f"; {', '.join(counts)}" if counts else "")


@dataclass(frozen=True, slots=True)
class Attempt:
    attempt: int
    status: str
    problem: str | None
    recovered: bool
    version: str
    worker: str | None
    started: datetime
    seconds: float
    loads: int


@dataclass(frozen=True, slots=True)
class TupleState:
    number: int
    source: str
    inputs: dict[str, str]
    state: str
    attempts: list[Attempt]
    has_page: bool

    @property
    def problem(self) -> str | None:
        return self.attempts[-1].problem if self.attempts else None


@dataclass(frozen=True, slots=True)
class StoredResult:
    number: int
    source: str
    inputs: dict[str, str]
    record: dict[str, Any]
    """As `Result.to_dict` gave it, with Decimal for each number that has a fraction."""


@dataclass(frozen=True, slots=True)
class WorkerLoad:
    address: str
    name: str
    threads: int
    busy: int
    cpu: float
    """In percent of one core."""
    memory: int
    seen: datetime
    is_present: bool
