"""One program run on one document, with all that it derived."""

from collections.abc import Mapping, Sequence

from elog.engine.compiler.emitter import Fact
from elog.engine.compiler.program import Program
from elog.engine.context import Context, entered
from elog.engine.dom.document import Document
from elog.engine.dom.objects import text_of
from elog.engine.dom.parser import Parser, adopt_tree, parse_page
from elog.engine.page import RawPage, Tree
from elog.engine.runtime.database import BaseFacts
from elog.engine.runtime.documents import Documents, Loader
from elog.engine.runtime.evaluation import Evaluation, Observer, take_shortcuts
from elog.engine.runtime.records import Records, Shaper
from elog.io.documents import convert
from elog.limits import Limits


class Extractor:
    """A program made ready to run. It is never changed, so threads can share it."""

    def __init__(self, program: Program, rows: Mapping[str, Sequence[Fact]], parser: Parser, limits: Limits) -> None:
        self.program, self.rows, self.parser, self.limits = program, rows, parser, limits
        self.follows_links = any(rule.fetches for rules in program.rules.values() for rule in rules)
        self.base_facts, self.shaper = BaseFacts.of(program, rows), Shaper(program)
        self.strata_without_shortcuts = [
            s for s in program.strata if s.relations & (program.needed - program.shortcuts.keys())
        ]

    def parse_page(self, page: RawPage) -> Document:
        converted = convert(page, self.limits, self.program.catalog.converters)
        document = parse_page(converted, parser=self.parser, limits=self.limits)
        document.page = page
        return document

    def parse(self, page: RawPage | Tree) -> Document:
        if isinstance(page, Tree):
            return adopt_tree(page.root, page.url, self.limits)
        return self.parse_page(page)


class Extraction:
    """Raises ExtractionError where the run cannot complete. A `traced` one takes no shortcut, and keeps places."""

    def __init__(
        self,
        extractor: Extractor,
        page: RawPage | Tree,
        document: Document,
        params: Mapping[str, object],
        load: Loader,
        *,
        traced: bool = False,
        observer: Observer | None = None,
    ) -> None:
        program, limits = extractor.program, extractor.limits
        self.extractor, self.page, self.document = extractor, page, document
        content = page.content if isinstance(page, RawPage) else None
        self.documents = Documents(document, content, load, extractor.parse_page, limits.max_documents)
        directives = program.directives
        self.context = Context(limits, directives.locale, document, params, self.documents.get, directives.namespaces)
        self.database = extractor.base_facts.database(document)
        with entered(self.context):
            evaluation = Evaluation(self.database, self.documents, limits.max_facts, observer)
            evaluation.run(program.strata if traced else extractor.strata_without_shortcuts)
            found = {} if traced else take_shortcuts(program.shortcuts, self.database, evaluation.room)
            self.records = Records(extractor.shaper, self.database, found, traced=traced)
            self.alarms = [_alarm(name, fact) for name in directives.errors for fact in self.database.facts(name)]
            """What the predicates that `@error` names have to say."""


def _alarm(name: str, fact: Fact) -> str:
    return (text_of(fact[-1])[:300] if fact else "") or name
