"""Sends one query to all sources at once, merges the duplicates among their records, and ranks them."""

import math
import os
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from decimal import Decimal
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from elog.errors import UsageError
from elog.federation.sources import Federation, SearchSource, read_federation
from elog.federation.translator import Request, Translation, translate
from elog.io.client import Client
from elog.io.http.gate import LocalGate
from elog.text import counted
from elog.wrappers.output.rows import flat_rows
from elog.wrappers.output.serialization import plain_text, to_json
from elog.wrappers.sites.adapter import hint
from elog.wrappers.sites.params import plain_name
from elog.wrappers.sites.queries import Query, Row, Term, leaves, matches, number_in, parse_query, texts_of, words

_RANK_DAMPING = 10
"""Reciprocal rank fusion's constant. It is small, as each list is short."""
_BM25_SATURATION, _BM25_LENGTH_WEIGHT = 1.2, 0.75


@dataclass(frozen=True, slots=True)
class SourceRecord:
    source: str
    rank: int
    """In the source's own answer, from 0."""
    row: Row


@dataclass(slots=True)
class Hit:
    """One thing, as one or more sources have it."""

    records: list[SourceRecord] = field(default_factory=list)
    score: float = 0.0

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(found.source for found in self.records))

    @property
    def fields(self) -> dict[str, object]:
        """The first record's, with its gaps filled from the others."""
        fields: dict[str, object] = {}
        for found in self.records:
            fields |= {name: value for name, value in found.row.items() if fields.get(name) is None}
        return fields

    def to_dict(self) -> dict[str, Any]:
        """What `elog search` prints. `_others` keeps each value in which a duplicate differs."""
        fields, others = self.fields, []
        for found in self.records[1:]:
            own = {name: value for name, value in found.row.items() if value not in (None, fields[name])}
            if own:
                others.append({"_source": found.source, **own})
        ending = {"_others": others} if others else {}
        return fields | {"_sources": self.sources, "_score": round(self.score, 4), **ending}


def merged(records: Sequence[SourceRecord], keys: Sequence[Sequence[str]]) -> list[Hit]:
    """Records that share a key, directly or through others, are one hit. Their order is kept."""
    parents, first = list(range(len(records))), dict[Hashable, int]()

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for index, found in enumerate(records):
        for mark in _marks(found.row, keys):
            parents[root(index)] = root(first.setdefault(mark, index))
    hits: dict[int, Hit] = {}
    for index, found in enumerate(records):
        hits.setdefault(root(index), Hit()).records.append(found)
    return list(hits.values())


def identity(row: Row) -> str:
    return to_json({name: value for name, value in sorted(row.items()) if value is not None})


def _marks(row: Row, keys: Sequence[Sequence[str]]) -> Iterator[Hashable]:
    yield identity(row)
    for key in keys:
        values = tuple(_comparable(row.get(name)) for name in key)
        if all(values):
            yield tuple(key), values


def _comparable(value: object) -> str:
    """A barcode is the same with its leading zeros, and a link by either scheme."""
    if isinstance(value, int | float | Decimal):
        return str(Decimal(str(value)).normalize())
    text = plain_text(value)
    if text.startswith(("http://", "https://")):
        return text.partition("://")[2].removeprefix("www.").rstrip("/")
    joined = "".join(words(text))
    return joined.lstrip("0") if joined.isdecimal() else joined


def ranked(hits: list[Hit], query: Query) -> list[Hit]:
    """Half by how well the query's words fit (BM25), and half by where the sources themselves put it."""
    wanted = {w for leaf in leaves(query, wanted_only=True) if isinstance(leaf, Term) for w in words(leaf.text)}
    fits = _fits([Counter(word for text in texts_of(hit.fields) for word in words(text)) for hit in hits], wanted)
    votes = list(map(_vote, hits))
    best_fit, most_votes = max(fits, default=0) or 1, max(votes, default=1)
    for hit, fit, vote in zip(hits, fits, votes, strict=True):
        hit.score = (fit / best_fit + vote / most_votes) / 2
    return sorted(hits, key=lambda hit: -hit.score)


def _vote(hit: Hit) -> float:
    """Each source counts once, by its best rank."""
    best = {found.source: found.rank for found in sorted(hit.records, key=lambda found: -found.rank)}
    return sum(1 / (_RANK_DAMPING + rank) for rank in best.values())


def _fits(texts: Sequence[Counter[str]], wanted: set[str]) -> list[float]:
    usual_length = sum(text.total() for text in texts) / (len(texts) or 1) or 1
    holders = {word: sum(word in text for text in texts) for word in sorted(wanted)}
    rarity = {w: math.log(1 + (len(texts) - n + 0.5) / (n + 0.5)) for w, n in holders.items()}

    def fit(text: Counter[str]) -> float:
        damping = _BM25_SATURATION * (1 + _BM25_LENGTH_WEIGHT * (text.total() / usual_length - 1))
        return sum(weight * text[word] / (text[word] + damping) for word, weight in rarity.items())

    return list(map(fit, texts))


def sorted_by(hits: list[Hit], name: str, *, descending: bool) -> list[Hit]:
    """Each hit is led by its record that sorts first: by price, the cheapest offer. Those without a value go last."""

    def order(found: SourceRecord) -> tuple[bool, bool, object]:
        value = found.row.get(name)
        number = number_in(value)
        return (value is None) != descending, number is None, plain_text(value).casefold() if number is None else number

    for hit in hits:
        hit.records.sort(key=order, reverse=descending)
    return sorted(hits, key=lambda hit: order(hit.records[0]), reverse=descending)


@dataclass(frozen=True, slots=True)
class SourceReport:
    """How one source answered, and what `problems` it had."""

    source: str
    status: str
    """`success`; `partial`, where something may be missing; `slow`; `error`; or `skipped`, where it was not asked."""
    found: list[SourceRecord] = field(repr=False)
    requests: int
    seconds: float
    problems: list[str]

    def __str__(self) -> str:
        asked = f", {len(self.found):,} found by {counted(self.requests, 'request')}" * bool(self.requests)
        return "; ".join([f"{self.source}: {self.status}{asked}", *self.problems])


@dataclass(frozen=True, slots=True)
class Answer:
    """The hits, best first, and a report for each source."""

    hits: list[Hit]
    reports: list[SourceReport]


@dataclass(frozen=True, slots=True)
class _Reply:
    rows: list[Row]
    problem: str | None = None
    is_whole: bool = True


def search(
    file: Federation | str | os.PathLike[str],
    query: str,
    *,
    sources: Sequence[str] = (),
    timeout: float | None = None,
    sort: str | None = None,
    on_report: Callable[[SourceReport], None] = lambda _: None,
) -> Answer:
    """Ask the `sources` of a search file, by default all, and return when they have answered or `timeout` has passed.

    `sort` is a field, with `-` before it for the highest first. `on_report` gets each source's report as soon as it is
    done. A wrong query, field or source name raises UsageError; a source that fails raises nothing.
    """
    federation = file if isinstance(file, Federation) else read_federation(file)
    parsed, plans = plan_search(federation, query, sources)
    name = plain_name(sort or "")
    if sort and name not in federation.fields:
        raise UsageError(f"no source has the field `{name}` to sort by; {hint(name, federation.fields)}")
    reports: dict[str, SourceReport] = {}
    for report in _ask_all(federation, plans, federation.timeout if timeout is None else timeout):
        on_report(reports.setdefault(report.source, report))
    in_order = [reports[name] for name in plans]
    hits = ranked(merged([found for report in in_order for found in report.found], federation.keys), parsed)
    return Answer(sorted_by(hits, name, descending=sort[0] == "-") if sort else hits, in_order)


def plan_search(federation: Federation, query: str, names: Sequence[str] = ()) -> tuple[Query, dict[str, Translation]]:
    parsed = parse_query(query)
    for leaf in leaves(parsed):
        if leaf.field and leaf.field not in federation.fields:
            raise UsageError(f"no source has the field `{leaf.field}`; {hint(leaf.field, federation.fields)}")
    for name in names:
        if name not in federation.sources:
            raise UsageError(f"there is no source `{name}`; {hint(name, federation.sources)}")
    chosen = ((name, source) for name, source in federation.sources.items() if name in names or not names)
    most = federation.max_requests
    return parsed, {name: translate(parsed, s.abilities, set(s.fields.values()), most) for name, s in chosen}


def inputs_for(source: SearchSource, request: Request) -> dict[str, str]:
    return dict.fromkeys(source.abilities.names, "") | dict(request)


def _ask_all(federation: Federation, plans: Mapping[str, Translation], timeout: float) -> Iterator[SourceReport]:
    """In daemon threads, which a slow source cannot keep anyone waiting for."""
    arrivals, gate, started = SimpleQueue[tuple[str, Request, _Reply]](), LocalGate(), time.monotonic()
    replies: dict[str, dict[Request, _Reply]] = {name: {} for name in plans}

    def ask(name: str, request: Request, client: Client) -> None:
        arrivals.put((name, request, _ask(federation.sources[name], request, client)))

    def report(name: str) -> SourceReport:
        return _report(name, plans[name], replies.pop(name), time.monotonic() - started, timeout)

    with ExitStack() as clients:
        for name, plan in plans.items():
            web = federation.sources[name].adapter.web
            client = clients.enter_context(Client(replace(web, timeout=min(web.timeout, timeout + 1)), gate=gate))
            for request in plan.requests:
                Thread(target=ask, args=(name, request, client), daemon=True).start()
        yield from (report(name) for name, plan in plans.items() if not plan.requests)
        while replies:
            try:
                name, request, reply = arrivals.get(timeout=max(0, started + timeout - time.monotonic()))
            except Empty:
                break
            replies[name][request] = reply
            if len(replies[name]) == len(plans[name].requests):
                yield report(name)
        yield from map(report, list(replies))


def _ask(source: SearchSource, request: Request, client: Client) -> _Reply:
    adapter = source.adapter
    try:
        record = adapter.record(adapter.run(inputs_for(source, request), client))
    except Exception as error:  # whatever one source does, the others answer
        return _Reply([], adapter.secrets.hidden(f"{type(error).__name__}: {error}"), False)
    flat = flat_rows(adapter.wrapper.model, record)
    rows: list[Row] = [{common: row[column] for column, common in source.fields.items()} for row in flat]
    first = next(iter(record.get("_problems", ())), None)
    problem = first and ": ".join(filter(None, (first["field"], first["message"])))
    filled = [row for row in rows if any(value not in (None, []) for value in row.values())]
    return _Reply(filled, problem, record["_status"] != "error")


def _report(name: str, plan: Translation, replies: dict[Request, _Reply], seconds: float, limit: float) -> SourceReport:
    problems = list(dict.fromkeys([*plan.gaps, *(reply.problem for reply in replies.values() if reply.problem)]))
    asked, found = len(plan.requests), _found(name, plan, replies)
    status = "partial" if problems else "success"
    if not asked:
        status = "skipped"
    elif len(replies) < asked:
        status, problems = "slow", [f"{asked - len(replies)} unanswered after {limit:g} s", *problems]
    elif not any(reply.is_whole or reply.rows for reply in replies.values()):
        status = "error"
    return SourceReport(name, status, found, asked, seconds, problems)


def _found(name: str, plan: Translation, replies: Mapping[Request, _Reply]) -> list[SourceRecord]:
    best: dict[str, SourceRecord] = {}
    for branch in plan.branches:
        # Without the whole list of what to leave out, a record that does not belong might get through.
        if not all(r in replies for r in branch.requests) or not all(replies[r].is_whole for r in branch.without):
            continue
        also = [set(map(identity, replies[request].rows)) for request in branch.also]
        without = {identity(row) for request in branch.without for row in replies[request].rows}
        rows = ((identity(row), row) for row in replies[branch.request].rows)
        listed = ((key, row) for key, row in rows if key not in without and all(key in other for other in also))
        passed = ((key, row) for key, row in listed if all(matches(check, row) for check in branch.checks))
        for rank, (key, row) in enumerate(passed):
            if key not in best or rank < best[key].rank:
                best[key] = SourceRecord(name, rank, row)
    return sorted(best.values(), key=lambda found: found.rank)
