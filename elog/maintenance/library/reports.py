"""The figures of a report, worked out from the history."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from html import escape
from importlib.resources import files
from pathlib import Path

from elog.errors import UsageError
from elog.io.inputs.files import write_whole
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
from elog.wrappers.output.html import report_page, row, section, tiles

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


# A report for the terminal.


DAY_COLUMNS = ("day", "tests", "success", "error", "failure", "no page", "basic scan", "with recovery", "new versions")


def day_cells(day: Day) -> list[str]:
    shares = [*map(day.share, ("success", "error", "failure")), day.unreached / day.statuses.total()]
    return [
        day.date,
        f"{day.statuses.total():,}",
        *map(percent, [*shares, day.before, day.after]),
        f"{day.new_versions}",
    ]


def as_text(report: LibraryReport) -> str:
    ranges = range(len(RANGES))
    grid = [[RANGES[after], *(report.cell(before, after) or "." for before in ranges)] for after in reversed(ranges)]
    sections = [
        aligned([DAY_COLUMNS, *map(day_cells, report.days)], left=1),
        aligned([["after \\ before", *RANGES], *grid], left=1),
        "\n".join(report.findings()),
    ]
    return "\n\n".join(sections)


# A report as one HTML file, which runs no script and loads nothing.


_WIDTH, _HEIGHT, _LEFT, _TOP = 880, 150, 44, 18
_DAYS_IN_A_STRIP = 30
_STYLE = files("elog.maintenance.library").joinpath("report.css")


def write_html(report: LibraryReport, file: Path) -> None:
    write_whole(file, as_html(report).encode(errors="replace"))


def as_html(report: LibraryReport) -> str:
    title = f"Wrapper health: {report.title}"
    first, last = (date.fromisoformat(day.date) for day in (report.days[0], report.days[-1]))
    dates = [str(first + timedelta(days)) for days in range((last - first).days + 1)]
    findings = "".join(f"<p>{line}</p>" for line in report.findings())
    days = "\n".join([row(DAY_COLUMNS, "th"), *(row(day_cells(day)) for day in report.days)])
    parts = [
        f'<p class="note">{first} to {last}, UTC. A test is one wrapper on one input.</p>',
        _tiles(report),
        section("Wrappers", _key((state, state) for state in STATES), _wrappers(report, dates[-_DAYS_IN_A_STRIP:])),
        section(
            "Daily ratios",
            _key(((status, status) for status in STATUSES), "▼ new version"),
            _chart(report, dates, "The share of successes, failures and errors on each day", 0, _bars),
        ),
        section(
            "Daily accuracy",
            _key([("before", "basic scan"), ("after", "with recovery")], "┄ 98% target"),
            _chart(report, dates, "The mean accuracy on each day", _floor(report.days), _curves),
        ),
        section(
            "Accuracy before and after recovery", "", f'<div class="beside">{_grid(report)}<div>{findings}</div></div>'
        ),
        f'<details><summary>The days as a table</summary><table class="wide days">\n{days}\n</table></details>',
    ]
    return report_page(title, _STYLE.read_text(encoding="utf-8"), parts)


def _tiles(report: LibraryReport) -> str:
    states = [health.state for health in report.now.values()]
    statuses = sum((day.statuses for day in report.days), Counter())
    away, (damaged, saved) = sum(state in AWAY for state in states), report.under(TARGET)
    ailing = len(states) - away - states.count("well") - states.count("recovered")
    figures = [
        ("broken" if ailing else "well", f"{ailing} of {len(states)}", "wrappers need attention"),
        ("down" if away else "well", f"{away}", "with a site down or blocking"),
        ("success", percent(statuses["success"] / statuses.total()), f"of {statuses.total():,} tests succeeded"),
        ("after", percent(saved / damaged if damaged else None), f"of {damaged:,} tests under 98% recovered"),
    ]
    return tiles(figures)


def _key(entries: Iterable[tuple[str, str]], more: str = "") -> str:
    keys = "".join(f'<span class="key"><i class="{ink}"></i>{words}</span> ' for ink, words in entries)
    return f'<p class="note">{keys}{more}</p>'


def _wrappers(report: LibraryReport, dates: Sequence[str]) -> str:
    """Those that need attention come first."""
    rows = [row(["Wrapper", "Last test", "Basic&nbsp;scan", "With&nbsp;recovery", "By day"], "th")]
    for name, health in sorted(report.now.items(), key=lambda pair: -STATES.index(pair[1].state)):
        told = f'<i class="{health.state}"></i>{health.status}, {MEANINGS[health.state]}'
        accuracies = mean(check.before for check in health.checks), mean(check.after for check in health.checks)
        strip = "".join(_mark(day, report.latest[name].get(day)) for day in dates)
        rows.append(row([escape(name), told, *map(percent, accuracies), f'<span class="strip">{strip}</span>']))
        if lines := "".join(f"<p>{escape(line)}</p>" for line in details(health)):
            rows.append(f'<tr class="detail"><td></td><td colspan="4">{lines}</td></tr>')
    return '<table class="wide wrappers">\n' + "\n".join(rows) + "\n</table>"


def _mark(day: str, health: Health | None) -> str:
    return f'<i class="{health.state}" title="{day}: {health.state}"></i>' if health else "<i></i>"


class _Plane:
    """Days from left to right, and shares from `floor` up to 1."""

    def __init__(self, dates: Sequence[str], floor: float) -> None:
        self.step, self._floor = _WIDTH / len(dates), floor
        self._places = {day: index for index, day in enumerate(dates)}

    def x(self, day: str) -> float:
        return round(_LEFT + (self._places[day] + 0.5) * self.step, 1)

    def y(self, share: float) -> float:
        return round(_TOP + _HEIGHT * (1 - share) / (1 - self._floor), 1)

    def rule(self, share: float, kind: str = "") -> str:
        return f'<line class="{kind}" x1="{_LEFT}" x2="{_LEFT + _WIDTH}" y1="{self.y(share)}" y2="{self.y(share)}"/>'


def _floor(days: Sequence[Day]) -> float:
    lowest = min((share for day in days for share in (day.before, day.after) if share is not None), default=0)
    return next(floor for floor in (0.9, 0.8, 0.5, 0) if lowest >= floor)


def _chart(
    report: LibraryReport,
    dates: Sequence[str],
    label: str,
    floor: float,
    draw: Callable[[LibraryReport, _Plane], Iterator[str]],
) -> str:
    plane, bottom = _Plane(dates, floor), _TOP + _HEIGHT + 18
    parts = [f'<svg viewBox="0 0 {_LEFT + _WIDTH + 24} {bottom + 6}" role="img" aria-label="{label}">']
    for share in (floor, (floor + 1) / 2, 1):
        parts.append(plane.rule(share))
        parts.append(f'<text x="{_LEFT - 6}" y="{plane.y(share) + 4}" text-anchor="end">{percent(share)}</text>')
    for day in dates[:: len(dates) // 8 + 1]:
        parts.append(f'<text x="{plane.x(day)}" y="{bottom}" text-anchor="middle">{day}</text>')
    for changed in (day.date for day in report.days if day.new_versions):
        parts.append(f'<text x="{plane.x(changed)}" y="{_TOP - 6}" text-anchor="middle">▼</text>')
    return "\n".join([*parts, *draw(report, plane), "</svg>"])


def _bars(report: LibraryReport, plane: _Plane) -> Iterator[str]:
    width = min(plane.step * 0.84, 60)
    for day in report.days:
        reached = 0.0
        for status in filter(day.share, ("error", "failure", "success")):
            reached += (share := day.share(status))
            place = f'x="{plane.x(day.date) - width / 2:.1f}" y="{plane.y(reached)}"'
            extent = f'width="{width:.1f}" height="{share * _HEIGHT:.1f}"'
            yield f'<rect class="{status}" {place} {extent}><title>{day.date}: {percent(share)} {status}</title></rect>'


def _curves(report: LibraryReport, plane: _Plane) -> Iterator[str]:
    yield plane.rule(TARGET, "target")
    for ink, radius in (("before", 4), ("after", 2.5)):
        shares = {day.date: share for day in report.days if (share := getattr(day, ink)) is not None}
        points = " ".join(f"{plane.x(day)},{plane.y(share)}" for day, share in shares.items())
        yield f'<polyline class="{ink}" points="{points}"/>'
        for day, share in shares.items():
            place = f'cx="{plane.x(day)}" cy="{plane.y(share)}" r="{min(radius, plane.step / 2):.1f}"'
            yield f'<circle class="{ink}" {place}><title>{day}: {percent(share)}</title></circle>'


def _grid(report: LibraryReport) -> str:
    ranges, rows = range(len(RANGES)), []
    for after in reversed(ranges):
        side = f'<th rowspan="{len(RANGES)}">after<br>recovery</th>' * (after == ranges[-1])
        cells = "".join(_cell(report, before, after) for before in ranges)
        rows.append(f"<tr>{side}<th>{escape(RANGES[after])}</th>{cells}</tr>")
    rows.append(row(["", "", *map(escape, RANGES)], "th"))
    rows.append(f'<tr><th colspan="2"></th><th colspan="{len(RANGES)}">before recovery</th></tr>')
    return '<table class="grid">\n' + "\n".join(rows) + "\n</table>"


def _cell(report: LibraryReport, before: int, after: int) -> str:
    if not (count := report.grid[before, after]):
        return "<td></td>"
    # By the root, or the one large cell would leave all the others white.
    shade = 0.08 + 0.5 * (count / report.grid.total()) ** 0.5
    style = f"background: rgba(56, 132, 214, {shade:.2f})"
    return f'<td style="{style}" title="tests: {count:,}">{escape(report.cell(before, after))}</td>'
