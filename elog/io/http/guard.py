"""Keeps a page's links from reaching into the machine's own networks."""

import re
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network

from elog.errors import UsageError
from elog.io.http.errors import FetchError
from elog.io.http.threads import Memo
from elog.io.http.urls import Url, proxy_url

_DNS_SECONDS = 60
# Compatible, translated and NAT64 addresses, which end in the IPv4 address that they lead to.
_ENDING_IN_IPV4 = [IPv6Network(prefix) for prefix in ("::/96", "::ffff:0:0:0/96", "64:ff9b::/96")]


class Zone(IntEnum):
    """From the outside in. Link-local is innermost, as that is where cloud machines keep their credentials."""

    PUBLIC = 0
    PRIVATE = 1
    LOOPBACK = 2
    LINK_LOCAL = 3


@dataclass(frozen=True, slots=True)
class Permit:
    """Where a request may go."""

    hosts: frozenset[str]
    """Named by the user, so any address will do."""
    reach: Zone
    """The innermost zone for other hosts: that of the outermost page on the way here."""

    def check(self, host: str, zone: Zone) -> None:
        if zone > self.reach and host not in self.hosts:
            kind, origin = (name.lower().replace("_", "-") for name in (zone.name, self.reach.name))
            cause = f"{host} has a {kind} address, which a link from a {origin} page may not reach"
            raise FetchError(f"{cause}; allow it with --allow-host or Web(allow_hosts=…)", "blocked")


@dataclass(frozen=True, slots=True)
class Route:
    addresses: tuple[str, ...]
    """The only ones that may be connected to. The name must not be resolved again."""
    zone: Zone


def resolve(host: str) -> list[str]:
    """Raises OSError."""
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class AddressGuard:
    def __init__(self, resolver: Callable[[str], Sequence[str]] = resolve) -> None:
        self._resolver = resolver
        self._known = Memo[dict[str, Zone]](_DNS_SECONDS)

    def route(self, host: str, permit: Permit, *, proxied: bool = False) -> Route:
        """Raises FetchError. A proxy may know a name that this machine does not, so that is no fault."""
        try:
            zones = self._known.get(host, lambda: self._zones(host))
        except FetchError:
            if not proxied:
                raise
            zones = {host: Zone.LOOPBACK if f".{host}".rstrip(".").endswith(".localhost") else Zone.PUBLIC}
        # A proxy picks the address itself, so all of them have to pass.
        permit.check(host, max(zones.values()) if proxied else min(zones.values()))
        allowed = tuple(address for address, zone in zones.items() if zone <= permit.reach or host in permit.hosts)
        return Route(allowed, min(zones.values()))

    def _zones(self, host: str) -> dict[str, Zone]:
        with suppress(ValueError):
            return {host: zone_of(host)}
        try:
            return {address: zone_of(address) for address in self._resolver(host)}
        except OSError:
            raise FetchError("the host name is not found", harmless=True) from None
        except UnicodeError:
            raise FetchError("the host name is not valid", "gone") from None


def zone_of(text: str) -> Zone:
    """Raises ValueError on what is not an address."""
    address = ip_address(text)
    if isinstance(address, IPv6Address) and not address.is_loopback:
        address = _ipv4_within(address) or address
    if address.is_link_local:
        return Zone.LINK_LOCAL
    if address.is_loopback or address.is_unspecified:
        return Zone.LOOPBACK
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    is_special = address.is_multicast or address.is_reserved or is_site_local
    return Zone.PUBLIC if address.is_global and not is_special else Zone.PRIVATE


def _ipv4_within(address: IPv6Address) -> IPv4Address | None:
    if any(address in network for network in _ENDING_IN_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or (address.teredo[1] if address.teredo else None)


class Proxies:
    """The one that the user gives, or else those of the system: HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY."""

    def __init__(self, given: str | None) -> None:
        self._given = None if given is None else proxy_url(given)

    def choose(self, url: Url) -> Url | None:
        if self._given:
            return self._given
        stated = self._of_system.get(url.scheme) or self._of_system.get("all")
        if not stated or _is_local(url.host):
            return None
        try:
            return None if self._is_exempt(url) else proxy_url(stated)
        except UsageError as error:
            raise FetchError(f"the proxy in the environment cannot be used: {error}", "blocked") from None

    def _is_exempt(self, url: Url) -> bool:
        from urllib.request import proxy_bypass

        if "no" not in self._of_system:  # Windows and macOS keep a list of their own
            return bool(proxy_bypass(url.authority))
        return any(_exempts(entry, url) for entry in self._of_system["no"].lower().replace(",", " ").split())

    @cached_property
    def _of_system(self) -> dict[str, str]:
        from urllib.request import getproxies

        return getproxies()


def _exempts(entry: str, url: Url) -> bool:
    """An entry of NO_PROXY is `*`, a domain, an address or a CIDR range. As in curl, no name is resolved for it."""
    with_port = re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry)
    if with_port and int(with_port[2]) != url.port:
        return False
    name = re.sub(r"[][]", "", with_port[1] if with_port else entry)
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(name, strict=False)
    return name == "*" or f".{url.host}".rstrip(".").endswith(f".{name.lstrip('*').strip('.')}")


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return zone_of(host) == Zone.LOOPBACK
    return host == "localhost"
