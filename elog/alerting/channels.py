"""The `[alerts]` table of a settings file."""

from collections.abc import Mapping

from elog.alerting.mail import Email
from elog.alerting.webhook import Webhook
from elog.sources.settings import SettingsTable

Channels = Mapping[str, Webhook | Email]
_KINDS: dict[str, type[Webhook | Email]] = {"webhook": Webhook, "email": Email}


def parse_channels(alerts: SettingsTable) -> Channels:
    alerts.allow(*_KINDS)
    return {name: _KINDS[name].parse(alerts.table(name)) for name in alerts.values}
