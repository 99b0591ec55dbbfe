"""Opens a store of prices: a job with a `[market]`, a warehouse or a price table."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from elog import market
from elog.errors import UsageError
from elog.frontends.server.market.settings import Settings
from elog.io.inputs.workspace import Workspace
from elog.market import Market, PriceTable, Pricing, Vocabulary
from elog.market.reports.comparisons import PriceGrid
from elog.market.sightings import Prices, Sighting
from elog.market.tables import choices
from elog.market.vocabulary import name_key
from elog.text import natural_order

if TYPE_CHECKING:
    from elog.market import Warehouse

DATABASES = (".db", ".sqlite", ".sqlite3")
Kind = Literal["job", "warehouse", "table"]


@dataclass(slots=True)
class Contents:
    """What some prices hold, which can be told even where they cannot be compared."""

    sources: set[str] = field(default_factory=set)
    currencies: set[str | None] = field(default_factory=set)

    def add(self, sightings: Iterable[Sighting]) -> "Contents":
        for each in sightings:
            self.sources.add(each.source)
            if each.price is not None:
                self.currencies.add(each.currency)
        return self

    def __or__(self, other: "Contents") -> "Contents":
        known = set(map(name_key, self.sources))
        added = {source for source in other.sources if name_key(source) not in known}
        return Contents(self.sources | added, self.currencies | other.currencies)

    def listed(self) -> dict[str, list[str]]:
        return {"sources": sorted(self.sources, key=natural_order), "currencies": sorted(filter(None, self.currencies))}


@dataclass
class Store:
    prices: Prices
    warehouse: "Warehouse | None"
    own: str | None
    pricing: Pricing
    vocabulary: Vocabulary | None
    _last_grid: tuple[str | None, PriceGrid] | None = None

    @cached_property
    def contents(self) -> Contents:
        return Contents().add(self.prices.sightings())

    @cached_property
    def market(self) -> Market:
        """Without an own source, if the one that was chosen has gone."""
        found = Market(self.prices, self.own, pricing=self.pricing, vocabulary=self.vocabulary)
        try:
            _ = found.own
        except UsageError:
            if not self.own or name_key(self.own) in map(name_key, self.contents.sources):
                raise
            return Market(self.prices, pricing=self.pricing, vocabulary=self.vocabulary)
        return found

    def whole_grid(self, week: str | None) -> PriceGrid:
        """The last one is kept, as each search, sort and page asks for it again."""
        if self._last_grid is None or self._last_grid[0] != week:
            self._last_grid = week, self.market.grid(week=week)
        return self._last_grid[1]


class Stores:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.settings = workspace, Settings(workspace)
        self._lock = threading.Lock()
        self._kept: tuple[object, Store] | None = None

    @contextmanager
    def opened(self, name: str, *, to_change: bool = False) -> Iterator[Store]:
        """A market keeps what it has read, so the last one is used again until one of its files changes."""
        comparison, kind = self.settings.comparison(name), kind_of(name)
        if kind == "job":
            path, own, pricing, vocabulary = self._job(name)
        else:
            path, own, pricing, vocabulary = self.workspace.file(name), None, comparison.pricing(), None
        beside = self.table(name).with_name(choices.FILE) if kind == "table" else path.with_name(f"{path.name}-wal")
        with self._lock:
            stats = (file.stat() for file in (path, beside, self.workspace.path(name)) if file.exists())
            # A table without dates holds today's prices.
            stamp = name, comparison, date.today(), [(one.st_mtime_ns, one.st_size) for one in stats if one.st_size]
            if not self._kept or self._kept[0] != stamp:
                warehouse = None
                if kind != "table":
                    if not is_warehouse(path):
                        raise UsageError(f"{name} has no prices yet; they appear after its first run or load")
                    warehouse = market.Warehouse(path, create=False, vocabulary=vocabulary, pricing=pricing)
                prices = warehouse or PriceTable(path)
                self._kept = stamp, Store(prices, warehouse, comparison.own or own, pricing, vocabulary)
            store = self._kept[1]
            if to_change:
                self._kept = None
            with store.warehouse or nullcontext():
                yield store

    def table(self, name: str) -> Path:
        """The file of choices beside it is read too, so that may not lead out of the folder either."""
        path = self.workspace.file(name)
        self.workspace.path(path.with_name(choices.FILE))
        return path

    def _job(self, name: str) -> tuple[Path, str | None, Pricing, Vocabulary | None]:
        from elog.frontends.server.job_files import JobFiles
        from elog.jobs.job import Named, ledger_of
        from elog.jobs.market import parse_cleansing

        files = JobFiles(self.workspace)
        job = files.read(name)
        table = job.settings.table("market")
        if "vocabulary" in table.values:
            files.confine(Named(table, "vocabulary", table.path("vocabulary")))
        own = table.get("own", str, "") or None
        return self.workspace.path(ledger_of(job).path or ""), own, *parse_cleansing(table)


def kind_of(name: str) -> Kind:
    return "job" if name.lower().endswith(".toml") else "warehouse" if name.lower().endswith(DATABASES) else "table"


def is_warehouse(path: Path) -> bool:
    """Read-only, since opening a warehouse would change the journal of someone else's database."""
    if not path.is_file():
        return False
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        return bool(connection.execute("select 1 from sqlite_master where name = 'market_version'").fetchone())
    return False
