"""Offers as shops list them, from tables or from a wrapper's records, and what each of their columns holds."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from elog.engine.model import Data, Model, as_list, fields_of
from elog.engine.values.currencies import currency_code
from elog.engine.values.prices import is_price, parse_price
from elog.errors import InputError, UsageError
from elog.io.tables.reader import open_table
from elog.io.tables.sheets import Rows, listed
from elog.market.cells import barcode, is_blank
from elog.market.vocabulary import phrase
from elog.wrappers.output.serialization import plain_text

Key = tuple[str, str]
"""An offer's source and id."""
Reason = Literal["decision", "barcode", "earlier run", "similarity"]
Role = Literal[
    "name", "description", "brand", "model", "barcode", "category", "price", "currency", "shipping", "old price",
    "date", "attribute", "ignored",
]  # fmt: skip
Roles = dict[str, Role]
_ROUNDED_CODE = re.compile(r"\d[.,]\d{1,5}E\+1\d")
_IDS = ("id", "sku", "link", "url")
_SAMPLE = 400
# Tried in this order on a header's words, run together.
_HEADERS: dict[Role, str] = {
    "barcode": r".*(ean|upc|gtin|barcode|isbn)(code|\d*)",
    "shipping": r"(shipping|delivery|postage|versand|freight)(costs?|fee|price|charge|kosten)?",
    "old price": r"(old|was|list|regular|original|orig|previous|strike)price|rrp|msrp|uvp|was",
    "currency": r".*(currency|wahrung|devise|moneda)(code)?",
    "price": r".*(price|preis|prix|precio|prezzo|prijs|cost)(usd|eur|gbp|amount)?|amount",
    "date": r"date",
    "ignored": r".*(url|link|href|image|stock|availability|rating|reviews)s?",
    "model": r".*(modell?|modelo|modele|mpn|part|partno)(no|nr|num|number|nummer|code|id)?|herstellernummer",
    "brand": r".*(brand|manufacturer|maker|make|hersteller|marke|marque|marca|fabricant)(name)?|mfr|mfg",
    "category": r".*(category|categorie|kategorie|categoria|department|group|genre)(name)?|type",
    "description": r".*(desc|descr|description|beschreibung|descripcion|details|features|summary|specs)",
    "attribute": r".*(sku|id|key|code)",  # a shop's own, as a rule
    "name": r"(product|item|article|artikel|produkt)?(name|title|titel|titre|nom|nombre|bezeichnung)?",
}
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d])[\w./#-]{4,25}")


@dataclass(frozen=True, slots=True)
class Offer:
    """One row of a shop's catalogue."""

    source: str
    id: str
    """The same from day to day. Several offers with one id are sightings of one offer, and the last is matched."""
    values: Mapping[str, str]
    """By column."""

    @property
    def key(self) -> Key:
        return self.source, self.id


@dataclass(frozen=True, slots=True)
class Pair:
    left: Offer
    right: Offer
    names: tuple[str, str]
    score: float
    """The estimated chance that they are the same product."""
    reason: Reason | None
    """Why they are one product. None if they are not, or not before a review."""


def read_offers(*paths: str | PathLike[str]) -> list[Offer]:
    """Read offers from CSV or XLSX files with a column `id`. Raises InputError, which names the faulty line.

    Each of several files is a source, named after the file. A single file needs a column `source`.
    """
    files = list(map(Path, paths))
    if len(files) == 1:
        return _offers(open_table(files[0], ("id", "source"), exact=True), None)
    if len(set(map(str, files))) < len(files):
        raise UsageError("a table is given twice; offers of one source are not matched with each other")
    has_namesakes = len({file.stem for file in files}) < len(files)
    return [offer for file in files for offer in read_loads([file], str(file) if has_namesakes else file.stem)]


def read_loads(files: Sequence[Path], source: str | None = None) -> list[Offer]:
    """For a warehouse, where files come day by day: the source is the given one, the column's, or the file's name."""
    offers = []
    for file in files:
        rows = open_table(file, ("id",), exact=True)
        offers += _offers(rows, source or (file.stem if rows.find("source") is None else None))
    return offers


def _offers(rows: Rows, source: str | None) -> list[Offer]:
    id_at, source_at = rows.position("id"), None if source else rows.position("source")
    date_at, names = rows.find("date"), rows.names
    columns = {
        at: name if name and name not in names[:at] else f"{name or 'column'} {at + 1}"
        for at, name in enumerate(names)
        if at not in (id_at, source_at)
    }
    if not columns:
        raise InputError(f"{rows.source}: there is no column to compare; found {listed(names)}")
    codes = [id_at, *(at for at, name in columns.items() if role_of_header(name) == "barcode")]
    offers: list[Offer] = []
    firsts: dict[tuple[str, str, str], tuple[int, Offer]] = {}
    for line, cells in rows:
        for damaged in filter(_ROUNDED_CODE.fullmatch, (cells[at] for at in codes)):
            advice = "save the table again, with that column formatted as text"
            raise InputError(f"{rows.source}:{line}: a spreadsheet has rounded a code to {damaged}; {advice}")
        values = {name: cells[at] for at, name in columns.items() if cells[at]}
        offer = Offer(source or cells[source_at or 0], cells[id_at], values)
        if not offer.id or not offer.source:
            raise InputError(f"{rows.source}:{line}: the row has no {'source' if offer.id else 'id'}")
        first_line, first = firsts.setdefault((*offer.key, "" if date_at is None else cells[date_at]), (line, offer))
        if first != offer:
            raise InputError(f"{rows.source}:{line}: the id {offer.id!r} is also that of line {first_line}")
        if first is offer:
            offers.append(offer)
    return offers


class OfferReader:
    """An offer is a record with a price. It also has the fields of the records around it and inside it."""

    def __init__(self, source: str, model: Model, id: str = "") -> None:
        fields = [(keys, field) for keys, field in fields_of(model.fields) if not field.fields]
        priced = [keys for keys, field in fields if role_of_header(field.key) == "price"]
        priced += [keys for keys, field in fields if field.type == "price" and not role_of_header(field.key)]
        if not priced:
            raise UsageError(f"the wrapper of {source} has no price")
        self._source, self._place, self._price = source, priced[0][:-1], priced[0][-1]
        own = [keys[-1] for keys, _ in fields if keys[:-1] == self._place]
        around = [keys[-1] for keys, _ in fields if keys[:-1] == self._place[: len(keys) - 1]]
        if id and id not in around:
            raise UsageError(f"the offers of {source} have no field `{id}`")
        names = [name for name in own if role_of_header(name) == "name"]
        self._ids = [id] if id else [name for name in _IDS if name in own]
        # A page that is one offer is known by its address.
        self._ids += names if self._place else ["_source"]
        if not self._ids:
            raise UsageError(f"the offers of {source} have no id, sku, link, url or name; say in `id` what they have")

    def offers(self, record: Data, day: date) -> Iterator[Offer]:
        for values in self._records(record, 0, {}):
            id = next(filter(None, map(values.get, self._ids)), None)
            if id:
                values = {"stated date" if role_of_header(key) == "date" else key: text for key, text in values.items()}
                price = values.pop(self._price, "")
                kept = {key: text for key, text in values.items() if key[0] != "_" and key not in ("id", "sku")}
                yield Offer(self._source, id, kept | {"price": "" if price[:1] == "-" else price, "date": str(day)})

    def _records(self, record: Data, depth: int, around: Mapping[str, str]) -> Iterator[dict[str, str]]:
        inner = self._place[depth] if depth < len(self._place) else None
        texts = {key: _text(record[key]) for key in record if key != inner and (key[0] != "_" or key == "_source")}
        values = {**around, **{key: text for key, text in texts.items() if text}}
        if inner is None:
            yield values
        else:
            for each in as_list(record.get(inner)):
                yield from self._records(each, depth + 1, values)


def _text(value: Any) -> str:
    """A list of captions and values becomes "RAM 8 GB; Weight 1 kg", which cleansing can read."""
    if isinstance(value, list):
        return "; ".join(filter(None, map(_text, value)))
    if isinstance(value, dict):
        return " ".join(filter(None, map(_text, value.values())))
    return plain_text(value).replace("\0", "")


def roles_of(offers: Sequence[Offer]) -> Roles:
    """Of one source's columns."""
    cells: dict[str, list[str]] = {}
    for offer in offers:
        for column, text in offer.values.items():
            sample = cells.setdefault(column, [])
            if len(sample) < _SAMPLE and not is_blank(text):
                sample.append(text)
    cells = {column: sample for column, sample in cells.items() if sample}
    named = {column: _by_header(column, sample) for column, sample in cells.items()}
    roles = {column: role or _by_cells(cells[column]) for column, role in named.items()}
    for role in ("name", "price", "shipping", "old price", "currency", "category", "date", "brand"):
        columns = [column for column in roles if roles[column] == role]
        for extra in sorted(columns, key=lambda column: (named[column] is None, len(column)))[1:]:
            roles[extra] = "attribute"
    if "model" in named.values():
        roles |= {column: "attribute" for column in roles if roles[column] == "model" and named[column] is None}
    if "name" not in roles.values():
        texts = [column for column in roles if roles[column] in ("attribute", "description", "model")]
        if texts:
            roles[max(texts, key=lambda column: _likeness_to_names(cells[column], len(offers)))] = "name"
    return roles


def roles_by_source(offers: Iterable[Offer]) -> dict[str, Roles]:
    by_source: dict[str, list[Offer]] = {}
    for offer in offers:
        by_source.setdefault(offer.source, []).append(offer)
    return {source: roles_of(own) for source, own in by_source.items()}


def check_known(keys: Iterable[Key], known: Container[Key]) -> None:
    for source, id in keys:
        if (source, id) not in known:
            raise UsageError(f"{source} has no offer with the id {id!r}")


def column_with(role: str, roles: Roles) -> str:
    """Empty if there is none."""
    return next((column for column in roles if roles[column] == role), "")


def field_of(column: str, roles: Roles) -> str:
    """A name for the column that is the same in every source."""
    role = roles.get(column, "ignored")
    first = role not in ("attribute", "ignored") and column == column_with(role, roles)
    return role if first else column.casefold()


@lru_cache(maxsize=1024)
def role_of_header(column: str) -> Role | None:
    header = phrase(column).replace(" ", "")
    return next((role for role, pattern in _HEADERS.items() if header and re.fullmatch(pattern, header)), None)


def _by_header(column: str, cells: list[str]) -> Role | None:
    role = role_of_header(column)
    if role == "barcode" and _share(barcode, cells) < 0.3:
        return "model" if _share(re.compile(r"[\d -]{6}").match, cells) > 0.5 else None
    if role == "attribute" and _share(barcode, cells) > 0.8:
        return "barcode"
    if role in ("price", "old price", "shipping") and _share(parse_price, cells) < 0.5:
        return None
    return role


def _by_cells(cells: list[str]) -> Role:
    distinct = len(set(cells)) / len(cells)
    if _share(re.compile(r"https?://|/\S+\Z").match, cells) > 0.8:
        return "ignored"
    if _share(barcode, cells) > 0.8:
        return "barcode"
    if _share(is_price, cells) > 0.5 and _share(parse_price, cells) > 0.9:
        return "price"
    if _share(lambda text: text.isupper() and currency_code(text), cells) > 0.9:
        return "currency"
    if _share(_CODE.fullmatch, cells) > 0.6 and distinct > 0.8:
        return "model"
    return "description" if fmean(len(text.split()) for text in cells) > 18 else "attribute"


def _likeness_to_names(cells: list[str], rows: int) -> float:
    """Every row has its own, of a few words."""
    words = fmean(len(re.findall(r"[^\W\d]{2,}", text)) for text in cells)
    return len(set(cells)) / min(rows, _SAMPLE) * min(words / 4, 1, 12 / max(words, 1))


def _share(test: Callable[[str], object], cells: list[str]) -> float:
    return fmean(bool(test(text[:200])) for text in cells)
