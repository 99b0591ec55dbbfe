"""`library.toml`."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.parser import decode
from elog.engine.page import RawPage
from elog.errors import UsageError
from elog.io.alerts import Channels, parse_channels
from elog.io.client import LONGEST_WAIT
from elog.io.http.errors import FetchError
from elog.io.http.urls import check_url
from elog.io.settings import SettingsTable
from elog.io.web import Web as Patience

# Recognises a page that stands in for the real one, although the server called it a success.


Trouble = Literal["down", "blocked", "gone"]


class Absence(NamedTuple):
    """Why a site gave no page to judge a wrapper by."""

    state: Trouble
    reason: str


_HEADING = re.compile(r"<(?:title|h1)\b[^<>]{0,300}>([^<]{1,200})", re.IGNORECASE)
_WORDINGS: dict[Trouble, str] = {
    "blocked": r"access denied|attention required|just a moment|are you (a )?(human|robot)|robot check|captcha"
    r"|verify (that )?you are (a )?human|pardon our interruption|request (was )?(blocked|rejected)|unusual traffic"
    r"|you have been blocked|^(403 )?forbidden$",
    "down": r"(down for|under|scheduled) maintenance|(service|temporarily) unavailable|bad gateway|gateway time-?out"
    r"|internal server error|too many requests|be (right )?back (soon|shortly)",
    "gone": r"^404\b|\b(error 404|404 error)\b|^not found$|page (was |is )?not found|page (does not|doesn.t) exist",
}
# Bot checks in any language.
_CHALLENGE = re.compile(r"_cf_chl_opt|captcha-delivery\.com|id=\"px-captcha\"|Incapsula incident ID")


def notice_in(page: RawPage) -> Absence | None:
    """Ask only about a page that gave no data: a book may be called "Access Denied"."""
    markup = decode(page.content[:500_000], page.content_type, is_xml=False)
    if not markup.strip():
        return Absence("down", "the page is empty")
    for heading in _HEADING.findall(markup)[:3]:
        text = " ".join(heading.split())
        for trouble, wording in _WORDINGS.items():
            if re.search(wording, text, re.IGNORECASE):
                return Absence(trouble, f'the page says "{text}"')
    return Absence("blocked", "the page is a check for bots") if _CHALLENGE.search(markup) else None


# Test inputs by URL. All of a library's fetching goes through here.


__all__ = ["Patience", "check_url", "fetch_page", "parse_patience"]


def parse_patience(table: SettingsTable) -> Patience:
    table.allow("timeout", "retries", "retry_delay")
    usual = Patience(retries=1, retry_delay=10)
    return Patience(
        robots=False,  # one request for a page that the user has named is no crawl
        timeout=table.number("timeout", float, usual.timeout, 0.1, 3600),
        retries=int(table.number("retries", int, usual.retries, 0, 10)),
        retry_delay=table.number("retry_delay", float, usual.retry_delay, 0, LONGEST_WAIT),
    )


def fetch_page(url: str, patience: Patience) -> RawPage | Absence:
    """Raises an ElogError where the site is not at fault, as for a page past a limit."""
    try:
        with patience.open() as client:
            return client.get(url)
    except FetchError as error:
        return Absence(error.trouble, str(error))


# `library.toml`.


FORMAT = 1
"""The version of each format that a library stores."""
SETTINGS_FILE = "library.toml"
Role = Literal["client", "central"]
ROLES: tuple[Role, ...] = ("client", "central")
# In lower case, so that two names never share a folder on a file system that ignores case.
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9._-]{0,78}[a-z0-9])?")

_TEMPLATE = """\
format = {format}
role = "{role}"
# auto_repair = {auto_repair}

[bundles]
# shops = ["books", "records"]

# Secrets stay in the environment: a key that ends in _env names the variable.
# [alerts.webhook]
# url_env = "ELOG_WEBHOOK_URL"

# [alerts.email]
# to = ["me@example.com"]
# from = "elog@example.com"
# host = "smtp.example.com"
# user = "elog"
# password_env = "ELOG_SMTP_PASSWORD"
"""


@dataclass(frozen=True, slots=True)
class Settings:
    role: Role
    auto_repair: bool
    allow_sql: bool
    patience: Patience
    bundles: Mapping[str, tuple[str, ...]]
    channels: Channels


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def check_name(name: str) -> str:
    if not is_name(name):
        raise UsageError(f"{name!r} cannot name a wrapper: use a-z and 0-9, with `-`, `_` or `.` between them")
    return name


def template(role: Role) -> str:
    return _TEMPLATE.format(format=FORMAT, role=role, auto_repair=str(role == "client").lower())


def parse_settings(data: bytes, file: Path) -> Settings:
    top = SettingsTable.parse(data, file, FORMAT)
    top.allow("role", "auto_repair", "allow_sql", "fetch", "bundles", "alerts")
    role = top.choice("role", ROLES)
    return Settings(
        role,
        top.get("auto_repair", bool, role == "client"),
        top.get("allow_sql", bool, False),
        parse_patience(top.table("fetch")),
        _bundles(top.table("bundles")),
        parse_channels(top.table("alerts")),
    )


def parse_bundles(data: bytes, file: Path) -> dict[str, tuple[str, ...]]:
    """All that a client reads of a central library's settings."""
    return _bundles(SettingsTable.parse(data, file, FORMAT).table("bundles"))


def expand(requested: Iterable[str], wrappers: Collection[str], bundles: Mapping[str, Iterable[str]]) -> list[str]:
    """The wrappers that these names of wrappers and of bundles stand for."""
    names: set[str] = set()
    for name in requested:
        if name in wrappers and name in bundles:
            raise UsageError(f"`{name}` names both a wrapper and a bundle; rename the bundle in {SETTINGS_FILE}")
        if name not in wrappers and name not in bundles:
            known = sorted({*wrappers, *bundles})
            hint = did_you_mean(name, known) or f"there are: {', '.join(known) or 'none'}"
            raise UsageError(f"there is no wrapper or bundle `{name}`; {hint}")
        names.update(bundles.get(name, [name]))
    return sorted(names)


def _bundles(table: SettingsTable) -> dict[str, tuple[str, ...]]:
    for name in table.values:
        if not all(map(is_name, (name, *table.texts(name)))):
            table.fail(name, "holds a name that no wrapper can have")
    return {name: table.texts(name) for name in table.values}
