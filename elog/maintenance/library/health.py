"""What the monitor finds when it tests a wrapper, and the history of its findings."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from elog.errors import UsageError
from elog.io.settings import check_format
from elog.maintenance.library.entries import FORMAT

TARGET = 0.98
"""The share of the data that a successful test extracts."""
State = Literal["well", "recovered", "down", "blocked", "gone", "invalid", "broken"]
STATES: tuple[State, ...] = ("well", "recovered", "down", "blocked", "gone", "invalid", "broken")
"""From the least to the most pressing."""
AWAY: tuple[State, ...] = ("down", "blocked")
"""These say nothing about the wrapper, and usually pass by themselves."""
MonitorVerdict = Literal["success", "failure", "error"]
"""The monitor's judgement of a test, by the 98% rule. It is stored as `status`, but is not a `Result`'s status."""
STATUSES: tuple[MonitorVerdict, ...] = ("success", "failure", "error")
MEANINGS: dict[State, str] = {
    "well": "by the basic scan",
    "recovered": "but only by recovery",
    "down": "the site is down",
    "blocked": "the site refuses the monitor",
    "gone": "a test page is gone",
    "invalid": "it cannot be tested",
    "broken": "the wrapper is broken",
}
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


@dataclass(frozen=True, slots=True)
class Check:
    """One wrapper on one test input."""

    input: str
    status: MonitorVerdict
    state: State
    reason: str = ""
    before: float | None = None
    """The accuracy of the basic scan. None where there was no page to scan."""
    after: float | None = None
    estimated: bool = False
    recovered: bool = False
    counts: Mapping[str, int] = field(default_factory=dict)
    """For an input without labels, how often each field was filled, by its keys, as in `book.price`."""


@dataclass(frozen=True, slots=True)
class Health:
    """One wrapper on all its test inputs: a line of the history."""

    wrapper: str
    time: str
    """ISO 8601, in UTC."""
    version: str
    checks: tuple[Check, ...]
    repair: str = ""
    """What automatic repair did, or why it did nothing."""
    repaired: bool = False
    accepted: bool = False
    """The counts of earlier tests no longer say what is usual."""

    @property
    def status(self) -> MonitorVerdict:
        return max((check.status for check in self.checks), key=STATUSES.index)

    @property
    def state(self) -> State:
        return max((check.state for check in self.checks), key=STATES.index)


def mean(accuracies: Iterable[float | None]) -> float | None:
    known = [accuracy for accuracy in accuracies if accuracy is not None]
    return sum(known) / len(known) if known else None


def percent(share: float | None) -> str:
    """Rounded down, so that what misses the target never reads as the target."""
    return "-" if share is None else f"{int(share * 1000 + 1e-9) / 10:g}%"


def details(health: Health, *, every_input: bool = False) -> list[str]:
    checks = [_describe(check) for check in health.checks if every_input or check.state != "well"]
    return [*checks, health.repair] if health.repair else checks


def _describe(check: Check) -> str:
    accuracy = f"accuracy {percent(check.after)}" if check.after is not None else ""
    if check.before != check.after:
        accuracy = f"accuracy {percent(check.before)} before recovery and {percent(check.after)} after"
    if accuracy and check.estimated:
        accuracy = f"estimated {accuracy}"
    return f"{check.input}: {'; '.join(filter(None, [accuracy, check.reason])) or 'refused, as it is labelled'}"


def timestamp() -> str:
    return datetime.now(UTC).strftime(_TIME_FORMAT)


def as_record(health: Health) -> dict[str, Any]:
    head = {"format": FORMAT, "time": health.time, "wrapper": health.wrapper}
    return head | {"status": health.status, "state": health.state} | asdict(health)


class HealthHistory:
    """A file for each wrapper and month, with a line of JSON for each test. It is only ever appended to."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.damaged: set[str] = set()
        """The places of the lines that could not be read."""
        self.newer: set[str] = set()
        """A complaint for each file with lines that a newer Elog wrote. Both kinds of line are skipped."""

    def append(self, health: Health) -> None:
        file = self._folder / health.wrapper / f"{health.time[:7]}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a+b") as stream:
            # A line that a crash has torn must not take the next one with it.
            stream.seek(max(0, stream.tell() - 1))
            start = b"" if stream.read(1) in (b"", b"\n") else b"\n"
            stream.write(start + json.dumps(as_record(health)).encode() + b"\n")
            stream.flush()
            os.fsync(stream.fileno())

    def wrappers(self) -> list[str]:
        return sorted({file.parent.name for file in self._folder.glob("*/*.jsonl")})

    def newest_first(self, wrapper: str) -> Iterator[Health]:
        """Reads a month only when it is reached."""
        for file in sorted((self._folder / wrapper).glob("*.jsonl"), reverse=True):
            # A merge in git may have left the lines out of order.
            yield from sorted(self._read(file), key=lambda health: health.time)[::-1]

    def latest(self, wrapper: str) -> Health | None:
        return next(self.newest_first(wrapper), None)

    def _read(self, file: Path) -> Iterator[Health]:
        for number, line in enumerate(file.read_bytes().splitlines(), 1):
            try:
                if line.strip():
                    record = json.loads(line)
                    check_format(int(record["format"]), FORMAT, f"a line of {file}")
                    yield _health(record)
            except UsageError as error:
                self.newer.add(str(error))
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                self.damaged.add(f"{file}:{number}")


def _health(record: dict[str, Any]) -> Health:
    checks = tuple(Check(**_known(check, Check)) for check in record["checks"])
    health = replace(Health(**_known(record, Health)), checks=checks)
    datetime.strptime(health.time, _TIME_FORMAT)
    if not checks or not isinstance(health.version + health.repair, str) or not all(map(_is_sound, checks)):
        raise ValueError
    return health


def _known(record: dict[str, Any], kind: type[Check | Health]) -> dict[str, Any]:
    """A later Elog may add keys without changing the format."""
    return {field.name: record[field.name] for field in fields(kind) if field.name in record}


def _is_sound(check: Check) -> bool:
    return (
        check.status in STATUSES
        and check.state in STATES
        and isinstance(check.input + check.reason, str)
        and all(share is None or 0 <= share <= 1 for share in (check.before, check.after))
        and all(count >= 0 for count in check.counts.values())
    )
