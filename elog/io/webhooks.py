"""Posts JSON to a webhook, for alerts and deliveries alike."""

import asyncio
import hashlib
import time
from concurrent.futures import Future
from threading import Thread
from typing import TYPE_CHECKING

from elog.errors import ElogError
from elog.io.http.errors import FetchError, network_cause
from elog.io.http.guard import Proxies
from elog.io.http.session import HttpResponse, basic, default_user_agent, refusal
from elog.io.http.threads import run_into
from elog.io.http.urls import Url, url_or_none

if TYPE_CHECKING:
    import httpx2

PAUSES = (0.5, 2.0)
"""Seconds before each retry, unless the receiver asks for more."""
LONGEST_PAUSE = 120
_SOCKS_SCHEMES = ("socks", "socks5", "socks5h")


class DeliveryError(ElogError):
    """Its message holds no secret, and no words of the other side, which might repeat one."""


class _PassingError(DeliveryError):
    """Another try may succeed."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def webhook_url(text: str) -> Url:
    """Raises DeliveryError."""
    url = url_or_none(text)
    if url is None:
        raise DeliveryError("its URL is not a valid http or https URL")
    return url


def post_json(url: Url, body: str, timeout: float) -> None:
    """Tries again after a network error, 408, 429 or 5xx. `timeout` is for each try. Raises DeliveryError."""
    content = body.encode()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": default_user_agent(),
        "Idempotency-Key": hashlib.sha256(content).hexdigest(),
    } | ({"Authorization": basic(url.auth)} if url.auth else {})
    for pause in PAUSES:
        try:
            return _post_once(url, headers, content, timeout)
        except _PassingError as error:
            if error.retry_after > LONGEST_PAUSE:
                asked = f"a pause of {error.retry_after:,.0f} s, but Elog waits for {LONGEST_PAUSE} s at most"
                raise DeliveryError(f"{error}, and the receiver asks for {asked}") from None
            time.sleep(max(pause, error.retry_after))
    return _post_once(url, headers, content, timeout)


def _post_once(url: Url, headers: dict[str, str], content: bytes, timeout: float) -> None:
    """In a thread of its own, as the caller's may be running an event loop, as a notebook's does."""
    outcome = Future[HttpResponse]()
    work = (outcome, lambda: asyncio.run(_exchange(url, headers, content, timeout)))
    Thread(target=run_into, args=work, daemon=True).start()
    answer = outcome.result()
    if answer.status in (408, 429) or answer.status >= 500:
        refused = refusal(answer)
        raise _PassingError(f"HTTP {answer.status}", (refused and refused.retry_after) or 0)
    if not 200 <= answer.status < 300:
        raise DeliveryError(f"HTTP {answer.status}")


async def _exchange(url: Url, headers: dict[str, str], content: bytes, timeout: float) -> HttpResponse:
    """Asynchronous for the sake of one deadline: a client's own time-out applies to each read."""
    import httpx2

    proxy = _proxy_for(url)
    via = " (through the proxy)" if proxy else ""
    try:
        request = httpx2.Request("POST", str(url), headers=headers, content=content)
        # A bare transport, since a client would log the URL, which is a secret.
        async with asyncio.timeout(timeout), httpx2.AsyncHTTPTransport(proxy=proxy) as transport:
            response = await transport.handle_async_request(request)
            await response.aclose()
    except (httpx2.InvalidURL, ValueError):
        raise DeliveryError("its URL is not a valid http or https URL") from None
    except httpx2.ProxyError:
        raise _PassingError("the proxy refuses the connection") from None
    except (httpx2.HTTPError, OSError) as error:
        raise _PassingError(network_cause(error) + via) from None
    return HttpResponse(response.status_code, dict(response.headers), b"")


def _proxy_for(url: Url) -> "httpx2.Proxy | None":
    """The one that a page at this URL would be fetched through, or a SOCKS proxy in its place."""
    from urllib.request import getproxies

    import httpx2

    try:
        chosen = Proxies(None).choose(url)
    except FetchError:  # a proxy applies, but not one that speaks HTTP
        stated = getproxies()
        scheme, _, rest = (stated.get(url.scheme) or stated.get("all", "")).partition("://")
        try:
            if scheme.lower() in _SOCKS_SCHEMES:
                return httpx2.Proxy(f"socks5://{rest}")
        except httpx2.InvalidURL:
            pass
        raise DeliveryError("the proxy in the environment is not a valid http, https or socks5 URL") from None
    if chosen is None:
        return None
    user, _, password = (chosen.auth or "").partition(":")
    return httpx2.Proxy(chosen.origin, auth=(user, password) if chosen.auth else None)
