"""HTTP itself: pooled connections to the addresses that the guard has passed, within one deadline a request."""

import ssl
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from threading import Lock, local
from time import monotonic
from typing import Any

import httpcore2
import httpx2

from elog.engine.page import joined_headers
from elog.io.http.errors import FetchError, network_cause, timed_out
from elog.io.http.session import Exchange, HttpResponse, basic
from elog.io.http.urls import Url
from elog.io.inputs.pages import is_part

_MOST_POOLS = 32
_IDLE_SECONDS = 4
"""Under the five seconds after which many servers hang up."""
_FAULTS = (httpcore2.NetworkError, httpcore2.ProtocolError, httpx2.DecodingError, OSError)
_PoolKey = tuple[str, tuple[str, ...], Url | None]
_current = local()


class HttpFetcher:
    """Makes single requests, from several threads at once. `network` opens the sockets."""

    def __init__(self, network: httpcore2.NetworkBackend | None = None) -> None:
        self._network, self._lock = network or httpcore2.SyncBackend(), Lock()
        self._pools: dict[_PoolKey, httpcore2.ConnectionPool] = {}
        self._users: dict[_PoolKey, int] = {}

    def fetch(self, exchange: Exchange) -> HttpResponse:
        """Follows no redirect. Raises FetchError where there is no response, and returns one of any status."""
        # Only requests passed for the same addresses share connections, or one could borrow another's way in.
        key = exchange.url.origin, () if exchange.proxy else exchange.addresses, exchange.proxy
        pool, via = self._borrow(key, exchange), " (through the proxy)" * (exchange.proxy is not None)
        _current.deadline = monotonic() + exchange.timeout
        try:
            with closing(pool.handle_request(_request(exchange))) as response:
                answer = _answer(response, exchange.max_bytes)
        except httpcore2.TimeoutException as error:
            unsent = isinstance(error, httpcore2.ConnectTimeout)
            raise timed_out(exchange.timeout, via, harmless=unsent) from None
        except httpcore2.ProxyError as error:
            raise FetchError(f"the proxy refuses the connection with HTTP {str(error)[:3]}", harmless=True) from None
        except _FAULTS as error:
            raise FetchError(network_cause(error) + via, harmless=isinstance(error, httpcore2.ConnectError)) from None
        finally:
            with self._lock:
                self._users[key] -= 1
        _check_whole(exchange, answer)
        return answer

    def close(self) -> None:
        with self._lock:
            for pool in self._pools.values():
                pool.close()

    def _borrow(self, key: _PoolKey, exchange: Exchange) -> httpcore2.ConnectionPool:
        with self._lock:
            pool = self._pools[key] = self._pools.pop(key) if key in self._pools else self._new_pool(exchange)
            self._users[key] = self._users.get(key, 0) + 1
            for old in list(self._pools)[:-_MOST_POOLS]:
                if not self._users[old]:
                    self._pools.pop(old).close()
                    del self._users[old]
            return pool

    def _new_pool(self, exchange: Exchange) -> httpcore2.ConnectionPool:
        proxy, via = None, exchange.proxy
        if via:
            headers = [(b"Proxy-Authorization", basic(via.auth).encode())] if via.auth else []
            proxy = httpcore2.Proxy(_url(via), headers=headers, ssl_context=self._tls_for(via))
        return httpcore2.ConnectionPool(
            ssl_context=self._tls_for(exchange.url),
            proxy=proxy,
            max_connections=None,
            keepalive_expiry=_IDLE_SECONDS,
            network_backend=_Pinned(self._network, () if proxy else exchange.addresses),
        )

    def _tls_for(self, url: Url) -> ssl.SSLContext | None:
        return self._tls if url.scheme == "https" else None

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        try:
            return httpx2.create_ssl_context()
        except OSError as error:
            raise FetchError(f"the certificates in SSL_CERT_FILE cannot be read: {error}", "blocked") from None


def _url(url: Url) -> httpcore2.URL:
    port = url.port if url.authority.endswith(f":{url.port}") else None
    return httpcore2.URL(scheme=url.scheme, host=url.host, port=port, target=url.target)


def _request(exchange: Exchange) -> httpcore2.Request:
    # Headers that were copied from a browser would ask for encodings that cannot be read here.
    headers = {"host": exchange.url.authority, **exchange.headers, "accept-encoding": "gzip, deflate"}
    if exchange.body is not None:
        headers["content-length"] = str(len(exchange.body))
    return httpcore2.Request(
        exchange.method,
        _url(exchange.url),
        headers=[(name.title().encode(), value.encode(errors="surrogateescape")) for name, value in headers.items()],
        content=exchange.body,
    )


def _answer(response: httpcore2.Response, max_bytes: int) -> HttpResponse:
    lines = [(name.decode().lower(), value.decode(errors="surrogateescape")) for name, value in response.headers]
    headers, body = joined_headers(lines), bytearray()
    chunks: Iterator[bytes] = response.iter_stream()
    codings = _codings(lines)
    if codings:  # httpx2 inflates in bounded steps
        chunks = httpx2.Response(200, headers={"content-encoding": ",".join(codings)}, content=chunks).iter_bytes()
    for chunk in chunks:
        body += chunk
        if len(body) > max_bytes:
            break
    cookies = tuple(value for name, value in lines if name == "set-cookie")
    return HttpResponse(response.status, headers, bytes(body), cookies)


def _check_whole(exchange: Exchange, answer: HttpResponse) -> None:
    """A part of a page is a passing fault, like a lost connection, and is asked for again."""
    headers = answer.headers
    if is_part(answer.status, headers.get("content-range")) and "range" not in exchange.headers:
        raise FetchError("the site sent only a part of the page (HTTP 206)")
    has_body = exchange.method != "HEAD" and 0 < len(answer.body) <= exchange.max_bytes
    if has_body and answer.status < 300 and "content-length" not in headers:
        from elog.io.http.truncation import breaks_off, was_abandoned

        is_cut = was_abandoned if "transfer-encoding" in headers else breaks_off
        if is_cut(answer.body, headers.get("content-type", "")):
            raise FetchError("the answer is cut off: it states no length, and stops in the middle of its markup")


def _codings(lines: list[tuple[str, str]]) -> list[str]:
    """httpx2 passes on, still packed, what it cannot decode: `x-gzip`, and `br` or `zstd` without their packages."""
    stated = ",".join(value for name, value in lines if name == "content-encoding")
    names = [name.strip().removeprefix("x-") for name in stated.lower().split(",")]
    for name in names:
        if name in ("br", "zstd", "compress"):
            raise FetchError(f"the answer is packed with {name}, though only gzip and deflate were asked for", "gone")
    return [name for name in names if name in ("gzip", "deflate")]


class _Pinned(httpcore2.NetworkBackend):
    """Connects to the given addresses, whatever the host's name would resolve to by now. With none, to a proxy."""

    def __init__(self, network: httpcore2.NetworkBackend, addresses: tuple[str, ...]) -> None:
        self._network, self._addresses = network, addresses

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.NetworkStream:
        *firsts, last = self._addresses or (host,)
        for address in firsts:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                stream = _Timed(self._network.connect_tcp(address, port, _time_left() / 3))
                self._addresses = (address, *(other for other in self._addresses if other != address))
                return stream
        stream = _Timed(self._network.connect_tcp(last, port, _time_left()))
        self._addresses = (last, *firsts) if firsts else self._addresses
        return stream


class _Timed(httpcore2.NetworkStream):
    """A time-out for each read would let a server that drips bytes hold a request for ever."""

    def __init__(self, stream: httpcore2.NetworkStream) -> None:
        self._stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, _time_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, _time_left())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        return _Timed(self._stream.start_tls(ssl_context, server_hostname, _time_left()))

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


def _time_left() -> float:
    left: float = _current.deadline - monotonic()
    if left <= 0:
        raise httpcore2.ReadTimeout
    return left
