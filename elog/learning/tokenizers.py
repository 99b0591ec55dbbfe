"""Adapts a tokenizer to a wrapper: the names and captions near its data become tokens of their own."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set

from elog.dom.symbols import NAME, TEXT, caption, tag_name
from elog.dom.text import BLOCKS
from elog.finding import names
from elog.finding.marks import caption_price, is_paging_link
from elog.finding.outline import Outline
from elog.finding.readings import spread

Carriers = Mapping[str, Sequence[tuple[Outline, int]]]
"""The labelled nodes, by label."""
_ATTRIBUTES = ("id", "itemprop", "property", "name", "rel", "data-testid")


def tokenizers(carriers: Carriers, in_tags: Set[str] = frozenset()) -> list[str]:
    """From one that keeps every tag to one that keeps next to none. Learning picks the one that generalises best."""
    tags = {page.tag[node] for nodes in carriers.values() for page, node in nodes}
    slots = sorted({tag if tag == TEXT else tag_name(tag) for tag in tags})
    holders = {(page, text) for nodes in carriers.values() for page, node in nodes for text in page.texts_in(node)[:1]}
    common: set[str] = set()
    blocks: set[str] = set()
    for label, nodes in carriers.items():
        sample = spread(nodes, 30)
        common |= _link_words(sample) if label in in_tags else set()
        seen = Counter(
            symbol for page, node in sample for symbol in set(_symbols_near(page, node, holders, len(sample)))
        )
        common |= {symbol for symbol, count in seen.items() if count > 0.6 * len(sample)}
        blocks |= {page.tag[n] for page, node in sample for n in (node, *page.ancestors(node)[:5])} & BLOCKS
    base = [*(f"[{tag}]" if tag == TEXT else f"[<{tag}>]" for tag in slots), *sorted(common)]
    starts = [f"<{tag}>" for tag in sorted(blocks - set(slots))]
    ends = [f"</{tag}>" for tag in sorted(blocks | set(slots) - {TEXT})]
    return [" ".join([*base, *more]) for more in ([], starts, [*starts, *ends], ["<*>"], ["<*>", "</*>", TEXT])]


def _link_words(nodes: Sequence[tuple[Outline, int]]) -> set[str]:
    """Where the value is in a tag, the element's own text may be its caption, as `Next` is."""
    texts = {page.text(text) for page, node in nodes for text in page.texts_in(node)[:1]}
    is_fixed = len(texts) == 1 and (len(nodes) > 1 or is_paging_link(*nodes[0]))
    return {caption(text) for text in texts if len(text) <= 50} if is_fixed else set()


def _symbols_near(page: Outline, node: int, holders: set[tuple[Outline, int]], support: int) -> Iterator[str]:
    before = [n for n in range(max(1, node - 4), node) if page.tag[n] != TEXT]
    for element in {node, *page.ancestors(node)[:6], *before, *range(node + 1, min(node + 3, page.end[node]))}:
        tag, attributes = page.tag[element], page.attributes[element]
        marks = [
            (".", name) for name in page.classes(element) if not (names.is_state(name) or names.is_for_looks(name))
        ]
        marks += [
            ("#" if name == "id" else f"@{name}=", attributes[name]) for name in _ATTRIBUTES if name in attributes
        ]
        marks += [("@", name) for name in ("selected", "checked") if name in attributes]
        for sign, value in marks if tag == tag_name(tag) else ():
            if re.fullmatch(NAME, value) and not names.is_generated(value):
                yield f"<{tag}{sign}{value}>"
    first, past = page.texts_before[node], page.texts_before[page.end[node]]
    for text in (*page.texts[max(0, first - 3) : first + (past - first > 1)], *page.texts[past : past + 1]):
        price = caption_price(page, text)
        if price and (support > 1 or price.doubt < 5) and ((page, text) not in holders or text in page.texts_in(node)):
            yield caption(page.text(text))
