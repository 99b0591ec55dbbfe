"""The state of a REPL: rules, their history, and the open page. It prints nothing, and what fails changes nothing."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.linker import Linked
from elog.engine.compiler.program import Program, compile_program
from elog.engine.context import entered
from elog.engine.diagnostics import ProgramError, Source, Span, did_you_mean
from elog.engine.dom.document import Document, is_absolute
from elog.engine.model import Model
from elog.engine.page import RawPage, Tree
from elog.engine.syntax import ast
from elog.engine.syntax.parser import LEXEME, parse
from elog.engine.values.urls import without_credentials
from elog.errors import UsageError
from elog.frontends.repl.draft import Build, Draft, build, read_draft, write_draft
from elog.frontends.repl.reruns import Rerun, can_follow
from elog.frontends.repl.screen import QueryAnswer
from elog.induction.rules.embedded_data import data_of
from elog.io.inputs.pages import as_page
from elog.io.web import PageLoader, Pages
from elog.wrappers.extraction import Extraction, Options
from elog.wrappers.files import is_learned

MARK = "?-"
_NAME = "<query>"
# As long as the mark, so that an error's position holds for the text as typed.
_HEAD = "q←"


def as_rule(query: str) -> str:
    """Text that the parser can read. The full stop of a query may be left out."""
    tokens = [token for token in LEXEME.finditer(query) if token.lastgroup != "comment"]
    return _HEAD + query[len(MARK) : tokens[-1].end()] + ("" if tokens[-1][0] in ".,(-" else " .")


def _compile_query(text: str, program: Program) -> tuple[Program, str, list[str]]:
    """The program with one more rule, whose head has the goal's variables; that rule's name; and the variables."""
    module = parse(as_rule(text), _NAME)
    rule, *others = module.statements
    if others or not isinstance(rule, ast.Rule):
        raise UsageError("a query is one goal; join its parts with commas")
    variables: dict[str, ast.Variable] = {}
    for node in ast.walk(rule, into_aggregates=False):
        if isinstance(node, ast.Variable) and not node.name.startswith("_"):
            variables.setdefault(node.name, node)
    taken = {*program.arities, *(node.name for node in ast.walk(rule) if isinstance(node, ast.Atom))}
    names = (f"query{number or ''}" for number in count())
    relation = next(name for name in names if name not in taken)
    rule = replace(rule, head=replace(rule.head, name=relation, args=tuple(variables.values())))
    linked = _joined(program.linked, replace(module, statements=(rule,)))
    return _compiled(linked, program), relation, list(variables)


def _compile_routes(parent: str, routes: Sequence[str], program: Program) -> tuple[Program, str]:
    """The program with a relation for each route, which starts where the one before ends; and the last one's name."""
    stem = "path"
    while any(name.startswith(stem) for name in program.arities):
        stem += "_"
    names = [f"{stem}{number or ''}" for number in reversed(range(len(routes)))]
    records = "".join(f"{name} = {route} {{\n" for name, route in zip(names, routes[:-1], strict=False))
    field = f"{records}{stem}: text =\n{routes[-1]}\n" + "}" * (len(routes) - 1)
    module = parse(f"@model {{ {field} }}" if parent == ROOT else f"@model {{ {parent} {{ {field} }} }}", _NAME)
    # The model only serves to be written out, with the names that the relations already have.
    linked = replace(program.linked, modules=dict(program.linked.written_out[0]))
    rules = [rule for rule in _joined(linked, module).all(ast.Rule) if rule.span.source.name == _NAME]
    return _compiled(_joined(linked, replace(module, statements=tuple(rules))), program), stem


def _joined(linked: Linked, module: ast.Module) -> Linked:
    imports = {**linked.imports, _NAME: {next(iter(linked.modules))}}
    return replace(linked, modules={**linked.modules, _NAME: module}, imports=imports)


def _compiled(linked: Linked, program: Program) -> Program:
    # Without a model, no time goes into output that nobody asked for.
    return replace(compile_program(linked, program.catalog, program), model=Model(()))


@dataclass(frozen=True)
class OpenPage:
    """Parsed once, for all the rules and queries that follow."""

    path: Path | str | None
    """A file, or a URL."""
    page: RawPage | Tree
    document: Document
    load: PageLoader


def page_name(page: Path | str) -> str:
    return page.name if isinstance(page, Path) else without_credentials(page)


class Session:
    def __init__(self, options: Options | None = None, base_url: str | None = None, pages: Pages | None = None) -> None:
        self._options, self._base_url, self._pages = options or Options(), base_url, pages
        self.draft = Draft()
        self.build = build(self.draft, self._options)
        self._limits, self.catalog = self.build.extractor.limits, self.build.program.catalog
        self.loaded: Path | None = None
        """The last wrapper that was read, which may be a learned one."""
        self._undone: list[Draft] = []
        self._earlier: list[Draft] = []
        self._stored: dict[str, tuple[str, bytes]] = {}
        """For each file that was loaded or saved: the draft's text then, and the file's content."""
        # Until a page is opened, a blank one lets facts and arithmetic be queried.
        blank = RawPage("<html></html>")
        self.opened = OpenPage(
            None, blank, self.build.extractor.parse(blank), PageLoader(pages, base_url, self._limits)
        )
        self._extraction: Extraction | None = None

    @property
    def extraction(self) -> Extraction:
        """The rules, run on the open page."""
        if self._extraction is None:
            self._extraction = self._run(self.build)
        return self._extraction

    @property
    def known_counts(self) -> dict[str, int]:
        """The size of each predicate, if the rules have run. This never makes them."""
        relations = self._extraction.database.relations if self._extraction else {}
        return {name: len(relation.facts) for name, relation in relations.items()}

    @property
    def is_unsaved(self) -> bool:
        file = self.draft.file or self.loaded
        stored = file and self._stored.get(os.path.realpath(file))
        is_changed = not stored or self.draft.text != stored[0]
        return is_changed and bool(self.draft.statements or (stored and self.draft.file))

    @property
    def unsaved_note(self) -> str:
        return f"the changes to {self.draft.file} are not saved" if self.draft.file else "the rules are not saved"

    def require_page(self) -> Document:
        if self.opened.path is None:
            raise UsageError("no page is open; open one with :open FILE")
        return self.opened.document

    def open(self, path: Path | str, url: str | None = None) -> None:
        if url and not is_absolute(url):
            raise UsageError(f"the page's URL must be absolute, as in https://example.com/list, not `{url}`")
        address = path if isinstance(path, str) else url or self._base_url
        load = PageLoader(self._pages, address, self._limits)
        page = load.first_page() if isinstance(path, str) else as_page(path, address, self._limits)
        self.opened = OpenPage(path, page, self.build.extractor.parse(page), load)
        self._extraction = None

    def change(self, draft: Draft, *, trial: bool = True) -> None:
        """With `trial`, rules are refused that cannot run on the open page, as they would block every query."""
        previous = self.draft
        self._adopt(draft, trial)
        if draft != previous:
            self._earlier.append(replace(previous))  # a copy has the text alone, without its syntax tree
            self._undone.clear()

    def undo(self) -> None:
        self._step(self._earlier, self._undone, "undo")

    def redo(self) -> None:
        self._step(self._undone, self._earlier, "redo")

    def load(self, path: Path) -> None:
        self.change(read_draft(path), trial=False)
        self.loaded = path
        self._note_stored(path)

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        if is_learned(path):
            raise UsageError(f"rules are saved in an .elog file; only :learn writes one like {path}")
        real, program = os.path.realpath(path), self.build.program
        inputs = list(program.linked.modules)[1:] + ([str(self.opened.path)] if self.opened.path else [])
        if any(os.path.realpath(name) == real for name in inputs):
            raise UsageError(f"{path} is the open page or an imported file; choose another name")
        if path.is_file() and not overwrite:
            if real not in self._stored or not self.draft.file or os.path.realpath(self.draft.file) != real:
                raise UsageError(f"{path} exists; to overwrite it, use :save! {path}")
            if self._stored[real][1] != path.read_bytes():
                raise UsageError(f"{path} has changed on disk; :load reads it again, and :save! overwrites it")
        write_draft(self.draft, path)
        self.draft = replace(self.draft, file=path)
        for drafts in (self._earlier, self._undone):
            drafts[:] = [draft if draft.file else replace(draft, file=path) for draft in drafts]
        self._note_stored(path)

    def ask(self, text: str) -> QueryAnswer:
        """`text` starts with `?-`."""
        try:
            program, relation, variables = _compile_query(text, self.build.program)
        except ProgramError as error:
            typed, end = Source(_NAME, text), len(text)
            raise ProgramError(
                replace(one, span=Span(typed, min(one.span.start, end), min(one.span.end, end)))
                if one.span.source.name == _NAME
                else one
                for one in error.diagnostics
            ) from None
        return self._answer(program, relation, variables)

    def follow(self, parent: str, *routes: str) -> QueryAnswer:
        """What paths in the model's form find, one from the other, starting at the instances of a relation."""
        return self._answer(*_compile_routes(parent, routes, self.build.program), ("S", "X"))

    def reached(self, parent: str, routes: Sequence[str] = ()) -> list[object]:
        """The same, as values in document order. Without routes, the instances themselves."""
        answer = self.follow(parent, *routes) if routes else QueryAnswer.of(self.extraction, parent, ())
        return list(dict.fromkeys(row[-1] for row in answer.rows if row))

    def holds_json(self, parent: str = ROOT) -> bool:
        """Whether a relation's instances are JSON, so that a bare path from them is a JSON path."""
        with entered(self.extraction.context):
            return any(data_of(item) is not None for item in self.reached(parent)[:1])

    def _answer(self, program: Program, relation: str, columns: Sequence[str]) -> QueryAnswer:
        with_query = replace(self.build, extractor=self.build.extractor.with_program(program))
        return QueryAnswer.of(self._run(with_query), relation, columns)

    def instances(self, name: str) -> QueryAnswer:
        """All facts of a predicate, under the variables of its first rule."""
        program, name = self.build.program, self.relation(name)
        head = next((rule.head.args for rule in program.linked.rules_by_relation.get(name, ())), None)
        terms = head or [None] * program.arities[name]
        columns = [term.name if isinstance(term, ast.Variable) else f"({n})" for n, term in enumerate(terms, 1)]
        answer, parents = QueryAnswer.of(self.extraction, name, columns), program.parents.get(name, ())
        return self.under(answer, *parents) if len(parents) == 1 and len(columns) == 2 else answer

    def under(self, answer: QueryAnswer, parent: str) -> QueryAnswer:
        return answer.under(parent, self.build.names.get(parent, parent))

    def relation(self, name: str) -> str:
        """The one that a predicate's or a field's name stands for."""
        found, names = self.build.relations(name), self.build.names
        if not found:
            hint = did_you_mean(name, [*names.values(), *self.build.fields]) or ":list shows the rules"
            raise UsageError(f"no running rule defines `{name}`; {hint}")
        if len(found) > 1:
            raise UsageError(f"`{name}` could be " + " or ".join(f"`{names[one]}`" for one in found))
        return found[0]

    def _adopt(self, draft: Draft, trial: bool) -> None:
        built = build(draft, self._options, self.build.program)
        self._extraction = self._run(built) if trial else None
        self.draft, self.build = draft, built

    def _run(self, built: Build) -> Extraction:
        opened, earlier = self.opened, self._extraction
        if earlier and can_follow(earlier, built.extractor, built.params):
            return Rerun(built.extractor, earlier, opened.load)
        return built.extractor.run(opened.page, built.params, opened.load, document=opened.document, traced=True)

    def _step(self, source: list[Draft], destination: list[Draft], verb: str) -> None:
        if not source:
            raise UsageError(f"there is nothing to {verb}")
        previous = self.draft
        self._adopt(source[-1], trial=False)
        source.pop()
        destination.append(previous)

    def _note_stored(self, path: Path) -> None:
        self._stored[os.path.realpath(path)] = self.draft.text, path.read_bytes() if path.is_file() else b""
