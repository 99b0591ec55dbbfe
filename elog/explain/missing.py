"""Why a pattern is empty or short, and why a path selects nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from elog.ambient import entered
from elog.compiler.ir import ROOT
from elog.dom.objects import Element
from elog.dom.paths import Path
from elog.explain.blame import Diagnosis, Inquiry
from elog.explain.expected import why_not_text
from elog.explain.explanation import Explanation, Line
from elog.explain.focus import Focus
from elog.explain.path_misses import examine_path, spelled
from elog.explain.targets import FieldTarget, spot_short_of, spots, spots_at, unknown, without_indexes
from elog.explain.whereabouts import empty_shell
from elog.explain.wording import listed
from elog.extraction import Extraction
from elog.output.nesting import TOP, Slot, walk
from elog.phrases import counted

_MAX_PARENTS = 200
_MAX_REASONS = 3
"""For one field, where its parents lack it for different reasons."""


def why_not(extraction: Extraction, target: str | None = None, *, text: str | None = None) -> Explanation:
    """For a pattern or a path in the data; without one, for every field that is too short and every empty pattern."""
    with entered(extraction.ambient):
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
    with entered(extraction.ambient):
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
