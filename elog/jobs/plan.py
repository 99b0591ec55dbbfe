"""`[plan]`, and the number of workers that it calls for."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from tzlocal import get_localzone

from elog.io.settings import SettingsTable
from elog.jobs.bundles import TupleOutcome

RETRY_CAUSES = ("down", "error", "failure")
ALERT_CAUSES = ("errors", "late", "stage", "stopped", "finished")
MOST_WORKERS = 10_000
_MARGIN = 0.8
"""The share of the time left that the work is planned to take."""
_WORTH_A_WORKER = 3.0
"""Seconds of work. For less, a new worker would arrive too late to help."""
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
        allowed = _WORTH_A_WORKER if seconds_left is None else max(_MARGIN * seconds_left, 0.001)
        needed = math.ceil(work / threads / allowed)
        return max(self.least_workers, 1, min(self.most_workers, needed))

    def delay_before_retry(self, status: str, is_down: bool, retried: int) -> float | None:
        """None where the outcome stands."""
        if retried >= self.retries or not (status in self.retry_on or (is_down and "down" in self.retry_on)):
            return None
        return min(self.retry_delay * 2.0**retried, max(self.retry_delay, _LONGEST_RETRY_DELAY))


class Scaling:
    """Follows a need for more workers, or for fewer, once it has lasted as long as the plan says."""

    def __init__(self, plan: Plan, workers: int) -> None:
        self.workers, self._plan = workers, plan
        self._pending: tuple[float, int] | None = None
        """Since when the need has been on one side of `workers`, and the nearest that it has been."""

    def follow(self, needed: int, now: float) -> int:
        is_up, pending, self._pending = needed > self.workers, self._pending, None
        if needed != self.workers:
            since, nearest = pending if pending and (pending[1] > self.workers) == is_up else (now, needed)
            nearest = min(nearest, needed) if is_up else max(nearest, needed)
            if now - since >= (self._plan.scale_up_after if is_up else self._plan.scale_down_after):
                self.workers = nearest
            else:
                self._pending = since, nearest
        return self.workers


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
        priority=int(table.number("priority", int, 0, -1000, 1000)),
        retries=int(table.number("retries", int, 2, 0, 100)),
        retry_delay=table.seconds("retry_delay", 3),
        retry_on=_some_of(table, "retry_on", RETRY_CAUSES, RETRY_CAUSES[:1]),
        time_limit=table.seconds("time_limit", 3600),
        scale_up_after=table.seconds("scale_up_after", 1),
        scale_down_after=table.seconds("scale_down_after", 60),
        alert_on=_some_of(table, "alert_on", ALERT_CAUSES, ALERT_CAUSES[:-1]),
        alert_above=table.number("alert_above", float, 0.05, 0, 1),
        keep=int(table.number("keep", int, 1, 1, 1_000_000)) if "keep" in table.values else 0,
        schedule=_schedule(table),
    )


def _workers(table: SettingsTable, usual_most: int) -> tuple[int, int]:
    value = table.values.get("workers", [1, usual_most])
    pair = value if isinstance(value, list) else [value, value]
    if list(map(type, pair)) != [int, int] or not 1 <= pair[0] <= pair[1] <= MOST_WORKERS:
        table.fail("workers", f"must be a number or a range such as [1, 4], from 1 to {MOST_WORKERS:,}")
    return pair[0], pair[1]


def _some_of(table: SettingsTable, key: str, choices: tuple[str, ...], usual: tuple[str, ...]) -> tuple[str, ...]:
    chosen = table.texts(key) if key in table.values else usual
    if not set(chosen) <= set(choices):
        table.fail(key, f"must be a list of some of: {', '.join(choices)}")
    return chosen


def _schedule(table: SettingsTable) -> Schedule | None:
    if "schedule" not in table.values:
        return table.fail("timezone", "needs a `schedule`") if "timezone" in table.values else None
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


# How much of a source's work goes into one task, and how many of its tasks are under way at once.


MOST_IN_A_BATCH = 200
_BATCHES_A_SECOND = 10
"""Each costs the runner a task and two transactions, whatever its size."""
_MEMORY = 50
"""Tuples, after which an old timing has lost most of its weight."""


def batch_seconds(threads: int) -> float:
    """Short, so that a crash loses little, but longer on a large cluster, so that one runner keeps up with it."""
    return min(max(0.4, threads / _BATCHES_A_SECOND), 20)


@dataclass(slots=True)
class Pace:
    remaining: int
    work_seconds: float
    """For a tuple, without waits at the gate, which more workers would not shorten. At first the plan's guess."""
    window: int
    """It shrinks while tuples wait at the gate, so that a slow host does not take the threads of the others."""
    seconds: float = math.inf
    timed: int = 0
    batches: int = 0
    tuples: int = 0
    """Those that are under way, like `batches`."""

    @property
    def has_room(self) -> bool:
        return self.batches < self.window and self.remaining > self.tuples

    def batch_size(self, threads: int) -> int:
        """Batches grow as timings come in, and shrink towards the end so that all threads finish together."""
        fair_share = (self.remaining - self.tuples) // (2 * threads)
        fitting = int(batch_seconds(threads) / max(self.seconds, 1e-6))
        return max(1, min(fitting, MOST_IN_A_BATCH, self.timed, fair_share))

    def learn(self, outcomes: Sequence[TupleOutcome], widest: int) -> None:
        for outcome in outcomes:
            self.timed += 1
            weight = 1 / min(self.timed, _MEMORY)
            self.seconds = weight * outcome.seconds + (1 - weight) * (self.seconds if self.timed > 1 else 0)
            self.work_seconds += weight * (outcome.seconds - outcome.waited - self.work_seconds)
        is_held_up = 2 * sum(o.waited for o in outcomes) > sum(o.seconds for o in outcomes)
        self.window = max(1, min(widest, self.window + (-1 if is_held_up else 1)))
