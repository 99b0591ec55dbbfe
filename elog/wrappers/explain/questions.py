"""Answers why a value was extracted, and why a field, a pattern, a text or a path gave nothing."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from elog.engine.compiler.emitter import Fact
from elog.engine.compiler.ir import ROOT
from elog.engine.context import entered
from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.objects import Attribute, Computed, Element, SiblingRun, WebObject, encloses, sort_key, text_of
from elog.engine.dom.paths import Path
from elog.engine.runtime.hierarchy import TOP, Slot, bare, walk
from elog.errors import UsageError
from elog.text import clean, counted
from elog.wrappers.explain.blame import Diagnosis, Focus, Inquiry
from elog.wrappers.explain.explanation import Explanation, Line, describe, listed, located, more_than, page_line, quoted
from elog.wrappers.explain.path_misses import examine_path, spelled
from elog.wrappers.explain.proofs import Claim, Proof
from elog.wrappers.explain.text_search import TextMatch, empty_shell, find_text, search_key, similar_texts
from elog.wrappers.extraction import Extraction
from elog.wrappers.output.serialization import to_json

_MAX_SHOWN = 5
_MAX_PATTERNS = 30
_MAX_PARENTS = 200
_MAX_REASONS = 3
"""For one field, where its parents lack it for different reasons."""
_INDEX = re.compile(r"\[(-?\d{1,9})\]")


@dataclass(frozen=True, slots=True)
class FieldEntry:
    """A field under one record."""

    slot: Slot
    parent: Any
    path: str
    """Without an index of its own."""
    instances: dict[str, Any]
    """What the output has there, by path."""


def field_entries(extraction: Extraction) -> list[FieldEntry]:
    """Each field of each record, in the output's order."""
    known, found = extraction.records.instances, []
    pending = [(slot, TOP, "") for slot in reversed(extraction.extractor.shaper.nester.slots)]
    while pending:
        slot, parent, above = pending.pop()
        path = above + slot.field.key
        instances = {path: known[path]} if path in known and not slot.field.repeats else {}
        while slot.field.repeats and (item := f"{path}[{len(instances)}]") in known:
            instances[item] = known[item]
        found.append(FieldEntry(slot, parent, path, instances))
        children = (slot.target or slot).children[::-1]
        pending += [(child, bare(one), f"{item}.") for item, one in reversed(instances.items()) for child in children]
    return found


def _entries_at(entries: list[FieldEntry], target: str) -> list[FieldEntry]:
    """`book[2].price` and `book[2]` name one entry, and `book.price` one in each book."""
    exact = [entry for entry in entries if target == entry.path or target in entry.instances]
    return exact or [entry for entry in entries if _INDEX.sub("", entry.path) == target]


def _entries_named(entries: list[FieldEntry], name: str) -> list[FieldEntry]:
    """Those of a pattern, or else of the first field with this key, whose pattern the compiler may have renamed."""
    keyed = next((entry.slot for entry in entries if entry.slot.field.key == name), None)
    return [entry for entry in entries if entry.slot.field.pattern == name] or [e for e in entries if e.slot is keyed]


def _entry_short_of(entries: list[FieldEntry], target: str) -> list[FieldEntry]:
    """The list that is too short, or the record that is absent, on the way to a path that the data lacks."""
    for entry in entries:
        if target.startswith(entry.path):
            index = _INDEX.match(target, len(entry.path))
            if index and entry.slot.field.repeats and int(index[1]) >= len(entry.instances):
                return [entry]
            if not entry.instances and entry.slot.children and target.startswith(f"{entry.path}."):
                return [entry]
    return []


def unknown(extraction: Extraction, target: str, what: str) -> UsageError:
    program, slots = extraction.extractor.program, extraction.extractor.shaper.nester.slots
    paths = [entry.path for entry in field_entries(extraction)[:500]] if re.search(r"[.\[]", target) else []
    names = [*program.arities, *(slot.field.key for slot in walk(slots))]
    hint = did_you_mean(target, paths or names) or f"the patterns are: {', '.join(program.rules) or 'none'}"
    return UsageError(f"`{target}` is no {what}; {hint}")


def why(extraction: Extraction, target: str) -> Explanation:
    """The proof of the value at a path in the data, of a pattern's first instance, or of an extracted text."""
    with entered(extraction.context):
        entries = field_entries(extraction)
        named = _entries_at(entries, target) or _entries_named(entries, target)
        found = [(entry, path) for entry in named for path in entry.instances if target not in entry.instances]
        found = found or [(entry, target) for entry in named if target in entry.instances]
        if not found and target in extraction.extractor.program.arities:
            first = min(extraction.database.facts(target), key=lambda fact: [*map(sort_key, fact)], default=None)
            return why_not(extraction, target) if first is None else why_fact(extraction, target, first)
        if not found and (named or _entry_short_of(entries, target)):
            return why_not(extraction, target)
        found = found or _with_text(entries, clean(target))
        if not found:
            raise unknown(extraction, target, "path in the data, pattern or extracted text")
        entry, path = found[0]
        instance = entry.instances[path]
        place = instance.source if isinstance(instance, Computed) else None
        proof = Proof(extraction, claim_of(extraction, entry, instance), place)
        others = [Line("note", f"There is also {listed(path for _, path in found[1:])}.")] if found[1:] else []
        summary = f"{path} is {describe(bare(instance))}{page_line(instance)}, {proof.source}"
        return Explanation(summary, (*proof.lines(), *others))


def why_fact(extraction: Extraction, relation: str, fact: Fact) -> Explanation:
    with entered(extraction.context):
        if relation not in extraction.extractor.program.arities:
            raise unknown(extraction, relation, "relation")
        stated = f"{relation}({', '.join(map(describe, fact))})"
        if fact not in extraction.database.facts(relation):
            raise UsageError(f"{stated} does not hold")
        proof = Proof(extraction, (relation, fact))
        return Explanation(f"{stated} holds, {proof.source}", tuple(proof.lines()))


def claim_of(extraction: Extraction, entry: FieldEntry, instance: Any) -> Claim:
    """The fact behind a value in the output."""
    pattern, value = entry.slot.field.pattern, bare(instance)
    if extraction.extractor.program.arities[pattern] == 1:
        return pattern, (value,)
    if (entry.parent, value) in extraction.database.facts(pattern):
        return pattern, (entry.parent, value)
    facts = extraction.database.index(pattern, (1,))[value]
    places = extraction.database.relations[pattern].places
    placed = (fact for fact in facts if isinstance(instance, Computed) and instance.source in places.get(fact, ()))
    return pattern, next(placed, facts[0])


def _with_text(entries: list[FieldEntry], text: str) -> list[tuple[FieldEntry, str]]:
    leaves = [entry for entry in entries if entry.slot.field.type]
    values = [(entry, path, text_of(instance)) for entry in leaves for path, instance in entry.instances.items()]
    equal = [(entry, path) for entry, path, value in values if value == text]
    return equal or [(entry, path) for entry, path, value in values if text and text.casefold() in value.casefold()]


def why_not(extraction: Extraction, target: str | None = None, *, text: str | None = None) -> Explanation:
    """For a pattern or a path in the data; without one, for every field that is too short and every empty pattern."""
    with entered(extraction.context):
        entries = field_entries(extraction)
        if target is None:
            if text is None:
                return joined(list(all_missing(extraction, entries)), "nothing is missing, and no pattern is empty")
            leaves = [entry for entry in entries if entry.slot.field.type]
            slots = (slot for slot in walk(extraction.extractor.shaper.nester.slots) if slot.field.type)
            return _why_not_text(extraction, text, list(dict.fromkeys(slot.field.pattern for slot in slots)), leaves)
        pattern, named = _resolve(extraction, entries, target)
        if text is not None:
            return _why_not_text(extraction, text, [pattern], named)
        lacking = list(filter(_is_short, named))
        if lacking:
            return joined([_explain_entries(*group) for group in by_reason(extraction, lacking)])
        parents = [entry.parent for entry in named if entry.parent is not TOP]
        above = extraction.extractor.shaper.nester.parents.get(pattern, ())
        diagnosis = Inquiry(extraction).relation(pattern, Focus(parents[:_MAX_PARENTS], above))
        count = sum(len(entry.instances) for entry in named) if named else len(extraction.database.facts(pattern))
        subject = named[0].path if len(named) == 1 else f"`{pattern}`"
        return diagnosis.explanation(f"{subject} has {counted(count, 'instance')}" if count else f"{subject} is empty")


def why_not_path(extraction: Extraction, path: Path) -> Explanation:
    """How far a path gets from the document node, and what nearly matches."""
    with entered(extraction.context):
        document = extraction.document
        failure = examine_path(path, [Element(document.top, document)])
        if not path.select(Element(document.top, document)):
            failure.remarks[:0] = empty_shell(document)
        return Explanation(f"{spelled(path)} {failure}", tuple(failure.lines()))


def _resolve(extraction: Extraction, entries: list[FieldEntry], target: str) -> tuple[str, list[FieldEntry]]:
    if target in extraction.extractor.program.arities:
        named = [entry for entry in entries if entry.slot.field.pattern == target]
        return target, [entry for entry in named if not entry.slot.target]
    named = _entries_at(entries, target) or _entry_short_of(entries, target) or _entries_named(entries, target)
    if named:
        return named[0].slot.field.pattern, named
    raise unknown(extraction, target, "pattern or path in the data")


def _is_short(entry: FieldEntry) -> bool:
    return len(entry.instances) < max(1, entry.slot.field.constraints.min_count or 0)


def all_missing(extraction: Extraction, entries: list[FieldEntry]) -> Iterator[Explanation]:
    """Fields whose parent is empty have no entries, so only root causes come up."""
    by_slot: dict[Slot, list[FieldEntry]] = {}
    for entry in filter(_is_short, entries):
        field = entry.slot.field
        is_empty = not field.is_idle and not extraction.database.facts(field.pattern)
        if (field.required and not field.is_idle) or field.constraints.min_count or is_empty:
            by_slot.setdefault(entry.slot, []).append(entry)
    # What breaks the model comes first.
    for slot in sorted(by_slot, key=lambda slot: not slot.field.required):
        yield from (_explain_entries(*group) for group in by_reason(extraction, by_slot[slot]))


def by_reason(extraction: Extraction, lacking: Sequence[FieldEntry]) -> Iterator[tuple[list[FieldEntry], Diagnosis]]:
    """Entries of one pattern, in groups that lack it for one reason."""
    for _ in range(_MAX_REASONS):
        slot = lacking[0].slot
        parents = [entry.parent for entry in lacking[:_MAX_PARENTS] if entry.parent is not TOP]
        diagnosis = Inquiry(extraction).relation(slot.field.pattern, Focus(parents, slot.parent_patterns))
        has_rules = slot.field.pattern in extraction.extractor.program.rules
        if has_rules and diagnosis.culprit is None and not lacking[0].instances:
            diagnosis.failure.remarks.append("the model nests each under another record")
        may_be_shell = slot.parent_patterns == [ROOT] and not diagnosis.failure.fixes
        shell = list(empty_shell(extraction.document)) if may_be_shell else []
        if shell:
            diagnosis.failure.remarks[:0] = shell
            diagnosis = replace(diagnosis, lines=(*diagnosis.lines, Line("hint", shell[0])))
        others = set(parents) - diagnosis.owners if diagnosis.owners else set()
        yield [entry for entry in lacking if entry.parent not in others], diagnosis
        lacking = [entry for entry in lacking if entry.parent in others]
        if not lacking:
            return


def _explain_entries(lacking: list[FieldEntry], diagnosis: Diagnosis) -> Explanation:
    first = lacking[0]
    state = f"has only {len(first.instances):,}" if first.instances else "is missing"
    if first.slot.field.default is not None:
        state = f"has its default, {to_json(first.slot.field.default)},"
    if len(lacking) == 1:
        return diagnosis.explanation(f"{first.path} {state.removesuffix(',')}")
    subject = f"{_INDEX.sub('', first.path)} {'is short' if first.instances else state} in {len(lacking):,} records"
    which = Line("note", listed(entry.path for entry in lacking))
    return replace(diagnosis, lines=(which, *diagnosis.lines)).explanation(subject)


def joined(parts: list[Explanation], otherwise: str = "") -> Explanation:
    """Several as one, with the summary of the first."""
    if len(parts) <= 1:
        return parts[0] if parts else Explanation(otherwise)
    first, *others = parts
    lines = (*first.lines, *(Line("heading", part.summary, "", part.lines) for part in others))
    return Explanation(f"{first.summary} (and {len(others):,} more)", lines, first.culprit)


def _why_not_text(extraction: Extraction, text: str, patterns: list[str], expected: list[FieldEntry]) -> Explanation:
    """`expected` are the places in the data where the text should be, and `patterns` those that fill them."""
    needle, name = search_key(text), quoted(text, 60)
    if not needle:
        raise UsageError("the expected text is empty")
    extracted = [(path, search_key(text_of(value))) for entry in expected for path, value in entry.instances.items()]
    equal = [path for path, value in extracted if value == needle]
    if equal:
        return Explanation(f"{name} is extracted, as {listed(equal)}")
    loaded = [fact[1].doc for fact in extraction.database.facts(ROOT) if isinstance(fact[1], WebObject)]
    found = [match for doc in dict.fromkeys([extraction.document, *loaded]) for match in find_text(doc, text)]
    if not found:
        hints = [*empty_shell(extraction.document), *similar_texts(extraction.document, text)]
        return Explanation("; ".join([f"{name} is not on the page", *hints[:1]]), (*(Line("hint", h) for h in hints),))
    shown = dict.fromkeys(map(_match_line, found[:_MAX_SHOWN]))
    where = Line("heading", "Where it is", "", (*shown, *more_than(_MAX_SHOWN, found)))
    holding = [path for path, value in extracted if needle in value]
    if holding:
        return Explanation(f"{name} is part of the text that is read for {listed(holding)}", (where,))

    parents = [entry.parent for entry in expected if len(expected) == 1 and entry.parent is not TOP]
    above = expected[0].slot.parent_patterns if parents else ()
    has_text = cache(lambda value: needle in search_key(text_of(value)))
    focus = Focus(parents, above, _holder_test(has_text, found), has_text)
    diagnoses = {pattern: Inquiry(extraction).relation(pattern, focus) for pattern in patterns[:_MAX_PATTERNS]}
    closest = [
        (pattern, diagnosis) for pattern, diagnosis in diagnoses.items() if diagnosis.saw_it or len(patterns) == 1
    ]
    pattern, best = max(closest, key=lambda pair: (not pair[1].through, pair[1].rank), default=("", None))
    first = found[0]
    if first.where and not (best and best.saw_it):
        summary = f"{name} is on the page, but {first.where}{page_line(first.item)}; {first.advice}"
    elif best:
        summary = f"{name} is no `{pattern}`: {best.reason}"
        if not best.culprit:
            summary += ", but the model gives it no place, as when a single field has an earlier match"
    else:
        summary = f"{name} is{page_line(first.item) or ' on the page'}, but no rule selects it"
    culprit = best.culprit.span if best and best.culprit else None
    return Explanation(summary, (where, *(best.lines if best else ())), culprit)


def _holder_test(has_text: Callable[[object], bool], found: list[TextMatch]) -> Callable[[object], bool]:
    items = [match.item for match in found]
    around = {Element(node, item.doc) for item in items for node in (*item.elements_above(), item.doc.top)}

    @cache
    def holds_it(value: object) -> bool:
        if isinstance(value, Element):
            return value in around or value in items
        if isinstance(value, SiblingRun | Attribute):
            return any(encloses(value, item) for item in items)
        return has_text(value)

    return holds_it


def _match_line(match: TextMatch) -> Line:
    item = match.item
    if match.where:
        return Line("value", match.where, located(item).detail, (Line("hint", match.advice),))
    return located(Element(next(item.elements_above(), item.doc.top), item.doc), "in ")
