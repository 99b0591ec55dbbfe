"""Alerts by webhook and by e-mail, each kept until its channel has taken it."""

from elog.alerting.alert import Alert, Channels, Outbox, parse_channels

__all__ = ["Alert", "Channels", "Outbox", "parse_channels"]
