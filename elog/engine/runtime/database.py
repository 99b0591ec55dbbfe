"""Relations and their indexes, and the facts that every run of a program starts from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from elog.engine.compiler.emitter import Fact
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.program import Program
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element, text_of

Index = dict[Any, list[Fact]]


class Relation:
    """A set of facts in the order derived. An index is built when first asked for, and kept up to date from then on."""

    __slots__ = ("_indexes", "facts", "places")

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        self.facts: dict[Fact, None] = dict.fromkeys(facts)
        self.places: dict[Fact, dict[Any, None]] = {}
        """For a fact whose instance is a plain value: the web objects that it was made from."""
        self._indexes: dict[tuple[tuple[int, ...], tuple[int, ...]], tuple[Callable[[Fact], Any], Index]] = {}

    def add(self, facts: dict[Fact, None]) -> list[Fact]:
        """Returns those that are new. It may keep `facts`."""
        if not self.facts and not self._indexes:
            self.facts = facts
            return list(facts)
        new = [fact for fact in facts if fact not in self.facts]
        self.facts.update(facts)
        for key, index in self._indexes.values():
            _add_to_index(new, key, index)
        return new

    def index(self, columns: tuple[int, ...], text_columns: tuple[int, ...] = ()) -> Index:
        """Facts by the values of some columns and the texts of others. A key of one column is not a tuple."""
        entry = self._indexes.get((columns, text_columns))
        if entry is None:
            # Filled before it is shown: threads share the relations that no rule adds to.
            entry = _key_function(columns, text_columns), {}
            _add_to_index(self.facts, *entry)
            self._indexes[columns, text_columns] = entry
        return entry[1]


def _key_function(columns: tuple[int, ...], text_columns: tuple[int, ...]) -> Callable[[Fact], Any]:
    if not text_columns:
        return itemgetter(*columns)
    if len(columns) + len(text_columns) == 1:
        return lambda fact: text_of(fact[text_columns[0]])
    return lambda fact: (*(fact[column] for column in columns), *(text_of(fact[column]) for column in text_columns))


def _add_to_index(facts: Iterable[Fact], key: Callable[[Fact], Any], index: Index) -> None:
    for fact in facts:
        index.setdefault(key(fact), []).append(fact)


class Database:
    def __init__(self, relations: Mapping[str, Relation]) -> None:
        self.relations = dict(relations)

    def facts(self, relation: str) -> dict[Fact, None]:
        return self.relations[relation].facts

    def index(self, relation: str, columns: tuple[int, ...], text_columns: tuple[int, ...] = ()) -> Index:
        return self.relations[relation].index(columns, text_columns)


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
