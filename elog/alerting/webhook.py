"""Alerts as one POST of JSON."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from elog.alerting.alert import FORMAT, Alert, DeliveryError, secret_in, variable_named
from elog.sources.settings import SettingsTable
from elog.web.client import default_user_agent
from elog.web.errors import network_cause

_MAX_HEADLINES = 20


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
        post_json(secret_in(self.url_env).strip(), json.dumps(body), timeout)
        return []


def post_json(url: str, body: str, timeout: float, headers: Mapping[str, str] | None = None) -> None:
    """Raises DeliveryError."""
    asyncio.run(_post(url, body.encode(), timeout, {"Content-Type": "application/json", **(headers or {})}))


async def _post(url: str, body: bytes, timeout: float, headers: Mapping[str, str]) -> None:
    import httpx2

    # The client's own time-out would apply to each read, not to the whole exchange.
    async with httpx2.AsyncClient(headers={"User-Agent": default_user_agent()}, timeout=None) as client:
        try:
            if urlsplit(url).scheme not in ("http", "https"):
                raise ValueError
            async with asyncio.timeout(timeout), client.stream("POST", url, content=body, headers=headers) as response:
                if not response.is_success:
                    raise DeliveryError(f"HTTP {response.status_code}")
        except (httpx2.InvalidURL, ValueError):
            raise DeliveryError("its URL is not a valid http or https URL") from None
        except (httpx2.HTTPError, OSError) as error:
            raise DeliveryError(network_cause(error)) from None
