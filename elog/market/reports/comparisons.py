"""Products side by side: the price grid, which sets the own price against the competitors', and the feature matrix."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import median
from typing import Any, Literal, NamedTuple

from elog.engine.diagnostics import did_you_mean
from elog.errors import UsageError
from elog.market.cells import as_shown, in_tenths, is_blank, rounded
from elog.market.headers import Roles, role_of_header
from elog.market.offers import Offer, roles_of
from elog.market.reports.tables import ReportTable, Value
from elog.market.vocabulary import DIMENSIONS, Vocabulary, phrase, plain
from elog.text import natural_order

FIGURES = ("min", "max", "avg", "meetbeat", "diff", "diff_pct")
USUAL_BAND = 5
Features = dict[str, list[str]]
"""Each feature's values. Sources that disagree give several."""


def gap_pct(price: Decimal, reference: Decimal) -> Decimal:
    """Like every percentage, it is rounded here and shown with both its places."""
    return rounded(100 * (price - reference) / reference)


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
        cls,
        product: str,
        category: str,
        prices: Mapping[str, Decimal],
        own: str | None,
        band: Decimal,
        currency: str | None,
    ) -> "GridRow":
        amounts = prices.values()
        tenths = any(in_tenths(amount, currency) for amount in amounts)
        average = as_shown(sum(amounts, Decimal()) / len(amounts), currency, tenths=tenths)
        row = cls(product, category, prices, min(amounts), max(amounts), average)
        others = [price for source, price in prices.items() if source != own]
        if own is None or own not in prices or not others:
            return row
        ours, cheapest = prices[own], min(others)
        above, below = 100 * ours > max(others) * (100 + band), 100 * ours < cheapest * (100 - band)
        return replace(
            row,
            meetbeat=rounded(Decimal(100 * sum(price > ours for price in others)) / len(others)),
            diff=ours - cheapest,
            diff_pct=gap_pct(ours, cheapest),
            out_of_band="above" if above else "below" if below else None,
        )


class Standing(NamedTuple):
    """The own prices of a grid in a few figures."""

    contested: int
    """The products that a competitor has too."""
    undercut: int
    out_of_band: int
    best_pct: Decimal | None
    """The share of the contested products that no competitor has cheaper."""
    median_gap: Decimal | None
    """To the cheapest competitor, in percent."""


@dataclass(frozen=True)
class PriceGrid:
    sources: Sequence[str]
    """The own one first."""
    rows: Sequence[GridRow]
    currency: str | None
    week: str | None

    def standing(self) -> Standing:
        own = self.sources[0] if self.sources else ""
        gaps = [100 * row.diff / (row.prices[own] - row.diff) for row in self.rows if row.diff is not None]
        undercut, outside = sum(gap > 0 for gap in gaps), sum(bool(row.out_of_band) for row in self.rows)
        if not gaps:
            return Standing(0, 0, 0, None, None)
        best = rounded(Decimal(100 * (len(gaps) - undercut)) / len(gaps))
        return Standing(len(gaps), undercut, outside, best, rounded(median(gaps)))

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
        columns = list(dict.fromkeys([*self.sources, *FIGURES, "product"]))
        if column not in columns:
            hint = did_you_mean(column, columns) or f"there are: {', '.join(columns)}"
            raise UsageError(f"the grid has no column {column!r}; {hint}")

        def key(row: GridRow) -> Any:
            if column == "product":
                return natural_order(row.product)
            return getattr(row, column) if column in FIGURES else row.prices.get(column)

        filled = sorted((row for row in self.rows if key(row) is not None), key=key, reverse=descending)
        return replace(self, rows=[*filled, *(row for row in self.rows if key(row) is None)])


def features_by_product(listings: Iterable[tuple[str, Offer]], vocabulary: Vocabulary) -> dict[str, Features]:
    by_source: dict[str, list[tuple[str, Offer]]] = {}
    for product, offer in listings:
        if "name" not in map(role_of_header, offer.values):
            offer = Offer(offer.source, offer.id, {"name": product, **offer.values})
        by_source.setdefault(offer.source, []).append((product, offer))
    found: dict[str, dict[str, dict[str, str]]] = {}
    for own in by_source.values():
        roles = roles_of([offer for _, offer in own])
        for product, offer in own:
            features = found.setdefault(product, {})
            for name, value in _features(offer, roles, vocabulary):
                features.setdefault(name, {}).setdefault(vocabulary.phrase(value).replace(" ", ""), value)
    return {product: _without_vague(features) for product, features in found.items()}


def _features(offer: Offer, roles: Roles, vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
    for column, cell in offer.values.items():
        if is_blank(cell) or phrase(column) == "id":
            continue
        role = roles.get(column)
        if role in ("brand", "model"):
            yield role, plain(cell)
        elif role in ("name", "description", "attribute"):
            measured = vocabulary.features(cell, column if role == "attribute" else "")
            yield from ((name, f"{value} {unit}") for name, value, unit in measured)
            if role == "attribute" and not measured:
                yield phrase(column), plain(cell)


def _without_vague(features: dict[str, dict[str, str]]) -> Features:
    """One shop's bare "160 GB" is a capacity, but it says nothing new beside another's "HD 160 GB"."""
    named = {key for name, values in features.items() if name not in DIMENSIONS for key in values}
    kept = {
        name: [value for key, value in values.items() if name not in DIMENSIONS or key not in named]
        for name, values in features.items()
    }
    return {name: values for name, values in kept.items() if values}
