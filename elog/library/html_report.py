"""A report as one HTML file, which runs no script and loads nothing."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from html import escape
from importlib.resources import files
from pathlib import Path

from elog.library.health import AWAY, MEANINGS, STATES, STATUSES, TARGET, Health, details, mean, percent
from elog.library.statistics import RANGES, Day, LibraryReport
from elog.library.text_report import DAY_COLUMNS, day_cells
from elog.output.report_page import report_page, row, section, tiles
from elog.sources.wrapper_files import write_whole

_WIDTH, _HEIGHT, _LEFT, _TOP = 880, 150, 44, 18
_DAYS_IN_A_STRIP = 30
_STYLE = files("elog.library").joinpath("report.css")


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
