"""What a reader sees: visible text, and the order of nodes and their distance in visible texts."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from html import unescape
from itertools import compress, count
from weakref import proxy

from elog.engine.dom.document import Document, Node
from elog.engine.dom.styles import sheet_of
from elog.text import INVISIBLE, clean

BLOCKS = frozenset(
    """address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu nav ol optgroup option p
    plaintext pre search section select summary table tbody td text textarea tfoot th thead tr ul xmp""".split()  # noqa: SIM905
)
UNSEEN = frozenset(
    "script style template noscript title desc metadata head iframe noembed noframes datalist rp".split()  # noqa: SIM905
)
# In XML every element separates words, except the inline HTML that feeds embed.
_INLINE_IN_XML = frozenset("a abbr b code em i mark s small span strong sub sup u".split())  # noqa: SIM905
_HIDING_STYLE = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_MAX_STEPS = 300
_LONGEST_ASIDE = 300
_SECTIONS = frozenset({"html", "body", "main", "h1", "h2", "h3", "table"})
SHIFT = 32
"""A point is a node's number in document order, shifted by this, plus an offset within the node."""


def clean_all(texts: list[str]) -> list[str]:
    stripped = list(map(str.strip, texts))
    joined = "|".join(stripped)
    if joined.isprintable() and "  " not in joined:  # of all white space, only the plain space is printable
        return stripped
    if joined.isascii() or not INVISIBLE.search(joined):
        return list(map(" ".join, map(str.split, texts)))
    return list(map(clean, texts))


def unescape_html(text: str) -> str:
    # Only references with their semicolon, so that "&copy=1" in a URL stays.
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text)


def visible_length(text: str) -> int:
    """How many characters of a text are seen. Places in a text count these, as collapsing leaves them alone."""
    text = clean(text)
    return len(text) - text.count(" ")


def is_hidden(doc: Document, element: Node) -> bool:
    """Whether an element's text is left out of the text of those above it."""
    return is_hidden_by_markup(doc, element) or _is_hidden_by_sheet(doc, element)


def is_shown(doc: Document, elements: Iterable[Node]) -> bool:
    """Of an element and those around it, from the inside. Around a container, only markup can hide."""
    is_small = True
    for element in elements:
        is_small = is_small and not _is_container(doc, element, by_parent=False)
        if is_hidden(doc, element) if is_small else is_hidden_by_markup(doc, element):
            return False
    return True


def loses_text_to_sheet(doc: Document, element: Node) -> bool:
    # An icon is no reason to read the sheet.
    return any(doc.raw_text(inner) and _is_hidden_by_sheet(doc, inner) for inner in doc.elements_below(element))


def _is_hidden_by_sheet(doc: Document, element: Node) -> bool:
    sheet = sheet_of(doc)
    if not sheet.suspects:
        return False
    # The text of each of its ancestors asks again.
    known: dict[Node, bool] = doc.cache.setdefault(_is_hidden_by_sheet, {})
    if element not in known:
        known[element] = sheet.hides(doc, element) and not _is_container(doc, element)
    return known[element]


def _is_container(doc: Document, element: Node, *, by_parent: bool = True) -> bool:
    """A page, a tab or a panel: a sheet hides those only until a script or a click shows them."""
    text = "".join(doc.raw_text(element).split())
    if len(text) > _LONGEST_ASIDE:
        return True
    blocks = [inner.tag for inner in doc.elements_below(element) if inner.tag in BLOCKS and inner.tag != "br"]
    if len(blocks) > 1 or not _SECTIONS.isdisjoint([element.tag, *blocks]):
        return True
    if not by_parent:
        return False
    if doc.attribute(element, "role") == "tabpanel":
        return True
    return bool(element.tag in BLOCKS or blocks) and text == "".join(doc.raw_text(doc.parent(element)).split())


def is_hidden_by_markup(doc: Document, element: Node) -> bool:
    """Distances and tokens go by this alone, so that they need no style sheet, and do not shift with one."""
    if doc.is_xml:
        return False
    if element.tag in UNSEEN or doc.attribute(element, "hidden") is not None:
        return True
    style = doc.attribute(element, "style")
    return style is not None and _HIDING_STYLE.search(style) is not None


def content_of(doc: Document, element: Node) -> Iterator[Node]:
    return doc.children(doc.templates.get(element, element))


def visible_text(
    doc: Document,
    nodes: Iterable[Node],
    leaves: list[Node] | None = None,
    hides: Callable[[Document, Node], bool] = is_hidden,
) -> str:
    """The text of sibling nodes. Its text nodes are added to `leaves`."""
    text_type, children, is_element, is_xml = doc.text_type, doc.children, doc.is_element, doc.is_xml
    parts: list[str] = []
    above: list[tuple[Iterator[Node], str]] = []
    siblings = iter(nodes)
    while True:
        for node in siblings:
            if type(node) is text_type:
                parts.append(node.data)
                if leaves is not None:
                    leaves.append(node)
            elif is_element(node) and not hides(doc, node):
                is_block = doc.name(node) not in _INLINE_IN_XML if is_xml else node.tag in BLOCKS
                edge = " " if is_block else ""
                parts.append(edge)
                above.append((siblings, edge))
                siblings = children(node)
                break
        else:
            if not above:
                return clean("".join(parts))
            siblings, edge = above.pop()
            parts.append(edge)


def vicinity(doc: Document, landmark: Node, onward: bool, least: int, most: int) -> list[Node] | None:
    """The nodes wholly after or before a landmark, with `least` to `most` visible texts between; the nearest first.

    A short walk needs no `Positions`. Gives None where the walk gets long, since many long walks would cost more than
    numbering the page. For turbohtml only.
    """
    found, texts = [], 0
    for steps, (node, is_seen) in enumerate(_walk(doc, landmark, onward)):
        if steps > _MAX_STEPS:
            return None
        if texts >= least:
            found.append(node)
        if is_seen and type(node) is doc.text_type and clean(node.data):
            texts += 1
            if texts > most:
                break
    return found


def _walk(doc: Document, start: Node, onward: bool) -> Iterator[tuple[Node, bool]]:
    """Each node before its content, and whether no element above it is hidden."""
    node, above = start, list(start.ancestors)
    # The document node ends the list. All from the outermost hidden element down is unseen.
    unseen = next((n for n in range(len(above) - 1, 0, -1) if is_hidden_by_markup(doc, above[n - 1])), 0)
    for level, parent in enumerate(above):
        pending = [(node.next_siblings if onward else node.previous_siblings, level >= unseen)]
        while pending:
            siblings, is_seen = pending[-1]
            for sibling in siblings:
                yield sibling, is_seen
                if doc.is_element(sibling) and len(sibling):
                    children = iter(sibling) if onward else reversed(sibling.children)
                    pending.append((children, is_seen and not is_hidden_by_markup(doc, sibling)))
                    break
            else:
                pending.pop()
        node = parent


class Positions:
    """Positions in a document, numbered only when a program needs order or distance."""

    def __init__(self, doc: Document) -> None:
        self._doc: Document = proxy(doc)
        self._nodes = doc.all_nodes()
        self._numbers = dict(zip(self._nodes, count()))
        self._ends: dict[Node, int] = {}

    def start(self, node: Node) -> int:
        number = self._numbers.get(node)
        return (self._number_in_template(node) if number is None else number) << SHIFT

    def end(self, node: Node) -> int:
        """The point just past a node and all it holds."""
        if node not in self._numbers:
            return self.start(node) + (1 << SHIFT)
        last_children = []
        while (end := self._ends.get(node)) is None:
            following = self._doc.next_node(node)
            if following is not None:
                end = self._numbers[following]
                break
            last_children.append(node)
            node = self._doc.parent(node)
            if node is None:
                end = len(self._numbers)
                break
        self._ends.update(dict.fromkeys(last_children, end))
        return end << SHIFT

    def texts_ended_by(self, point: int) -> int:
        """How many visible, non-blank text nodes lie wholly before a point."""
        return bisect_left(self._texts, point >> SHIFT)

    def texts_started_by(self, point: int) -> int:
        return bisect_left(self._texts, -(-point >> SHIFT))

    @cached_property
    def texts(self) -> list[Node]:
        """The text nodes that are neither blank nor hidden by markup."""
        doc, shown, position = self._doc, list[Node](), 0
        for element in doc.elements_that_may_hide():
            start = self._numbers[element]
            if start >= position and is_hidden_by_markup(doc, element):
                shown += self._nodes[position:start]
                position = self.end(element) >> SHIFT
        shown += self._nodes[position:]
        text_type = doc.text_type
        filled = [node for node in shown if type(node) is text_type and not node.data.isspace()]
        data = [node.data for node in filled]
        return filled if all(data) and not INVISIBLE.search("".join(data)) else [*compress(filled, map(clean, data))]

    @cached_property
    def _texts(self) -> list[int]:
        return list(map(self._numbers.__getitem__, self.texts))

    def _number_in_template(self, node: Node) -> int:
        """Text in a template, which a rule reaches by selecting the template itself, stands where that does."""
        above = set(self._doc.ancestors(node))
        owners = (owner for owner, content in self._doc.templates.items() if content in above)
        return self._numbers.get(next(owners, None), 0)


def positions_of(doc: Document) -> Positions:
    positions: Positions | None = doc.cache.get(Positions)
    if positions is None:
        positions = doc.cache[Positions] = Positions(doc)
    return positions
