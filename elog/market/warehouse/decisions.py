"""A person's decisions on pairs of offers. Each is stored with its effects, so that it can be undone."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, select

from elog.errors import UsageError
from elog.market.offers import Key, Offer
from elog.market.warehouse import doubts
from elog.market.warehouse.catalogue import Catalogue, StoredOffer
from elog.market.warehouse.neighbourhood import ProductMatcher
from elog.market.warehouse.rows import find, insert, next_number
from elog.market.warehouse.schema import decisions

_Link = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Decision:
    left: Offer
    right: Offer
    names: tuple[str, str]
    same: bool
    holds: bool
    """False if a later decision has given one of the two another partner."""
    decided_at: datetime | None
    """In UTC. None if that was not noted."""


def list_decisions(catalogue: Catalogue, limit: int | None) -> list[Decision]:
    query = select(decisions).order_by(decisions.c.number.desc(), *decisions.primary_key).limit(limit)
    rows = catalogue.connection.execute(query).all()
    catalogue.read(number for row in rows for number in row[:2])
    found = []
    for row in rows:
        left, right = catalogue.offers[row.left_offer_id], catalogue.offers[row.right_offer_id]
        names, holds = (left.traits.name, right.traits.name), (left.product == right.product) == row.same
        found.append(Decision(left.offer, right.offer, names, row.same, holds, row.decided_at))
    return found


class Decider:
    """A decision's `effects` are the `moves` of offers between products, and the doubts it `settled` or `raised`."""

    def __init__(self, matcher: ProductMatcher) -> None:
        self._matcher, self._catalogue, self._connection = matcher, matcher.catalogue, matcher.catalogue.connection

    def decide(self, given: Sequence[tuple[Key, Key, bool | None]]) -> None:
        latest: dict[frozenset[int], tuple[_Link, bool | None]] = {}
        for link, (*_, same) in zip(self._links([each[:2] for each in given]), given, strict=True):
            latest.pop(frozenset(link), None)
            latest[frozenset(link)] = link, same
        self._undo(self._stored(latest))
        verdicts = {pair: (link, same) for pair, (link, same) in latest.items() if same is not None}
        if not verdicts:
            return
        first, now = next_number(self._connection, decisions.c.number), datetime.now(UTC).replace(tzinfo=None)
        rows = [(*link, same, number, now, None) for number, (link, same) in enumerate(verdicts.values(), first)]
        insert(self._connection, decisions, rows)

        decided = {number for link in verdicts for number in link}
        self._catalogue.moves.clear()
        self._matcher.regroup(decided)
        raised = doubts.add(self._connection, self._matcher.match(self._left_alone()))
        products = [each.product for each in self._catalogue.read(decided)]
        pending: dict[int | None, list[Any]] = {}
        for row in doubts.concerning(self._connection, [each.number for each in self._catalogue.members(products)]):
            for each in self._catalogue.read(row[1:3]):
                pending.setdefault(each.product, []).append(row)
        for link, same in verdicts.values():
            near = {row for each in self._catalogue.read(link) for row in pending.get(each.product, ())}
            settled = [row for row in sorted(near) if self._settles(link, same, row)]
            doubts.remove(self._connection, settled)
            moves = self._moves_for(link)
            products = [product for _, *both in moves for product in both]
            touched = {each.number for each in self._catalogue.members(products)}
            effects = {
                "moves": moves,
                "settled": [list(row[1:]) for row in settled],
                "raised": [row[:2] for row in raised if not touched.isdisjoint(row[:2])],
            }
            self._connection.execute(decisions.update().where(*_of(link)).values(effects=effects))

    def withdraw(self, pairs: Sequence[tuple[Key, Key]]) -> None:
        links = list(map(frozenset, self._links(pairs)))
        rows = self._stored(links)
        known = {frozenset(row[:2]) for row in rows}
        for link, (first, second) in zip(links, pairs, strict=True):
            if link not in known:
                raise UsageError(f"there is no decision on {first[1]!r} of {first[0]} and {second[1]!r} of {second[0]}")
        self._undo(rows)

    def _links(self, pairs: Sequence[tuple[Key, Key]]) -> list[_Link]:
        numbers = self._catalogue.numbers_of([key for pair in pairs for key in pair])
        links = list(zip(numbers[::2], numbers[1::2], strict=True))
        for (first, second), ((source, id), _) in zip(links, pairs, strict=True):
            if first == second:
                raise UsageError(f"the offer {id!r} of {source} is paired with itself")
        return links

    def _stored(self, links: Collection[frozenset[int]]) -> list[Any]:
        """The latest first."""
        wanted = set(links)
        rows = find(self._connection, select(decisions), decisions.c.left_offer_id, (n for link in links for n in link))
        return sorted((row for row in rows if frozenset(row[:2]) in wanted), key=lambda row: -row.number)

    def _left_alone(self) -> set[int]:
        """The offers that have just lost their partners, and may have others."""
        moves = self._catalogue.moves
        touched = self._catalogue.members({*moves.values(), *(self._catalogue.offers[n].product for n in moves)})
        sizes = Counter(each.product for each in touched)
        return {each.number for each in touched if sizes[each.product] == 1}

    def _settles(self, link: _Link, same: bool, doubt: Any) -> bool:
        if {doubt.left_offer_id, doubt.right_offer_id} == set(link):
            return True
        decided = self._catalogue.read(link)
        pair = self._catalogue.read((doubt.left_offer_id, doubt.right_offer_id))
        if {each.product for each in pair} == {each.product for each in decided}:
            return not doubt.reason or not same
        # One of the two now has its partner in the other's source.
        return same and _sources(pair) == _sources(decided) and any(each.number in link for each in pair)

    def _moves_for(self, link: _Link) -> list[tuple[int, int, int | None]]:
        """Of the moves of several decisions, those into and out of this one's products."""
        offers, moves = self._catalogue.offers, self._catalogue.moves
        products = {product for number in link for product in (moves.get(number), offers[number].product)}
        found = ((number, before, offers[number].product) for number, before in moves.items())
        return [move for move in found if move[1] != move[2] and not products.isdisjoint(move[1:])]

    def _undo(self, rows: Iterable[Any]) -> None:
        for row in rows:
            link = row.left_offer_id, row.right_offer_id
            # Undoing a later one may have changed them.
            effects = self._connection.scalar(select(decisions.c.effects).where(*_of(link)))
            self._connection.execute(decisions.delete().where(*_of(link)))
            if effects is None:  # from before effects were noted
                self._matcher.regroup(link, {max(link): None} if row.same else {})
                doubts.add(self._connection, self._matcher.match(set(link)))
            else:
                self._matcher.regroup(link, self._homes(effects["moves"], row.number))
                doubts.add(self._connection, effects["settled"])
                waiting = doubts.concerning(self._connection, [first for first, _ in effects["raised"]])
                doubts.remove(self._connection, [doubt for doubt in waiting if list(doubt[1:3]) in effects["raised"]])

    def _homes(self, moves: Sequence[Sequence[int]], decision: int) -> dict[int, int | None]:
        """Where the moved offers go back to. None where another offer of the source has since taken the place."""
        self._catalogue.read(number for number, *_ in moves)
        offers, moved = self._catalogue.offers, {number for number, *_ in moves}
        homes: dict[int, int | None] = {}
        for number, before, after in moves:
            if offers[number].product == after:
                others = [each for each in self._catalogue.members([before]) if each.number not in moved]
                homes[number] = None if offers[number].offer.source in _sources(others) else before
        self._hand_on({(number, after): before for number, before, after in moves if number not in homes}, decision)
        return homes

    def _hand_on(self, origins: Mapping[tuple[int, int], int], decision: int) -> None:
        """An offer that a later decision has moved on goes back to its first product when that one is undone too."""
        later = select(decisions).where(decisions.c.number > decision)
        for row in self._connection.execute(later).all() if origins else ():
            moves = [
                [number, origins.get((number, before), before), after] for number, before, after in row.effects["moves"]
            ]
            if moves != row.effects["moves"]:
                changed = decisions.update().where(*_of(row[:2]))
                self._connection.execute(changed.values(effects=row.effects | {"moves": moves}))


def _of(link: Sequence[int]) -> tuple[ColumnElement[bool], ...]:
    return decisions.c.left_offer_id == link[0], decisions.c.right_offer_id == link[1]


def _sources(offers: Iterable[StoredOffer]) -> set[str]:
    return {each.offer.source for each in offers}
