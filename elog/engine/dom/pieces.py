"""An object's text nodes, with what their markup says about them: struck out, raised, hidden, for screen readers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Element, SiblingRun
from elog.engine.dom.styles import sheet_of
from elog.engine.dom.text import BLOCKS, content_of, is_hidden
from elog.engine.values.tokens import Passage, Piece, Refusal, Styling

_BY_TAG = {
    **dict.fromkeys(("del", "s", "strike"), Styling.STRUCK),
    "sup": Styling.RAISED,
    "small": Styling.SMALL,
    "a": Styling.LINKED,
    "mfrac": Styling.FRACTION,
}
_EDGE = Piece(" ", Styling.BREAK)
_ONLY_SET_TYPE = {**dict.fromkeys(("b", "strong", "font", "mark"), "<b>"), **dict.fromkeys(("i", "em", "u"), "<i>")}
# Of a class name, cut into its words: `priceOld` and `price--old` are "price old".
_BY_CLASS = {
    Styling.STRUCK: r"(price)?(old|was)(price)?|strike\w*|struck|line through|crossed|previous|before|barred?",
    Styling.REGULAR: r"regular|compare|list price|original|msrp|rrp|uvp",
    Styling.SAVING: r"savings|you ?save|(?:save|discount) (badge|amount|value|label|tag)",
    Styling.PARTIAL: r"instal+ments?|per unit|grundpreis",
    Styling.NET: r"excl(uding)? (tax|vat)|ex vat|netto",
    Styling.FRACTION: "s?frac",
    Styling.SMALL: r"cents?|fraction|decimals?",
    Styling.RAISED: r"sup|superscript|footnote",
    Styling.SPOKEN: r"sr only|screen ?reader|visually ?hidden|off ?screen|a11y|assistive|show for sr",
    Styling.HIDDEN: r"hidden|hide|d( \w\w)? none|(mobile|desktop) only|only (mobile|desktop)|visible (xs|sm|md|lg)",
}
_SCREEN = re.compile(r"(?<![a-z])(xs|sm|md|lg|\d?xl|mobile|desktop|phone|tablet|small|medium|large)(?![a-z])")
_BY_STYLE = {Styling.STRUCK: "line-through", Styling.RAISED: r"vertical-align\s*:\s*super"}
# These name a state or a property, and not the element's own part.
_NOT_A_ROLE = re.compile(r"\b(overflow|has|with|no|not|without)\b|^(before|after|hover):")


def pieces_of(item: Element | SiblingRun) -> Iterator[Piece]:
    """The object's own markup does not count: whoever selects a `<del>` wants the old price."""
    doc = item.doc
    nodes = item.members() if isinstance(item, SiblingRun) else content_of(doc, item.node)
    above: list[tuple[Iterator[Node], int, str | None, bool]] = [(iter(nodes), 0, None, False)]
    while above:
        siblings, marks, box, is_block = above[-1]
        for node in siblings:
            if type(node) is doc.text_type:
                yield Piece(node.data, marks, box)
            elif doc.is_element(node) and not is_hidden(doc, node):
                name, classes = doc.name(node), doc.attribute(node, "class")
                is_inner_block = name in BLOCKS or (
                    doc.is_xml and name not in (*_BY_TAG, *_ONLY_SET_TYPE, "sub", "span")
                )
                if is_inner_block:
                    yield _EDGE
                inner_box = classes or (box or _ONLY_SET_TYPE[name] if name in _ONLY_SET_TYPE else "")
                marks_within = marks | marks_of(doc, node, name, classes)
                if name == "mn" and next(doc.sibling_elements(node, backward=True), None) is not None:  # MathML
                    if doc.name(doc.parent(node)) == "mfrac":
                        yield Piece("⁄")
                    marks_within |= Styling.RAISED * (doc.name(doc.parent(node)) == "msup")
                above.append((doc.children(node), marks_within, inner_box, is_inner_block))
                break
        else:
            above.pop()
            if is_block:
                yield _EDGE


def with_raised_text_resolved(element: Element, *, is_money: bool) -> str:
    """Its text without footnote marks, and with raised cents, fractions and powers written out."""
    has_markup = element.doc.only_text(element.node) is None and any(map(str.isdecimal, element.text))
    pieces = list(pieces_of(element)) if has_markup else []
    if any(piece.marks & Styling.RAISED for piece in pieces):
        with suppress(Refusal):
            return Passage(pieces, is_money=is_money, in_table=element.doc.name(element.node) == "td").text
    return element.text


def marks_of(doc: Document, element: Node, name: str, classes: str | None) -> int:
    marks = _BY_TAG.get(name, 0)
    if classes or "-" in name:  # a custom element's name says as much as a class
        marks |= _marks_of_classes(f"{classes or ''} {name if '-' in name else ''}")
    style = doc.attribute(element, "style")
    for mark, pattern in _BY_STYLE.items() if style else ():
        marks |= mark if re.search(pattern, style or "") else 0
    if sheet_of(doc).strikes(doc, element):
        marks |= Styling.STRUCK
    return marks | Styling.UNSPOKEN if doc.attribute(element, "aria-hidden") == "true" else marks


@lru_cache(maxsize=4096)
def _marks_of_classes(classes: str) -> int:
    marks = 0
    for name in classes.split():
        words = " ".join(re.findall(r"[a-z\d]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
        if not (_NOT_A_ROLE.search(words) or _NOT_A_ROLE.search(name)):
            for mark, pattern in _BY_CLASS.items():
                marks |= mark if re.search(rf"\b(?:{pattern})\b", words) else 0
    if marks & Styling.HIDDEN and _SCREEN.search(classes):
        marks ^= Styling.HIDDEN | Styling.RESPONSIVE
    return marks & ~Styling.HIDDEN if marks & Styling.SPOKEN else marks
