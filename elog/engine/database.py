"""Relations and their indexes."""

from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter
from typing import Any

from elog.compiler.emit import Fact
from elog.dom.objects import text_of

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
            _file(new, key, index)
        return new

    def index(self, columns: tuple[int, ...], text_columns: tuple[int, ...] = ()) -> Index:
        """Facts by the values of some columns and the texts of others. A key of one column is not a tuple."""
        entry = self._indexes.get((columns, text_columns))
        if entry is None:
            # Filled before it is shown: threads share the relations that no rule adds to.
            entry = _key_function(columns, text_columns), {}
            _file(self.facts, *entry)
            self._indexes[columns, text_columns] = entry
        return entry[1]


def _key_function(columns: tuple[int, ...], text_columns: tuple[int, ...]) -> Callable[[Fact], Any]:
    if not text_columns:
        return itemgetter(*columns)
    if len(columns) + len(text_columns) == 1:
        return lambda fact: text_of(fact[text_columns[0]])
    return lambda fact: (*(fact[column] for column in columns), *(text_of(fact[column]) for column in text_columns))


def _file(facts: Iterable[Fact], key: Callable[[Fact], Any], index: Index) -> None:
    for fact in facts:
        index.setdefault(key(fact), []).append(fact)


class Database:
    def __init__(self, relations: Mapping[str, Relation]) -> None:
        self.relations = dict(relations)

    def facts(self, relation: str) -> dict[Fact, None]:
        return self.relations[relation].facts

    def index(self, relation: str, columns: tuple[int, ...], text_columns: tuple[int, ...] = ()) -> Index:
        return self.relations[relation].index(columns, text_columns)
