"""Prices as they were seen, which is all that reports need."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache, partial
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from elog.errors import InputError
from elog.io.tables.reader import open_table
from elog.io.tables.sheets import Rows
from elog.market.cells import Notation
from elog.market.offers import Offer, Roles, column_with

COLUMNS = ("product", "source", "price", "currency", "date")
_ROWS_THAT_SHOW_THE_NOTATION = 5000
_composed = partial(normalize, "NFC")  # é is one name, whether it is saved as one character or as two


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


class Prices(ABC):
    """Where sightings are kept."""

    states_withdrawals = False
    """Whether an offer that ends has a sighting without a price."""

    @abstractmethod
    def sightings(self) -> Iterator[Sighting]:
        """In any order."""

    @abstractmethod
    def listings(self) -> Iterator[tuple[str, Offer]]:
        """What each source says about each product."""


class PriceTable(Prices):
    """A CSV or XLSX file, which is read anew for each question."""

    def __init__(self, path: str | PathLike[str], lang: str | None = None) -> None:
        self._path, self._lang = Path(path), lang

    def _rows(self) -> Rows:
        try:
            return open_table(self._path, COLUMNS, exact=True)
        except InputError as error:
            if "has no column 'product'" not in str(error):
                raise
            raise InputError(f"{error}. `elog match … --prices FILE` makes such a table from shops' offers") from None

    def sightings(self) -> Iterator[Sighting]:
        rows = self._rows()
        product, source, price, currency, day = map(rows.position, COLUMNS)
        shipping, category = rows.find("shipping"), rows.find("category")
        first = list(islice(rows, _ROWS_THAT_SHOW_THE_NOTATION))
        notation = Notation((cells[price] for _, cells in first), (cells[day] for _, cells in first), self._lang)
        for line, cells in chain(first, rows):
            try:
                if not cells[product] or not cells[source]:
                    raise ValueError(f"the row has no {'source' if cells[product] else 'product'}")
                money = _money(notation, cells[price], cells[currency], None if shipping is None else cells[shipping])
                moment = notation.moment(cells[day])
            except ValueError as error:
                raise InputError(f"{self._path}:{line}: {error}") from None
            group = "" if category is None else _composed(cells[category])
            yield Sighting(_composed(cells[product]), _composed(cells[source]), moment, *money, group)

    def listings(self) -> Iterator[tuple[str, Offer]]:
        rows = self._rows()
        product, source, *_ = skipped = list(map(rows.position, COLUMNS))
        columns = {at: name for at, name in enumerate(rows.names) if name and at not in skipped}
        latest = {(_composed(cells[product]), _composed(cells[source])): cells for _, cells in rows}
        for (name, shop), cells in latest.items():
            yield name, Offer(shop, name, {column: cells[at] for at, column in columns.items() if cells[at]})


def sightings_of(
    offers: Sequence[Offer],
    roles: Mapping[str, Roles],
    product_of: Callable[[Offer], str],
    day: date,
    lang: str | None = None,
) -> Iterator[Sighting]:
    """One for each offer, in their order. `day` is for those that have no date."""

    @cache
    def column(source: str, role: str) -> str:
        return column_with(role, roles[source])

    def cell(offer: Offer, role: str) -> str:
        return offer.values.get(column(offer.source, role), "")

    notations = {}
    for source in roles:
        own = [offer for offer in offers if offer.source == source]
        notations[source] = Notation((cell(each, "price") for each in own), (cell(each, "date") for each in own), lang)
    for offer in offers:
        notation = notations[offer.source]
        try:
            shipping = cell(offer, "shipping") if column(offer.source, "shipping") else None
            money = _money(notation, cell(offer, "price"), cell(offer, "currency"), shipping)
            moment = notation.moment(cell(offer, "date")) if cell(offer, "date") else datetime.combine(day, time())
        except ValueError as error:
            raise InputError(f"{offer.source}, id {offer.id}: {error}") from None
        yield Sighting(product_of(offer), offer.source, moment, *money, cell(offer, "category"))


def _money(
    notation: Notation, price: str, currency: str, shipping: str | None
) -> tuple[Decimal | None, str | None, Decimal | None]:
    found = notation.price(price, currency)
    # Feeds write 0 for a price that they lack.
    amount, code = (found.amount or None, found.currency) if found else (None, None)
    if shipping is None:
        return amount, code, None
    cost = notation.price(shipping, code or "")
    return amount, code, cost.amount if cost else Decimal(0)
