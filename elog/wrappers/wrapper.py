"""A compiled wrapper: it takes pages and URLs, and gives results."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from elog.engine.compiler.linker import Linked, link
from elog.engine.diagnostics import Source
from elog.engine.dom.document import is_absolute
from elog.engine.page import FIRST, RawPage, Tree
from elog.engine.runtime.records import Problem, empty_data
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import ExtractionError, UsageError
from elog.io.inputs.pages import as_page
from elog.io.web import PageLoader, Pages, Web
from elog.wrappers.extraction import Extraction, Extractor, Options, Rows, assemble
from elog.wrappers.files import import_file
from elog.wrappers.output.schemas import json_schema, xml_schema
from elog.wrappers.result import Result


def build(source: Source, options: Options) -> "Wrapper":
    return Wrapper(assemble(link(source, import_file), options))


def _unpickle(linked: Linked, options: Options, rows: Rows) -> "Wrapper":
    return Wrapper(assemble(linked, options, rows))


class Wrapper:
    """A compiled program, from `elog.load` or `elog.compile`. Threads can share one, and it pickles."""

    start_url: str | None = None
    """The `URL` of a flow."""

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
            return self.run(given, source or given.url, values, load, recover)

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
        url = str(url or self.start_url or "")
        if not is_url(url):
            raise UsageError(f"write a URL that starts with http:// or https://, not `{url.rpartition('@')[2][:80]}`")
        values = self.bind_params(params)
        with _opened(Web() if web is None else web) as opened:
            return self._crawl(url, opened, values, recover)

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

    def result_of(
        self, extraction: Extraction, source: str | None, replay: Callable[[], Extraction], recover: bool
    ) -> Result:
        """What a run comes to. A wrapper that can recover does so here, while the page's tree is still at hand."""
        records = extraction.records
        return Result(self.model, records.data, source, extraction.errors(), records.problems, replay)

    def error_result(self, error: ExtractionError, source: str | None) -> Result:
        return Result(self.model, empty_data(self.model), source, [Problem(error.code, None, str(error))])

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
