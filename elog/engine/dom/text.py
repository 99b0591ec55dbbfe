"""What a reader sees."""

import re
from collections.abc import Callable, Iterable, Iterator

from elog.engine.dom.document import Document, Node
from elog.text import INVISIBLE, clean

BLOCKS = frozenset(
    """address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu nav ol optgroup option p
    plaintext pre search section select summary table tbody td text textarea tfoot th thead tr ul xmp""".split()  # noqa: SIM905
)
UNSEEN = frozenset(
    "script style template noscript title desc metadata head iframe noembed noframes datalist rp".split()  # noqa: SIM905
)
# In XML every element parts words, except the inline HTML that feeds embed.
_INLINE_IN_XML = frozenset("a abbr b code em i mark s small span strong sub sup u".split())  # noqa: SIM905
_HIDING_STYLE = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))", re.IGNORECASE)


def clean_all(texts: list[str]) -> list[str]:
    stripped = list(map(str.strip, texts))
    joined = "|".join(stripped)
    if joined.isprintable() and "  " not in joined:  # of all white space, only the plain space is printable
        return stripped
    if joined.isascii() or not INVISIBLE.search(joined):
        return list(map(" ".join, map(str.split, texts)))
    return list(map(clean, texts))


def ink(text: str) -> int:
    """How many characters of a text are seen. Places in a text count these, as collapsing leaves them alone."""
    text = clean(text)
    return len(text) - text.count(" ")


def is_hidden(doc: Document, element: Node) -> bool:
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
    instead: Callable[[Node], str | None] | None = None,
) -> str:
    """The text of sibling nodes. Its text nodes are added to `leaves`; `instead` may give an element another text."""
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
            elif is_element(node) and not is_hidden(doc, node):
                if instead is not None and (other := instead(node)) is not None:
                    parts.append(other)
                    continue
                parts_words = doc.name(node) not in _INLINE_IN_XML if is_xml else node.tag in BLOCKS
                parts.append(edge := " " if parts_words else "")
                above.append((siblings, edge))
                siblings = children(node)
                break
        else:
            if not above:
                return clean("".join(parts))
            siblings, edge = above.pop()
            parts.append(edge)


# The nodes a few texts away from a landmark, found by a short walk that needs no positions for the whole page.


_MAX_STEPS = 300


def vicinity(doc: Document, landmark: Node, onward: bool, least: int, most: int) -> list[Node] | None:
    """Those wholly after it, or wholly before it, with `least` to `most` visible texts between; the nearest first.

    None where the walk gets long, since many long walks would cost more than numbering the page. For turbohtml only.
    """
    found, texts = [], 0
    for steps, (node, is_seen) in enumerate(_walk(doc, landmark, onward)):
        if steps > _MAX_STEPS:
            return None
        if texts >= least:
            found.append(node)
        if is_seen and type(node) is doc.text_type and clean(node.data) and (texts := texts + 1) > most:
            break
    return found


def _walk(doc: Document, start: Node, onward: bool) -> Iterator[tuple[Node, bool]]:
    """Each node before its content, and whether no element above it is hidden."""
    node, above = start, list(start.ancestors)
    # The document node ends the list. All from the outermost hidden element down is unseen.
    unseen = next((n for n in range(len(above) - 1, 0, -1) if is_hidden(doc, above[n - 1])), 0)
    for level, parent in enumerate(above):
        pending = [(node.next_siblings if onward else node.previous_siblings, level >= unseen)]
        while pending:
            siblings, is_seen = pending[-1]
            for sibling in siblings:
                yield sibling, is_seen
                if doc.is_element(sibling) and len(sibling):
                    children = iter(sibling) if onward else reversed(sibling.children)
                    pending.append((children, is_seen and not is_hidden(doc, sibling)))
                    break
            else:
                pending.pop()
        node = parent
