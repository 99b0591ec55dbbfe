"""What every run of a program starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from elog.compiler.emit import Fact
from elog.compiler.ir import ROOT
from elog.compiler.program import Program
from elog.dom.document import Document
from elog.dom.objects import Element
from elog.engine.database import Database, Relation


@dataclass(frozen=True, slots=True)
class BaseFacts:
    """The facts that hold before any page is read: those that the source states, and rows from outside."""

    shared: Mapping[str, Relation]
    """No rule adds to these, so all runs share them, and their indexes."""
    starting: Mapping[str, Sequence[Fact]]

    @classmethod
    def of(cls, program: Program, rows: Mapping[str, Sequence[Fact]]) -> "BaseFacts":
        facts = {name: [*program.facts.get(name, ()), *rows.get(name, ())] for name in program.arities}
        fixed = {name for name in facts if name not in program.rules and name != ROOT}
        return cls({name: Relation(facts[name]) for name in fixed}, {n: f for n, f in facts.items() if n not in fixed})

    def database(self, document: Document) -> Database:
        relations = {name: Relation(facts) for name, facts in self.starting.items()}
        relations[ROOT].facts[document.url or "", Element(document.top, document)] = None
        return Database({**self.shared, **relations})
