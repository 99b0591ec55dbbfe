"""What the user has set in the dashboard, kept in a file of the served folder."""

import json
import threading
from dataclasses import dataclass, field

from elog.errors import InputError
from elog.frontends.server.api import plain
from elog.io.inputs.workspace import Workspace
from elog.io.settings import check_format
from elog.market import Pricing
from elog.wrappers.output.validator import bind

FILE = ".elog-market.json"
FORMAT = 1


@dataclass(frozen=True, slots=True)
class Comparison:
    """How a store's prices are compared."""

    own: str | None = None
    currency: str | None = None
    rates: dict[str, str] = field(default_factory=dict)
    shipping: bool = False

    def pricing(self) -> Pricing:
        """Raises UsageError for an unknown currency or a bad rate."""
        return Pricing(self.currency, self.rates, self.shipping)


@dataclass(frozen=True, slots=True)
class Saved:
    format: int = FORMAT
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    """By store."""
    shops: dict[str, str] = field(default_factory=dict)
    """The shop that each table was last loaded as."""


class Settings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()

    def comparison(self, store: str) -> Comparison:
        return self._read()[0].comparisons.get(self._key(store), Comparison())

    def shop(self, table: str) -> str:
        return self._read()[0].shops.get(self._key(table), "")

    def save(self, store: str, comparison: Comparison, shops: dict[str, str] | None = None) -> None:
        comparison.pricing()
        with self._lock:
            saved, version = self._read()
            saved.comparisons[self._key(store)] = comparison
            saved.shops.update({self._key(table): shop for table, shop in (shops or {}).items()})
            self._workspace.write(FILE, f"{json.dumps(plain(saved), indent=1)}\n", version)

    def _key(self, name: str) -> str:
        return self._workspace.name(self._workspace.path(name))

    def _read(self) -> tuple[Saved, str | None]:
        if not self._workspace.path(FILE).exists():
            return Saved(), None
        file = self._workspace.read(FILE)
        try:
            values = json.loads(file.text)
            check_format(values.get("format"), FORMAT, FILE)
            return bind(values, Saved), file.version
        except (ValueError, AttributeError) as error:
            raise InputError(f"{FILE} cannot be read ({error}); mend it, or delete it and set things again") from None
