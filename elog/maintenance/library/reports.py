"""The report on a library's health: its figures, worked out from the history, as text and as HTML."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from elog.errors import UsageError
from elog.maintenance.library.folder import Library
from elog.maintenance.library.health import (
    AWAY,
    MEANINGS,
    STATES,
    STATUSES,
    TARGET,
    Check,
    Health,
    details,
    mean,
    percent,
)
from elog.terminal import aligned
from elog.wrappers.output.html import render

USUAL_DAYS = 30
RANGES = ("<90", "90-95", "95-98", "98-100", "100")
DAY_COLUMNS = ("day", "tests", "success", "error", "failure", "no page", "basic scan", "with recovery", "new versions")
_DAYS_IN_A_STRIP = 30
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

    def cells(self) -> list[str]:
        """Under `DAY_COLUMNS`."""
        tests = self.statuses.total()
        shares = [*map(self.share, ("success", "error", "failure")), self.unreached / tests, self.before, self.after]
        return [self.date, f"{tests:,}", *map(percent, shares), str(self.new_versions)]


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

    def shade(self, before: int, after: int) -> float:
        """A cell's opacity. It goes by the root, or the one large cell would leave all the others white."""
        return 0.08 + 0.5 * math.sqrt(self.grid[before, after] / self.grid.total())

    def under(self, bound: float) -> tuple[int, int]:
        """The tests under this accuracy before recovery, and those of them that recovery brought up to it."""
        enough = _BOUNDS.index(bound) + 1
        damaged = {cell: count for cell, count in self.grid.items() if cell[0] < enough}
        return sum(damaged.values()), sum(count for (_, after), count in damaged.items() if after >= enough)

    def findings(self) -> list[str]:
        total = self.grid.total()
        if not total:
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
    history = library.history
    first = f"{datetime.now(UTC) - timedelta(days=days - 1):%Y-%m-%d}"
    report = LibraryReport(", ".join(names) or library.folder.resolve().name)
    by_date: dict[str, Day] = {}
    present = {entry.name for entry in library.entries()}
    for wrapper in library.select(names, sorted({*history.wrappers(), *present})):
        latest: dict[str, Health] = {}
        newer: Health | None = None
        for health in history.newest_first(wrapper):
            if newer and newer.version and health.version and newer.version != health.version:
                by_date[newer.time[:10]].new_versions += 1
            date = health.time[:10]
            if date < first:
                break
            newer = health
            day = by_date.setdefault(date, Day(date))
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


def as_text(report: LibraryReport) -> str:
    ranges = range(len(RANGES))
    grid = [[RANGES[after], *(report.cell(before, after) or "." for before in ranges)] for after in reversed(ranges)]
    sections = [
        aligned([DAY_COLUMNS, *(day.cells() for day in report.days)], left=1),
        aligned([["after \\ before", *RANGES], *grid], left=1),
        "\n".join(report.findings()),
    ]
    return "\n\n".join(sections)


def as_html(report: LibraryReport) -> str:
    """One file, which runs no script and loads nothing."""
    first, last = (date.fromisoformat(day.date) for day in (report.days[0], report.days[-1]))
    dates = [str(first + timedelta(days)) for days in range((last - first).days + 1)]
    lowest = min((share for day in report.days for share in (day.before, day.after) if share is not None), default=0)
    return render(
        "maintenance/library/templates/health.html",
        report=report,
        dates=dates,
        recent_dates=dates[-_DAYS_IN_A_STRIP:],
        figures=_figures(report),
        # Those that need attention come first.
        wrappers=sorted(report.now.items(), key=lambda pair: -STATES.index(pair[1].state)),
        ratios=_Plot(dates, 0),
        accuracy=_Plot(dates, next(floor for floor in (0.9, 0.8, 0.5, 0) if lowest >= floor)),
        details=details,
        mean=mean,
        percent=percent,
        DAY_COLUMNS=DAY_COLUMNS,
        MEANINGS=MEANINGS,
        RANGES=RANGES,
        STATES=STATES,
        STATUSES=STATUSES,
        TARGET=TARGET,
    )


def _figures(report: LibraryReport) -> list[tuple[str, str, str]]:
    states = [health.state for health in report.now.values()]
    statuses = sum((day.statuses for day in report.days), Counter())
    away = sum(state in AWAY for state in states)
    faulty = len(states) - away - states.count("well") - states.count("recovered")
    damaged, saved = report.under(TARGET)
    return [
        ("broken" if faulty else "well", f"{faulty} of {len(states)}", "wrappers need attention"),
        ("down" if away else "well", f"{away}", "with a site down or blocking"),
        ("success", percent(statuses["success"] / statuses.total()), f"of {statuses.total():,} tests succeeded"),
        ("after", percent(saved / damaged if damaged else None), f"of {damaged:,} tests under 98% recovered"),
    ]


class _Plot:
    """The coordinates of a chart: days from left to right, and shares from `floor` up to 1."""

    left, right = 44, 924
    top, bottom = 18, 168

    def __init__(self, dates: Sequence[str], floor: float) -> None:
        self._floor = floor
        self._places = {day: index for index, day in enumerate(dates)}
        self.step = (self.right - self.left) / len(dates)
        self.bar_width = min(self.step * 0.84, 60)
        self.share_ticks = floor, (floor + 1) / 2, 1
        self.date_ticks = dates[:: len(dates) // 8 + 1]

    def x(self, day: str) -> float:
        return round(self.left + (self._places[day] + 0.5) * self.step, 1)

    def y(self, share: float) -> float:
        return round(self.top + (self.bottom - self.top) * (1 - share) / (1 - self._floor), 1)

    def stack(self, day: Day) -> Iterator[tuple[str, float, float, float, float]]:
        """The parts of a day's bar, from below: each status with its share, x, y and height."""
        left = self.x(day.date) - self.bar_width / 2
        reached = 0.0
        for status in filter(day.share, ("error", "failure", "success")):
            share = day.share(status)
            reached += share
            yield status, share, left, self.y(reached), share * (self.bottom - self.top)

    def curve(self, days: Sequence[Day], stage: str) -> list[tuple[str, float, float, float]]:
        """The accuracy `before` or `after` recovery: each date that has one, with it and its x and y."""
        shares = {day.date: getattr(day, stage) for day in days}
        return [(day, share, self.x(day), self.y(share)) for day, share in shares.items() if share is not None]
