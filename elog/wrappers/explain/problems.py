"""Why each of a result's problems arose."""

from collections.abc import Iterator

from elog.engine.context import entered
from elog.engine.runtime.hierarchy import Slot, bare, walk
from elog.text import counted
from elog.wrappers.explain.absences import all_missing, by_reason, joined
from elog.wrappers.explain.explanation import Explanation, Line, describe, file_line, page_line, texts
from elog.wrappers.explain.queries import FieldTarget, spots
from elog.wrappers.explain.why import claim_of, ways_to_derive, why, why_fact
from elog.wrappers.extraction import Extraction

_MAX_FIELDS = 10
_ABOUT_A_VALUE = ("extra", "type", "constraint")


def reasons(extraction: Extraction) -> dict[int, str]:
    """One line for each problem that has a reason, by its index. The work is done once a field, for a few fields."""
    with entered(extraction.context):
        everywhere = spots(extraction)
        by_path = {spot.path: spot for spot in everywhere}
        short: dict[Slot, dict[str, int]] = {}
        for index, (slot, _) in extraction.records.shortfalls.items():
            short.setdefault(slot, {})[extraction.records.problems[index].field or ""] = index
        found: dict[int, str] = {}
        for indexes in list(short.values())[:_MAX_FIELDS]:
            for lacking, finding in by_reason(extraction, [by_path[path] for path in indexes]):
                line = Explanation(finding.reason).summary
                found |= {indexes[spot.path]: line for spot in lacking}
        for index, spot, path in _wrong_values(extraction, everywhere):
            found[index] = Explanation(_origin(extraction, spot, path)).summary
        return found


def _wrong_values(extraction: Extraction, everywhere: list[FieldTarget]) -> Iterator[tuple[int, FieldTarget, str]]:
    """The first problem of each field that has a value too many, or a wrong one."""
    problems = [(n, problem) for n, problem in enumerate(extraction.records.problems) if problem.code in _ABOUT_A_VALUE]
    by_path = {path: spot for spot in everywhere for path in spot.instances} if problems else {}
    seen: set[Slot] = set()
    for index, problem in problems:
        spot = by_path.get(problem.field or "")
        if spot and problem.field and spot.slot not in seen and len(seen) < _MAX_FIELDS:
            seen.add(spot.slot)
            yield index, spot, problem.field


def _origin(extraction: Extraction, spot: FieldTarget, path: str) -> str:
    program, instance = extraction.extractor.program, spot.instances[path]
    relation, fact = claim_of(extraction, spot, instance)
    for rule in program.rules.get(relation, ()):
        if any(True for _ in ways_to_derive(program, rule, rule.rule.goals, extraction.database, fact)):
            return f"the rule at {file_line(rule.rule.origin)} gives {describe(bare(instance))}{page_line(instance)}"
    return f"{describe(bare(instance))} is a given fact"


def overview(extraction: Extraction) -> Explanation:
    """Why each problem arose; where there is none, what each pattern found."""
    with entered(extraction.context):
        everywhere, problems = spots(extraction), extraction.records.problems
        parts = [Explanation(f"cannot load {url}: {cause}") for url, cause in extraction.documents.failures.items()]
        parts += _rejections(extraction)
        missing = list(all_missing(extraction, everywhere))
        if not problems and not parts:
            empty = (Line("heading", part.summary, "", part.lines) for part in missing)
            return Explanation("the data meets the model", (*_found(extraction, everywhere), *empty))
        parts += missing if extraction.records.shortfalls else []
        for index, _, path in _wrong_values(extraction, everywhere):
            is_extra = problems[index].code == "extra"
            hints = [Line("hint", "narrow the rule, keep one match with [1], or let the field repeat with *")]
            parts.append(Explanation(str(problems[index]), (*why(extraction, path).lines, *hints * is_extra)))
        for index, problem in enumerate(problems):
            if problem.code not in (*_ABOUT_A_VALUE, "more") and index not in extraction.records.shortfalls:
                parts.append(Explanation(str(problem)))
        return joined(parts + ([] if extraction.records.shortfalls else missing), "")


def _rejections(extraction: Extraction) -> Iterator[Explanation]:
    """The proof of each fact that `@error` names."""
    names = extraction.extractor.program.directives.errors
    facts = [(name, fact) for name in names for fact in extraction.database.facts(name)]
    for message, (name, fact) in sorted(zip(extraction.alarms, facts, strict=True), key=lambda e: e[0])[:_MAX_FIELDS]:
        yield Explanation(f"the page is rejected: {message}", why_fact(extraction, name, fact).lines)


def _found(extraction: Extraction, everywhere: list[FieldTarget]) -> Iterator[Line]:
    for slot in walk(extraction.extractor.shaper.nester.slots):
        own = [spot for spot in everywhere if spot.slot is slot]
        values = [value for spot in own for value in spot.instances.values()]
        filled = sum(bool(spot.instances) for spot in own)
        detail = counted(len(values), "value" if slot.field.type else "record")
        detail += f" in {filled:,} of {len(own):,} records" if 0 < filled < len(own) else ""
        detail += f": {texts(values, 3)}" if values and slot.field.type else ""
        yield Line("passed" if values else "skipped", _key_path(slot), detail)


def _key_path(slot: Slot) -> str:
    return f"{_key_path(slot.parent)}.{slot.field.key}" if slot.parent else slot.field.key
