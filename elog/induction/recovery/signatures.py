"""What a node and its surroundings look like, in terms that outlast a change of markup."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from math import log
from typing import NamedTuple

from elog.induction.rules import marks
from elog.induction.rules.marks import HEADINGS
from elog.induction.rules.outline import TEXT, TOP, Outline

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
    """The header of its column in a table, or else the heading that it stands under."""
    is_in_column: bool
    place: float
    """How far through the page's text it is."""


@lru_cache(maxsize=20_000)
def wording(text: str) -> str:
    """Equal for captions that differ only in case, punctuation and numbers."""
    return re.sub(r"\d+", "9", " ".join(re.findall(r"\w+|[$€£|]", text[:80].lower())) or text[:3])


def look_of(page: Outline, node: int) -> Signature:
    if (key := (look_of, node)) not in page.cache:
        first, past = page.texts_before[node], page.texts_before[page.end[node]]
        header = _column_header(page, node)
        page.cache[key] = Signature(
            tuple(page.tag[n] for n in (node, *page.ancestors(node)[:11])),
            tuple(wording(page.text(text)) for text in page.texts[max(0, first - 3) : first][::-1]),
            tuple(wording(page.text(text)) for text in page.texts[past : past + 2]),
            wording(page.text(title)) if (title := header or _headings(page)[node]) else "",
            header is not None,
            page.ink_at(node) / (len(page.ink) or 1),
        )
    look: Signature = page.cache[key]
    return look


def _column_header(page: Outline, node: int) -> int | None:
    cell = next((n for n in (node, *page.ancestors(node)[:4]) if page.tag[n] == "td"), None)
    table = next((n for n in page.ancestors(cell) if page.tag[n] == "table"), None) if cell else None
    if cell is None or table is None:
        return None
    row = page.children[page.parent[cell]]
    top = next(n for n in range(table, cell) if page.tag[n] == "tr" or n == page.parent[cell])
    is_grid = top != page.parent[cell] and len(page.children[top]) == len(row) > 1
    return page.children[top][row.index(cell)] if is_grid else None


def _headings(page: Outline) -> list[int]:
    """For each node, the last heading that ends before it."""
    if _headings not in page.cache:
        page.cache[_headings] = found = [TOP] * len(page)
        shown = sorted(n for tag in HEADINGS for n in page.by_tag.get(tag, ()) if page.ink_size(n))
        for heading in (heading for heading in shown if page.end[heading] < len(page)):
            found[page.end[heading]] = heading
        found[:] = accumulate(found, max)
    headings: list[int] = page.cache[_headings]
    return headings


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


def name_words(page: Outline) -> list[frozenset[str]]:
    """For each node, the words in its names, and its classes whole."""
    if name_words not in page.cache:
        page.cache[name_words] = [
            _words(tuple(value for name, value in own.items() if _is_naming(name))) for own in page.attributes
        ]
    found: list[frozenset[str]] = page.cache[name_words]
    return found


@lru_cache(maxsize=1024)
def _is_naming(attribute: str) -> bool:
    return _NAMING.fullmatch(attribute) is not None


@lru_cache(maxsize=20_000)
def _words(values: tuple[str, ...]) -> frozenset[str]:
    tokens = [
        token for value in values for token in value.split()[:12] if not marks.is_for_looks(token.replace(":", "_"))
    ]
    stable = (marks.stable_part(token) if marks.is_generated(token) else token for token in tokens)
    return frozenset(["." + token for token in tokens]).union(*map(marks.words, filter(None, stable)))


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
