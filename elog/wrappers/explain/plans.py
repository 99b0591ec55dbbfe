"""How a program runs: its strata, the order within each body, and what each rule cost."""

from collections.abc import Iterator, Sequence

from elog.engine.compiler.emitter import CompiledRule
from elog.engine.compiler.ir import Assign, Collect, Compare, Compute, Invoke, Lookup, Not, reads
from elog.engine.compiler.planner import Step
from elog.engine.compiler.program import Program
from elog.engine.compiler.strata import CrawlStratum, Stratum
from elog.text import counted
from elog.wrappers.explain.explanation import Explanation, Line, code, file_line, listed
from elog.wrappers.explain.queries import is_named, unknown
from elog.wrappers.explain.why import DerivationOrder
from elog.wrappers.extraction import Extraction


def plan(extraction: Extraction, pattern: str | None = None) -> Explanation:
    """For the whole program, or for a pattern and all that it reads."""
    program = extraction.extractor.program
    if pattern is not None and pattern not in program.arities:
        raise unknown(extraction, pattern, "pattern")
    needed, history = _needed(program, pattern), DerivationOrder(extraction)
    lines: list[Line] = []
    shown: list[CompiledRule] = []
    for stratum in program.strata:
        if stratum.relations & needed:
            shown += (rules := _rules(stratum))
            is_recursive = any(rule.on_new for rule in rules)
            kind = "a document at a time" if isinstance(stratum, CrawlStratum) else "recursive" if is_recursive else ""
            title = f"Stratum {len(lines) + 1}: {listed(sorted(stratum.relations), 8)}" + (kind and f" ({kind})")
            lines.append(Line("heading", title, "", tuple(_rule_line(rule, history) for rule in rules)))
    seconds = {rule: history.seconds.get(rule, 0.0) for rule in shown}
    summary = f"{counted(len(shown), 'rule')} in {counted(len(lines), 'stratum', 'strata')}: "
    summary += f"{counted(sum(history.facts[rule] for rule in shown), 'fact')} in {_time(sum(seconds.values()))}"
    if len(shown) > 1:
        slowest = max(shown, key=seconds.__getitem__)
        summary += f"; the slowest is `{slowest.rule.relation}` at {file_line(slowest.rule.origin)}"
    if direct := [name for name in program.shortcuts if name in needed]:
        lines.append(Line("note", f"An ordinary run is faster: it stores no facts for {listed(direct, 8)}."))
    return Explanation(summary, tuple(lines))


def _needed(program: Program, pattern: str | None) -> set[str]:
    needed, pending = set[str](), list(program.rules) if pattern is None else [pattern]
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += [read for rule in program.rules.get(name, ()) for read in reads(rule.rule)]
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
    groups: list[list[Step]] = []
    for step in steps:
        if groups and groups[-1][0].goal.origin is step.goal.origin:
            groups[-1].append(step)
        else:
            groups.append([step])
    for group in groups:
        binds = ", ".join(var.name for step in group for var in step.binds if is_named(var))
        detail = ", ".join(dict.fromkeys(map(_method, group))) + (binds and f" → {binds}")
        inner = (line for step in group for line in _step_lines(step.inner))
        yield Line("note", code(group[0].goal.origin), detail, tuple(inner))


def _method(step: Step) -> str:
    match goal := step.goal:
        case Lookup():
            keys = [str(position) for position, var in enumerate(goal.args, 1) if var in step.bound]
            if len(keys) == len(goal.args):
                return "membership test"
            keys += [f"{position + 1} by text" for position, _ in step.by_text]
            return f"index on argument {', '.join(keys)}" if keys else "scan"
        case Invoke():
            return "fetch" if goal.fetches else "built-in" if step.binds else "test"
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
