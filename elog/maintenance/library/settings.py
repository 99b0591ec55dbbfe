"""A library's settings, `library.toml`, and the names of its wrappers and bundles."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from elog.engine.diagnostics import did_you_mean
from elog.errors import UsageError
from elog.io.alerts import Channels, parse_channels
from elog.io.client import LONGEST_WAIT
from elog.io.settings import SettingsTable
from elog.io.web import Web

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
    web: Web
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
        _web(top.table("fetch")),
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


def _web(table: SettingsTable) -> Web:
    table.allow("timeout", "retries", "retry_delay")
    usual = Web(retries=1, retry_delay=10)
    return Web(
        robots=False,  # one request for a page that the user has named is no crawl
        timeout=table.number("timeout", float, usual.timeout, 0.1, 3600),
        retries=int(table.number("retries", int, usual.retries, 0, 10)),
        retry_delay=table.number("retry_delay", float, usual.retry_delay, 0, LONGEST_WAIT),
    )


def _bundles(table: SettingsTable) -> dict[str, tuple[str, ...]]:
    for name in table.values:
        if not all(map(is_name, (name, *table.texts(name)))):
            table.fail(name, "holds a name that no wrapper can have")
    return {name: table.texts(name) for name in table.values}
