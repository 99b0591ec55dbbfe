"""The pairs of offers that wait for review."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from elog.market.offers import Pair
from elog.market.warehouse.catalogue import Catalogue
from elog.market.warehouse.rows import delete, find, insert, next_number
from elog.market.warehouse.schema import decisions, doubts

Doubt = Sequence[Any]
"""A row of the table, without its position."""


def pending(catalogue: Catalogue, limit: int | None) -> list[Pair]:
    """The most doubtful first."""
    query = select(doubts).order_by(func.abs(doubts.c.score - 0.5), *doubts.c["left_offer_id", "right_offer_id"])
    rows = catalogue.connection.execute(query.limit(limit)).all()
    offers = {each.number: each.offer for each in catalogue.read(number for row in rows for number in row[1:3])}
    return [Pair(offers[a], offers[b], (name_a, name_b), *verdict) for _, a, b, name_a, name_b, *verdict in rows]


def count(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(doubts)) or 0


def oldest(connection: Connection, limit: int) -> set[int]:
    """The offers of the pairs that were weighed longest ago."""
    query = select(*doubts.c["left_offer_id", "right_offer_id"]).order_by(doubts.c.position).limit(limit)
    return {number for row in connection.execute(query) for number in row}


def concerning(connection: Connection, numbers: Collection[int]) -> list[Any]:
    sides = doubts.c["left_offer_id", "right_offer_id"]
    return sorted({row for side in sides for row in find(connection, select(doubts), side, numbers)})


def remove(connection: Connection, rows: Sequence[Any]) -> None:
    delete(connection, doubts.c.position, (row.position for row in rows))


def add(connection: Connection, rows: Sequence[Doubt]) -> list[Doubt]:
    """But not the pairs that wait already, or are decided. Return the others."""
    numbers = {number for row in rows for number in row[:2]}
    decided = select(*decisions.c["left_offer_id", "right_offer_id"])
    known = set(map(frozenset, find(connection, decided, decisions.c.left_offer_id, numbers)))
    known.update(frozenset(row[1:3]) for row in concerning(connection, numbers))
    new = [row for row in rows if frozenset(row[:2]) not in known]
    insert(connection, doubts, [(at, *row) for at, row in enumerate(new, next_number(connection, doubts.c.position))])
    return new
