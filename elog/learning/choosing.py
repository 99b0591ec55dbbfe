"""Picks the view of each field."""

from collections.abc import Sequence
from dataclasses import replace
from math import exp

from elog.dom.objects import text_of
from elog.finding.outline import squash
from elog.finding.readings import Example
from elog.finding.trial import try_body
from elog.learning.structure import Structure
from elog.learning.transduction import Transduction
from elog.learning.values import solve
from elog.ocer.learned import LearnedField, View

_PLAINLY_ROBUST = 6.0


def choose_views(
    fields: Sequence[LearnedField], structure: Structure, found: Transduction | None, views: Sequence[View]
) -> tuple[LearnedField, ...]:
    return tuple(
        _chosen(replace(field, fields=choose_views(field.fields, structure, found, views)), structure, found, views)
        for field in fields
    )


def _chosen(
    field: LearnedField, structure: Structure, found: Transduction | None, views: Sequence[View]
) -> LearnedField:
    if field.pattern not in structure.solutions:
        return replace(field, confidence=float(field.link == "self"))
    solution, examples = structure.solutions[field.pattern], structure.examples.get(field.pattern, [])
    robustness = 1 / (1 + exp(min(solution.loss - 11, 60) / 3))
    scores: dict[View, float] = {}
    if found and field.takes:
        scores = {d: min(found.accuracy[d][take.label] for take in field.takes) for d in found.accuracy if d in views}
    pages = {example.region.page for example in examples if example.values}
    pages |= {page for nodes in solution.carriers.values() for page, _ in nodes}
    if "structural" in views or not scores:
        rival = max(scores.values(), default=0.0)
        if not solution.is_exact:
            score = max(0.0, 1 - (solution.loss - 7) / 90)
        elif (
            len(pages) > 1
            and solution.loss > _PLAINLY_ROBUST
            and field.type == "text"
            and field.link == "within"
            and rival
        ):
            score = _cross_validated(field, examples)
        else:
            score = 1.0
        # A rule that a person can read wins a tie. From one page, a transducer may just have learned it by heart.
        if score >= rival - (0.02 if len(pages) > 1 else 0.12):
            return replace(field, view="structural", confidence=round(score * (0.5 + robustness / 2), 2))
    view = max(scores, key=lambda view: scores[view])
    return replace(field, view=view, confidence=round(scores[view] * (0.9 if len(pages) > 1 else 0.7), 2))


def _cross_validated(field: LearnedField, examples: list[Example]) -> float:
    """The F1 of the structural rules on each page, when learned from the others."""
    right = given = wanted = 0
    for page in list(dict.fromkeys(example.region.page for example in examples))[:3]:
        held, rest = ([e for e in examples if (e.region.page is page) == side] for side in (True, False))
        rules = solve(rest, field.key, single=not field.repeated).rules if any(e.values for e in rest) else ()
        scopes = [page.object(example.region.scope) for example in held]
        results = [try_body(rule.body, scopes, rule.pick) for rule in rules]
        for index, example in enumerate(held):
            texts = [squash(text_of(value)) for groups in results for value in groups[index]]
            keys = set(texts if field.repeated else texts[:1])
            right += len(keys & {value.key for value in example.values})
            given, wanted = given + len(keys), wanted + len(example.values)
    return 2 * right / (given + wanted or 1)
