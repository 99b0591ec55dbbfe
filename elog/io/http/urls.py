"""URLs, parsed once and as a browser does: the host that is checked is the host that is contacted."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from urllib.parse import unquote

from elog.engine.values.urls import is_url
from elog.errors import UsageError
from elog.io.http.errors import FetchError

_PORTS = {"http": 80, "https": 443}
_SOCKS_SCHEMES, _SOCKS_PORT = ("socks", "socks5", "socks5h"), 1080
_BLOCKED_KINDS = {"images": "Image", "scripts": "Script", "styles": "Stylesheet", "fonts": "Font"}


@dataclass(frozen=True, slots=True)
class Url:
    """An http or https URL, or that of a SOCKS proxy."""

    scheme: str
    host: str
    """In lower case and Punycode. An address is in its usual form, however it was written, and has no brackets."""
    port: int
    authority: str
    """The host, with the port unless it is the usual one."""
    target: str
    """The path and the query."""
    auth: str | None = field(default=None, repr=False, compare=False)
    """`USER:PASSWORD`, which its text leaves out."""
    fragment: str = field(default="", compare=False)
    """With its `#`. Only a page's scripts see it, and the text leaves it out."""

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    def __str__(self) -> str:
        return self.origin + self.target

    def vouches_for(self, other: "Url") -> bool:
        """Whether credentials meant for this URL may go to the other: the same origin, or its move to https."""
        is_upgrade = (self.scheme, self.port, other.scheme, other.port) == ("http", 80, "https", 443)
        return self.origin == other.origin or (is_upgrade and self.host == other.host)

    def check_reposting(self, other: "Url") -> None:
        """For a redirect that sends a form's body on."""
        if not self.vouches_for(other):
            raise FetchError(f"it redirects the form's values to another site, {other.origin}", "blocked")


def parse_url(text: str, base: Url | None = None) -> Url:
    """Raises FetchError."""
    from ada_url import URL

    try:
        url = URL(text, str(base) if base else None)
    except ValueError:
        raise FetchError("it is not a valid, absolute URL", "gone") from None
    scheme = url.protocol.removesuffix(":")
    if scheme not in _PORTS:
        raise FetchError(f"only http and https URLs are fetched, not {scheme[:20]}:", "blocked")
    address = url.href.partition("#")[0]
    target = address[address.index("/", len(scheme) + len("://")) :]
    auth = f"{unquote(url.username)}:{unquote(url.password)}" if url.username or url.password else None
    return Url(scheme, url.hostname.strip("[]"), int(url.port or _PORTS[scheme]), url.host, target, auth, url.hash)


def url_or_none(text: str | None) -> Url | None:
    try:
        return parse_url(text) if text else None
    except FetchError:
        return None


def check_url(url: str) -> None:
    """For a URL that will be stored. Raises UsageError, whose message never repeats a password."""
    if not is_url(url) or not url.isprintable():
        raise UsageError(f"write a URL that starts with http:// or https://, not {url.rpartition('@')[2]!r:.200}")
    parsed = url_or_none(url)
    if parsed is None or parsed.port == 0:
        raise UsageError("the host or the port of this URL is not valid")
    if parsed.auth:
        raise UsageError(f"the URL of {parsed.host} holds a user name or a password; leave them out")


def host_named(name: str) -> str:
    url = url_or_none(f"http://[{name}]" if name.count(":") > 1 and "[" not in name else f"http://{name}")
    if url is None or url.target != "/" or url.port != 80 or url.auth:
        raise UsageError(f"write an allowed host as a bare name or address, not `{name.rpartition('@')[2]}`")
    return url.host


def proxy_url(text: str) -> Url:
    """Raises UsageError. However its scheme is written, a SOCKS proxy resolves the names, as an HTTP proxy does."""
    scheme, _, rest = text.partition("://") if "://" in text else ("http", "", text)
    is_socks = scheme.lower() in _SOCKS_SCHEMES
    # A URL of an unknown scheme would keep its host as it is written.
    url = url_or_none(f"{'http' if is_socks else scheme}://{rest}")
    if url is None:
        raise UsageError("write a proxy as http://[USER:PASSWORD@]HOST:PORT, or with https:// or socks5://")
    if not is_socks:
        return url
    has_port = url.port != _PORTS["http"] or rest.rstrip("/").endswith(":80")
    return replace(url, scheme="socks5h", port=url.port if has_port else _SOCKS_PORT)


def check_blocks(blocks: Iterable[str]) -> None:
    for block in blocks:
        if not isinstance(block, str) or not (block in _BLOCKED_KINDS or "*" in block or "://" in block):
            raise UsageError(f"block {', '.join(_BLOCKED_KINDS)}, or URLs as in `*/ads/*`, not `{block}`")


def is_blocked(blocks: Iterable[str], url: str, kind: str) -> bool:
    """`kind` is Chromium's name for it. In a pattern only `*` is special, as URLs are full of `?` and `[`."""
    return any(
        _BLOCKED_KINDS[block] == kind
        if block in _BLOCKED_KINDS
        else fnmatchcase(url, block.replace("[", "[[]").replace("?", "[?]"))
        for block in blocks
    )
