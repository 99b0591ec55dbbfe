"""Why a pattern is empty or short, and why a path selects nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from elog.engine.compiler.ir import ROOT
from elog.engine.context import entered
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Attribute, Element, SiblingRun, WebObject, encloses, text_of
from elog.engine.dom.paths import Path
from elog.engine.runtime.hierarchy import TOP, Slot, walk
from elog.errors import UsageError
from elog.text import counted
from elog.wrappers.explain.blame import Diagnosis, Inquiry
from elog.wrappers.explain.explanation import Explanation, Line, listed, located, page_line, quoted
from elog.wrappers.explain.path_misses import examine_path, spelled
from elog.wrappers.explain.queries import FieldTarget, Focus, spot_short_of, spots, spots_at, unknown, without_indexes
from elog.wrappers.explain.text_search import TextMatch, empty_shell, search_key, sightings, similar_texts
from elog.wrappers.extraction import Extraction

# Why a text that the user expected was not extracted.


_MAX_SHOWN = 5
_MAX_PATTERNS = 30


def why_not_text(
    extraction: Extraction, text: str, patterns: Sequence[str], spots: Sequence[FieldTarget]
) -> Explanation:
    """`spots` are the places in the data where it was expected, and `patterns` those that fill them."""
    if not (needle := search_key(text)):
        raise UsageError("the expected text is empty")
    name = quoted(text, 60)
    if paths := [
        path for spot in spots for path, value in spot.instances.items() if search_key(text_of(value)) == needle
    ]:
        return Explanation(f"{name} is extracted, as {listed(paths)}")
    documents = list(dict.fromkeys([extraction.document, *_roots(extraction)]))
    found = [sighting for doc in documents for sighting in sightings(doc, text)]
    if not found:
        hints = [*empty_shell(extraction.document), *similar_texts(extraction.document, text)]
        return Explanation("; ".join([f"{name} is not on the page", *hints[:1]]), (*(Line("hint", h) for h in hints),))
    lines = [Line("heading", "Where it is", "", tuple(_sighting_lines(found)))]
    if paths := [
        path for spot in spots for path, value in spot.instances.items() if needle in search_key(text_of(value))
    ]:
        return Explanation(f"{name} is extracted as a part of {listed(paths)}", tuple(lines))
    parents = [spot.parent for spot in spots if len(spots) == 1 and spot.parent is not TOP]
    above = spots[0].slot.parent_patterns if parents else ()
    focus = Focus(
        parents, above, _holder_test(needle, found), cache(lambda value: needle in search_key(text_of(value)))
    )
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
        return needle in search_key(text_of(value))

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


# Why a pattern is empty or short, and why a path selects nothing.


_MAX_PARENTS = 200
_MAX_REASONS = 3
"""For one field, where its parents lack it for different reasons."""


def why_not(extraction: Extraction, target: str | None = None, *, text: str | None = None) -> Explanation:
    """For a pattern or a path in the data; without one, for every field that is too short and every empty pattern."""
    with entered(extraction.context):
        everywhere = spots(extraction)
        if target is None:
            if text is None:
                return joined(list(all_missing(extraction, everywhere)), "nothing is missing, and no pattern is empty")
            leaves = [spot for spot in everywhere if spot.slot.field.type]
            slots = (slot for slot in walk(extraction.extractor.shaper.nester.slots) if slot.field.type)
            return why_not_text(extraction, text, list(dict.fromkeys(slot.field.pattern for slot in slots)), leaves)
        pattern, named = _resolve(extraction, everywhere, target)
        if text is not None:
            return why_not_text(extraction, text, [pattern], named)
        if lacking := list(filter(_is_short, named)):
            return joined([_explain_spots(*group) for group in by_reason(extraction, lacking)], "")
        parents = [spot.parent for spot in named if spot.parent is not TOP]
        above = extraction.extractor.shaper.nester.parents.get(pattern, ())
        finding = Inquiry(extraction).relation(pattern, Focus(parents[:_MAX_PARENTS], above))
        count = sum(len(spot.instances) for spot in named) if named else len(extraction.database.facts(pattern))
        subject = named[0].path if len(named) == 1 else f"`{pattern}`"
        return _explained(f"{subject} has {counted(count, 'instance')}" if count else f"{subject} is empty", finding)


def why_not_path(extraction: Extraction, path: Path) -> Explanation:
    """How far a path gets from the document node, and what nearly matches."""
    with entered(extraction.context):
        document = extraction.document
        verdict = examine_path(path, [Element(document.top, document)])
        if not path.select(Element(document.top, document)):
            verdict.remarks[:0] = empty_shell(document)
        return Explanation(f"{spelled(path)} {verdict}", tuple(verdict.lines()))


def _resolve(extraction: Extraction, everywhere: list[FieldTarget], target: str) -> tuple[str, list[FieldTarget]]:
    if target in extraction.extractor.program.arities:
        named = [spot for spot in everywhere if spot.slot.field.pattern == target]
        return target, [spot for spot in named if not spot.slot.target]
    if named := spots_at(everywhere, target):
        return named[0].slot.field.pattern, named
    if short := spot_short_of(everywhere, target):
        return short.slot.field.pattern, [short]
    raise unknown(extraction, target, "pattern or path in the data")


def _is_short(spot: FieldTarget) -> bool:
    return len(spot.instances) < max(1, spot.slot.field.constraints.min_count or 0)


def all_missing(extraction: Extraction, everywhere: list[FieldTarget]) -> Iterator[Explanation]:
    """Fields whose parent is empty have no spots, so only root causes come up."""
    by_slot: dict[Slot, list[FieldTarget]] = {}
    for spot in filter(_is_short, everywhere):
        field = spot.slot.field
        if field.required or field.constraints.min_count or not extraction.database.facts(field.pattern):
            by_slot.setdefault(spot.slot, []).append(spot)
    # What breaks the model comes first.
    for slot in sorted(by_slot, key=lambda slot: not slot.field.required):
        yield from (_explain_spots(*group) for group in by_reason(extraction, by_slot[slot]))


def by_reason(extraction: Extraction, lacking: Sequence[FieldTarget]) -> Iterator[tuple[list[FieldTarget], Diagnosis]]:
    """Spots of one pattern, in groups that lack it for one reason."""
    for _ in range(_MAX_REASONS):
        slot = lacking[0].slot
        parents = [spot.parent for spot in lacking[:_MAX_PARENTS] if spot.parent is not TOP]
        finding = Inquiry(extraction).relation(slot.field.pattern, Focus(parents, slot.parent_patterns))
        if (
            finding.culprit is None
            and not lacking[0].instances
            and slot.field.pattern in extraction.extractor.program.rules
        ):
            finding.verdict.remarks.append("the model nests each under another record")
        if (
            slot.parent_patterns == [ROOT]
            and not finding.verdict.fixes
            and (shell := [*empty_shell(extraction.document)])
        ):
            finding.verdict.remarks[:0] = shell
            finding = replace(finding, lines=(*finding.lines, Line("hint", shell[0])))
        others = set(parents) - finding.owners if finding.owners else set()
        yield [spot for spot in lacking if spot.parent not in others], finding
        if not (lacking := [spot for spot in lacking if spot.parent in others]):
            return


def _explain_spots(lacking: list[FieldTarget], finding: Diagnosis) -> Explanation:
    first = lacking[0]
    state = f"has only {len(first.instances):,}" if first.instances else "is missing"
    if len(lacking) == 1:
        return _explained(f"{first.path} {state}", finding)
    subject = f"{without_indexes(first.path)} {'is short' if first.instances else state} in {len(lacking):,} records"
    return _explained(subject, replace(finding, lines=(Line("note", listed(s.path for s in lacking)), *finding.lines)))


def _explained(subject: str, finding: Diagnosis) -> Explanation:
    return Explanation(f"{subject}: {finding.reason}", finding.lines, finding.culprit.span if finding.culprit else None)


def joined(parts: list[Explanation], otherwise: str) -> Explanation:
    """Several as one, which the first speaks for."""
    if len(parts) <= 1:
        return parts[0] if parts else Explanation(otherwise)
    first, *others = parts
    lines = (*first.lines, *(Line("heading", part.summary, "", part.lines) for part in others))
    return Explanation(f"{first.summary} (and {len(others):,} more)", lines, first.culprit)
