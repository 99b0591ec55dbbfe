"""Undoes a change that left the template in place, so that the wrapper's own rules work on a copy of the page."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from html import escape

from elog.dom.objects import Attribute, SiblingRun, TextSpan, Value, WebObject
from elog.dom.parsing import PARSERS, parse_page
from elog.finding.outline import TEXT, TOP, Outline
from elog.limits import Limits
from elog.page import RawPage
from elog.recovery.renaming import Renaming, renaming

_ORIGIN = "data-elog-origin"
_VOID = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
)
_RAW = frozenset({"script", "style", "xmp", "iframe", "noembed", "noframes"})
_WRAPPERS = frozenset({"div", "span", "section", "article", "main", "font", "b", "strong", "i", "em", "figure"})
_ORNAMENTS = frozenset({"img", "span", "i", "div", "hr"})
_SEAM = "<!---->"
"""Stands where a tag was left out, so that the copy has the same text nodes."""
Kind = tuple[str, frozenset[str]]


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
        if isinstance(item, SiblingRun) and self.page.doc.parent(node(item.node)) == self.page.doc.parent(
            node(item.last)
        ):
            return SiblingRun(node(item.node), self.page.doc, node(item.last))
        return self.page.object(self.origins[self.copy.number.get(item.node, TOP)])


class Restorer:
    """Gives renamed classes, ids and tags their old names, and leaves out new wrappers and ornaments."""

    def __init__(self, samples: Sequence[Outline], data: Collection[str | None], limits: Limits) -> None:
        self._samples, self._data, self._limits = samples, data, limits
        self._nestings = {
            (_kind(s.tag[s.parent[n]], s.attributes[s.parent[n]]), _kind(s.tag[n], s.attributes[n]))
            for s in samples
            for n in range(1, len(s))
        }
        self._empties = {_empty(s, n) for s in samples for n in range(1, len(s))}

    def restore(self, page: Outline) -> Restored | None:
        """None where there is nothing to undo, or no way to."""
        if page.doc.is_xml or not (names := renaming(page, self._samples, self._data)):
            return None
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
        kinds = [_kind(names.tag(node), names.attributes(node)) for node in range(len(page))]
        contents = [_empty(page, node) for node in range(len(page))]
        empties = Counter(contents)
        added, holders = set(), [TOP]
        for node in range(1, len(page)):
            parent = page.parent[node]
            holders.append(holders[parent] if parent in added else parent)
            above, empty = kinds[holders[node]], contents[node]
            if empty and kinds[node][0] in _ORNAMENTS:
                is_added = empties[empty] > 2 and empty not in self._empties and not (names.names and "class" in empty)
            else:
                is_added = (
                    kinds[node][0] in _WRAPPERS
                    and page.hidden[node] == page.hidden[parent]
                    and (above, kinds[node]) not in self._nestings
                    and 2 * sum((above, kinds[c]) in self._nestings for c in page.children[node])
                    > len(page.children[node])
                )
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


def _kind(tag: str, attributes: dict[str, str]) -> Kind:
    return _kind_by_class(tag, attributes.get("class", ""))


@lru_cache(maxsize=4096)
def _kind_by_class(tag: str, classes: str) -> Kind:
    return tag, frozenset(classes.split())


def _empty(page: Outline, node: int) -> tuple[str, ...] | None:
    """All that there is to an element without content."""
    if page.children[node] or page.tag[node] == TEXT:
        return None
    return page.tag[node], *(part for pair in page.attributes[node].items() for part in pair)


def _markup(page: Outline, names: Renaming, added: set[int]) -> Iterator[str]:
    doc, above = page.doc, [("", page.doc.children(page.doc.top))]
    while above:
        end, children = above[-1]
        for child in children:
            if doc.is_element(child):
                node = page.number[child]
                tag, attributes = names.tag(node), names.attributes(node) | {_ORIGIN: str(node)}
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
