"""Finds the pages that rules would ask about their layout, even where the rules stop short of asking."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from elog.engine.compiler import ir
from elog.engine.compiler.emitter import CompiledRule, compile_rule
from elog.engine.compiler.locality import all_steps, loads_page, source_of
from elog.engine.compiler.planner import Step
from elog.engine.compiler.program import Program


class LayoutScope(NamedTuple):
    relation: str
    """One of its rules goes by the layout."""
    finder: CompiledRule
    """Gives the objects in which that rule starts to look, or the links to them."""
    gives_links: bool


def layout_scopes(program: Program, relations: set[str]) -> list[LayoutScope]:
    found = []
    for relation in sorted(relations):
        seen = set[tuple[str, int]]()
        for rule in program.rules[relation]:
            for step in all_steps(rule.steps):
                if isinstance(step.goal, ir.Invoke) and ir.needs_layout(step.goal):
                    finders = _finders(program, rule, step.goal.args[0], step, seen)
                    found += [LayoutScope(relation, *finder) for finder in finders]
    return found


def _finders(
    program: Program, rule: CompiledRule, arg: ir.Arg | None, reader: Step | None, seen: set[tuple[str, int]]
) -> Iterator[tuple[CompiledRule, bool]]:
    """Follows an object back to where its page enters the rule, and on into the rules that it comes from."""
    binders = {var: step for step in all_steps(rule.steps) for var in step.binds}
    step = binders.get(arg) if isinstance(arg, ir.Var) else None
    if step is None or arg is None:
        return
    goal = step.goal
    if isinstance(goal, ir.Lookup):
        if reader and step in rule.steps:
            yield _finder(program, rule, arg, reader), False
        column = goal.relation, goal.args.index(arg)
        if column not in seen and goal.relation != ir.ROOT:
            seen.add(column)
            for other in program.rules.get(goal.relation, ()):
                yield from _finders(program, other, other.rule.head[column[1]], None, seen)
    elif isinstance(goal, ir.Invoke) and loads_page(goal):
        if reader and step in rule.steps:
            yield _finder(program, rule, goal.args[0], step), True
    else:
        yield from _finders(program, rule, source_of(step, rule.objects), step, seen)


def _finder(program: Program, rule: CompiledRule, wanted: ir.Arg, end: Step) -> CompiledRule:
    """The steps before `end` may still rule a page out, by its address, say."""
    steps = rule.steps
    place = next(place for place, step in enumerate(steps) if any(one is end for one in all_steps([step])))
    finder = replace(rule.rule, head=(wanted,), goals=tuple(step.goal for step in steps[:place]))
    return compile_rule(finder, frozenset(), set(program.columns), program.catalog)
