"""Texts with `{name}` in them."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from elog.sources.settings import SettingsTable

_PART = re.compile(r"\{\{|\}\}|\{([^{}:]+)(:raw)?\}|[{}]|[^{}]+")


def plain_name(name: str) -> str:
    """`Max Price` is `max_price`, and `price.currency` is `price_currency`."""
    return re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


@dataclass(frozen=True, slots=True)
class _Slot:
    name: str
    is_raw: bool


@dataclass(frozen=True, slots=True)
class Template:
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
