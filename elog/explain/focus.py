"""What a why-not question is about, and the rows that a rule starts from to answer it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from elog.compiler.ir import ROOT, Lookup, Rule, Var
from elog.dom.enclosure import encloses, nearest_enclosing
from elog.dom.objects import WebObject
from elog.explain.queries import Row, can_be_given
from elog.extraction import Extraction

OWNER = Var()
"""Carried through a funnel: the parent for whose sake a row is there."""


@dataclass(frozen=True, slots=True)
class Focus:
    parents: Sequence[Any] = ()
    """The instances under which something is missing. Without any, the question is about the whole page."""
    parent_patterns: Sequence[str] = ()
    """What the model nests the pattern under."""
    wanted: Callable[[Any], bool] | None = None
    """Tells whether a value is, or holds, the one that the user expected."""
    is_it: Callable[[Any], bool] | None = None
    """A stricter test for the pattern that was asked about: it is not enough that markup within holds the value."""

    def start(self, extraction: Extraction, rule: Rule) -> tuple[list[Row], Callable[[Row], bool] | None]:
        """The seeds of a funnel, and the test for the rows that it should keep."""
        var, instance = self.parent_variable(rule), rule.head[-1] if rule.head else None
        wanted, seeds = self.is_it or self.wanted, [Row()]
        if self.parents and var:
            seeds = [{OWNER: owner, var: scope} for scope, owner in self._scopes(extraction, rule, var).items()]
        elif self.parents and len(rule.head) == 1 and wanted is None:
            wanted = self._is_inside
        if wanted is None or not isinstance(instance, Var):
            return seeds, None
        return seeds, lambda row: instance not in row or wanted(row[instance])

    def parent_variable(self, rule: Rule) -> Var | None:
        lookups = (goal for goal in rule.goals if isinstance(goal, Lookup) and goal.relation in self.parent_patterns)
        heads = rule.head[:1] if len(rule.head) == 2 else [goal.args[-1] for goal in lookups]
        return next((arg for arg in heads if isinstance(arg, Var) and can_be_given(arg, rule.goals)), None)

    def _is_inside(self, value: object) -> bool:
        return not isinstance(value, WebObject) or any(encloses(parent, value) for parent in self.parents)

    def _scopes(self, extraction: Extraction, rule: Rule, var: Var) -> dict[Any, Any]:
        """The values of the parent variable, each with its record. A rule may go through a pattern inside that."""
        scopes = {parent: parent for parent in self.parents}
        binder = parent_literal(rule, var)
        if binder and binder.relation not in (*self.parent_patterns, ROOT):
            stated = dict.fromkeys(fact[-1] for fact in extraction.database.facts(binder.relation))
            inner = nearest_enclosing(list(stated), set(self.parents), strictly=False)
            served = set(inner.values())
            return inner | {parent: parent for parent in self.parents if parent not in served}
        return scopes


def parent_literal(rule: Rule, var: Var | None) -> Lookup | None:
    """The one that says what the parent is an instance of, as `book(S)` does."""
    return next((goal for goal in rule.goals if isinstance(goal, Lookup) and goal.args[-1:] == (var,)), None)
