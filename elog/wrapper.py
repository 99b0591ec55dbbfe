"""Compile, load and extract."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from elog.builtins.registry import Catalog, Registry
from elog.compiler.emit import Fact
from elog.compiler.link import Linked, link
from elog.compiler.program import compile_program
from elog.diagnostics import Source
from elog.dom.document import is_absolute
from elog.dom.parsing import PARSERS, Parser
from elog.errors import ExtractionError, InputError, UsageError
from elog.extraction import Extraction, Extractor
from elog.limits import Limits
from elog.loading import import_file, read_relations
from elog.output.records import MAX_PROBLEMS, Problem, empty_data
from elog.output.schemas import json_schema, xml_schema
from elog.page import Page, Tree
from elog.result import Result, Status
from elog.sources.pages import as_page
from elog.sources.saved import SavedPages

Pages = Mapping[str, Any] | Callable[[str], Any] | os.PathLike[str]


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
    return _assemble(link(source, import_file), options)


def _assemble(linked: Linked, options: Options, rows: Mapping[str, Sequence[Fact]] | None = None) -> "Wrapper":
    registries = options.get("registry", ())
    program = compile_program(linked, Catalog(*([registries] if isinstance(registries, Registry) else registries)))
    if rows is None:
        rows = read_relations(program, options.get("relations", {}))
    extractor = Extractor(program, rows, options.get("parser", PARSERS[0]), options.get("limits") or Limits())
    return Wrapper(extractor, {**options, "relations": {}, "params": dict(options.get("params", {}))})


class Wrapper:
    """A compiled program, from `elog.load` or `elog.compile`. Threads can share one, and it pickles."""

    def __init__(self, extractor: Extractor, options: Options) -> None:
        self._extractor, self._options = extractor, options
        self._model = extractor.program.model
        self._params = extractor.program.directives.bind_params(options.get("params", {}), complete=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # With its imports and rows, so that the other process needs no file.
        return _assemble, (self._extractor.program.linked, self._options, self._extractor.rows)

    def __repr__(self) -> str:
        return f"<Wrapper {next(iter(self._extractor.program.linked.modules))}>"

    def extract(
        self,
        page: Any,
        url: str | None = None,
        *,
        params: Mapping[str, object] | None = None,
        pages: Pages | None = None,
        recover: bool = True,
    ) -> Result:
        """Extracts from markup, a Path, an lxml tree, a parsel Selector or a response.

        A bad page raises nothing: its result has the status `error`. `pages` serves `getDocument`: a mapping or a
        function from a URL to a page, or the Path of a WARC file or of a folder of saved pages. Without
        `recover`, a page that has changed gets the basic scan alone.
        """
        if url and not is_absolute(url := str(url)):
            raise UsageError(f"the page's URL must be absolute, as in https://example.com/list, not `{url}`")
        values, source = self._bound(params), os.fspath(page) if isinstance(page, os.PathLike) else url
        try:
            given = as_page(page, url, self._extractor.limits)
            source = source or given.url
            run = partial(self._run, given, values, _Loader(pages, url or given.url, self._extractor.limits))
            extraction = run()
            return self._reviewed(self._result(extraction, source, partial(run, traced=True)), extraction, recover)
        except ExtractionError as error:
            return self._failed(error, source)

    def _result(self, extraction: Extraction, source: str | None, replay: Callable[[], Extraction]) -> Result:
        records, unloaded = extraction.records, extraction.documents.failures
        problems = [Problem("document", None, f"cannot load {link}: {cause}") for link, cause in unloaded.items()]
        if extraction.alarms:
            problems += [Problem("rejected", None, alarm) for alarm in sorted(set(extraction.alarms))[:MAX_PROBLEMS]]
        status: Status = "error" if problems else "failure" if records.problems else "success"
        return Result(self._model, records.data, status, (*problems, *records.problems), source, replay)

    def _reviewed(self, result: Result, extraction: Extraction, recover: bool) -> Result:
        """Where a wrapper that can recover steps in, while the page's tree is still at hand."""
        return result

    def json_schema(self) -> dict[str, Any]:
        """The JSON Schema of a successful result."""
        return json_schema(self._model)

    def xml_schema(self) -> str:
        """The XML Schema of what `--format xml` writes."""
        return xml_schema(self._model)

    def _bound(self, params: Mapping[str, object] | None = None) -> Mapping[str, object]:
        directives = self._extractor.program.directives
        if not params and len(self._params) == len(directives.params):
            return self._params
        return directives.bind_params({**self._params, **(params or {})})

    def _run(
        self, page: Page | Tree, params: Mapping[str, object], load: "_Loader", traced: bool = False
    ) -> Extraction:
        try:
            return Extraction(self._extractor, page, self._extractor.parse(page), params, load, traced=traced)
        except RecursionError:
            raise ExtractionError("the page or its data nests too deep to be processed") from None

    def _failed(self, error: ExtractionError, source: str | None) -> Result:
        return Result(self._model, empty_data(self._model), "error", (Problem(error.code, None, str(error)),), source)


class _Loader:
    """Asks the caller's `pages` once for each URL, however often a result is run again."""

    def __init__(self, pages: Pages | None, base_url: str | None, limits: Limits) -> None:
        self._pages = SavedPages(Path(pages), limits, base_url) if isinstance(pages, os.PathLike) else pages
        self._limits = limits
        self._known: dict[str, Page | ExtractionError] = {}

    def __call__(self, url: str) -> Page:
        if url not in self._known:
            try:
                self._known[url] = self._load(url)
            except ExtractionError as error:
                self._known[url] = error.with_traceback(None)
        page = self._known[url]
        if isinstance(page, ExtractionError):
            raise InputError(str(page))
        return page

    def _load(self, url: str) -> Page:
        if self._pages is None:
            raise InputError("Elog does not fetch; give it saved pages with --pages, or `pages` in Python")
        try:
            given = self._pages.get(url) if isinstance(self._pages, Mapping) else self._pages(url)
        except ExtractionError:
            raise
        except Exception as error:
            raise InputError(f"{type(error).__name__}: {error}") from error
        if given is None:
            raise InputError("it is not among the given pages")
        page = as_page(given, None, self._limits)
        if isinstance(page, Tree):
            raise TypeError("`pages` must give markup, a Path or a response, not a parsed tree")
        return page
