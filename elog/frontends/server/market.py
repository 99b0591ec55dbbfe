"""The reports on a store's prices, and the review of its doubtful matches."""

import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from elog import market
from elog.errors import ElogError, UsageError
from elog.frontends.server.api import plain
from elog.io.inputs.workspace import Workspace
from elog.market import Market, Offer, Pricing, Vocabulary, history_chart, trend_chart
from elog.market.offers import field_of, roles_by_source
from elog.market.reports.charts import colour_of, has_bars
from elog.market.reports.comparisons import USUAL_BAND
from elog.market.reports.timeline import REFERENCES, PriceAlert

if TYPE_CHECKING:
    from elog.market import Warehouse


_DATABASES = (".db", ".sqlite", ".sqlite3")
_MAX_FILES = 500
_ROWS = 100
_MAX_ALERTS = 200
_MAX_PAIRS = 200
_PRICE_HEADER = re.compile(rb"(?im)^(?=.*price)(?=.*(?:source|shop))")


@dataclass(frozen=True, slots=True)
class Store:
    """A file, and how to compare its prices. A job says that itself."""

    file: str
    own: str | None = None
    currency: str | None = None
    rates: dict[str, str] = field(default_factory=dict)
    shipping: bool = False


class MarketApi:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._kept: tuple[object, Market, Warehouse | None] | None = None

    def stores(self) -> list[dict[str, str]]:
        """The files that hold prices: jobs with a `[market]`, warehouses and price tables."""
        workspace, jobs = self._workspace, dict[str, Path | None]()
        with suppress(UsageError):  # without the extra for jobs, price tables still work
            jobs = dict(self._jobs())
        found = [{"file": file, "kind": "job"} for file in jobs]
        for name in islice(workspace.files((*_DATABASES, ".csv", ".xlsx")), _MAX_FILES):
            with suppress(ElogError, OSError, sqlite3.Error):
                path = workspace.file(name)
                kind = None if path in jobs.values() else _kind(path)
                if kind:
                    found.append({"file": name, "kind": kind})
        return sorted(found, key=lambda store: ("job", "warehouse", "table", "workbook").index(store["kind"]))

    def overview(self, store: Store) -> dict[str, Any]:
        with self._opened(store) as (market, warehouse):
            return {
                "own": market.own,
                "sources": [{"name": name, "colour": colour_of(name, market.sources)} for name in market.sources],
                "categories": market.categories,
                "weeks": market.weeks,
                "last_day": plain(max(market.days, default=None)),
                "currency": market.currency,
                "shipping": market.pricing.shipping,
                "doubtful": warehouse.count_doubtful() if warehouse else None,
                "band": USUAL_BAND,
            }

    def grid(
        self,
        store: Store,
        search: str = "",
        category: str | None = None,
        week: str | None = None,
        out_of_band: bool = False,
        sort: str = "product",
        descending: bool = False,
        page: int = 0,
    ) -> dict[str, Any]:
        """One page of rows, and figures on all of them."""
        with self._opened(store) as (market, _):
            grid = market.grid(
                search=search, category=category, week=week, out_of_band=out_of_band, sort=sort, descending=descending
            )
        rows = grid.rows
        start = max(0, min(page, (len(rows) - 1) // _ROWS)) * _ROWS
        return {
            "rows": plain(rows[start : start + _ROWS]),
            "start": start,
            "page": start // _ROWS,
            "total": len(rows),
            **grid.standing()._asdict(),
        }

    def trends(
        self, store: Store, search: str = "", category: str | None = None, week: str | None = None
    ) -> dict[str, Any]:
        with self._opened(store) as (market, _):
            trends = [trend(search=search, category=category) for trend in (market.price_changes, market.new_products)]
            alerts = market.alerts(search=search, category=category, week=week or "latest")
        charts = [
            {"title": t.title, "svg": trend_chart(t) if any(map(any, t.counts.values())) else None, "bars": has_bars(t)}
            for t in trends
        ]
        return {"charts": charts, "alerts": list(map(_alert, alerts[:_MAX_ALERTS])), "alert_count": len(alerts)}

    def history(self, store: Store, product: str) -> dict[str, Any]:
        with self._opened(store) as (market, _):
            history = market.history(product)
            alerts = [alert for alert in market.alerts(search=product) if alert.product == history.product]
            return {
                "svg": history_chart(history, market.sources),
                "sources": list(history.series),
                "days": plain(list(history.table().rows)[::-1]),
                "alerts": list(map(_alert, alerts[:_MAX_ALERTS])),
            }

    def doubtful(self, store: Store) -> dict[str, Any]:
        with self._opened(store) as (_, warehouse):
            pairs = warehouse.doubtful() if warehouse else []
            roles = roles_by_source(offer for _, offer in warehouse.listings()) if warehouse and pairs else {}

        def aligned(offer: Offer) -> dict[str, Any]:
            """One shop's `cost` and another's `Preis` are both the price."""
            own = roles.get(offer.source, {})
            values = {field_of(column, own) if column in own else column: text for column, text in offer.values.items()}
            return {**plain(offer), "values": values}

        shown = [
            {**plain(pair), "left": aligned(pair.left), "right": aligned(pair.right)} for pair in pairs[:_MAX_PAIRS]
        ]
        return {"pairs": shown, "total": len(pairs)}

    def decide(self, store: Store, left: tuple[str, ...], right: tuple[str, ...], same: bool) -> None:
        """Each offer is its source and its id."""
        with self._opened(store) as (_, warehouse):
            if warehouse is None or len(left) != 2 or len(right) != 2:
                raise UsageError("only two offers of a warehouse can be matched")
            warehouse.decide(((left[0], left[1]), (right[0], right[1]), same))
            self._kept = None

    @contextmanager
    def _opened(self, store: Store) -> Iterator[tuple[Market, "Warehouse | None"]]:
        """A market keeps what it has read, so the last one is used again until its file changes."""
        path, own, pricing, vocabulary = self._settings(store)
        files = (path, path.with_name(f"{path.name}-wal"), self._workspace.path(store.file))
        with self._lock:
            stats = (file.stat() for file in files if file.exists())
            stamp = store, [(stat.st_mtime_ns, stat.st_size) for stat in stats if stat.st_size]
            if not self._kept or self._kept[0] != stamp:
                warehouse = None
                if path.suffix.lower() not in (".csv", ".xlsx"):
                    if not path.is_file() or not _is_warehouse(path):
                        raise UsageError(f"{store.file} has no prices yet; they appear after its first run or load")
                    warehouse = market.Warehouse(path, create=False, vocabulary=vocabulary, pricing=pricing)
                prices = Market(warehouse or path, own, pricing=pricing, vocabulary=vocabulary)
                self._kept = stamp, prices, warehouse
            _, prices, warehouse = self._kept
            with warehouse or nullcontext():
                yield prices, warehouse

    def _jobs(self) -> Iterator[tuple[str, Path | None]]:
        from elog.frontends.server.job_files import JobFiles
        from elog.jobs.job import ledger_of

        files = JobFiles(self._workspace)
        for name in files.names():
            with suppress(ElogError, OSError):
                job = files.read(name)
                if "market" in job.settings.values:
                    yield name, self._workspace.path(ledger_of(job).path or "")

    def _settings(self, store: Store) -> tuple[Path, str | None, Pricing, Vocabulary | None]:
        if not store.file.lower().endswith(".toml"):
            pricing = Pricing(store.currency, store.rates, store.shipping)
            return self._workspace.file(store.file), store.own, pricing, None
        from elog.frontends.server.job_files import JobFiles
        from elog.jobs.job import Named, ledger_of
        from elog.jobs.market import parse_cleansing

        files = JobFiles(self._workspace)
        job = files.read(store.file)
        table = job.settings.table("market")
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


def _alert(alert: PriceAlert) -> dict[str, Any]:
    return {**plain(alert), "change_pct": alert.change_pct, "against": REFERENCES.get(alert.kind)}
