"""Reports on a whole run: why each of its problems arose, and its plan with what each rule cost."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from elog.engine.compiler.emitter import CompiledRule
from elog.engine.compiler.ir import Assign, Collect, Compare, Compute, Invoke, Lookup, Not
from elog.engine.compiler.planner import Step
from elog.engine.compiler.program import Program
from elog.engine.compiler.strata import CrawlStratum, Stratum
from elog.engine.context import entered
from elog.engine.runtime.hierarchy import Slot, bare, walk
from elog.text import counted
from elog.wrappers.explain.explanation import Explanation, Line, code, describe, file_line, listed, page_line, texts
from elog.wrappers.explain.proofs import DerivationOrder, ways_to_derive
from elog.wrappers.explain.queries import is_named
from elog.wrappers.explain.questions import (
    FieldEntry,
    all_missing,
    by_reason,
    claim_of,
    field_entries,
    joined,
    unknown,
    why,
    why_fact,
)
from elog.wrappers.extraction import Extraction

_MAX_FIELDS = 10
_ABOUT_A_VALUE = ("extra", "type", "constraint")


def reasons(extraction: Extraction) -> dict[int, str]:
    """One line for each problem that has a reason, by its index. The work is done once a field, for a few fields."""
    with entered(extraction.context):
        entries = field_entries(extraction)
        by_path = {entry.path: entry for entry in entries}
        short: dict[Slot, dict[str, int]] = {}
        for index, (slot, _) in extraction.records.shortfalls.items():
            short.setdefault(slot, {})[extraction.records.problems[index].field or ""] = index
        found: dict[int, str] = {}
        for indexes in list(short.values())[:_MAX_FIELDS]:
            for lacking, diagnosis in by_reason(extraction, [by_path[path] for path in indexes]):
                line = Explanation(diagnosis.reason).summary
                found |= {indexes[entry.path]: line for entry in lacking}
        for index, entry, path in _wrong_values(extraction, entries):
            found[index] = Explanation(_origin(extraction, entry, path)).summary
        return found


def _wrong_values(extraction: Extraction, entries: list[FieldEntry]) -> Iterator[tuple[int, FieldEntry, str]]:
    """The first problem of each field that has a value too many, or a wrong one."""
    problems = [(n, problem) for n, problem in enumerate(extraction.records.problems) if problem.code in _ABOUT_A_VALUE]
    by_path = {path: entry for entry in entries for path in entry.instances} if problems else {}
    seen: set[Slot] = set()
    for index, problem in problems:
        entry = by_path.get(problem.field or "")
        if entry and problem.field and entry.slot not in seen and len(seen) < _MAX_FIELDS:
            seen.add(entry.slot)
            yield index, entry, problem.field


def _origin(extraction: Extraction, entry: FieldEntry, path: str) -> str:
    program, instance = extraction.extractor.program, entry.instances[path]
    relation, fact = claim_of(extraction, entry, instance)
    for rule in program.rules.get(relation, ()):
        if any(True for _ in ways_to_derive(program, rule, rule.rule.goals, extraction.database, fact)):
            return f"the rule at {file_line(rule.rule.origin)} gives {describe(bare(instance))}{page_line(instance)}"
    return f"{describe(bare(instance))} is a given fact"


def overview(extraction: Extraction) -> Explanation:
    """Why each problem arose; where there is none, what each pattern found."""
    with entered(extraction.context):
        entries, problems = field_entries(extraction), extraction.records.problems
        parts = [Explanation(f"cannot load {url}: {cause}") for url, cause in extraction.documents.failures.items()]
        parts += [
            Explanation(problem.message)
            for problem in extraction.errors()
            if problem.code in ("barren", "unavailable", "layout")
        ]
        parts += _rejections(extraction)
        missing = list(all_missing(extraction, entries))
        if not problems and not parts:
            empty = (Line("heading", part.summary, "", part.lines) for part in missing)
            return Explanation("the data meets the model", (*_found(extraction, entries), *empty))
        parts += missing if extraction.records.shortfalls else []
        for index, _, path in _wrong_values(extraction, entries):
            lines = why(extraction, path).lines
            if problems[index].code == "extra":
                lines += (Line("hint", "narrow the rule, keep one match with [1], or let the field repeat with *"),)
            parts.append(Explanation(str(problems[index]), lines))
        for index, problem in enumerate(problems):
            if problem.code not in (*_ABOUT_A_VALUE, "more") and index not in extraction.records.shortfalls:
                parts.append(Explanation(str(problem)))
        return joined(parts + ([] if extraction.records.shortfalls else missing))


def _rejections(extraction: Extraction) -> Iterator[Explanation]:
    """The proof of each fact that `@error` names."""
    names = extraction.extractor.program.directives.errors
    facts = [(name, fact) for name in names for fact in extraction.database.facts(name)]
    for message, (name, fact) in sorted(zip(extraction.alarms, facts, strict=True), key=lambda e: e[0])[:_MAX_FIELDS]:
        yield Explanation(f"the page is rejected: {message}", why_fact(extraction, name, fact).lines)


def _found(extraction: Extraction, entries: list[FieldEntry]) -> Iterator[Line]:
    for slot in walk(extraction.extractor.shaper.nester.slots):
        own = [entry for entry in entries if entry.slot is slot]
        values = [value for entry in own for value in entry.instances.values()]
        filled = sum(bool(entry.instances) for entry in own)
        detail = counted(len(values), "value" if slot.field.type else "record")
        detail += f" in {filled:,} of {len(own):,} records" if 0 < filled < len(own) else ""
        detail += f": {texts(values, 3)}" if values and slot.field.type else ""
        yield Line("passed" if values else "skipped", _key_path(slot), detail)


def _key_path(slot: Slot) -> str:
    return f"{_key_path(slot.parent)}.{slot.field.key}" if slot.parent else slot.field.key


def plan(extraction: Extraction, pattern: str | None = None) -> Explanation:
    """The strata and the order within each body, for the whole program or for a pattern and all that it reads."""
    program = extraction.extractor.program
    if pattern is not None and pattern not in program.arities:
        raise unknown(extraction, pattern, "pattern")
    needed, history = _needed(program, pattern), DerivationOrder(extraction)
    lines: list[Line] = []
    shown: list[CompiledRule] = []
    for stratum in program.strata:
        if stratum.relations & needed:
            rules = _rules(stratum)
            shown += rules
            title = f"Stratum {len(lines) + 1}: {listed(sorted(stratum.relations), 8)}"
            if isinstance(stratum, CrawlStratum):
                title += " (a document at a time)"
            elif any(rule.on_new for rule in rules):
                title += " (recursive)"
            lines.append(Line("heading", title, "", tuple(_rule_line(rule, history) for rule in rules)))
    seconds = {rule: history.seconds.get(rule, 0.0) for rule in shown}
    summary = f"{counted(len(shown), 'rule')} in {counted(len(lines), 'stratum', 'strata')}: "
    summary += f"{counted(sum(history.facts[rule] for rule in shown), 'fact')} in {_time(sum(seconds.values()))}"
    if len(shown) > 1:
        slowest = max(shown, key=seconds.__getitem__)
        summary += f"; the slowest is `{slowest.rule.relation}` at {file_line(slowest.rule.origin)}"
    direct = [name for name in program.shortcuts if name in needed]
    if direct:
        lines.append(Line("note", f"An ordinary run is faster: it stores no facts for {listed(direct, 8)}."))
    return Explanation(summary, tuple(lines))


def _needed(program: Program, pattern: str | None) -> set[str]:
    needed, pending = set[str](), list(program.rules) if pattern is None else [pattern]
    while pending:
        name = pending.pop()
        if name not in needed:
            needed.add(name)
            pending += [read for rule in program.rules.get(name, ()) for read in rule.rule.reads]
    return needed


def _rules(stratum: Stratum[CompiledRule] | CrawlStratum[CompiledRule]) -> list[CompiledRule]:
    if isinstance(stratum, Stratum):
        return list(stratum.rules)
    return [*stratum.entries, *(rule for part in stratum.strata for rule in part.rules), *stratum.links]


def _rule_line(rule: CompiledRule, history: DerivationOrder) -> Line:
    origin, runs = rule.rule.origin, history.runs[rule]
    cost = f"{counted(history.facts[rule], 'fact')}, {_time(history.seconds.get(rule, 0.0))}"
    steps = [*_step_lines(rule.steps), *([Line("note", code(origin.range), "by position")] if origin.range else [])]
    detail = f"{file_line(origin)}, {cost}" + (f", {runs:,} runs" if runs > 1 else "")
    return Line("rule", code(origin.head), detail, tuple(steps))


def _step_lines(steps: Sequence[Step]) -> Iterator[Line]:
    """The goals that one literal became share its line."""
    for _, own in groupby(steps, key=lambda step: id(step.goal.origin)):
        group = list(own)
        binds = ", ".join(var.name for step in group for var in step.binds if is_named(var))
        detail = ", ".join(dict.fromkeys(map(_method, group))) + (binds and f" → {binds}")
        inner = (line for step in group for line in _step_lines(step.inner))
        yield Line("note", code(group[0].goal.origin), detail, tuple(inner))


def _method(step: Step) -> str:
    goal = step.goal
    match goal:
        case Lookup():
            keys = [str(position) for position, var in enumerate(goal.args, 1) if var in step.bound]
            if len(keys) == len(goal.args):
                return "membership test"
            keys += [f"{position + 1} by text" for position, _ in step.by_text]
            return f"index on argument {', '.join(keys)}" if keys else "scan"
        case Invoke(fetches=True):
            return "fetch"
        case Invoke():
            return "built-in" if step.binds else "test"
        case Compute() | Assign():
            return "compute"
        case Compare():
            return "test"
        case Not():
            return "negation"
        case Collect():
            return "aggregate"


def _time(seconds: float) -> str:
    return f"{seconds * 1000:,.2f} ms"
