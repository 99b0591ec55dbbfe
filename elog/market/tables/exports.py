"""Shop systems' exports in which a row is not simply an offer.

Google Merchant's feeds need nothing here: their sale prices, dates and shipping are roles like any other.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from elog.io.tables.sheets import Row
from elog.market.headers import Roles
from elog.market.vocabulary import phrase

Rewrite = Callable[[Iterable[Row]], Iterator[Row]]
_OPTION = re.compile(r"option ?\d value")
_GERMAN = {
    "typ": "type",
    "artikelnummer": "sku",
    "veroffentlicht": "published",
    "regularer preis": "regular price",
    "kategorien": "categories",
    "marken": "brands",
    "ubergeordnetes produkt": "parent",
}
"""WooCommerce writes its headers in the shop's language."""
_SHARED_BY_VARIANTS = ("title", "body html", "description", "vendor", "product category", "type", "status")


@dataclass(frozen=True, slots=True)
class ShopExport:
    system: str
    left_out: str
    """The rows that are no offers."""
    roles: Roles
    """Of the columns whose headers would mislead."""
    rewrite: Rewrite


def recognise(names: Sequence[str]) -> ShopExport | None:
    places = {_GERMAN.get(phrase(name), phrase(name)): place for place, name in enumerate(names)}
    if {"handle", "url handle"} & places.keys() and "title" in places and {"variant price", "price"} & places.keys():
        return _shopify(names, places)
    if {"type", "name", "regular price"} <= places.keys() and {"published", "parent"} & places.keys():
        return _woocommerce(names, places)
    return None


def _shopify(names: Sequence[str], places: dict[str, int]) -> ShopExport:
    """Only a product's first row has its title. Each further row is a variant, or just another picture."""
    handle, title = places.get("handle", places.get("url handle", 0)), places["title"]
    price, status = places.get("variant price", places.get("price", 0)), places.get("status")
    options = [place for name, place in places.items() if _OPTION.fullmatch(name)]
    shared = [places[name] for name in _SHARED_BY_VARIANTS if name in places]

    def rewrite(rows: Iterable[Row]) -> Iterator[Row]:
        first: list[str] = []
        for line, cells in rows:
            first = cells if not first or cells[handle] != first[handle] else first
            own = [first[place] if place in shared and not cell else cell for place, cell in enumerate(cells)]
            chosen = [cells[place] for place in options if cells[place] not in ("", "Default Title")]
            if chosen:
                own[title], own[handle] = f"{own[title]} - {' / '.join(chosen)}", "/".join([own[handle], *chosen])
            if (cells[price] or chosen) and (status is None or own[status].lower() not in ("draft", "archived")):
                yield line, own

    # Prices for other markets, and Google's fields.
    others = [name for name in names if " / " in name and "mpn" not in name.lower()]
    roles: Roles = dict.fromkeys([*others, *(names[place] for place in options)], "ignored")
    return ShopExport("Shopify", "drafts and pictures", roles | {names[title]: "name"}, rewrite)


def _woocommerce(names: Sequence[str], places: dict[str, int]) -> ShopExport:
    """A variable product's row has no price. Its variations follow, without its categories."""
    kind, published = places["type"], places.get("published")
    keys = [places[name] for name in ("id", "sku") if name in places]
    shared = [places[name] for name in ("categories", "brands") if name in places]

    def rewrite(rows: Iterable[Row]) -> Iterator[Row]:
        parents: dict[str, list[str]] = {}
        for line, cells in rows:
            if cells[kind].partition(",")[0] in ("variable", "grouped"):
                parents |= {cells[place]: cells for place in keys if cells[place]}
                continue
            parent = parents.get(cells[places["parent"]].removeprefix("id:"), cells) if "parent" in places else cells
            if published is None or not {cells[published], parent[published]} & {"0", "-1"}:
                yield (
                    line,
                    [parent[place] if place in shared and not cell else cell for place, cell in enumerate(cells)],
                )

    return ShopExport("WooCommerce", "drafts and the parents of variations", {names[kind]: "ignored"}, rewrite)
