"""What each column of a source holds, judged by its header and by its cells."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from statistics import fmean
from typing import TYPE_CHECKING, Literal

from elog.engine.values.currencies import currency_code
from elog.engine.values.prices import is_price, parse_price
from elog.market.normalization.cells import barcode, is_blank
from elog.market.normalization.vocabulary import phrase

if TYPE_CHECKING:
    from elog.market.offers import Offer

Role = Literal[
    "name", "description", "brand", "model", "barcode", "category", "price", "currency", "shipping", "old price",
    "date", "attribute", "ignored",
]  # fmt: skip
Roles = dict[str, Role]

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


def roles_of(offers: Sequence["Offer"]) -> Roles:
    """Of one source's columns."""
    cells: dict[str, list[str]] = {}
    for offer in offers:
        for column, text in offer.values.items():
            if len(sample := cells.setdefault(column, [])) < _SAMPLE and not is_blank(text):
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


def roles_by_source(offers: Iterable["Offer"]) -> dict[str, Roles]:
    by_source: dict[str, list[Offer]] = {}
    for offer in offers:
        by_source.setdefault(offer.source, []).append(offer)
    return {source: roles_of(own) for source, own in by_source.items()}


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
