"""Values that come from the environment, and are kept out of all that is stored or shown."""

import html
import os
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

from elog.alerting.alert import variable_named
from elog.sources.settings import SettingsTable

DISTINCT = 8
"""A secret of this length does not turn up in a page's data by chance."""


@dataclass(slots=True)
class EnvironmentSecrets:
    spellings: set[str] = field(default_factory=set, repr=False)

    def __bool__(self) -> bool:
        return bool(self.spellings)

    def read(self, table: SettingsTable, key: str) -> str:
        """The value of the variable that the key names."""
        if not (value := os.environ.get(variable := variable_named(table, key))):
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
