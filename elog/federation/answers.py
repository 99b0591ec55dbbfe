"""Sends one query to all sources at once, and says how each has answered."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Thread

from elog.errors import ElogError, UsageError
from elog.federation.adapters import Deadline, Reply, Source
from elog.federation.clusters import Cluster, clustered
from elog.federation.hits import Hit, SourceRecord, identity, ranked, sorted_by
from elog.federation.sources import Federation, read_federation
from elog.federation.translator import Request, Translation, translate
from elog.text import counted
from elog.wrappers.output.serialization import to_json
from elog.wrappers.sites.adapter import hint
from elog.wrappers.sites.params import plain_name
from elog.wrappers.sites.queries import Row, leaves, matches, parse_query

_PROBLEMS_IN_A_LINE = 10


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
        more = len(self.problems) - _PROBLEMS_IN_A_LINE
        problems = [*self.problems[:_PROBLEMS_IN_A_LINE], *[f"and {more:,} more"] * (more > 0)]
        return "; ".join([f"{self.source}: {self.status}{asked}", *problems])


@dataclass(frozen=True, slots=True)
class Answer:
    """The hits, best first, and a report for each source. `clusters` is empty unless they were asked for."""

    hits: list[Hit]
    reports: list[SourceReport]
    clusters: list[Cluster] = field(default_factory=list)


def search(
    file: Federation | str | os.PathLike[str],
    query: str,
    *,
    sources: Sequence[str] = (),
    timeout: float | None = None,
    sort: str | None = None,
    clusters: bool = False,
    on_report: Callable[[SourceReport], None] = lambda _: None,
) -> Answer:
    """Ask the `sources` of a search file, by default all, and return when they have answered or `timeout` has passed.

    `sort` is a field, with `-` before it for the highest first. With `clusters`, the hits are also grouped by their
    words. `on_report` gets each source's report as soon as it is done. A wrong query, field or source name raises
    UsageError; a source that fails raises nothing.
    """
    federation = file if isinstance(file, Federation) else read_federation(file)
    own, reports = Search(federation, query, sources, sort), []
    for report in own.ask(timeout):
        reports.append(report)
        on_report(report)
    return own.answer(reports, clusters=clusters)


@dataclass(slots=True)
class SourceProgress:
    """One source's part in a search."""

    source: Source
    plan: Translation | None = None
    """None until the source has said what it can do."""
    replies: dict[Request, Reply] = field(default_factory=dict)
    failure: str | None = None
    """Why it could not say so."""


class Search:
    """One query, put to some sources of a file. Raises UsageError as soon as it knows of a wrong name."""

    def __init__(self, federation: Federation, query: str, names: Sequence[str] = (), sort: str | None = None) -> None:
        self._federation, self._query, self._sort = federation, parse_query(query), sort
        for name in names:
            if name not in federation.sources:
                raise UsageError(f"there is no source `{name}`; {hint(name, federation.sources)}")
        self.names = [name for name in federation.sources if name in names or not names]
        self._sources = dict(federation.sources)
        self._check_fields()

    def ask(self, timeout: float | None = None) -> Iterator[SourceReport]:
        """Each source's report, as soon as it is done."""
        with Deadline(self._federation.timeout if timeout is None else timeout) as deadline:
            for name, progress in self._progress(deadline, asks=True):
                yield _report(name, progress, deadline)

    def plan(self) -> dict[str, SourceProgress]:
        """A database is asked for its columns, and no source for records."""
        with Deadline(self._federation.timeout) as deadline:
            by_source = dict(self._progress(deadline, asks=False))
        return {name: by_source[name] for name in self.names}

    def answer(self, reports: Iterable[SourceReport], *, clusters: bool = False) -> Answer:
        """From the reports so far."""
        in_order = sorted(reports, key=lambda report: self.names.index(report.source))
        found = [record for report in in_order for record in report.found]
        hits = ranked(self._federation.merged(found), self._query)
        if self._sort:
            hits = sorted_by(hits, plain_name(self._sort), descending=self._sort[0] == "-")
        return Answer(hits, in_order, clustered(hits, self._query) if clusters else [])

    def _check_fields(self) -> None:
        if not all(source.is_described for source in self._sources.values()):
            return
        known = dict.fromkeys(name for source in self._sources.values() for name in source.askable)
        self._federation.check_keys(known)
        for leaf in leaves(self._query):
            if leaf.field and leaf.field not in known:
                raise UsageError(f"no source has the field `{leaf.field}`; {hint(leaf.field, known)}")
        name = plain_name(self._sort or "")
        if self._sort and name not in known:
            raise UsageError(f"no source has the field `{name}` to sort by; {hint(name, known)}")

    def _progress(self, deadline: Deadline, *, asks: bool) -> Iterator[tuple[str, SourceProgress]]:
        """Sources work in daemon threads, which a slow one cannot keep anyone waiting for."""
        arrivals = SimpleQueue[tuple[str, Source | str | tuple[Request, Reply]]]()
        pending = {name: SourceProgress(self._federation.sources[name]) for name in self.names}
        skipped = {}

        def describe(name: str, source: Source) -> None:
            try:
                arrivals.put((name, source.described(deadline)))
            except Exception as error:  # whatever one source does, the others answer
                arrivals.put((name, _cause(source, error)))

        def ask(name: str, source: Source, request: Request) -> None:
            try:
                arrivals.put((name, (request, source.ask(request, deadline))))
            except Exception as error:
                arrivals.put((name, (request, Reply([], [_cause(source, error)], is_whole=False))))

        for name, progress in pending.items():
            Thread(target=describe, args=(name, progress.source), daemon=True).start()
        while pending:
            try:
                name, news = arrivals.get(timeout=deadline.left())
            except Empty:
                break
            progress = pending[name]
            if isinstance(news, Source):
                progress.source = self._sources[name] = news
                self._check_fields()
                progress.plan = translate(self._query, news.abilities, news.fields, self._federation.max_requests)
                for request in progress.plan.requests if asks else ():
                    Thread(target=ask, args=(name, news, request), daemon=True).start()
            elif isinstance(news, str):
                progress.failure = news
            else:
                progress.replies[news[0]] = news[1]
            if progress.plan and not progress.plan.requests:
                skipped[name] = pending.pop(name)
            elif not (asks and progress.plan) or len(progress.replies) == len(progress.plan.requests):
                yield name, pending.pop(name)
            # Held back until the fields are checked, so that a mistyped one is an error and nothing else.
            if all(other.plan for other in pending.values()):
                yield from ((name, skipped.pop(name)) for name in list(skipped))
        yield from (skipped | pending).items()


def _cause(source: Source, error: Exception) -> str:
    return source.hidden(str(error) if isinstance(error, ElogError) else f"{type(error).__name__}: {error}")


def _report(name: str, progress: SourceProgress, deadline: Deadline) -> SourceReport:
    plan, replies = progress.plan, progress.replies
    if plan is None:
        problem = progress.failure or f"no answer after {deadline.seconds:g} s"
        return SourceReport(name, "error" if progress.failure else "slow", [], 0, deadline.elapsed, [problem])
    problems = list(dict.fromkeys([*plan.gaps, *(problem for reply in replies.values() for problem in reply.problems)]))
    asked, found = len(plan.requests), _found(name, plan, replies, progress.source.key)
    status = "partial" if problems else "success"
    if not asked:
        status = "skipped"
    elif len(replies) < asked:
        status, problems = "slow", [f"{asked - len(replies)} unanswered after {deadline.seconds:g} s", *problems]
    elif not any(reply.is_whole or reply.rows for reply in replies.values()):
        status = "error"
    return SourceReport(name, status, found, asked, deadline.elapsed, problems)


def _found(
    name: str, plan: Translation, replies: Mapping[Request, Reply], key: Sequence[str] = ()
) -> list[SourceRecord]:
    best: dict[str, SourceRecord] = {}
    for branch in plan.branches:
        # Without the whole list of what to leave out, a record that does not belong might get through.
        if not all(r in replies for r in branch.requests) or not all(replies[r].is_whole for r in branch.without):
            continue
        also = [set(map(identity, replies[request].rows)) for request in branch.also]
        without = {identity(row) for request in branch.without for row in replies[request].rows}
        rows = ((identity(row), row) for row in replies[branch.request].rows)
        listed = ((own, row) for own, row in rows if own not in without and all(own in other for other in also))
        passed = ((own, row) for own, row in listed if all(matches(check, row) for check in branch.checks))
        for rank, (own, row) in enumerate(passed):
            if own not in best or rank < best[own].rank:
                best[own] = SourceRecord(name, rank, row, _key_of(row, key))
    return sorted(best.values(), key=lambda found: found.rank)


def _key_of(row: Row, key: Sequence[str]) -> str | None:
    values = [row[name] for name in key]
    return to_json(values) if values and None not in values else None
