"""The keys of a `[[source]]` that say how to fetch: those of `Web`, with its secrets taken from the environment."""

from dataclasses import fields, replace
from typing import Any

from elog.adapters.secrets import EnvironmentSecrets
from elog.sources.settings import SettingsTable
from elog.web.settings import Web

_SECRET = ("auth", "proxy", "cookies")
_NEEDS_A_DISK = ("cache", "offline", "refresh", "screenshots")
_PLAIN = [field.name for field in fields(Web) if field.name not in (*_SECRET, *_NEEDS_A_DISK)]
KEYS = (*_PLAIN, "headers_env", *(f"{name}_env" for name in _SECRET))


def parse_web(source: SettingsTable, web: Web, secrets: EnvironmentSecrets) -> Web:
    """`web` holds the defaults. The keys are applied one by one, so that a complaint names the right one."""
    for key in KEYS:
        if key in source.values:
            change = {key.removesuffix("_env"): _setting(source, key, web, secrets)}
            with source.blaming(key):
                web = replace(web, **change)
    return web


def _setting(source: SettingsTable, key: str, web: Web, secrets: EnvironmentSecrets) -> Any:
    if key in ("headers_env", "cookies_env"):
        table = source.table(key)
        return getattr(web, key.removesuffix("_env")) | {name: secrets.read(table, name) for name in table.values}
    if key in ("auth_env", "proxy_env"):
        value = secrets.read(source, key)
        secrets.add(value.partition(":")[2] if key == "auth_env" else "")
        return value
    if key == "headers":
        return {name: source.table(key).scalar(name) for name in source.table(key).values}
    if isinstance(getattr(web, key), tuple):
        return source.texts(key)
    usual = getattr(web, key)
    return source.get(key, type(usual) if usual is not None else int if key.startswith("max_") else str)
