"""Keeps alerts until each channel has taken them."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from elog.alerting.alert import FORMAT, Alert
from elog.alerting.channels import Channels
from elog.errors import ElogError, UsageError
from elog.sources.settings import check_format
from elog.sources.wrapper_files import write_whole

_MOST_IN_A_MESSAGE = 200


class Outbox:
    """A file for each alert and channel, so that a crash, or one damaged file, loses no other alert.

    Only one process at a time may use a folder.
    """

    def __init__(self, folder: Path, channels: Channels, timeout: float) -> None:
        self._folder, self._channels, self._timeout = folder, channels, timeout

    def put(self, alert: Alert) -> None:
        for channel in self._channels:
            (folder := self._folder / channel).mkdir(parents=True, exist_ok=True)
            last = max((int(file.stem) for file in self._waiting(channel)), default=0)
            write_whole(folder / f"{last + 1:08}.json", json.dumps({"format": FORMAT} | asdict(alert)).encode())

    def deliver(self) -> list[str]:
        """Sends all that waits, as one message a channel. Gives a complaint for each thing that failed."""
        return [complaint for channel in self._channels for complaint in self._try(channel)]

    def _try(self, channel: str) -> Iterator[str]:
        try:
            yield from self._deliver(channel)
        except (ElogError, OSError) as error:
            yield f"the alert by {channel} was not sent: {error}; the next run tries again"

    def _deliver(self, channel: str) -> Iterator[str]:
        while files := self._waiting(channel)[:_MOST_IN_A_MESSAGE]:
            alerts = {file: alert for file in files if (alert := _read(file))}
            for file in sorted(set(files) - alerts.keys()):
                yield f"an alert is damaged, and was set aside as {file.replace(file.with_suffix('.damaged'))}"
            # To try again would send the others the same alerts on every run.
            if alerts and (refused := self._channels[channel].send(list(alerts.values()), self._timeout)):
                yield f"the alert by {channel} was refused for {', '.join(refused)}, and sent to the others"
            for file in alerts:
                file.unlink()

    def _waiting(self, channel: str) -> list[Path]:
        return sorted((self._folder / channel).glob("[0-9]" * 8 + ".json"))


def _read(file: Path) -> Alert | None:
    """None if it is damaged. One from a newer Elog raises, and so stays for that Elog to send."""
    try:
        found = json.loads(file.read_bytes())
        check_format(int(found["format"]), FORMAT, file)
        details = list(map(str, found["details"]))
        return Alert(str(found["kind"]), str(found["time"]), str(found["headline"]), details, dict(found["data"]))
    except UsageError:
        raise
    except (ValueError, TypeError, KeyError):
        return None
