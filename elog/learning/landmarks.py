"""What marks a page as one of the samples' kind."""

from collections.abc import Sequence

from elog.finding.marks import Mark, caption_price, marked, marks_of
from elog.finding.outline import TEXT, Outline
from elog.finding.readings import spread
from elog.finding.spelling import mark_path
from elog.finding.trial import try_body
from elog.learning.tokenizers import Carriers

_COUNT = 6


def landmarks(pages: Sequence[Outline], carriers: Carriers) -> tuple[str, ...]:
    """Names and captions that every sample has, the nearest to the data first: all pages of a site share its menus."""
    held = {(page, text) for nodes in carriers.values() for page, node in nodes for text in page.texts_in(node)}
    costs: dict[Mark, tuple[float, Outline]] = {}
    for page, node in (place for nodes in carriers.values() for place in spread(nodes, 2)):
        found = [
            (level + price.base, mark)
            for level, element in enumerate((node, *page.ancestors(node)[:6]))
            for mark, price in marks_of(page, element)
            if mark.name and price.base + price.doubt < 2.5
        ]
        rank = page.texts_before[node]
        for distance, text in enumerate(page.texts[max(0, rank - 6) : rank][::-1]):
            price = caption_price(page, text)
            if price and price.base < 4 and (page, text) not in held and (len(pages) > 1 or price.doubt < 2):
                found.append((distance + price.base, Mark(TEXT, "text", value=page.text(text))))
        for cost, mark in found:
            costs[mark] = min(costs.get(mark, (cost, page)), (cost, page), key=lambda entry: entry[0])
    shared = [mark for mark in sorted(costs, key=lambda m: (costs[m][0], m)) if all(marked(p, mark) for p in pages)]
    paths = [mark_path(costs[mark][1], mark) for mark in shared[:_COUNT]]
    tops = [page.object(0) for page in pages]
    return tuple(path for path in paths if all(try_body(f"subelem(S, {path}, X)", tops)))
