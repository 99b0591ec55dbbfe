"""`[plan]`: a job's deadline, workers, retries, alerts and schedule."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from tzlocal import get_localzone

from elog.io.settings import SettingsTable

RETRY_CAUSES = ("down", "error", "failure")
ALERT_CAUSES = ("errors", "late", "stage", "stopped", "finished")
MOST_WORKERS = 10_000
_MARGIN = 0.8
"""The share of the time left that the work is planned to take."""
_LEAST_WORK = 3.0
"""Seconds of work for a worker. For less, a new worker would arrive too late to help."""
_LONGEST_RETRY_DELAY = 3600
_NICKNAMES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


@dataclass(frozen=True, slots=True)
class Schedule:
    cron: str
    zone: tzinfo

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        return iter(CronSim(self.cron, moment.astimezone(self.zone)))


@dataclass(frozen=True, slots=True)
class Plan:
    cycle: float
    """Seconds from a run's start to its deadline; 0 for none."""
    tuple_time: float
    least_workers: int
    most_workers: int
    priority: int
    retries: int
    retry_delay: float
    retry_on: tuple[str, ...]
    time_limit: float
    scale_up_after: float
    scale_down_after: float
    alert_on: tuple[str, ...]
    alert_above: float
    keep: int
    schedule: Schedule | None

    def workers_for(self, work: float, seconds_left: float | None, threads: int) -> int:
        """`work` is the seconds that the remaining tuples would take in one thread."""
        allowed = _LEAST_WORK if seconds_left is None else max(_MARGIN * seconds_left, 0.001)
        needed = math.ceil(work / threads / allowed)
        return max(self.least_workers, 1, min(self.most_workers, needed))

    def delay_before_retry(self, status: str, is_down: bool, retried: int) -> float | None:
        """None if the tuple is not to be retried."""
        if retried >= self.retries or not (status in self.retry_on or (is_down and "down" in self.retry_on)):
            return None
        return min(self.retry_delay * 2.0**retried, max(self.retry_delay, _LONGEST_RETRY_DELAY))


def parse_plan(table: SettingsTable, *, owns_workers: bool) -> Plan:
    table.allow(
        *("cycle", "tuple_time", "workers", "priority", "retries", "retry_delay", "retry_on", "time_limit"),
        *("scale_up_after", "scale_down_after", "alert_on", "alert_above", "keep", "schedule", "timezone"),
    )
    for key in ("cycle", "tuple_time", "time_limit"):
        if not table.seconds(key, 1):
            table.fail(key, "must be above 0")
    least, most = _workers(table, min(os.cpu_count() or 1, 8) if owns_workers else MOST_WORKERS)
    return Plan(
        cycle=table.seconds("cycle", 0),
        tuple_time=table.seconds("tuple_time", 1),
        least_workers=least,
        most_workers=most,
        priority=table.number("priority", int, 0, -1000, 1000),
        retries=table.number("retries", int, 2, 0, 100),
        retry_delay=table.seconds("retry_delay", 3),
        retry_on=table.choices("retry_on", RETRY_CAUSES, RETRY_CAUSES[:1]),
        time_limit=table.seconds("time_limit", 3600),
        scale_up_after=table.seconds("scale_up_after", 1),
        scale_down_after=table.seconds("scale_down_after", 60),
        alert_on=table.choices("alert_on", ALERT_CAUSES, ALERT_CAUSES[:-1]),
        alert_above=table.number("alert_above", float, 0.05, 0, 1),
        keep=table.number("keep", int, 1, 1, 1_000_000) if "keep" in table.values else 0,
        schedule=_schedule(table),
    )


def _workers(table: SettingsTable, default_most: int) -> tuple[int, int]:
    value = table.values.get("workers", [1, default_most])
    pair = value if isinstance(value, list) else [value, value]
    if list(map(type, pair)) != [int, int] or not 1 <= pair[0] <= pair[1] <= MOST_WORKERS:
        table.fail("workers", f"must be a number or a range such as [1, 4], from 1 to {MOST_WORKERS:,}")
    return pair[0], pair[1]


def _schedule(table: SettingsTable) -> Schedule | None:
    if "schedule" not in table.values:
        if "timezone" in table.values:
            table.fail("timezone", "needs a `schedule`")
        return None
    cron, name = table.get("schedule", str), table.get("timezone", str, "")
    try:
        zone = ZoneInfo(name) if name else get_localzone()
    except (LookupError, ValueError, OSError):
        table.fail("timezone", "must name a known zone, such as Europe/Vienna")
    schedule = Schedule(_NICKNAMES.get(cron, cron), zone)
    try:
        next(schedule.times_after(datetime.now(zone)))
    except (CronSimError, StopIteration, ValueError) as error:
        table.fail("schedule", f'must be a cron line such as "0 6 * * *": {str(error).lower() or "it never comes"}')
    return schedule
