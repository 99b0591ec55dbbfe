"""Fills a program's relations: its strata bottom-up and semi-naively, then the patterns that need no relation."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice, repeat
from operator import itemgetter
from time import perf_counter
from typing import Any

from elog.engine.builtins.selection import subatt
from elog.engine.compiler.emitter import CompiledRule, Emitted, Fact, Index, Variant
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.patterns import Shortcut
from elog.engine.compiler.program import Program
from elog.engine.compiler.strata import AnyStratum, CrawlStratum, Stratum
from elog.engine.context import current_context
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Batch, Element, Instances, WebObject, distinct_starts, sort_key, text_of
from elog.engine.dom.paths import Path
from elog.engine.dom.xpath1 import DirectFinder
from elog.engine.runtime.documents import Documents
from elog.engine.syntax import ast
from elog.errors import ExtractionError, LimitError

_MIN_READERS_TO_INDEX = 3
_WORK_BEFORE_INDEXING = 12
_MAX_KEYS = 200_000
_Reader = tuple[CompiledRule, Variant]
_BATCH = 20_000
_CHUNK = 200
_Seeds = dict[Any, dict[str, dict[Fact, None]]]
Observer = Callable[[CompiledRule, list[Fact], float], None]
"""Told of each run of a rule: its new facts, and the seconds that it took."""


class Relation:
    """A set of facts in the order derived. An index is built when first asked for, and kept up to date from then on."""

    __slots__ = ("_indexes", "facts", "origins", "places")

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        self.facts: dict[Fact, None] = dict.fromkeys(facts)
        self.places: dict[Fact, dict[Any, None]] = {}
        """For a fact whose instance is a plain value: the web objects that it was made from."""
        self.origins: dict[Fact, set[Any]] | None = None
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


@dataclass(slots=True, eq=False)
class Database:
    relations: dict[str, Relation]
    rules: Mapping[str, Sequence[CompiledRule]] = field(default_factory=dict)

    def facts(self, relation: str) -> dict[Fact, None]:
        return self.relations[relation].facts

    def index(self, relation: str, columns: tuple[int, ...], text_columns: tuple[int, ...] = ()) -> Index:
        return self.relations[relation].index(columns, text_columns)

    def places(self, relation: str) -> dict[Fact, dict[Any, None]]:
        return self.relations[relation].places

    def origins(self, relation: str) -> dict[Fact, set[Any]]:
        """For each fact, one item for each time that its plain instance was found. Worked out when a total asks."""
        own, rules = self.relations[relation], self.rules.get(relation, ())
        if own.origins is None and rules:
            own.origins = {}
            if all(rule.origins for rule in rules):
                derived = chain.from_iterable(rule.origins()(self) for rule in rules if rule.origins)
            else:
                derived = chain.from_iterable(zip(repeat(fact), places) for fact, places in own.places.items())
            for fact, origin in derived:
                own.origins.setdefault(fact, set()).add(origin)
        return own.origins or {}


class BaseFacts:
    """The facts that hold before any page is read: those that the source states, and rows from outside."""

    def __init__(self, program: Program, rows: Mapping[str, Sequence[Fact]]) -> None:
        self.starting = {name: [*program.facts.get(name, ()), *rows.get(name, ())] for name in program.arities}
        self._rules = program.rules
        fixed = [name for name in program.arities if name not in program.rules and name != ROOT]
        self.shared = {name: Relation(self.starting.pop(name)) for name in fixed}
        """No rule adds to these, so all runs share them, and their indexes."""

    def database(self, document: Document) -> Database:
        relations = {name: Relation(facts) for name, facts in self.starting.items()}
        relations[ROOT].facts[document.url or "", Element(document.top, document)] = None
        return Database({**self.shared, **relations}, self._rules)


class RuleIndex:
    """The rules that read one relation. An automaton has many, runs for many rounds, and a fact concerns few of them.

    So once that is plain, they are indexed by the facts that can make them fire, and a round costs what it derives.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._work = 0
        self.always: list[_Reader] = []
        """Those that run on every new fact: at first, all."""
        self._indexes: dict[int, dict[Any, list[_Reader]]] | None = None

    def triggered_by(self, facts: list[Fact]) -> Iterator[tuple[CompiledRule, Emitted, list[Fact]]]:
        self._work += 1 + len(facts) // 10
        if self._indexes is None and self._work > _WORK_BEFORE_INDEXING and len(self.always) >= _MIN_READERS_TO_INDEX:
            self._index()
        for rule, variant in self.always:
            yield rule, variant.code, facts
        if self._indexes:
            triggered: dict[_Reader, list[Fact]] = {}
            for column, index in self._indexes.items():
                for fact in facts:
                    for reader in index.get(fact[column], ()):
                        triggered.setdefault(reader, []).append(fact)
            for (rule, variant), own in triggered.items():
                yield rule, variant.code, own

    def _index(self) -> None:
        readers, self.always = self.always, []
        self._indexes = {}
        for reader in readers:
            keys = self._keys(reader[1])
            if keys is None:
                self.always.append(reader)
            for (key,) in dict.fromkeys(keys or ()):
                self._indexes.setdefault(reader[1].column, {}).setdefault(key, []).append(reader)

    def _keys(self, variant: Variant) -> list[Fact] | None:
        if variant.triggers:
            # Alone, those goals meet values that the recursion might never have led them to, so they may fail.
            with suppress(ExtractionError):
                keys = list(islice(variant.triggers(self._db), _MAX_KEYS))
                return keys if len(keys) < _MAX_KEYS else None
        return None


class Evaluation:
    def __init__(self, database: Database, documents: Documents, max_facts: int, observer: Observer | None) -> None:
        self._database, self._documents, self._observer = database, documents, observer
        self._max_facts = self.room = max_facts

    def run(self, strata: Iterable[AnyStratum[CompiledRule]], crawl: Set[str] = frozenset([ROOT])) -> None:
        """`crawl` names relations that lead to further pages, though their strata do not show it."""
        for stratum in strata:
            self._documents.is_crawling = isinstance(stratum, CrawlStratum) or bool(crawl & stratum.relations)
            if isinstance(stratum, CrawlStratum):
                self._crawl(stratum)
            else:
                self._saturate(stratum, self._database)

    def _saturate(self, stratum: Stratum[CompiledRule], db: Database) -> None:
        """Each fact is `recent` for one round, in which only the rules that read its relation run, on it alone."""
        recent: dict[str, list[Fact]] = {}
        readers: dict[str, RuleIndex] = {}
        for rule in stratum.rules:
            new = self.apply(rule, rule.whole, db, db.relations[rule.rule.relation])
            recent.setdefault(rule.rule.relation, []).extend(new)
            for variant in rule.on_new:
                readers.setdefault(variant.relation, RuleIndex(db)).always.append((rule, variant))
        while recent and readers:
            current, recent = recent, {}
            for relation, facts in current.items():
                for rule, code, own in readers[relation].triggered_by(facts) if relation in readers else ():
                    new = self.apply(rule, code, db, db.relations[rule.rule.relation], own)
                    if new:
                        recent.setdefault(rule.rule.relation, []).extend(new)

    def apply(self, rule: CompiledRule, code: Emitted, db: Database, into: Relation, *delta: list[Fact]) -> list[Fact]:
        started = perf_counter() if self._observer else 0.0
        derived = self._derive(rule, code(db, *delta))
        while rule.fetches and self._documents.load_wanted():
            derived = self._derive(rule, code(db, *delta))
        if rule.rule.origin.range:
            derived = _in_range(rule, derived)
        if rule.placed:
            for row in derived:
                into.places.setdefault(row[:-1], {})[row[-1]] = None
            derived = {row[:-1]: None for row in derived}
        new = into.add(derived)
        self.room -= len(new)
        if self.room < 0:
            raise _too_many_facts(f"`{rule.rule.relation}` at {rule.rule.origin.span}")
        if self._observer:
            self._observer(rule, new, perf_counter() - started)
        return new

    def _derive(self, rule: CompiledRule, rows: Iterator[Fact]) -> dict[Fact, None]:
        """In batches, so that a product of large relations is refused before it fills the memory."""
        batch = list(islice(rows, _BATCH))
        derived = dict.fromkeys(batch)
        while len(batch) == _BATCH:
            if len(derived) > self._max_facts:
                raise _too_many_facts(f"`{rule.rule.relation}` at {rule.rule.origin.span}")
            batch = list(islice(rows, _BATCH))
            derived.update(zip(batch, repeat(None)))
        return derived

    def _crawl(self, crawl: CrawlStratum[CompiledRule]) -> None:
        """Breadth first. Each document is evaluated alone, starting from the facts that led to it."""
        whole = {name: self._database.relations[name] for name in crawl.relations}
        stated = {name: list(relation.facts) for name, relation in whole.items() if name != ROOT}
        visited = {fact[1] for fact in whole[ROOT].facts} if ROOT in whole else set()
        seeds: _Seeds = {None: {ROOT: dict(whole[ROOT].facts)} if ROOT in whole else {}}

        def follow(rules: Iterable[CompiledRule], db: Database) -> None:
            for rule in rules:
                name = rule.rule.relation
                for fact in self.apply(rule, rule.whole, db, whole[name]):
                    if name != ROOT or fact[1] not in visited:
                        seeds.setdefault(_document_of(fact), {}).setdefault(name, {})[fact] = None

        follow(crawl.entries, self._database)
        while seeds:
            wave, seeds = seeds, {}
            visited.update(fact[1] for facts in wave.values() for fact in facts.get(ROOT, ()))
            done = []
            for document, facts in sorted(wave.items(), key=lambda item: -1 if item[0] is None else item[0].order):
                local = {name: Relation([*stated.get(name, ()), *facts.get(name, ())]) for name in whole}
                db = Database(self._database.relations | local, self._database.rules)
                self._documents.asking = document
                for stratum in crawl.strata:
                    self._saturate(stratum, db)
                # A dry run, so that the links of all the documents in a wave are loaded as one round.
                for rule in crawl.links:
                    self._derive(rule, rule.whole(db))
                    self._documents.queue_wanted()
                done.append((local, db))
            self._documents.asking = None
            self._documents.load_wanted()
            for local, db in done:
                _merge(local, whole)
                follow(crawl.links, db)


def _too_many_facts(where: str) -> LimitError:
    most = current_context().limits.max_facts
    return LimitError(f"the rules derive more than {most:,} facts (reached in {where})", "max_facts")


def _slice_of(bounds: ast.Range) -> slice:
    """A range counts from 1 or back from -1, and includes both its ends."""
    start = bounds.first - 1 if bounds.first > 0 else bounds.first
    stop = bounds.last + 1 if bounds.last < 0 else bounds.last
    return slice(start, stop or None)


def _merge(parts: Mapping[str, Relation], whole: Mapping[str, Relation]) -> None:
    for name, part in parts.items():
        whole[name].add(dict(part.facts))
        for fact, places in part.places.items():
            whole[name].places.setdefault(fact, {}).update(places)


def _document_of(fact: Fact) -> Any:
    return next((value.doc.host for value in reversed(fact) if isinstance(value, WebObject)), None)


def _in_range(rule: CompiledRule, derived: dict[Fact, None]) -> dict[Fact, None]:
    bounds, parents = rule.rule.origin.range, len(rule.rule.head) - 1
    assert bounds is not None
    groups: dict[Any, list[Fact]] = {}
    for row in derived:
        groups.setdefault(row[:parents] if parents else _document_of(row), []).append(row)
    kept: dict[Fact, None] = {}
    for rows in groups.values():
        if len(rows) > 1 and not rule.ordered:
            starts = distinct_starts([row[-1] for row in rows])
            if starts:
                rows = [row for _, row in sorted(zip(starts, rows, strict=True))]
            else:
                rows.sort(key=lambda row: (sort_key(row[-1]), sort_key(row[parents])))
        kept.update(zip(rows[_slice_of(bounds)], repeat(None)))
    return kept


@dataclass(slots=True)
class InstanceRow:
    """A pattern's instances in one row: the first `sizes[0]` are the first parent's, and so on."""

    parents: Instances
    instances: Instances
    sizes: list[int]

    def by_parent(self) -> dict[Any, list[Any]]:
        rest = iter(self.instances)
        return {parent: list(islice(rest, size)) for parent, size in zip(self.parents, self.sizes, strict=True)}


@dataclass(slots=True)
class _Scope:
    """The instances of one parent pattern."""

    parents: Instances
    elements: Batch | None
    matches: dict[Path, list[list[Any]]] = field(default_factory=dict)
    """Siblings with one path, such as a title and its link, share its query."""


def take_shortcuts(shortcuts: Mapping[str, Shortcut], db: Database, room: int) -> dict[str, InstanceRow]:
    """`room` is the number of facts that may still be derived."""
    patterns: dict[str, InstanceRow] = {}
    scopes: dict[str, _Scope] = {}
    for name, shortcut in shortcuts.items():
        if shortcut.parent not in scopes:
            above = patterns.get(shortcut.parent)
            own = above.instances if above else list(dict.fromkeys(fact[-1] for fact in db.facts(shortcut.parent)))
            scopes[shortcut.parent] = _Scope(own, _as_elements(own))
        patterns[name] = found = _take_with_fallbacks(name, shortcut, scopes[shortcut.parent], room)
        room -= sum(found.sizes)
    return patterns


def _as_elements(parents: Instances) -> Batch | None:
    """None unless they are all elements of one document, or its document node alone."""
    if isinstance(parents, Batch):
        return None if parents.attribute or not parents.nodes else parents
    if set(map(type, parents)) != {Element}:
        return None
    nodes, docs = zip(*parents, strict=True)
    is_alike = len(nodes) == 1 or (len(set(docs)) == 1 and docs[0].top not in nodes)
    return Batch(list(nodes), docs[0]) if is_alike else None


def _take_with_fallbacks(name: str, shortcut: Shortcut, scope: _Scope, room: int) -> InstanceRow:
    found = _take_shortcut(name, shortcut, scope, room)
    if shortcut.fallback is None or all(found.sizes):
        return found
    if not found.instances:
        return _take_with_fallbacks(name, shortcut.fallback, scope, room)
    lacking = [parent for parent, size in zip(found.parents, found.sizes, strict=True) if not size]
    more = _take_with_fallbacks(name, shortcut.fallback, _Scope(lacking, _as_elements(lacking)), room)
    first, second = found.instances, more.instances
    # Batches of one kind merge as bare nodes, and so stay quick to read.
    as_nodes = isinstance(first, Batch) and isinstance(second, Batch) and first.attribute == second.attribute
    own, others = (iter(one.nodes if as_nodes else one) for one in (first, second))  # type: ignore[union-attr]
    other_sizes = iter(more.sizes)
    sizes = [size or next(other_sizes) for size in found.sizes]
    merged = [one for had, size in zip(found.sizes, sizes, strict=True) for one in islice(own if had else others, size)]
    return InstanceRow(found.parents, replace(first, nodes=merged) if as_nodes else merged, sizes)  # type: ignore[type-var]


def _take_shortcut(name: str, shortcut: Shortcut, scope: _Scope, room: int) -> InstanceRow:
    path, key = shortcut.path, shortcut.attribute
    parents, elements = scope.parents, scope.elements
    direct = path.direct_from(elements.nodes[0], elements.doc) if elements is not None else None
    if elements is not None and direct and (key is None or (direct.attribute is None and key.islower())):
        try:
            if key is None and (_is_first(shortcut.range) or (direct.whole and not shortcut.range)):
                return _firsts(name, direct, parents, elements, room)
            matches = scope.matches.get(path) or direct.from_each(elements.nodes)
            groups = scope.matches[path] = _take_within(room, name, matches)
        except path.FAULTS as error:
            raise path.failure(error) from None
        doc = elements.doc
        if key is not None and None in map(doc.attribute, chain.from_iterable(groups), repeat(key)):
            groups = [[node for node in group if doc.attribute(node, key) is not None] for group in groups]
        groups = _sliced(shortcut, groups)
        batch = Batch(list(chain.from_iterable(groups)), doc, key or direct.attribute)
        return InstanceRow(parents, batch, list(map(len, groups)))
    groups = _take_within(room, name, map(path.select, parents))
    if key is not None:
        groups = [[value for item in group for value in subatt(item, key)] for group in groups]
    groups = _sliced(shortcut, groups)
    return InstanceRow(parents, list(chain.from_iterable(groups)), list(map(len, groups)))


def _is_first(bounds: ast.Range | None) -> bool:
    return bounds is not None and bounds.first == bounds.last == 1


def _firsts(name: str, finder: DirectFinder, parents: Instances, elements: Batch, room: int) -> InstanceRow:
    firsts = finder.first_of_each(elements.nodes)
    found = [node for node in firsts if node is not None]
    if len(found) > room:
        raise _too_many_facts(f"`{name}`")
    sizes = [1] * len(found) if len(found) == len(firsts) else [int(node is not None) for node in firsts]
    return InstanceRow(parents, Batch(found, elements.doc, finder.attribute), sizes)


def _take_within(room: int, name: str, groups: Iterable[list[Any]]) -> list[list[Any]]:
    """A chunk at a time, so that too many matches are refused before they fill the memory."""
    taken, rest = list[list[Any]](), iter(groups)
    while True:
        chunk = list(islice(rest, _CHUNK))
        taken += chunk
        room -= sum(map(len, chunk))
        if room < 0:
            raise _too_many_facts(f"`{name}`")
        if len(chunk) < _CHUNK:
            return taken


def _sliced(shortcut: Shortcut, groups: list[list[Any]]) -> list[list[Any]]:
    if not shortcut.range:
        return groups
    kept = _slice_of(shortcut.range)
    return [group[kept] for group in groups]
