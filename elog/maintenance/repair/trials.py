"""Tries versions of a written wrapper on the pages that it must be right on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

from elog.engine.compiler.ir import ROOT
from elog.engine.compiler.linker import link
from elog.engine.diagnostics import ProgramError, Source
from elog.engine.model import Data, Keys, as_list, field_at, fields_of, located_in, without_defaults
from elog.engine.page import Placeholder, RawPage, Request
from elog.engine.syntax import ast
from elog.errors import ExtractionError
from elog.induction.rules.outline import Outline
from elog.maintenance.companions import linked_fields, usual_gaps
from elog.maintenance.repair.definitions import Definitions
from elog.wrappers.extraction import Extraction, assemble
from elog.wrappers.files import import_file
from elog.wrappers.ocer.learned import Sample
from elog.wrappers.output.differences import differences
from elog.wrappers.wrapper import Wrapper


def blank(url: str) -> RawPage:
    """Stands for a document that the rules load, since a repair sees one page at a time.

    Each is different, or a link to the second would seem to lead back to the first.
    """
    return Placeholder(f'<html class="{escape(url)}"></html>')


@dataclass(frozen=True, eq=False)
class LabelledPage:
    """A page, whose sample's labels say what it should give."""

    sample: Sample
    page: Outline


@dataclass(frozen=True, slots=True)
class Parent:
    """A record as a version finds it, or the page, with its labels."""

    labelled: LabelledPage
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
        self.fields, self.unseen = dict(fields_of(written.model.fields)), linked_fields(written)
        parse = written.extractor.parse
        self.pages = [LabelledPage(one, Outline(parse(RawPage(one.markup, one.url)))) for one in (*changed, *others)]
        self.changed = self.pages[: len(changed)]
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

    def __init__(self, tester: VersionTester, text: str, wrapper: Wrapper) -> None:
        self.tester, self.text, self.wrapper = tester, text, wrapper
        self.linked = wrapper.extractor.program.linked
        self.fields = dict(fields_of(wrapper.model.fields))
        self._runs: dict[LabelledPage, Extraction | ExtractionError] = {}

    @cached_property
    def definitions(self) -> Definitions:
        """Those of its own file. An imported file may serve other wrappers, and is never edited."""
        return Definitions(self.text, tuple(self.linked.modules.values())[1:])

    def rules_of(self, *patterns: str) -> list[ast.Rule]:
        own = {rule.span for pattern in patterns for rule in self.definitions.rules(pattern) if rule.body}
        return [rule for rule in self.definitions.all_rules if rule.span in own]

    def pattern(self, keys: Keys) -> str:
        return self.fields[keys].pattern if keys else ROOT

    def run(self, labelled: LabelledPage) -> Extraction | ExtractionError:
        if labelled not in self._runs:
            wrapper, page = self.wrapper, RawPage(labelled.sample.markup, labelled.sample.url)
            params, document = wrapper.bind_params(), labelled.page.doc
            try:
                self._runs[labelled] = wrapper.extractor.run(page, params, _blanks, document=document, traced=True)
            except ExtractionError as error:
                self._runs[labelled] = error
        return self._runs[labelled]

    def _found(self, run: Extraction) -> Data:
        return without_defaults(self.wrapper.model.fields, run.records.data)

    def parents(self, keys: Keys, labelled: LabelledPage) -> list[Parent]:
        """Those that label this field. The records above it must be right."""
        run = self.run(labelled)
        if isinstance(run, ExtractionError):
            return []
        found = [("", labelled.sample.labels, self._found(run))]
        for key in keys[:-1]:
            found = [
                (path, labels, data)
                for above, own, record in found
                for labels, (path, data) in zip(as_list(own.get(key)), located_in(record, key, above), strict=False)
            ]
        return [Parent(labelled, *one, run.records.instances.get(one[0])) for one in found if keys[-1] in one[1]]

    def fault(self, keys: Keys) -> str | None:
        """Of one field, leaving aside those within it."""
        found = (f"{page.sample.name}: {fault}" for page in self.tester.pages for fault in self._faults(keys, page))
        return next(found, None)

    @cached_property
    def wrong(self) -> list[Keys]:
        """Parents before their children."""
        return [keys for keys in self.tester.fields if self.fault(keys)]

    def _faults(self, keys: Keys, labelled: LabelledPage) -> Iterator[str]:
        run = self.run(labelled)
        if isinstance(run, ExtractionError):
            yield str(run)
            return
        if keys in self.tester.unseen:
            return
        key, parents = keys[-1], self.parents(keys, labelled)
        for parent in parents:
            wanted, got, above = parent.labels[key], parent.data[key], f"{parent.path}." * bool(parent.path)
            if not self.tester.fields[keys].fields:
                yield from (f"{above}{one}" for one in differences({key: wanted}, {key: got}))
            elif len(as_list(wanted)) != len(as_list(got)):
                yield f"{above}{key}: expected {len(as_list(wanted))}, got {len(as_list(got))}"
        yield from (str(p) for p in run.records.problems if field_at(p.field, self.tester.fields) == keys)
        if not parents and usual_gaps({keys: self.tester.fills.get(keys, 0.0)}, self._found(run)):
            yield f"{key}: nothing found"


def _blanks(requests: Sequence[Request]) -> list[RawPage]:
    return [blank(request.url) for request in requests]
