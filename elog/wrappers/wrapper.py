"""Compile, load and extract."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, TypedDict

from elog.engine.builtins.registry import Catalog, Registry
from elog.engine.compiler.emitter import Fact
from elog.engine.compiler.linker import Linked, link
from elog.engine.compiler.program import compile_program
from elog.engine.diagnostics import Source
from elog.engine.dom.document import is_absolute
from elog.engine.dom.parser import PARSERS, Parser
from elog.engine.page import RawPage, Tree
from elog.engine.runtime.records import MAX_PROBLEMS, Problem, empty_data
from elog.engine.values.urls import is_url, without_credentials
from elog.errors import ExtractionError, UsageError
from elog.io.inputs.pages import as_page
from elog.io.web import PageLoader, Pages, Web
from elog.limits import Limits
from elog.wrappers.extraction import Extraction, Extractor
from elog.wrappers.files import import_file, read_relations
from elog.wrappers.output.schemas import json_schema, xml_schema
from elog.wrappers.result import Result, Status


class Options(TypedDict, total=False):
    params: Mapping[str, object]
    """Values for `@param`."""
    relations: Mapping[str, Any]
    """Rows for `@relation`: tuples, dicts, a DataFrame, or the path of a CSV file."""
    registry: Registry | Sequence[Registry]
    parser: Parser
    limits: Limits


def build(source: Source, options: Options) -> "Wrapper":
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option `{min(unknown)}`; there are: {', '.join(sorted(Options.__optional_keys__))}")
    if options.get("parser", PARSERS[0]) not in PARSERS:
        raise UsageError(f"unknown parser `{options['parser']}`; there are: {', '.join(PARSERS)}")
    return assemble(link(source, import_file), options)


def assemble(linked: Linked, options: Options, rows: Mapping[str, Sequence[Fact]] | None = None) -> "Wrapper":
    registries = options.get("registry", ())
    program = compile_program(linked, Catalog(*([registries] if isinstance(registries, Registry) else registries)))
    if rows is None:
        rows = read_relations(program, options.get("relations", {}))
    extractor = Extractor(program, rows, options.get("parser", PARSERS[0]), options.get("limits") or Limits())
    return Wrapper(extractor, {**options, "relations": {}, "params": dict(options.get("params", {}))})


class Wrapper:
    """A compiled program, from `elog.load` or `elog.compile`. Threads can share one, and it pickles."""

    start_url: str | None = None
    """The `URL` of a flow."""

    def __init__(self, extractor: Extractor, options: Options) -> None:
        self.extractor, self.options = extractor, options
        self.model = extractor.program.model
        self._params = extractor.program.directives.bind_params(options.get("params", {}), complete=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # With its imports and rows, so that the other process needs no file.
        return assemble, (self.extractor.program.linked, self.options, self.extractor.rows)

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
        """Extracts from markup, a Path, an lxml tree, a parsel Selector or a response.

        A bad page raises nothing: its result has the status `error`. `pages` serves `getDocument`: a mapping or a
        function from a URL to a page, the Path of a WARC file or of a folder of saved pages, or a `Web` to fetch
        them. Without `recover`, a page that has changed gets the basic scan alone.
        """
        if url and not is_absolute(url := str(url)):
            raise UsageError(f"the page's URL must be absolute, as in https://example.com/list, not `{url}`")
        values, source = self.bind_params(params), os.fspath(page) if isinstance(page, os.PathLike) else url
        try:
            given = as_page(page, url, self.extractor.limits)
        except ExtractionError as error:
            return self.error_result(error, source)
        with _opened(pages) as opened:
            load = PageLoader(opened, url or given.url, self.extractor.limits)
            return self._extract(given, source or given.url, values, load, recover)

    def crawl(
        self,
        url: str | None = None,
        web: Web | Pages | None = None,
        *,
        params: Mapping[str, object] | None = None,
        recover: bool = True,
    ) -> Result:
        """Fetches a URL and the pages that the rules ask for, and extracts from them.

        `web` is settings, or a client from `Web.open` that several calls share. A page that cannot be fetched raises
        nothing: the result has the status `error`, and the data of the other pages.
        """
        if not is_url(url := str(url or self.start_url or "")):
            raise UsageError(f"write a URL that starts with http:// or https://, not `{url.rpartition('@')[2][:80]}`")
        values = self.bind_params(params)
        with _opened(Web() if web is None else web) as opened:
            return self._crawl(url, opened, values, recover)

    def _crawl(self, url: str, pages: Pages | None, params: Mapping[str, object], recover: bool) -> Result:
        load, source = PageLoader(pages, url, self.extractor.limits), without_credentials(url)
        try:
            page = load.first_page()
        except ExtractionError as error:
            return self.error_result(error, source)
        return self._extract(page, source, params, load, recover)

    def _extract(
        self, page: RawPage | Tree, source: str | None, params: Mapping[str, object], load: PageLoader, recover: bool
    ) -> Result:
        run = partial(self._run, page, params, load)
        try:
            extraction = run()
            return self._reviewed(self._result(extraction, source, partial(run, traced=True)), extraction, recover)
        except ExtractionError as error:
            return self.error_result(error, source)

    def _result(self, extraction: Extraction, source: str | None, replay: Callable[[], Extraction]) -> Result:
        records, documents = extraction.records, extraction.documents
        problems = [Problem("document", None, f"cannot load {url}: {why}") for url, why in documents.failures.items()]
        for budget, (first, *more) in documents.unvisited.items():
            others = f" and {len(more):,} more" if more else ""
            problems.append(Problem("limit", None, f"did not load {first}{others}: {budget}"))
        if extraction.alarms:
            problems += [Problem("rejected", None, alarm) for alarm in sorted(set(extraction.alarms))[:MAX_PROBLEMS]]
        status: Status = "error" if problems else "failure" if records.problems else "success"
        return Result(self.model, records.data, status, (*problems, *records.problems), source, replay)

    def _reviewed(self, result: Result, extraction: Extraction, recover: bool) -> Result:
        """Where a wrapper that can recover steps in, while the page's tree is still at hand."""
        return result

    def json_schema(self) -> dict[str, Any]:
        """The JSON Schema of a successful result."""
        return json_schema(self.model)

    def xml_schema(self) -> str:
        """The XML Schema of what `--format xml` writes."""
        return xml_schema(self.model)

    def bind_params(self, params: Mapping[str, object] | None = None) -> Mapping[str, object]:
        directives = self.extractor.program.directives
        if not params and len(self._params) == len(directives.params):
            return self._params
        return directives.bind_params({**self._params, **(params or {})})

    def _run(
        self, page: RawPage | Tree, params: Mapping[str, object], load: PageLoader, traced: bool = False
    ) -> Extraction:
        try:
            return Extraction(self.extractor, page, self.extractor.parse(page), params, load, traced=traced)
        except RecursionError:
            raise ExtractionError("the page or its data nests too deep to be processed") from None

    def error_result(self, error: ExtractionError, source: str | None) -> Result:
        return Result(self.model, empty_data(self.model), "error", (Problem(error.code, None, str(error)),), source)


def _opened(pages: Web | Pages | None) -> AbstractContextManager[Pages | None]:
    return pages.open() if isinstance(pages, Web) else nullcontext(pages)
