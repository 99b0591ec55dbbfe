"""Hands what recovery has settled to the engine."""

from collections.abc import Mapping, Sequence
from copy import copy

from elog.compiler.emit import Fact
from elog.dom.document import Document
from elog.engine.givens import BaseFacts
from elog.extraction import Extraction, Extractor
from elog.learning.scanning import extractor_of, run_on
from elog.limits import Limits
from elog.ocer.learned import Learned, walk
from elog.ocer.program import model_of
from elog.syntax.printer import show


def run_with(extractor: Extractor, document: Document, rows: Mapping[str, Sequence[Fact]]) -> Extraction:
    """A traced run that starts from these facts too."""
    given = copy(extractor)
    given.rows, given.givens = rows, BaseFacts.of(extractor.program, rows)
    return run_on(given, document, traced=True)


def shaping(learned: Learned, limits: Limits) -> Extractor:
    """The wrapper's model over given instances: recovered data is typed, nested and placed as any other."""
    relations = (f"@relation {field.pattern}(parent, recovered)" for field in walk(learned.fields))
    return extractor_of("\n".join([show(model_of(learned.fields)), *relations]), limits)
