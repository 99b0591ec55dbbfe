"""HTTP itself, by libcurl: kept connections to the addresses that the guard has passed, within one deadline a request.

libcurl speaks HTTP/1.1, HTTP/2 and SOCKS, and reads most of the malformed answers that browsers read. Its redirects,
cookies, decoders and proxies from the environment stay off, as Elog has rules of its own for each.
"""

import errno
import os
import re
from contextlib import suppress
from hashlib import sha256
from math import ceil
from threading import Lock, current_thread, main_thread

import pycurl

from elog.engine.page import joined_headers
from elog.io.http.errors import FetchError, timed_out
from elog.io.http.session import Exchange, HttpResponse
from elog.io.http.urls import Url
from elog.io.inputs.codings import ACCEPTED, CodingError, codings_in, decoded, unpacked
from elog.io.inputs.pages import is_part

_MOST_IDLE = 32
_IDLE_SECONDS = 4
"""Under the five seconds after which many servers hang up."""
_LONGEST_TIMEOUT_MS = 2**31 - 1
_REPEATABLE = ("GET", "HEAD", "OPTIONS")
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_LINE_BREAK = re.compile(r"[\r\n\0]")
_FRAMING = ("content-length", "transfer-encoding", "expect")
_LENGTH = re.compile(r"[0-9]{1,18}")
_DAMAGED = "the answer is missing, damaged or cut off"
_WEIRD_REPLY, _SOCKS_REFUSAL, _TOO_LARGE = 8, 97, 100
"""Codes of libcurl that pycurl has no plain name for."""
_CAUSES = {
    pycurl.E_COULDNT_RESOLVE_PROXY: "the host name is not found",
    pycurl.E_COULDNT_RESOLVE_HOST: "the host name is not found",
    pycurl.E_COULDNT_CONNECT: "the host cannot be reached",
    pycurl.E_PEER_FAILED_VERIFICATION: "the TLS certificate is not trusted",
    pycurl.E_SSL_CONNECT_ERROR: "the TLS connection failed",
    _WEIRD_REPLY: "the answer's headers are damaged",
    _TOO_LARGE: "the answer's headers are too long",
}
"""libcurl's own messages may hold a part of the URL, which may be a secret."""


class HttpFetcher:
    """Makes single requests, from several threads at once."""

    def __init__(self) -> None:
        self._lock, self._is_closed = Lock(), False
        self._idle: dict[pycurl.Curl, str] = {}
        """Handles, which keep their connections, each with the origin that it last asked. The oldest is first."""

    def fetch(self, exchange: Exchange) -> HttpResponse:
        """Follows no redirect. Raises FetchError where there is no response, and returns one of any status."""
        return self._run(_Transfer(exchange)).answer()

    def status_of(self, exchange: Exchange) -> HttpResponse:
        """Like `fetch`, but ends with the headers, so that nothing in the body can make it fail."""
        transfer = self._run(_Transfer(exchange, wants_body=False))
        return HttpResponse(transfer.status, dict(transfer.lines), b"")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.popitem()[0].close()

    def _run(self, transfer: "_Transfer") -> "_Transfer":
        origin = transfer.exchange.url.origin
        curl = self._borrow(origin)
        try:
            transfer.run(curl)
        finally:
            self._give_back(curl, origin)
        return transfer

    def _borrow(self, origin: str) -> pycurl.Curl:
        with self._lock:
            curl = next((curl for curl, last in reversed(self._idle.items()) if last == origin), None)
            if curl is None and len(self._idle) < _MOST_IDLE:
                return pycurl.Curl()
            curl = curl or next(iter(self._idle))
            del self._idle[curl]
            return curl

    def _give_back(self, curl: pycurl.Curl, origin: str) -> None:
        curl.reset()
        with self._lock:
            if self._is_closed:
                curl.close()
            else:
                self._idle[curl] = origin


class _Transfer:
    """One request, and what arrives for it."""

    def __init__(self, exchange: Exchange, *, wants_body: bool = True) -> None:
        self.exchange, self._wants_body = exchange, wants_body
        self._head: list[bytes] = []
        self._has_head = self._is_sent = self._has_enough = self._is_http2 = False
        self.status, self._body = 0, bytearray()
        self.lines: list[tuple[str, str]] = []
        # Data that cannot be compressed grows a little when it is.
        self._most = exchange.max_bytes + exchange.max_bytes // 100 + 1024
        self._unseen_length: int | None = None
        """A Content-Length that browsers heed and libcurl passes over, so that it would wait for more."""

    def run(self, curl: pycurl.Curl) -> None:
        exchange = self.exchange
        _set_request(curl, exchange)
        _set_route(curl, exchange)
        _set_certificates(curl)
        curl.setopt(pycurl.TIMEOUT_MS, ceil(min(exchange.timeout * 1000, _LONGEST_TIMEOUT_MS)))
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.PREREQFUNCTION, self._before_sending)
        curl.setopt(pycurl.HEADERFUNCTION, self._take_header)
        curl.setopt(pycurl.WRITEFUNCTION, self._take_body)
        if current_thread() is main_thread():  # Python notices Ctrl-C only while it runs
            curl.setopt(pycurl.NOPROGRESS, False)
            curl.setopt(pycurl.XFERINFOFUNCTION, lambda *_: None)
        try:
            curl.perform()
        except pycurl.error as error:
            if not self._has_enough:
                raise self._failure(curl, *error.args) from None
        is_of_site = self._has_head and self.status == curl.getinfo(pycurl.RESPONSE_CODE)
        if not is_of_site or (not self._has_enough and self._unseen_length):
            raise FetchError(_DAMAGED)

    def answer(self) -> HttpResponse:
        exchange, headers = self.exchange, joined_headers(self.lines)
        codings = codings_in(",".join(value for name, value in self.lines if name == "content-encoding"))
        try:
            body = decoded(bytes(self._body), codings, exchange.max_bytes)
            if exchange.unpacks and len(body) <= exchange.max_bytes:
                body, content_type = unpacked(body, headers.pop("content-type", None), exchange.max_bytes)
                headers |= {"content-type": content_type} if content_type else {}
        except CodingError as error:
            # What was dropped for its size is too large, not cut off.
            if len(self._body) <= self._most:
                raise FetchError(str(error)) from None
            body = bytes(self._body)
        cookies = tuple(value for name, value in self.lines if name == "set-cookie")
        answer = HttpResponse(self.status, headers, body, cookies)
        _check_whole(exchange, answer, self._is_http2 or _is_chunked(self.lines))
        return answer

    def _before_sending(self, *_: object) -> int:
        """Where a kept connection dies, libcurl sends the request again, though the site may have acted on it."""
        is_repeat, self._is_sent = self._is_sent, True
        self._head, self._has_head, self._unseen_length = [], False, None
        return pycurl.PREREQFUNC_ABORT if is_repeat and self.exchange.method not in _REPEATABLE else 0

    def _take_header(self, line: bytes) -> int | None:
        if self._has_head or not self._is_sent:  # a trailer, or the answer of a proxy to CONNECT
            return None
        if line.strip(b"\r\n"):
            self._head.append(line)
            return None
        (first, *lines), self._head = self._head, []
        code = re.search(rb" ([0-9]{3})", first)
        self.status, self._is_http2 = int(code[1]) if code else 0, first.startswith(b"HTTP/2 ")
        self._has_head = self.status >= 200
        parts = (line.decode(errors="surrogateescape").partition(":") for line in lines)
        written = [(name.lower(), value.strip(" \t\r\n")) for name, _, value in parts]
        self.lines = [(name.rstrip(), value) for name, value in written if _TOKEN.fullmatch(name.rstrip())]
        # libcurl does not know a header that has a space before its colon.
        seen, headers = dict(written), dict(self.lines)
        is_chunked, length = _is_chunked(self.lines), headers.get("content-length", "")
        if is_chunked and not _is_chunked(written):
            self._has_head = False
            return 0  # the sizes of the chunks would be taken for a part of the page
        is_unseen = not is_chunked and ("content-length" not in seen or "transfer-encoding" in seen)
        if is_unseen and _LENGTH.fullmatch(length) and self.exchange.method != "HEAD" and self.status != 304:
            self._unseen_length = int(length)
        return self._unless_enough()

    def _take_body(self, chunk: bytes) -> int | None:
        self._body += chunk
        return self._unless_enough()

    def _unless_enough(self) -> int | None:
        """A callback ends the transfer by answering 0."""
        size = len(self._body)
        is_complete = self._unseen_length is not None and size >= self._unseen_length
        self._has_enough = self._has_head and (size > self._most or is_complete or not self._wants_body)
        return 0 if self._has_enough else None

    def _failure(self, curl: pycurl.Curl, code: int, detail: str = "") -> FetchError:
        is_unsent = not self._is_sent
        via = " (through the proxy)" * (self.exchange.proxy is not None)
        tunnel_status = curl.getinfo(pycurl.HTTP_CONNECTCODE)
        if code == pycurl.E_OPERATION_TIMEDOUT:
            return timed_out(self.exchange.timeout, via, harmless=is_unsent)
        if code == pycurl.E_SSL_CACERT_BADFILE:
            return FetchError("the certificates in SSL_CERT_FILE, or else the system's, cannot be read", "blocked")
        if code == pycurl.E_URL_MALFORMAT:
            return FetchError("the host name is not valid", "gone")
        if code == _SOCKS_REFUSAL or tunnel_status >= 300:
            how = f" with HTTP {tunnel_status}" if tunnel_status else ""
            return FetchError(f"the proxy refuses the connection{how}", harmless=True)
        if code == pycurl.E_COULDNT_CONNECT and curl.getinfo(pycurl.OS_ERRNO) == errno.ECONNREFUSED:
            return FetchError(f"the connection is refused{via}", harmless=is_unsent)
        code = _TOO_LARGE if detail.startswith("Too large response headers") else code
        return FetchError(_CAUSES.get(code, f"{_DAMAGED} (libcurl error {code})") + via, harmless=is_unsent)


def _is_chunked(lines: list[tuple[str, str]]) -> bool:
    return any(name == "transfer-encoding" and "chunked" in value.lower() for name, value in lines)


def _set_request(curl: pycurl.Curl, exchange: Exchange) -> None:
    given = {name: value for name, value in exchange.headers.items() if name not in _FRAMING}
    # Headers that were copied from a browser may ask for encodings that cannot be read here.
    headers = {"host": exchange.url.authority, **given, "accept-encoding": ACCEPTED}
    # libcurl sends these as they are, so a line break would start a header, or a request, of its own.
    if not all(map(_TOKEN.fullmatch, (exchange.method, *headers))) or _LINE_BREAK.search("".join(headers.values())):
        raise FetchError("the request's method or one of its headers holds a character that HTTP forbids", "gone")
    # In libcurl's notation, `Name;` is an empty header, and `Name:` takes away one that it would add.
    lines = [f"{name.title()}: {value}" if value.strip() else f"{name.title()};" for name, value in headers.items()]
    lines += [f"{name}:" for name in ("accept", "content-type", "expect", "user-agent") if name not in headers]
    curl.setopt(pycurl.HTTPHEADER, [line.encode(errors="surrogateescape") for line in lines])
    curl.setopt(pycurl.URL, str(exchange.url))
    curl.setopt(pycurl.PATH_AS_IS, True)
    curl.setopt(pycurl.HTTP_CONTENT_DECODING, False)
    if exchange.method == "HEAD":
        curl.setopt(pycurl.NOBODY, True)
    elif exchange.body is not None:
        curl.setopt(pycurl.POSTFIELDS, exchange.body)
    curl.setopt(pycurl.CUSTOMREQUEST, exchange.method)


def _set_route(curl: pycurl.Curl, exchange: Exchange) -> None:
    curl.setopt(pycurl.MAXAGE_CONN, _IDLE_SECONDS)
    curl.setopt(pycurl.NOPROXY, "")
    if exchange.proxy:
        _set_proxy(curl, exchange.proxy)
        return
    curl.setopt(pycurl.PROXY, "")
    # The connection goes to a name that stands for these addresses alone, and that no DNS has. As libcurl keeps
    # connections by that name, a request cannot borrow the way in of one that was passed for other addresses.
    addresses = ",".join(f"[{address}]" if ":" in address else address for address in exchange.addresses)
    name = f"{sha256(addresses.encode()).hexdigest()[:32]}.invalid:{exchange.url.port}"
    curl.setopt(pycurl.RESOLVE, [f"+{name}:{addresses}"])
    curl.setopt(pycurl.CONNECT_TO, [f"::{name}"])


def _set_proxy(curl: pycurl.Curl, proxy: Url) -> None:
    host = f"[{proxy.host}]" if ":" in proxy.host else proxy.host
    curl.setopt(pycurl.PROXY, f"{proxy.scheme}://{host}:{proxy.port}")
    if proxy.auth:
        user, _, password = proxy.auth.replace("\0", "").encode(errors="surrogateescape").partition(b":")
        curl.setopt(pycurl.PROXYUSERNAME, user)
        curl.setopt(pycurl.PROXYPASSWORD, password)


def _set_certificates(curl: pycurl.Curl) -> None:
    """On Linux, pycurl finds the system's by itself."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if not (file or folder):
        curl.setopt(pycurl.SSL_OPTIONS, pycurl.SSLOPT_NATIVE_CA)
        curl.setopt(pycurl.PROXY_SSL_OPTIONS, pycurl.SSLOPT_NATIVE_CA)
        return
    for option, path in (
        *((option, file) for option in (pycurl.CAINFO, pycurl.PROXY_CAINFO)),
        *((option, None if file else folder) for option in (pycurl.CAPATH, pycurl.PROXY_CAPATH)),
    ):
        if path:
            curl.setopt(option, os.fsencode(path))
        else:
            with suppress(pycurl.error):  # not every TLS library has folders
                curl.unsetopt(option)


def _check_whole(exchange: Exchange, answer: HttpResponse, has_marked_end: bool) -> None:
    """A part of a page is a passing fault, like a lost connection, and is asked for again."""
    headers = answer.headers
    if is_part(answer.status, headers.get("content-range")) and "range" not in exchange.headers:
        raise FetchError("the site sent only a part of the page (HTTP 206)")
    has_body = exchange.method != "HEAD" and 0 < len(answer.body) <= exchange.max_bytes
    if has_body and answer.status < 300 and "content-length" not in headers:
        from elog.io.http.truncation import breaks_off, was_abandoned

        is_cut = was_abandoned if has_marked_end else breaks_off
        if is_cut(answer.body, headers.get("content-type", "")):
            raise FetchError("the answer is cut off: it states no length, and stops in the middle of its markup")
