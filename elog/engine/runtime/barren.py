"""Finds the barren pages of a run: those that were loaded for data, gave none, and are not simply empty.

A bot check, a soft 404 or a login form answers with HTTP 200, and no rule matches it. So a page without data is
compared with the pages that had some. One that ends a crawl must look like their list with nothing in it. Any other
may lack its data, and is barren only on evidence.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from elog.engine.builtins.embedded import parse_json
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.program import Program
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Computed, Element, JsonValue, WebObject
from elog.engine.dom.paths import Path
from elog.engine.model import fields_of, record_fields
from elog.engine.notices import notice_in
from elog.engine.page import Placeholder, Request
from elog.engine.runtime.documents import Documents
from elog.engine.runtime.evaluation import Database, InstanceRow
from elog.text import clean, clipped

_PASSWORD = Path("//input[@type='password']")
_LINKS = Path(".//a[@href]")
_HEADINGS = Path("//h1[not(.//a or ancestor::a)]")
_STAND_IN = Path(
    "//script[not(contains(@type, 'json'))] | //iframe | //meta[translate(@http-equiv, 'R', 'r')='refresh']"
)
_LISTS = ("ul", "ol", "dl", "table", "tbody")
_WORD = re.compile(r"[^\W\d_]+")
_PAGE_NUMBER = re.compile(r"(?:[^\W\d_]+\W+)?(\d+)(?:\s*(?:/|[^\W\d_]{1,3})\s*\d+)?")
_NOTICE_LENGTH = 400
_FORM_LENGTH = 2000
_MOST_COMPARED = 8
_Step = tuple[str, frozenset[str]]


@dataclass(frozen=True, slots=True)
class BarrenPage:
    request: Request
    message: str
    is_certain: bool
    """Whether the page shows what it is. If not, the rules may be at fault."""


class _Page:
    """A document, with the instances that it gave."""

    def __init__(self, doc: Document) -> None:
        self.doc, self.top = doc, Element(doc.top, doc)
        self.instances: list[WebObject] = []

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
    def asks_for_password(self) -> bool:
        return bool(_PASSWORD.select(self.top))

    @cached_property
    def is_stand_in(self) -> bool:
        """Whether it has hardly more than what would fetch the real page."""
        is_short = len(self.top.text) < _NOTICE_LENGTH and len(_LINKS.select(self.top)) < 3
        return is_short and bool(_STAND_IN.select(self.top))

    @cached_property
    def json(self) -> Any:
        """Its value, if the whole page is JSON."""
        text = self.top.raw.lstrip()
        with suppress(ValueError):
            return parse_json(text) if text.startswith(("{", "[")) else None
        return None

    @cached_property
    def outline(self) -> set[tuple[str, str]]:
        """The kinds of element that it is built of: tag and class names, or the keys of its JSON."""
        if self.json is not None:
            return {("", key) for key in self.json} if isinstance(self.json, dict) else set()
        doc = self.doc
        steps = (_step(doc, element) for element in doc.elements_below(doc.root))
        return {(tag, name) for tag, names in steps for name in names or ("",) if tag not in ("head", "body")}


def barren_pages(
    program: Program, db: Database, shortcuts: dict[str, InstanceRow], documents: Documents
) -> Iterator[BarrenPage]:
    pages = {doc: _Page(doc) for doc in documents.requests}
    roots = {fact[1].doc for fact in db.facts(ROOT) if isinstance(fact[1], WebObject)}
    settled = {doc for name in program.directives.empties for fact in db.facts(name) for doc in _documents_in(fact)}
    settled |= {doc for doc, is_new in documents.links.items() if is_new}
    settled |= {doc for doc in pages if isinstance(doc.page, Placeholder)}
    taken_whole = set[Document]()
    # A list page counts for its records, since a stray field such as a title matches on any page.
    fields = program.model.fields
    records = {field.pattern for _, field in fields_of(record_fields(fields))}
    for pattern in dict.fromkeys(field.pattern for _, field in fields_of(fields)):
        for parent, instance in _instances(pattern, db, shortcuts):
            if _is_whole(instance):
                taken_whole.add(instance.doc)
            elif isinstance(instance, WebObject) and instance.doc in pages:
                if pattern in records or instance.doc not in roots:
                    pages[instance.doc].instances.append(instance)
                    settled.update(_documents_in((parent, instance)))
            elif pattern in records:
                settled.update(_documents_in([parent]))
    if settled >= pages.keys():
        return
    settled |= _leading_on(db, roots)
    for doc, page in pages.items():
        if doc in settled:
            continue
        request = documents.requests[doc]
        others = _comparable(page, pages.values(), roots)
        is_redirected = doc.order > 0 and urlsplit(doc.url or "").path != urlsplit(request.url).path
        is_dead_end = doc not in documents.links
        cause = _evidence(page, others, is_redirected=is_redirected, is_dead_end=is_dead_end)
        is_certain = cause is not None
        if cause is None and is_dead_end and doc not in roots and _is_unlike(page, others):
            cause = "is not built like the pages that have some"
        elif cause is None and is_dead_end and doc.order and doc in roots and doc not in taken_whole:
            is_empty = any(_is_emptied(page, other) for other in others)
            cause = None if is_empty else "no link to follow, and is unlike the pages that have some"
        if cause:
            yield BarrenPage(request, _message(page, request, cause), is_certain)


def _instances(pattern: str, db: Database, shortcuts: dict[str, InstanceRow]) -> Iterator[tuple[Any, Any]]:
    """Each with its parent. A computed value gives way to the objects that it was made from."""
    if pattern in shortcuts:
        yield from ((parent, one) for parent, group in shortcuts[pattern].by_parent().items() for one in group)
        return
    places = db.places(pattern)
    for fact in db.facts(pattern):
        yield from ((fact[0], place) for place in places.get(fact) or fact[-1:])


def _is_whole(value: object) -> bool:
    """A document node, which any page has."""
    return isinstance(value, Element | Computed) and value.node is value.doc.top


def _documents_in(values: Iterable[object]) -> list[Document]:
    return [value.doc for value in values if isinstance(value, WebObject)]


def _leading_on(db: Database, roots: set[Document]) -> set[Document]:
    """The pages that rules tie to a later one, and the linked pages in which they found something, such as a token."""
    found = set[Document]()
    for relation in db.relations.values():
        for fact in relation.facts:
            docs = _documents_in(fact)
            if docs:
                last = max(docs, key=lambda doc: doc.order)
                found.update(doc for doc in docs if doc is not last)
                if not (last in roots or _is_whole(fact[-1])):
                    found.add(last)
    return found


def _comparable(page: _Page, pages: Iterable[_Page], roots: set[Document]) -> list[_Page]:
    """Pages of the same role that gave data, the nearest first. A detail page on another site says nothing."""
    is_root, host = page.doc in roots, urlsplit(page.doc.url or "").netloc
    others = [other for other in pages if other.instances and (other.doc in roots) == is_root]
    others = [other for other in others if is_root or urlsplit(other.doc.url or "").netloc == host]
    return sorted(others, key=lambda other: abs(other.doc.order - page.doc.order))[:_MOST_COMPARED]


def _evidence(page: _Page, others: Sequence[_Page], *, is_redirected: bool, is_dead_end: bool) -> str | None:
    """What the page shows of being another than the one that was asked for."""
    if page.doc.is_xml or page.json is not None:
        return None
    notice = notice_in(page.top.html)
    # An article among the pages of a whole site may be about captchas.
    if notice and (is_dead_end or notice.trouble == "gone" or len(page.top.text) < _FORM_LENGTH):
        return "is a bot check" if notice.trouble == "blocked" else "is an error page"
    is_login = is_redirected or (is_dead_end and len(page.top.text) < _FORM_LENGTH)
    if is_login and page.asks_for_password and not any(other.asks_for_password for other in others):
        return "asks for a password"
    if page.is_stand_in and not any(other.is_stand_in for other in others):
        return "holds little but a script: it is a bot check, or needs --browser"
    return None


def _is_unlike(page: _Page, others: Sequence[_Page]) -> bool:
    known = set[tuple[str, str]]().union(*(other.outline for other in others))
    return bool(others) and len(page.outline & known) < len(page.outline - known)


def _is_emptied(page: _Page, full: _Page) -> bool:
    """Whether the page is the other one without its records."""
    if full.json is not None:
        return page.json is not None and _has_emptied_list(page.json, full.json)
    if page.subject == full.subject and page.title and any(page.headings):
        return True
    first = full.instances[0]
    if isinstance(first, JsonValue):
        return any(_has_emptied_list(value, _json_of(first.source)) for value in _twin_values(page, first))
    return any(_is_vacant(page, node, full, holder) for holder in _holders(full) for node in _twins(page, full, holder))


def _has_emptied_list(value: Any, full: Any) -> bool:
    """Whether it has nothing where the other has a list. An error's answer lacks the key."""
    if isinstance(full, list):
        return bool(full) and value in ([], None)
    if not (isinstance(value, dict) and isinstance(full, dict)) or any(value.get(key) for key in ("error", "errors")):
        return False
    return any(_has_emptied_list(value[key], full[key]) for key in value.keys() & full.keys())


def _json_of(source: WebObject) -> Any:
    while isinstance(source, JsonValue):
        source = source.source
    with suppress(ValueError):
        return parse_json(source.raw)
    return None


def _twin_values(page: _Page, value: JsonValue) -> Iterator[Any]:
    for node in _twins(page, _Page(value.doc), value.node):
        yield _json_of(Element(node, page.doc))


def _holders(full: _Page) -> Iterator[Node]:
    """The element that holds all the records, and the one around it if that is a table."""
    doc = full.doc
    first, last = ([*one.elements_above()] for one in (full.instances[0], full.instances[-1]))
    common = [node for node in first if node in last]
    # With a single record, the nearest element may be the record's own.
    yield from common[: 1 if first != last else 2]
    if common and doc.name(common[0]) == "tbody":
        yield common[1]


def _step(doc: Document, element: Node) -> _Step:
    names = (doc.attribute(element, "class") or "").split()
    return doc.name(element), frozenset(re.sub(r"\d+", "0", name) for name in names)


def _twins(page: _Page, full: _Page, node: Node) -> list[Node]:
    """The page's elements that stand where this one does in the other page."""
    found = [page.doc.top]
    for element in reversed([node, *full.doc.ancestors(node)][:-1]):
        tag, names = _step(full.doc, element)
        below = ((child, _step(page.doc, child)) for parent in found for child in page.doc.child_elements(parent))
        is_frame = tag in ("html", "body")
        found = [one for one, step in below if step[0] == tag and (is_frame or step[1] == names or step[1] & names)]
    return found


def _is_vacant(page: _Page, node: Node, full: _Page, holder: Node) -> bool:
    """Whether the place of the records holds nothing new, or is a list with one remark such as "No results"."""
    doc, place = page.doc, Element(node, page.doc)
    if doc.is_xml:
        return True
    if doc.name(node) in _LISTS:
        return not _LINKS.select(place) and sum(len([*doc.elements_below(node, tag)]) for tag in ("li", "td")) <= 1
    if doc.name(node) in ("html", "body") and not (page.title and page.subject == full.subject):
        return False
    words = set(_WORD.findall(place.text))
    return words <= set(_WORD.findall(Element(holder, full.doc).text))


def _message(page: _Page, request: Request, cause: str) -> str:
    url = request.url if page.doc.order else page.doc.url or "the page"
    title = page.title or page.top.text
    named = f' ("{clipped(title, 60)}")' if title else ""
    joint = ", " if cause.startswith("no ") else ", and "
    return f"{url}{named} gives no data{joint}{cause}; if such a page is empty by right, say so with @empty"
