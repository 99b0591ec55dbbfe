"""Prices as they were seen, which is all that reports need."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import NamedTuple

from elog.engine.values.prices import Price
from elog.errors import InputError
from elog.market.cells import Notation, NotationError, is_blank
from elog.market.headers import Role, Roles, is_named, role_of_header
from elog.market.offers import Offer, OfferTable, meaning_of

Cells = tuple[str, Sequence[str]]
"""A row's source, and its cells."""


class TableDoubt(InputError):
    """A table can be read in two ways, and the user must say which."""

    def __init__(self, place: str, cause: str, flag: str) -> None:
        super().__init__(place, cause, flag)
        self.cause = cause

    def __str__(self) -> str:
        return "{}: {}; say which, as in {}".format(*self.args)


class Sighting(NamedTuple):
    product: str
    source: str
    moment: datetime
    price: Decimal | None
    """None if it was not on offer."""
    currency: str | None
    shipping: Decimal | None
    """0 if none is stated for this offer, and None if none is for any."""
    category: str
    shipping_terms: str = ""
    """What the shop says about shipping, where that is no amount."""


class Prices(ABC):
    """Where sightings are kept."""

    states_withdrawals = False
    """Whether an offer that ends has a sighting without a price."""
    names_products = False
    """Whether a product is merely called after one of its offers, so that another's name would do as well."""

    @abstractmethod
    def sightings(self) -> Iterator[Sighting]:
        """In any order."""

    @abstractmethod
    def listings(self) -> Iterator[tuple[str, Offer]]:
        """What each source says about each product."""

    def names(self) -> Iterator[tuple[str, str, str]]:
        """Each offer's product, source and name."""
        for product, offer in self.listings():
            yield from (
                (product, offer.source, text) for key, text in offer.values.items() if role_of_header(key) == "name"
            )

    def unconfirmed(self) -> Iterator[tuple[str, str, str]]:
        """A product and two of its sources, for each match that waits for review."""
        yield from ()


class SightingReader:
    """Reads rows whose columns have these roles. `rows` gives them all, where one cell leaves a doubt.

    `day` is for rows without a date.
    """

    def __init__(self, roles: Roles, rows: Callable[[], Iterable[Cells]], day: date, lang: str | None) -> None:
        # A role that no column has is read from the empty cell after the last.
        places = {role: place for place, role in reversed([*enumerate(roles.values())])}

        def place_of(*wanted: Role) -> list[int]:
            return [places.get(role, len(roles)) for role in wanted]

        def column(*wanted: Role) -> Callable[[], Iterator[tuple[str, str]]]:
            own = [places[role] for role in wanted if role in places]
            return lambda: ((source, cells[place]) for source, cells in rows() for place in own)

        self._price, self._sale, self._currency = place_of("price", "sale price", "currency")
        self._date, self._category, self._shipping = place_of("date", "category", "shipping")
        self._window = place_of("sale dates", "sale start", "sale end")
        self._has_shipping, self._moment = "shipping" in places, datetime.combine(day, time())
        prices = column("price", "sale price", "old price", "cost", "shipping")
        self._notation = Notation(prices, column("date", "sale start", "sale end"), lang)

    def read(self, product: str, source: str, cells: Sequence[str]) -> Sighting:
        """`cells` end with an empty one. Raises ValueError."""
        notation, day = self._notation, cells[self._date]
        moment = notation.moment(day, source) if day else self._moment
        price = notation.price(cells[self._price], cells[self._currency], source)
        if cells[self._sale]:
            price = self._with_sale(price, cells, source, moment.date())
        # Feeds write 0 for a price that they lack.
        amount, currency = (price.amount or None, price.currency) if price else (None, None)
        shipping, terms = None, ""
        if self._has_shipping:
            shipping = notation.shipping(cells[self._shipping], price, source) if price and amount else Decimal(0)
            terms = cells[self._shipping] if shipping is None else ""
        return Sighting(product, source, moment, amount, currency, shipping, cells[self._category], terms)

    def _with_sale(self, price: Price | None, cells: Sequence[str], source: str, day: date) -> Price | None:
        sale = self._notation.price(cells[self._sale], cells[self._currency], source)
        if not (sale and sale.amount) or (price and 0 < price.amount <= sale.amount):
            return price
        both, *ends = (cells[place] for place in self._window)
        ends = re.split(r"\s*/\s*(?=\d{4}-)", both, maxsplit=1) if both else ends
        first, last, *_ = [
            *(None if is_blank(end) else self._notation.moment(end, source).date() for end in ends),
            None,
        ]
        is_on = (first or day) <= day <= (last or day)
        return Price(sale.amount, sale.currency or (price.currency if price else None)) if is_on else price


def faulty_cell(place: str, error: ValueError) -> InputError:
    if isinstance(error, NotationError):
        return TableDoubt(place, str(error), f"--lang {error.lang}")
    return InputError(f"{place}: {error}")


def sightings_of(
    offers: Sequence[Offer], product_of: Callable[[Offer], str], day: date, lang: str | None = None
) -> Iterator[Sighting]:
    """One for each offer, in their order. `day` is for those that have no date. Raises InputError."""
    for offer, read in zip(offers, _readers(offers, day, lang, strict=True), strict=True):
        try:
            yield read(offer, product_of(offer))
        except ValueError as error:
            file = offer.table.file if offer.table else ""
            raise faulty_cell(f"{file}:{offer.line}" if file else f"{offer.source}, id {offer.id}", error) from None


def prices_of(offers: Sequence[Offer]) -> Iterator[Price | None]:
    """As evidence: a price that cannot be read is none."""
    for offer, read in zip(offers, _readers(offers, date.today(), None, strict=False), strict=True):
        seen = None
        with suppress(ValueError):
            seen = read(offer, "")
        yield Price(seen.price, seen.currency) if seen and seen.price else None


def _readers(
    offers: Sequence[Offer], day: date, lang: str | None, *, strict: bool
) -> Iterator[Callable[[Offer, str], Sighting]]:
    """For each offer, that of its table, or else of its source."""
    groups: dict[OfferTable | str, list[Offer]] = {}
    for offer in offers:
        groups.setdefault(offer.table or offer.source, []).append(offer)
    readers = {key: _reader(own, day, lang, strict=strict) for key, own in groups.items()}
    return (readers[offer.table or offer.source] for offer in offers)


def _reader(offers: list[Offer], day: date, lang: str | None, *, strict: bool) -> Callable[[Offer, str], Sighting]:
    meaning, table = meaning_of(offers), offers[0].table
    if strict and meaning.doubt and not (table and "price" in table.roles.values()) and _may_have_price(meaning.roles):
        raise InputError(f"{offers[0].source}: {meaning.doubt}; name the one that you mean `price`")
    unread = ("attribute", "ignored") if strict else ("attribute", "ignored", "date", "shipping")
    roles = {
        column: role for column, role in (meaning.roles | (table.roles if table else {})).items() if role not in unread
    }

    if not strict and "price" not in roles.values():
        roles |= {column: "price" for column in roles if is_named(column, "cost")}

    def cells_of(offer: Offer) -> list[str]:
        return [*(offer.values.get(column, "") for column in roles), ""]

    lang = lang or (table.choices.get("lang") if table else None)
    reader = SightingReader(roles, lambda: ((offer.source, cells_of(offer)) for offer in offers), day, lang)
    return lambda offer, product: reader.read(product, offer.source, cells_of(offer))


def _may_have_price(roles: Roles) -> bool:
    return any(role_of_header(column) in ("price", "sale price", "cost") for column in roles)
