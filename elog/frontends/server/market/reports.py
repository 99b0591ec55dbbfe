"""The reports on a store's prices."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from elog.errors import ElogError
from elog.frontends.server.api import plain
from elog.frontends.server.market.problems import Problem, without_flags
from elog.frontends.server.market.settings import Comparison
from elog.frontends.server.market.stores import Stores
from elog.io.inputs.workspace import OutsideError
from elog.market import Market, PriceTable, history_chart, trend_chart
from elog.market.reports.charts import colour_of, has_bars
from elog.market.reports.comparisons import USUAL_BAND
from elog.market.reports.timeline import REFERENCES, PriceAlert, week_of

_ROWS = 100
_MAX_ALERTS = 200


class ReportsApi:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def overview(self, store: str) -> dict[str, Any]:
        """Or only the `problem` that keeps its prices from being shown."""
        relative = self._stores.workspace.relative
        try:
            with self._stores.opened(store) as opened:
                market, prices = opened.market, opened.prices
                return {
                    "own": market.own,
                    "sources": [{"name": name, "colour": colour_of(name, market.sources)} for name in market.sources],
                    "categories": market.categories,
                    "weeks": market.weeks,
                    "last_days": {week_of(day): plain(day) for day in market.days},
                    "currency": market.currency,
                    "is_open_sign": not (market.pricing.currency or (market.currency or "A").isupper()),
                    "shipping": market.pricing.shipping,
                    "doubtful": opened.warehouse.count_doubtful() if opened.warehouse else None,
                    "notes": list(map(relative, prices.notes())) if isinstance(prices, PriceTable) else [],
                    "band": USUAL_BAND,
                }
        except OutsideError:
            raise
        except ElogError as error:
            problem = Problem.of(error)
            return {"problem": {**plain(problem), "cause": relative(problem.cause)}}

    def comparison(self, store: str) -> dict[str, Any]:
        """How its prices are compared, and the sources and currencies that they have."""
        with without_flags(), self._stores.opened(store) as opened:
            return {"comparison": plain(self._stores.settings.comparison(store)), **opened.contents.listed()}

    def compare(self, store: str, comparison: Comparison) -> None:
        self._stores.workspace.file(store)
        with without_flags():
            self._stores.settings.save(store, comparison)

    def grid(
        self,
        store: str,
        search: str = "",
        category: str | None = None,
        week: str | None = None,
        out_of_band: bool = False,
        sort: str = "product",
        descending: bool = False,
        page: int = 0,
    ) -> dict[str, Any]:
        """One page of rows, and figures on all of them. The sources are those with a price in that week."""
        with without_flags(), self._stores.opened(store) as opened:
            market = opened.market
            whole, seen = opened.whole_grid(week), market.last_seen(week)
            priced = {source for row in whole.rows for source in row.prices}
            sources = [source for source in whole.sources if source in priced or source == market.own]
            if sort in whole.sources and sort not in sources:
                sort, descending = "product", False
            grid = whole
            if search or category or out_of_band:
                grid = market.grid(search=search, category=category, week=week, out_of_band=out_of_band)
        rows, latest = grid.sorted_by(sort, descending).rows, max(seen.values(), default=None)
        start = max(0, min(page, (len(rows) - 1) // _ROWS)) * _ROWS
        return {
            "sources": sources,
            "older": {source: plain(day) for source, day in seen.items() if day != latest},
            "week": grid.week,
            "sort": sort,
            "descending": descending,
            "rows": plain(rows[start : start + _ROWS]),
            "start": start,
            "page": start // _ROWS,
            "total": len(rows),
            **grid.standing()._asdict(),
        }

    def trends(
        self, store: str, search: str = "", category: str | None = None, week: str | None = None
    ) -> dict[str, Any]:
        with self._market(store) as market:
            trends = [trend(search=search, category=category) for trend in (market.price_changes, market.new_products)]
            alerts = market.alerts(search=search, category=category, week=week or "latest")
        charts = [
            {"title": t.title, "svg": trend_chart(t) if any(map(any, t.counts.values())) else None, "bars": has_bars(t)}
            for t in trends
        ]
        return {"charts": charts, "alerts": list(map(_alert, alerts[:_MAX_ALERTS])), "alert_count": len(alerts)}

    def history(self, store: str, product: str) -> dict[str, Any]:
        with self._market(store) as market:
            history = market.history(product)
            alerts = [alert for alert in market.alerts(search=product) if alert.product == history.product]
            return {
                "svg": history_chart(history, market.sources),
                "sources": list(history.series),
                "days": plain(list(history.table().rows)[::-1]),
                "alerts": list(map(_alert, alerts[:_MAX_ALERTS])),
            }

    @contextmanager
    def _market(self, store: str) -> Iterator[Market]:
        with without_flags(), self._stores.opened(store) as opened:
            yield opened.market


def _alert(alert: PriceAlert) -> dict[str, Any]:
    return {**plain(alert), "change_pct": alert.change_pct, "against": REFERENCES.get(alert.kind)}
