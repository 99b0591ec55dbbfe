"""The order in which an extraction derived its facts, found by evaluating it once more."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from elog.ambient import entered
from elog.compiler.emit import Fact
from elog.compiler.rules import CompiledRule
from elog.engine.database import Index
from elog.engine.fixpoint import Evaluation
from elog.extraction import Extraction

GIVEN = -1
"""The moment of the facts that no rule derived."""


class DerivationOrder:
    """A moment is the number of a run of a rule. A fact rests only on facts of earlier moments."""

    def __init__(self, extraction: Extraction) -> None:
        extractor = extraction.extractor
        self.database = extractor.givens.database(extraction.document)
        self.facts, self.runs = Counter[CompiledRule](), Counter[CompiledRule]()
        self.seconds: dict[CompiledRule, float] = {}
        self._rules: list[CompiledRule] = []
        self._moments = {name: dict.fromkeys(self.database.facts(name), GIVEN) for name in extractor.program.rules}
        # The same documents, so that objects are equal. Nothing remembered, so that the times are true.
        with entered(replace(extraction.ambient, memo={})):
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
        return self._moments[relation][fact] if relation in self._moments else GIVEN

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
