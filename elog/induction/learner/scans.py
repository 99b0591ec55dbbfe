"""Runs generated rules on pages that are already parsed."""

from collections.abc import Sequence
from typing import Any, NoReturn

from elog.engine.builtins.registry import Catalog
from elog.engine.compiler.linker import link
from elog.engine.compiler.program import compile_program
from elog.engine.diagnostics import Source
from elog.engine.dom.document import Document
from elog.engine.dom.parser import PARSERS
from elog.engine.page import RawPage
from elog.errors import InputError
from elog.induction.rules.outline import Outline
from elog.limits import Limits
from elog.wrappers.extraction import Extraction, Extractor
from elog.wrappers.ocer.learned import Learned
from elog.wrappers.ocer.program import rules_of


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
