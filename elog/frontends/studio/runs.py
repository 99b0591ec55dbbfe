"""Runs a wrapper's text on an open page, without reaching outside the workspace."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from elog.engine.builtins.registry import Catalog, Registry
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.linker import Linked, link
from elog.engine.compiler.program import Program
from elog.engine.diagnostics import Diagnostic, ProgramError, Source, is_standard
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element, WebObject, sort_key
from elog.engine.model import Field
from elog.engine.page import RawPage, Request
from elog.engine.runtime.hierarchy import Slot
from elog.engine.syntax import ast
from elog.engine.syntax.parser import source_of
from elog.errors import ExtractionError, InputError, UsageError
from elog.frontends.checker import check_source
from elog.frontends.studio.script import WrapperText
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
    source: Source
    extraction: Extraction

    @property
    def page(self) -> Outline:
        return outline_of(self.extraction.document)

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
        """A pattern outside the model is taken as a list."""
        return self.slots[pattern].field if pattern in self.slots else Field(pattern, pattern, "*")

    def label(self, pattern: str) -> str:
        """For a person. Where fields of one name clash, each goes by its keys, as in `book.title`."""
        slot = self.slots.get(pattern)
        if not slot or self.script.written_name(pattern) == pattern:
            return pattern
        return f"{self.label(slot.parent.field.pattern)}.{slot.field.key}" if slot.parent else slot.field.key

    def parent(self, pattern: str) -> str:
        slot = self.slots.get(pattern)
        if slot:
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


def script_of(linked: Linked) -> WrapperText:
    main, *imported = linked.modules.values()
    return WrapperText(main.span.source.text, tuple(imported))


def _no_links(requests: Sequence[Request]) -> list[ExtractionError]:
    return [InputError("the studio follows no link") for _ in requests]


class Runner:
    def __init__(self, workspace: Workspace, registries: Sequence[Registry] = ()) -> None:
        self.workspace, self.registries, self.catalog = workspace, registries, Catalog(*registries)
        self._compiled = lru_cache(maxsize=16)(self.compile)
        self._recovering = lru_cache(maxsize=4)(self._with_recovery)

    def source(self, text: str, file: str | None) -> Source:
        """`file` is where the text is kept, which is what its imports are relative to."""
        return source_of(text, str(self.workspace.path(file or "untitled.elog")))

    def link(self, source: Source) -> Linked:
        """Raises ProgramError where a relation would be read from outside the workspace."""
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
        stands_alone = len(linked.modules) == 1 and not linked.errors and not linked.all(ast.RelationDecl)
        extractor = (self._compiled if stands_alone else self.compile)(source)
        params = extractor.program.directives.bind_params({})
        page = document.page or RawPage("")
        return StudioRun(source, extractor.run(page, params, _no_links, document=document, traced=True))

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
