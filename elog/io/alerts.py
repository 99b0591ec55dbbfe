"""Alerts by webhook and by e-mail, and the outbox in which they wait until they are sent."""

import json
import os
import re
import smtplib
import ssl
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path
from typing import Any

from elog.errors import ElogError, UsageError
from elog.io.inputs.files import write_whole
from elog.io.settings import SettingsTable, check_format
from elog.io.webhooks import DeliveryError, post_json, webhook_url

FORMAT = 1
"""Of a webhook's body, and of an alert that waits in a file."""
_MAX_HEADLINES = 20
_SMTP_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_ADDRESS = re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+")
_MOST_IN_A_MESSAGE = 200


@dataclass(frozen=True, slots=True)
class Alert:
    kind: str
    """Tells a receiver what `data` holds."""
    time: str
    headline: str
    """One line with no text from a page, since chat services act on markup in it."""
    details: Sequence[str] = ()
    data: Mapping[str, Any] = field(default_factory=dict)


def variable_named(table: SettingsTable, key: str) -> str:
    name = table.get(key, str)
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        table.fail(key, "must be the name of an environment variable, in capitals, and not the secret itself")
    return name


def secret_in(variable: str) -> str:
    if not os.environ.get(variable):
        raise DeliveryError(f"the environment variable {variable} is not set")
    return os.environ[variable]


@dataclass(frozen=True, slots=True)
class Webhook:
    url_env: str

    @classmethod
    def parse(cls, table: SettingsTable) -> "Webhook":
        table.allow("url_env")
        return cls(variable_named(table, "url_env"))

    def send(self, alerts: Sequence[Alert], timeout: float) -> list[str]:
        """Gives the recipients who were left out, which here is nobody."""
        lines = [alert.headline for alert in alerts[:_MAX_HEADLINES]]
        if len(alerts) > _MAX_HEADLINES:
            lines.append(f"and {len(alerts) - _MAX_HEADLINES} more")
        body = {"format": FORMAT, "text": "\n".join(lines), "alerts": list(map(asdict, alerts))}
        post_json(webhook_url(secret_in(self.url_env)), json.dumps(body), timeout)
        return []


@dataclass(frozen=True, slots=True)
class Email:
    to: tuple[str, ...]
    sender: str
    host: str
    port: int
    security: str
    user: str
    password_env: str

    @classmethod
    def parse(cls, table: SettingsTable) -> "Email":
        table.allow("to", "from", "host", "port", "security", "user", "password_env")
        to, sender, host = table.texts("to"), table.get("from", str), table.get("host", str)
        for key, addresses in (("to", to), ("from", [sender])):
            if not addresses or not all(map(_ADDRESS.fullmatch, addresses)):
                table.fail(key, "must hold plain addresses, as in me@example.com")
        security, user = table.choice("security", list(_SMTP_PORTS), "starttls"), table.get("user", str, "")
        if "password_env" in table.values and not user:
            table.fail("user", "is missing")
        if user and security == "none" and host not in ("localhost", "127.0.0.1", "::1"):
            table.fail("security", "must be starttls or tls, or the password would cross the network in the clear")
        port = int(table.number("port", int, _SMTP_PORTS[security], 1, 65535))
        return cls(to, sender, host, port, security, user, variable_named(table, "password_env") if user else "")

    def send(self, alerts: Sequence[Alert], timeout: float) -> list[str]:
        """Gives the recipients whom the server refused, while it took the message for the others."""
        password = secret_in(self.password_env) if self.user else ""
        try:
            with self._connect(timeout) as server:
                if self.security == "starttls":
                    server.starttls(context=ssl.create_default_context())
                if self.user:
                    server.login(self.user, password)
                return list(server.send_message(self._message(alerts)))
        except UnicodeError:
            raise DeliveryError("the host, the user and the password must be valid ASCII") from None
        except OSError as error:
            raise DeliveryError(f"{self.host}: {_cause(error)}") from None

    def _connect(self, timeout: float) -> smtplib.SMTP:
        if self.security == "tls":
            return smtplib.SMTP_SSL(self.host, self.port, timeout=timeout, context=ssl.create_default_context())
        return smtplib.SMTP(self.host, self.port, timeout=timeout)

    def _message(self, alerts: Sequence[Alert]) -> EmailMessage:
        message, more = EmailMessage(), f" (and {len(alerts) - 1} more)" * (len(alerts) > 1)
        message["Subject"] = f"[elog] {' '.join(alerts[-1].headline.split())}{more}"
        message["From"], message["To"] = self.sender, ", ".join(self.to)
        message["Date"] = formatdate(usegmt=True)
        message["Message-ID"] = make_msgid(domain=self.sender.rpartition("@")[2])
        message["Auto-Submitted"] = "auto-generated"
        parts = ["\n  ".join([f"{alert.time} {alert.headline}", *alert.details]) for alert in alerts]
        message.set_content("\n\n".join(parts), cte="quoted-printable")
        return message


def _cause(error: OSError) -> str:
    match error:
        case smtplib.SMTPAuthenticationError():
            return "it does not accept the user and the password"
        case smtplib.SMTPNotSupportedError():
            return "it lacks STARTTLS, a login, or addresses outside ASCII"
        case smtplib.SMTPRecipientsRefused():
            return "it refuses every recipient"
        case smtplib.SMTPResponseException():
            return f"it answers with the code {error.smtp_code}"
        case ssl.SSLCertVerificationError():
            return "the TLS certificate is not trusted"
    return error.strerror or "no complete answer"


Channels = Mapping[str, Webhook | Email]
_CHANNELS: dict[str, type[Webhook | Email]] = {"webhook": Webhook, "email": Email}


def parse_channels(alerts: SettingsTable) -> Channels:
    """From the `[alerts]` table of a settings file."""
    alerts.allow(*_CHANNELS)
    return {name: _CHANNELS[name].parse(alerts.table(name)) for name in alerts.values}


class Outbox:
    """A file for each alert and channel, so that a crash, or one damaged file, loses no other alert.

    Only one process at a time may use a folder.
    """

    def __init__(self, folder: Path, channels: Channels, timeout: float) -> None:
        self._folder, self._channels, self._timeout = folder, channels, timeout

    def put(self, alert: Alert) -> None:
        for channel in self._channels:
            folder = self._folder / channel
            folder.mkdir(parents=True, exist_ok=True)
            last = max((int(file.stem) for file in self._waiting(channel)), default=0)
            write_whole(folder / f"{last + 1:08}.json", json.dumps({"format": FORMAT} | asdict(alert)).encode())

    def deliver(self) -> list[str]:
        """Sends all that waits, as one message a channel. Gives a complaint for each thing that failed."""
        complaints: list[str] = []
        for channel in self._channels:
            try:
                complaints.extend(self._deliver(channel))
            except (ElogError, OSError) as error:
                complaints.append(f"the alert by {channel} was not sent: {error}; the next run tries again")
        return complaints

    def _deliver(self, channel: str) -> Iterator[str]:
        while files := self._waiting(channel)[:_MOST_IN_A_MESSAGE]:
            alerts = {}
            for file in files:
                try:
                    alerts[file] = _read(file)
                except UsageError:  # one from a newer Elog stays for that Elog to send
                    raise
                except (ValueError, TypeError, KeyError):
                    yield f"an alert is damaged, and was set aside as {file.replace(file.with_suffix('.damaged'))}"
            refused = self._channels[channel].send(list(alerts.values()), self._timeout) if alerts else []
            if refused:  # to try again would send the others the same alerts on every run
                yield f"the alert by {channel} was refused for {', '.join(refused)}, and sent to the others"
            for file in alerts:
                file.unlink()

    def _waiting(self, channel: str) -> list[Path]:
        return sorted((self._folder / channel).glob("[0-9]" * 8 + ".json"))


def _read(file: Path) -> Alert:
    found = json.loads(file.read_bytes())
    check_format(int(found["format"]), FORMAT, file)
    details = list(map(str, found["details"]))
    return Alert(str(found["kind"]), str(found["time"]), str(found["headline"]), details, dict(found["data"]))
