"""What marks a page as one of the samples' kind."""

from collections.abc import Iterator, Sequence

from elog.finding import names
from elog.finding.marks import Mark, caption_price, marked, marks_of
from elog.finding.outline import TEXT, TOP, Outline
from elog.finding.readings import spread
from elog.finding.spelling import mark_path
from elog.finding.trial import try_body
from elog.learning.tokenizers import Carriers
from elog.ocer.learned import LearnedField, walk

_COUNT = 6
_REACH = 60
_FRAME_TAGS = frozenset({"html", "body", "main"})
_MENU_TAGS = frozenset({"nav", "header", "footer", "aside"})
_FRAME_WORDS = names.words("main content page site app root body layout wrap wrapper container inner outer primary")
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
    words = names.words(mark.value)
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
