"""Decides which recursive rules a round's new facts are worth showing to."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from elog.compiler.emit import Emitted, Fact
from elog.compiler.rules import CompiledRule, Variant
from elog.engine.database import Database
from elog.errors import ExtractionError

_MANY_READERS = 3
_PATIENCE = 12
_MAX_KEYS = 200_000
_Reader = tuple[CompiledRule, Variant]


class Readers:
    """The rules that read one relation. An automaton has many, runs for many rounds, and a fact concerns few of them.

    So once that is plain, they are indexed by the facts that can make them fire, and a round costs what it derives.
    """

    def __init__(self, db: Database) -> None:
        self._db, self._work = db, 0
        self._always: list[_Reader] = []
        self._indexes: dict[int, dict[Any, list[_Reader]]] | None = None

    def add(self, rule: CompiledRule, variant: Variant) -> None:
        self._always.append((rule, variant))

    def woken_by(self, facts: list[Fact]) -> Iterator[tuple[CompiledRule, Emitted, list[Fact]]]:
        self._work += 1 + len(facts) // 10
        if self._indexes is None and self._work > _PATIENCE and len(self._always) >= _MANY_READERS:
            self._index()
        for rule, variant in self._always:
            yield rule, variant.code, facts
        if self._indexes:
            woken: dict[_Reader, list[Fact]] = {}
            for column, index in self._indexes.items():
                for fact in facts:
                    for reader in index.get(fact[column], ()):
                        woken.setdefault(reader, []).append(fact)
            for (rule, variant), own in woken.items():
                yield rule, variant.code, own

    def _index(self) -> None:
        readers, self._always, self._indexes = self._always, [], {}
        for reader in readers:
            keys = self._keys(reader[1])
            if keys is None:
                self._always.append(reader)
            for (key,) in dict.fromkeys(keys or ()):
                self._indexes.setdefault(reader[1].column, {}).setdefault(key, []).append(reader)

    def _keys(self, variant: Variant) -> list[Fact] | None:
        # Alone, those goals meet values that the recursion might never have led them to, so they may fail.
        with suppress(ExtractionError):
            if variant.wakers and len(keys := list(islice(variant.wakers.run(self._db), _MAX_KEYS))) < _MAX_KEYS:
                return keys
        return None
