"""Sends alerts: by webhook, and by e-mail."""

import asyncio
import os
import smtplib
import ssl
from collections.abc import Mapping, Sequence
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Any
from urllib.parse import urlsplit

from elog.errors import ElogError
from elog.library.settings import Email, Webhook
from elog.library.tables import FORMAT
from elog.sources.fetching import network_cause, new_client

Alert = Mapping[str, Any]
"""A line of the history, with `previous`, a `headline` that holds no text from a page, and `details` that may."""
_MAX_HEADLINES = 20


class DeliveryError(ElogError):
    """Its message holds no secret, and no words of the other side, which might repeat one."""


def send(channel: Webhook | Email, alerts: Sequence[Alert], timeout: float) -> None:
    if isinstance(channel, Webhook):
        asyncio.run(_post(_secret(channel.url_env), _payload(alerts), timeout))
    else:
        _mail(channel, _message(channel, alerts), timeout)


def _secret(variable: str) -> str:
    if not (value := os.environ.get(variable)):
        raise DeliveryError(f"the environment variable {variable} is not set")
    return value


def _payload(alerts: Sequence[Alert]) -> dict[str, Any]:
    """Chat services show `text` and act on markup in it, so a page's words stay out of it."""
    lines = [alert["headline"] for alert in alerts[:_MAX_HEADLINES]]
    if len(alerts) > _MAX_HEADLINES:
        lines.append(f"and {len(alerts) - _MAX_HEADLINES} more")
    return {"format": FORMAT, "text": "\n".join(lines), "alerts": list(alerts)}


async def _post(url: str, payload: Mapping[str, Any], timeout: float) -> None:
    async with new_client() as client:
        import httpx2

        try:
            if urlsplit(url := url.strip()).scheme not in ("http", "https"):
                raise ValueError
            async with asyncio.timeout(timeout), client.stream("POST", url, json=payload) as response:
                if not response.is_success:
                    raise DeliveryError(f"HTTP {response.status_code}")
        except (httpx2.InvalidURL, ValueError):
            raise DeliveryError("its URL is not a valid http or https URL") from None
        except (httpx2.HTTPError, OSError) as error:
            raise DeliveryError(network_cause(error)) from None


def _message(channel: Email, alerts: Sequence[Alert]) -> EmailMessage:
    message = EmailMessage()
    message["Subject"] = f"[elog] {alerts[-1]['headline']}" + (f" (and {len(alerts) - 1} more)" * (len(alerts) > 1))
    message["From"], message["To"] = channel.sender, ", ".join(channel.to)
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=channel.sender.rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    parts = ["\n  ".join([f"{alert['time']} {alert['headline']}", *alert["details"]]) for alert in alerts]
    message.set_content("\n\n".join(parts), cte="quoted-printable")
    return message


def _mail(channel: Email, message: EmailMessage, timeout: float) -> None:
    password = _secret(channel.password_env) if channel.user else ""
    try:
        with _connect(channel, timeout) as server:
            if channel.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if channel.user:
                server.login(channel.user, password)
            refused = server.send_message(message)
    except smtplib.SMTPAuthenticationError:
        raise DeliveryError(f"{channel.host} does not accept the user and the password") from None
    except smtplib.SMTPNotSupportedError:
        raise DeliveryError(f"{channel.host} lacks STARTTLS, a login, or addresses outside ASCII") from None
    except smtplib.SMTPRecipientsRefused:
        refused = dict.fromkeys(channel.to, (0, b""))
    except smtplib.SMTPResponseException as error:
        raise DeliveryError(f"{channel.host} answers with the code {error.smtp_code}") from None
    except UnicodeError:
        raise DeliveryError("the host, the user and the password must be valid ASCII") from None
    except OSError as error:
        raise DeliveryError(f"{channel.host}: {network_cause(error)}") from None
    if refused:
        raise DeliveryError(f"{channel.host} refuses mail to {', '.join(refused)}")


def _connect(channel: Email, timeout: float) -> smtplib.SMTP:
    if channel.security == "tls":
        return smtplib.SMTP_SSL(channel.host, channel.port, timeout=timeout, context=ssl.create_default_context())
    return smtplib.SMTP(channel.host, channel.port, timeout=timeout)
