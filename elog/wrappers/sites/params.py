"""A source's parameters: templates, secrets from the environment, and `[source.params]`."""

import html
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from urllib.parse import quote, quote_plus

from elog.errors import InputError
from elog.io.alerts import variable_named
from elog.io.settings import SettingsTable
from elog.io.tables.reader import read_table
from elog.text import caseless

_PART = re.compile(r"\{\{|\}\}|\{([^{}:]+)(:raw)?\}|[{}]|[^{}]+")
DISTINCT = 8
"""A secret of this length does not turn up in a page's data by chance."""


def plain_name(name: str) -> str:
    """`Max Price` is `max_price`, and `price.currency` is `price_currency`."""
    return re.sub(r"\W+", "_", caseless(name)).strip("_")


@dataclass(frozen=True, slots=True)
class _Slot:
    name: str
    is_raw: bool


@dataclass(frozen=True, slots=True)
class Template:
    """A text with `{name}` in it."""

    parts: tuple[str | _Slot, ...]

    @classmethod
    def parse(cls, table: SettingsTable, key: str, default: str | None = None) -> "Template":
        parts: list[str | _Slot] = []
        for match in _PART.finditer(table.get(key, str, default)):
            if match[0] in ("{", "}"):
                table.fail(key, "has a stray brace; write {name} for a value, and {{ or }} for a brace")
            is_brace = match[0] in ("{{", "}}")
            parts.append(_Slot(plain_name(match[1]), bool(match[2])) if match[1] else match[0][is_brace:])
        return cls(tuple(parts))

    @classmethod
    def of(cls, name: str) -> "Template":
        return cls((_Slot(name, False),))

    @property
    def names(self) -> list[str]:
        return [part.name for part in self.parts if isinstance(part, _Slot)]

    @property
    def subjects(self) -> list[str]:
        """The names that say which page a URL is: those in its path, and the first in its query."""
        path = takewhile(lambda part: not (isinstance(part, str) and "?" in part), self.parts)
        return self.names[: sum(isinstance(part, _Slot) for part in path) + 1]

    @property
    def only_name(self) -> str | None:
        """The name, where the template is that and nothing else."""
        return self.names[0] if self.names and len(self.parts) == 1 else None

    def fill(self, values: Mapping[str, str]) -> str:
        return "".join(part if isinstance(part, str) else values.get(part.name, "") for part in self.parts)

    def fill_url(self, values: Mapping[str, str]) -> str:
        """Values are URL-encoded, but for `{name:raw}` and for one that is the whole URL."""
        if self.only_name:
            return self.fill(values)
        return "".join(part if isinstance(part, str) else _encoded(part, values) for part in self.parts)


def _encoded(slot: _Slot, values: Mapping[str, str]) -> str:
    value = values.get(slot.name, "")
    return value if slot.is_raw else quote(value, safe="", errors="replace")


@dataclass(slots=True)
class EnvironmentSecrets:
    """Values that come from the environment, and are kept out of all that is stored or shown."""

    spellings: set[str] = field(default_factory=set, repr=False)

    def __bool__(self) -> bool:
        return bool(self.spellings)

    def read(self, table: SettingsTable, key: str) -> str:
        """The value of the variable that the key names."""
        variable = variable_named(table, key)
        value = os.environ.get(variable)
        if not value:
            table.fail(key, f"names the environment variable {variable}, which is not set")
        self.add(value)
        return value

    def add(self, value: str) -> None:
        data = value.encode(errors="surrogateescape")
        self.spellings |= {value, quote(data, safe=""), quote(data), quote_plus(data), html.escape(value)} - {""}

    def hidden(self, text: str, shortest: int = 1) -> str:
        for spelling in sorted(self.spellings, key=len, reverse=True):
            if len(spelling) >= shortest:
                text = text.replace(spelling, "***")
        return text


def database_named(table: SettingsTable, default: str | None = None) -> str:
    """By `database` or `database_env`."""
    if "database_env" not in table.values:
        return table.get("database", str, default)
    if "database" in table.values:
        table.fail("database", "does not go with `database_env`")
    return EnvironmentSecrets().read(table, "database_env")


class MappingError(InputError):
    """These values cannot be put to this source."""

    code = "mapping"


@dataclass(frozen=True, slots=True)
class SourceParam:
    """Its steps run in this order: fill in the template, split, look up."""

    name: str
    value: Template = field(repr=False)
    split: str = ""
    part: int = 1
    lookup: Mapping[str, str] | None = None
    default: str | None = None

    def __call__(self, inputs: Mapping[str, str]) -> str:
        text = self.value.fill(inputs)
        if text and self.split:
            parts = text.split(self.split)
            if abs(self.part) > len(parts):
                return self._default(f"{text!r:.80} has no part {self.part} when split at {self.split!r}")
            text = parts[self.part - (self.part > 0)].strip()
        if text and self.lookup is not None:
            found = self.lookup.get(text.casefold())
            return self._default(f"{text!r:.80} is not in its lookup table") if found is None else found
        return text or self.default or ""

    def _default(self, complaint: str) -> str:
        if self.default is None:
            raise MappingError(f"the parameter `{self.name}`: {complaint}")
        return self.default


def parse_param(params: SettingsTable, name: str, secrets: EnvironmentSecrets) -> SourceParam:
    if isinstance(params.values[name], str):
        return SourceParam(name, Template.parse(params, name))
    if not isinstance(params.values[name], dict):
        return SourceParam(name, Template((params.scalar(name),)))
    table = params.table(name)
    if "env" in table.values:
        table.allow("env")
        return SourceParam(name, Template((secrets.read(table, "env"),)))
    table.allow("value", "split", "part", "lookup", "default", "env")
    param = SourceParam(
        name,
        Template.parse(table, "value", f"{{{name}}}"),
        table.get("split", str, ""),
        table.get("part", int, 1),
        default=table.scalar("default") if "default" in table.values else None,
    )
    if "part" in table.values and not (param.split and param.part):
        table.fail("part", "needs `split`, and counts from 1, or from -1 at the end")
    return replace(param, lookup=_lookup(table)) if "lookup" in table.values else param


def _lookup(param: SettingsTable) -> dict[str, str]:
    table = param.table("lookup")
    if "file" not in table.values:
        return {key.casefold(): table.scalar(key) for key in table.values}
    table.allow("file", "from", "to")
    path, columns = table.path("file"), [table.get("from", str), table.get("to", str)]
    with table.blaming("file"):
        pairs: dict[str, str] = {}
        for key, value in read_table(path, columns):
            if pairs.setdefault(key.casefold(), value) != value and key:
                raise InputError(f"{path} gives {key!r:.80} two values")
        return pairs
