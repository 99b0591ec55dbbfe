"""Undoes a change that left the template in place, so that the wrapper's own rules work on a copy of the page."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from html import escape

from rapidfuzz.distance import Indel

from elog.engine.dom.objects import Attribute, SiblingRun, TextSpan, Value, WebObject
from elog.engine.dom.parser import PARSERS, parse_page
from elog.engine.page import RawPage
from elog.induction.recovery.profiles import family
from elog.induction.rules.outline import TEXT, TOP, K, Outline, grouped
from elog.induction.rules.privacy import is_plain_attribute
from elog.limits import Limits

_RUN = 6
"""Shorter runs of equal tokens align by chance."""
_LONGEST = 60_000
"""Alignment takes memory by the product of both lengths."""
_THROUGHOUT = {"class": 0.15, "id": 0.5}
"""The share of elements that must differ. Any two pages differ in a few names, which tell of their content."""
Pair = tuple[Outline, int, int]
"""A sample, an element of it, and the element of the page in the same place."""
_ORIGIN = "data-elog-origin"
_VOID = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
)
_RAW = frozenset({"script", "style", "xmp", "iframe", "noembed", "noframes"})
_WRAPPERS = frozenset({"div", "span", "section", "article", "main", "font", "b", "strong", "i", "em", "figure"})
_ORNAMENTS = frozenset({"img", "span", "i", "div", "hr"})
_SEAM = "<!---->"
"""Marks where a tag was left out, so that the copy has the same text nodes."""
Kind = tuple[str, frozenset[str]]


class Renaming:
    """The names that a site has changed throughout, from what the page has to what the samples had.

    The attributes in `data` hold values, and are left alone.
    """

    def __init__(self, page: Outline, samples: Sequence[Outline], pairs: list[Pair], data: Collection[object]) -> None:
        self.page, self.tags = page, _tags(page, pairs)
        found = {key: _names(page, samples, pairs, key) for key in _THROUGHOUT if key not in data}
        self.names = {key: names for key, names in found.items() if names}
        """By attribute."""
        self.old_tags = list(page.tag)
        known: dict[Hashable, str] = {}
        for node in range(len(page)) if self.tags else ():
            kind = (page.tag_path[node], page.attributes[node].get("class"))
            if kind not in known:
                known[kind] = next(filter(None, map(self.tags.get, _settings(page, node))), page.tag[node])
            self.old_tags[node] = known[kind]

    def attributes(self, node: int) -> dict[str, str]:
        return {
            key: " ".join(self.names[key].get(name, name) for name in value.split()) if key in self.names else value
            for key, value in self.page.attributes[node].items()
        }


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
            tokens.append("#" + page.text(node) if page.text(node) in shared else "#")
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


def _majorities(votes: Iterable[tuple[K, str]]) -> dict[K, str]:
    best = {key: (Counter(own).most_common(1)[0], len(own)) for key, own in grouped(votes).items()}
    return {key: choice for key, ((choice, count), total) in best.items() if 2 * count > total}


@dataclass(frozen=True)
class Restored:
    copy: Outline
    page: Outline
    origins: Sequence[int]
    """For each node of the copy, its number on the page."""

    def original(self, item: WebObject) -> WebObject:
        def node(own: object) -> object:
            return self.page.nodes[self.origins[self.copy.number.get(own, TOP)]]

        if isinstance(item, Value):
            return replace(item, source=self.original(item.source))
        if isinstance(item, TextSpan):
            return item._replace(leaves=tuple(map(node, item.leaves)), doc=self.page.doc)
        if isinstance(item, Attribute):
            return item._replace(node=node(item.node), doc=self.page.doc)
        if isinstance(item, SiblingRun):
            first, last = node(item.node), node(item.last)
            if self.page.doc.parent(first) == self.page.doc.parent(last):
                return SiblingRun(first, self.page.doc, last)
        return self.page.object(self.origins[self.copy.number.get(item.node, TOP)])


class Restorer:
    """Gives renamed classes, ids and tags their old names, and leaves out new wrappers and ornaments."""

    def __init__(self, samples: Sequence[Outline], data: Collection[str | None], limits: Limits) -> None:
        self._samples, self._data, self._limits = samples, data, limits
        self._nestings: set[tuple[Kind, Kind]] = set()
        for sample in samples:
            kinds = [_kind(tag, own.get("class")) for tag, own in zip(sample.tag, sample.attributes, strict=True)]
            self._nestings.update((kinds[sample.parent[node]], kinds[node]) for node in range(1, len(sample)))
        self._empties = {_as_stored(s, n) for s in samples for n in range(1, len(s)) if _empty(s, n)}

    def restore(self, page: Outline) -> Restored | None:
        """None where there is nothing to undo, or no way to."""
        pairs = [] if page.doc.is_xml else [(s, old, new) for s in self._samples for old, new in _aligned(s, page)]
        if not pairs:
            return None  # it is built in another way
        names = Renaming(page, self._samples, pairs, self._data)
        added = self._added(page, names)
        if not (added or names.tags or names.names):
            return None
        markup = "<!DOCTYPE html>" + "".join(_markup(page, names, added))
        limits = replace(self._limits, max_bytes=len(markup))
        copy = Outline(parse_page(RawPage(markup, page.doc.url), PARSERS[0], limits))
        texts, own_texts = (dict.fromkeys(outline.by_tag.get(TEXT, ())) for outline in (page, copy))
        if list(map(page.text, texts)) != list(map(copy.text, own_texts)):
            return None  # the old tags cannot nest in this way
        origins, following = [TOP], iter(texts)
        for node in range(1, len(copy)):
            given = next(following) if node in own_texts else copy.attributes[node].pop(_ORIGIN, None)
            origins.append(origins[copy.parent[node]] if given is None else int(given))
        return Restored(copy, page, origins) if _nests_alike(copy, page, origins, added) else None

    def _added(self, page: Outline, names: Renaming) -> set[int]:
        kinds = [_kind(names.old_tags[node], names.attributes(node).get("class")) for node in range(len(page))]
        contents = [_empty(page, node) for node in range(len(page))]
        empties = Counter(contents)
        added, holders = set(), [TOP]
        for node in range(1, len(page)):
            parent = page.parent[node]
            holders.append(holders[parent] if parent in added else parent)
            above, empty = kinds[holders[node]], contents[node]
            if empty and kinds[node][0] in _ORNAMENTS:
                is_usual = empties[empty] > 2 and not (names.names and "class" in empty)
                is_added = is_usual and _as_stored(page, node) not in self._empties
            elif kinds[node][0] in _WRAPPERS and (above, kinds[node]) not in self._nestings:
                at_home = sum((above, kinds[child]) in self._nestings for child in page.children[node])
                is_added = page.hidden[node] == page.hidden[parent] and 2 * at_home > len(page.children[node])
            else:
                is_added = False
            if is_added:
                added.add(node)
        return added


def _nests_alike(copy: Outline, page: Outline, origins: Sequence[int], added: set[int]) -> bool:
    """An old tag may end early, as `p` does at a block, and let its content out. Old pages do a little of that."""
    strays = 0
    for node in range(1, len(copy)):
        holder = page.parent[origins[node]]
        while holder in added:
            holder = page.parent[holder]
        strays += origins[copy.parent[node]] not in (holder, origins[node])
    return 8 * strays < len(copy)


@lru_cache(maxsize=4096)
def _kind(tag: str, classes: str | None) -> Kind:
    return tag, frozenset((classes or "").split())


def _empty(page: Outline, node: int) -> tuple[str, ...] | None:
    """All that there is to an element without content."""
    if page.children[node] or page.tag[node] == TEXT:
        return None
    return page.tag[node], *(part for pair in page.attributes[node].items() for part in pair)


def _as_stored(page: Outline, node: int) -> tuple[str, ...]:
    """What a sample keeps of an element without content."""
    own = page.attributes[node]
    values = (value if is_plain_attribute(name) else "" for name, value in own.items())
    return page.tag[node], re.split("[?#;]", own.get("src", ""))[0], *own, *values


def _markup(page: Outline, names: Renaming, added: set[int]) -> Iterator[str]:
    doc, above = page.doc, [("", page.doc.children(page.doc.top))]
    while above:
        end, children = above[-1]
        for child in children:
            if doc.is_element(child):
                node = page.number[child]
                tag, attributes = names.old_tags[node], names.attributes(node) | {_ORIGIN: str(node)}
                written = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
                yield _SEAM if node in added else f"<{tag}{written}>"
                above.append((_SEAM if node in added or tag in _VOID else f"</{tag}>", doc.children(child)))
                break
            if type(child) is not doc.text_type:
                yield _SEAM
            else:
                yield child.data if end[2:-1] in _RAW else escape(child.data, quote=False)
        else:
            yield above.pop()[0]
