"""What a test of a wrapper finds, as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from elog.result import Status

TARGET = 0.98
"""The share of the data that a successful test extracts."""
State = Literal["well", "recovered", "down", "blocked", "gone", "invalid", "broken"]
STATES: tuple[State, ...] = ("well", "recovered", "down", "blocked", "gone", "invalid", "broken")
"""From the least to the most pressing."""
AWAY: tuple[State, ...] = ("down", "blocked")
"""These say nothing about the wrapper, and usually pass by themselves."""
STATUSES: tuple[Status, ...] = ("success", "failure", "error")
MEANINGS: dict[State, str] = {
    "well": "by the basic scan",
    "recovered": "but only by recovery",
    "down": "the site is down",
    "blocked": "the site refuses the monitor",
    "gone": "a test page is gone",
    "invalid": "it cannot be tested",
    "broken": "the wrapper is broken",
}


@dataclass(frozen=True, slots=True)
class Check:
    """One wrapper on one test input."""

    input: str
    status: Status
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
    def status(self) -> Status:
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
    return checks + [health.repair] * bool(health.repair)


def _describe(check: Check) -> str:
    accuracy = f"accuracy {percent(check.after)}" if check.after is not None else ""
    if check.before != check.after:
        accuracy = f"accuracy {percent(check.before)} before recovery and {percent(check.after)} after"
    if accuracy and check.estimated:
        accuracy = f"estimated {accuracy}"
    return f"{check.input}: {'; '.join(filter(None, [accuracy, check.reason])) or 'refused, as it is labelled'}"
