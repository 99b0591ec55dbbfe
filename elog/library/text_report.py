"""A report for the terminal."""

from elog.library.health import percent
from elog.library.statistics import RANGES, Day, LibraryReport
from elog.terminal import aligned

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
