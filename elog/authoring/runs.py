"""Runs a wrapper's text on an open page, without reaching outside the workspace."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from elog.builtins.registry import Catalog, Registry
from elog.checking import check_source
from elog.compiler.ir import ROOT
from elog.compiler.link import Linked, link
from elog.compiler.program import Program, compile_program
from elog.diagnostics import Diagnostic, ProgramError, Source
from elog.dom.document import Document
from elog.dom.objects import Element, WebObject, sort_key
from elog.dom.parsing import PARSERS
from elog.errors import ExtractionError, InputError
from elog.extraction import Extraction, Extractor
from elog.finding.outline import Outline, outline_of
from elog.limits import Limits
from elog.loading import import_file, read_relations
from elog.model import Field
from elog.output.nesting import Slot
from elog.page import RawPage
from elog.sources.workspace import Workspace
from elog.syntax import ast
from elog.syntax.parser import source_of
from elog.web.loader import PageLoader


@dataclass(frozen=True, eq=False)
class StudioRun:
    extraction: Extraction

    @property
    def page(self) -> Outline:
        return outline_of(self.extraction.document)

    @property
    def program(self) -> Program:
        return self.extraction.extractor.program

    @cached_property
    def slots(self) -> dict[str, Slot]:
        """The model's fields by their patterns, the outer ones first."""
        return {pattern: slots[0] for pattern, slots in self.extraction.extractor.shaper.nester.by_pattern.items()}

    def field(self, pattern: str) -> Field:
        """A pattern outside the model is taken as a list."""
        return self.slots[pattern].field if pattern in self.slots else Field(pattern, pattern, "*")

    def parent(self, pattern: str) -> str:
        if slot := self.slots.get(pattern):
            return slot.parent.field.pattern if slot.parent else ROOT
        return min(self.program.parents.get(pattern, ()), default=ROOT)

    def instances(self, pattern: str) -> list[Any]:
        """Those on the page, in document order."""
        document = self.extraction.document
        if pattern == ROOT:
            return [Element(document.top, document)]
        facts = self.extraction.database.facts(pattern) if pattern in self.program.arities else ()
        found = {fact[-1] for fact in facts if fact and isinstance(fact[-1], WebObject) and fact[-1].doc is document}
        return sorted(found, key=sort_key)

    def count(self, pattern: str) -> int:
        return len(self.extraction.database.facts(pattern)) if pattern in self.program.arities else 0


class Runner:
    def __init__(self, workspace: Workspace, registries: Sequence[Registry] = ()) -> None:
        self.workspace, self.registries, self.catalog = workspace, registries, Catalog(*registries)
        self._compiled = lru_cache(maxsize=16)(self.compile)

    def source(self, text: str, file: str | None) -> Source:
        """`file` is where the text is kept, which is what its imports are relative to."""
        return source_of(text, str(self.workspace.path(file or "untitled.elog")))

    def link(self, source: Source) -> Linked:
        """Raises ProgramError where a relation would be read from outside the workspace."""
        linked = link(source, self._import)
        for node in linked.all(ast.Relation):
            match node.source:
                case ast.Call(_, (ast.Constant(str(name)), *_)):
                    try:
                        if "://" in name:
                            raise InputError("the studio connects to no database server")
                        self.workspace.file(Path(node.span.source.name).parent / name)
                    except InputError as error:
                        raise ProgramError([Diagnostic("relation", str(error), node.span)]) from None
        return linked

    def diagnostics(self, source: Source) -> tuple[Diagnostic, ...]:
        try:
            self.link(source)
        except ProgramError as error:
            return error.diagnostics
        return check_source(source, self.catalog, self._import).diagnostics

    def run(self, source: Source, document: Document) -> StudioRun:
        """Raises ProgramError, ExtractionError or UsageError. No link is followed."""
        linked = self.link(source)
        # What a text imports or reads may change on disk while the text stays the same.
        stands_alone = len(linked.modules) == 1 and not linked.errors and not linked.all(ast.Relation)
        extractor = (self._compiled if stands_alone else self.compile)(source)
        params, loader = extractor.program.directives.bind_params({}), PageLoader(None, document.url, extractor.limits)
        try:
            return StudioRun(Extraction(extractor, document.page or RawPage(""), document, params, loader, traced=True))
        except RecursionError:
            raise ExtractionError("the page or its data nests too deep to be processed") from None

    def compile(self, source: Source) -> Extractor:
        program = compile_program(self.link(source), self.catalog)
        return Extractor(program, read_relations(program, {}), PARSERS[0], Limits())

    def _import(self, path: str, importer: Source) -> Source:
        return import_file(str(self.workspace.file(Path(importer.name).parent / path)), importer)
