"""The words of every offer, by which a load finds the few offers that concern it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

from sqlalchemy import Connection, func, select

from elog.market.matcher.identity import Traits
from elog.market.warehouse.rows import delete, find, insert
from elog.market.warehouse.schema import terms

_PART = re.compile(r"\d+|[^\W\d]+")
_MOST_WORDS = 30
_POSTINGS = 1500
"""How many offers an offer's terms may lead to. Its rarest terms are used first."""
_NEAREST = 6
Indexed = tuple[int, Traits]
"""An offer's source and traits."""


def add(connection: Connection, offers: Mapping[int, Indexed]) -> None:
    """An offer's former names stay, since a day that is loaded late may have them."""
    kept = find(connection, select(terms).where(terms.c.term.startswith("=")), terms.c.offer_id, offers)
    delete(connection, terms.c.offer_id, offers)
    rows = {(term, number, source) for number, (source, traits) in offers.items() for term in _terms(traits)}
    insert(connection, terms, sorted(rows.union(map(tuple, kept))))


def namesakes(connection: Connection, source: int, listed: Iterable[Traits]) -> dict[int, set[str]]:
    """The source's offers that have one of these barcodes, or have had one of these names: each with those names."""
    wanted = (term for traits in listed for term in _whole_terms(traits))
    found: dict[int, set[str]] = {}
    for term, number, _ in find(connection, select(terms).filter_by(source_id=source), terms.c.term, wanted):
        found.setdefault(number, set()).update([term[1:]] if term[0] == "=" else [])
    return found


def nearest(connection: Connection, offers: Collection[Traits], total: int) -> set[int]:
    """For each offer, those of each source that share most of its rare words. The warehouse has `total` offers."""
    wanted = [_terms(traits) for traits in offers]
    counting = select(terms.c.term, func.count()).group_by(terms.c.term)
    sizes = dict(find(connection, counting, terms.c.term, (term for each in wanted for term in each)))
    used = [_rarest(each.intersection(sizes), sizes) for each in wanted]
    postings: dict[str, list[tuple[int, int]]] = {}
    for term, number, source in find(connection, select(terms), terms.c.term, (term for each in used for term in each)):
        postings.setdefault(term, []).append((number, source))
    found = set()
    for each in used:
        scores: dict[tuple[int, int], float] = {}
        for term in each:
            weight = math.log(1 + total / sizes[term]) ** 2
            for offer in postings[term]:
                scores[offer] = scores.get(offer, 0) + weight
        taken = Counter[int]()
        for number, source in sorted(scores, key=lambda offer: (-scores[offer], offer)):
            taken[source] += 1
            if taken[source] <= _NEAREST:
                found.add(number)
    return found


def _rarest(wanted: Iterable[str], sizes: Mapping[str, int]) -> list[str]:
    kept, spent = [], 0
    for term in sorted(wanted, key=lambda term: (sizes[term], term)):
        spent += sizes[term]
        if spent <= _POSTINGS:
            kept.append(term)
    return kept


def _whole_terms(traits: Traits) -> list[str]:
    return [f"={traits.words[:200]}", *([f"#{traits.barcode}"] if traits.barcode else [])]


def _terms(traits: Traits) -> set[str]:
    """NA-2820, NA 2820 and NA2820 have the same ones."""
    found = set(_whole_terms(traits))
    for text in (traits.words, traits.model):
        parts = [part[:40] for part in _PART.findall(text)[:_MOST_WORDS]]
        found.update(part for part in parts if len(part) > 1)
        found.update(first + second for first, second in pairwise(parts) if first.isdigit() or second.isdigit())
    return found
