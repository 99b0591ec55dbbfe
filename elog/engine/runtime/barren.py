"""Finds the barren pages of a run: those that were loaded for data, gave none of their own, and are not simply empty.

A bot check, a soft 404 or a login form answers with HTTP 200, and no rule matches it. One that ends a crawl must show
that it is an empty list. Any other page may lack its data, and is barren only on evidence.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote_plus, urlsplit
from weakref import WeakSet

from elog.engine.compiler.ir import ROOT, Collect, Lookup, nested
from elog.engine.compiler.program import Program
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Computed, Element, FreeText, JsonValue, WebObject
from elog.engine.dom.paths import Path
from elog.engine.dom.text import positions_of
from elog.engine.model import fields_of, record_fields
from elog.engine.notices import Notice, Trouble, is_complaint, is_error_answer, notice_among, notice_in, says_empty
from elog.engine.page import FIRST, Placeholder, Request
from elog.engine.runtime import likeness
from elog.engine.runtime.documents import Documents
from elog.engine.runtime.evaluation import Database, InstanceRow
from elog.engine.runtime.likeness import LINKS, LoadedPage, words_of
from elog.engine.runtime.moved_lists import ListFinder
from elog.engine.values.urls import resolve_url
from elog.text import clipped

_IN_CONTENT = "[not(ancestor::header or ancestor::nav or ancestor::aside or ancestor::footer)]"
_PASSWORD = Path(f"//input[@type='password']{_IN_CONTENT}")
_CAPTCHA = Path("//*[@data-sitekey]")
_SCRIPTS = Path("//script[not(contains(@type, 'json'))]")
_FORWARDS = Path("//iframe | //meta[translate(@http-equiv, 'R', 'r')='refresh']")
_EMPTY_LISTS = Path(f"(//ul | //ol | //tbody)[not(*)]{_IN_CONTENT}/@id")
_PAGING = re.compile(r"[?&/](?:(?:page|paged|pg|seite|offset|start)[=/_-]?|p=)(\d{1,9})\b", re.IGNORECASE)
_NOTICE_LENGTH = 400
_FORM_LENGTH = 2000
_MOST_COMPARED = 8
_MOST_ROLES = 6
_MOST_IN_DOUBT = 32


class Cause(NamedTuple):
    text: str
    """What a message says after the page's name."""
    is_certain: bool = True
    """Whether the page shows what it is. If not, the rules may be at fault."""
    trouble: Trouble | None = None
    """What the site has sent in place of the page, if it says so itself."""
    is_mismatch: bool = False
    """Whether it has something else in place of the list that the rules read: other JSON, or a script's stand-in."""

    @property
    def is_passing(self) -> bool:
        return self.trouble in ("blocked", "down")


_MAY_BE_EMPTY = "; if such a page is empty by right, say so with @empty"
_MAY_BE_LAST = "; if the list ends there by right, name the page that links to it in @empty"
_TROUBLES: dict[Trouble, str] = {
    "blocked": "a bot check; try later, with a longer --delay or with --browser, or ask the site for access",
    "down": "an error page of a site in trouble; try later",
    "gone": "an error page: the site has no such page",
}
_NOTICES = {trouble: Cause(f"gives no data, and is {text}", trouble=trouble) for trouble, text in _TROUBLES.items()}
_LOGIN = Cause("gives no data, and asks for a password; sign in with `submit`, or give a fresh --cookie")
_SCRIPT = Cause("gives no data, and holds little but a script: it is a bot check, or needs --browser")
_FILLED_LATER = Cause(
    f"gives no data, and has an empty list for a script to fill: it needs --browser{_MAY_BE_EMPTY}", is_mismatch=True
)
_API_ERROR = Cause(f"gives no data, and reports an error{_MAY_BE_EMPTY}")
_COMPLAINT = Cause(f"gives no data, and reports a fault in place of its records{_MAY_BE_EMPTY}")
_ELSEWHERE = Cause(f"gives no data, as it redirects to the home page or a list{_MAY_BE_EMPTY}")
_RESTART = Cause(f"leads back to the home page or an earlier page, so the list may be cut short{_MAY_BE_LAST}")
_OTHER_BUILD = Cause(f"gives no data, and is not built like the pages that have some{_MAY_BE_EMPTY}", False)
_NOT_EMPTY = Cause(f"gives no data, no link to follow, and is unlike the pages that have some{_MAY_BE_EMPTY}", False)


@dataclass(frozen=True, slots=True)
class BarrenPage:
    request: Request
    message: str
    cause: Cause

    @property
    def code(self) -> str:
        return "unavailable" if self.cause.is_passing else "barren"


class _Case(NamedTuple):
    request: Request
    page: LoadedPage
    source: LoadedPage | None
    url: str = ""
    """If the answer was a page that the run already had: where the request ended."""


def as_notice(doc: Document) -> BarrenPage | None:
    """For a page that no rules have read: if it is a bare bot check or outage page, which cannot hold data."""
    page = LoadedPage(doc)
    is_bare = not page.has_navigation and len(page.top.text) < _FORM_LENGTH
    notice = notice_in(page.top.html) if is_bare else None
    return _barren(page, FIRST, _NOTICES[notice.trouble]) if notice and notice.trouble != "gone" else None


def _barren(page: LoadedPage, request: Request, cause: Cause) -> BarrenPage:
    url = (page.doc.url or "the page") if request == FIRST else request.url
    title = page.title or page.top.text
    named = f' ("{clipped(title, 60)}")' if title else ""
    return BarrenPage(request, f"{url}{named} {cause.text}", cause)


class Audit:
    """What each page of a run gave, and the verdicts that follow from it.

    It is shown a crawl whole or in parts. Of earlier parts it keeps the pages in doubt, and a few to compare them with.
    """

    def __init__(self, program: Program, documents: Documents) -> None:
        self._program, self._documents, self._links = program, documents, documents.links
        self._pages: dict[Request, LoadedPage] = {}
        self._roots: dict[int, int] = {}
        """The number of instances of each root, by its order."""
        self._excused, self._taken_whole = WeakSet[Document](), WeakSet[Document]()
        self._useful = WeakSet[Document]()
        """The pages that led to data or to other pages."""
        self._full_by_role: dict[object, list[LoadedPage]] = {}
        self._last_full = -1
        self._met = set[int]()
        """The orders of the pages so far."""
        self._cases: list[_Case] = []
        self._found: dict[Request, BarrenPage] = {}

    def add(self, db: Database, shortcuts: dict[str, InstanceRow], docs: Iterable[Document]) -> None:
        """Takes in the pages that are new in a part, and what its facts say of any page."""
        fresh = {doc: LoadedPage(doc) for doc in docs}
        roots = {fact[1].doc.host for fact in db.facts(ROOT) if isinstance(fact[1], WebObject)}
        empties = (fact for name in self._program.directives.empties for fact in db.facts(name))
        self._excused.update(
            [*(doc for fact in empties for doc in _documents_in(fact)), *filter(_is_no_web_page, fresh)]
        )
        self._collect(db, shortcuts, fresh, roots)
        for doc, page in fresh.items():
            request = self._documents.request_for(doc)
            self._pages[request] = page
            self._cases.append(_Case(request, page, self._source(request)))
            if doc in roots:
                self._roots[doc.order] = len(page.instances)
            if doc in roots and doc.order in self._met:  # a record's link has led to this list before its turn
                self._cases.append(_Case(request, page, self._source(request) or self._pages[FIRST], doc.url or ""))
            self._met.add(doc.order)
            if page.instances:
                others = self._full_by_role.pop(self._role(doc), [])
                others.append(page)
                self._full_by_role[self._role(doc)], self._last_full = others, max(self._last_full, doc.order)
        if any(not (page.instances or self._is_useful(doc)) for doc, page in fresh.items()):
            self._useful |= _leading_on(db, roots)
        for request, url, doc in self._documents.take_repeats():
            self._cases.append(_Case(request, LoadedPage(doc), self._source(request), url))

    def verdicts_so_far(self) -> dict[Request, BarrenPage]:
        """With those of the pages in doubt, as far as the pages before them tell."""
        doubts = (case for case in self._cases if case.url or not case.page.instances)
        return {case.request: verdict for case in doubts if (verdict := self._verdict(case))} | self._found

    def settle(self, ahead: Container[Document | None], referrers: Container[Document | None]) -> None:
        """Lets go of the pages that are no longer needed. Those `ahead` may still give data."""
        doubts = []
        for case in self._cases:
            doc = case.page.doc
            if doc in ahead or case.url or not (case.page.instances or self._is_useful(doc) or doc in self._excused):
                doubts.append(case)
            else:
                self._judge(case)
        # The longer a page waits, the more there are to compare it with.
        self._cases = [case for case in doubts[:-_MOST_IN_DOUBT] if case.page.doc in ahead] + doubts[-_MOST_IN_DOUBT:]
        for case in doubts[:-_MOST_IN_DOUBT]:
            if case.page.doc not in ahead:
                self._judge(case)
        roles = list(self._full_by_role.items())[-_MOST_ROLES:]
        self._full_by_role = {role: pages[-_MOST_COMPARED:] for role, pages in roles}
        self._pages = {
            request: page
            for request, page in self._pages.items()
            if request is FIRST or page.doc in ahead or page.doc in referrers
        }

    def finish(self) -> list[BarrenPage]:
        for case in sorted(self._cases, key=lambda case: bool(case.url)):
            self._judge(case)
        self._cases = []
        return list(self._found.values())

    def _judge(self, case: _Case) -> None:
        verdict = self._verdict(case)
        if verdict:
            self._found.setdefault(case.request, verdict)

    def _verdict(self, case: _Case) -> BarrenPage | None:
        request, page = case.request, case.page
        if request.source and case.source:
            self._pages.setdefault(request.source, case.source)
        cause = self._cause_of_repeat(request, case.url, page) if case.url else self._cause_of(page, request)
        return _barren(page, request, cause) if cause else None

    def _is_useful(self, doc: Document) -> bool:
        return doc in self._useful or self._links.get(doc, False)

    def _collect(
        self, db: Database, shortcuts: dict[str, InstanceRow], pages: dict[Document, LoadedPage], roots: set[Document]
    ) -> None:
        # A list page counts for its records, since a stray field such as a title matches on any page.
        fields, useful = self._program.model.fields, set[Document]()
        records = {field.pattern for _, field in fields_of(record_fields(fields))}
        records |= _totalled(self._program, [field.pattern for field in record_fields(fields)])
        for pattern in dict.fromkeys([*(field.pattern for _, field in fields_of(fields)), *sorted(records)]):
            for parent, found in _instances(pattern, db, shortcuts):
                instance = _in_page(found, parent)
                if _is_whole(instance):
                    self._taken_whole.add(instance.doc)
                    continue
                doc = instance.doc if isinstance(instance, WebObject) else None
                if pattern in records or (doc and doc not in roots):
                    useful.update(_documents_in([parent]))
                    if doc and doc in pages:
                        pages[doc].instances.append(instance)
                        if instance is not found:
                            pages[doc].parsed.add(instance)
        self._useful |= useful

    def _cause_of(self, page: LoadedPage, request: Request) -> Cause | None:
        if page.doc in self._excused:
            return None
        if page.instances:
            return self._cause_despite_data(page, request)
        if self._is_useful(page.doc):
            return None
        others = self._comparable(page.doc)
        is_dead_end = page.doc not in self._links
        notice = self._notice(page, request)
        # An article among the pages of a whole site may be about captchas.
        if notice and (is_dead_end or notice.trouble == "gone" or _is_shorter(page, _FORM_LENGTH)):
            return _NOTICES[notice.trouble]
        if is_error_answer(page.json):
            return _API_ERROR
        if self._is_step(page, request, others):
            return None
        cause = self._moved_list(page) or self._evidence(page, request, others)
        if cause or not is_dead_end or request == FIRST:
            return cause
        if page.doc.order not in self._roots:
            if others and _is_sent_home(request, page.doc.url):
                return _ELSEWHERE
            return _OTHER_BUILD if likeness.is_unlike(page, others) else None
        return None if page.doc in self._taken_whole else self._cause_of_end(page, request, others)

    def _cause_of_repeat(self, request: Request, url: str, earlier: LoadedPage) -> Cause | None:
        """For a request that was answered, at `url`, with a page that the run already had."""
        source = self._source(request)
        if source is None or source.doc in self._excused or earlier.doc.order not in self._roots:
            return None
        if not _is_sequel(request, source):
            if request.form or not _is_redirected(request, url):
                return None
            details = (self._documents.request_for(page.doc).url for page in self._full_by_role.get(_kind(request), ()))
            return _ELSEWHERE if _folder(request.url) in map(_folder, details) else None
        if (
            _paging(earlier.doc.url or "") == _paging(request.url)
            or len(source.instances) < self._roots[earlier.doc.order]
        ):
            return None  # the page itself, or the link of a last page, which is shorter than the others
        if earlier.doc is source.doc:  # many sites answer a number past the last with the last page
            return _RESTART if url != request.url and _paging(url)[1] <= 1 else None
        return _RESTART if _paging(earlier.doc.url or "")[1] < _paging(source.doc.url or "")[1] else None

    def _cause_despite_data(self, page: LoadedPage, request: Request) -> Cause | None:
        """An error page has a heading, and it or the home page may recommend products."""
        source = self._source(request)
        if source and page.doc.order in self._roots and _is_sequel(request, source):
            if _is_sent_home(request, page.doc.url):
                return _RESTART
            notice = notice_among([page.title, *page.headings])
            if notice and not notice_among([source.title, *source.headings]):
                return _NOTICES[notice.trouble]
        if len(page.instances) > 2 or page.parsed:
            return None
        if not all(one.text in (page.title, *page.headings) for one in page.instances):
            return None
        notice = self._notice(page, request)
        return _NOTICES[notice.trouble] if notice and (notice.trouble == "gone" or not page.has_navigation) else None

    @cached_property
    def _lists(self) -> ListFinder:
        return ListFinder(self._program)

    def _moved_list(self, page: LoadedPage) -> Cause | None:
        if page.json is None:
            return None
        is_root = page.doc.order in self._roots
        sign = self._lists.mismatch(page.json, is_root=is_root, has_peers=self._last_full >= 0)
        return Cause(f"gives no data: {sign}{_MAY_BE_EMPTY}", is_certain=False, is_mismatch=True) if sign else None

    def _notice(self, page: LoadedPage, request: Request) -> Notice | None:
        if page.doc.is_xml or page.json is not None:
            return None
        notice = notice_in(page.top.html)
        if notice is None and not page.has_navigation and _is_shorter(page, _NOTICE_LENGTH):
            notice = notice_among([page.top.text])
        if notice and notice.words and page.has_navigation:
            # The words of a search or of a product's name come back in its heading.
            url = (page.doc.url or "") if request == FIRST else request.url
            asked = re.findall(
                r"[^\W_]+", f"{unquote_plus(_paging(url)[0].partition('/')[2])} {self._caption(request)}".casefold()
            )
            if set(re.findall(r"[^\W_]+", notice.words.casefold())) <= set(asked):
                return None
        return notice

    def _evidence(self, page: LoadedPage, request: Request, others: Sequence[LoadedPage]) -> Cause | None:
        """What the page's build shows of being another than the one that was asked for."""
        if page.doc.is_xml or page.json is not None:
            return None
        if _is_alone_with(_PASSWORD, page, others):
            is_form = page.doc not in self._links and _is_shorter(page, _FORM_LENGTH)
            if (is_form or _is_redirected(request, page.doc.url)) and not says_empty(page.top.text):
                return _LOGIN
        if _is_stand_in(page) and not any(map(_is_stand_in, others)):
            return _SCRIPT
        return _FILLED_LATER if not others and _awaits_script(page) else None

    def _cause_of_end(self, page: LoadedPage, request: Request, others: Sequence[LoadedPage]) -> Cause | None:
        """For a root with neither records nor a link: None if it shows that it is an empty list."""
        if page.doc.is_xml or page.json is not None:
            return None if not others or any(likeness.is_emptied(page, one) for one in others) else _NOT_EMPTY
        source = self._source(request) or self._pages[FIRST]
        known, is_redirected = [*others, source], _is_redirected(request, page.doc.url)
        remark = page.remark(known)
        if any(likeness.has_like_records(page, other) for other in others):
            return None
        if says_empty(remark) and not _is_sent_home(request, page.doc.url):
            return None
        if _is_alone_with(_CAPTCHA, page, known):
            return _NOTICES["blocked"]
        if len(remark) < _NOTICE_LENGTH and is_complaint(remark):
            return _COMPLAINT
        if any(likeness.has_other_records(page, other) for other in others):
            return _NOT_EMPTY
        if any(likeness.is_emptied(page, other) for other in others):
            return None
        if any(likeness.has_same_subject(page, one) for one in known if one.instances or _is_sequel(request, one)):
            return None
        if likeness.is_unlike(page, known) or _is_sequel(request, source):
            return _NOT_EMPTY
        # A category is named as its link is, and a form's result may be called anything.
        asked = words_of(self._caption(request), unquote_plus(request.url)) - words_of(source.doc.url or "", "page")
        named = words_of(*page.headings) | (words_of(page.title) - words_of(source.title))
        is_named = any(len(word) > 2 or not word.isascii() for word in asked & named)
        is_search = request.form or urlsplit(request.url).query
        return None if is_named or (is_search and not others and not is_redirected) else _NOT_EMPTY

    def _is_step(self, page: LoadedPage, request: Request, others: Sequence[LoadedPage]) -> bool:
        """Whether it is one of a kind, and came before pages with data: it was loaded for a cookie, say."""
        if others or page.doc.order in self._roots or request.source:
            return False
        return self._last_full > page.doc.order

    def _source(self, request: Request) -> LoadedPage | None:
        return self._pages.get(request.source) if request.source else None

    def _caption(self, request: Request) -> str:
        """The text of the links that led to the page."""
        source = self._source(request)
        if source is None:
            return ""
        doc = source.doc
        targets = ((link, doc.attribute(link.node, "href") or "") for link in LINKS.select(source.top))
        return " ".join(link.text for link, href in targets if resolve_url(href, doc.base_url) == request.url)

    def _role(self, doc: Document) -> object:
        return ROOT if doc.order in self._roots else _kind(self._documents.request_for(doc))

    def _comparable(self, doc: Document) -> list[LoadedPage]:
        """Pages of the same role that gave data, the nearest first."""
        others = self._full_by_role.get(self._role(doc), [])
        return sorted(others, key=lambda other: abs(other.doc.order - doc.order))[:_MOST_COMPARED]


def _totalled(program: Program, patterns: Iterable[str]) -> set[str]:
    """What their rules count or add up. A page that has some has given data."""
    rules = (one.rule for pattern in patterns for one in program.rules.get(pattern, ()))
    goals = (goal for rule in rules for goal, inside in nested(rule.goals) if isinstance(inside, Collect))
    return {goal.relation for goal in goals if isinstance(goal, Lookup) and goal.relation != ROOT and goal.args}


def _instances(pattern: str, db: Database, shortcuts: dict[str, InstanceRow]) -> Iterator[tuple[Any, Any]]:
    """Each with its parent. A computed value gives way to the objects that it was made from."""
    if pattern in shortcuts:
        yield from ((parent, one) for parent, group in shortcuts[pattern].by_parent().items() for one in group)
        return
    places = db.places(pattern)
    for fact in db.facts(pattern):
        yield from ((fact[0], place) for place in places.get(fact) or fact[-1:])


def _in_page(instance: Any, parent: object) -> Any:
    """What is found in a parsed text counts as that text. One of no known source counts for its parent."""
    while isinstance(instance, WebObject) and instance.doc.origin is not None:
        instance = instance.doc.origin
    holder = instance
    while isinstance(holder, JsonValue):
        holder = holder.source
    if isinstance(holder, FreeText) and _is_whole(holder.source) and isinstance(parent, WebObject):
        page = parent.doc.host
        return FreeText(Element(page.top, page), (), holder.value)
    return instance


def _is_whole(value: object) -> bool:
    """A page's document node, which any page has."""
    return isinstance(value, Element | Computed) and value.node is value.doc.host.top


def _documents_in(values: Iterable[object]) -> list[Document]:
    return [value.doc.host for value in values if isinstance(value, WebObject)]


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


def _is_no_web_page(doc: Document) -> bool:
    """A PDF or a table, which no site sends in place of a page; or what a trial has left out; or an honest 404."""
    if doc.page and doc.page.is_missing:
        return True
    return isinstance(doc.page, Placeholder) or (doc.page is not None and doc.parsed_from is not doc.page)


def _is_alone_with(path: Path, page: LoadedPage, others: Sequence[LoadedPage]) -> bool:
    return bool(path.select(page.top)) and not any(path.select(other.top) for other in others)


def _is_shorter(page: LoadedPage, length: int) -> bool:
    """Reading a large page's text takes long, and counting its text nodes does not."""
    return len(positions_of(page.doc).texts) < length and len(page.top.text) < length


def _is_stand_in(page: LoadedPage) -> bool:
    """Whether it has hardly more than what would fetch the real page."""
    is_short = not page.has_navigation and _is_shorter(page, _NOTICE_LENGTH) and not says_empty(page.top.text)
    return is_short and bool(_SCRIPTS.select(page.top) or _FORWARDS.select(page.top))


def _awaits_script(page: LoadedPage) -> bool:
    """Whether it has an empty list that one of its scripts names, and does not say that there is nothing to list."""
    names = "|".join(re.escape(name.text) for name in _EMPTY_LISTS.select(page.top))
    scripts = (script.raw for script in _SCRIPTS.select(page.top)) if names else ()
    is_named = any(re.search(rf"""["'`](?:{names})["'`]|#(?:{names})(?![\w-])""", script) for script in scripts)
    return is_named and not says_empty(page.top.text)


def _paging(url: str) -> tuple[str, int]:
    """A URL without its scheme and page number, and that number."""
    number = _PAGING.search(url)
    return re.sub(r"[?&/]+", "/", _PAGING.sub("", url).partition("//")[2]).rstrip("/"), int(number[1]) if number else 0


def _is_sequel(request: Request, source: LoadedPage) -> bool:
    """Whether it asks for a later page of the source's list."""
    (stem, number), (own_stem, own_number) = _paging(request.url), _paging(source.doc.url or "")
    return stem == own_stem and number > max(own_number, 1)


def _is_redirected(request: Request, url: str | None) -> bool:
    return request != FIRST and urlsplit(url or "").path.rstrip("/") != urlsplit(request.url).path.rstrip("/")


def _is_sent_home(request: Request, url: str | None) -> bool:
    asked, got = urlsplit(request.url), urlsplit(url or "")
    is_home = got.netloc == asked.netloc and got.path in ("", "/") and not got.query
    return is_home and asked.path not in ("", "/") and not request.form


def _folder(url: str) -> str:
    return urlsplit(url).path.rstrip("/").rpartition("/")[0]


def _kind(request: Request) -> tuple[str, str | None]:
    """What the detail pages of one rule share: their host and, where the rule builds their URLs, the shape of those."""
    parts = urlsplit(request.url)
    return parts.netloc, None if request.source else _folder(request.url) or re.sub(r"\d+", "0", parts.path)
