"""Carries cookies between an input's session and a browser."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from http.cookiejar import Cookie
from typing import Any

from elog.web.session import HttpSession

_Crumb = Mapping[str, Any]
"""A cookie as Playwright has it."""


def for_browser(session: HttpSession) -> list[Any]:
    with session.jar() as jar:
        return [
            {
                "name": cookie.name,
                "value": cookie.value or "",
                "domain": _without_suffix(cookie.domain),
                "path": cookie.path,
                "secure": cookie.secure,
                "httpOnly": any(map(cookie.has_nonstandard_attr, ("HttpOnly", "httponly", "Httponly"))),
            }
            for cookie in jar
            if not cookie.is_expired()
        ]


def keep_changes(session: HttpSession, before: Iterable[_Crumb], after: Iterable[_Crumb]) -> None:
    """Only the changes, as other pages of the session may have made their own meanwhile."""
    old, new = ({(_jar_domain(c["domain"]), c["path"], c["name"]): c for c in side} for side in (before, after))
    with session.jar() as jar:
        for key in old.keys() - new.keys():
            with suppress(KeyError):
                jar.clear(*key)
        for key, crumb in new.items():
            if crumb != old.get(key):
                jar.set_cookie(_cookie(key[0], crumb))


def _cookie(domain: str, crumb: _Crumb) -> Cookie:
    is_wide, expires = domain.startswith("."), int(crumb["expires"]) if crumb["expires"] > 0 else None
    scope = domain, is_wide, is_wide, crumb["path"], True, crumb["secure"], expires, expires is None
    return Cookie(
        0, crumb["name"], crumb["value"], None, False, *scope, None, None, {"HttpOnly": ""} if crumb["httpOnly"] else {}
    )


def _jar_domain(domain: str) -> str:
    """The standard library's jar adds this to a host without a dot."""
    return domain if "." in domain else f"{domain}.local"


def _without_suffix(domain: str) -> str:
    return bare if "." not in (bare := domain.removesuffix(".local")) else domain
