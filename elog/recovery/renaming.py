"""Finds the names that a site has changed throughout, by aligning a page with the samples."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from rapidfuzz.distance import Indel

from elog.finding.outline import TEXT, TOP, Outline
from elog.recovery.looks import family

_RUN = 6
"""Shorter runs of equal tokens align by chance."""
_LONGEST = 60_000
"""Alignment takes memory by the product of both lengths."""
_THROUGHOUT = {"class": 0.15, "id": 0.5}
"""The share of elements that must differ. Any two pages differ in a few names, which tell of their content."""
Pair = tuple[Outline, int, int]
"""A sample, an element of it, and the element of the page in the same place."""
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Renaming:
    """From what the page has to what the samples had."""

    page: Outline
    tags: dict[Hashable, str] = field(default_factory=dict)
    names: dict[str, dict[str, str]] = field(default_factory=dict)
    """By attribute."""

    def tag(self, node: int) -> str:
        return self._old_tags[node]

    @cached_property
    def _old_tags(self) -> list[str]:
        page, known = self.page, dict[Hashable, str]()
        found = list(page.tag)
        for node in range(len(page)) if self.tags else ():
            if (kind := (page.tag_path[node], page.attributes[node].get("class"))) not in known:
                known[kind] = next((self.tags[key] for key in _settings(page, node) if key in self.tags), found[node])
            found[node] = known[kind]
        return found

    def attributes(self, node: int) -> dict[str, str]:
        return {
            key: " ".join(self.names[key].get(name, name) for name in value.split()) if key in self.names else value
            for key, value in self.page.attributes[node].items()
        }


def renaming(page: Outline, samples: Sequence[Outline], data: Collection[str | None]) -> Renaming | None:
    """None for a page that is built in another way. The attributes in `data` hold values, and are left alone."""
    pairs = [(sample, old, new) for sample in samples for old, new in _aligned(sample, page)]
    if not pairs:
        return None
    names = {key: found for key in _THROUGHOUT if key not in data and (found := _names(page, samples, pairs, key))}
    return Renaming(page, _tags(page, pairs), names)


def _aligned(sample: Outline, page: Outline) -> Iterator[tuple[int, int]]:
    shared = set(map(sample.text, sample.texts)) & set(map(page.text, page.texts))
    (old, old_nodes), (new, new_nodes) = _tokens(sample, shared), _tokens(page, shared)
    runs = [run for run in Indel.opcodes(old, new).as_matching_blocks() if run.size >= _RUN]
    if sum(run.size for run in runs) >= 0.3 * min(len(old), len(new)):
        for run in runs:
            both = zip(old_nodes[run.a : run.a + run.size], new_nodes[run.b : run.b + run.size], strict=True)
            yield from (pair for pair in both if pair[0])


def _tokens(page: Outline, shared: set[str]) -> tuple[list[str], list[int]]:
    """Tags by family, and the texts that both pages have. With each, the element that it starts, if any."""
    tokens, starts = [], []
    ends: list[int] = []
    for node in range(1, min(len(page), _LONGEST // 2)):
        while ends and ends[-1] <= node:
            ends.pop()
            tokens.append(">")
            starts.append(TOP)
        if page.tag[node] == TEXT:
            tokens.append("#" + page.text(node) * (page.text(node) in shared))
            starts.append(TOP)
        elif page.tag[node] != "tbody":  # the parser adds it, so rows that became blocks have none
            ends.append(page.end[node])
            tokens.append("<" + family(page.tag[node]).replace("list", "block"))
            starts.append(node)
    return tokens, starts


def _names(page: Outline, samples: Sequence[Outline], pairs: Sequence[Pair], key: str) -> dict[str, str]:
    before, now = _names_on(samples, key), _names_on([page], key)
    both = [
        (sample.attributes[old].get(key, "").split(), page.attributes[new].get(key, "").split())
        for sample, old, new in pairs
        if page.attributes[new].get(key)
    ]
    votes = (
        (name, was)
        for old, new in both
        for name, was in zip(new, old if len(old) == len(new) else new, strict=True)
        if name not in before
    )
    found = {name: was for name, was in _majorities(votes).items() if was != name and was not in now}
    return found if sum(not found.keys().isdisjoint(new) for _, new in both) >= _THROUGHOUT[key] * len(both) else {}


def _names_on(pages: Iterable[Outline], key: str) -> set[str]:
    return {name for page in pages for own in page.attributes for name in own.get(key, "").split()}


def _tags(page: Outline, pairs: Sequence[Pair]) -> dict[Hashable, str]:
    """Only a tag that has gone from nearly all its places comes back."""
    kept = Counter((sample.tag[old], sample.tag[old] == page.tag[new]) for sample, old, new in pairs)
    gone = {tag for tag, _ in kept if kept[tag, False] > 4 * kept[tag, True]}
    votes = (
        (key, sample.tag[old] if sample.tag[old] in gone else page.tag[new])
        for sample, old, new in pairs
        for key in _settings(page, new)
    )
    return _majorities(votes) if gone else {}


def _settings(page: Outline, node: int) -> list[Hashable]:
    """Two old tags may have become one, so an element is known by its surroundings, the most telling first."""
    own = page.tag[node], page.attributes[node].get("class")
    return [(*own, page.tag_path[node]), (*own, page.tag[page.parent[node]]), own, page.tag[node]]


def _majorities(votes: Iterable[tuple[Key, str]]) -> dict[Key, str]:
    counts: defaultdict[Key, Counter[str]] = defaultdict(Counter)
    for key, choice in votes:
        counts[key][choice] += 1
    best = ((key, *own.most_common(1)[0], own.total()) for key, own in counts.items())
    return {key: choice for key, choice, count, total in best if 2 * count > total}
