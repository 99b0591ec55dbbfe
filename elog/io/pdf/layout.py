"""A page as its tables and paragraphs, in reading order."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from elog.io.pdf.detection import aligned_tables, hides_columns, lattices, ruled_table
from elog.io.pdf.geometry import Box, Drawing, Ruling, Word, grouped
from elog.io.pdf.lines import Paragraph, Phrase, TextLine, is_prose, lines_of, paragraphs_of
from elog.io.pdf.tables import PdfTable

_MIN_LINES = 3
_MAX_CUTS = 8
_EVERYWHERE = Box(-math.inf, -math.inf, math.inf, math.inf)
_TYPED_RULE = re.compile(r"[-=─═]{5,}")
_MAX_HEADER_ROWS = 4
_MAX_LATTICES = 500


class _Gutter(NamedTuple):
    weight: int
    x: float
    top: float
    bottom: float


def _regions(
    box: Box, words: Sequence[Word], verticals: Sequence[Ruling], obstacles: Sequence[Box], cuts: int = 0
) -> Iterator[tuple[Box, list[TextLine]]]:
    """Cuts the box at the gutters beside prose, never through an obstacle. The parts come in reading order."""
    lines = lines_of(words, verticals)
    gutter = max(filter(None, _gutters(lines, obstacles)), default=None) if cuts < _MAX_CUTS else None
    if gutter is None:
        yield box, lines
        return
    parts = (
        Box(box.left, box.top, box.right, gutter.top),
        Box(box.left, gutter.top, gutter.x, gutter.bottom),
        Box(gutter.x, gutter.top, box.right, gutter.bottom),
        Box(box.left, gutter.bottom, box.right, box.bottom),
    )
    for part in parts:
        yield from _regions(part, [word for word in words if part.holds(word)], verticals, obstacles, cuts + 1)
        words = [word for word in words if not part.holds(word)]


def _gutters(lines: list[TextLine], obstacles: Sequence[Box]) -> Iterator[_Gutter | None]:
    prose = [phrase for line in lines for phrase in line.phrases if is_prose(phrase)]
    candidates = {round(x) for each in prose for x in (each.left - 0.4 * each.size, each.right + 0.4 * each.size)}
    left, right = min((line.left for line in lines), default=0), max((line.right for line in lines), default=0)
    for x in sorted(candidates):
        if left + 30 < x < right - 30:
            runs = _clear_runs(lines, x, [box for box in obstacles if box.left < x < box.right])
            yield from (_gutter(run, x) for run in runs if len(run) >= _MIN_LINES)


def _clear_runs(lines: list[TextLine], x: float, obstacles: list[Box]) -> Iterator[list[TextLine]]:
    def stretch(line: TextLine) -> int | None:
        is_crossed = any(phrase.left - 1 < x < phrase.right + 1 for phrase in line.phrases)
        return None if is_crossed else sum(box.y < line.y for box in obstacles)

    return (list(run) for key, run in groupby(lines, stretch) if key is not None)


def _gutter(run: list[TextLine], x: float) -> _Gutter | None:
    before = list(filter(None, ([phrase for phrase in line.phrases if phrase.x < x] for line in run)))
    after = list(filter(None, ([phrase for phrase in line.phrases if phrase.x > x] for line in run)))
    if not before or not after:
        return None
    ends, starts = [side[-1] for side in before], [side[0] for side in after]
    left, right = _running_text(ends), _running_text(starts)
    text, own, other = (left, ends, after) if left else (right, starts, before)
    if not (left and right) and not (text and _is_independent(text, other) and not _starts_rows(own, other)):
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

    def goes_on(run: list[Phrase], phrase: Phrase) -> bool:
        last = run[-1]
        is_below = phrase.top - last.bottom < 1.3 * last.size and abs(phrase.left - last.left) < 4 * last.size
        return is_below and last.width > 0.8 * width and is_prose(last)

    flowing = []
    for run in grouped(phrases, goes_on):
        mid_sentence = sum(phrase.text[0].isalpha() and not phrase.text[0].isupper() for phrase in run)
        if len(run) >= _MIN_LINES and mid_sentence >= len(run) / 3:
            flowing += run
    return flowing


def _is_independent(text: list[Phrase], other: list[list[Phrase]]) -> bool:
    """Beside cells that wrap, the other cells stand level with a line here and there. Another column ignores them."""
    beside = [side for side in other if text[0].top <= side[0].y <= text[-1].bottom]
    width = median(phrase.width for phrase in text)
    # The last column may hold only the end of a paragraph.
    is_end = all(len(side) == 1 for side in beside) and beside and beside[0][0].text[0].islower()
    starts_level = is_end and abs(beside[0][0].y - text[0].y) < 2 * text[0].size
    if starts_level and all(side[0].width > 0.6 * width for side in beside[:-1]):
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


def blocks_of(words: list[Word], drawing: Drawing) -> Iterator[PdfTable | Paragraph]:
    """Each word is in exactly one of them, but for rows of dots and dashes."""
    typed = {word: Ruling(word.y, word.left, word.right) for word in words if _TYPED_RULE.fullmatch(word.text)}
    drawing = replace(drawing, horizontals=sorted([*drawing.horizontals, *typed.values()]))
    words = [word for word in words if word not in typed]
    ruled = _ruled_tables(words, drawing)
    sure = [table for table in ruled if not hides_columns(table) and not _is_header(table, _outside(words, ruled))]
    words, obstacles = _outside(words, sure), [table.box for table in sure]
    regions = list(_regions(_EVERYWHERE, [word for word in words if not word.turn], drawing.verticals, obstacles))
    aligned = [table for _, lines in regions for table in aligned_tables(lines, drawing, obstacles)]
    # Where alignment finds nothing better, the rules were right after all.
    tables = sure + aligned + [t for t in ruled if t not in sure and _outside(t.words, aligned) == t.words]
    free = set(_outside(words, tables))
    for box, lines in regions:
        here = sorted((table for table in tables if box.holds(table.box)), key=lambda table: table.box.top)
        tables = [table for table in tables if table not in here]
        lines = lines_of(word for line in lines for word in line.words if word in free)
        for table in here:
            middle = table.box.y
            yield from paragraphs_of([line for line in lines if line.y < middle])
            yield table
            lines = [line for line in lines if line.y >= middle]
        yield from paragraphs_of(lines)
    sideways = [word for word in words if word.turn and word in free]
    if sideways:
        yield Paragraph(sideways, sideways[0].size)


def _outside(words: list[Word], tables: list[PdfTable]) -> list[Word]:
    taken = {word for table in tables for word in table.words}
    return [word for word in words if word not in taken]


def _ruled_tables(words: list[Word], drawing: Drawing) -> list[PdfTable]:
    tables = []
    for lattice in lattices(drawing)[-_MAX_LATTICES:]:
        table = ruled_table(lattice, [word for word in words if lattice.box.holds(word)], drawing)
        if table:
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
