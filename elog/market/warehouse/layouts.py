"""How each source's tables were read, so that its stored offers and its next tables are read alike."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select

from elog.market.offers import OfferTable
from elog.market.warehouse.rows import delete, insert
from elog.market.warehouse.schema import layouts, sources


def read_layouts(connection: Connection) -> dict[str, OfferTable]:
    """By source."""
    rows = connection.execute(select(sources.c.name, layouts.c.roles, layouts.c.choices).join_from(layouts, sources))
    return {name: OfferTable(roles, choices) for name, roles, choices in rows}


def save_layouts(connection: Connection, ids: Mapping[str, int], tables: Iterable[tuple[str, OfferTable]]) -> None:
    """Older offers may have columns that a newer table lacks, so those keep their roles."""
    known, changed = read_layouts(connection), dict[str, OfferTable]()
    for source, table in tables:
        earlier = changed.get(source) or known.get(source) or OfferTable({})
        changed[source] = OfferTable(table.roles | earlier.roles | table.roles, table.choices or earlier.choices)
    delete(connection, layouts.c.source_id, map(ids.__getitem__, changed))
    insert(connection, layouts, [(ids[source], own.roles, dict(own.choices)) for source, own in changed.items()])
