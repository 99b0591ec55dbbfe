"""Adapts a tokenizer to a wrapper: the names and captions near its data become tokens of their own."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set

from elog.engine.dom.stream import NAME, TEXT, caption, tag_name
from elog.engine.dom.text import BLOCKS
from elog.induction.rules import marks
from elog.induction.rules import marks as names
from elog.induction.rules.generator import try_body
from elog.induction.rules.marks import Mark, caption_price, is_paging_link, marked, marks_of
from elog.induction.rules.outline import TOP, Outline
from elog.induction.rules.readings import spread
from elog.induction.rules.selectors import mark_path
from elog.wrappers.ocer.learned import LearnedField, walk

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


# What marks a page as one of the samples' kind.


_COUNT = 6
_REACH = 60
_FRAME_TAGS = frozenset({"html", "body", "main"})
_MENU_TAGS = frozenset({"nav", "header", "footer", "aside"})
_FRAME_WORDS = marks.words("main content page site app root body layout wrap wrapper container inner outer primary")
_JSON_LD = Mark("script", "equals", "type", "application/ld+json")


def landmarks(pages: Sequence[Outline], carriers: Carriers, fields: Sequence[LearnedField] = ()) -> tuple[str, ...]:
    """Names and captions that every sample has, the nearest to the data first.

    All pages of a site share its menus and the frame around its content, so those count only for want of others.
    """
    held = {(page, text) for nodes in carriers.values() for page, node in nodes for text in page.texts_in(node)}
    costs: dict[Mark, tuple[float, Outline]] = {}
    if any(rule.body.startswith("jsonld") for field in walk(fields) for rule in field.rules):
        costs[_JSON_LD] = 4.0, pages[0]
    for page, node in (place for nodes in carriers.values() for place in spread(nodes, 2)):
        for cost, mark in (*_names_around(page, node), *_captions_before(page, node, held, len(pages))):
            costs[mark] = min(costs.get(mark, (cost, page)), (cost, page), key=lambda entry: entry[0])
    shared = [mark for mark in sorted(costs, key=lambda m: (costs[m][0], m)) if all(marked(p, mark) for p in pages)]
    telling = [mark for mark in shared if not _is_frame(mark)] or shared
    paths = [mark_path(costs[mark][1], mark) for mark in telling[:_COUNT]]
    tops = [page.object(TOP) for page in pages]
    return tuple(path for path in paths if all(try_body(f"subelem(S, {path}, X)", tops)))


def _is_frame(mark: Mark) -> bool:
    words = marks.words(mark.value)
    return mark.tag in _FRAME_TAGS or (mark.tag != TEXT and bool(words) and words <= _FRAME_WORDS)


def _names_around(page: Outline, node: int) -> Iterator[tuple[float, Mark]]:
    """Of the node, its ancestors and what follows it. The higher an ancestor, the likelier that every page has it."""
    chain = [node, *page.ancestors(node)[:6]]
    near = [(float(level), element) for level, element in enumerate(chain)]
    other, stop = node + 1, min(node + _REACH, page.end[chain[:3][-1]])
    while other < stop:
        # Hidden fields carry state, such as that of a pager, which a last page lacks.
        is_state = page.tag[other] == "input" and page.attributes[other].get("type", "").lower() == "hidden"
        if page.tag[other] in _MENU_TAGS or page.hidden[other] or is_state:
            other = page.end[other]
        else:
            near.append((2.5 + (other - node) / _REACH, other))
            other += 1
    for distance, element in near:
        for mark, price in marks_of(page, element):
            if mark.name and price.base + price.doubt < 2.5 and mark.value.lower() not in page.data_words:
                yield distance + price.base, mark


def _captions_before(
    page: Outline, node: int, held: set[tuple[Outline, int]], samples: int
) -> Iterator[tuple[float, Mark]]:
    rank = page.texts_before[node]
    for distance, text in enumerate(page.texts[max(0, rank - 6) : rank][::-1]):
        price = caption_price(page, text)
        is_menu = any(page.tag[n] in _MENU_TAGS and not page.holds(n, node) for n in page.ancestors(text))
        is_data = (page, text) in held
        if (
            price
            and price.base < 4
            and not (is_data or is_menu or page.tag[page.parent[text]] == "title")
            and (samples > 1 or price.doubt < 2)
        ):
            yield distance + price.base, Mark(TEXT, "text", value=page.text(text))
