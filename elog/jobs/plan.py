"""`[plan]` and `[cluster]`: when a job runs, by what deadline and with what retries, and on which workers."""

import importlib
import ipaddress
import math
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from tzlocal import get_localzone

from elog.errors import UsageError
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
BROWSER = "browser"
"""The worker resource that a tuple in a browser takes one of."""
_ADDRESS = re.compile(r"(?:(?P<scheme>tcp|tls)://)?(?P<host>[\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}")
_FOR_OWN_WORKERS = ("threads", "browsers", "memory", "resources", "class", "options")


@dataclass(frozen=True, slots=True)
class Schedule:
    cron: str
    zone: tzinfo

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """A time of day comes once: the first time if the clocks repeat it, and as they jump if they skip it.

        A line for every hour goes by the hours that pass, so it has no pause in autumn and no extra start in spring.
        """
        latest = moment.astimezone(UTC)
        for instant in self._instants(moment.astimezone(self.zone).replace(tzinfo=None)):
            if instant > latest:
                latest = instant
                yield instant.astimezone(self.zone)

    def _instants(self, start: datetime) -> Iterator[datetime]:
        """In UTC and in order. CronSim gets no zone: with one, it repeats some times and can go back in time."""
        first, second = self._readings(start)
        clock_times = CronSim(self.cron, start - abs(second - first))
        is_hourly, repeats = len(clock_times.hours) == 24, deque[datetime]()
        for clock_time in clock_times:
            first, second = self._readings(clock_time)
            if first > second and is_hourly:
                continue
            while first > second:
                clock_time = clock_time.replace(second=0) + timedelta(minutes=1)
                first, second = self._readings(clock_time)
            while repeats and repeats[0] < first:
                yield repeats.popleft()
            yield first
            if first < second and is_hourly:
                repeats.append(second)

    def _readings(self, clock_time: datetime) -> list[datetime]:
        """Two instants: ascending for a time that the clocks repeat, descending for one that they skip."""
        return [clock_time.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1)]


class Plan:
    def __init__(self, table: SettingsTable, *, owns_workers: bool) -> None:
        table.allow(
            *("cycle", "tuple_time", "workers", "priority", "retries", "retry_delay", "retry_on", "time_limit"),
            *("scale_up_after", "scale_down_after", "alert_on", "alert_above", "keep", "schedule", "timezone"),
        )
        for key in ("cycle", "tuple_time", "time_limit"):
            if not table.seconds(key, 1):
                table.fail(key, "must be above 0")
        workers = table.values.get("workers", [1, min(os.cpu_count() or 1, 8) if owns_workers else MOST_WORKERS])
        bounds: list[int] = workers if isinstance(workers, list) else [workers, workers]
        if list(map(type, bounds)) != [int, int] or not 1 <= bounds[0] <= bounds[1] <= MOST_WORKERS:
            table.fail("workers", f"must be a number or a range such as [1, 4], from 1 to {MOST_WORKERS:,}")
        self.least_workers, self.most_workers = bounds
        self.cycle = table.seconds("cycle", 0)
        """Seconds from a run's start to its deadline; 0 for none."""
        self.tuple_time = table.seconds("tuple_time", 1)
        self.priority = table.number("priority", int, 0, -1000, 1000)
        self.retries = table.number("retries", int, 2, 0, 100)
        self.retry_delay = table.seconds("retry_delay", 3)
        self.retry_on = table.choices("retry_on", RETRY_CAUSES, RETRY_CAUSES[:1])
        self.time_limit = table.seconds("time_limit", 3600)
        self.scale_up_after = table.seconds("scale_up_after", 1)
        self.scale_down_after = table.seconds("scale_down_after", 60)
        self.alert_on = table.choices("alert_on", ALERT_CAUSES, ALERT_CAUSES[:-1])
        self.alert_above = table.number("alert_above", float, 0.05, 0, 1)
        self.keep = table.number("keep", int, 1, 1, 1_000_000) if "keep" in table.values else 0
        self.schedule = _schedule(table)

    def workers_for(self, work: float, seconds_left: float | None, threads: int) -> int:
        """`work` is the seconds that the remaining tuples would take in one thread."""
        allowed = _LEAST_WORK if seconds_left is None else max(_MARGIN * seconds_left, 0.001)
        needed = math.ceil(work / threads / allowed)
        return max(self.least_workers, min(self.most_workers, needed))

    def delay_before_retry(self, status: str, is_down: bool, retried: int) -> float | None:
        """None if the tuple is not to be retried."""
        if retried >= self.retries or not (status in self.retry_on or (is_down and "down" in self.retry_on)):
            return None
        return min(self.retry_delay * 2.0**retried, max(self.retry_delay, _LONGEST_RETRY_DELAY))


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
    complaint = _complaint(schedule)
    return table.fail("schedule", complaint) if complaint else schedule


def check_cron(cron: str) -> None:
    complaint = _complaint(Schedule(_NICKNAMES.get(cron, cron), UTC))
    if complaint:
        raise UsageError(f"the schedule {complaint}")


def _complaint(schedule: Schedule) -> str | None:
    try:
        next(schedule.times_after(datetime.now(schedule.zone)))
    except (CronSimError, StopIteration, ValueError) as error:
        return f'must be a cron line such as "0 6 * * *": {str(error).lower() or "it never comes"}'
    return None


class ClusterSettings:
    """A running cluster has an `address`, one that a Dask class supplies has a `supplier`, and a local one neither."""

    def __init__(self, table: SettingsTable) -> None:
        table.allow("address", "tls", *_FOR_OWN_WORKERS)
        self.table, self.address = table, _address(table)
        self.supplier = table.get("class", str, "") or None
        self.is_local = self.address is None and self.supplier is None
        for key in _FOR_OWN_WORKERS:
            if self.address and key in table.values:
                table.fail(key, "does not go with `address`; set it where the workers are started")
        for key in ("browsers", "memory", "resources"):
            if self.supplier and key in table.values:
                table.fail(key, "is for a local cluster; give the class what it takes in [cluster.options]")
        if table.table("options").values and not self.supplier:
            table.fail("options", "needs a `class`")
        if self.supplier and not re.fullmatch(r"\w+(\.\w+)+", self.supplier):
            table.fail("class", "must be a module and a class, as in dask_cloudprovider.aws.FargateCluster")
        if not re.fullmatch(r"[0-9.]*[0-9] ?[kKMGT]i?B", table.get("memory", str, "1GB")):
            table.fail("memory", 'must be a size such as "2GB"')
        self.resources = {BROWSER: table.number("browsers", int, 2, 1, 1000), **parse_resources(table)}
        self.threads = table.number("threads", int, 4, 1, 1000)

    def tls_files(self) -> dict[str, str]:
        """`ca`, `cert` and, unless that file holds it, `key`. Empty without TLS."""
        tls = self.table.table("tls")
        files = {key: tls.path(key) for key in (("ca", "cert", *tls.values) if "tls" in self.table.values else ())}
        for key, file in files.items():
            if not file.is_file():
                tls.fail(key, "names a file that is not there")
        return {key: str(file) for key, file in files.items()}

    def supplier_class(self) -> Any:
        if self.supplier is None:
            return None
        module, _, name = self.supplier.rpartition(".")
        try:
            return getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError) as error:
            self.table.fail("class", f"cannot be imported: {error}")

    def check_can_carry(self, source: SettingsTable, *, has_secrets: bool) -> None:
        if has_secrets and self.address and not self.address.startswith("tls://") and not _is_loopback(self.address):
            self.table.fail("address", f"must use tls://, as the source {source.values['name']} has secrets")
        for name, amount in parse_resources(source).items():
            if self.is_local and self.resources.get(name, 0) < amount:
                source.table("resources").fail(name, "is more than a worker has; see `resources` in [cluster]")


def parse_resources(owner: SettingsTable) -> dict[str, float]:
    table = owner.table("resources")
    return {name: table.number(name, float, 1, 0.001, 10**15) for name in table.values}


def _address(table: SettingsTable) -> str | None:
    has_keys = "tls" in table.values
    if "address" not in table.values:
        if has_keys:
            table.fail("tls", "needs an `address`")
        return None
    match = _ADDRESS.fullmatch(table.get("address", str))
    if not match:
        table.fail("address", "must be that of a Dask scheduler, as in tls://10.0.0.5:8786")
    if match["scheme"] == "tcp" and has_keys:
        table.fail("address", "must start with tls://, as there is a [cluster.tls]")
    if match["scheme"] == "tls" and not has_keys:
        table.fail("tls", "is missing; it holds the files `ca`, `cert` and `key`")
    table.table("tls").allow("ca", "cert", "key")
    return match[0] if match["scheme"] else f"{'tls' if has_keys else 'tcp'}://{match[0]}"


def _is_loopback(address: str) -> bool:
    host = address.partition("://")[2].rpartition(":")[0].strip("[]")
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
