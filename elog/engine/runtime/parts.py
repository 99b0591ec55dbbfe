"""Evaluates a crawl a part at a time, as its StreamPlan says, so that each part's trees can be let go."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from math import ceil
from typing import Any

from elog.engine.compiler.emitter import Fact
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.streams import BATCH, Cut, Strata, StreamPlan
from elog.engine.dom.document import Document
from elog.engine.dom.objects import WebObject, sort_key
from elog.engine.page import Request
from elog.engine.runtime.documents import Documents, link_order, source_of
from elog.engine.runtime.evaluation import Database, Evaluation, Relation
from elog.engine.runtime.hierarchy import TOP, Nester, Nesting, bare

_BATCH_SIZE = 64
_PAGES_AHEAD = 32
_Leads = list[tuple[Cut, Fact]]


@dataclass(frozen=True, slots=True)
class Part:
    database: Database
    batch: list[Any] | None = None
    """The instances of the batched list that are whole in it, where that is not all."""
    is_first: bool = True
    """Of its page. The other fields are the same in each of a page's parts."""
    is_last: bool = True


class Parts:
    """Goes breadth first, as a whole run does. It must be advanced within the run's Context."""

    def __init__(self, plan: StreamPlan, nester: Nester, base: Database, documents: Documents, max_facts: int) -> None:
        self._plan, self._nester, self._base, self._documents, self._max_facts = (
            plan,
            nester,
            base,
            documents,
            max_facts,
        )
        self._seen = set[Any]()
        self._wave: dict[Request, _Leads] = {}
        """The links of the next wave."""
        self.ahead: deque[tuple[Document | None, list[Fact]]] = deque()
        """The pages that are loaded and not yet done with, each with the facts that lead to it."""
        self.referrers = Counter[Document | None]()
        """The pages with links that are not yet followed."""

    def __iter__(self) -> Iterator[Part]:
        plan, (relation, position) = self._plan, self._plan.pages
        self._evaluate(plan.once, self._base)
        first = list(self._base.facts(relation))
        self._seen.update(self._identity(fact) for fact in first)
        self._note_links(self._base)
        self.ahead.append((first[0][position].doc if first else None, first))
        yield from self._pages_ahead()
        while self._wave:
            wave, self._wave = deque(self._wave.values()), {}
            while wave:
                leads = [lead for _ in range(min(len(wave), _PAGES_AHEAD)) for lead in wave.popleft()]
                self._follow(leads)
                yield from self._pages_ahead()
                self.referrers -= Counter(source_of(fact[0]) for _, fact in leads)

    def _pages_ahead(self) -> Iterator[Part]:
        while self.ahead:
            page, facts = self.ahead[0]
            db = self._fork(self._base, self._plan.each_page, {self._plan.pages[0]: facts})
            self._documents.asking = page
            self._evaluate(self._plan.each_page, db)
            self._documents.asking = page
            self._note_links(db)
            yield from self._batches(db)
            self._documents.asking = None
            self.ahead.popleft()

    def _batches(self, db: Database) -> Iterator[Part]:
        plan = self._plan
        if plan.batched is None:
            yield Part(db)
            return
        if plan.fan_out:
            name = plan.fan_out.links
            items: list[Any] = sorted(db.facts(name), key=lambda fact: link_order(fact[0]))
        else:
            slot = next(slot for slot in self._nester.slots if slot.field is plan.batched)
            nesting = Nesting(self._nester, self._fork(db, plan.each_batch, {}), {})
            name, items = BATCH, nesting.groups_of(slot).get(TOP, [])
        # Of equal sizes, since each waits for its slowest page.
        size = ceil(len(items) / ceil(len(items) / _BATCH_SIZE)) if items else 1
        for start in range(0, len(items) or 1, size):
            batch = items[start : start + size]
            part = self._fork(db, plan.each_batch, {name: batch if plan.fan_out else [(bare(one),) for one in batch]})
            self._evaluate(plan.each_batch, part)
            is_all = plan.fan_out or len(batch) == len(items)
            yield Part(part, None if is_all else batch, not start, start + size >= len(items))

    def _note_links(self, db: Database) -> None:
        for cut in self._plan.leads:
            if cut.links not in db.relations or (db is not self._base and cut.links in self._base.relations):
                continue
            for fact in sorted(db.facts(cut.links), key=lambda fact: link_order(fact[0])):
                request = self._documents.note_link(fact[0])
                if request is None or not self._is_new_lead(cut, request, fact):
                    continue
                self._wave.setdefault(request, []).append((cut, fact))
                self.referrers[source_of(fact[0])] += 1

    def _is_new_lead(self, cut: Cut, request: Request, fact: Fact) -> bool:
        """A root is visited once, so that the links of every page to every other need not be kept."""
        is_root = self._plan.pages[0] == ROOT and not cut.tests_referrer
        values = (sort_key(one) for one in fact[1:] if not (is_root and isinstance(one, WebObject)))
        key = cut.links, request, *values
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _follow(self, leads: _Leads) -> None:
        documents, position = self._documents, self._plan.pages[1]
        documents.is_crawling = True
        databases = [(cut, self._fork(self._base, (), {cut.links: [fact]})) for cut, fact in leads]
        for cut, db in databases:  # a dry run, so that all are loaded as one round
            deque(cut.rest.whole(db), maxlen=0)
            documents.queue_wanted()
        documents.load_wanted()
        evaluation, pages = Evaluation(self._base, documents, self._max_facts, None), dict[Document, list[Fact]]()
        for cut, db in databases:
            for fact in evaluation.apply(cut.rest, cut.rest.whole, db, Relation()):
                page = fact[position].doc
                if page in pages or self._identity(fact) not in self._seen:
                    self._seen.add(self._identity(fact))
                    pages.setdefault(page, []).append(fact)
        self.ahead.extend(pages.items())

    def _identity(self, fact: Fact) -> tuple[Any, ...]:
        return tuple(map(sort_key, islice(fact, self._plan.pages[0] == ROOT, None)))

    def _fork(self, db: Database, strata: Strata, given: Mapping[str, Iterable[Fact]]) -> Database:
        """It shares all relations but those that are given, and those that the strata will add to."""
        own = {name: self._base.relations.get(name) for stratum in strata for name in stratum.relations}
        fresh = {name: Relation(stated.facts if stated else ()) for name, stated in own.items()}
        return Database(db.relations | fresh | {name: Relation(facts) for name, facts in given.items()}, db.rules)

    def _evaluate(self, strata: Strata, db: Database) -> None:
        for stratum in strata:
            db.relations.update({name: Relation() for name in stratum.relations - db.relations.keys()})
        Evaluation(db, self._documents, self._max_facts, None).run(strata, self._plan.crawl | {ROOT})
