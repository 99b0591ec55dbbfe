"""A run that reads a crawl a part at a time, and keeps only the values."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, get_origin

from elog.engine.context import entered
from elog.engine.model import Field, Model, as_written
from elog.engine.page import FIRST, RawPage, Request, Tree
from elog.engine.runtime.barren import Audit, BarrenPage
from elog.engine.runtime.documents import Loader
from elog.engine.runtime.duplicates import Duplicates
from elog.engine.runtime.parts import Part, Parts
from elog.engine.runtime.records import MAX_PROBLEMS, Gap, Problem, Records
from elog.engine.runtime.tally import PASSING, Item, Tally
from elog.errors import ElogError, ExtractionError, LayoutError, UsageError
from elog.io.web import PageLoader
from elog.wrappers.extraction import TOO_DEEP, Extraction, Extractor, Run, is_more_than_headings
from elog.wrappers.output.validator import list_type
from elog.wrappers.result import Result, misfits

_MOST_EXPLAINED = 100


def list_named(model: Model, key: str) -> Field:
    """Raises UsageError."""
    lists = {field.key: field for field in model.fields if field.repeats}
    if key not in lists:
        known = f"there are: {', '.join(lists)}" if lists else "the model has none"
        raise UsageError(f"`{key}` is no top-level list; {known}")
    return lists[key]


class StreamedRecord(dict[str, Any]):
    """One instance of a top-level list, as `elog run --each` prints it: its fields, `_source`, `_status`, `_problems`.

    Attributes:
        data: Its fields alone. An instance of a list of plain values has one, named as the list is.
        source: The page that it stands on.
        status: `error` if a page that it links to may come later, `failure` if it breaks the model, or `success`.
        problems: Why the status is not `success`. Their paths start at the record.
    """

    def __init__(self, field: Field, value: Any, problems: Sequence[Problem], source: str | None) -> None:
        errors = [problem for problem in problems if problem.code in PASSING]
        violations = [problem for problem in problems if problem.code not in PASSING]
        (written,) = as_written(Model((field,)), {field.key: [value]})[field.key]
        result = Result(Model(()), written if field.fields else {field.key: written}, source, errors, violations)
        super().__init__(result.to_dict())
        self.data: dict[str, Any] = value if field.fields else {field.key: value}
        self.source, self.status, self.problems = source, result.status, result.problems


class StreamError(ElogError):
    """Ends a stream that had problems of no record, such as a page that did not load. All records came before it.

    Attributes:
        result: The status, those problems, and the other top-level fields.
    """

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        first, *others = self.result.problems
        return f"{first} (and {len(others)} more)" if others else str(first)


def split_result(result: Result, field: Field) -> Iterator[StreamedRecord | Result]:
    """The items of a result that was made whole, and then the result without them and their problems."""
    left = list(result.problems)
    unlisted = [problem for problem in left if problem.code == "more"]
    for index, value in enumerate(result.data[field.key]):
        path = f"{field.key}[{index}]"
        own = [problem for problem in left if (problem.field or "").startswith(path)]
        left = [problem for problem in left if problem not in own]
        record = StreamedRecord(field, value, _from_item(own, path) + unlisted, result.source)
        if result.recovered:
            record["_recovered"] = True
        yield record
    errors = left if result.status == "error" else ()
    yield Result(result.model, result.data | {field.key: []}, result.source, errors, () if errors else left)


def _from_item(problems: Iterable[Problem], path: str) -> list[Problem]:
    return [replace(problem, field=(problem.field or "")[len(path) + 1 :] or None) for problem in problems]


class _Checks:
    """What an imported model demands beyond single values: no duplicates, and the approval of its class."""

    def __init__(self, model: Model, each: Field, cls: Any) -> None:
        self._model, self._each, self._cls = model, each, cls
        self._list_type = cls and list_type(cls, each.key)
        self._duplicates, self._count = Duplicates(), 0
        # A class around the list may have validators that look at all its items.
        self._kept: list[Any] | None = [] if cls and not get_origin(cls) else None

    def of_item(self, item: Item) -> list[Problem]:
        key, problems = self._each.key, list(item.problems)
        path, self._count = f"{key}[{self._count}]", self._count + 1
        if self._model.forbids_duplicates:
            problems += _from_item([*self._duplicates.in_item(self._each, path, item.value)][:MAX_PROBLEMS], path)
        if self._cls and not problems:
            problems = _from_item(misfits(Model((self._each,)), {key: [item.value]}, self._list_type), f"{key}[0]")
        if problems:
            self._kept = None
        elif self._kept is not None:
            self._kept.append(deepcopy(item.value))  # the reader may change it
        return problems

    def of_rest(self, result: Result) -> Result:
        if not result:
            return result
        model, data = self._model, result.data
        problems = [*self._duplicates.in_data(model.fields, data)][:MAX_PROBLEMS] if model.forbids_duplicates else []
        if self._kept is not None:
            problems += misfits(model, data | {self._each.key: self._kept}, self._cls)
        return Result(model, data, result.source, (), problems) if problems else result


class Stream(Run):
    """Iterating does the run, and gives the items of `each`. All other values go into its result."""

    def __init__(
        self, extractor: Extractor, page: RawPage | Tree, params: Mapping[str, object], load: Loader, each: Field | None
    ) -> None:
        super().__init__(extractor, page, extractor.parse(page), params, load)
        plan, nester = extractor.stream_plan, extractor.shaper.nester
        self._parts = Parts(plan, nester, self.database, self.documents, extractor.limits.max_facts)
        self._each, self._tally = each, Tally(nester.slots, plan.batched, each)
        self._objected = dict[Problem, None]()
        self._auditor, self._model = Audit(extractor.program, self.documents), extractor.program.model

    def __iter__(self) -> Iterator[Item]:
        parts = iter(self._parts)
        while True:
            try:
                with entered(self.context):  # not across a yield, where the caller may run other wrappers
                    part = next(parts, None)
                    if part is None:
                        return
                    items = self._read(part)
            except RecursionError:
                raise ExtractionError(TOO_DEEP) from None
            del part
            yield from items

    def result(self, source: str | None, replay: Callable[[], Extraction]) -> Result:
        """Once the run has ended."""
        violations = self.violations()
        # The reasons come from a second run, which holds all the pages.
        reasons: dict[int, str] | None = {} if self._each or self.documents.count > _MOST_EXPLAINED else None
        return Result(self._model, self._tally.data(), source, self.errors(), violations, replay, reasons)

    def cut_short(self, source: str | None, error: ExtractionError) -> Result:
        """What has been read so far. Another thread may be adding to it."""
        data = {key: copy(value) for key, value in self._tally.data().items()}
        return Result(self._model, data, source, [Problem(error.code, None, str(error))], self._tally.own_problems())

    def violations(self) -> list[Problem]:
        return [*self._tally.problems(list(self.context.miscalculations)), *islice(self._objected, MAX_PROBLEMS)]

    def _read(self, part: Part) -> list[Item]:
        db, documents = part.database, self.documents
        page, *later = (page for page, _ in self._parts.ahead)
        new = [doc for doc in documents.held if doc is not page and doc not in later]
        new = [page, *new] if page and part.is_first else new
        self._auditor.add(db, {}, new)
        self._note_missing_layouts(db, new)
        gap_of = self._gap_finder() if self._each else self._dead_link
        gaps = self._gaps(db, gap_of) if self._each or documents.failures else {}
        records = Records(self.extractor.shaper, db, {}, gaps, is_lossy=documents.is_lossy)
        items = list(self._tally.add(part, records))
        for item in items:  # it may be a page itself
            gap_for = self._layout_gap if item.page is page else gap_of
            gap = gap_for(documents.request_for(item.page)) if item.page else None
            item.problems.extend([Problem(gap.code, None, gap.message)] if gap else ())
        self._blamed |= records.blamed
        self._note_alarms(db)
        self._objected |= dict.fromkeys(self._objections(db))
        self._auditor.settle({page, *later}, self._parts.referrers)
        documents.release()
        self.context.instances = None
        self.context.memo.clear()
        if part.is_last:
            self.context.parsed.clear()
        return items

    def _gap_finder(self) -> Callable[[Request], Gap | None]:
        """An item leaves before the run's own problems are known, so it has to bear those of its pages."""
        documents, verdicts = self.documents, self._auditor.verdicts_so_far()
        budgets = {url: budget for budget, urls in documents.unvisited.items() for url in urls}

        def gap_of(request: Request) -> Gap | None:
            url, barren = request.url, verdicts.get(request) or verdicts.get(documents.first_request(request))
            unmeasured = self._layout_gap(request)
            if barren and (barren.cause.is_certain or not unmeasured):
                return Gap("", barren.code, barren.message)
            if url in documents.failures:
                return self._dead_link(request) or Gap("", "document", self._failure(url))
            return Gap("", "limit", f"did not load {url}: {budgets[url]}") if url in budgets else unmeasured

        return gap_of

    def _layout_gap(self, request: Request) -> Gap | None:
        why = self.without_layout.get(self.documents.first_request(request))
        return Gap("", LayoutError.code, why) if why else None

    def _audit(self) -> list[BarrenPage]:
        self._auditor.add(self.database, {}, self.documents.held)  # those that the last links led to, and rules refused
        return self._auditor.finish()

    def _has_problems(self) -> bool:
        return self._tally.has_problems or bool(self.violations())

    def _has_records(self) -> bool:
        return self._tally.holds_data(self.extractor.record_keys)

    def _has_more_than_headings(self) -> bool:
        data = self._tally.data()
        has_items = self._each is not None and self._tally.holds_data([self._each.key])
        return has_items or is_more_than_headings([data[key] for key in self.extractor.record_keys])


def run_stream(
    extractor: Extractor,
    page: RawPage | Tree,
    source: str | None,
    params: Mapping[str, object],
    load: PageLoader,
    each: Field | None,
) -> Iterator[StreamedRecord | Result]:
    """The records of `each`, if it is given, and last the result. Raises ExtractionError if the page is unreadable."""
    given, key = set[Any](), object()
    checks = each and _Checks(extractor.program.model, each, extractor.options.get("model"))
    while True:
        stream = Stream(extractor, page, params, load, each)
        load.progress.unfinished[key] = partial(stream.cut_short, source)
        earlier = frozenset(given)
        try:
            for item in stream:
                request = stream.documents.request_for(item.page) if item.page else None
                if each and checks and (request, item.place) not in earlier:
                    given.add((request, item.place))
                    own = source if request in (None, FIRST) or not item.page else item.page.url
                    yield StreamedRecord(each, item.value, checks.of_item(item), own)
            # A bot check passes, so one that the cache holds is no answer.
            stale = load.renew([barren.request for barren in stream.barren])
            page = load.first_page() if FIRST in stale else page
            if stale:
                continue
            replay = partial(extractor.run, page, params, load, traced=True, order=stream.documents.order())
            result = stream.result(source, replay)
        except ExtractionError as error:
            result = stream.cut_short(source, error)
        del load.progress.unfinished[key]
        yield checks.of_rest(result) if checks else result
        return
