"""Runs generated rules on pages that are already parsed."""

from collections.abc import Sequence
from typing import Any, NoReturn

from elog.engine.compiler.linker import link
from elog.engine.diagnostics import Source
from elog.engine.dom.document import Document
from elog.engine.page import RawPage
from elog.errors import InputError
from elog.induction.rules.outline import Outline
from elog.limits import Limits
from elog.wrappers.extraction import Extraction, Extractor, Options, assemble
from elog.wrappers.ocer.learned import Learned
from elog.wrappers.ocer.program import rules_of


def _refuse(*_: object) -> NoReturn:
    raise InputError("generated rules read nothing but their page")


def extractor_of(rules: str, limits: Limits | None = None) -> Extractor:
    return assemble(link(Source("<learned>", rules), _refuse), Options(limits=limits or Limits()), rows={})


def run_on(extractor: Extractor, document: Document, *, traced: bool = False) -> Extraction:
    return extractor.run(RawPage("", document.url), {}, _refuse, document=document, traced=traced)


def scan(learned: Learned, pages: Sequence[Outline]) -> list[dict[str, Any]]:
    extractor = extractor_of(rules_of(learned))
    return [run_on(extractor, page.doc).records.data for page in pages]
