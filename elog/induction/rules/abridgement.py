"""A very long page without most of its repeats. The thousandth record teaches a search nothing that the first did not.

Rules are sought on the abridged copy, and must then be tried on the page itself.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from html import unescape
from itertools import groupby

from elog.engine.dom.backends import TurboDocument
from elog.engine.dom.document import Document, Node
from elog.engine.dom.parser import parse_page
from elog.errors import LimitError
from elog.limits import Limits
from elog.text import squash

_LONG_PAGE = 15_000
"""In elements, as is the next."""
_HEAD = 2000
_MANY_SIBLINGS = 24
_ENDS = 6
_EXAMPLES = 8
_MOST_SHAPES = 60
_NAMES = re.compile(r'<[\w:-]+| class="[^"]*| [\w:-]+(?==")')
_DIGITS = re.compile(r"\d+")


def abridged(doc: Document, texts: Sequence[str] = ()) -> Document:
    """A copy that has the first and last of many siblings, and some with each name and each of `texts`.

    The document itself where that would save little.
    """
    if not (isinstance(doc, TurboDocument) and doc.parsed_from) or abridged in doc.cache:
        return doc
    size = len(doc.top.select("*"))
    if size < _LONG_PAGE:
        return doc
    try:
        copy = parse_page(doc.parsed_from, "turbohtml", Limits())
    except LimitError:  # it was read with raised limits
        return doc
    pending, keys = [copy.root], [squash(text) for text in texts]
    while pending:
        parent = pending.pop()
        siblings = list(copy.child_elements(parent))
        for first, past in _cuts(copy, siblings, keys) if len(siblings) > _MANY_SIBLINGS else ():
            node = first
            while node != past:
                node, following = node.next_sibling, node
                following.extract()
        pending += copy.child_elements(parent)
    copy.cache = {abridged: True}
    return copy if 3 * len(copy.top.select("*")) < 2 * size else doc


def _cuts(doc: Document, siblings: list[Node], keys: Sequence[str]) -> Iterator[tuple[Node, Node]]:
    """Each from a sibling up to a later one among like neighbours, so that records of several siblings stay whole."""
    kinds = [(doc.name(node), _DIGITS.sub("", doc.attribute(node, "class") or "")) for node in siblings]
    spare = list(_are_spare(doc, siblings[:-_ENDS], keys))
    for is_spare, run in groupby(range(len(spare)), spare.__getitem__):
        # The ends of a run may belong to the record of a sibling that stays.
        places = list(run)[_ENDS:-_ENDS] if is_spare else []
        ends = {tuple(kinds[place - 2 : place + 3]): place for place in places}
        resumed = 0
        for place in places:
            end = ends[tuple(kinds[place - 2 : place + 3])]
            if resumed <= place < end:
                yield siblings[place], siblings[end]
                resumed = end


def _are_spare(doc: Document, siblings: list[Node], keys: Sequence[str]) -> Iterator[bool]:
    uses, shapes, size = Counter[str](), set[frozenset[str]](), 0
    for place, node in enumerate(siblings):
        markup = doc.html(node)
        features = set(_NAMES.findall(_DIGITS.sub("", markup)))
        # One that lacks something has no new name, but a new set of them.
        shape = frozenset(features)
        is_novel = shape not in shapes and len(shapes) < _MOST_SHAPES
        if keys:
            content = squash(f"{doc.raw_text(node)}<{unescape(markup)}")
            features.update(key for key in keys if key in content)
        is_known = not is_novel and all(uses[one] >= _EXAMPLES for one in features)
        is_spare = is_known and size > _HEAD and place >= _ENDS
        if not is_spare:
            shapes.add(shape)
            uses.update(features)
            size += markup.count("</")
        yield is_spare
