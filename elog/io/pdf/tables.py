"""A table in a PDF, and how lines of text are laid out in its rows and columns, under their headings."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from elog.io.markup import TableCell, header_depth, table
from elog.io.pdf.geometry import Box, Drawing, Word, around
from elog.io.pdf.lines import BULLET, Phrase, TextLine, in_reading_order, line_of, markup_of, phrase_of, superscripts

_UNFINISHED = re.compile(r"(?:[,/&]|\w-|\b(?:and|or|of|the|for|in|to|with|by|on|from))$")
_YEARS = re.compile(r"(?:19|20)\d\d(?:[-–/]\d{2,4})?\W*\w?")
_MAX_HEADER_LINES = 12


@dataclass(slots=True, eq=False)
class PdfCell:
    rows: range
    columns: range
    words: list[Word]


@dataclass(slots=True, eq=False)
class PdfTable:
    cells: list[PdfCell]
    """Those with text, none of which overlap."""
    header_rows: int | None = None

    @property
    def words(self) -> list[Word]:
        return [word for cell in self.cells for word in cell.words]

    @property
    def box(self) -> Box:
        return around(self.words)

    @property
    def rows(self) -> list[int]:
        """A row in which no cell starts is only spacing."""
        return sorted({cell.rows.start for cell in self.cells})

    @property
    def columns(self) -> list[int]:
        """Of starts with no cell's end between them, as padding makes them, the last stands for all."""
        starts, ends = {cell.columns.start for cell in self.cells}, sorted(cell.columns.stop for cell in self.cells)
        return sorted({bisect_right(ends, start): start for start in sorted(starts)}.values())

    def html(self) -> str:
        rows, columns = self.rows, self.columns
        places: dict[tuple[int, int], TableCell | None] = {}
        for cell in self.cells:
            down, across = [r for r in rows if r in cell.rows], [c for c in columns if c in cell.columns]
            places |= {(row, column): None for row in down for column in across}
            places[down[0], across[0]] = TableCell(markup_of(in_reading_order(cell.words)), len(down), len(across))
        grid = [list(filter(None, (places.get((row, column), TableCell()) for column in columns))) for row in rows]
        stated = self._guessed_header() if self.header_rows is None else sum(row < self.header_rows for row in rows)
        return table(grid, header_depth(grid, stated) if stated else 0)

    def _guessed_header(self) -> int:
        """Two columns are as often labels and their values, unless the first row stands out."""
        top, left = self.rows[0], self.columns[0]
        first = [word for cell in self.cells if cell.rows.start == top for word in cell.words]
        rest = [cell for cell in self.cells if cell.rows.start != top and left not in cell.columns]
        over_numbers = not any(word.text[0].isdigit() for word in first) and all(
            any(map(str.isdigit, cell.words[0].text)) for cell in rest
        )
        return int(len(self.columns) > 2 or over_numbers or all(word.bold for word in first))


@dataclass(slots=True, eq=False)
class TableLine:
    line: TextLine
    cells: dict[int, Phrase]
    """By their first column."""

    @classmethod
    def of(cls, line: TextLine, column_of: dict[Word, int]) -> "TableLine":
        parts: dict[int, list[Word]] = defaultdict(list)
        for word in line.words:
            parts[column_of[word]].append(word)
        return cls(line, {column: phrase_of(words) for column, words in parts.items()})

    @property
    def starts_small(self) -> bool:
        return any(phrase.text[0].islower() for phrase in self.cells.values())

    @property
    def values(self) -> set[int]:
        return {column for column, phrase in self.cells.items() if phrase.is_value}


def rows_of(entries: list[TableLine], drawing: Drawing) -> list[list[TableLine]]:
    """Tells the lines that start a row from those in which its cells wrap."""
    if not entries:
        return []
    ruled = [drawing.divides(upper.line, lower.line) for upper, lower in pairwise(entries)]
    gaps = [lower.line.top - upper.line.bottom for upper, lower in pairwise(entries)]
    # How rows are set apart is seen between the lines that surely lie in different ones.
    stretches = [slice(*pair) for pair in pairwise(sorted({0, *_anchors(entries)}))]
    by_rules = sum(ruled) > 1 and sum(any(ruled[stretch]) for stretch in stretches) > 0.6 * len(stretches)
    row_gap = median_low(max(gaps[stretch]) for stretch in stretches) if stretches else 0
    reach = _right_edges(entries)
    rows = [[entries[0]]]
    for entry, is_ruled, gap in zip(entries[1:], ruled, gaps, strict=True):
        row, size = rows[-1], entry.line.size
        if is_ruled or any(entry.values & earlier.values for earlier in row):
            joins = False
        elif by_rules or gap < -0.25 * size or gap < row_gap - 0.25 * size:
            joins = gap < size or by_rules
        else:
            joins = gap < min(0.7 * size, row_gap + 0.25 * size) and _wraps(row, entry, reach)
        if not joins:
            rows.append([])
        rows[-1].append(entry)
    return rows


def _anchors(entries: list[TableLine]) -> list[int]:
    """Lines with a label and a value or, in a table of text, those in which every cell seems to begin."""
    labelled = [index for index, entry in enumerate(entries) if 0 in entry.cells and len(entry.cells) > 1]
    widest = max(len(entry.cells) for entry in entries)
    with_values = [index for index in labelled if entries[index].values]
    full = [index for index in labelled if len(entries[index].cells) == widest]
    if 2 * len(with_values) >= len(full) and len(with_values) > 1:
        return with_values
    return [index for index in full if not entries[index].starts_small] or full


def _right_edges(entries: list[TableLine]) -> dict[int, float]:
    edges: dict[int, float] = {}
    for entry in entries:
        for column, phrase in entry.cells.items() if len(entry.cells) > 1 else ():
            edges[column] = max(phrase.right, edges.get(column, phrase.right))
    return edges


def _wraps(row: list[TableLine], entry: TableLine, reach: dict[int, float]) -> bool:
    """With even spacing and no rules, only the text itself can tell."""
    above = {column: phrase for earlier in row for column, phrase in earlier.cells.items()}
    shared = [column for column in entry.cells if column in above]
    if not shared:
        return 0 not in entry.cells
    if any(above[column].is_value or above[column].bold != entry.cells[column].bold for column in shared):
        return False
    is_full = all(
        above[column].right + entry.cells[column].words[0].width > reach.get(column, 0) - entry.line.size
        for column in shared
    )
    if 0 not in entry.cells:
        return not entry.values and (is_full or entry.starts_small)
    if 0 not in above or above[0].text.endswith(":") or BULLET.match(entry.cells[0].text):
        return False
    first = next(earlier.cells[0] for earlier in row if 0 in earlier.cells)
    goes_on = bool(_UNFINISHED.search(above[0].text)) or (
        (entry.cells[0].text[0].islower() or entry.cells[0].text[0] == "(") and not first.text[0].islower()
    )
    return goes_on and (len(shared) == 1 or all(not phrase.text[0].isupper() for phrase in entry.cells.values()))


def are_aligned(one: Phrase, other: Phrase) -> bool:
    # Numbers line up at their decimal point, and may carry a mark.
    if one.is_value and other.is_value:
        return one.shared_width(other) > 0
    return min(abs(one.left - other.left), abs(one.right - other.right), abs(one.x - other.x)) < 0.3 * one.size


class Columns:
    """The stretches of a table's width that hold text."""

    def __init__(self, phrases: Iterable[Box]) -> None:
        self.boxes: list[Box] = []
        self.add(phrases)

    @property
    def first_right(self) -> float:
        return self.boxes[0].right

    @property
    def extent(self) -> Box:
        return around((self.boxes[0], self.boxes[-1]))

    def under(self, phrase: Box) -> list[int]:
        return [index for index, box in enumerate(self.boxes) if box.left < phrase.right and phrase.left < box.right]

    def add(self, phrases: Iterable[Box]) -> None:
        """One that spans columns leaves them as they are."""
        for phrase in phrases:
            match self.under(phrase):
                case []:
                    self.boxes = sorted([*self.boxes, phrase], key=lambda box: box.left)
                case [index]:
                    self.boxes[index] = around((self.boxes[index], phrase))

    def bridges(self, phrases: Iterable[Box]) -> int:
        return sum(len(self.under(phrase)) > 1 for phrase in phrases)

    def placed(self, phrases: Iterable[Box]) -> int:
        """How many columns get a phrase of their own."""
        return len({found[0] for found in map(self.under, phrases) if len(found) == 1})

    def span(self, phrase: Box) -> range:
        found = self.under(phrase) or [max(range(len(self.boxes)), key=lambda i: self.boxes[i].shared_width(phrase))]
        return range(found[0], found[-1] + 1)


def table_of(lines: list[TextLine], drawing: Drawing) -> PdfTable | None:
    depth = _header_lines(lines, drawing)
    body = [_with_numbers_apart(line) for line in lines[depth:]]
    columns = _columns(body, lines[:depth])
    if len(columns.boxes) < 2:
        return None
    cells = _header([_cut_between(line, columns) for line in lines[:depth]], columns, drawing)
    header_rows = max((cell.rows.stop for cell in cells), default=0)
    body = [_cut_between(line, columns) for line in body]
    starts = {phrase: columns.span(phrase).start for line in body for phrase in line.phrases}
    column_of = {word: start for phrase, start in starts.items() for word in phrase.words}
    entries = [TableLine.of(line, column_of) for line in body]
    for number, row in enumerate(rows_of(entries, drawing), header_rows):
        cells += _row(number, [phrase for entry in row for phrase in entry.cells.values()], columns)
    table = PdfTable(cells, header_rows or None)
    return table if len(table.rows) > 1 else None


def _header_lines(lines: list[TextLine], drawing: Drawing) -> int:
    """The header ends at the first rule across the table, or else above the first line of numbers."""
    box, top = around(lines), lines[: _MAX_HEADER_LINES + 1]
    data = next((index for index, line in enumerate(top) if _is_data(line)), None)
    ruled = [
        index
        for index, (upper, lower) in enumerate(pairwise(top), 1)
        if sum(max(0, rule.shared_width(box)) for rule in drawing.between(upper.y, lower.y)) > 0.9 * box.width
        and any(len(line.phrases) > 1 for line in top[:index])
    ]
    if ruled and (data is None or ruled[0] <= data + 1) and ruled[0] <= max(2, 0.75 * len(lines)):
        return ruled[0]
    if data is None:
        return 0
    # The first line with a label of its own ends it, or the one before the labels start.
    labelled = [index for index, line in enumerate(top[:data]) if line.left < top[data].phrases[0].right]
    if sum(len(top[index].phrases) > 1 for index in labelled) > 2 and not top[labelled[1]].bold:
        return 0
    gaps = [lower.top - upper.bottom for upper, lower in pairwise(top[: data + 1])]
    widest = max(range(len(gaps)), key=gaps.__getitem__, default=0)
    # The first row's cells may wrap upwards from its numbers.
    stands_out = gaps and gaps[widest] > gaps[-1] + 0.25 * top[data].size
    if stands_out and len(top[widest].phrases) > len(top[widest + 1].phrases):
        return widest + 1
    while data and len(top[data - 1].phrases) == 1 and data - 1 in labelled:
        data -= 1
    return data


def _is_data(line: TextLine) -> bool:
    return any(phrase.is_number and not _YEARS.fullmatch(phrase.text) for phrase in line.phrases[1:])


def _with_numbers_apart(line: TextLine) -> TextLine:
    """Wide numbers may be only a space apart. A space within a number is followed by three digits."""
    phrases: list[Phrase] = []
    for phrase in line.phrases:
        marks = superscripts(phrase.words)
        words = [word for word in phrase.words if word not in marks]
        is_series = len(words) > 1 and all(re.fullmatch(r"[-−$]?\d*[.,]\d[\d.,]*%?|\d+", word.text) for word in words)
        if is_series and not all(
            re.fullmatch(r"\d{2,4}(?:[.,]\d+)?%?", word.text) and not re.search("[.,]", last.text)
            for last, word in pairwise(words)
        ):
            # A footnote mark stays with the number before it.
            cuts = [0, *map(phrase.words.index, words[1:]), None]
            phrases += [phrase_of(phrase.words[start:end]) for start, end in pairwise(cuts)]
        else:
            phrases.append(phrase)
    return line_of(phrases)


def _columns(body: list[TextLine], header: list[TextLine]) -> Columns:
    """The fullest lines come first, so that a cell across several columns cannot fuse them."""
    counts = sorted(len(line.phrases) for line in body)
    usual = counts[int(0.75 * len(counts))]
    divided = sorted((line for line in body if len(line.phrases) > 1), key=lambda line: abs(len(line.phrases) - usual))
    columns = Columns(phrase for line in divided for phrase in line.phrases)
    _fuse_halves(columns, header + divided)
    # A column may be empty but for its heading.
    for phrase in header[-1].phrases if header and columns.boxes else ():
        nearest = columns.boxes[columns.span(phrase).start]
        if not columns.under(phrase) and any(other.shared_width(nearest) > 0 for other in header[-1].phrases):
            columns.add([phrase])
    return columns


def _fuse_halves(columns: Columns, lines: list[TextLine]) -> None:
    """Indented labels, or a heading set off from its values, make two stretches that no line fills both of."""
    index = 0
    while index + 1 < len(columns.boxes):
        filled = ([columns.under(phrase) for phrase in line.phrases] for line in lines)
        if any([index] in spans and [index + 1] in spans for spans in filled):
            index += 1
        else:
            columns.boxes[index : index + 2] = [around(columns.boxes[index : index + 2])]


def _cut_between(line: TextLine, columns: Columns) -> TextLine:
    """Cells that nearly touch were taken for one phrase. They part at a gap that is wider than the others in it."""
    phrases: list[Phrase] = []
    for phrase in line.phrases:
        groups = [[phrase.words[0]]]
        gaps = [word.left - last.right for last, word in pairwise(phrase.words)]
        spans = [columns.span(word) for word in phrase.words]
        one_each = all(len(span) == 1 for span in spans) and len(set(spans)) == len(spans)
        one_each &= all(any(map(str.isdigit, word.text)) for word in phrase.words)
        for word, gap, (before, after) in zip(phrase.words[1:], gaps, pairwise(spans), strict=True):
            is_wide = gap > 0.4 * word.size and not word.monospaced and (len(gaps) == 1 or gap > 1.3 * min(gaps))
            if before.stop <= after.start and (is_wide or one_each or _is_flush(phrase, groups[-1][-1], word, columns)):
                groups.append([])
            groups[-1].append(word)
        phrases += map(phrase_of, groups) if len(groups) > 1 else [phrase]
    return line_of(phrases)


def _is_flush(phrase: Phrase, last: Word, word: Word, columns: Columns) -> bool:
    """Whether the pieces on both sides of a gap would each be aligned with a column, on the same side."""
    rights, lefts = [box.right for box in columns.boxes[1:]], [box.left for box in columns.boxes[1:]]
    return not word.monospaced and any(
        all(any(abs(edge - stop) < 0.08 * word.size for stop in stops) for edge in ends)
        for ends, stops in (((last.right, phrase.right), rights), ((phrase.left, word.left), lefts))
    )


def _row(number: int, phrases: Sequence[Phrase], columns: Columns) -> list[PdfCell]:
    cells: list[PdfCell] = []
    for phrase in sorted(phrases, key=lambda phrase: phrase.left):
        span = columns.span(phrase)
        if cells and span.start == cells[-1].columns.start:
            cells[-1].words += phrase.words
            cells[-1].columns = max(span, cells[-1].columns, key=len)
            continue
        if cells and span.start < cells[-1].columns.stop:
            cells[-1].columns = range(cells[-1].columns.start, span.start)
        cells.append(PdfCell(range(number, number + 1), span, list(phrase.words)))
    return cells


def _header(lines: list[TextLine], columns: Columns, drawing: Drawing) -> list[PdfCell]:
    """Lines over the same columns are one heading, and a heading over more columns is a level above."""
    cells: list[PdfCell] = []
    for number in reversed(range(len(lines))):
        line = lines[number]
        for phrase in line.phrases:
            span = _heading_span(phrase, line, lines[number + 1 :], columns, drawing)
            below = [cell for cell in cells if set(cell.columns) & set(span)]
            level = max((cell.rows.start for cell in below), default=-1)
            highest = [cell for cell in below if cell.rows.start == level]
            is_over_one = len(highest) == 1 and set(span) <= set(highest[0].columns)
            if is_over_one and not drawing.divides(phrase, min(highest[0].words, key=lambda word: word.top)):
                highest[0].words += phrase.words
            else:
                cells.append(PdfCell(range(level + 1, level + 2), span, list(phrase.words)))
    depth = max((cell.rows.stop for cell in cells), default=0)
    # Levels were counted from below. Each heading now hangs from the one above it, and the lowest reach the body.
    placed: list[PdfCell] = []
    for cell in sorted(cells, key=lambda cell: -cell.rows.start):
        top = max((other.rows.stop for other in placed if set(other.columns) & set(cell.columns)), default=0)
        placed.append(PdfCell(range(top, top + 1 if cell.rows.start else depth), cell.columns, cell.words))
    return placed


def _heading_span(phrase: Phrase, line: TextLine, lower: list[TextLine], columns: Columns, drawing: Drawing) -> range:
    """The columns along the rule beneath it, or else the most that it is centred over."""
    span = columns.span(phrase)
    if not lower:
        return span
    others = {column for other in line.phrases if other is not phrase for column in columns.span(other)}
    beneath = next((other for below in lower for other in below.phrases if other.shared_width(phrase) > 0), None)
    for rule in drawing.between(phrase.y, (beneath or lower[-1]).y):
        if rule.start < phrase.x < rule.end:
            walls = [r.at for r in drawing.verticals if r.start < phrase.y < r.end]
            left = max([rule.start, *(x for x in walls if x < phrase.x)])
            right = min([rule.end, *(x for x in walls if x > phrase.x)])
            along = [index for index, box in enumerate(columns.boxes) if left < box.x < right]
            if along and not others & set(along) and len(along) < len(columns.boxes):
                return range(along[0], along[-1] + 1)
    if len(span) == 1 and beneath and are_aligned(phrase, beneath) and beneath.top - phrase.bottom < phrase.size / 2:
        return span
    wider = [
        range(start, stop)
        for start in range(max(min(1, span.start), span.start - 8), span.start + 1)
        for stop in range(span.stop, min(len(columns.boxes), span.stop + 8) + 1)
        if not others & set(range(start, stop))
        and abs((columns.boxes[start].left + columns.boxes[stop - 1].right) / 2 - phrase.x) < 1.2 * phrase.size
    ]
    return max(wider, key=len, default=span)
