"""The proof of a fact, as numbered steps back to the input. It is rebuilt on demand, by evaluating once more."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from elog.engine.builtins.positions import UNBOUNDED
from elog.engine.compiler.emitter import CompiledRule, Fact, Facts, Index
from elog.engine.compiler.ir import ROOT, Collect, Goal, Invoke, Lookup, Not, Var, variables
from elog.engine.compiler.program import Program
from elog.engine.context import entered, remember
from elog.engine.diagnostics import RECOVERED
from elog.engine.dom.objects import text_of
from elog.engine.runtime.evaluation import Evaluation
from elog.errors import ExtractionError
from elog.text import counted
from elog.wrappers.explain.explanation import (
    Line,
    code,
    file_line,
    located,
    more_than,
    quoted,
)
from elog.wrappers.explain.goal_misses import is_landmark_test, landmarks_near
from elog.wrappers.explain.layout import is_layout_goal, layout_evidence
from elog.wrappers.explain.queries import (
    Row,
    can_be_given,
    is_named,
    literals_of,
    solutions,
    value_of,
)
from elog.wrappers.extraction import Extraction

_GIVEN = -1
"""The moment of the facts that no rule derived."""
Claim = tuple[str, Fact]
"""A fact, with its relation."""
_MAX_STEPS = 40
_MAX_UNFOLDED = 8
_KEPT_AT_START, _KEPT_AT_END = 3, 2
_MAX_CONTRIBUTIONS = 5


class DerivationOrder:
    """The order in which an extraction derived its facts.

    A moment is the number of a run of a rule. A fact rests only on facts of earlier moments.
    """

    def __init__(self, extraction: Extraction) -> None:
        extractor = extraction.extractor
        self.database = extractor.base_facts.database(extraction.document)
        self.facts, self.runs = Counter[CompiledRule](), Counter[CompiledRule]()
        self.seconds: dict[CompiledRule, float] = {}
        self._rules: list[CompiledRule] = []
        self._moments = {name: dict.fromkeys(self.database.facts(name), _GIVEN) for name in extractor.program.rules}
        # The same documents, so that objects are equal. Nothing remembered, so that the times are true.
        with entered(replace(extraction.context, memo={})):
            evaluation = Evaluation(self.database, extraction.documents, extractor.limits.max_facts, self._observe)
            evaluation.run(extractor.program.strata)
        self._in_order = {name: list(moments) for name, moments in self._moments.items()}

    def _observe(self, rule: CompiledRule, new: list[Fact], seconds: float) -> None:
        moments = self._moments[rule.rule.relation]
        for fact in new:
            moments.setdefault(fact, len(self._rules))
        self._rules.append(rule)
        self.facts[rule] += len(new)
        self.runs[rule] += 1
        self.seconds[rule] = self.seconds.get(rule, 0.0) + seconds

    def moment(self, relation: str, fact: Fact) -> int:
        return self._moments[relation][fact] if relation in self._moments else _GIVEN

    def rule_at(self, moment: int) -> CompiledRule:
        return self._rules[moment]

    def newest_before(self, relation: str, moment: int) -> Iterator[Fact]:
        if relation not in self._moments:
            return iter(self.database.facts(relation))
        facts = self._in_order[relation]
        end = bisect_left(facts, moment, key=self._moments[relation].__getitem__)
        return map(facts.__getitem__, range(end - 1, -1, -1))


@dataclass(frozen=True, slots=True)
class Past:
    """The database as a rule saw it. Indexes are those of the end, so what they give must still be checked."""

    history: DerivationOrder
    moment: int

    def facts(self, relation: str) -> "_PastRelation":
        return _PastRelation(self, relation)

    def index(self, relation: str, columns: tuple[int, ...], text_columns: tuple[int, ...]) -> Index:
        return self.history.database.index(relation, columns, text_columns)

    def places(self, relation: str) -> Mapping[Fact, Iterable[object]]:
        return self.history.database.places(relation)

    def origins(self, relation: str) -> Mapping[Fact, Iterable[object]]:
        return self.history.database.origins(relation)

    def holds(self, relation: str, fact: Fact) -> bool:
        return fact in self.history.database.facts(relation) and self.history.moment(relation, fact) < self.moment


@dataclass(frozen=True, slots=True)
class _PastRelation:
    past: Past
    name: str

    def __contains__(self, fact: Fact) -> bool:
        return self.past.holds(self.name, fact)

    def __iter__(self) -> Iterator[Fact]:
        # A recursive step rests on the round before it, so this order keeps a long proof from taking quadratic time.
        return self.past.history.newest_before(self.name, self.past.moment)


@dataclass(frozen=True, slots=True)
class Derivation:
    rule: CompiledRule
    row: Row

    @property
    def premises(self) -> dict[Lookup, Claim]:
        lookups = (goal for goal in self.rule.rule.goals if isinstance(goal, Lookup))
        return {goal: (goal.relation, tuple(self.row[var] for var in goal.args)) for goal in lookups}


class Prover:
    """Finds the step by which a fact was derived. Use it inside the extraction's context.

    Premises are always older than their conclusion, so following them ends.
    """

    def __init__(self, extraction: Extraction) -> None:
        self._program, self.history = extraction.extractor.program, remember(DerivationOrder, extraction)

    def derivation(self, claim: Claim, place: object = None) -> Derivation | None:
        """None for a given fact. Where a value was computed in several places, `place` picks one."""
        moment = self.history.moment(*claim)
        if moment == _GIVEN:
            return None
        rule, past = self.history.rule_at(moment), Past(self.history, moment)
        # In a crawl, a negation or an aggregate saw one document alone, and may not hold over all of them.
        positive = [goal for goal in rule.rule.goals if not isinstance(goal, Not)]
        for goals in (rule.rule.goals, positive):
            steps = (Derivation(rule, row) for row in ways_to_derive(self._program, rule, goals, past, claim[1]))
            founded = (step for step in steps if all(past.holds(*premise) for premise in step.premises.values()))
            first = next(founded, None)
            if first and (place is None or place in first.row.values()):
                return first
            if first:
                return next((step for step in founded if place in step.row.values()), first)
        return self._without_aggregates(rule, past, claim)

    def _without_aggregates(self, rule: CompiledRule, past: Past, claim: Claim) -> Derivation:
        lookups = [goal for goal in rule.rule.goals if isinstance(goal, Lookup)]
        if any(isinstance(goal, Collect) for goal in rule.rule.goals):
            head = {arg: value for arg, value in zip(rule.rule.head, claim[1], strict=True) if isinstance(arg, Var)}
            for row in solutions(self._program, rule, lookups, past, head):
                if all(past.holds(*premise) for premise in Derivation(rule, row).premises.values()):
                    return Derivation(rule, row)
        raise ExtractionError(f"the rule at {rule.rule.origin.span} gives other answers when it is run again")


def ways_to_derive(program: Program, rule: CompiledRule, goals: Sequence[Goal], db: Facts, fact: Fact) -> Iterator[Row]:
    head = list(zip(rule.rule.head, fact, strict=True))
    given = {arg: value for arg, value in head if isinstance(arg, Var) and can_be_given(arg, goals)}
    rows = solutions(program, rule, goals, db, given)
    return (row for row in rows if all(value_of(arg, row) == value for arg, value in head))


class Proof:
    def __init__(self, extraction: Extraction, claim: Claim, place: object = None) -> None:
        self._extraction, self._program, self._claim = extraction, extraction.extractor.program, claim
        self._prover = Prover(extraction)
        self._first = self._prover.derivation(claim, place)
        self._steps: dict[Claim, Derivation] = {}
        self._folds: dict[Claim, str] = {}
        self._folded: set[Claim] = set()
        self.source = f"by the rule at {file_line(self._first.rule.rule.origin)}" if self._first else self._given(claim)

    def lines(self) -> Iterator[Line]:
        pending = [self._claim]
        while pending and len(self._steps) < _MAX_STEPS:
            shown = self._fold(self._chain(pending.pop()))
            self._steps |= shown
            pending += [premise for step in shown.values() for premise in step.premises.values()][::-1]
        numbers = {claim: number for number, claim in enumerate(self._steps, 1)}
        for claim, step in self._steps.items():
            rule = step.rule.rule.origin
            yield Line("rule", f"{numbers[claim]}. {code(rule.head)}", file_line(rule), (*self._body(step, numbers),))
            if claim in self._folds:
                yield Line("note", self._folds[claim])
        left = set(filter(self._is_open, pending))
        if left:
            yield Line("note", f"… and the proofs of {counted(len(left), 'more fact')}")

    def _is_open(self, claim: Claim) -> bool:
        return claim not in self._steps and claim not in self._folded and self._prover.history.moment(*claim) != _GIVEN

    def _chain(self, claim: Claim | None) -> dict[Claim, Derivation]:
        """From a fact through the newest premise of each step, which is the recursive one if there is any."""
        chain: dict[Claim, Derivation] = {}
        while claim and self._is_open(claim):
            step = self._first if claim == self._claim else self._prover.derivation(claim)
            assert step is not None
            chain[claim] = step
            premises = filter(self._is_open, step.premises.values())
            claim = max(premises, key=lambda premise: self._prover.history.moment(*premise), default=None)
        return chain

    def _fold(self, chain: dict[Claim, Derivation]) -> dict[Claim, Derivation]:
        if len(chain) <= _MAX_UNFOLDED:
            return chain
        claims = list(chain)
        middle = claims[_KEPT_AT_START:-_KEPT_AT_END]
        rules = {chain[claim].rule for claim in middle}
        last_shown = claims[_KEPT_AT_START - 1]
        by = "the same rule" if rules == {chain[last_shown].rule} else counted(len(rules), "rule")
        self._folds[last_shown] = f"… {len(middle):,} more steps by {by}"
        self._folded.update(middle)
        return {claim: step for claim, step in chain.items() if claim not in self._folded}

    def _body(self, step: Derivation, numbers: dict[Claim, int]) -> Iterator[Line]:
        rule, seen = step.rule.rule, set[Var]()
        for literal, goals in literals_of(rule.goals, frozenset()):
            new = [var for var in dict.fromkeys(var for goal in goals for var in variables(goal)) if var not in seen]
            seen.update(new)
            if literal is rule.origin.head:
                new = [arg for arg in rule.head if isinstance(arg, Var) and arg in new]
            shown = [var for var in new if var in step.row and (is_named(var) or var in rule.head)]
            values = [located(step.row[var], f"{var.name} = " if var.name else "gives ") for var in shown]
            evidence = [line for goal in goals for line in self._evidence(step, goal)]
            yield Line("passed", code(literal), self._support(step, goals, numbers), (*values, *evidence))
        if rule.origin.range:
            yield Line("passed", code(rule.origin.range), "its position is in this range")

    def _support(self, step: Derivation, goals: Sequence[Goal], numbers: dict[Claim, int]) -> str:
        for goal in goals:
            if isinstance(goal, Not):
                return "there is no such match"
            if isinstance(goal, Invoke) and goal.fetches:
                return "loaded"
            if isinstance(goal, Lookup):
                claim = step.premises[goal]
                if claim in numbers:
                    return f"by step {numbers[claim]}"
                return self._given(claim) if self._prover.history.moment(*claim) == _GIVEN else "by steps not shown"
        return ""

    def _given(self, claim: Claim) -> str:
        relation, fact = claim
        stated = self._program.facts.get(relation, {}).get(fact)
        if stated:
            return f"stated at {file_line(stated)}"
        if relation == ROOT and relation not in self._program.directives.relations:
            return "the input"
        declared = self._program.directives.relations[relation]
        if declared.span.source.name == RECOVERED:
            return "found by recovery, whose methods `_evidence` lists"
        return f"a row of the @relation at {file_line(declared)}: {', '.join(quoted(text_of(part)) for part in fact)}"

    def _evidence(self, step: Derivation, goal: Goal) -> Iterator[Line]:
        """What made a literal true without being bound to a variable."""
        if not step.row.keys() >= set(variables(goal)):
            return
        if isinstance(goal, Collect):
            outer = {var: step.row[var] for var in goal.outer}
            rows = solutions(self._program, step.rule, goal.goals, self._extraction.database, outer)
            values = list(dict.fromkeys(value_of(goal.term, row) for row in rows))
            yield from (located(value, f"{goal.aggregate} over ") for value in values[:_MAX_CONTRIBUTIONS])
            yield from more_than(_MAX_CONTRIBUTIONS, values)
        elif isinstance(goal, Invoke) and is_layout_goal(goal):
            yield from layout_evidence(goal, step.row)
        elif isinstance(goal, Invoke) and is_landmark_test(goal) and len(goal.args) <= 5:
            scope, item, path, *window = (value_of(arg, step.row) for arg in goal.args)
            near = landmarks_near(goal.predicate.name, scope, item, path, *(window or (0, UNBOUNDED)))
            yield from (located(found, f"at distance {distance}: ") for found, distance in islice(near, 1))
