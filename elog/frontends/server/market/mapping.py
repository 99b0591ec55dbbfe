"""The mapping step: a table beside the prices that would be read from it, and then keeping or loading those."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from elog import market
from elog.engine.values.currencies import codes_for
from elog.errors import ElogError, UsageError
from elog.frontends.server.api import plain
from elog.frontends.server.market.problems import Problem, without_flags
from elog.frontends.server.market.settings import Comparison
from elog.frontends.server.market.stores import Contents, Stores, is_warehouse, kind_of
from elog.market import Offer, PriceTable, Pricing
from elog.market.headers import role_of_header
from elog.market.offers import column_with
from elog.market.sightings import Sighting, sightings_of
from elog.market.tables.choices import Choices, remember
from elog.market.tables.layout import PriceSheet
from elog.market.vocabulary import name_key
from elog.text import clean

_ROWS = 30
_PRICES = 100
_CELL_LENGTH = 120


@dataclass(frozen=True, slots=True)
class Load:
    """Where a table's offers go."""

    warehouse: str
    shop: str = ""
    """That of all rows. Without it, the table names its shops, or else its file does."""
    day: date | None = None
    extent: Literal["all", "some", "replace"] = "all"


class MappingApi:
    """`choices` stand in for all remembered ones. Without them, those count."""

    def __init__(self, stores: Stores) -> None:
        self._stores, self._workspace = stores, stores.workspace

    def remembered(self, table: str, store: str) -> dict[str, Any]:
        """What the step starts with."""
        settings = self._stores.settings
        return {"shop": settings.shop(table), "comparison": plain(settings.comparison(store))}

    def preview(
        self, table: str, comparison: Comparison, choices: dict[str, str] | None = None, load: Load | None = None
    ) -> dict[str, Any]:
        """As much as can be read before the first problem."""
        answer: dict[str, Any] = {"all_sheets": [], "sheets": [], "notes": [], "choices": choices or {}}
        tally, stored, problem = _Tally(), Contents(), None
        try:
            opened, stored = self._open(table, choices, load)
            answer["all_sheets"] = [raw.name for raw in opened.all_sheets if raw.name]
            answer |= {"sheets": list(map(_shown, opened.sheets)), "choices": opened.choices}
            _check_currency(opened)
            tally.add(_sightings(opened.offers(), load) if load else opened.sightings())
            answer["notes"] = [self._workspace.relative(note) for note in opened.notes()]
            problem = _obstacle(opened, tally, stored, comparison, is_load=load is not None)
        except ElogError as error:
            problem = Problem.of(error)
        known = set(map(name_key, stored.sources))
        signs = [one for one in tally.contents.currencies if one and not one.isupper()]
        return answer | {
            "prices": tally.shown(comparison),
            "count": tally.count,
            "days": plain([min(tally.days), max(tally.days)] if tally.days else []),
            "shops": [
                {"name": name, "count": count, "is_new": bool(known) and name_key(name) not in known}
                for name, count in tally.sources.most_common(12)
            ],
            "stored": stored.listed()["sources"],
            "suggested": [code for sign in signs for code in codes_for(sign) if code.isalpha()],
            **(stored | tally.contents).listed(),
            "problem": problem and {**plain(problem), "cause": self._workspace.relative(problem.cause)},
        }

    def apply(self, table: str, comparison: Comparison, choices: dict[str, str] | None = None) -> None:
        """Keep the choices beside the table, where the command line finds them too."""
        with without_flags():
            opened, _ = self._open(table, choices, None)
            _check(opened, opened.sightings(), Contents(), comparison, is_load=False)
            self._stores.settings.save(table, comparison)
            if choices is not None:
                remember(opened.path, opened.choices)

    def load(
        self, table: str, comparison: Comparison, load: Load, choices: dict[str, str] | None = None
    ) -> dict[str, Any]:
        with without_flags():
            opened, stored = self._open(table, choices, load)
            offers = opened.offers()
            _check(opened, _sightings(offers, load), stored, comparison, is_load=True)
            failed = {offer.source for offer in offers if offer.values.get("_status", "success") != "success"}
            partial = {offer.source for offer in offers} if load.extent == "some" else failed
            path = self._workspace.path(load.warehouse)
            with market.Warehouse(path, pricing=comparison.pricing()) as warehouse:
                loaded = warehouse.load(offers, load.day, partial=partial, replace=load.extent == "replace")
            self._stores.settings.save(load.warehouse, comparison, {table: clean(load.shop)})
        return {"store": self._workspace.name(path), **loaded._asdict()}

    def _open(self, table: str, choices: dict[str, str] | None, load: Load | None) -> tuple[PriceTable, Contents]:
        """With what the warehouse holds already."""
        path, shop = self._stores.table(table), clean(load.shop if load else "") or None
        stored, earlier = Contents(), dict[str, Choices]()
        if load and self._exists(load.warehouse):
            with self._stores.opened(load.warehouse) as store:
                stored = store.contents
                if store.warehouse and choices is None:
                    earlier = {name_key(source): store.warehouse.choices(source) for source in stored.sources}

        def recall(source: str) -> Choices:
            return earlier.get(name_key(source), {})

        return PriceTable(path, columns=choices, source=shop, earlier=recall, afresh=choices is not None), stored

    def _exists(self, warehouse: str) -> bool:
        path = self._workspace.path(warehouse)
        if kind_of(path.name) != "warehouse" or any(part[0] == "." for part in self._workspace.name(path).split("/")):
            raise UsageError("give the warehouse a name such as prices.db")
        if path.exists() and not is_warehouse(path):
            raise UsageError(f"{warehouse} is there already, and is no warehouse; choose another name")
        if not path.parent.is_dir():
            raise UsageError(f"there is no folder {self._workspace.name(path.parent)} for the warehouse")
        return path.exists()


class _Tally:
    """The first of some sightings, and figures on all of them."""

    def __init__(self) -> None:
        self.first: list[Sighting] = []
        self.contents, self.sources, self.days = Contents(), Counter[str](), set[date]()
        self.has_shipping = False
        self.without_shipping: Sighting | None = None

    @property
    def count(self) -> int:
        return self.sources.total()

    def add(self, sightings: Iterable[Sighting]) -> "_Tally":
        for each in sightings:
            if len(self.first) < _PRICES:
                self.first.append(each)
            self.contents.add([each])
            if each.price is not None:
                self.sources[each.source] += 1
                self.days.add(each.moment.date())
                self.has_shipping |= each.shipping is not None
                self.without_shipping = self.without_shipping or (each if each.shipping_terms else None)
        return self

    def shown(self, comparison: Comparison) -> list[dict[str, Any]]:
        try:
            pricing = comparison.pricing()
        except UsageError:  # which is the problem that is shown
            pricing = Pricing()

        def compared(each: Sighting) -> Decimal | None:
            if each.price is None or (pricing.shipping and each.shipping_terms):
                return None
            shipping = each.shipping if pricing.shipping and each.shipping else 0
            amount, currency = pricing.convert(each.price + shipping, each.currency)
            return amount if currency == (pricing.currency or currency) else None

        return [{**each._asdict(), "moment": plain(each.moment), "compared": compared(each)} for each in self.first]


def _sightings(offers: list[Offer], load: Load) -> Iterator[Sighting]:
    def name_of(offer: Offer) -> str:
        return offer.values.get(column_with("name", offer.table.roles if offer.table else {}), offer.id)

    return sightings_of(offers, name_of, load.day or date.today())


def _check(
    table: PriceTable, sightings: Iterable[Sighting], stored: Contents, comparison: Comparison, *, is_load: bool
) -> None:
    _check_currency(table)
    problem = _obstacle(table, _Tally().add(sightings), stored, comparison, is_load=is_load)
    if problem:
        raise UsageError(". ".join(filter(None, (problem.cause, problem.advice))))


def _check_currency(table: PriceTable) -> None:
    """The reader would take it for a column of some other table."""
    if "currency" in table.unmet():
        raise UsageError(f"{table.given['currency']!r} is not a currency; write its code, such as EUR")


def _obstacle(
    table: PriceTable, tally: _Tally, stored: Contents, comparison: Comparison, *, is_load: bool
) -> Problem | None:
    """What keeps prices that can be read from being compared."""
    if not tally.count:
        return Problem.at("columns", f"{table.path} holds no price")
    pricing, own = comparison.pricing(), tally.contents.currencies
    # In a warehouse, a price must still mean the same once other shops and rates have joined it.
    is_open = [one for one in own if one and not one.isupper() and (is_load or not pricing.currency)]
    if len(own) == 1 and (is_open or (is_load and None in own)):
        cause = f"the sign {is_open[0]} stands for several currencies" if is_open else "the table names no currency"
        return Problem(cause, "currency", "Say under “Currency” which one its prices are in")
    found = {pricing.convert(Decimal(1), one)[1] for one in own | stored.currencies}
    if not pricing.currency and len(found) > 1:
        names = sorted(one or "none that is named" for one in found)
        return Problem.at("rates", f"the prices are in several currencies: {', '.join(names)}")
    if pricing.currency and found != {pricing.currency}:
        missing = sorted(filter(None, found - {pricing.currency}))
        return Problem.at("rates", f"there is no rate for {', '.join(missing)}")
    if pricing.shipping and tally.without_shipping:
        each = tally.without_shipping
        cause = f"the shipping of {each.product!r} at {each.source} is {each.shipping_terms!r}, which is no amount"
        return Problem.at("shipping", cause)
    if pricing.shipping and not (tally.has_shipping or stored.sources):
        return Problem.at("shipping", "no column holds the shipping")
    return None


def _shown(sheet: PriceSheet) -> dict[str, Any]:
    meaning, rows = sheet.meaning, sheet.sample[:_ROWS]
    # A column that may or may not have a role shows none, so that either answer can be chosen.
    rivals = meaning.doubt.partition(" may be in ")[2]
    roles = (
        meaning.roles | dict.fromkeys(meaning.shops, "shops") | {one: "" for one in sheet.names if repr(one) in rivals}
    )
    columns = [
        {
            "name": name,
            "role": roles.get(name, "ignored"),
            "is_price": role_of_header(name) in ("price", "sale price", "old price", "cost"),
            "is_empty": not any(cells[place] for _, cells in sheet.sample),
            "cells": [cells[place][:_CELL_LENGTH] for _, cells in rows],
        }
        for place, name in enumerate(sheet.names)
    ]
    return {
        "name": sheet.raw.name,
        "lines": [line for line, _ in rows],
        "columns": columns,
        "is_doubtful": bool(meaning.doubt),
    }
