"""What a value's place in its page says about how to read it: its markup, its peers and the declared currency."""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import TypeVar

from elog.engine.context import current_context, remember
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import (
    Element,
    JsonValue,
    SiblingRun,
    WebObject,
    text_of,
)
from elog.engine.dom.paths import CssPath, Path, compile_path
from elog.engine.dom.pieces import pieces_of
from elog.engine.values.currencies import codes_for
from elog.engine.values.numerals import find_numbers, shift
from elog.engine.values.tokens import NO_PEERS, Passage, Peers, Piece, Styling
from elog.text import clean

T = TypeVar("T")

_IN_MICRODATA = CssPath('[itemprop="priceCurrency"]')
_CODE_IN_KEY = re.compile(r"(?:(?<![A-Z])[A-Z]{3}|(?i:usd|eur|gbp))$")  # in small letters, `all` and `top` are words
_CURRENCY_KEY = re.compile(r"(?:price_?)?currency(?:_?(?:code|iso))?", re.IGNORECASE)
_CURRENCY_IN_JSON = re.compile(r'"priceCurrency"\s*:\s*"([A-Za-z]{3})"')
_NEEDS_ITS_PLACE = re.compile(r"\A\s*\S{0,4}[(（]|[⁰¹²³⁴-⁹]")
"""Brackets and raised digits read differently in a table."""
_ONE_NUMERAL = re.compile(r"\D*(?<![A-Za-z])(?<![^\W\d][-–])(\d[\d.,]*)(?![A-Za-z])\D*")
_HARMLESS = Styling.BREAK | Styling.LINKED
CELL_VALUE = "data-value"
_CELL_NUMBER = re.compile(r"-?\d{1,320}(?:\.\d{1,340})?")
_MAX_PEERS = 2_000


def text_to_read(value: object, *, is_money: bool) -> str | Passage:
    """A plain text where the markup has nothing to say, which is the fast way."""
    if not isinstance(value, Element | SiblingRun):
        return text_of(value)
    text = value.doc.only_text(value.node) if type(value) is Element else None
    if text is not None and not _NEEDS_ITS_PLACE.search(text):
        return clean(text)
    pieces = list(pieces_of(value))
    is_plain = not any(piece.marks & ~_HARMLESS for piece in pieces)
    if is_plain and _is_one_numeral(value.text, pieces):
        return value.text
    return Passage(pieces, is_money=is_money, in_table=_cell_of(value) is not None)


def cell_value(cell: Element) -> Decimal | None:
    """The number behind a spreadsheet cell's display. A percentage is in percent, as its display is."""
    doc = cell.doc
    number = None if cell.node is doc.top else doc.attribute(cell.node, CELL_VALUE)
    if not number or not _CELL_NUMBER.fullmatch(number) or ":" in cell.text:
        return None
    if not any(doc.attribute(node, "class") == "sheet" for node in islice(cell.elements_above(), 4)):
        return None  # a web page keeps a sort key there
    exact = Decimal(number)
    shown = next(find_numbers(cell.text), None) if "%" in cell.text else None
    # A format may also show a literal percent sign, which scales nothing.
    is_scaled = shown and shown.value is not None and abs(abs(shift(exact, 2)) - abs(shown.value)) < 1
    return shift(exact, 2) if is_scaled else exact


def _is_one_numeral(text: str, pieces: list[Piece]) -> bool:
    """Whether a text's only digits are in one piece, and touch no letter, which an element's edge may part."""
    numeral = _ONE_NUMERAL.fullmatch(text)
    return bool(numeral and not _NEEDS_ITS_PLACE.search(text) and any(numeral[1] in piece.text for piece in pieces))


def _cell_of(value: object) -> Node | None:
    """The table's cell that the value fills."""
    if type(value) is not Element or value.element() is None:
        return None
    cells = (node for node in islice(chain([value.node], value.elements_above()), 4) if value.doc.name(node) == "td")
    cell = next(cells, None)
    return cell if cell is not None and Element(cell, value.doc).text == value.text else None


class PeersOf(Peers):
    """The values of the same field on the same page, or for a value that has none, those of its table's column."""

    def __init__(self, value: object) -> None:
        self._value = value

    def show(self, habit: Callable[[Iterable[str]], T]) -> T:
        field, value = current_context().instances, self._value
        peers = remember(_field_peers, field, value.doc if isinstance(value, WebObject) else None) if field else None
        cell = None if peers else _cell_of(value)
        if cell is not None and isinstance(value, Element):
            table = next((node for node in value.elements_above() if value.doc.name(node) == "table"), None)
            place = sum(1 for _ in value.doc.sibling_elements(cell, backward=True))
            peers = None if table is None else remember(_column_peers, Element(table, value.doc), place)
        return (peers or NO_PEERS).show(habit)


def _field_peers(field: Callable[[], Iterable[object]], doc: Document | None) -> Peers | None:
    own = remember(_by_document, field).get(doc, [])[:_MAX_PEERS]
    return Peers(lambda: map(text_of, own)) if len(own) > 1 else None


def _by_document(field: Callable[[], Iterable[object]]) -> dict[Document | None, list[object]]:
    found: dict[Document | None, list[object]] = {}
    for instance in field():
        found.setdefault(instance.doc if isinstance(instance, WebObject) else None, []).append(instance)
    return found


def _column_peers(table: Element, place: int) -> Peers:
    cells = compile_path(Path, f"(tr | */tr)/*[{place + 1}][self::td]").select(table)
    return Peers(lambda: map(text_of, cells[:_MAX_PEERS]))


def currencies_around(value: object) -> frozenset[str]:
    """In JSON, the one in an amount's own key or else beside it. Otherwise, the page's."""
    if isinstance(value, JsonValue) and isinstance(holder := value.holders().get(value.trail[:-1]), dict):
        in_key = _CODE_IN_KEY.findall(next(islice(holder, value.trail[-1], None), ""))
        beside = (code for key, code in holder.items() if isinstance(code, str) and _CURRENCY_KEY.fullmatch(key))
        for named in (in_key, beside):
            codes = frozenset(code for code in map(str.upper, named) if code in codes_for(code))
            if codes:
                return codes
    return declared_currencies(value.doc if isinstance(value, WebObject) else current_context().document)


def declared_currencies(doc: Document | None) -> frozenset[str]:
    """Those of the page's Open Graph tags, microdata and JSON-LD."""
    if doc is None:
        return frozenset()
    if doc.origin is not None:
        return declared_currencies(doc.host)
    if declared_currencies not in doc.cache:
        named = (code.strip().upper() for code in _declarations(doc))
        doc.cache[declared_currencies] = frozenset(code for code in named if code in codes_for(code))
    found: frozenset[str] = doc.cache[declared_currencies]
    return found


def _declarations(doc: Document) -> Iterator[str]:
    source = doc.parsed_from.content if doc.parsed_from else None
    if (isinstance(source, str) and "urrency" not in source) or (
        isinstance(source, bytes) and doc.encoding in (None, "UTF-8") and b"urrency" not in source
    ):
        return  # most pages declare none, and this costs less than a walk
    # Three searches, as a back end finds a tag's elements far faster than those of a union.
    for meta in doc.elements_below(doc.top, "meta"):
        if (doc.attribute(meta, "property") or "").endswith("price:currency"):
            yield doc.attribute(meta, "content") or ""
    for script in doc.elements_below(doc.top, "script"):
        if "ld+json" in (doc.attribute(script, "type") or ""):
            yield from _CURRENCY_IN_JSON.findall(doc.raw_text(script))
    for holder in _IN_MICRODATA.select(Element(doc.top, doc)):
        yield holder.get("content") or holder.text
