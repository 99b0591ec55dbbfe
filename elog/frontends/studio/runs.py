"""Runs a wrapper's text on an open page, without reaching outside the workspace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from elog.engine.builtins.registry import Catalog, Registry
from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.linker import Linked, link
from elog.engine.compiler.program import Program, compile_program
from elog.engine.context import entered
from elog.engine.diagnostics import Diagnostic, ProgramError, Source
from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element, SiblingRun, TextSpan, WebObject, sort_key
from elog.engine.dom.parser import PARSERS
from elog.engine.model import Field
from elog.engine.page import RawPage
from elog.engine.runtime.hierarchy import Slot
from elog.engine.syntax import ast
from elog.engine.syntax.parser import source_of
from elog.errors import ExtractionError, InputError
from elog.frontends.checker import check_source
from elog.frontends.studio.picks import attribute_of, host
from elog.induction.rules.outline import Outline, outline_of
from elog.io.inputs.workspace import Workspace
from elog.io.web import PageLoader
from elog.limits import Limits
from elog.wrappers.extraction import Extraction, Extractor
from elog.wrappers.files import import_file, read_relations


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


# A run as plain data: its patterns, its output, and where on the page and in the source each of them stands.


Mark = dict[str, Any]


def mark_of(run: StudioRun, value: object) -> Mark | None:
    """`node` is where it is. A run also has its `last` node, and a span its first and last text with their offsets."""
    if not isinstance(value, WebObject) or value.doc is not run.page.doc:
        return None
    number, mark = run.page.number, dict[str, Any](node=host(value))
    if isinstance(value, SiblingRun):
        mark["last"] = number[value.last]
    elif isinstance(value, TextSpan) and value.leaves[0] in number and value.leaves[-1] in number:
        mark["span"] = number[value.leaves[0]], value.start, number[value.leaves[-1]], value.end
    elif attribute := attribute_of(value):
        mark["attribute"] = attribute
    return mark


def marks_of(run: StudioRun, pattern: str) -> list[Mark]:
    return [mark for value in run.instances(pattern) if (mark := mark_of(run, value))]


def view(run: StudioRun) -> dict[str, Any]:
    records = run.extraction.records
    with entered(run.extraction.context):
        helpers = (name for name in run.program.parents if name not in run.slots and name in _own_heads(run))
        return {
            **outcome(run),
            "patterns": [
                *_patterns(run, run.extraction.extractor.shaper.nester.slots, 0),
                *({**_pattern(run, name), "depth": 0, "modelled": False} for name in helpers),
            ],
            "data": records.data,
            "places": {path: mark for path, value in records.instances.items() if (mark := mark_of(run, value))},
            "unfollowed": len(run.extraction.documents.failures),
        }


def outcome(run: StudioRun) -> dict[str, Any]:
    problems = [{"field": None, "message": alarm} for alarm in run.extraction.alarms]
    problems += [{"field": problem.field, "message": problem.message} for problem in run.extraction.records.problems]
    return {"status": "error" if run.extraction.alarms else "failure" if problems else "success", "problems": problems}


def _patterns(run: StudioRun, slots: list[Slot], depth: int) -> Iterator[dict[str, Any]]:
    for slot in slots:
        field = slot.field
        yield {
            **_pattern(run, field.pattern),
            "depth": depth,
            "modelled": not run.program.model.inferred,
            "key": field.key,
            "type": field.type,
            "cardinality": field.cardinality,
        }
        yield from _patterns(run, slot.children, depth + 1)


def _pattern(run: StudioRun, name: str) -> dict[str, Any]:
    """`spans` are its rules, and then its name in the model."""
    module = next(iter(run.program.linked.modules.values()))
    rules = [node.span for node in module.statements if isinstance(node, ast.Rule) and node.head.name == name]
    models = (node for node in module.statements if isinstance(node, ast.Model))
    fields = [
        node for model in models for node in ast.walk(model) if isinstance(node, ast.Field) and node.pattern == name
    ]
    spans = [(span.start, span.end) for span in rules]
    spans += [(node.span.start, node.span.start + len(name) if node.fields else node.span.end) for node in fields]
    return {"name": name, "count": run.count(name), "marks": marks_of(run, name), "spans": spans}


def _own_heads(run: StudioRun) -> set[str]:
    module = next(iter(run.program.linked.modules.values()))
    return {node.head.name for node in module.statements if isinstance(node, ast.Rule)}
