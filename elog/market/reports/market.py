"""The questions that can be asked of a set of prices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from os import PathLike

from elog.engine.diagnostics import did_you_mean
from elog.errors import UsageError
from elog.io.tables.sheets import listed
from elog.market.cells import Pricing
from elog.market.reports import timeline
from elog.market.reports.comparisons import USUAL_BAND, Features, GridRow, PriceGrid, features_by_product
from elog.market.reports.current import Seen, Visits, supersedes
from elog.market.reports.names import ProductNames
from elog.market.reports.tables import ReportTable
from elog.market.reports.timeline import KINDS, PriceAlert, PriceHistory, Timeline, Trend, monday_of, week_of
from elog.market.sightings import Prices
from elog.market.tables.reader import PriceTable
from elog.market.vocabulary import Vocabulary, name_key
from elog.text import natural_order

_Latest = dict[str, dict[str, Seen]]


@dataclass
class _Survey:
    """What one pass over the prices finds, in memory that does not grow with their history."""

    latest: _Latest = field(default_factory=dict)
    categories: dict[str, str] = field(default_factory=dict)
    days: dict[str, set[date]] = field(default_factory=dict)
    """By source."""
    currency: str | None = None


class Market:
    """Reports on a price table or a warehouse. It keeps what it has read, so make a new one when prices arrive.

    `own` is your own source. Reports keep the products of one `category`, with all words of `search` in their name or
    an offer's. A `week` is as in 2025-W14, a day, or `latest`.
    An unknown one of these, or a missing rate, raises UsageError.
    """

    def __init__(
        self,
        prices: Prices | str | PathLike[str],
        own: str | None = None,
        *,
        pricing: Pricing | None = None,
        vocabulary: Vocabulary | None = None,
        lang: str | None = None,
    ) -> None:
        self._prices = prices if isinstance(prices, Prices) else PriceTable(prices, lang)
        self._own, self._vocabulary = own, vocabulary or Vocabulary()
        self.pricing, self._names = pricing or Pricing(), ProductNames(self._prices, own)
        self._spellings: dict[str, str] = {}

    @cached_property
    def own(self) -> str | None:
        found = self._survey.days
        return _choose("source", self._own, found) if self._own and found else self._own

    @cached_property
    def sources(self) -> list[str]:
        """The own one first."""
        return sorted(self._survey.days, key=lambda source: (source != self.own, natural_order(source)))

    @property
    def categories(self) -> list[str]:
        return sorted(set(self._survey.categories.values()), key=natural_order)

    @property
    def days(self) -> list[date]:
        """Those on which prices were seen."""
        return list(self._visits.days)

    @property
    def weeks(self) -> list[str]:
        return sorted(set(map(week_of, self._visits.days)))

    def last_seen(self, week: str | None = None) -> dict[str, date]:
        """The last day on which each source was seen, up to the end of `week`."""
        last = self._last_day(self._week(week))
        earlier = {source: [day for day in self._visits.of[source] if day <= last] for source in self.sources}
        return {source: days[-1] for source, days in earlier.items() if days}

    @property
    def currency(self) -> str | None:
        return self._survey.currency

    def grid(
        self,
        *,
        search: str = "",
        category: str | None = None,
        week: str | None = None,
        out_of_band: bool = False,
        band: float = USUAL_BAND,
        sort: str = "product",
        descending: bool = False,
    ) -> PriceGrid:
        """The prices that are current: now, or at the end of `week`."""
        week = self._week(week)
        current: dict[str, dict[str, Decimal]] = {}
        for product, source, price in self._prices_until(self._last_day(week)):
            if price:
                current.setdefault(product, {})[source] = price
        rows = []
        for product in self._products(search, category):
            if product in current:
                group = self._survey.categories.get(product, "")
                rows.append(GridRow.of(product, group, current[product], self.own, Decimal(str(band)), self.currency))
        rows = [row for row in rows if row.out_of_band or not out_of_band]
        return PriceGrid(self.sources, rows, self.currency, week).sorted_by(sort, descending)

    def price_changes(self, *, search: str = "", category: str | None = None) -> Trend:
        """Count each source's price changes by week."""
        return self._timeline.price_changes(self._products(search, category), self.sources)

    def new_products(self, *, search: str = "", category: str | None = None) -> Trend:
        """Count each source's new products by week."""
        return self._timeline.new_products(self._products(search, category), self.sources)

    def history(self, product: str) -> PriceHistory:
        """`product` is its name, or words that only its name has."""
        if product not in self._survey.latest:
            everything = self._products("", None)
            found = self._names.search(everything, product, by_offers=False) or self._names.search(everything, product)
            if len(found) != 1:
                which = f"several products fit {product!r}: {listed(found)}"
                raise UsageError(which if found else f"there is no product {product!r}")
            product = found[0]
        series = self._timeline.series[product]
        return PriceHistory(product, {source: series[source] for source in self.sources if source in series})

    def alerts(self, *, search: str = "", category: str | None = None, week: str | None = None) -> list[PriceAlert]:
        """The newest first, and on each day the most pressing."""
        week, past = self._week(week), self._timeline
        found = (
            alert
            for product in self._products(search, category)
            for alert in timeline.alerts_for(
                product,
                past.series[product],
                self.own,
                past.first_visits,
                self._unconfirmed.get(product, ()),
                past.lapses.get(product, ()),
            )
            if week in (None, week_of(alert.date))
        )
        return sorted(found, key=lambda each: (-each.date.toordinal(), KINDS.index(each.kind), each.change_pct or 0))

    def features(self, *, search: str = "", category: str | None = None, week: str | None = None) -> ReportTable:
        """Set the products side by side, with their lowest prices. The features that most of them have come first."""
        products = self.grid(search=search, category=category, week=week).rows
        found = [self._features.get(row.product, {}) for row in products]
        names = [name for name, _ in Counter(name for features in found for name in features).most_common()]
        rows = [
            [row.product, *(" / ".join(features.get(name, ())) or None for name in names), row.min]
            for row, features in zip(products, found, strict=True)
        ]
        return ReportTable("Features", ["product", *names, "lowest price"], rows)

    def _week(self, wanted: str | None) -> str | None:
        return timeline.choose_week(wanted, self.weeks) if wanted and self.weeks else None

    def _products(self, search: str, category: str | None) -> list[str]:
        found: Iterable[str] = self._survey.latest
        if category:
            _choose("category", category, self.categories)
            wanted, categories = category.casefold(), self._survey.categories
            found = (product for product in found if categories.get(product, "").casefold() == wanted)
        return sorted(self._names.search(found, search), key=natural_order)

    @cached_property
    def _survey(self) -> _Survey:
        survey, days = _Survey(), defaultdict[str, set[date]](set)
        for product, source, seen in self._comparable(survey):
            _keep_latest(survey.latest, product, source, seen)
            days[source].add(seen[0].date())
        survey.days = dict(days)
        return survey

    @cached_property
    def _visits(self) -> Visits:
        return Visits(self._survey.days, self.own, infer_ends=not self._prices.states_withdrawals)

    @cached_property
    def _unconfirmed(self) -> dict[str, set[str]]:
        """By product, the sources whose match with the own offer waits for review."""
        found: dict[str, set[str]] = {}
        for product, *sources in self._prices.unconfirmed():
            pair = set(map(self._spelling, sources))
            if self.own in pair:
                found.setdefault(self._names.shown.get(product, product), set()).update(pair)
        return found

    @cached_property
    def _timeline(self) -> Timeline:
        visits = self._visits
        # A load may have ended since the survey.
        prices = (each for each in self._comparable(_Survey()) if each[1] in visits.of)
        return Timeline(prices, visits)

    @cached_property
    def _features(self) -> dict[str, Features]:
        listings = ((self._names.shown.get(product, product), offer) for product, offer in self._prices.listings())
        return features_by_product(listings, self._vocabulary)

    def _last_day(self, week: str | None) -> date:
        monday = monday_of(week) if week else date.max
        return monday + timedelta(min(6, (date.max - monday).days))

    def _prices_until(self, last: date) -> Iterator[tuple[str, str, Decimal | None]]:
        """`last` ends a week. The history is held in memory only if another report has needed it."""
        visits, latest = self._visits, self._survey.latest
        if visits.days and last < visits.days[-1]:
            if "_timeline" in vars(self):
                yield from self._timeline.prices_until(last)
                return
            latest = {}
            for product, source, seen in self._comparable(_Survey()):
                if seen[0].date() <= last and source in visits.of:
                    _keep_latest(latest, product, source, seen)
        for product, offers in latest.items():
            for source, (moment, price) in offers.items():
                yield product, source, price if visits.is_current(source, moment.date(), last) else None

    def _spelling(self, source: str) -> str:
        """The first that was met."""
        return self._spellings.setdefault(name_key(source), source)

    def _comparable(self, survey: _Survey) -> Iterator[tuple[str, str, Seen]]:
        """Every price in one currency. Notes it in the survey, and the products' categories too."""
        pricing, priced, knows_shipping = self.pricing, False, False
        shown, own = self._names.shown, self._own and name_key(self._own)
        spelling, convert = cache(self._spelling), lru_cache(1 << 14)(pricing.convert)
        for product, source, moment, price, currency, shipping, category, terms in self._prices.sightings():
            product, source = shown.get(product, product), spelling(source)
            if category and (product not in survey.categories or name_key(source) == own):
                survey.categories[product] = category
            if price is not None:
                if pricing.shipping and terms:
                    cause = f"the shipping of {product!r} at {source} is {terms!r}, which is no amount"
                    raise UsageError(f"{cause}; give its cost, or compare without --shipping")
                knows_shipping |= shipping is not None
                total = price + shipping if pricing.shipping and shipping else price
                price, currency = convert(total, currency)
                if not priced:
                    priced, survey.currency = True, pricing.currency or currency
                if currency != survey.currency:
                    raise UsageError(_no_rate(f"{product!r} at {source}", currency, survey.currency))
            yield product, source, (moment, price)
        if pricing.shipping and priced and not knows_shipping:
            raise UsageError("shipping cannot be included: the prices have no column `shipping`")


def _keep_latest(latest: _Latest, product: str, source: str, seen: Seen) -> None:
    offers = latest.setdefault(product, {})
    if source not in offers or supersedes(seen, offers[source]):
        offers[source] = seen


def _no_rate(offer: str, found: str | None, wanted: str | None) -> str:
    if not found or not wanted:
        return f"some prices name a currency and others none; say which they are in, as in --currency {found or wanted}"
    signs = [one for one in (found, wanted) if not one.isupper()]
    if signs:
        advice = "name it in --currency or --rate, or in --column currency=CODE"
        return f"{offer} cannot be compared without a rate: {signs[0]} is the sign of several currencies; {advice}"
    advice = f"--currency {wanted} --rate {found}=…"
    return f"the price of {offer} is in {found}, and cannot be compared with {wanted} without a rate: {advice}"


def _choose(what: str, wanted: str, known: Iterable[str]) -> str:
    names = sorted(known, key=lambda name: (name != wanted, name))
    for name in names:
        if name_key(name) == name_key(wanted):
            return name
    hint = did_you_mean(wanted, names) or (f"there are: {listed(names)}" if names else "the prices name none")
    raise UsageError(f"there is no {what} {wanted!r}; {hint}")
