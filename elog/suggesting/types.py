"""The type that a field's texts suggest."""

import re
from collections.abc import Sequence

from elog.values.concepts import CONCEPTS

_TESTS = {concept.name: concept.test for concept in CONCEPTS}
_IDENTIFIER = re.compile(
    r"(?:^|_)(?:id|sku|isbn|gtin|ean|upc|asin|mpn|zip|postal|phone|telephone|fax|code|model|part|no|number(?!_of)|version"
    r"|title|name)\d*(?:_|$)"
)
_MONEY = re.compile(r"price|cost|fee|msrp|preis|prix|precio|prezzo")
_WHOLE = re.compile(r"[-−+]?(?:0|[1-9]\d{0,5}|[1-9]\d{0,2}(?:,\d{3})+)")
_FRACTION = re.compile(r"[-−+]?(?:0|[1-9][\d,]*)[.,]\d+")
_CLOCK = re.compile(r"\d:\d\d")


def is_a(concept: str, text: str, lang: str | None) -> bool:
    return len(text) <= 120 and _TESTS[concept](text, lang)


def type_of(name: str, texts: Sequence[str], lang: str | None) -> str:
    """A name counts too: an article number is no quantity, and a bare number under "Price" is one."""
    texts = list(dict.fromkeys(texts))
    are_numbers = all(_WHOLE.fullmatch(text) or _FRACTION.fullmatch(text) for text in texts)
    if are_numbers and _MONEY.search(name):
        return "price"
    if are_numbers:
        return "text" if _IDENTIFIER.search(name) else "int" if all(map(_WHOLE.fullmatch, texts)) else "number"
    if all(is_a("price", text, lang) for text in texts) and any(map(str.isdigit, "".join(texts))):
        return "price"
    if all(is_a("date", text, lang) for text in texts):
        return "datetime" if any(map(_CLOCK.search, texts)) else "date"
    return "text"
