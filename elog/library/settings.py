"""`library.toml`."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from elog.diagnostics import did_you_mean
from elog.errors import UsageError
from elog.library.tables import FORMAT, Table
from elog.sources.fetching import Patience

SETTINGS_FILE = "library.toml"
Role = Literal["client", "central"]
ROLES: tuple[Role, ...] = ("client", "central")
_PORTS = {"starttls": 587, "tls": 465, "none": 25}
# In lower case, so that two names never share a folder on a file system that ignores case.
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9._-]{0,78}[a-z0-9])?")
_ADDRESS = re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+")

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
class Webhook:
    url_env: str


@dataclass(frozen=True, slots=True)
class Email:
    to: tuple[str, ...]
    sender: str
    host: str
    port: int
    security: str
    user: str
    password_env: str


@dataclass(frozen=True, slots=True)
class Settings:
    role: Role
    auto_repair: bool
    allow_sql: bool
    patience: Patience
    bundles: Mapping[str, tuple[str, ...]]
    channels: Mapping[str, Webhook | Email]


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def check_name(name: str) -> str:
    if not is_name(name):
        raise UsageError(f"{name!r} cannot name a wrapper: use a-z and 0-9, with `-`, `_` or `.` between them")
    return name


def template(role: Role) -> str:
    return _TEMPLATE.format(format=FORMAT, role=role, auto_repair=str(role == "client").lower())


def parse_settings(data: bytes, file: Path) -> Settings:
    top = Table.parse(data, file)
    top.allow("role", "auto_repair", "allow_sql", "fetch", "bundles", "alerts")
    role, alerts = top.choice("role", ROLES), top.table("alerts")
    alerts.allow("webhook", "email")
    return Settings(
        role,
        top.get("auto_repair", bool, role == "client"),
        top.get("allow_sql", bool, False),
        _patience(top.table("fetch")),
        _bundles(top.table("bundles")),
        {name: (_email if name == "email" else _webhook)(alerts.table(name)) for name in alerts.values},
    )


def parse_bundles(data: bytes, file: Path) -> dict[str, tuple[str, ...]]:
    """All that a client reads of a central library's settings."""
    return _bundles(Table.parse(data, file).table("bundles"))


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


def _bundles(table: Table) -> dict[str, tuple[str, ...]]:
    for name in table.values:
        if not all(map(is_name, (name, *table.texts(name)))):
            table.fail(name, "holds a name that no wrapper can have")
    return {name: table.texts(name) for name in table.values}


def _patience(table: Table) -> Patience:
    table.allow("timeout", "retries", "retry_delay")
    usual = Patience()
    return Patience(
        timeout=table.number("timeout", float, usual.timeout, 0.1, 3600),
        retries=int(table.number("retries", int, usual.retries, 0, 10)),
        retry_delay=table.number("retry_delay", float, usual.retry_delay, 0, usual.max_delay),
    )


def _variable(table: Table, key: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name := table.get(key, str)):
        table.fail(key, "must be the name of an environment variable, in capitals, and not the secret itself")
    return name


def _webhook(table: Table) -> Webhook:
    table.allow("url_env")
    return Webhook(_variable(table, "url_env"))


def _email(table: Table) -> Email:
    table.allow("to", "from", "host", "port", "security", "user", "password_env")
    to, sender, host = table.texts("to"), table.get("from", str), table.get("host", str)
    for key, addresses in (("to", to), ("from", [sender])):
        if not addresses or not all(map(_ADDRESS.fullmatch, addresses)):
            table.fail(key, "must hold plain addresses, as in me@example.com")
    security, user = table.choice("security", list(_PORTS), "starttls"), table.get("user", str, "")
    if "password_env" in table.values and not user:
        table.fail("user", "is missing")
    if user and security == "none" and host not in ("localhost", "127.0.0.1", "::1"):
        table.fail("security", "must be starttls or tls, or the password would cross the network in the clear")
    port = int(table.number("port", int, _PORTS[security], 1, 65535))
    return Email(to, sender, host, port, security, user, _variable(table, "password_env") if user else "")
