"""The one way from a linked program to its records: `assemble` makes an extractor, whose `run` gives an extraction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

from elog.engine.builtins.registry import Catalog, Registry
from elog.engine.compiler.emitter import CompiledRule, Fact
from elog.engine.compiler.ir import needs_layout
from elog.engine.compiler.linker import GIVEN_MODEL, Linked, with_model
from elog.engine.compiler.program import Program, compile_program
from elog.engine.context import Context, entered
from elog.engine.diagnostics import Source
from elog.engine.dom.document import Document
from elog.engine.dom.geometry import has_layout, why_no_layout
from elog.engine.dom.objects import WebObject, text_of
from elog.engine.dom.parser import PARSERS, Parser, adopt_tree, parse_page
from elog.engine.model import holds_data, record_fields
from elog.engine.page import FIRST, RawPage, Request, Tree
from elog.engine.runtime.documents import Documents, Loader
from elog.engine.runtime.evaluation import BaseFacts, Database, Evaluation, InstanceRow, take_shortcuts
from elog.engine.runtime.hierarchy import owners_of
from elog.engine.runtime.records import MAX_PROBLEMS, Gap, Problem, Records, Shaper
from elog.errors import ExtractionError, LayoutError, UsageError
from elog.io.documents import convert
from elog.limits import Limits
from elog.wrappers.files import read_relations
from elog.wrappers.output.validator import schema_of

if TYPE_CHECKING:
    from elog.engine.compiler.layout_scopes import LayoutScope
    from elog.engine.compiler.streams import StreamPlan
    from elog.engine.runtime.barren import BarrenPage

Rows = Mapping[str, Sequence[Fact]]
TOO_DEEP = "the page or its data nests too deep to be processed"


class Options(TypedDict, total=False):
    """What `elog.load` and `elog.compile` take besides the wrapper."""

    params: Mapping[str, object]
    relations: Mapping[str, Any]
    registry: Registry | Sequence[Registry]
    parser: Parser
    limits: Limits
    model: Any


def catalog_of(options: Options) -> Catalog:
    registries = options.get("registry", ())
    return Catalog(registries) if isinstance(registries, Registry) else Catalog(*registries)


def assemble(linked: Linked, options: Options, rows: Rows | None = None, earlier: Program | None = None) -> "Extractor":
    """Compile a program and read its relations, unless `rows` has them already. Raises ProgramError or UsageError.

    `earlier` is a version of the program that was compiled with the same options.
    """
    unknown = options.keys() - Options.__optional_keys__
    if unknown:
        raise TypeError(f"unknown option `{min(unknown)}`; there are: {', '.join(sorted(Options.__optional_keys__))}")
    if options.get("parser", PARSERS[0]) not in PARSERS:
        raise UsageError(f"unknown parser `{options['parser']}`; there are: {', '.join(PARSERS)}")
    if options.get("model") is not None:
        linked = with_model(linked, Source(GIVEN_MODEL, schema_of(options["model"])))
    program = compile_program(linked, earlier.catalog if earlier else catalog_of(options), earlier)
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
        needed = [one.rule for name in program.needed for one in program.rules.get(name, ())]
        self.by_layout = {rule.relation for rule in needed if needs_layout(*rule.goals)}
        """The relations that go by the layout of a page."""
        self.base_facts = BaseFacts(program, rows)
        self.shaper = Shaper(program)
        self.record_keys = [field.key for field in record_fields(program.model.fields)]
        evaluated = program.needed - program.shortcuts.keys()
        self.strata_without_shortcuts = [stratum for stratum in program.strata if stratum.relations & evaluated]

    @cached_property
    def stream_plan(self) -> "StreamPlan":
        from elog.engine.compiler.streams import plan_stream

        return plan_stream(self.program)

    @cached_property
    def link_finders(self) -> list[CompiledRule]:
        from elog.engine.compiler.streams import link_finders

        return link_finders(self.program)

    @cached_property
    def layout_scopes(self) -> "list[LayoutScope]":
        from elog.engine.compiler.layout_scopes import layout_scopes

        return layout_scopes(self.program, self.by_layout)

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
        order: Mapping[Request, int] | None = None,
    ) -> "Extraction":
        """Run the program on a page, whose `document` the caller may have parsed already.

        A `traced` run takes no shortcut, and keeps what each value was read from. `order` sorts the documents as an
        earlier run did. Raises ExtractionError.
        """
        try:
            return Extraction(self, page, document or self.parse(page), params, load, traced, order or {})
        except RecursionError:
            raise ExtractionError(TOO_DEEP) from None


class Run(ABC):
    """One program run on one document and those that it leads to."""

    def __init__(
        self, extractor: Extractor, page: RawPage | Tree, document: Document, params: Mapping[str, object], load: Loader
    ) -> None:
        limits, directives = extractor.limits, extractor.program.directives
        self.extractor, self.page, self.document = extractor, page, document
        content = page.content if isinstance(page, RawPage) else None
        self.documents = Documents(document, content, load, extractor.parse_page, limits.max_documents)
        self.context = Context(limits, directives.locale, document, params, self.documents.get, directives.namespaces)
        self.database = extractor.base_facts.database(document)
        self.alarms: list[str] = []
        """The messages of the predicates that `@error` names."""
        self.is_refused = False
        """Whether a `@failure` rule objects to the page as a whole."""
        self.without_layout: dict[Request, str] = {}
        """The pages that lack a layout which the rules need, and why."""
        self._blamed = set[str]()
        """The URLs whose failure is a problem of a record."""

    @abstractmethod
    def _audit(self) -> "list[BarrenPage]": ...

    @abstractmethod
    def _has_problems(self) -> bool: ...

    @abstractmethod
    def _has_records(self) -> bool: ...

    @abstractmethod
    def _has_more_than_headings(self) -> bool:
        """Any page has a title and a heading, a bot check too."""

    @cached_property
    def barren(self) -> "list[BarrenPage]":
        """The pages that gave no data, and are not simply empty."""
        is_alone = self.documents.count == 1 and not self.documents.has_repeats
        is_saved = is_alone and not self.document.url
        if is_saved and (self._has_problems() or self.alarms or self._has_records()):
            return []
        if is_alone and self._has_more_than_headings():
            return []
        with entered(self.context):
            # Markup without an address may be any fragment, so it has to say what it is.
            return [page for page in self._audit() if not is_saved or page.cause.is_passing or page.cause.is_mismatch]

    def errors(self) -> list[Problem]:
        """Why the data cannot be trusted to be whole: pages that did not load or are barren, and `@error`."""
        blamed = self._blamed - self.documents.wanted_by_crawl
        found = [Problem("document", None, self._failure(url)) for url in self.documents.failures if url not in blamed]
        for budget, (first, *more) in self.documents.unvisited.items():
            others = f" and {len(more):,} more" if more else ""
            found.append(Problem("limit", None, f"did not load {first}{others}: {budget}"))
        found += [Problem(LayoutError.code, None, why) for why in [*self.without_layout.values()][:MAX_PROBLEMS]]
        barren = [page for page in self.barren if page.cause.is_certain or page.request not in self.without_layout]
        if barren and (self._has_problems() or self.alarms) and not self._has_records():
            # Then the rules may fit no page. Their own problems say more, and recovery may mend them.
            barren = [page for page in barren if page.cause.is_certain]
            barren = [page for page in barren if page.request != FIRST or page.cause.is_passing]
        if self.is_refused and self.documents.count == 1:
            barren = []  # the wrapper's own check has said what the page is
        found += [Problem("rejected", None, alarm) for alarm in sorted(set(self.alarms))[:MAX_PROBLEMS]]
        found += [Problem(page.code, None, page.message) for page in barren[:MAX_PROBLEMS]]
        return found

    def _note_missing_layouts(self, db: Database, fresh: Iterable[Document]) -> None:
        """The rules may not have come as far as asking for one, as where a script would add their label."""
        if not self.extractor.by_layout:
            return
        bare, missed = {doc for doc in fresh if not has_layout(doc)}, self.context.without_layout
        if not self.extractor.follows_links:
            missed |= set() if any(map(db.facts, self.extractor.by_layout)) else bare
        elif bare:
            for relation, finder, gives_links in self.extractor.layout_scopes:
                starts = [fact[0] for fact in finder.whole(db)]
                searched = set(map(self.documents.held_for, starts)) if gives_links else _documents_in([starts])
                # A page on which another rule has found the value does without.
                missed |= (bare & searched) - _documents_in([*db.facts(relation), *db.places(relation).values()])
        for doc in sorted(missed, key=lambda doc: doc.order):
            self.without_layout.setdefault(self.documents.request_for(doc), why_no_layout(doc))
        missed.clear()

    def _note_alarms(self, db: Database) -> None:
        names = self.extractor.program.directives.errors
        self.alarms += [_alarm(name, fact) for name in names for fact in db.facts(name)]

    def _objections(self, db: Database) -> list[Problem]:
        """The facts that `@failure` names. One of two arguments is about a field, and counts if the model has that."""
        program = self.extractor.program
        keys = {field.pattern: field.key for field in program.model.fields}
        found = set[tuple[str, str]]()
        for name in program.directives.failures:
            for fact in db.facts(name):
                field = fact[0] if len(fact) == 2 and isinstance(fact[0], str) else None
                if field in keys or field not in program.arities:
                    found.add((keys.get(field or "", ""), _alarm(name, fact)))
        self.is_refused |= any(not key for key, _ in found)
        return [Problem("check", key or None, message) for key, message in sorted(found)[:MAX_PROBLEMS]]

    def _gaps(self, db: Database, gap_of: Callable[[Request], Gap | None]) -> dict[Any, list[Gap]]:
        """The pages that did not come, by the records that link to them."""
        links = [link for finder in self.extractor.link_finders for link in finder.whole(db)]
        asked = dict.fromkeys((parent, self.documents.note_link(link)) for link, parent in links)
        found = [(parent, gap) for parent, request in asked if request and (gap := gap_of(request))]
        owners = owners_of(self.extractor.program, db, {parent for parent, _ in found}) if found else {}
        gaps: dict[Any, list[Gap]] = {}
        for owner, gap in dict.fromkeys((owner, gap) for parent, gap in found for owner in owners.get(parent, ())):
            gaps.setdefault(owner, []).append(gap)
        return gaps

    def _dead_link(self, request: Request) -> Gap | None:
        if not self.documents.is_dead(request):
            return None
        return Gap(request.url, "dead-link", self._failure(request.url))

    def _failure(self, url: str) -> str:
        return f"cannot load {url}: {self.documents.failures[url]}"


class Extraction(Run):
    """A run that keeps all that it derived."""

    def __init__(
        self,
        extractor: Extractor,
        page: RawPage | Tree,
        document: Document,
        params: Mapping[str, object],
        load: Loader,
        traced: bool,
        order: Mapping[Request, int],
    ) -> None:
        super().__init__(extractor, page, document, params, load)
        self.documents.given_order = order
        with entered(self.context):
            evaluation = Evaluation(self.database, self.documents, extractor.limits.max_facts, None)
            self._shortcuts = self._derive(evaluation, traced)
            self._read(traced)

    def _derive(self, evaluation: Evaluation, traced: bool) -> dict[str, InstanceRow]:
        """Fills the database, and returns the patterns that need no relation."""
        program = self.extractor.program
        evaluation.run(program.strata if traced else self.extractor.strata_without_shortcuts)
        return {} if traced else take_shortcuts(program.shortcuts, self.database, evaluation.room)

    def _read(self, traced: bool) -> None:
        db, is_lossy = self.database, self.documents.is_lossy
        gaps = self._gaps(db, self._dead_link) if self.documents.failures else {}
        self.records = Records(self.extractor.shaper, db, self._shortcuts, gaps, traced=traced, is_lossy=is_lossy)
        self.records.read_whole()
        self._note_alarms(db)
        self._note_missing_layouts(db, self.documents.held)
        if self.extractor.program.directives.failures:
            self.records.problems += self._objections(db)
        self._blamed = self.records.blamed

    def _audit(self) -> "list[BarrenPage]":
        from elog.engine.runtime.barren import Audit

        audit = Audit(self.extractor.program, self.documents)
        audit.add(self.database, self._shortcuts, self.documents.held)
        return audit.finish()

    def _has_problems(self) -> bool:
        return bool(self.records.problems)

    def _has_records(self) -> bool:
        return holds_data([self.records.data[key] for key in self.extractor.record_keys])

    def _has_more_than_headings(self) -> bool:
        return is_more_than_headings([self.records.data[key] for key in self.extractor.record_keys])


def is_more_than_headings(values: list[Any]) -> bool:
    texts = sum(isinstance(value, str) for value in values)
    return texts > 2 or holds_data([value for value in values if not isinstance(value, str)])


def _documents_in(rows: Iterable[Iterable[object]]) -> set[Document]:
    return {value.doc.host for row in rows for value in row if isinstance(value, WebObject)}


def _alarm(name: str, fact: Fact) -> str:
    message = text_of(fact[-1])[:300] if fact else ""
    return message or name
