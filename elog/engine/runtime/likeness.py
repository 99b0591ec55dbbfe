"""Compares a page that gave no data with pages that did: is it built like them, and is it their list, but empty?"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from elog.engine.builtins.json_text import parse_json
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Element, JsonValue, WebObject
from elog.engine.dom.paths import Path
from elog.engine.dom.text import content_of
from elog.engine.notices import is_error_answer, says_empty
from elog.text import clean

LINKS = Path(".//a[@href]")
_HEADINGS = Path("//h1[not(.//a or ancestor::a)]")
_TEXTS = Path("//body//text()[not(ancestor::script or ancestor::style or ancestor::noscript or ancestor::template)]")
_LISTS = ("ul", "ol", "dl", "table", "tbody")
_WORD = re.compile(r"[^\W\d_]+")
_PAGE_NUMBER = re.compile(r"(?:[^\W\d_]+\W+)?(\d+)(?:\s*(?:/|[^\W\d_]{1,3})\s*\d+)?")
_Step = tuple[str, frozenset[str]]
_Outline = set[tuple[str, str]]


def words_of(*texts: str) -> set[str]:
    return set(_WORD.findall(" ".join(texts).casefold()))


class LoadedPage:
    """A document, with the instances that it gave."""

    def __init__(self, doc: Document) -> None:
        self.doc, self.top = doc, Element(doc.top, doc)
        self.instances: list[WebObject] = []
        self.parsed: set[WebObject] = set()
        """Those of them that stand for what was found in their text, by `parse`."""

    @cached_property
    def title(self) -> str:
        title = next(iter(self.doc.elements_below(self.doc.root, "title")), None)
        return "" if title is None else clean(self.doc.raw_text(title))

    @cached_property
    def headings(self) -> list[str]:
        """Without a logo, which is a link."""
        return [heading.text for heading in _HEADINGS.select(self.top)]

    @cached_property
    def subject(self) -> list[list[str]]:
        """The words of its title and headings, without those that give the page's number."""
        own = re.findall(r"\d+", "".join(urlsplit(self.doc.url or "")[2:4]))
        texts = [self.title, *self.headings]
        return [_WORD.findall(_PAGE_NUMBER.sub(lambda m: "" if m[1] in ("1", *own) else m[0], text)) for text in texts]

    @cached_property
    def texts(self) -> list[str]:
        return [text for text in (node.text for node in _TEXTS.select(self.top)) if text]

    @cached_property
    def has_navigation(self) -> bool:
        return len(LINKS.select(self.top)) >= 3

    @cached_property
    def json(self) -> Any:
        """Its value, if the whole page is JSON. A script's content is not the page's."""
        text = "" if list(self.doc.elements_below(self.doc.top, "script")) else self.top.raw.lstrip()
        with suppress(ValueError):
            return parse_json(text) if text.startswith(("{", "[")) else None
        return None

    @cached_property
    def outline(self) -> _Outline:
        """The kinds of element that it is built of: tag and class names, or the keys of its JSON."""
        if self.json is not None:
            return {("", key) for key in self.json} if isinstance(self.json, dict) else set()
        return _outline(self.doc, self.doc.root)

    def remark(self, others: Sequence["LoadedPage"]) -> str:
        """What it says that the others do not."""
        known = {text for other in others for text in other.texts}
        return " ".join(text for text in self.texts if text not in known)


def is_unlike(page: LoadedPage, others: Sequence[LoadedPage]) -> bool:
    """Whether most of the page is new, and it lacks most of what the others share, such as the site's frame."""
    if not others:
        return False
    known, shared = set.union(*(one.outline for one in others)), set.intersection(*(one.outline for one in others))
    is_new = len(page.outline & known) < len(page.outline - known)
    return is_new and 2 * len(page.outline & shared) <= len(shared)


def has_same_subject(page: LoadedPage, other: LoadedPage) -> bool:
    return bool(page.title) and any(page.headings) and page.subject == other.subject


def has_like_records(page: LoadedPage, full: LoadedPage) -> bool:
    """Whether it has records that are built like the other's. Then the rules have passed over them on purpose."""
    doc, node = full.doc, full.instances[0].node
    if full.json is not None or not doc.is_element(node):
        return False
    parts, twins = _outline(doc, node), _twins(page, full, node)
    alike = [twin for twin in twins if Element(twin, page.doc).text and parts <= _outline(page.doc, twin)]
    return len(alike) >= (1 if _step(doc, node)[1] else 2)


def has_other_records(page: LoadedPage, full: LoadedPage) -> bool:
    """Whether the other's list holds items of a new kind here: placeholders, or records in another layout."""
    doc = page.doc
    if full.json is not None or doc.is_xml or isinstance(full.instances[0], JsonValue):
        return False
    for holder in _holders(full)[:1]:
        known = {_step(full.doc, child) for child in full.doc.child_elements(holder)}
        for node in _twins(page, full, holder) if _step(full.doc, holder)[1] else ():
            new = [step for step in (_step(doc, child) for child in doc.child_elements(node)) if step not in known]
            if len(new) > 1 and len(set(new)) == 1 and new[0][1]:
                return True
    return False


def is_emptied(page: LoadedPage, full: LoadedPage) -> bool:
    """Whether the page is the other one without its records."""
    if full.json is not None:
        return page.json is not None and (_has_emptied_list(page.json, full.json) or _has_emptied_markup(page, full))
    first = full.instances[0]
    if isinstance(first, JsonValue):
        values = (_json_of(Element(node, page.doc)) for node in _twins(page, full, first.node))
        return any(_has_emptied_list(value, _json_of(first.source)) for value in values)
    if first in full.parsed and any(_has_unseen_words(page, twin, first) for twin in _twins(page, full, first.node)):
        return False
    return any(_is_vacant(page, node, full, holder) for holder in _holders(full) for node in _twins(page, full, holder))


def _has_unseen_words(page: LoadedPage, twin: Node, origin: WebObject) -> bool:
    """Whether it holds a text where the other page has the one that was parsed, such as in a comment."""
    doc = page.doc
    if isinstance(origin, Attribute):
        markup = doc.attribute(twin, origin.key) or ""
    else:
        markup = "".join(map(doc.html, content_of(doc, twin)))
    text = _without_tags(markup.replace("<!--", ""))
    return bool(words_of(text)) and not says_empty(text)


def _without_tags(markup: str) -> str:
    return clean(re.sub(r"<[^<>]*>", " ", markup))


def _has_emptied_list(value: Any, full: Any) -> bool:
    """Whether it has nothing where the other has a list. An API may also leave an empty list out."""
    if isinstance(full, list):
        return bool(full) and value in ([], None)
    if not (isinstance(value, dict) and isinstance(full, dict)) or is_error_answer(value):
        return False
    if any(_has_emptied_list(value[key], full[key]) for key in value.keys() & full.keys()):
        return True
    lacks_list = any(isinstance(full[key], list) for key in full.keys() - value.keys())
    return lacks_list and all(key in full and (not isinstance(v, str) or v == full[key]) for key, v in value.items())


def _has_emptied_markup(page: LoadedPage, full: LoadedPage) -> bool:
    """Whether the string in which the other has its records, as markup, is blank here or says that there are none."""
    first = full.instances[0]
    if not isinstance(first, JsonValue) or not isinstance(first.value, str) or "<" not in first.value:
        return False
    own, other = page.json, full.json
    for position in first.trail:
        if not (isinstance(own, dict) and isinstance(other, dict) and position < len(other)):
            return False
        key = list(other)[position]
        own, other = own.get(key), other[key]
    if not isinstance(own, str):
        return own is None and page.outline == full.outline
    text = _without_tags(own)
    return says_empty(text) if text else "<script" not in own


def _json_of(source: WebObject) -> Any:
    while isinstance(source, JsonValue):
        source = source.source
    with suppress(ValueError):
        return parse_json(source.raw)
    return None


def _holders(full: LoadedPage) -> list[Node]:
    """The element that holds all the records, and the one around it if that is a table."""
    first, last = ([*one.elements_above()] for one in (full.instances[0], full.instances[-1]))
    common = [node for node in first if node in last]
    # With a single record, the nearest element may be the record's own.
    return common[: 2 if first == last or (common and full.doc.name(common[0]) == "tbody") else 1]


def _step(doc: Document, element: Node) -> _Step:
    names = (doc.attribute(element, "class") or "").split()
    return doc.name(element), frozenset(re.sub(r"\d+", "0", name) for name in names)


def _outline(doc: Document, top: Node) -> _Outline:
    steps = (_step(doc, element) for element in doc.elements_below(top))
    return {(tag, name) for tag, names in steps for name in names or ("",) if tag not in ("head", "body")}


def _twins(page: LoadedPage, full: LoadedPage, node: Node) -> list[Node]:
    """The page's elements that stand where this one does in the other page."""
    found = [page.doc.top]
    for element in filter(full.doc.is_element, reversed([node, *full.doc.ancestors(node)][:-1])):
        tag, names = _step(full.doc, element)
        below = ((child, _step(page.doc, child)) for parent in found for child in page.doc.child_elements(parent))
        is_frame = tag in ("html", "body")
        found = [one for one, step in below if step[0] == tag and (is_frame or step[1] == names or step[1] & names)]
    return found


def _is_vacant(page: LoadedPage, node: Node, full: LoadedPage, holder: Node) -> bool:
    """Whether the place of the records holds nothing new, or is a list with one remark such as "No results"."""
    doc, place = page.doc, Element(node, page.doc)
    if doc.is_xml:
        return True
    if doc.name(node) in _LISTS:
        return not LINKS.select(place) and sum(len([*doc.elements_below(node, tag)]) for tag in ("li", "td")) <= 1
    if doc.name(node) in ("html", "body") and not (page.title and page.subject == full.subject):
        return False
    return words_of(place.text) <= words_of(Element(holder, full.doc).text)
