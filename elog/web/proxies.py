"""Which proxy a request goes through."""

from contextlib import suppress
from functools import cached_property

from elog.errors import UsageError
from elog.web.errors import FetchError
from elog.web.guard import Zone, zone_of
from elog.web.urls import Url, proxy_url


class Proxies:
    """The one that the user gives, or else those of the system: HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY."""

    def __init__(self, given: str | None) -> None:
        self._given = None if given is None else proxy_url(given)

    def choose(self, url: Url) -> Url | None:
        if self._given:
            return self._given
        if not (stated := self._of_system.get(url.scheme) or self._of_system.get("all")) or _is_local(url.host):
            return None
        from urllib.request import proxy_bypass

        try:
            return None if proxy_bypass(url.authority) else proxy_url(stated)
        except UsageError as error:
            raise FetchError(f"the proxy in the environment cannot be used: {error}", "blocked") from None

    @cached_property
    def _of_system(self) -> dict[str, str]:
        from urllib.request import getproxies

        return getproxies()


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return zone_of(host) == Zone.LOOPBACK
    return host == "localhost"
