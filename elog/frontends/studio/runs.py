"""Runs a wrapper's text on an open page, without reaching outside the workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from elog.engine.builtins.registry import Catalog, Registry
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.linker import Linked, link
from elog.engine.compiler.program import Program
from elog.engine.context import entered
from elog.engine.diagnostics import Diagnostic, ProgramError, Source, is_schema, is_standard
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element, WebObject, sort_key
from elog.engine.model import Field
from elog.engine.page import RawPage, Request
from elog.engine.runtime.hierarchy import Slot
from elog.engine.syntax import ast
from elog.engine.syntax.parser import source_of
from elog.errors import InputError, UsageError
from elog.frontends.checker import check_source
from elog.frontends.studio.picks import stand_ins
from elog.frontends.studio.script import WrapperText
from elog.frontends.studio.trails import Trail
from elog.induction.rules.outline import Outline, outline_of
from elog.io.inputs.workspace import Workspace
from elog.maintenance.companions import AccompaniedWrapper
from elog.wrappers.extraction import Extraction, Extractor, Options, assemble
from elog.wrappers.files import companion_path, import_file, is_learned, read_source
from elog.wrappers.loader import load
from elog.wrappers.result import Result
from elog.wrappers.wrapper import Wrapper


@dataclass(frozen=True, eq=False)
class StudioRun:
    """A run, as seen from one of its documents."""

    source: Source
    extraction: Extraction
    document: Document
    unfollowed: Sequence[Request] = ()

    @property
    def page(self) -> Outline:
        return outline_of(self.document)

    @cached_property
    def loaders(self) -> set[str]:
        """The patterns, other than the root, whose instances are linked pages."""
        return {name for name, rules in self.program.rules.items() if any(one.fetches for one in rules)} - {ROOT}

    @cached_property
    def next_links(self) -> set[str]:
        """The patterns that lead to further roots."""
        rules = (rule for rule in self.program.linked.all(ast.Rule) if rule.head.name == ROOT)
        return {atom.name for rule in rules for atom in ast.find(ast.Atom, *rule.body)} & self.program.parents.keys()

    @property
    def top(self) -> str:
        """The pattern that has the page itself."""
        return next((name for name in (ROOT, *sorted(self.loaders)) if self.instances(name)), ROOT)

    @property
    def program(self) -> Program:
        return self.extraction.extractor.program

    @cached_property
    def script(self) -> WrapperText:
        return script_of(self.program.linked)

    @cached_property
    def slots(self) -> dict[str, Slot]:
        """The model's fields by their patterns, the outer ones first."""
        return {pattern: slots[0] for pattern, slots in self.extraction.extractor.shaper.nester.by_pattern.items()}

    def field(self, pattern: str) -> Field:
        """A pattern outside the model is taken as a list, unless it is the link to the next page."""
        slot = self.slots.get(pattern)
        return slot.field if slot else Field(pattern, pattern, "?" if pattern in self.next_links else "*")

    def label(self, pattern: str) -> str:
        """For a person. Where fields of one name clash, each goes by its keys, as in `book.title`."""
        slot = self.slots.get(pattern)
        if not slot or self.script.written_name(pattern) == pattern:
            return pattern
        return f"{self.label(slot.parent.field.pattern)}.{slot.field.key}" if slot.parent else slot.field.key

    def parent(self, pattern: str) -> str:
        """The pattern that its paths start from."""
        slot, linked = self.slots.get(pattern), self.loaders.intersection(self.program.parents.get(pattern, ()))
        if linked:
            return min(linked)
        if slot:
            return slot.parent.field.pattern if slot.parent else ROOT
        return min(self.program.parents.get(pattern, ()), default=ROOT)

    def record_of(self, pattern: str) -> str:
        """The record in the model that gets the fields whose paths start from a pattern."""
        seen = set[str]()
        while pattern in self.loaders | seen or (seen and pattern != ROOT and not self.field(pattern).fields):
            if pattern in seen:
                return ROOT
            seen.add(pattern)
            pattern = self.parent(pattern)
        return pattern

    def instances(self, pattern: str) -> list[Any]:
        """Those on the page, in document order. A standard wrapper's are where the page shows their values."""
        if pattern == ROOT and self.document is self.extraction.document:
            return [Element(self.document.top, self.document)]
        facts = self.extraction.database.facts(pattern) if pattern in self.program.arities else ()
        values, kind = [fact[-1] for fact in facts if fact], self.field(pattern).type
        if kind and pattern in self._standard:
            with entered(self.extraction.context):
                values = [shown for value in values for shown in stand_ins(self.page, value, kind)]
        return sorted({one for one in values if isinstance(one, WebObject) and one.doc is self.document}, key=sort_key)

    @cached_property
    def _standard(self) -> set[str]:
        return set(filter(self.script.is_standard, self.slots)) if len(self.program.linked.modules) > 1 else set()

    def count(self, pattern: str) -> int:
        return len(self.extraction.database.facts(pattern)) if pattern in self.program.arities else 0


def script_of(linked: Linked) -> WrapperText:
    main, *imported = linked.modules.values()
    return WrapperText(main.span.source.text, tuple(imported))


def _stands_alone(linked: Linked) -> bool:
    """What a text imports or reads may change on disk while the text stays the same. A standard wrapper does not."""
    if not linked.modules:
        return False
    main, *imported = linked.modules
    has_relations = any(isinstance(node, ast.RelationDecl) for node in linked.modules[main].statements)
    return all(map(is_standard, imported)) and not linked.errors and not has_relations


def _awaiting_rules(linked: Linked) -> Linked:
    """A wrapper runs before its schema's fields have rules, so that pointing can give them one by one."""
    defined = {rule.head.name for rule in linked.all(ast.Rule)}

    def awaiting(node: Any) -> Any:
        is_open = isinstance(node, ast.FieldDecl) and node.pattern not in defined
        return ast.with_children(replace(node, is_idle=True) if is_open else node, awaiting)

    modules = {name: awaiting(module) if is_schema(name) else module for name, module in linked.modules.items()}
    return replace(linked, modules=modules)


class Runner:
    def __init__(self, workspace: Workspace, registries: Sequence[Registry] = ()) -> None:
        self.workspace, self.registries, self.catalog = workspace, registries, Catalog(*registries)
        self.trails = WeakValueDictionary[Document, Trail]()
        """Of the open pages, which keep them alive."""
        self._linked = lru_cache(maxsize=16)(self._link)
        self._compiled = lru_cache(maxsize=16)(self.compile)
        self._recovering = lru_cache(maxsize=4)(self._with_recovery)

    def source(self, text: str, file: str | None) -> Source:
        """`file` is where the text is kept, which is what its imports are relative to."""
        return source_of(text, str(self.workspace.path(file or "untitled.elog")))

    def link(self, source: Source) -> Linked:
        """Raises ProgramError where a relation would be read from outside the workspace."""
        linked = self._linked(source)
        return linked if _stands_alone(linked) else self._link(source)

    def _link(self, source: Source) -> Linked:
        linked = link(source, self._import)
        for node in linked.all(ast.RelationDecl):
            match node.source:
                case ast.Call(_, (ast.Constant(str(name)), *_)):
                    try:
                        if "://" in name:
                            raise InputError("the studio connects to no database server")
                        self.workspace.file(Path(node.span.source.name).parent / name)
                    except InputError as error:
                        raise ProgramError([Diagnostic("relation", str(error), node.span)]) from None
        return _awaiting_rules(linked) if any(map(is_schema, linked.modules)) else linked

    def diagnostics(self, source: Source) -> tuple[Diagnostic, ...]:
        try:
            self.link(source)
        except ProgramError as error:
            return error.diagnostics
        return check_source(source, self.catalog, self._import).diagnostics

    def run(self, source: Source, document: Document) -> StudioRun:
        """Raises ProgramError, ExtractionError or UsageError. A linked page is reached from the start of its trail."""
        extractor = (self._compiled if _stands_alone(self.link(source)) else self.compile)(source)
        params = extractor.program.directives.bind_params({})
        trail = self.trails.get(document) or Trail(document)
        if extractor.follows_links:
            extractor = trail.sharing_documents(extractor)

        def run_from(start: Document) -> StudioRun:
            unfollowed, page = list[Request](), start.page or RawPage("")
            extraction = extractor.run(page, params, trail.loader(unfollowed), document=start, traced=True)
            return StudioRun(source, extraction, document, unfollowed)

        run = run_from(trail.start)
        return run if document in run.extraction.documents.held else run_from(document)

    def result(self, run: StudioRun, *, recover: bool = True) -> Result:
        """What `elog run` gives for the page, with this text in the wrapper's file."""
        file, extractor = Path(run.source.name), run.extraction.extractor
        learned = self.workspace.path(file if is_learned(file) else companion_path(file))
        if recover and learned.is_file():
            wrapper = self._recovering(extractor, run.source, learned.stat().st_mtime_ns)
        else:
            wrapper = Wrapper(extractor)
        return wrapper.result_of(run.extraction, None, lambda: run.extraction, recover)

    def compile(self, source: Source) -> Extractor:
        return assemble(self.link(source), Options(registry=self.registries))

    def _with_recovery(self, extractor: Extractor, source: Source, modified: int) -> Wrapper:
        """Recovery is slow to prepare, so it is kept until the `.ocer` file is `modified`."""
        file = Path(source.name)
        if not is_learned(file):
            return AccompaniedWrapper(Wrapper(extractor), companion_path(file))
        if read_source(file).text != source.text:
            raise UsageError(f"{file} has changed on disk; open it again")
        return load(file, registry=self.registries)

    def _import(self, path: str, importer: Source) -> Source:
        if is_standard(path):
            return import_file(path, importer)
        return import_file(str(self.workspace.file(Path(importer.name).parent / path)), importer)
