"""Decides what is news, and keeps it until each channel has taken it."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from elog.errors import ElogError
from elog.library.health import MEANINGS, Health, describe
from elog.library.history import as_record
from elog.library.settings import Settings
from elog.library.tables import FORMAT
from elog.sources.wrapper_files import write_whole

_MOST_IN_A_MESSAGE = 200


def is_news(health: Health, previous: Health | None) -> bool:
    """A repair is a new version, so it is news even if the state is as before."""
    return health.repaired or health.state != (previous.state if previous else "well")


def headline(health: Health, previous: Health | None) -> str:
    meaning = MEANINGS[health.state] + (", and it was repaired" if health.repaired else "")
    was = f" (was {previous.state})" if previous and previous.state != health.state else ""
    return f"{health.wrapper}: {health.status}, {meaning}{was}"


def details(health: Health, *, every_input: bool = False) -> list[str]:
    checks = [describe(check) for check in health.checks if every_input or check.state != "well"]
    return checks + [health.repair] * bool(health.repair)


class Outbox:
    """A file for each alert and channel, so that a crash, or one damaged file, loses no other alert."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings

    def put(self, health: Health, previous: Health | None) -> None:
        told = {"headline": headline(health, previous), "details": details(health)}
        alert = as_record(health) | {"previous": previous.state if previous else None} | told
        for channel in self._settings.channels:
            (folder := self._folder / channel).mkdir(parents=True, exist_ok=True)
            last = max((int(file.stem) for file in self._waiting(channel)), default=0)
            write_whole(folder / f"{last + 1:08}.json", json.dumps(alert).encode())

    def deliver(self) -> Iterator[str]:
        """Gives a complaint for each alert or channel that failed."""
        for channel in self._settings.channels:
            try:
                yield from self._deliver(channel)
            except (ElogError, OSError) as error:
                yield f"the alert by {channel} was not sent: {error}; the next run tries again"

    def _deliver(self, channel: str) -> Iterator[str]:
        from elog.library.channels import send

        while files := self._waiting(channel)[:_MOST_IN_A_MESSAGE]:
            alerts = {file: alert for file in files if (alert := _read(file))}
            for file in sorted(set(files) - alerts.keys()):
                yield f"an alert is damaged, and was set aside as {file.replace(file.with_suffix('.damaged'))}"
            if alerts:
                send(self._settings.channels[channel], list(alerts.values()), self._settings.patience.timeout)
            for file in alerts:
                file.unlink()

    def _waiting(self, channel: str) -> list[Path]:
        return sorted((self._folder / channel).glob("[0-9]" * 8 + ".json"))


def _read(file: Path) -> Mapping[str, object] | None:
    try:
        alert = json.loads(file.read_bytes())
    except ValueError:
        return None
    is_whole = isinstance(alert, dict) and alert.keys() >= {"time", "headline", "details"}
    return alert if is_whole and alert.get("format") == FORMAT else None
