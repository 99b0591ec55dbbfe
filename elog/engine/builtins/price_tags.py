"""Finds amounts of money by their text, and says what the words and the markup around each one make it."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from elog.engine.builtins.registry import predicate
from elog.engine.builtins.surroundings import declared_currencies
from elog.engine.builtins.types import read_price
from elog.engine.context import remember
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Element, TextNode, WebObject, lang_of
from elog.engine.dom.pieces import marks_of, pieces_of
from elog.engine.values.amounts import find_amounts
from elog.engine.values.claims import Claim
from elog.engine.values.prices import claims_in
from elog.engine.values.tokens import Passage, Piece, Styling
from elog.text import clean

_LONGEST_LABEL = 100
_MOST_LEVELS = 4
_NUMERAL = re.compile(r"\d+")
_OWN_MARKS = Styling.STRUCK | Styling.REGULAR | Styling.SAVING | Styling.PARTIAL | Styling.NET | Styling.HIDDEN
_ROLES = {"plain": "current", "struck": "old"}


@predicate("pricetag(+T:object, -X:object, -Role)")
def price_tags(text: WebObject) -> Iterator[tuple[WebObject, str]]:
    """X is an amount of money that starts in the text node T, and Role says what it is on its page."""
    if type(text) is not TextNode or len(text.raw) > 20 * _LONGEST_LABEL or not _NUMERAL.search(text.raw):
        return
    holders = _short_holders(text)
    claims = remember(_claims, holders[-1] if holders else text)
    numerals = _NUMERAL.findall(text.raw) if claims else ()
    for claim in claims:
        if claim.amount > 0 and _NUMERAL.findall(claim.token.text)[0] in numerals:
            tag = _smallest_with(claim, text, holders)
            role = "hidden" if claim.token.marks & Styling.HIDDEN else claim.role
            yield from [(tag, _ROLES.get(role, role))] if tag else ()


def _smallest_with(claim: Claim, text: TextNode, holders: list[Element]) -> WebObject | None:
    """An amount's cents or its sign may stand in other elements."""
    amounts = [(one.start, one.end) for one in find_amounts(text.text, lang_of(text))]
    unsigned = None
    for part in (*text.spans(amounts), *holders):
        price = read_price(part)
        if price == (claim.amount, claim.currency):
            return part
        if price and price.amount == claim.amount:
            unsigned = unsigned or part
    return unsigned


def _short_holders(text: TextNode) -> list[Element]:
    holders = []
    for node in islice(text.elements_above(), _MOST_LEVELS):
        if remember(_short_text, text.doc, node) is None:
            break
        holders.append(Element(node, text.doc))
    return holders


def _short_text(doc: Document, node: Node) -> str | None:
    raw = doc.raw_text(node)
    text = clean(raw) if len(raw) < 50 * _LONGEST_LABEL else raw
    return text if len(text) <= _LONGEST_LABEL else None


def _claims(label: Element | TextNode) -> list[Claim]:
    """A number is money by its sign, or where it stands alone in an element that is called a price."""
    doc, lang = label.doc, lang_of(label)
    text = remember(_short_text, doc, label.node) if type(label) is Element else label.text
    if text is None or len(text) > _LONGEST_LABEL:
        return []
    is_signed = any(amount.is_surely_money(lang) for amount in find_amounts(text, lang))
    if not is_signed and not (type(label) is Element and _is_bare_price(label)):
        return []
    pieces = list(pieces_of(label)) if type(label) is Element else [Piece(label.text)]
    read = partial(claims_in, lang=lang, declared=partial(declared_currencies, doc))
    claims = read(Passage(pieces, is_money=True)) or []
    if len(claims) == 1 and type(label) is Element:
        # Around several amounts, a class such as `price--compare` names the state of the box.
        own = marks_of(doc, label.node, doc.name(label.node), label.get("class")) & _OWN_MARKS
        if own:
            claims = read(Passage([piece._replace(marks=piece.marks | own) for piece in pieces], is_money=True)) or []
    return [
        claim
        for claim in claims
        if not is_signed or claim.token.number.is_surely_money(lang) or claim.token.number.has_cents
    ]


def _is_bare_price(label: Element) -> bool:
    nodes = (label.node, *label.doc.elements_below(label.node))
    named = (node for node in nodes if "price" in (label.doc.attribute(node, "class") or "").lower())
    return any(read_price(Element(node, label.doc)) for node in named) and read_price(label) is not None
