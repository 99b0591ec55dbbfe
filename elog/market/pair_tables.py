"""Matches, products and decisions as tables."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from elog.engine.values.numbers import parse_bool
from elog.errors import InputError
from elog.io.tables.reader import open_table
from elog.market.cells import with_cents
from elog.market.matcher.identity import may_be_reworded
from elog.market.offers import Key, Offer, Pair, field_of
from elog.market.reports.tables import ReportTable, Value
from elog.market.sightings import sightings_of
from elog.market.vocabulary import name_key, phrase
from elog.wrappers.output.writers import safe_cell

if TYPE_CHECKING:
    from elog.market.matcher.matcher import Matching
    from elog.market.warehouse.decisions import Decision

COLUMNS = ("product", "source", "price", "currency", "date")
_SIDES = ("left", "right")
_NAMED_PAIR = [f"{side}_{part}" for side in _SIDES for part in ("source", "id", "name")]


def pairs_table(matching: "Matching", *, with_sources: bool) -> ReportTable:
    columns = [f"{side}_{part}" for side in _SIDES for part in ("source", "id")[not with_sources :]]
    rows: list[list[Value]] = [
        [*pair.left.key[not with_sources :], *pair.right.key[not with_sources :], _score(pair.score)]
        for pair in matching.pairs
    ]
    return ReportTable("Matches", [*columns, "score"], rows)


def review_table(pairs: Sequence[Pair]) -> ReportTable:
    """With an empty column `match`, for `read_labels` once it is filled in."""
    rows: list[list[Value]] = [[None, *_named(pair), _yes(bool(pair.reason)), _score(pair.score)] for pair in pairs]
    return ReportTable("Doubtful matches", ["match", *_NAMED_PAIR, "matched", "score"], rows)


def decisions_table(decisions: Sequence["Decision"]) -> ReportTable:
    """With an empty column `match` too, for the decisions that are to change."""
    rows: list[list[Value]] = [[None, *_named(each), _yes(each.same), _yes(each.holds)] for each in decisions]
    return ReportTable("Decisions", ["match", *_NAMED_PAIR, "decided", "holds"], rows)


def _named(pair: "Pair | Decision") -> tuple[str, ...]:
    return *pair.left.key, pair.names[0], *pair.right.key, pair.names[1]


def _yes(answer: bool) -> str:
    return "yes" if answer else "no"


def products_table(matching: "Matching") -> ReportTable:
    """A row for each value of each offer."""
    rows: list[list[Value]] = [
        [product.number, product.name, field, value, *key]
        for product in matching.products
        for field, values in product.values.items()
        for value, keys in values.items()
        for key in keys
    ]
    return ReportTable("Products", ["number", "product", "field", "value", "source", "id"], rows)


def prices_table(matching: "Matching", offers: Sequence[Offer], day: date, lang: str | None = None) -> ReportTable:
    """As reports read it. `day` is for offers that have no date."""
    products = {offer.key: product for product in matching.products for offer in product.offers}
    seen = list(sightings_of(offers, lambda offer: products[offer.key].name, day, lang))
    extras = [
        {field_of(key, matching.roles[each.source]): text for key, text in each.values.items()} for each in offers
    ]
    stated = (*COLUMNS, "shipping", "category", "sale price", "sale start", "sale end", "sale dates")
    fields = list(dict.fromkeys(field for extra in extras for field in extra if field not in stated))
    has_shipping = any(each.shipping is not None or each.shipping_terms for each in seen)
    rows: list[list[Value]] = [
        [
            *(each.product, each.source, each.price and with_cents(each.price), each.currency, each.moment.date()),
            *[each.shipping_terms or (each.shipping and with_cents(each.shipping))] * has_shipping,
            *(each.category, offer.id, *map(extra.get, fields)),
        ]
        for each, offer, extra in zip(seen, offers, extras, strict=True)
    ]
    return ReportTable("Prices", [*COLUMNS, *["shipping"] * has_shipping, "category", "id", *fields], rows)


def read_labels(path: str | PathLike[str], known: Mapping[Key, str]) -> Iterator[tuple[Key, Key, bool | None]]:
    """Pairs of the `known` offers, which are given with their names.

    Without a column `match`, each is one. Where it is empty, the row is skipped, and `withdraw` gives None. Where a
    row has names, as those of a review do, they count before the ids, which may have shifted since.
    """
    rows = open_table(Path(path), ("left_id", "right_id"), exact=True)
    sources, verdict_at = list(dict.fromkeys(source for source, _ in known)), rows.find("match")
    places = [(rows.find(f"{side}_source"), rows.position(f"{side}_id")) for side in _SIDES]
    if len(sources) != 2 and any(source_at is None for source_at, _ in places):
        raise InputError(f"{path}: with {len(sources)} sources, it needs the columns 'left_source' and 'right_source'")
    # A CSV file that Elog wrote has a quote before an id that looks like a formula.
    keys = {(source, safe_cell(id)): (source, id) for source, id in known} | {key: key for key in known}
    names_at, named = [rows.find(f"{side}_name") for side in _SIDES], dict[tuple[str, str], list[Key]]()
    for offer, name in known.items() if any(at is not None for at in names_at) else ():
        named.setdefault((offer[0], phrase(name)), []).append(offer)
    shops = {spell(source): source for spell in (name_key, safe_cell, str) for source in sources}
    for line, cells in rows:
        verdict = "yes" if verdict_at is None else cells[verdict_at]
        if not verdict:
            continue
        same = parse_bool(verdict)
        if same is None and verdict.lower() != "withdraw":
            raise InputError(f"{path}:{line}: `match` must be yes, no, withdraw or empty, not {verdict!r}")
        pair = [(sources[n] if at is None else cells[at], cells[id_at]) for n, (at, id_at) in enumerate(places)]
        found = []
        for (spelled, id), name_at in zip(pair, names_at, strict=True):
            source = shops.get(spelled) or shops.get(name_key(spelled), spelled)
            key, name = keys.get((source, id)), "" if name_at is None else cells[name_at]
            namesakes = named.get((source, phrase(name)), []) if name else []
            if key not in namesakes and len(namesakes) == 1:
                key = namesakes[0]
            if key is None:
                raise InputError(f"{path}:{line}: {source} has no offer with the id {id!r}")
            if name and key not in namesakes and (namesakes or not may_be_reworded(id, name, known[key])):
                cause = f"the id {id!r} of {source} is now that of {known[key]!r}, not of {name!r}"
                raise InputError(f"{path}:{line}: {cause}; correct the row, or empty its `match`")
            found.append(key)
        yield found[0], found[1], same


def _score(chance: float) -> Decimal:
    return Decimal(f"{chance:.3f}")
