"""One careful GET: bounded in time, size and redirects, with the reason when there is no page."""

import asyncio
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from elog.errors import InputError, LimitError, UsageError
from elog.limits import Limits
from elog.page import Page

if TYPE_CHECKING:
    import httpx2

Trouble = Literal["down", "gone", "blocked"]
"""The site does not answer properly, has no such page, or refuses this client."""
_SCHEMES = ("http", "https")
_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


class FetchError(InputError):
    def __init__(self, message: str, trouble: Trouble = "down", retry_after: int | None = None) -> None:
        super().__init__(message)
        self.trouble, self.retry_after = trouble, retry_after


@dataclass(frozen=True, slots=True, kw_only=True)
class Patience:
    timeout: float = 30
    """Seconds for one attempt as a whole, with its redirects and its body."""
    retries: int = 1
    """Further attempts at a site that is down."""
    retry_delay: float = 10
    """Seconds before the first retry. It doubles, and gives way to a longer Retry-After."""
    max_delay: float = 120
    max_redirects: int = 10


def check_url(url: str) -> None:
    """Raises UsageError, whose message never repeats a password."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in _SCHEMES and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        raise UsageError("the host or the port of this URL is not valid") from None
    if "@" in parts.netloc:
        raise UsageError(f"the URL of {parts.hostname} holds a user name or a password; leave them out")
    if not is_valid:
        raise UsageError(f"write a URL that starts with http:// or https://, not {url!r:.200}")


def fetch(url: str, limits: Limits, patience: Patience) -> Page:
    """Raises FetchError, or LimitError. The page's `url` is where the redirects ended."""
    check_url(url)
    return asyncio.run(_get_with_retries(url, limits, patience))


def new_client() -> "httpx2.AsyncClient":
    """It has no timeout, as its own would apply to each read: callers set one for the whole exchange."""
    try:
        import httpx2
    except ImportError:
        raise UsageError('URLs and webhooks need httpx2: pip install ".[monitor]"') from None
    return httpx2.AsyncClient(headers={"User-Agent": f"Elog/{version('elog')}"}, timeout=None)


async def _get_with_retries(url: str, limits: Limits, patience: Patience) -> Page:
    async with new_client() as client:
        for attempt in range(patience.retries):
            try:
                return await _attempt(client, url, limits, patience)
            except FetchError as error:
                asked = error.retry_after or 0
                if error.trouble != "down" or asked > patience.max_delay:
                    raise
                await asyncio.sleep(max(asked, min(patience.retry_delay * 2**attempt, patience.max_delay)))
        return await _attempt(client, url, limits, patience)


async def _attempt(client: "httpx2.AsyncClient", url: str, limits: Limits, patience: Patience) -> Page:
    import httpx2

    try:
        async with asyncio.timeout(patience.timeout):
            return await _get(client, url, limits, patience.max_redirects)
    except TimeoutError:
        raise FetchError(f"no complete answer in {patience.timeout:g} s") from None
    except (httpx2.InvalidURL, UnicodeError):
        raise FetchError("the URL, or one that it redirects to, is not valid", "gone") from None
    except (httpx2.HTTPError, OSError) as error:
        raise FetchError(network_cause(error)) from None


async def _get(client: "httpx2.AsyncClient", url: str, limits: Limits, max_redirects: int) -> Page:
    request = client.build_request("GET", url, headers={"Accept": _ACCEPT})
    # Redirects are followed here, as the client would read the body of each one without a cap.
    for _ in range(max_redirects + 1):
        response = await client.send(request, stream=True)
        try:
            if response.next_request is None:
                _check_status(response)
                return Page(await _body(response, limits), str(response.url), response.headers.get("Content-Type"))
        finally:
            await response.aclose()
        request = response.next_request
        if request.url.scheme not in _SCHEMES or request.url.userinfo:
            raise FetchError("it redirects to what is not a plain http or https URL", "gone")
    raise FetchError(f"it redirects more than {max_redirects} times", "gone")


def _check_status(response: "httpx2.Response") -> None:
    if response.is_success:
        return
    status, wait = response.status_code, response.headers.get("Retry-After", "")
    if status in (401, 402, 403, 406, 407, 418, 451) or response.headers.get("cf-mitigated") == "challenge":
        raise FetchError(f"HTTP {status}", "blocked")
    if status >= 500 or status in (408, 425, 429):
        raise FetchError(f"HTTP {status}", "down", int(wait[:9]) if wait.isdecimal() else None)
    raise FetchError(f"HTTP {status}", "gone")


async def _body(response: "httpx2.Response", limits: Limits) -> bytes:
    """Counts the bytes as they are inflated, which httpx2 does in bounded steps."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limits.max_bytes:
            raise LimitError(f"the page is larger than {limits.max_bytes:,} bytes", "max_bytes")
    return bytes(body)


def network_cause(error: BaseException) -> str:
    """In words that hold no part of the URL, which may be a secret."""
    for cause in _causes(error):
        if isinstance(cause, socket.gaierror):
            return "the host name is not found"
        if isinstance(cause, ConnectionRefusedError):
            return "the connection is refused"
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "the TLS certificate is not trusted"
        if isinstance(cause, ssl.SSLError):
            return "the TLS connection failed"
        if isinstance(cause, TimeoutError):
            return "no answer in time"
    return f"the answer is missing, damaged or cut off ({type(error).__name__})"


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    if isinstance(error, BaseExceptionGroup):
        yield from _causes(error.exceptions[0])
    elif earlier := error.__cause__ or error.__context__:
        yield from _causes(earlier)
