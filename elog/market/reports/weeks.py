"""ISO weeks, named as in 2025-W14. The names sort in time order."""

import re
from datetime import date, timedelta
from functools import lru_cache

from elog.errors import UsageError


@lru_cache(maxsize=1 << 12)
def week_of(day: date) -> str:
    year, week, _ = day.isocalendar()
    return f"{year}-W{week:02}"


def monday_of(week: str) -> date:
    return date.fromisoformat(f"{week}-1")


def weeks_between(first: date, last: date) -> list[str]:
    monday = monday_of(week_of(first))
    return [week_of(monday + timedelta(days)) for days in range(0, (last - monday).days + 1, 7)]


def choose_week(wanted: str, known: list[str]) -> str:
    """`wanted` is a week's name, a day in it, its number in the latest year that has it, or `latest`."""
    name = wanted.strip().upper()
    if name == "LATEST" and known:
        return known[-1]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", name):
        try:
            name = week_of(date.fromisoformat(name))
        except ValueError:
            raise UsageError(f"{wanted!r} is not a date") from None
    if parts := re.fullmatch(r"(?:(\d{4})-?W?|W?)(\d\d?)", name):
        for week in reversed(known):
            if week.startswith(parts[1] or "") and int(week[-2:]) == int(parts[2]):
                return week
    raise UsageError(
        f"there are no prices for the week {wanted!r}" + (f"; they run from {known[0]} to {known[-1]}" if known else "")
    )
