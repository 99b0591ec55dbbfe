"""Alerts by webhook and by e-mail, each kept until its channel has taken it."""

from elog.alerting.alert import Alert
from elog.alerting.channels import Channels, parse_channels
from elog.alerting.outbox import Outbox

__all__ = ["Alert", "Channels", "Outbox", "parse_channels"]
