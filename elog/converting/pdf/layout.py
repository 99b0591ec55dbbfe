"""A page as its tables and paragraphs, in reading order."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from elog.converting.pdf.aligned import aligned_tables
from elog.converting.pdf.geometry import Box, Drawing, Ruling, Word
from elog.converting.pdf.grids import PdfTable
from elog.converting.pdf.lines import TextLine, lines_of
from elog.converting.pdf.paragraphs import Paragraph, paragraphs_of
from elog.converting.pdf.regions import regions_of
from elog.converting.pdf.ruled import hides_columns, lattices, ruled_table

_EVERYWHERE = Box(-math.inf, -math.inf, math.inf, math.inf)
_TYPED_RULE = re.compile(r"[-=─═]{5,}")
_MAX_HEADER_ROWS = 4
_MAX_LATTICES = 500


def blocks_of(words: list[Word], drawing: Drawing) -> Iterator[PdfTable | Paragraph]:
    """Each word is in exactly one of them, but for rows of dots and dashes."""
    typed = {word: Ruling(word.y, word.left, word.right) for word in words if _TYPED_RULE.fullmatch(word.text)}
    drawing = replace(drawing, horizontals=sorted([*drawing.horizontals, *typed.values()]))
    words = [word for word in words if word not in typed]
    ruled = _ruled_tables(words, drawing)
    sure = [table for table in ruled if not hides_columns(table) and not _is_header(table, _outside(words, ruled))]
    words, obstacles = _outside(words, sure), [table.box for table in sure]
    regions = list(regions_of(_EVERYWHERE, [word for word in words if not word.turn], drawing.verticals, obstacles))
    aligned = [table for region in regions for table in aligned_tables(region.lines, drawing, obstacles)]
    # Where alignment finds nothing better, the rules were right after all.
    tables = sure + aligned + [t for t in ruled if t not in sure and _outside(t.words, aligned) == t.words]
    free = set(_outside(words, tables))
    for region in regions:
        here = sorted((table for table in tables if region.box.holds(table.box)), key=lambda table: table.box.top)
        tables = [table for table in tables if table not in here]
        lines = lines_of(word for line in region.lines for word in line.words if word in free)
        yield from _interleaved(lines, here)
    if sideways := [word for word in words if word.turn and word in free]:
        yield Paragraph(sideways, sideways[0].size)


def _interleaved(lines: list[TextLine], tables: list[PdfTable]) -> Iterator[PdfTable | Paragraph]:
    for table in tables:
        middle = table.box.y
        yield from paragraphs_of([line for line in lines if line.y < middle])
        yield table
        lines = [line for line in lines if line.y >= middle]
    yield from paragraphs_of(lines)


def _outside(words: list[Word], tables: list[PdfTable]) -> list[Word]:
    taken = {word for table in tables for word in table.words}
    return [word for word in words if word not in taken]


def _ruled_tables(words: list[Word], drawing: Drawing) -> list[PdfTable]:
    tables = []
    for lattice in lattices(drawing)[-_MAX_LATTICES:]:
        if table := ruled_table(lattice, [word for word in words if lattice.box.holds(word)], drawing):
            tables.append(table)
            words = _outside(words, [table])
    return tables


def _is_header(table: PdfTable, others: list[Word]) -> bool:
    """Some tables draw the cells of their header alone, and their rows follow right below."""
    if len(table.rows) > _MAX_HEADER_ROWS:
        return False
    box, size = table.box, table.words[0].size
    below = Box(box.left - 2 * size, box.bottom, box.right + 2 * size, box.bottom + 6 * size)
    lines = lines_of(word for word in others if below.holds(word))
    return sum(len(line.phrases) >= max(2, len(table.columns) / 2) for line in lines) > 1
