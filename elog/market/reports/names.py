"""The names under which products are shown, and by which they are found."""

from collections.abc import Iterable
from functools import cached_property

from elog.market.sightings import Prices
from elog.market.vocabulary import name_key, normalize_text


class ProductNames:
    def __init__(self, prices: Prices, own: str | None) -> None:
        self._prices, self._own = prices, own and name_key(own)

    @cached_property
    def shown(self) -> dict[str, str]:
        """Where a product is shown under another name than its stored one: the own shop's, if no other has that."""
        if not self._own or not self._prices.names_products:
            return {}
        wanted, shops = dict[str, str](), dict[str, str]()
        for product, source, name in self._offers:
            shops.setdefault(product, source)
            if name_key(source) == self._own:
                wanted.setdefault(product, name[:200])
        holders: dict[str, str] = {}
        for product in sorted(wanted, key=lambda product: (wanted[product] != product, product)):
            holders.setdefault(wanted[product], product)
        shown = {product: name for name, product in holders.items()}
        for product in sorted(shops.keys() & holders.keys() - shown.keys()):
            name = product
            while name in holders or name in shops:
                name += f" ({shops[product]})"
            shown[product], holders[name] = name, product
        return shown

    def search(self, products: Iterable[str], text: str, *, by_offers: bool = True) -> list[str]:
        """Those that have all its words in their name, or in that of one of their offers."""
        words = normalize_text(text).split()
        if not words:
            return list(products)
        others = self._others if by_offers else {}
        return [
            product
            for product in products
            if any(all(word in name for word in words) for name in (normalize_text(product), *others.get(product, ())))
        ]

    @cached_property
    def _offers(self) -> list[tuple[str, str, str]]:
        return list(self._prices.names())

    @cached_property
    def _others(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for product, _, name in self._offers:
            found.setdefault(self.shown.get(product, product), set()).update(map(normalize_text, (product, name)))
        return found
