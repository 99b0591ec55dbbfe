"""The review of a warehouse's doubtful matches, and of the decisions that were made."""

from typing import TYPE_CHECKING, Any

from elog.errors import UsageError
from elog.frontends.server.api import plain
from elog.frontends.server.market.stores import Store, Stores
from elog.market import Offer
from elog.market.offers import Key, column_with, field_of, roles_by_source

if TYPE_CHECKING:
    from elog.market import Warehouse

_MAX_PAIRS = 200
_DECISIONS = 20


class MatchesApi:
    """An offer is given as its source and its id."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def doubtful(self, store: str) -> dict[str, Any]:
        with self._stores.opened(store) as opened:
            warehouse = _warehouse(opened)
            pairs, total = warehouse.doubtful(_MAX_PAIRS), warehouse.count_doubtful()
            listings = list(warehouse.listings()) if pairs else []
        roles = roles_by_source(offer for _, offer in listings)
        products = {offer.key: product for product, offer in listings}
        members: dict[tuple[str, str], list[Offer]] = {}
        for product, offer in listings:
            members.setdefault((product, offer.source), []).append(offer)

        def aligned(offer: Offer, other: Offer) -> dict[str, Any]:
            """One shop's `Price` and another's `Preis` are both the price. `partners` are the other's rivals."""
            own, name = roles.get(offer.source, {}), column_with("name", roles.get(other.source, {}))
            values = {field_of(column, own) if column in own else column: text for column, text in offer.values.items()}
            beside = members.get((products.get(offer.key, ""), other.source), [])
            partners = [] if other in beside else [one.values.get(name, one.id) for one in beside]
            return {"source": offer.source, "id": offer.id, "values": values, "partners": partners}

        shown = [
            {"left": aligned(pair.left, pair.right), "right": aligned(pair.right, pair.left)}
            | {"names": pair.names, "score": pair.score, "reason": pair.reason}
            for pair in pairs
        ]
        return {"pairs": shown, "total": total}

    def decisions(self, store: str, search: str = "", page: int = 0) -> dict[str, Any]:
        """One page of them, the latest first."""
        with self._stores.opened(store) as opened:
            made = _warehouse(opened).decisions()
        words = search.casefold().split()
        found = [one for one in made if all(word in " ".join(one.names).casefold() for word in words)]
        page = max(0, min(page, (len(found) - 1) // _DECISIONS))
        shown = [
            {
                side: {"source": offer.source, "id": offer.id}
                for side, offer in (("left", one.left), ("right", one.right))
            }
            | {"names": one.names, "same": one.same, "holds": one.holds, "decided_at": plain(one.decided_at)}
            for one in found[page * _DECISIONS :][:_DECISIONS]
        ]
        return {"decisions": shown, "page": page, "start": page * _DECISIONS, "found": len(found), "total": len(made)}

    def decide(self, store: str, left: tuple[str, ...], right: tuple[str, ...], same: bool) -> None:
        with self._stores.opened(store, to_change=True) as opened:
            _warehouse(opened).decide((_key(left), _key(right), same))

    def withdraw(self, store: str, left: tuple[str, ...], right: tuple[str, ...]) -> None:
        with self._stores.opened(store, to_change=True) as opened:
            _warehouse(opened).withdraw((_key(left), _key(right)))


def _warehouse(store: Store) -> "Warehouse":
    if store.warehouse is None:
        raise UsageError("only the offers of a warehouse are matched")
    return store.warehouse


def _key(offer: tuple[str, ...]) -> Key:
    if len(offer) != 2:
        raise UsageError("an offer is given as its source and its id")
    return offer[0], offer[1]
