"""Follows a missing instance through its rules, and the patterns that they read, to the literal that is to blame."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from elog.engine.compiler.emitter import CompiledRule
from elog.engine.compiler.ir import ROOT, Collect, Invoke, Lookup, LoweredRule, Var, can_bind, variables
from elog.engine.dom.objects import WebObject, encloses, nearest_enclosing
from elog.engine.dom.paths import Path
from elog.engine.syntax import ast
from elog.text import counted
from elog.wrappers.explain.explanation import MAX_SAMPLES, Explanation, Line, LiteralFailure, code, file_line, texts
from elog.wrappers.explain.goal_misses import arguments_of, examine_goal
from elog.wrappers.explain.path_misses import where_path_loses
from elog.wrappers.explain.queries import Funnel, Row, Stage, can_be_given, funnel_lines, value_of, values_of
from elog.wrappers.extraction import Extraction

_MAX_RULES = 60
"""How many rules one question may look into."""
_MAX_RULES_OF_RELATION = 12
_MAX_DEPTH = 20
_MAX_OTHER_PARENTS = 12
_OWNER = Var()
"""Carried through a funnel: the parent that a row started from."""


@dataclass(frozen=True, slots=True)
class Focus:
    """What a why-not question is about."""

    parents: Sequence[Any] = ()
    """The instances under which something is missing. Without any, the question is about the whole page."""
    parent_patterns: Sequence[str] = ()
    """What the model nests the pattern under."""
    wanted: Callable[[Any], bool] | None = None
    """Tells whether a value is, or holds, the one that the user expected."""
    exactly: Callable[[Any], bool] | None = None
    """A stricter test for the pattern that was asked about: it is not enough that markup within holds the value."""

    def start(self, extraction: Extraction, rule: LoweredRule) -> tuple[list[Row], Callable[[Row], bool] | None]:
        """The seeds of a funnel, and the test for the rows that it should keep."""
        var = self._parent_variable(rule)
        instance = rule.head[-1] if rule.head else None
        wanted = self.exactly or self.wanted
        seeds = [Row()]
        if self.parents and var:
            seeds = [{_OWNER: owner, var: scope} for scope, owner in self._scopes(extraction, rule, var).items()]
        elif self.parents and len(rule.head) == 1 and wanted is None:
            wanted = self._is_inside
        if wanted is None or not isinstance(instance, Var):
            return seeds, None
        return seeds, lambda row: instance not in row or wanted(row[instance])

    def _parent_variable(self, rule: LoweredRule) -> Var | None:
        lookups = (goal for goal in rule.goals if isinstance(goal, Lookup) and goal.relation in self.parent_patterns)
        heads = rule.head[:1] if len(rule.head) == 2 else [goal.args[-1] for goal in lookups]
        return next((arg for arg in heads if isinstance(arg, Var) and can_be_given(arg, rule.goals)), None)

    def _is_inside(self, value: object) -> bool:
        return not isinstance(value, WebObject) or any(encloses(parent, value) for parent in self.parents)

    def _scopes(self, extraction: Extraction, rule: LoweredRule, var: Var) -> dict[Any, Any]:
        """The values of the parent variable, each with its record. A rule may go through a pattern inside that."""
        binder = _parent_literal(rule, var)
        inner: dict[Any, Any] = {}
        if binder and binder.relation not in (*self.parent_patterns, ROOT):
            stated = dict.fromkeys(fact[-1] for fact in extraction.database.facts(binder.relation))
            inner = nearest_enclosing(list(stated), set(self.parents), strictly=False)
        served = set(inner.values())
        return inner | {parent: parent for parent in self.parents if parent not in served}


def _parent_literal(rule: LoweredRule, var: Var | None) -> Lookup | None:
    """The one that says what the parent is an instance of, as `book(S)` does."""
    return next((goal for goal in rule.goals if isinstance(goal, Lookup) and goal.args[-1:] == (var,)), None)


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """Why a relation, or one of its rules, does not give what was asked for."""

    failure: LiteralFailure
    culprit: ast.Syntax | None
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
        said = str(self.failure)
        if self.culprit:
            said = f"`{code(self.culprit)}` at {file_line(self.culprit)} {said}"
        chain = " → ".join(f"`{name}`" for name in self.through)
        return f"it needs {chain}, where {said}" if chain else said

    @property
    def rank(self) -> tuple[Any, ...]:
        """Among alternative rules, the one that was most likely meant to match."""
        is_positive = not isinstance(self.culprit, ast.Negation)
        return not self.is_circular, self.saw_it, self.is_idle, bool(self.failure.fixes), is_positive, self.progress

    def explanation(self, subject: str) -> Explanation:
        return Explanation(f"{subject}: {self.reason}", self.lines, self.culprit.span if self.culprit else None)


class Inquiry:
    """Answers one question, within a budget of rules. Use it inside the extraction's context."""

    def __init__(self, extraction: Extraction) -> None:
        self._extraction, self._program, self._db = extraction, extraction.extractor.program, extraction.database
        self._open: list[str] = []
        self._done: dict[str, Diagnosis] = {}
        self._rules_left = _MAX_RULES

    def relation(self, name: str, focus: Focus) -> Diagnosis:
        rules = self._program.rules.get(name, ())
        if not rules:
            facts = counted(len(self._db.facts(name)), "fact")
            return Diagnosis(LiteralFailure(f"`{name}` has no rules, and {facts}"), None)
        self._open.append(name)
        diagnoses: list[Diagnosis] = []
        # Rules that can start come first, since those that read their own relation fail whenever these do.
        for rule in sorted(rules, key=lambda rule: bool(rule.on_new))[:_MAX_RULES_OF_RELATION]:
            if self._rules_left > 0 or not diagnoses:
                self._rules_left -= 1
                diagnoses.append(self._rule(rule, focus))
        self._open.pop()
        lines = [line for diagnosis in diagnoses for line in diagnosis.lines]
        if len(rules) > len(diagnoses):
            lines.append(Line("note", f"… and {counted(len(rules) - len(diagnoses), 'more rule')} for `{name}`"))
        best = max(diagnoses, key=lambda diagnosis: diagnosis.rank)
        self._done[name] = replace(best, lines=())
        return replace(best, lines=tuple(lines))

    def _rule(self, rule: CompiledRule, focus: Focus) -> Diagnosis:
        origin = rule.rule.origin
        funnel = Funnel.run(self._extraction, rule, rule.rule.goals, *focus.start(self._extraction, rule.rule))
        is_idle = self._is_idle(rule)
        stage = funnel.dead_end
        if stage:
            diagnosis = self._stage(funnel, stage, focus)
            waits_for_base = diagnosis.is_circular and not all(
                r.on_new for r in self._program.rules[rule.rule.relation]
            )
            if is_idle and not (diagnosis.through or focus.wanted or waits_for_base):
                diagnosis = self._wrong_parent(funnel, stage, focus, diagnosis)
            progress = funnel.stages.index(stage) / len(funnel.stages)
            owners = frozenset(row[_OWNER] for row in stage.entered if _OWNER in row)
            saw_it = diagnosis.saw_it or bool(
                focus.wanted and rule.rule.head and rule.rule.head[-1] in stage.entered[0]
            )
            diagnosis = replace(diagnosis, progress=progress, owners=owners, saw_it=saw_it)
        else:
            diagnosis = self._range(funnel, focus) or self._survivors(funnel)
        below = diagnosis.lines or diagnosis.failure.lines()
        fails_in_range = isinstance(diagnosis.culprit, ast.Range) and not stage
        body = funnel_lines(funnel, below, fails_in_range=fails_in_range)
        line = Line("rule", code(origin.head), file_line(origin), tuple(body))
        return replace(diagnosis, lines=(line,), is_idle=is_idle or fails_in_range)

    def _is_idle(self, rule: CompiledRule) -> bool:
        """Running a rule again can cost as much as the page did, so that comes last."""
        if not self._db.facts(rule.rule.relation):
            return True
        return len(self._program.rules[rule.rule.relation]) > 1 and next(rule.whole(self._db), None) is None

    def _stage(self, funnel: Funnel, stage: Stage, focus: Focus) -> Diagnosis:
        if stage.unwanted:
            return self._other_values(funnel, stage, focus)
        goal, rows = funnel.failing_goal(stage)
        if isinstance(goal, Collect):
            inner = Funnel.run(self._extraction, funnel.rule, goal.goals, rows)
            if inner.dead_end:
                diagnosis = self._stage(inner, inner.dead_end, Focus())
                return replace(
                    diagnosis, lines=tuple(funnel_lines(inner, diagnosis.lines or diagnosis.failure.lines()))
                )
            given = texts(values_of(goal.term, inner.rows))
            return Diagnosis(LiteralFailure(f"has no {goal.aggregate} of {given}"), stage.literal)
        if isinstance(goal, Lookup):
            deeper = self._focus_below(goal, rows, focus)
            if deeper:
                return self._descend(goal.relation, deeper, stage.literal)
        failure = examine_goal(self._extraction, goal, rows)
        if funnel.is_cut:
            failure.remarks.append("only the first candidates were followed, as there are so many")
        return Diagnosis(failure, stage.literal)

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
        is_helper = name not in self._extraction.extractor.shaper.nester.by_pattern
        if bound == [False, True] and is_helper and set(above) & set(focus.parent_patterns):
            return Focus(values_of(goal.args[1], rows), above)
        return None

    def _descend(self, name: str, focus: Focus, literal: ast.Syntax) -> Diagnosis:
        if name in self._open:
            failure = LiteralFailure(f"waits for a first `{name}`, which no rule gives")
            return Diagnosis(failure, literal, is_circular=True)
        if name in self._done:
            diagnosis = replace(self._done[name], lines=(Line("note", f"see `{name}` above"),))
        elif self._rules_left <= 0 or len(self._open) >= _MAX_DEPTH:
            return Diagnosis(LiteralFailure(f"finds no `{name}`; ask about that pattern to go on"), literal)
        else:
            diagnosis = self.relation(name, focus)
        if diagnosis.is_circular:  # the cycle is entered here, which says more than where it closes
            failure = LiteralFailure(f"waits for `{name}`, which in turn waits for `{self._open[-1]}`")
            return Diagnosis(failure, literal, diagnosis.lines, is_circular=True)
        return replace(diagnosis, through=(name, *diagnosis.through))

    def _other_values(self, funnel: Funnel, stage: Stage, focus: Focus) -> Diagnosis:
        """The literal gives values, but not the one in question."""
        instance, wanted = funnel.rule.rule.head[-1], focus.wanted
        failure = LiteralFailure(f"gives only {texts(values_of(instance, stage.unwanted))}")
        if wanted is None:
            return Diagnosis(LiteralFailure("gives nothing inside that parent"), stage.literal)
        for goal in stage.goals:
            if isinstance(goal, Lookup) and goal.args[-1] is instance and goal.relation in self._program.parents:
                return self._descend(goal.relation, Focus(wanted=wanted), stage.literal)
            if isinstance(goal, Invoke) and instance in can_bind(goal) and goal.args[0] in stage.entered[0]:
                scopes = list(filter(wanted, values_of(goal.args[0], stage.entered)))
                outer = None if scopes else self._outside_scopes(funnel, goal.args[0], focus)
                if outer:
                    return outer
                paths = arguments_of(goal, stage.entered, ("path",), self._program.catalog)
                if scopes and paths and isinstance(paths[0], Path):
                    failure = where_path_loses(paths[0], scopes, wanted) or failure
        return Diagnosis(failure, stage.literal)

    def _outside_scopes(self, funnel: Funnel, scope: object, focus: Focus) -> Diagnosis | None:
        """No scope holds the expected value, so the question goes to the literal that gives the scopes."""
        stage = next((stage for stage in funnel.stages if stage.left and scope in stage.left[0]), None)
        if stage is None or not isinstance(scope, Var):
            return None
        for goal in stage.goals:
            if isinstance(goal, Lookup) and goal.args[-1] is scope and goal.relation in self._program.parents:
                if focus.parents:
                    return Diagnosis(LiteralFailure("is that record, and the text is outside it"), stage.literal)
                if goal.relation in self._open:
                    break
                return self._descend(goal.relation, Focus(wanted=focus.wanted), stage.literal)
        return Diagnosis(LiteralFailure(f"gives no {scope.name} that holds it"), stage.literal)

    def _wrong_parent(self, funnel: Funnel, stage: Stage, focus: Focus, diagnosis: Diagnosis) -> Diagnosis:
        """Tries the rule under other parents. Where it works under the model's, its own parent literal is wrong."""
        rule = funnel.rule.rule
        first = next((goal.args[-1] for goal in rule.goals if isinstance(goal, Lookup) and goal.args), None)
        var = rule.head[0] if len(rule.head) == 2 else first
        binder = _parent_literal(rule, var) if isinstance(var, Var) else None
        if binder is None or not isinstance(var, Var):
            return diagnosis
        rest = [goal for goal in rule.goals if goal is not binder]
        if not rest or any(other in variables(goal) for other in binder.args[:-1] for goal in rest):
            return diagnosis
        meant = [name for name in focus.parent_patterns if name != binder.relation]
        others = [name for name in (*self._program.parents, ROOT) if name not in (binder.relation, rule.relation)]
        names = [*meant, *([] if diagnosis.failure.fixes else others[-_MAX_OTHER_PARENTS:])]
        for name in dict.fromkeys(names):
            seeds = [{var: scope} for scope in islice(self._instances([name]), MAX_SAMPLES)]
            rows = Funnel.run(self._extraction, funnel.rule, rest, seeds).rows if seeds else []
            if not rows:
                continue
            under = "the document, `root`" if name == ROOT else f"`{name}`"
            if name in meant and binder.relation not in focus.parent_patterns:
                fix = f"the rule matches under {under}, which is its parent in the model"
                lines = (*diagnosis.failure.details, Line("hint", fix))
                return Diagnosis(LiteralFailure("is the wrong parent", [fix]), binder.origin, lines)
            found = texts(values_of(rule.head[-1], rows), 2) if rule.head else "it"
            diagnosis.failure.remarks.insert(0, f"under {under}, not `{binder.relation}`, the rule would find {found}")
            break
        return diagnosis

    def _instances(self, patterns: list[str]) -> dict[Any, None]:
        return dict.fromkeys(fact[-1] for name in patterns for fact in self._db.facts(name))

    def _range(self, funnel: Funnel, focus: Focus) -> Diagnosis | None:
        rule = funnel.rule.rule
        facts = dict.fromkeys(tuple(value_of(arg, row) for arg in rule.head) for row in funnel.rows)
        if rule.origin.range is None or any(fact in self._db.facts(rule.relation) for fact in facts):
            return None
        if focus.wanted or (focus.parents and len(rule.head) == 1):
            failure = LiteralFailure("leaves it out, as it is at another position")
            if len(rule.head) == 1:
                failure.remarks.append("with one argument in the head, a range counts over the whole document")
            return Diagnosis(failure, rule.origin.range, progress=1, saw_it=True)
        most = max(Counter(fact[:-1] for fact in facts).values())
        failure = LiteralFailure(f"keeps nothing: no parent has more than {counted(most, 'match', 'matches')}")
        failure.fixes.append("a range counts from 1, and [-1] is the last match")
        return Diagnosis(failure, rule.origin.range, progress=1)

    def _survivors(self, funnel: Funnel) -> Diagnosis:
        """The rule gives instances. Its last literal to reject any is the likeliest reason for too few."""
        head = funnel.rule.rule.head
        found = len({tuple(value_of(arg, row) for arg in head) for row in funnel.rows})
        for stage in reversed(funnel.stages):
            if stage.rejected:
                rejected = f"rejects {len(stage.rejected):,} of {counted(len(stage.entered), 'candidate')}"
                return Diagnosis(LiteralFailure(rejected), stage.literal, progress=1)
        given = texts((value_of(arg, row) for row in funnel.rows for arg in head[-1:]), 3)
        origin = funnel.rule.rule.origin
        return Diagnosis(LiteralFailure(f"the rule at {file_line(origin)} finds {found:,}: {given}"), None, progress=1)
