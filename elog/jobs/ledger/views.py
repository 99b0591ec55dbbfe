"""What the ledger tells, as plain frozen data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from elog.engine.model import Field, Model
from elog.errors import UsageError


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
        is_whole = self.state == "finished" and self.count("success") == self.count("total")
        return is_whole and all(stage.succeeded for stage in self.stages)

    def summary(self) -> str:
        counts = [f"{self.count(name):,} {name}" for name in ("success", "failure", "error") if self.count(name)]
        if left := self.count("total") - self.count("done"):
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


# A model as the ledger keeps it, so that results can be exported after their wrapper has changed or gone.


_KEPT = ("key", "pattern", "cardinality", "type", "refers_to")


def as_json(model: Model) -> dict[str, Any]:
    def plain(field: Field) -> dict[str, Any]:
        return {name: getattr(field, name) for name in _KEPT} | {"fields": list(map(plain, field.fields))}

    return {"fields": list(map(plain, model.fields)), "custom_types": list(model.custom_types)}


def from_json(data: dict[str, Any]) -> Model:
    def field(plain: dict[str, Any]) -> Field:
        return Field(**{name: plain[name] for name in _KEPT}, fields=tuple(map(field, plain["fields"])))

    return Model(tuple(map(field, data["fields"])), {name: {} for name in data["custom_types"]})


def united(models: Sequence[Model]) -> Model:
    """One model that holds the records of all. Raises UsageError where they give one key different shapes."""
    custom_types = {name: schema for model in models for name, schema in model.custom_types.items()}
    return Model(_united(field for model in models for field in model.fields), custom_types)


def _united(fields: Iterable[Field]) -> tuple[Field, ...]:
    found: dict[str, Field] = {}
    for field in fields:
        first = found.setdefault(field.key, field)
        if (first.repeats, first.type, first.refers_to is None) != (field.repeats, field.type, field.refers_to is None):
            raise UsageError(f"the sources' models disagree about `{field.key}`; choose one source, or JSON")
        if first is not field:
            found[field.key] = replace(first, fields=_united([*first.fields, *field.fields]))
    return tuple(found.values())
