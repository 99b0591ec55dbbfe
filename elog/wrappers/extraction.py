"""The one way from a linked program to its records: `assemble` makes an extractor, whose `run` gives an extraction."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

from elog.engine.builtins.registry import Catalog, Registry
from elog.engine.compiler.emitter import Fact
from elog.engine.compiler.linker import Linked
from elog.engine.compiler.program import Program, compile_program
from elog.engine.context import Context, entered
from elog.engine.dom.document import Document
from elog.engine.dom.objects import text_of
from elog.engine.dom.parser import PARSERS, Parser, adopt_tree, parse_page
from elog.engine.model import holds_data, record_fields
from elog.engine.page import FIRST, RawPage, Tree
from elog.engine.runtime.documents import Documents, Loader
from elog.engine.runtime.evaluation import BaseFacts, Evaluation, take_shortcuts
from elog.engine.runtime.records import MAX_PROBLEMS, Problem, Records, Shaper
from elog.errors import ExtractionError, UsageError
from elog.io.documents import convert
from elog.limits import Limits
from elog.wrappers.files import read_relations

if TYPE_CHECKING:
    from elog.engine.runtime.barren import BarrenPage

Rows = Mapping[str, Sequence[Fact]]


class Options(TypedDict, total=False):
    """What `elog.load` and `elog.compile` take besides the wrapper."""

    params: Mapping[str, object]
    relations: Mapping[str, Any]
    registry: Registry | Sequence[Registry]
    parser: Parser
    limits: Limits


def catalog_of(options: Options) -> Catalog:
    registries = options.get("registry", ())
    return Catalog(registries) if isinstance(registries, Registry) else Catalog(*registries)


def assemble(linked: Linked, options: Options, rows: Rows | None = None) -> "Extractor":
    """Compile a program and read its relations, unless `rows` has them already. Raises ProgramError or UsageError."""
    unknown = options.keys() - Options.__optional_keys__
    if unknown:
        raise TypeError(f"unknown option `{min(unknown)}`; there are: {', '.join(sorted(Options.__optional_keys__))}")
    if options.get("parser", PARSERS[0]) not in PARSERS:
        raise UsageError(f"unknown parser `{options['parser']}`; there are: {', '.join(PARSERS)}")
    program = compile_program(linked, catalog_of(options))
    if rows is None:
        rows = read_relations(program, options.get("relations", {}))
    return Extractor(program, {**options, "relations": {}, "params": dict(options.get("params", {}))}, rows)


class Extractor:
    """A program made ready to run. It is never changed, so threads can share it."""

    def __init__(self, program: Program, options: Options, rows: Rows) -> None:
        self.program, self.options, self.rows = program, options, rows
        self.parser = options.get("parser", PARSERS[0])
        self.limits = options.get("limits") or Limits()
        self.follows_links = any(rule.fetches for rules in program.rules.values() for rule in rules)
        self.base_facts = BaseFacts(program, rows)
        self.shaper = Shaper(program)
        self.record_keys = [field.key for field in record_fields(program.model.fields)]
        evaluated = program.needed - program.shortcuts.keys()
        self.strata_without_shortcuts = [stratum for stratum in program.strata if stratum.relations & evaluated]

    def with_program(self, program: Program) -> "Extractor":
        return Extractor(program, self.options, self.rows)

    def with_rows(self, rows: Rows) -> "Extractor":
        other = copy(self)
        other.rows, other.base_facts = rows, BaseFacts(self.program, rows)
        return other

    def parse_page(self, page: RawPage) -> Document:
        converted = convert(page, self.limits, self.program.catalog.converters)
        document = parse_page(converted, parser=self.parser, limits=self.limits)
        document.page = page
        return document

    def parse(self, page: RawPage | Tree) -> Document:
        if isinstance(page, Tree):
            return adopt_tree(page.root, page.url, self.limits)
        return self.parse_page(page)

    def run(
        self,
        page: RawPage | Tree,
        params: Mapping[str, object],
        load: Loader,
        *,
        document: Document | None = None,
        traced: bool = False,
    ) -> "Extraction":
        """Run the program on a page, whose `document` the caller may have parsed already.

        A `traced` run takes no shortcut, and keeps what each value was read from. Raises ExtractionError.
        """
        try:
            return Extraction(self, page, document or self.parse(page), params, load, traced)
        except RecursionError:
            raise ExtractionError("the page or its data nests too deep to be processed") from None


class Extraction:
    """One program run on one document, with all that it derived."""

    def __init__(
        self,
        extractor: Extractor,
        page: RawPage | Tree,
        document: Document,
        params: Mapping[str, object],
        load: Loader,
        traced: bool,
    ) -> None:
        program, limits, directives = extractor.program, extractor.limits, extractor.program.directives
        self.extractor, self.page, self.document = extractor, page, document
        content = page.content if isinstance(page, RawPage) else None
        self.documents = Documents(document, content, load, extractor.parse_page, limits.max_documents)
        self.context = Context(limits, directives.locale, document, params, self.documents.get, directives.namespaces)
        self.database = extractor.base_facts.database(document)
        with entered(self.context):
            evaluation = Evaluation(self.database, self.documents, limits.max_facts, None)
            evaluation.run(program.strata if traced else extractor.strata_without_shortcuts)
            found = {} if traced else take_shortcuts(program.shortcuts, self.database, evaluation.room)
            is_lossy = self.documents.is_lossy
            self.records = Records(extractor.shaper, self.database, found, traced=traced, is_lossy=is_lossy)
            self.alarms = [_alarm(name, fact) for name in directives.errors for fact in self.database.facts(name)]
            """The messages of the predicates that `@error` names."""
        self._shortcuts = found

    @cached_property
    def barren(self) -> "list[BarrenPage]":
        """The pages that gave no data, and are not simply empty."""
        is_alone = len(self.documents.requests) == 1 and not self.documents.repeats
        is_saved = is_alone and not self.document.url
        if is_saved and (self.records.problems or self.alarms or self._has_records()):
            return []
        if is_alone and self._has_more_than_headings():
            return []
        from elog.engine.runtime.barren import barren_pages

        with entered(self.context):
            pages = barren_pages(self.extractor.program, self.database, self._shortcuts, self.documents)
            # Markup without an address may be any fragment, so it has to say what it is.
            return [page for page in pages if page.cause.is_passing or not is_saved]

    def _has_records(self) -> bool:
        return holds_data([self.records.data[key] for key in self.extractor.record_keys])

    def _has_more_than_headings(self) -> bool:
        """Any page has a title and a heading, a bot check too."""
        values = [self.records.data[key] for key in self.extractor.record_keys]
        texts = sum(isinstance(value, str) for value in values)
        return texts > 2 or holds_data([value for value in values if not isinstance(value, str)])

    def errors(self) -> list[Problem]:
        """Why the data cannot be trusted to be whole: pages that did not load or are barren, and `@error`."""
        failures = self.documents.failures
        found = [Problem("document", None, f"cannot load {url}: {why}") for url, why in failures.items()]
        for budget, (first, *more) in self.documents.unvisited.items():
            others = f" and {len(more):,} more" if more else ""
            found.append(Problem("limit", None, f"did not load {first}{others}: {budget}"))
        barren = self.barren
        if barren and (self.records.problems or self.alarms) and not self._has_records():
            # Then the rules may fit no page. Their own problems say more, and recovery may mend them.
            barren = [page for page in barren if page.cause.is_certain]
            barren = [page for page in barren if page.request != FIRST or page.cause.is_passing]
        found += [Problem("rejected", None, alarm) for alarm in sorted(set(self.alarms))[:MAX_PROBLEMS]]
        found += [Problem(page.code, None, page.message) for page in barren[:MAX_PROBLEMS]]
        return found


def _alarm(name: str, fact: Fact) -> str:
    message = text_of(fact[-1])[:300] if fact else ""
    return message or name
