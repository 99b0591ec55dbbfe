"""The places in the served folder that hold prices: jobs with a `[market]`, warehouses and price tables."""

import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from elog import market
from elog.errors import ElogError, UsageError
from elog.market import Market, Pricing, Vocabulary
from elog.sources.workspace import Workspace

if TYPE_CHECKING:
    from elog.market import Warehouse

_DATABASES = (".db", ".sqlite", ".sqlite3")
_MOST_FILES = 500
_PRICE_HEADER = re.compile(rb"(?im)^(?=.*price)(?=.*(?:source|shop))")


@dataclass(frozen=True, slots=True)
class Store:
    """A file, and how to compare its prices. A job says that itself."""

    file: str
    own: str | None = None
    currency: str | None = None
    rates: dict[str, str] = field(default_factory=dict)
    shipping: bool = False


class Opened(NamedTuple):
    market: Market
    warehouse: "Warehouse | None"


class Stores:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._kept: tuple[Any, Opened] | None = None

    def listed(self) -> list[dict[str, str]]:
        workspace, jobs = self._workspace, dict[str, Path | None]()
        with suppress(UsageError):  # without the extra for jobs, price tables still work
            jobs = dict(self._jobs())
        found = [{"file": file, "kind": "job"} for file in jobs]
        for name in islice(workspace.files((*_DATABASES, ".csv", ".xlsx")), _MOST_FILES):
            with suppress(ElogError, OSError, sqlite3.Error):
                if (path := workspace.file(name)) not in jobs.values() and (kind := _kind(path)):
                    found.append({"file": name, "kind": kind})
        return sorted(found, key=lambda store: ("job", "warehouse", "table", "workbook").index(store["kind"]))

    @contextmanager
    def opened(self, store: Store) -> Iterator[Opened]:
        """A market keeps what it has read, so the last one is used again until its file changes."""
        path, own, pricing, vocabulary = self._settings(store)
        files = (path, path.with_name(f"{path.name}-wal"), self._workspace.path(store.file))
        with self._lock, ExitStack() as stack:
            stamp = (
                store,
                [(stat.st_mtime_ns, stat.st_size) for f in files if f.exists() and (stat := f.stat()).st_size],
            )
            if not self._kept or self._kept[0] != stamp:
                warehouse = None
                if path.suffix.lower() not in (".csv", ".xlsx"):
                    if not path.is_file() or not _is_warehouse(path):
                        raise UsageError(f"{store.file} has no prices yet; they appear after its first run or load")
                    warehouse = market.Warehouse(path, create=False, vocabulary=vocabulary, pricing=pricing)
                prices = Market(warehouse or path, own, pricing=pricing, vocabulary=vocabulary)
                self._kept = stamp, Opened(prices, warehouse)
            if warehouse := self._kept[1].warehouse:
                stack.enter_context(warehouse)
            yield self._kept[1]

    def forget(self) -> None:
        """For the holder of an opened store, who has changed it."""
        self._kept = None

    def _jobs(self) -> Iterator[tuple[str, Path | None]]:
        from elog.jobs.reach import ledger_of
        from elog.ui.job_files import JobFiles

        files = JobFiles(self._workspace)
        for name in files.names():
            with suppress(ElogError, OSError):
                if "market" in (job := files.read(name)).settings.values:
                    yield name, self._workspace.path(ledger_of(job).path or "")

    def _settings(self, store: Store) -> tuple[Path, str | None, Pricing, Vocabulary | None]:
        if not store.file.lower().endswith(".toml"):
            return (
                self._workspace.file(store.file),
                store.own,
                Pricing(store.currency, store.rates, store.shipping),
                None,
            )
        from elog.jobs.market import parse_cleansing
        from elog.jobs.reach import Named, ledger_of
        from elog.ui.job_files import JobFiles

        files = JobFiles(self._workspace)
        table = (job := files.read(store.file)).settings.table("market")
        if "vocabulary" in table.values:
            files.confine(Named(table, "vocabulary", table.path("vocabulary")))
        own = store.own or table.get("own", str, "") or None
        return self._workspace.path(ledger_of(job).path or ""), own, *parse_cleansing(table)


def _kind(path: Path) -> str | None:
    if path.suffix.lower() in _DATABASES:
        return "warehouse" if _is_warehouse(path) else None
    if path.suffix.lower() == ".xlsx":
        return "workbook"
    with path.open("rb") as stream:
        return "table" if _PRICE_HEADER.search(stream.read(2000).replace(b"\0", b"")) else None


def _is_warehouse(path: Path) -> bool:
    """Read-only, since opening a warehouse would change the journal of someone else's database."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        return bool(connection.execute("select 1 from sqlite_master where name = 'market_version'").fetchone())
    return False
