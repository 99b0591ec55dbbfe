"""Follows a missing instance through its rules, and the patterns that they read, to the literal that is to blame."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from elog.engine.compiler.emitter import CompiledRule
from elog.engine.compiler.ir import ROOT, Collect, Goal, Invoke, Lookup, Var, can_bind, variables
from elog.engine.dom.paths import Path
from elog.engine.syntax import ast
from elog.text import counted
from elog.wrappers.explain.explanation import MAX_SAMPLES, Line, LiteralFailure, code, file_line, texts
from elog.wrappers.explain.goal_misses import arguments_of, examine_goal
from elog.wrappers.explain.path_misses import where_path_loses
from elog.wrappers.explain.queries import (
    OWNER,
    Focus,
    Funnel,
    Row,
    Stage,
    funnel_lines,
    parent_literal,
    value_of,
    values_of,
)
from elog.wrappers.extraction import Extraction

_MAX_RULES = 60
"""How many rules one question may look into."""
_MAX_RULES_OF_RELATION = 12
_MAX_DEPTH = 20
_MAX_OTHER_PARENTS = 12


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """Why a relation, or one of its rules, does not give what was asked for."""

    verdict: LiteralFailure
    culprit: ast.Node | None
    lines: tuple[Line, ...] = ()
    through: tuple[str, ...] = ()
    """The relations between the question and the culprit's rule."""
    owners: frozenset[Any] = frozenset()
    """The parents that this is the reason for; empty for all."""
    is_circular: bool = False
    is_idle: bool = False
    """The rule derives nothing anywhere on the page."""
    progress: float = 0
    saw_it: bool = False
    """The expected value was a candidate, and a later literal rejected it."""

    @property
    def reason(self) -> str:
        said = f"`{code(self.culprit)}` at {file_line(self.culprit)} {self.verdict}" if self.culprit else self.verdict
        return (
            f"it needs {' → '.join(f'`{name}`' for name in self.through)}, where {said}" if self.through else f"{said}"
        )

    @property
    def rank(self) -> tuple[Any, ...]:
        """Among alternative rules, the one that was most likely meant to match."""
        is_positive = not isinstance(self.culprit, ast.Negation)
        return not self.is_circular, self.saw_it, self.is_idle, bool(self.verdict.fixes), is_positive, self.progress


class Inquiry:
    """One question. It needs the extraction's ambient."""

    def __init__(self, extraction: Extraction) -> None:
        self._extraction, self._program, self._db = extraction, extraction.extractor.program, extraction.database
        self._open: list[str] = []
        self._done: dict[str, Diagnosis] = {}
        self._rules_left = _MAX_RULES

    def relation(self, name: str, focus: Focus) -> Diagnosis:
        if not (rules := self._program.rules.get(name, ())):
            return Diagnosis(
                LiteralFailure(f"`{name}` has no rules, and {counted(len(self._db.facts(name)), 'fact')}"), None
            )
        self._open.append(name)
        findings: list[Diagnosis] = []
        # Rules that can start come first, since those that read their own relation fail whenever these do.
        for rule in sorted(rules, key=lambda rule: bool(rule.on_new))[:_MAX_RULES_OF_RELATION]:
            if self._rules_left > 0 or not findings:
                self._rules_left -= 1
                findings.append(self._rule(rule, focus))
        self._open.pop()
        lines = [line for finding in findings for line in finding.lines]
        if left := len(rules) - len(findings):
            lines.append(Line("note", f"… and {counted(left, 'more rule')} for `{name}`"))
        best = max(findings, key=lambda finding: finding.rank)
        self._done[name] = replace(best, lines=())
        return replace(best, lines=tuple(lines))

    def _rule(self, rule: CompiledRule, focus: Focus) -> Diagnosis:
        origin = rule.rule.origin
        funnel = Funnel.run(self._extraction, rule, rule.rule.goals, *focus.start(self._extraction, rule.rule))
        is_idle = self._is_idle(rule)
        if stage := funnel.dead_end:
            finding = self._stage(funnel, stage, focus)
            waits_for_base = finding.is_circular and not all(r.on_new for r in self._program.rules[rule.rule.relation])
            if is_idle and not (finding.through or focus.wanted or waits_for_base):
                finding = self._wrong_parent(funnel, stage, focus, finding)
            progress = funnel.stages.index(stage) / len(funnel.stages)
            owners = frozenset(row[OWNER] for row in stage.entered if OWNER in row)
            saw_it = finding.saw_it or bool(focus.wanted and rule.rule.head and rule.rule.head[-1] in stage.entered[0])
            finding = replace(finding, progress=progress, owners=owners, saw_it=saw_it)
        else:
            finding = self._range(funnel, focus) or self._survivors(funnel)
        below = finding.lines or finding.verdict.lines()
        fails_in_range = isinstance(finding.culprit, ast.Range) and not stage
        body = funnel_lines(funnel, below, fails_in_range=fails_in_range)
        line = Line("rule", code(origin.head), file_line(origin), tuple(body))
        return replace(finding, lines=(line,), is_idle=is_idle or fails_in_range)

    def _is_idle(self, rule: CompiledRule) -> bool:
        """Running a rule again can cost as much as the page did, so that comes last."""
        if not self._db.facts(rule.rule.relation):
            return True
        return len(self._program.rules[rule.rule.relation]) > 1 and next(rule.whole.run(self._db), None) is None

    def _stage(self, funnel: Funnel, stage: Stage, focus: Focus) -> Diagnosis:
        if stage.unwanted:
            return self._other_values(funnel, stage, focus)
        goal, rows = funnel.failing_goal(stage)
        if isinstance(goal, Collect):
            inner = Funnel.run(self._extraction, funnel.rule, goal.goals, rows)
            if end := inner.dead_end:
                finding = self._stage(inner, end, Focus())
                return replace(finding, lines=tuple(funnel_lines(inner, finding.lines or finding.verdict.lines())))
            given = texts(values_of(goal.term, inner.rows))
            return Diagnosis(LiteralFailure(f"has no {goal.aggregate} of {given}"), stage.literal)
        if isinstance(goal, Lookup) and (deeper := self._focus_below(goal, rows, focus)):
            return self._descend(goal.relation, deeper, stage.literal)
        verdict = examine_goal(self._extraction, goal, rows)
        if funnel.is_cut:
            verdict.remarks.append("only the first candidates were followed, as there are so many")
        return Diagnosis(verdict, stage.literal)

    def _focus_below(self, goal: Lookup, rows: list[Row], focus: Focus) -> Focus | None:
        """The question to put to the relation that a literal reads; None where the literal itself is at fault."""
        name = goal.relation
        if name not in self._program.rules or name == ROOT:
            return None
        above = sorted(self._program.parents.get(name, ()))
        if not self._db.facts(name):
            return Focus(parent_patterns=self._extraction.extractor.shaper.nester.parents.get(name, ()))
        bound = [var in rows[0] for var in goal.args]
        if bound == [True, False] and above:
            parents = values_of(goal.args[0], rows)
            return Focus(parents, above) if set(parents) & self._instances(above).keys() else None
        is_go_between = name not in self._extraction.extractor.shaper.nester.by_pattern
        if bound == [False, True] and is_go_between and set(above) & set(focus.parent_patterns):
            return Focus(values_of(goal.args[1], rows), above)
        return None

    def _descend(self, name: str, focus: Focus, literal: ast.Node) -> Diagnosis:
        if name in self._open:
            return Diagnosis(
                LiteralFailure(f"waits for a first `{name}`, which no rule gives"), literal, is_circular=True
            )
        if name in self._done:
            finding = replace(self._done[name], lines=(Line("note", f"see `{name}` above"),))
        elif self._rules_left <= 0 or len(self._open) >= _MAX_DEPTH:
            return Diagnosis(LiteralFailure(f"finds no `{name}`; ask about that pattern to go on"), literal)
        else:
            finding = self.relation(name, focus)
        if finding.is_circular:  # the ring is entered here, which says more than where it closes
            verdict = LiteralFailure(f"waits for `{name}`, which in turn waits for `{self._open[-1]}`")
            return Diagnosis(verdict, literal, finding.lines, is_circular=True)
        return replace(finding, through=(name, *finding.through))

    def _other_values(self, funnel: Funnel, stage: Stage, focus: Focus) -> Diagnosis:
        """The literal gives values, but not the one in question."""
        instance, wanted = funnel.rule.rule.head[-1], focus.wanted
        verdict = LiteralFailure(f"gives only {texts(values_of(instance, stage.unwanted))}")
        if wanted is None:
            return Diagnosis(LiteralFailure("gives nothing inside that parent"), stage.literal)
        for goal in stage.goals:
            if isinstance(goal, Lookup) and goal.args[-1] is instance and goal.relation in self._program.parents:
                return self._descend(goal.relation, Focus(wanted=wanted), stage.literal)
            if isinstance(goal, Invoke) and instance in can_bind(goal) and goal.args[0] in stage.entered[0]:
                scopes = list(filter(wanted, values_of(goal.args[0], stage.entered)))
                if not scopes and (outer := self._outside_scopes(funnel, goal.args[0], focus)):
                    return outer
                paths = arguments_of(goal, stage.entered, ("path",), self._program.catalog)
                if scopes and paths and isinstance(paths[0], Path):
                    verdict = where_path_loses(paths[0], scopes, wanted) or verdict
        return Diagnosis(verdict, stage.literal)

    def _outside_scopes(self, funnel: Funnel, scope: object, focus: Focus) -> Diagnosis | None:
        """No scope holds the expected value, so the question goes to the literal that gives the scopes."""
        stage = next((stage for stage in funnel.stages if stage.left and scope in stage.left[0]), None)
        if stage is None or not isinstance(scope, Var):
            return None
        for goal in stage.goals:
            if isinstance(goal, Lookup) and goal.args[-1] is scope and goal.relation in self._program.parents:
                if focus.parents:
                    return Diagnosis(LiteralFailure("is that record, and the text stands outside it"), stage.literal)
                if goal.relation in self._open:
                    break
                return self._descend(goal.relation, Focus(wanted=focus.wanted), stage.literal)
        return Diagnosis(LiteralFailure(f"gives no {scope.name} that holds it"), stage.literal)

    def _wrong_parent(self, funnel: Funnel, stage: Stage, focus: Focus, finding: Diagnosis) -> Diagnosis:
        """Tries the rule under other parents. Where it works under the model's, its own parent literal is wrong."""
        rule = funnel.rule.rule
        first = next((goal.args[-1] for goal in rule.goals if isinstance(goal, Lookup) and goal.args), None)
        var = rule.head[0] if len(rule.head) == 2 else first
        binder = parent_literal(rule, var) if isinstance(var, Var) else None
        if binder is None or not isinstance(var, Var):
            return finding
        rest = [goal for goal in rule.goals if goal is not binder]
        if not rest or any(_is_shared(other, rest) for other in binder.args[:-1]):
            return finding
        meant = [name for name in focus.parent_patterns if name != binder.relation]
        others = [name for name in (*self._program.parents, ROOT) if name not in (binder.relation, rule.relation)]
        names = [*meant, *([] if finding.verdict.fixes else others[-_MAX_OTHER_PARENTS:])]
        for name in dict.fromkeys(names):
            seeds = [{var: scope} for scope in islice(self._instances([name]), MAX_SAMPLES)]
            if not seeds or not (rows := Funnel.run(self._extraction, funnel.rule, rest, seeds).rows):
                continue
            under = "the document, `root`" if name == ROOT else f"`{name}`"
            if name in meant and binder.relation not in focus.parent_patterns:
                fix = f"the rule matches under {under}, which is its parent in the model"
                lines = (*finding.verdict.details, Line("hint", fix))
                return Diagnosis(LiteralFailure("is the wrong parent", [fix]), binder.origin, lines)
            found = texts(values_of(rule.head[-1], rows), 2) if rule.head else "it"
            finding.verdict.remarks.insert(0, f"under {under}, not `{binder.relation}`, the rule would find {found}")
            break
        return finding

    def _instances(self, patterns: list[str]) -> dict[Any, None]:
        return dict.fromkeys(fact[-1] for name in patterns for fact in self._db.facts(name))

    def _range(self, funnel: Funnel, focus: Focus) -> Diagnosis | None:
        rule = funnel.rule.rule
        facts = dict.fromkeys(tuple(value_of(arg, row) for arg in rule.head) for row in funnel.rows)
        if rule.origin.range is None or any(fact in self._db.facts(rule.relation) for fact in facts):
            return None
        if focus.wanted or (focus.parents and len(rule.head) == 1):
            verdict = LiteralFailure("leaves it out, as it is at another position")
            if len(rule.head) == 1:
                verdict.remarks.append("with one argument in the head, a range counts over the whole document")
            return Diagnosis(verdict, rule.origin.range, progress=1, saw_it=True)
        most = max(Counter(fact[:-1] for fact in facts).values())
        verdict = LiteralFailure(f"keeps nothing: no parent has more than {counted(most, 'match', 'matches')}")
        verdict.fixes.append("a range counts from 1, and [-1] is the last match")
        return Diagnosis(verdict, rule.origin.range, progress=1)

    def _survivors(self, funnel: Funnel) -> Diagnosis:
        """The rule gives instances. Its last literal to reject any is the likeliest reason for too few."""
        head = funnel.rule.rule.head
        found = len({tuple(value_of(arg, row) for arg in head) for row in funnel.rows})
        if stage := next((stage for stage in reversed(funnel.stages) if stage.rejected), None):
            rejected = f"rejects {len(stage.rejected):,} of {counted(len(stage.entered), 'candidate')}"
            return Diagnosis(LiteralFailure(rejected), stage.literal, progress=1)
        given = texts((value_of(arg, row) for row in funnel.rows for arg in head[-1:]), 3)
        origin = funnel.rule.rule.origin
        return Diagnosis(LiteralFailure(f"the rule at {file_line(origin)} finds {found:,}: {given}"), None, progress=1)


def _is_shared(var: Var, goals: list[Goal]) -> bool:
    return any(var in variables(goal) for goal in goals)
