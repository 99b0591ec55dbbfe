"""Names for fields, from what a page calls them."""

import re
import unicodedata
from collections.abc import Iterable

from elog.finding import names
from elog.finding.outline import TEXT, Outline

_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])")
_SIGNS = {"#": " number ", "%": " percent ", "'": "", "’": ""}
_IDLE = frozenset(
    "a b i js ui el c o u s p div span box block inner outer wrap wrapper container content holder item items info "  # noqa: SIM905
    "product prod result results card list listing views field value label link url cell data main primary secondary "
    "entry post node row col left right top bottom small medium large big bold normal first last btn button style "
    "red green blue black white grey gray dark light nowrap muted font txt body default std".split()
)
_MAX_WORDS = 4


def spelled(text: str) -> str:
    """`Price (incl. VAT):` and `priceInclVat` give `price_incl_vat`. Empty for a text without a letter."""
    text = unicodedata.normalize("NFKC", _HUMP.sub(" ", text)).lower().translate(str.maketrans(_SIGNS))
    words = re.findall(r"[^\W_]+", text)[:_MAX_WORDS]
    return "_".join(words)[:40].rstrip("_") if any(map(str.isalpha, "".join(words))) else ""


def stated_name(page: Outline, nodes: Iterable[int]) -> str:
    """The microdata property that all these nodes have."""
    found = {page.attributes[node].get("itemprop", "").partition(" ")[0] for node in nodes}
    return spelled(found.pop()) if len(found) == 1 else ""


def class_name(page: Outline, nodes: Iterable[int]) -> str:
    """The telling words of a class that all these nodes have: `product-card__price` gives `price`."""
    first, *others = (node if page.tag[node] != TEXT else page.parent[node] for node in nodes)
    for name in page.classes(first):
        if all(name in page.classes(other) for other in others) and not names.is_for_looks(name):
            name = (names.stable_part(name) or "") if names.is_generated(name) else name
            words = spelled(name.rpartition("__")[2].partition("--")[0]).split("_")
            words = [word for word in words if word not in _IDLE and len(word) > 2 and word.isalpha()]
            if words and not names.is_state(name):
                return "_".join(words[-2:])
    return ""


def distinct(wanted: Iterable[str]) -> list[str]:
    """A second `price` becomes `price_2`."""
    given: list[str] = []
    for name in wanted:
        options = (name, *(f"{name}_{number}" for number in range(2, len(given) + 2)))
        given.append(next(option for option in options if option not in given))
    return given
