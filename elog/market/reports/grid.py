"""The price grid: where the own price of each product stands among the competitors'."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from operator import attrgetter
from typing import Any, Literal

from elog.engine.diagnostics import did_you_mean
from elog.errors import UsageError
from elog.market.normalization.cells import rounded
from elog.market.reports.tables import ReportTable, Value
from elog.text import natural_order

FIGURES = ("min", "max", "avg", "meetbeat", "diff", "diff_pct")
USUAL_BAND = 5


@dataclass(frozen=True, slots=True)
class GridRow:
    product: str
    category: str
    prices: Mapping[str, Decimal]
    """By source."""
    min: Decimal
    max: Decimal
    avg: Decimal
    meetbeat: Decimal | None = None
    """The percentage of competitors that are dearer."""
    diff: Decimal | None = None
    """The own price less the cheapest competitor's."""
    diff_pct: Decimal | None = None
    out_of_band: Literal["above", "below"] | None = None

    @classmethod
    def of(
        cls, product: str, category: str, prices: Mapping[str, Decimal], own: str | None, band: Decimal
    ) -> "GridRow":
        amounts = prices.values()
        row = cls(
            product, category, prices, min(amounts), max(amounts), rounded(sum(amounts, Decimal()) / len(amounts))
        )
        others = [price for source, price in prices.items() if source != own]
        if own is None or own not in prices or not others:
            return row
        ours, cheapest = prices[own], min(others)
        above, below = 100 * ours > max(others) * (100 + band), 100 * ours < cheapest * (100 - band)
        return replace(
            row,
            meetbeat=rounded(Decimal(100 * sum(price > ours for price in others)) / len(others)),
            diff=ours - cheapest,
            diff_pct=rounded(100 * (ours - cheapest) / cheapest),
            out_of_band="above" if above else "below" if below else None,
        )


@dataclass(frozen=True)
class PriceGrid:
    sources: Sequence[str]
    """The own one first."""
    rows: Sequence[GridRow]
    currency: str | None
    week: str | None

    def table(self) -> ReportTable:
        # A shop that is called "max" must not pass for the figure.
        names = [f"{source} (source)" if source in ("product", *FIGURES) else source for source in self.sources]
        rows: list[list[Value]] = [
            [row.product, *map(row.prices.get, self.sources), *(getattr(row, figure) for figure in FIGURES)]
            for row in self.rows
        ]
        return ReportTable("Price grid", ["product", *names, *FIGURES], rows)

    def sorted_by(self, column: str, descending: bool) -> "PriceGrid":
        """Rows that have no such value come last."""
        keys: dict[str, Callable[[GridRow], Any]] = {source: _price_at(source) for source in self.sources}
        keys |= {name: attrgetter(name) for name in FIGURES}
        keys["product"] = lambda row: natural_order(row.product)
        if (key := keys.get(column)) is None:
            hint = did_you_mean(column, list(keys)) or f"there are: {', '.join(keys)}"
            raise UsageError(f"the grid has no column {column!r}; {hint}")
        filled = sorted((row for row in self.rows if key(row) is not None), key=key, reverse=descending)
        return replace(self, rows=[*filled, *(row for row in self.rows if key(row) is None)])


def _price_at(source: str) -> Callable[[GridRow], Decimal | None]:
    return lambda row: row.prices.get(source)
