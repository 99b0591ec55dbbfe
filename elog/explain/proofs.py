"""Finds the step by which a fact was derived."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from elog.ambient import remember
from elog.compiler.emit import Fact, Facts
from elog.compiler.ir import Collect, Goal, Lookup, Not, Var
from elog.compiler.program import Program
from elog.compiler.rules import CompiledRule
from elog.errors import ExtractionError
from elog.explain.history import GIVEN, DerivationOrder, Past
from elog.explain.queries import Row, can_be_given, solutions, value_of
from elog.extraction import Extraction

Claim = tuple[str, Fact]
"""A fact, with its relation."""


@dataclass(frozen=True, slots=True)
class Derivation:
    rule: CompiledRule
    row: Row

    @property
    def premises(self) -> dict[Lookup, Claim]:
        lookups = (goal for goal in self.rule.rule.goals if isinstance(goal, Lookup))
        return {goal: (goal.relation, tuple(self.row[var] for var in goal.args)) for goal in lookups}


class Prover:
    """Premises are always older than their conclusion, so following them ends. It needs the extraction's ambient."""

    def __init__(self, extraction: Extraction) -> None:
        self._program, self.history = extraction.extractor.program, remember(DerivationOrder, extraction)

    def derivation(self, claim: Claim, place: object = None) -> Derivation | None:
        """None for a given fact. Where a value was computed in several places, `place` picks one."""
        moment = self.history.moment(*claim)
        if moment == GIVEN:
            return None
        rule, past = self.history.rule_at(moment), Past(self.history, moment)
        # In a crawl, a negation or an aggregate saw one document alone, and may not hold over all of them.
        positive = [goal for goal in rule.rule.goals if not isinstance(goal, Not)]
        for goals in (rule.rule.goals, positive):
            steps = (Derivation(rule, row) for row in ways_to_derive(self._program, rule, goals, past, claim[1]))
            founded = (step for step in steps if all(past.holds(*premise) for premise in step.premises.values()))
            if first := next(founded, None):
                if place is None or place in first.row.values():
                    return first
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
