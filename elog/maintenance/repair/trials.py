"""Tries versions of a written wrapper on the pages that it must be right on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from elog.engine.compiler.linker import link
from elog.engine.diagnostics import ProgramError, Source
from elog.engine.model import Data, Keys, as_list, field_at, fields_of, located_in
from elog.engine.page import RawPage, Request
from elog.engine.syntax import ast
from elog.errors import ExtractionError
from elog.induction.rules.outline import Outline
from elog.maintenance.companions import usual_gaps
from elog.wrappers.extraction import Extraction, assemble
from elog.wrappers.files import import_file
from elog.wrappers.ocer.learned import Sample
from elog.wrappers.output.differences import differences
from elog.wrappers.wrapper import Wrapper

BLANK = "<html></html>"
"""Stands for each document that the rules load, since a repair sees one page at a time."""


@dataclass(frozen=True, eq=False)
class LabelledPage:
    """A page, whose sample's labels say what it should give."""

    sample: Sample
    page: Outline
    is_changed: bool


@dataclass(frozen=True, slots=True)
class Parent:
    """A record as a version finds it, or the page, with its labels."""

    exhibit: LabelledPage
    path: str
    labels: Data
    data: Data
    instance: Any


class VersionTester:
    """`fills` tell which fields a page should have even where no label says so."""

    def __init__(
        self, written: Wrapper, changed: Sequence[Sample], others: Sequence[Sample], fills: Mapping[Keys, float]
    ) -> None:
        self.written, self.fills = written, fills
        self.fields = dict(fields_of(written.model.fields))
        self.exhibits = [
            LabelledPage(sample, Outline(written.extractor.parse(RawPage(sample.markup, sample.url))), is_changed)
            for samples, is_changed in ((changed, True), (others, False))
            for sample in samples
        ]
        self.name, main = next(iter(written.extractor.program.linked.modules.items()))
        self.original = Version(self, main.statements[0].span.source.text, written)

    def version(self, text: str) -> "Version | None":
        """None if the text does not compile."""
        try:
            linked = link(Source(self.name, text), import_file)
            wrapper = Wrapper(assemble(linked, self.written.options, self.written.extractor.rows))
        except ProgramError:
            return None
        # Without a `@model` the shape follows the rules, and an edit could change it.
        is_same = [keys for keys, _ in fields_of(wrapper.model.fields)] == list(self.fields)
        return Version(self, text, wrapper) if is_same else None


class Version:
    """One text of the wrapper. It is run on a page only when that is asked for."""

    def __init__(self, bench: VersionTester, text: str, wrapper: Wrapper) -> None:
        self.bench, self.text, self.wrapper = bench, text, wrapper
        self.linked = wrapper.extractor.program.linked
        self._runs: dict[LabelledPage, Extraction | ExtractionError] = {}

    @cached_property
    def rules(self) -> list[ast.Rule]:
        """Those of its own file. An imported file may serve other wrappers, and is never edited."""
        return [node for node in self.linked.modules[self.bench.name].statements if isinstance(node, ast.Rule)]

    def rules_of(self, *patterns: str) -> list[ast.Rule]:
        return [rule for rule in self.rules if rule.head.name in patterns and rule.body]

    def run(self, exhibit: LabelledPage) -> Extraction | ExtractionError:
        if exhibit not in self._runs:
            wrapper, page = self.wrapper, RawPage(exhibit.sample.markup, exhibit.sample.url)
            try:
                self._runs[exhibit] = wrapper.extractor.run(
                    page, wrapper.bind_params(), _blanks, document=exhibit.page.doc, traced=True
                )
            except ExtractionError as error:
                self._runs[exhibit] = error
        return self._runs[exhibit]

    def parents(self, keys: Keys, exhibit: LabelledPage) -> list[Parent]:
        """Those that label this field. The records above it must be right."""
        if isinstance(run := self.run(exhibit), ExtractionError):
            return []
        found = [("", exhibit.sample.labels, run.records.data)]
        for key in keys[:-1]:
            found = [
                (path, labels, data)
                for above, own, record in found
                for labels, (path, data) in zip(as_list(own.get(key)), located_in(record, key, above), strict=False)
            ]
        return [Parent(exhibit, *one, run.records.instances.get(one[0])) for one in found if keys[-1] in one[1]]

    def fault(self, keys: Keys) -> str | None:
        """Of one field, leaving aside those within it."""
        found = (f"{e.sample.name}: {fault}" for e in self.bench.exhibits for fault in self._faults(keys, e))
        return next(found, None)

    @cached_property
    def wrong(self) -> list[Keys]:
        """Parents before their children."""
        return [keys for keys in self.bench.fields if self.fault(keys)]

    def _faults(self, keys: Keys, exhibit: LabelledPage) -> Iterator[str]:
        if isinstance(run := self.run(exhibit), ExtractionError):
            yield str(run)
            return
        key, parents = keys[-1], self.parents(keys, exhibit)
        for parent in parents:
            wanted, got, above = parent.labels[key], parent.data[key], f"{parent.path}." * bool(parent.path)
            if not self.bench.fields[keys].fields:
                yield from (f"{above}{one}" for one in differences({key: wanted}, {key: got}))
            elif len(as_list(wanted)) != len(as_list(got)):
                yield f"{above}{key}: expected {len(as_list(wanted))}, got {len(as_list(got))}"
        yield from (str(p) for p in run.records.problems if field_at(p.field, self.bench.fields) == keys)
        if not parents and usual_gaps({keys: self.bench.fills.get(keys, 0.0)}, run.records.data):
            yield f"{key}: nothing found"


def _blanks(requests: Sequence[Request]) -> list[RawPage]:
    return [RawPage(BLANK) for _ in requests]
