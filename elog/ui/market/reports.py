"""The reports on a store's prices, and the review of its doubtful matches."""

from dataclasses import dataclass
from statistics import median
from typing import Any

from elog.errors import UsageError
from elog.market import Offer, history_chart, trend_chart
from elog.market.reports.alerts import REFERENCES, PriceAlert
from elog.market.reports.charts import colour_of, has_bars
from elog.market.reports.grid import USUAL_BAND
from elog.market.roles import field_of, roles_by_source
from elog.ui.market.stores import Store, Stores
from elog.ui.plain import plain

_ROWS = 100
_MOST_ALERTS = 200
_MOST_PAIRS = 200


@dataclass(frozen=True)
class Reports:
    _stores: Stores

    def stores(self) -> list[dict[str, str]]:
        return self._stores.listed()

    def overview(self, store: Store) -> dict[str, Any]:
        with self._stores.opened(store) as (market, warehouse):
            return {
                "own": market.own,
                "sources": [{"name": name, "colour": colour_of(name, market.sources)} for name in market.sources],
                "categories": market.categories,
                "weeks": market.weeks,
                "last_day": plain(max(market.days, default=None)),
                "currency": market.currency,
                "shipping": market.pricing.shipping,
                "doubtful": len(warehouse.doubtful()) if warehouse else None,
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
        with self._stores.opened(store) as (market, _):
            rows = market.grid(
                search=search, category=category, week=week, out_of_band=out_of_band, sort=sort, descending=descending
            ).rows
        gaps = [row.diff_pct for row in rows if row.diff_pct is not None]
        start = max(0, min(page, (len(rows) - 1) // _ROWS)) * _ROWS
        return {
            "rows": plain(rows[start : start + _ROWS]),
            "start": start,
            "page": start // _ROWS,
            "total": len(rows),
            "contested": len(gaps),
            "undercut": sum(row.diff is not None and row.diff > 0 for row in rows),
            "median_gap": median(gaps) if gaps else None,
            "out_of_band": sum(bool(row.out_of_band) for row in rows),
        }

    def trends(
        self, store: Store, search: str = "", category: str | None = None, week: str | None = None
    ) -> dict[str, Any]:
        with self._stores.opened(store) as (market, _):
            trends = [trend(search=search, category=category) for trend in (market.price_changes, market.new_products)]
            alerts = market.alerts(search=search, category=category, week=week or "latest")
        charts = [
            {"title": t.title, "svg": trend_chart(t) if any(map(any, t.counts.values())) else None, "bars": has_bars(t)}
            for t in trends
        ]
        return {"charts": charts, "alerts": list(map(_alert, alerts[:_MOST_ALERTS])), "alert_count": len(alerts)}

    def history(self, store: Store, product: str) -> dict[str, Any]:
        with self._stores.opened(store) as (market, _):
            history = market.history(product)
            alerts = [alert for alert in market.alerts(search=product) if alert.product == history.product]
            return {
                "svg": history_chart(history, market.sources),
                "sources": list(history.series),
                "days": plain(list(history.table().rows)[::-1]),
                "alerts": list(map(_alert, alerts[:_MOST_ALERTS])),
            }

    def doubtful(self, store: Store) -> dict[str, Any]:
        with self._stores.opened(store) as (_, warehouse):
            pairs = warehouse.doubtful() if warehouse else []
            roles = roles_by_source(offer for _, offer in warehouse.listings()) if warehouse and pairs else {}

        def aligned(offer: Offer) -> dict[str, Any]:
            """One shop's `cost` and another's `Preis` are both the price."""
            own = roles.get(offer.source, {})
            values = {field_of(column, own) if column in own else column: text for column, text in offer.values.items()}
            return {**plain(offer), "values": values}

        shown = [
            {**plain(pair), "left": aligned(pair.left), "right": aligned(pair.right)} for pair in pairs[:_MOST_PAIRS]
        ]
        return {"pairs": shown, "total": len(pairs)}

    def decide(self, store: Store, left: tuple[str, ...], right: tuple[str, ...], same: bool) -> None:
        """Each offer is its source and its id."""
        with self._stores.opened(store) as (_, warehouse):
            if warehouse is None or len(left) != 2 or len(right) != 2:
                raise UsageError("only two offers of a warehouse can be matched")
            warehouse.decide(((left[0], left[1]), (right[0], right[1]), same))
            self._stores.forget()


def _alert(alert: PriceAlert) -> dict[str, Any]:
    return {**plain(alert), "change_pct": alert.change_pct, "against": REFERENCES.get(alert.kind)}
