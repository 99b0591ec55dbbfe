"""Offers cleansed for comparison."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from elog.market.cleansing.barcodes import barcode, barcodes_in
from elog.market.cleansing.cells import Notation, is_blank
from elog.market.cleansing.money import Pricing
from elog.market.cleansing.quantities import Quantity
from elog.market.cleansing.vocabulary import COLOURS, Vocabulary
from elog.market.cleansing.words import phrase, words_of
from elog.market.offers import Offer
from elog.market.roles import Roles, column_with

_READ_OF_A_CELL = 600
"""Characters. What follows in a description is rarely about the product alone."""
_COMPARED = ("name", "brand", "model", "description", "attribute", "category", "barcode")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DIGIT = re.compile(r"\d")


@dataclass(slots=True)
class NormalizedOffer:
    name: list[str]
    """The words of the name."""
    title: list[str]
    """Of the name, the brand and the model number."""
    chunks: list[str]
    """The title as spaces divide it, without punctuation: PS-LX350 is one chunk."""
    text: list[str]
    """The words of every column."""
    compact: str
    """The same, run together."""
    brand: str
    codes: tuple[str, ...]
    """What may be a model number."""
    models: tuple[str, ...]
    """What a column says is one."""
    numbers: frozenset[str]
    quantities: list[Quantity]
    """Of the name."""
    measurements: list[Quantity]
    """Of the other columns, where shops measure differently: with the packaging or without."""
    colours: frozenset[str]
    barcode: str | None
    price: float
    """0 if unknown. It only weighs a pair, and is never shown."""
    currency: str | None
    attributes: dict[str, list[str]]


def records_of(
    offers: Sequence[Offer], roles: Roles, vocabulary: Vocabulary, pricing: Pricing
) -> list[NormalizedOffer]:
    """Of one source."""
    price, currency = column_with("price", roles), column_with("currency", roles)
    notation = Notation(offer.values.get(price, "") for offer in offers)
    records = [_record(offer, roles, vocabulary) for offer in offers]
    for offer, record in zip(offers, records, strict=True):
        with suppress(ValueError):  # an unreadable price is one piece of evidence less
            if found := notation.price(offer.values.get(price, ""), offer.values.get(currency, "")):
                amount, record.currency = pricing.convert(*found)
                record.price = float(amount)
    return records


def _record(offer: Offer, roles: Roles, vocabulary: Vocabulary) -> NormalizedOffer:
    name: list[str] = []
    title: list[str] = []
    text: list[str] = []
    chunks: list[str] = []
    quantities: list[Quantity] = []
    measurements: list[Quantity] = []
    brand, models, stated, mentioned, attributes = "", [], None, set(), {}
    for column, cell in offer.values.items():
        if (role := roles.get(column)) not in _COMPARED or is_blank(cell):
            continue
        if role == "barcode":
            stated = stated or barcode(cell)
            continue
        mentioned.update(barcodes_in(cell))
        cleansed = vocabulary.cleanse(cell[:_READ_OF_A_CELL])
        parts = [list(map(sys.intern, found)) for chunk in cleansed.chunks if (found := words_of(chunk))]
        words = [word for part in parts for word in part]
        if role != "category":
            text += words
        if role in ("name", "brand", "model"):
            title += words
            chunks += map("".join, parts)
        if role == "name":
            name, quantities = words, cleansed.quantities
        elif role == "brand":
            brand = " ".join(words)
        elif role == "model":
            models.append(phrase(cell).replace(" ", "").replace(".", ""))
        elif role != "description":
            attributes[column] = words
            measurements += cleansed.quantities
    measures = {f"{quantity.value}{quantity.unit}".lower() for quantity in quantities}
    codes = [chunk for chunk in chunks if _is_code(chunk) and chunk not in measures]
    models = [model for model in models if len(model) > 2]
    return NormalizedOffer(
        name=name,
        title=list(dict.fromkeys(title)),
        chunks=list(dict.fromkeys(chunks)),
        text=list(dict.fromkeys(text)),
        compact="".join(text).replace(".", ""),
        brand=brand,
        codes=tuple(dict.fromkeys([*models, *codes])),
        models=tuple(models),
        numbers=frozenset(number for word in name for number in _NUMBER.findall(word)),
        quantities=quantities,
        measurements=measurements,
        colours=COLOURS.intersection(name).union(*(COLOURS.intersection(words) for words in attributes.values())),
        barcode=stated or (mentioned.pop() if len(mentioned) == 1 else None),
        price=0,
        currency=None,
        attributes=attributes,
    )


def _is_code(chunk: str) -> bool:
    return "." not in chunk and bool(_DIGIT.search(chunk)) and len(chunk) >= (5 if chunk.isdecimal() else 3)
