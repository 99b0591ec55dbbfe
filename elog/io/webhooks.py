"""Posts JSON to a webhook, for alerts and deliveries alike."""

import hashlib
import time
from contextlib import closing

from elog.errors import ElogError
from elog.io.http.errors import FetchError, FetchTimeoutError
from elog.io.http.guard import AddressGuard, Permit, Proxies, Zone
from elog.io.http.session import Exchange, HttpResponse, basic, default_user_agent, refusal
from elog.io.http.urls import Url, url_or_none

PAUSES = (0.5, 2.0)
"""Seconds before each retry, unless the receiver asks for more."""
LONGEST_PAUSE = 120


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
        "content-type": "application/json",
        "user-agent": default_user_agent(),
        "idempotency-key": hashlib.sha256(content).hexdigest(),
    } | ({"authorization": basic(url.auth)} if url.auth else {})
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
    try:
        answer = _exchange(url, headers, content, timeout)
    except FetchError as error:
        cause = "no answer in time" if isinstance(error, FetchTimeoutError) else str(error)
        raise (_PassingError if error.trouble == "down" else DeliveryError)(cause) from None
    if answer.status in (408, 429) or answer.status >= 500:
        refused = refusal(answer)
        raise _PassingError(f"HTTP {answer.status}", (refused and refused.retry_after) or 0)
    if not 200 <= answer.status < 300:
        raise DeliveryError(f"HTTP {answer.status}")


def _exchange(url: Url, headers: dict[str, str], content: bytes, timeout: float) -> HttpResponse:
    """Through the same proxy as a page. The user has named the receiver, so it may have any address."""
    from elog.io.http.transport import HttpFetcher

    proxy = Proxies(None).choose(url)
    addresses = () if proxy else AddressGuard().route(url.host, Permit(frozenset(), Zone.LINK_LOCAL)).addresses
    with closing(HttpFetcher()) as fetcher:
        return fetcher.status_of(Exchange(url, headers, "POST", content, addresses, proxy, timeout, 0))
