"""Alerts as one e-mail."""

import re
import smtplib
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from elog.alerting.alert import Alert, DeliveryError, secret_in, variable_named
from elog.sources.settings import SettingsTable

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_ADDRESS = re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+")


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
        security, user = table.choice("security", list(_PORTS), "starttls"), table.get("user", str, "")
        if "password_env" in table.values and not user:
            table.fail("user", "is missing")
        if user and security == "none" and host not in ("localhost", "127.0.0.1", "::1"):
            table.fail("security", "must be starttls or tls, or the password would cross the network in the clear")
        port = int(table.number("port", int, _PORTS[security], 1, 65535))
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
