"""The figures of a report, worked out from the history."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from elog.errors import UsageError
from elog.library.folder import Library
from elog.library.health import AWAY, TARGET, Check, Health, mean, percent

USUAL_DAYS = 30
RANGES = ("<90", "90-95", "95-98", "98-100", "100")
_BOUNDS = (0.9, 0.95, TARGET, 1.0)
_UNREACHED = (*AWAY, "gone")


@dataclass
class Day:
    """A test is one wrapper on one input."""

    date: str
    statuses: Counter[str] = field(default_factory=Counter)
    unreached: int = 0
    """The failures in which the site gave no page."""
    accuracies: list[tuple[float, float]] = field(default_factory=list)
    new_versions: int = 0

    def add(self, check: Check) -> None:
        self.statuses[check.status] += 1
        self.unreached += check.state in _UNREACHED
        if check.before is not None and check.after is not None:
            self.accuracies.append((check.before, check.after))

    def share(self, status: str) -> float:
        return self.statuses[status] / self.statuses.total()

    @property
    def before(self) -> float | None:
        return mean(before for before, _ in self.accuracies)

    @property
    def after(self) -> float | None:
        return mean(after for _, after in self.accuracies)


@dataclass
class LibraryReport:
    title: str
    days: list[Day] = field(default_factory=list)
    grid: Counter[tuple[int, int]] = field(default_factory=Counter)
    """Tests, by their range of accuracy before recovery and after it."""
    estimated: int = 0
    latest: dict[str, dict[str, Health]] = field(default_factory=dict)
    """For each wrapper, the last test of each day, oldest first."""

    @property
    def now(self) -> dict[str, Health]:
        return {name: next(reversed(days.values())) for name, days in self.latest.items()}

    def cell(self, before: int, after: int) -> str:
        count = self.grid[before, after]
        if count and count * 1000 < self.grid.total():
            return "<0.1%"
        return percent(count / self.grid.total()) if count else ""

    def under(self, bound: float) -> tuple[int, int]:
        """The tests under this accuracy before recovery, and those of them that recovery brought up to it."""
        enough = _BOUNDS.index(bound) + 1
        damaged = {cell: count for cell, count in self.grid.items() if cell[0] < enough}
        return sum(damaged.values()), sum(count for (_, after), count in damaged.items() if after >= enough)

    def findings(self) -> list[str]:
        if not (total := self.grid.total()):
            return ["No test got a page to extract from."]
        lines = [f"Tests with a page: {total:,}, of which {self.estimated:,} with an estimated accuracy."]
        for bound in (TARGET, 1.0):
            damaged, saved = self.under(bound)
            line = f"Under {percent(bound)} before recovery: {damaged:,} ({percent(damaged / total)})."
            if damaged:
                line += f" Of these, recovery brought {saved:,} to {percent(bound)} ({percent(saved / damaged)})."
            lines.append(line)
        return lines


def summarise(library: Library, names: Sequence[str] = (), days: int = USUAL_DAYS) -> LibraryReport:
    """Of the last `days` days, with today, in UTC. A wrapper that was removed still counts for its days."""
    history, first = library.history, f"{datetime.now(UTC) - timedelta(days=days - 1):%Y-%m-%d}"
    report, by_date = LibraryReport(", ".join(names) or library.folder.resolve().name), dict[str, Day]()
    present = {entry.name for entry in library.entries()}
    for wrapper in library.select(names, sorted({*history.wrappers(), *present})):
        latest: dict[str, Health] = {}
        newer: Health | None = None
        for health in history.newest_first(wrapper):
            if newer and newer.version and health.version and newer.version != health.version:
                by_date[newer.time[:10]].new_versions += 1
            if (date := health.time[:10]) < first:
                break
            newer, day = health, by_date.setdefault(date, Day(date))
            latest.setdefault(date, health)
            for check in health.checks:
                day.add(check)
                if check.before is not None and check.after is not None:
                    report.grid[bisect_right(_BOUNDS, check.before), bisect_right(_BOUNDS, check.after)] += 1
                    report.estimated += check.estimated
        if latest and wrapper in present:
            report.latest[wrapper] = dict(reversed(latest.items()))
    if not by_date:
        raise UsageError(f"there is no test in the last {days} days; run `elog monitor`, or raise --days")
    report.days = [by_date[date] for date in sorted(by_date)]
    return report
