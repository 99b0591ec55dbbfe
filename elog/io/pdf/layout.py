"""A page as its tables and paragraphs, in reading order."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from elog.io.pdf.aligned import aligned_tables
from elog.io.pdf.geometry import Box, Drawing, Ruling, Word
from elog.io.pdf.grids import PdfTable
from elog.io.pdf.lines import Paragraph, Phrase, TextLine, is_prose, lines_of, paragraphs_of
from elog.io.pdf.ruled import hides_columns, lattices, ruled_table

# Cuts a page at the gutters beside columns of prose, which gives the reading order and keeps prose out of tables.


_MIN_LINES = 3
_MAX_CUTS = 8


class PageRegion(NamedTuple):
    box: Box
    lines: list[TextLine]


class _Gutter(NamedTuple):
    weight: int
    x: float
    top: float
    bottom: float


def regions_of(
    box: Box, words: Sequence[Word], verticals: Sequence[Ruling], obstacles: Sequence[Box], cuts: int = 0
) -> Iterator[PageRegion]:
    """They cover the box, in reading order. No gutter runs through an obstacle."""
    lines = lines_of(words, verticals)
    gutter = max(_gutters(lines, obstacles), default=None) if cuts < _MAX_CUTS else None
    if gutter is None:
        yield PageRegion(box, lines)
        return
    parts = (
        Box(box.left, box.top, box.right, gutter.top),
        Box(box.left, gutter.top, gutter.x, gutter.bottom),
        Box(gutter.x, gutter.top, box.right, gutter.bottom),
        Box(box.left, gutter.bottom, box.right, box.bottom),
    )
    for part in parts:
        yield from regions_of(part, [word for word in words if part.holds(word)], verticals, obstacles, cuts + 1)
        words = [word for word in words if not part.holds(word)]


def _gutters(lines: list[TextLine], obstacles: Sequence[Box]) -> Iterator[_Gutter]:
    prose = [phrase for line in lines for phrase in line.phrases if is_prose(phrase)]
    candidates = {
        round(x) for phrase in prose for x in (phrase.left - 0.4 * phrase.size, phrase.right + 0.4 * phrase.size)
    }
    left, right = min((line.left for line in lines), default=0), max((line.right for line in lines), default=0)
    for x in sorted(candidates):
        if not left + 30 < x < right - 30:
            continue
        for run in _clear_runs(lines, x, [box for box in obstacles if box.left < x < box.right]):
            if len(run) >= _MIN_LINES and (gutter := _gutter(run, x)):
                yield gutter


def _clear_runs(lines: list[TextLine], x: float, obstacles: list[Box]) -> Iterator[list[TextLine]]:
    def stretch(line: TextLine) -> int | None:
        is_crossed = any(phrase.left - 1 < x < phrase.right + 1 for phrase in line.phrases)
        return None if is_crossed else sum(box.y < line.y for box in obstacles)

    return (list(run) for key, run in groupby(lines, stretch) if key is not None)


def _gutter(run: list[TextLine], x: float) -> _Gutter | None:
    before = [side for line in run if (side := [phrase for phrase in line.phrases if phrase.x < x])]
    after = [side for line in run if (side := [phrase for phrase in line.phrases if phrase.x > x])]
    if not before or not after:
        return None
    left, right = _running_text([side[-1] for side in before]), _running_text([side[0] for side in after])
    if not (left and right) and not any(
        text and _is_independent(text, other) and not _starts_rows(own, other)
        for text, own, other in (
            (left, [side[-1] for side in before], after),
            (right, [side[0] for side in after], before),
        )
    ):
        return None
    if left and right and _are_paired(left + right, before, after):
        return None
    # A table that starts above the prose, or goes on below it, has gaps of its own there.
    top, bottom = min(phrase.top for phrase in left + right), max(phrase.bottom for phrase in left + right)
    first = next(index for index, line in enumerate(run) if line.bottom > top)
    last = max(index for index, line in enumerate(run) if line.top < bottom)
    while first and _goes_with(run[first - 1], run[first]):
        first -= 1
    while last + 1 < len(run) and _goes_with(run[last + 1], run[last]):
        last += 1
    return _Gutter(len(left) + len(right), x, run[first].top, run[last].bottom)


def _goes_with(line: TextLine, neighbour: TextLine) -> bool:
    return len(line.phrases) <= max(2, len(neighbour.phrases)) or -line.shared_height(neighbour) < line.size


def _running_text(phrases: list[Phrase]) -> list[Phrase]:
    """The lines of paragraphs: they fill their column, and each goes on where the last one stopped."""
    prose = [phrase for phrase in phrases if is_prose(phrase)]
    if len(prose) < _MIN_LINES:
        return []
    width = median(phrase.width for phrase in prose)
    runs: list[list[Phrase]] = []
    for phrase in phrases:
        last = runs[-1][-1] if runs else None
        is_full = last and is_prose(last) and last.width > 0.8 * width
        if (
            last
            and is_full
            and phrase.top - last.bottom < 1.3 * last.size
            and abs(phrase.left - last.left) < 4 * last.size
        ):
            runs[-1].append(phrase)
        else:
            runs.append([phrase])
    flowing = [
        run
        for run in runs
        if len(run) >= _MIN_LINES
        and sum(phrase.text[0].isalpha() and not phrase.text[0].isupper() for phrase in run) >= len(run) / 3
    ]
    return [phrase for run in flowing for phrase in run]


def _is_independent(text: list[Phrase], other: list[list[Phrase]]) -> bool:
    """Beside cells that wrap, the other cells stand level with a line here and there. Another column ignores them."""
    beside = [side for side in other if text[0].top <= side[0].y <= text[-1].bottom]
    width = median(phrase.width for phrase in text)
    # The last column may hold only the end of a paragraph.
    is_end = all(len(side) == 1 for side in beside) and beside and beside[0][0].text[0].islower()
    if (
        is_end
        and abs(beside[0][0].y - text[0].y) < 2 * text[0].size
        and all(side[0].width > 0.6 * width for side in beside[:-1])
    ):
        return True
    if len(beside) < _MIN_LINES:
        return False
    level = sum(any(abs(side[0].y - phrase.y) < 1 for phrase in text) for side in beside)
    return len(text) > _MIN_LINES and len(beside) > len(text) * (0.6 if level > len(beside) / 3 else 0.35)


def _starts_rows(text: list[Phrase], other: list[list[Phrase]]) -> bool:
    """Whether nearly every paragraph starts level with a new label on the other side."""
    width = max(phrase.width for phrase in text)
    starts = [
        phrase
        for last, phrase in pairwise(text)
        if is_prose(phrase)
        and not phrase.text[0].islower()
        and (last.width < 0.8 * width or phrase.top - last.bottom > 0.45 * last.size)
    ]
    labels = [side[0] for side in other if not side[0].text[0].islower()]
    level = sum(any(abs(label.top - start.top) < start.size / 2 for label in labels) for start in starts)
    return level >= max(2, 0.75 * len(starts), 0.4 * len(labels))


def _are_paired(text: list[Phrase], before: list[list[Phrase]], after: list[list[Phrase]]) -> bool:
    """Two columns of wrapped cells have short labels or values in further columns beside them."""
    running = set(text)
    outer = [phrase for side in before if side[-1] in running for phrase in side[:-1]]
    outer += [phrase for side in after if side[0] in running for phrase in side[1:]]
    short = [phrase for phrase in outer if len(phrase.text) > 3 and not phrase.text[0].islower()]
    return len(short) > max(1, len(text) / 15) and sum(map(is_prose, short)) < len(short) / 4


# A page as its tables and paragraphs, in reading order.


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
