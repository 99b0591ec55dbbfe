"""What a node and its surroundings look like, in terms that outlast a change of markup.

Unlike `rules.repeats`, which compares nodes of one template, nothing here needs a tag or a class to be the same.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from math import log
from typing import NamedTuple

from elog.induction.rules import marks
from elog.induction.rules.captions import column_header
from elog.induction.rules.outline import HEADINGS, TEXT, TOP, Outline, cached_per_page

_NAMING = re.compile(r"class|id|itemprop|itemtype|property|name|rel|role|data-(?:test|qa|cy|comp|field).*")
_FAMILIES = {
    **dict.fromkeys(HEADINGS, "heading"),
    **dict.fromkeys(("b", "strong", "i", "em", "font", "span", "small", "cite", "u", "label", "time"), "inline"),
    **dict.fromkeys(("div", "section", "article", "main", "header", "td", "th", "dd", "dt", "tr", "p", "li"), "block"),
    **dict.fromkeys(("ul", "ol", "dl", "table", "tbody"), "list"),
}
FADING = 0.72
"""How much less a name says about a node, for each level above it."""


class Signature(NamedTuple):
    tags: tuple[str, ...]
    """Its own, and then its ancestors'."""
    before: tuple[str, ...]
    """The visible texts before it, the nearest first, as `wording` gives them."""
    after: tuple[str, ...]
    heading: str
    """The header of its column in a table, or else the heading above it."""
    is_in_column: bool
    place: float
    """How far through the page's text it is."""


@lru_cache(maxsize=20_000)
def wording(text: str) -> str:
    """Equal for captions that differ only in case, punctuation and numbers."""
    return re.sub(r"\d+", "9", " ".join(re.findall(r"\w+|[$€£|]", text[:80].lower())) or text[:3])


@cached_per_page
def signature_of(page: Outline, node: int) -> Signature:
    first, past = page.texts_before[node], page.texts_before[page.end[node]]
    cell = next((n for n in (node, *page.ancestors(node)[:4]) if page.tag[n] == "td"), None)
    header = column_header(page, cell) if cell and len(page.children[page.parent[cell]]) > 1 else None
    title = header or _headings(page)[node]
    return Signature(
        tuple(page.tag[n] for n in (node, *page.ancestors(node)[:11])),
        tuple(wording(page.text(text)) for text in page.texts[max(0, first - 3) : first][::-1]),
        tuple(wording(page.text(text)) for text in page.texts[past : past + 2]),
        wording(page.text(title)) if title else "",
        header is not None,
        page.text_offset(node) / (len(page.visible_text) or 1),
    )


@cached_per_page
def _headings(page: Outline) -> list[int]:
    """For each node, the last heading that ends before it."""
    found = [TOP] * len(page)
    for heading in page.headings:
        if page.text_size(heading) and page.end[heading] < len(page):
            found[page.end[heading]] = heading
    return list(accumulate(found, max))


def family(tag: str) -> str:
    """Equal for tags that a redesign readily exchanges."""
    return _FAMILIES.get(tag, tag)


def tag_likeness(first: str, second: str) -> float:
    if first == second:
        return 1.0
    return 0.55 if family(first) == family(second) else 0.2 * (TEXT in (first, second))


@lru_cache(maxsize=50_000)
def path_likeness(first: Sequence[str], second: Sequence[str]) -> float:
    """How well two chains of ancestors align, the lower ones counting more. A level more or less costs little."""
    previous = [0.0] * (len(second) + 1)
    for i, tag in enumerate(first):
        row = [0.0]
        for j, other in enumerate(second):
            row.append(max(row[j], previous[j + 1], previous[j] + tag_likeness(tag, other) * 0.88 ** max(i, j)))
        previous = row
    return previous[-1] / sum(0.88**level for level in range(max(len(first), len(second))))


@cached_per_page
def name_words(page: Outline) -> list[frozenset[str]]:
    """For each node, the words in its names, and its classes whole."""
    return [_words(tuple(value for name, value in own.items() if _is_naming(name))) for own in page.attributes]


@lru_cache(maxsize=1024)
def _is_naming(attribute: str) -> bool:
    return _NAMING.fullmatch(attribute) is not None


@lru_cache(maxsize=20_000)
def _words(values: tuple[str, ...]) -> frozenset[str]:
    names = (name for value in values for name in value.split()[:12])
    tokens = [name for name in names if not marks.is_for_looks(name.replace(":", "_"))]
    return frozenset(["." + token for token in tokens]).union(*map(marks.words, map(marks.lasting_name, tokens)))


def word_weights(page: Outline, nodes: Sequence[int]) -> dict[str, float]:
    """The words that most of these nodes have on or above them. One that is also elsewhere on the page says less."""
    words = name_words(page)
    weights: Counter[str] = Counter()
    near = {n for node in nodes for n in (node, *page.ancestors(node)[:6])}
    for node in nodes:
        own: dict[str, float] = {}
        for level, element in reversed(list(enumerate((node, *page.ancestors(node)[:6])))):
            own |= dict.fromkeys(words[element], FADING**level / len(nodes))
        weights.update(own)
    elsewhere = Counter(w for n, own in enumerate(words) if own and n not in near for w in own if w in weights)
    return {word: weight / (1 + log(1 + elsewhere[word] / len(nodes))) for word, weight in weights.items()}


def inherited(page: Outline, weights: Mapping[str, float]) -> list[float]:
    """For each node, the weight of the words on it and, fading, above it."""
    known: dict[frozenset[str], float] = {}
    scores = [0.0] * len(page)
    for node, own in enumerate(name_words(page)):
        if own not in known:
            known[own] = _diminishing(weights[word] for word in own if word in weights)
        scores[node] = known[own] + FADING * scores[page.parent[node]]
    return scores


def _diminishing(weights: Iterable[float]) -> float:
    return sum(weight / 2**rank for rank, weight in enumerate(sorted(weights, reverse=True)))
