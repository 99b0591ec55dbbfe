"""A compiled wrapper: it takes pages and URLs, and gives results."""

import os
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from elog.engine.compiler.linker import Linked, link
from elog.engine.diagnostics import Source
from elog.engine.dom.document import is_absolute
from elog.engine.model import Field
from elog.engine.page import FIRST, RawPage, Tree
from elog.engine.runtime.records import Problem, empty_data
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import ExtractionError, UsageError
from elog.io.inputs.pages import as_page
from elog.io.web import PageLoader, Pages, Web
from elog.wrappers.extraction import Extraction, Extractor, Options, Rows, assemble
from elog.wrappers.files import import_file
from elog.wrappers.output.schemas import json_schema, xml_schema
from elog.wrappers.result import Result, misfits

if TYPE_CHECKING:
    from elog.wrappers.streams import StreamedRecord


def build(source: Source, options: Options) -> "Wrapper":
    return Wrapper(assemble(link(source, import_file), options))


def _unpickle(linked: Linked, options: Options, rows: Rows) -> "Wrapper":
    return Wrapper(assemble(linked, options, rows))


class Wrapper:
    """A compiled program, from `elog.load` or `elog.compile`. Threads can share one, and it pickles."""

    start_url: str | None = None
    """The `URL` of a flow."""
    needs_all_pages = False
    """Whether its result takes more than the rules' values, as recovery does."""

    def __init__(self, extractor: Extractor) -> None:
        self.extractor, self.options = extractor, extractor.options
        self.model = extractor.program.model
        self._params = extractor.program.directives.bind_params(self.options["params"], complete=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # With its imports and rows, so that the other process needs no file.
        return _unpickle, (self.extractor.program.linked, self.options, self.extractor.rows)

    def __repr__(self) -> str:
        return f"<Wrapper {next(iter(self.extractor.program.linked.modules))}>"

    def extract(
        self,
        page: Any,
        url: str | None = None,
        *,
        params: Mapping[str, object] | None = None,
        pages: Web | Pages | None = None,
        recover: bool = True,
    ) -> Result:
        """Extract the data of one page. A bad page raises nothing: its result has the status `error`.

        Args:
            page: Markup as text or bytes, a Path, an open file, an lxml tree, a soup, a Selector or a response.
            url: The page's absolute URL, against which its links are resolved.
            params: Values for `@param`, over those that the wrapper was loaded with.
            pages: What serves `getDocument`: a mapping or a function from a URL to a page, the Path of a WARC file or
                of a folder of saved pages, or a `Web` to fetch them.
            recover: Whether a learned wrapper, or a companion, may recover a page that has changed.

        Raises:
            UsageError: The URL is relative, or a parameter is unknown, missing or of the wrong type.
            TypeError: `page` or `pages` is none of these.
        """
        url = str(url) if url else None
        if url and not is_absolute(url):
            raise UsageError(f"the page's URL must be absolute, as in https://example.com/list, not `{url}`")
        values = self.bind_params(params)
        source = os.fspath(page) if isinstance(page, os.PathLike) else url
        try:
            given = as_page(page, url, self.extractor.limits)
        except ExtractionError as error:
            return self.error_result(error, source)
        with _opened(pages) as opened:
            load = PageLoader(opened, url or given.url, self.extractor.limits)
            return self._fitted(self.run(given, source or given.url, values, load, recover))

    def crawl(
        self,
        url: str | None = None,
        web: Web | Pages | None = None,
        *,
        params: Mapping[str, object] | None = None,
        recover: bool = True,
    ) -> Result:
        """Fetch a URL and the pages that the rules ask for, and extract their data.

        A page that cannot be fetched raises nothing: the result has the status `error`, and the other pages' data.

        Args:
            url: Where to start. A flow that states its `URL` needs none.
            web: Settings, or a client from `Web.open` that several calls share.
            params: As for `extract`.
            recover: As for `extract`.

        Raises:
            UsageError: The URL is not HTTP, or a parameter is unknown, missing or of the wrong type.
        """
        url, values = self._start(url), self.bind_params(params)
        with _opened(Web() if web is None else web) as opened:
            return self._fitted(self._crawl(url, opened, values, recover))

    def stream(
        self,
        url: str | None = None,
        web: Web | Pages | None = None,
        *,
        each: str,
        params: Mapping[str, object] | None = None,
        recover: bool = True,
    ) -> "Generator[StreamedRecord, None, None]":
        """Crawl, and give each instance of a top-level list as soon as the pages that it needs are read.

        The other arguments are those of `crawl`. Nothing is fetched far ahead of the reader.

        Args:
            each: The name of the list.

        Raises:
            UsageError: As for `crawl`, or the model has no such list.
            StreamError: After the last record, if there were problems of no record.
        """
        from elog.wrappers.streams import StreamError, list_named

        url, values, field = self._start(url), self.bind_params(params), list_named(self.model, each)

        def records() -> "Generator[StreamedRecord, None, None]":
            with _opened(Web() if web is None else web) as opened:
                for one in self.crawl_each(url, opened, values, recover, field):
                    if not isinstance(one, Result):
                        yield one
                    elif not one:
                        raise StreamError(one)

        return records()

    async def acrawl(
        self,
        url: str | None = None,
        web: Web | Pages | None = None,
        *,
        params: Mapping[str, object] | None = None,
        recover: bool = True,
    ) -> Result:
        """`crawl`, for asyncio. It runs in a thread, and stops at its next page if it is cancelled."""
        from elog.wrappers.asynchronous import in_thread

        return await in_thread(partial(self.crawl, url, web, params=params, recover=recover))

    def astream(
        self,
        url: str | None = None,
        web: Web | Pages | None = None,
        *,
        each: str,
        params: Mapping[str, object] | None = None,
        recover: bool = True,
    ) -> "AsyncGenerator[StreamedRecord, None]":
        """`stream`, for `async for`. It runs in a thread, and stops at its next page if it is cancelled."""
        from elog.wrappers.asynchronous import iterate_in_thread

        return iterate_in_thread(self.stream(url, web, each=each, params=params, recover=recover))

    def json_schema(self) -> dict[str, Any]:
        """Return the JSON Schema of a successful result."""
        return json_schema(self.model)

    def xml_schema(self) -> str:
        """Return the XML Schema of what `--format xml` writes."""
        return xml_schema(self.model)

    def bind_params(self, params: Mapping[str, object] | None = None) -> Mapping[str, object]:
        directives = self.extractor.program.directives
        if not params and len(self._params) == len(directives.params):
            return self._params
        return directives.bind_params({**self._params, **(params or {})})

    def run(
        self, page: RawPage | Tree, source: str | None, params: Mapping[str, object], load: PageLoader, recover: bool
    ) -> Result:
        """`extract`, for a page that has been read and parameters that have been bound."""
        try:
            if self._streams():
                from elog.wrappers.streams import run_stream

                (result,) = run_stream(self.extractor, page, source, params, load, None)
                assert isinstance(result, Result)
                return result
            extraction = self.extractor.run(page, params, load)
            # A bot check passes, so one that the cache holds is no answer.
            while extraction.barren and (stale := load.renew([barren.request for barren in extraction.barren])):
                page = load.first_page() if FIRST in stale else page
                extraction = self.extractor.run(page, params, load)
            replay = partial(self.extractor.run, page, params, load, traced=True)
            # Whatever recovery found on a bot check or an error page would not be the data.
            is_real = not any(barren.cause.trouble for barren in extraction.barren)
            return self.result_of(extraction, source, replay, recover and is_real)
        except ExtractionError as error:
            return self.error_result(error, source)

    def run_each(
        self,
        page: RawPage | Tree,
        source: str | None,
        params: Mapping[str, object],
        load: PageLoader,
        recover: bool,
        each: Field,
    ) -> "Iterator[StreamedRecord | Result]":
        """`run`, giving the records of a list, and last the result without them."""
        from elog.wrappers.streams import run_stream, split_result

        if self.needs_all_pages:
            yield from split_result(self._fitted(self.run(page, source, params, load, recover)), each)
            return
        try:
            yield from run_stream(self.extractor, page, source, params, load, each)
        except ExtractionError as error:
            yield self.error_result(error, source)

    def crawl_each(
        self, url: str, pages: Pages | None, params: Mapping[str, object], recover: bool, each: Field
    ) -> "Iterator[StreamedRecord | Result]":
        """`run_each`, from a URL."""
        from elog.wrappers.streams import split_result

        if self.needs_all_pages:
            yield from split_result(self._fitted(self._crawl(url, pages, params, recover)), each)
            return
        load, source = PageLoader(pages, url, self.extractor.limits), without_credentials(url)
        try:
            yield from self.run_each(load.first_page(), source, params, load, recover, each)
        except ExtractionError as error:
            yield self.error_result(error, source)

    def result_of(
        self, extraction: Extraction, source: str | None, replay: Callable[[], Extraction], recover: bool
    ) -> Result:
        """What a run comes to. A wrapper that can recover does so here, while the page's tree is still at hand."""
        records = extraction.records
        return Result(self.model, records.data, source, extraction.errors(), records.problems, replay)

    def error_result(self, error: ExtractionError, source: str | None) -> Result:
        return Result(self.model, empty_data(self.model), source, [Problem(error.code, None, str(error))])

    def _fitted(self, result: Result) -> Result:
        cls = self.options.get("model")
        problems = misfits(self.model, result.data, cls) if cls is not None and result else []
        if not problems:
            return result
        failure = Result(self.model, result.data, result.source, (), problems, result.replay)
        failure.recovered, failure.evidence = result.recovered, result.evidence
        return failure

    def _streams(self) -> bool:
        return self.extractor.follows_links and not (self.needs_all_pages or self.extractor.stream_plan.obstacle)

    def _start(self, url: str | None) -> str:
        url = str(url or self.start_url or "")
        if not is_url(url):
            raise UsageError(f"write a URL that starts with http:// or https://, not `{url.rpartition('@')[2][:80]}`")
        return url

    def _crawl(self, url: str, pages: Pages | None, params: Mapping[str, object], recover: bool) -> Result:
        load = PageLoader(pages, url, self.extractor.limits)
        source = without_credentials(url)
        try:
            page = load.first_page()
        except ExtractionError as error:
            return self.error_result(error, source)
        return self.run(page, source, params, load, recover)


def _opened(pages: Web | Pages | None) -> AbstractContextManager[Pages | None]:
    return pages.open() if isinstance(pages, Web) else nullcontext(pages)
