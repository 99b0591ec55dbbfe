"""The matrix that compares products' features."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from elog.market.normalization.cells import is_blank
from elog.market.normalization.quantities import DIMENSIONS
from elog.market.normalization.vocabulary import Vocabulary, phrase, plain
from elog.market.offers import Offer
from elog.market.reports.tables import ReportTable, Value
from elog.market.roles import Roles, role_of_header, roles_of

Features = dict[str, list[str]]
"""Each feature's values. Sources that disagree give several."""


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


def features_table(products: Sequence[tuple[str, Features, Value]]) -> ReportTable:
    """Each product comes with its lowest price. The features that most products have come first."""
    names = [name for name, _ in Counter(name for _, features, _ in products for name in features).most_common()]
    rows = [
        [product, *(" / ".join(features.get(name, ())) or None for name in names), price]
        for product, features, price in products
    ]
    return ReportTable("Features", ["product", *names, "lowest price"], rows)


def _features(offer: Offer, roles: Roles, vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
    for column, cell in offer.values.items():
        if is_blank(cell) or phrase(column) == "id":
            continue
        if (role := roles.get(column)) in ("brand", "model"):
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
