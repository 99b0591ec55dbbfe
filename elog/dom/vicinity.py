"""The nodes a few texts away from a landmark, found by a short walk that needs no positions for the whole page."""

from collections.abc import Iterator

from elog.dom.document import Document, Node
from elog.dom.text import clean, is_hidden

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
