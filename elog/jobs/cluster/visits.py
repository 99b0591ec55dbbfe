"""The pages that a tuple has asked for, and which of them it failed on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from elog.engine.dom.objects import SiblingRun, WebObject
from elog.engine.runtime.records import Problem
from elog.engine.values.urls import resolve_url
from elog.errors import ElogError
from elog.io.http.session import HttpResponse
from elog.io.http.urls import url_or_none
from elog.wrappers.result import Result

_URL = re.compile(r"https?://\S+")
_INDEX = re.compile(r"\[\d+]")


@dataclass(frozen=True, slots=True)
class Visited:
    url: str
    answer: HttpResponse | None
    """None if nothing came."""
    is_refused: bool


_VisitsByUrl = dict[str, list[Visited]]
"""By their URLs before and after redirects."""


def failed_visit(visits: Sequence[Visited], result: Result) -> Visited | None:
    """The one that the result's first problem is about. Where that cannot be told, it is the last."""
    by_url: _VisitsByUrl = {}
    for visit in visits:
        for url in (visit.url, visit.answer.url if visit.answer else visit.url):
            by_url.setdefault(_plain(url), []).append(visit)
    for problem in result.problems[:1]:
        named = _urls_in(problem.message) if result.status == "error" else []
        for candidate in named or (_traced_urls(by_url, result, problem) if len(visits) > 1 else ()):
            found = by_url.get(_plain(candidate))
            if found:  # forms are sent to one URL many times
                refused = [visit for visit in found if visit.is_refused and problem.code == "document"]
                return (refused or found)[-1]
        if named and problem.code in ("document", "limit"):
            return None  # it was never asked for
    return visits[-1] if visits else None


def _plain(url: str | None) -> str:
    return str(url_or_none(url) or url)


def _urls_in(message: str) -> list[str]:
    """The first URL, with and without the punctuation that may follow it."""
    found = _URL.search(message)
    return [found[0], found[0][:-1], found[0].rstrip(":;,.)\"'`")] if found else []


def _traced_urls(by_url: _VisitsByUrl, result: Result, problem: Problem) -> Iterator[str | None]:
    """Where the wrong value is, or where the missing one should have been. The likeliest comes first."""
    with suppress(ElogError):  # a flow has no trace
        trace = result.trace()
        if problem.code == "rejected":
            facts = (fact for name in trace.extractor.program.directives.errors for fact in trace.database.facts(name))
            yield from (term.doc.url for fact in facts for term in reversed(fact) if isinstance(term, WebObject))
            return
        found = {path: one for path, one in trace.records.instances.items() if isinstance(one, WebObject)}
        path = problem.field or ""
        if path not in found:
            yield from _detail_pages(by_url, found, path)
        while path and path not in found:
            path = _record_of(path)
        yield found[path].doc.url if path else trace.document.url


def _detail_pages(by_url: _VisitsByUrl, found: Mapping[str, WebObject], path: str) -> Iterator[str | None]:
    """The pages that were loaded for the record which lacks the field at `path`, if the field is read from those."""
    record, field = found.get(_record_of(path)), _INDEX.sub("", path)
    others = [other for other in found if _INDEX.sub("", other) == field]
    if any(
        found[other].doc.host is found[_record_of(other)].doc.host for other in others if _record_of(other) in found
    ):
        return
    # A page that gave the field is not suspect. With no example of the field, nor is one that gave anything else.
    giving = {one.doc.url for key, one in found.items() if not others or _INDEX.sub("", key) == field}
    fruitful = set(map(_plain, giving))
    for link in map(_plain, _links(record) if record else list(by_url)[1:]):
        if any(visit.answer and _plain(visit.answer.url) not in fruitful for visit in by_url.get(link, ())):
            yield link


def _record_of(path: str) -> str:
    return path.rpartition(".")[0]


def _links(record: WebObject) -> list[str | None]:
    doc = record.doc
    tops = filter(doc.is_element, record.members() if isinstance(record, SiblingRun) else [record.node])
    links = (doc.attributes(element).get("href") for top in tops for element in (top, *doc.elements_below(top)))
    return [resolve_url(link.partition("#")[0], doc.base_url) for link in links if link]
