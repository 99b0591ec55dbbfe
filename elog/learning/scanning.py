"""Runs generated rules on pages that are already parsed."""

from collections.abc import Sequence
from typing import Any, NoReturn

from elog.builtins.registry import Catalog
from elog.compiler.link import link
from elog.compiler.program import compile_program
from elog.diagnostics import Source
from elog.dom.document import Document
from elog.dom.parsing import PARSERS
from elog.errors import InputError
from elog.extraction import Extraction, Extractor
from elog.finding.outline import Outline
from elog.limits import Limits
from elog.ocer.learned import Learned
from elog.ocer.program import rules_of
from elog.page import RawPage


def _refuse(*_: object) -> NoReturn:
    raise InputError("generated rules read nothing but their page")


def extractor_of(rules: str, limits: Limits | None = None) -> Extractor:
    program = compile_program(link(Source("<learned>", rules), _refuse), Catalog())
    return Extractor(program, {}, PARSERS[0], limits or Limits())


def run_on(extractor: Extractor, document: Document, *, traced: bool = False) -> Extraction:
    return Extraction(extractor, RawPage("", document.url), document, {}, _refuse, traced=traced)


def scan(learned: Learned, pages: Sequence[Outline]) -> list[dict[str, Any]]:
    extractor = extractor_of(rules_of(learned))
    return [run_on(extractor, page.doc).records.data for page in pages]
