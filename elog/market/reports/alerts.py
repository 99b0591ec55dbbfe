"""The events that call for a look: undercuts, promotions, new lows, and new and vanished products."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal, get_args

from elog.market.normalization.cells import rounded
from elog.market.reports.tables import ReportTable
from elog.market.reports.timeline import Point

Kind = Literal["undercut", "promotion", "new low", "new product", "vanished"]
KINDS: tuple[Kind, ...] = get_args(Kind)
REFERENCES = {"undercut": "yours", "promotion": "was", "new low": "earlier low", "vanished": "was"}
_PROMOTION = Decimal("0.9")


@dataclass(frozen=True, slots=True)
class PriceAlert:
    date: date
    kind: Kind
    product: str
    source: str
    price: Decimal | None
    reference: Decimal | None
    """The own price for an undercut, the earlier low for a new low, and otherwise the source's last price."""

    @property
    def change_pct(self) -> Decimal | None:
        return rounded(100 * (self.price / self.reference - 1)) if self.price and self.reference else None

    def __str__(self) -> str:
        figures = [self.price, self.reference and f"({REFERENCES[self.kind]} {self.reference})"]
        return " ".join([f"{self.kind}: {self.product} at {self.source}:", *map(str, filter(None, figures))])


def alerts_table(alerts: Sequence[PriceAlert]) -> ReportTable:
    columns = ["date", "kind", "product", "source", "price", "reference", "change_pct"]
    return ReportTable("Alerts", columns, [[getattr(alert, column) for column in columns] for alert in alerts])


def alerts_for(
    product: str, series: Mapping[str, Sequence[Point]], own: str | None, first_visits: Mapping[str, date]
) -> Iterator[PriceAlert]:
    """Each is raised on the day that it comes about, and not again while it lasts."""
    by_day: dict[date, dict[str, Decimal | None]] = {}
    for source, points in series.items():
        for day, price in points:
            by_day.setdefault(day, {})[source] = price
    before: dict[str, Decimal | None] = {}
    ever_offered: set[str] = set()
    low = None
    for day, news in sorted(by_day.items()):
        now = before | news
        for source, price in now.items():
            last = before.get(source)
            if _undercuts(source, own, now) and not (
                _undercuts(source, own, before) and price and last and price >= last
            ):
                yield PriceAlert(day, "undercut", product, source, price, now[own or ""])
            if price and last and price <= last * _PROMOTION:
                yield PriceAlert(day, "promotion", product, source, price, last)
            if price and source not in ever_offered and day > first_visits[source]:
                yield PriceAlert(day, "new product", product, source, price, None)
            if last and not price:
                yield PriceAlert(day, "vanished", product, source, None, last)
        if offered := {source: price for source, price in news.items() if price}:
            cheapest = min(offered, key=offered.__getitem__)
            if low and offered[cheapest] < low and day > first_visits[cheapest]:
                yield PriceAlert(day, "new low", product, cheapest, offered[cheapest], low)
            low = min(offered[cheapest], low or offered[cheapest])
            ever_offered.update(offered)
        before = now


def _undercuts(source: str, own: str | None, prices: Mapping[str, Decimal | None]) -> bool:
    theirs, ours = prices.get(source), prices.get(own or "")
    return theirs is not None and ours is not None and theirs < ours
