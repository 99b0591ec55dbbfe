"""Why a text that the user expected was not extracted."""

from collections.abc import Callable, Sequence
from functools import cache

from elog.dom.document import Document
from elog.dom.enclosure import encloses
from elog.dom.objects import Attribute, Element, SiblingRun, WebObject, text_of
from elog.errors import UsageError
from elog.explain.blame import Diagnosis, Inquiry
from elog.explain.explanation import Explanation, Line
from elog.explain.focus import Focus
from elog.explain.targets import FieldTarget
from elog.explain.whereabouts import TextMatch, empty_shell, fold, sightings, similar_texts
from elog.explain.wording import listed, located, page_line, quoted
from elog.extraction import Extraction
from elog.output.nesting import TOP

_MAX_SHOWN = 5
_MAX_PATTERNS = 30


def why_not_text(
    extraction: Extraction, text: str, patterns: Sequence[str], spots: Sequence[FieldTarget]
) -> Explanation:
    """`spots` are the places in the data where it was expected, and `patterns` those that fill them."""
    if not (needle := fold(text)):
        raise UsageError("the expected text is empty")
    name = quoted(text, 60)
    if paths := [path for spot in spots for path, value in spot.instances.items() if fold(text_of(value)) == needle]:
        return Explanation(f"{name} is extracted, as {listed(paths)}")
    documents = list(dict.fromkeys([extraction.document, *_roots(extraction)]))
    found = [sighting for doc in documents for sighting in sightings(doc, text)]
    if not found:
        hints = [*empty_shell(extraction.document), *similar_texts(extraction.document, text)]
        return Explanation("; ".join([f"{name} is not on the page", *hints[:1]]), (*(Line("hint", h) for h in hints),))
    lines = [Line("heading", "Where it is", "", tuple(_sighting_lines(found)))]
    if paths := [path for spot in spots for path, value in spot.instances.items() if needle in fold(text_of(value))]:
        return Explanation(f"{name} is extracted as a part of {listed(paths)}", tuple(lines))
    parents = [spot.parent for spot in spots if len(spots) == 1 and spot.parent is not TOP]
    above = spots[0].slot.parent_patterns if parents else ()
    focus = Focus(parents, above, _holder_test(needle, found), cache(lambda value: needle in fold(text_of(value))))
    findings = {pattern: Inquiry(extraction).relation(pattern, focus) for pattern in patterns[:_MAX_PATTERNS]}
    closest = [(pattern, finding) for pattern, finding in findings.items() if finding.saw_it or len(patterns) == 1]
    pattern, best = max(closest, key=lambda pair: (not pair[1].through, pair[1].rank), default=("", None))
    first = found[0]
    if first.where and not (best and best.saw_it):
        summary = f"{name} is on the page, but {first.where}{page_line(first.item)}; {first.advice}"
    elif best:
        summary = f"{name} is no `{pattern}`: {_reason(best)}"
    else:
        summary = f"{name} is{page_line(first.item) or ' on the page'}, but no rule selects it"
    culprit = best.culprit.span if best and best.culprit else None
    return Explanation(summary, (*lines, *(best.lines if best else ())), culprit)


def _reason(finding: Diagnosis) -> str:
    if finding.culprit:
        return finding.reason
    return f"{finding.reason}, but the model gives it no place, as when a single field has an earlier match"


def _roots(extraction: Extraction) -> list[Document]:
    return [fact[1].doc for fact in extraction.database.facts("root") if isinstance(fact[1], WebObject)]


def _holder_test(needle: str, found: list[TextMatch]) -> Callable[[object], bool]:
    items = [sighting.item for sighting in found]
    around = {Element(node, item.doc) for item in items for node in (*item.elements_above(), item.doc.top)}

    @cache
    def holds_it(value: object) -> bool:
        if isinstance(value, Element):
            return value in around or value in items
        if isinstance(value, SiblingRun | Attribute):
            return any(encloses(value, item) for item in items)
        return needle in fold(text_of(value))

    return holds_it


def _sighting_lines(found: list[TextMatch]) -> list[Line]:
    lines = []
    for sighting in found[:_MAX_SHOWN]:
        item = sighting.item
        if sighting.where:
            lines.append(Line("value", sighting.where, located(item).detail, (Line("hint", sighting.advice),)))
        else:
            lines.append(located(Element(next(item.elements_above(), item.doc.top), item.doc), "in "))
    more = [Line("note", f"… and {len(found) - _MAX_SHOWN:,} more")] if found[_MAX_SHOWN:] else []
    return [*dict.fromkeys(lines), *more]
