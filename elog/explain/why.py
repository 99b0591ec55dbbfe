"""Why a value was extracted: its proof, as numbered steps from the value back to the input."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from elog.ambient import entered
from elog.builtins.context import UNBOUNDED
from elog.compiler.emit import Fact
from elog.compiler.ir import ROOT, Collect, Goal, Invoke, Lookup, Not, Var, variables
from elog.dom.objects import Computed, sort_key, text_of
from elog.dom.text import clean
from elog.errors import UsageError
from elog.explain.explanation import Explanation, Line
from elog.explain.funnel import literals_of
from elog.explain.history import GIVEN
from elog.explain.landmarks import is_landmark_test, landmarks_near
from elog.explain.missing import why_not
from elog.explain.proofs import Claim, Derivation, Prover
from elog.explain.queries import is_named, solutions, value_of
from elog.explain.targets import FieldTarget, spot_short_of, spots, spots_at, unknown
from elog.explain.wording import code, describe, file_line, listed, located, page_line, quoted
from elog.extraction import Extraction
from elog.output.nesting import bare
from elog.phrases import counted

_MAX_STEPS = 40
_MAX_UNFOLDED = 8
_KEPT_AT_START, _KEPT_AT_END = 3, 2
_MAX_CONTRIBUTIONS = 5


def why(extraction: Extraction, target: str) -> Explanation:
    """The proof of the value at a path in the data, of a pattern's first instance, or of an extracted text."""
    with entered(extraction.ambient):
        everywhere = spots(extraction)
        named = spots_at(everywhere, target) or [spot for spot in everywhere if spot.slot.field.pattern == target]
        found = [(spot, path) for spot in named for path in spot.instances if target not in spot.instances]
        found = found or [(spot, target) for spot in named if target in spot.instances]
        if not found and target in extraction.extractor.program.arities:
            for fact in sorted(extraction.database.facts(target), key=lambda fact: [*map(sort_key, fact)])[:1]:
                return why_fact(extraction, target, fact)
            return why_not(extraction, target)
        if not found and (named or spot_short_of(everywhere, target)):
            return why_not(extraction, target)
        if not (found := found or _with_text(everywhere, clean(target))):
            raise unknown(extraction, target, "path in the data, pattern or extracted text")
        spot, path = found[0]
        instance = spot.instances[path]
        place = instance.source if isinstance(instance, Computed) else None
        proof = _Proof(extraction, claim_of(extraction, spot, instance), place)
        others = [Line("note", f"There is also {listed(path for _, path in found[1:])}.")] if found[1:] else []
        summary = f"{path} is {describe(bare(instance))}{page_line(instance)}, {proof.source}"
        return Explanation(summary, (*proof.lines(), *others))


def why_fact(extraction: Extraction, relation: str, fact: Fact) -> Explanation:
    with entered(extraction.ambient):
        if relation not in extraction.extractor.program.arities:
            raise unknown(extraction, relation, "relation")
        if fact not in extraction.database.facts(relation):
            raise UsageError(f"{_stated((relation, fact))} does not hold")
        proof = _Proof(extraction, (relation, fact))
        return Explanation(f"{_stated((relation, fact))} holds, {proof.source}", tuple(proof.lines()))


def claim_of(extraction: Extraction, spot: FieldTarget, instance: Any) -> Claim:
    pattern, value = spot.slot.field.pattern, bare(instance)
    if extraction.extractor.program.arities[pattern] == 1:
        return pattern, (value,)
    if (spot.parent, value) in extraction.database.facts(pattern):
        return pattern, (spot.parent, value)
    facts = extraction.database.index(pattern, (1,))[value]
    places = extraction.database.relations[pattern].places
    placed = (fact for fact in facts if isinstance(instance, Computed) and instance.source in places.get(fact, ()))
    return pattern, next(placed, facts[0])


def _with_text(everywhere: list[FieldTarget], text: str) -> list[tuple[FieldTarget, str]]:
    leaves = [spot for spot in everywhere if spot.slot.field.type]
    values = [(spot, path, text_of(instance)) for spot in leaves for path, instance in spot.instances.items()]
    equal = [(spot, path) for spot, path, value in values if value == text]
    return equal or [(spot, path) for spot, path, value in values if text and text.casefold() in value.casefold()]


def _stated(claim: Claim) -> str:
    return f"{claim[0]}({', '.join(map(describe, claim[1]))})"


class _Proof:
    def __init__(self, extraction: Extraction, claim: Claim, place: object = None) -> None:
        self._extraction, self._program, self._prover = extraction, extraction.extractor.program, Prover(extraction)
        self._claim, self._first = claim, self._prover.derivation(claim, place)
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
        if left := set(filter(self._is_open, pending)):
            yield Line("note", f"… and the proofs of {counted(len(left), 'more fact')}")

    def _is_open(self, claim: Claim) -> bool:
        return claim not in self._steps and claim not in self._folded and self._prover.history.moment(*claim) != GIVEN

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
            if isinstance(goal, Lookup) and (claim := step.premises[goal]) in numbers:
                return f"by step {numbers[claim]}"
            if isinstance(goal, Lookup):
                return self._given(claim) if self._prover.history.moment(*claim) == GIVEN else "by steps not shown"
        return ""

    def _given(self, claim: Claim) -> str:
        relation, fact = claim
        if stated := self._program.facts.get(relation, {}).get(fact):
            return f"stated at {file_line(stated)}"
        if relation == ROOT and relation not in self._program.directives.relations:
            return "the input"
        declared = self._program.directives.relations[relation]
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
            if len(values) > _MAX_CONTRIBUTIONS:
                yield Line("note", f"… and {len(values) - _MAX_CONTRIBUTIONS:,} more")
        elif isinstance(goal, Invoke) and is_landmark_test(goal) and len(goal.args) <= 5:
            scope, item, path, *window = (value_of(arg, step.row) for arg in goal.args)
            near = landmarks_near(goal.predicate.name, scope, item, path, *(window or (0, UNBOUNDED)))
            yield from (located(found, f"at distance {distance}: ") for found, distance in islice(near, 1))
