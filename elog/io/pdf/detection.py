"""Finds tables: those whose cells are drawn, and those that only their alignment shows."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from elog.io.pdf.geometry import Box, Drawing, Ruling, Word, grouped, joined_rules, rules_between
from elog.io.pdf.lines import CAPTION, NOTE, ORDINAL, Phrase, TextLine, is_prose, lines_of
from elog.io.pdf.tables import Columns, PdfCell, PdfTable, TableLine, are_aligned, rows_of, table_of

_REACH = 3.0
"""Rules that come this close are meant to touch."""
_DOUBLE_RULE = 4.0
_MAX_PLACES = 50_000
_MAX_CELL_WORDS = 200
_LOOK_AHEAD = 8


@dataclass(slots=True)
class Lattice:
    """Rules that touch each other."""

    horizontals: list[Ruling]
    verticals: list[Ruling]
    box: Box


def lattices(drawing: Drawing) -> list[Lattice]:
    """The smallest first, so that a table within a frame gets its own words."""
    horizontals, verticals = drawing.horizontals, drawing.verticals
    groups: dict[Ruling, tuple[list[Ruling], list[Ruling]]] = {}
    for vertical in verticals:
        group: tuple[list[Ruling], list[Ruling]] = ([], [vertical])
        for rule in rules_between(horizontals, vertical.start - _REACH, vertical.end + _REACH):
            if rule.start - _REACH <= vertical.at <= rule.end + _REACH:
                other = groups.setdefault(rule, ([rule], []))
                if other is not group:
                    smaller, group = sorted((other, group), key=lambda members: len(members[0]))
                    group[0].extend(smaller[0])
                    group[1].extend(smaller[1])
                    groups |= dict.fromkeys(smaller[0], group)
    found = []
    for across, down in {id(group): group for group in groups.values()}.values():
        if down and len(across) + len(down) > 2:
            xs = [x for rule in across for x in (rule.start, rule.end)] + [rule.at for rule in down]
            ys = [y for rule in down for y in (rule.start, rule.end)] + [rule.at for rule in across]
            joined = (joined_rules(rules, _DOUBLE_RULE, _DOUBLE_RULE) for rules in (across, down))
            found.append(Lattice(next(joined), next(joined), Box(min(xs), min(ys), max(xs), max(ys))))
    return sorted(found, key=lambda lattice: lattice.box.width * lattice.box.height)


def ruled_table(lattice: Lattice, words: Sequence[Word], drawing: Drawing) -> PdfTable | None:
    box = lattice.box
    xs, ys = _stops(lattice.verticals, box.left, box.right), _stops(lattice.horizontals, box.top, box.bottom)
    if len(words) < 3 or len(xs) < 3 or len(ys) < 3 or len(xs) * len(ys) > _MAX_PLACES:
        return None
    cells = list(_cells(lattice, xs, ys))
    owners = {place: cell for cell in cells for place in product(cell.rows, cell.columns)}
    for word in words:
        owners[_slot(ys, word.y), _slot(xs, word.x)].words.append(word)
    filled = [part for cell in cells if cell.words for part in _split_across(cell, xs)]
    table = PdfTable(_without_captions(filled))
    if len(table.cells) < 3 or len(table.columns) < 2 or len(table.cells) < len(cells) / 6:
        return None
    # A page's frame with a line between its columns of prose.
    if sum(len(cell.words) > _MAX_CELL_WORDS for cell in table.cells) > len(table.cells) / 5:
        lines = [line for cell in table.cells for line in lines_of(cell.words)]
        if sum(is_prose(line) and line.text[0].islower() for line in lines) > len(lines) / 2:
            return None
    table = PdfTable(_split_down(table))
    paired_rows = sum(count > 1 for count in Counter(cell.rows.start for cell in table.cells).values())
    return None if paired_rows < 2 or _is_chart(table, drawing) else table


def hides_columns(table: PdfTable) -> bool:
    """Whether the rules leave columns undivided, which only the text's alignment shows."""
    lines = [line for cell in table.cells for line in lines_of(cell.words)]
    divided = [line for line in lines if len(line.phrases) > 1 and line.phrases[-1].is_value]
    return sum(len(line.phrases) for line in divided) > len(lines) / 3


def _stops(rules: list[Ruling], low: float, high: float) -> list[float]:
    """The outer sides count even where they are not drawn."""
    return [low, *sorted({rule.at for rule in rules if low + _DOUBLE_RULE < rule.at < high - _DOUBLE_RULE}), high]


def _slot(stops: list[float], position: float) -> int:
    return max(0, min(bisect_right(stops, position), len(stops) - 1) - 1)


def _walls(rules: list[Ruling], stops: list[float], other: list[float]) -> set[tuple[int, int]]:
    """Each stop, with each slot of the other direction along which it is drawn."""
    middles, numbers = [(low + high) / 2 for low, high in pairwise(other)], {at: i for i, at in enumerate(stops)}
    return {
        (numbers[rule.at], slot)
        for rule in rules
        if rule.at in numbers
        for slot in range(bisect_left(middles, rule.start), bisect_right(middles, rule.end))
    }


def _cells(lattice: Lattice, xs: list[float], ys: list[float]) -> Iterator[PdfCell]:
    """Each place that is still free grows to the right, then down, as far as no rule stops it."""
    walls, floors = _walls(lattice.verticals, xs, ys), _walls(lattice.horizontals, ys, xs)
    taken: set[tuple[int, int]] = set()
    for top, left in product(range(len(ys) - 1), range(len(xs) - 1)):
        if (top, left) in taken:
            continue
        right, bottom = left + 1, top + 1
        while right < len(xs) - 1 and (right, top) not in walls and (top, right) not in taken:
            right += 1
        while bottom < len(ys) - 1 and not any(
            (bottom, column) in floors or (column > left and (column, bottom) in walls) for column in range(left, right)
        ):
            bottom += 1
        cell = PdfCell(range(top, bottom), range(left, right), [])
        taken.update(product(cell.rows, cell.columns))
        yield cell


def _split_across(cell: PdfCell, xs: list[float]) -> list[PdfCell]:
    """Where the rules between columns are left out of some rows, the text still keeps to the columns."""
    if len(cell.columns) == 1 or any(word.turn for word in cell.words):
        return [cell]
    lines = lines_of(cell.words)
    if all(len(line.phrases) == 1 for line in lines):
        return [cell]
    parts: dict[range, list[Word]] = defaultdict(list)
    for phrase in (phrase for line in lines for phrase in line.phrases):
        parts[range(_slot(xs, phrase.left + 2), _slot(xs, phrase.right - 2) + 1)] += phrase.words
    columns = [column for span in parts for column in span]
    if not all(parts) or len(set(columns)) < len(columns) or not set(columns) <= set(cell.columns):
        return [cell]
    return [PdfCell(cell.rows, span, words) for span, words in parts.items()]


def _without_captions(cells: list[PdfCell]) -> list[PdfCell]:
    """A frame often takes in the table's caption and notes."""
    cells = sorted(cells, key=lambda cell: cell.rows.start)
    for end in (0, -1):
        while len(cells) > 1:
            cell = cells[end]
            if any(other is not cell and cell.rows.start in other.rows for other in cells) or len(cell.columns) < 2:
                break
            lines = lines_of(cell.words)
            is_label = lines and (CAPTION.match(lines[0].text) or NOTE.match(lines[0].text))
            if not (is_label or sum(map(is_prose, lines)) > 1):
                break
            cells.pop(end)
    return cells


def _split_down(table: PdfTable) -> list[PdfCell]:
    """Where the rules between rows are left out, one band of cells holds several rows."""
    bands: dict[int, list[PdfCell]] = defaultdict(list)
    for cell in table.cells:
        bands[cell.rows.start].append(cell)
    starts, step = table.rows, len(table.words) + 1
    result = []
    for start, band in bands.items():
        single = [cell for cell in band if sum(row in cell.rows for row in starts) == 1]
        is_body = sum(len(cell.words) for cell in band) > 0.6 * step and len(starts) <= 3
        rows = _rows_within(single, is_body) if start != starts[0] or is_body else []
        for cell in band:
            if rows and cell in single:
                own = set(cell.words)
                for number, row in enumerate(rows, start * step):
                    words = [word for word in row if word in own]
                    if words:
                        result.append(PdfCell(range(number, number + 1), cell.columns, words))
            else:
                result.append(PdfCell(range(start * step, cell.rows.stop * step), cell.columns, cell.words))
    return result


def _rows_within(band: list[PdfCell], is_body: bool) -> list[list[Word]]:
    band = sorted(band, key=lambda cell: cell.columns.start)
    column_of = {word: column for column, cell in enumerate(band) for word in cell.words}
    if any(word.turn for word in column_of):
        return []
    entries = [TableLine.of(line, column_of) for line in lines_of(column_of)]
    records = [entry for entry in entries if 0 in entry.cells and len(entry.cells) > 1]
    with_numbers = sum(
        any(column and phrase.is_number and phrase.text[0] != "(" for column, phrase in entry.cells.items())
        for entry in records
    )
    if with_numbers > 1 or (is_body and len(records) > 2):
        rows = rows_of(entries, Drawing())
    else:
        rows = grouped(entries, lambda row, entry: not _is_after_blank(row[-1], entry, len(band)))
    return [[word for entry in row for word in entry.line.words] for row in rows] if len(rows) > 1 else []


def _is_after_blank(last: TableLine, entry: TableLine, width: int) -> bool:
    """After a blank line across the band, every cell starts anew."""
    is_apart = entry.line.top - last.line.bottom > 0.8 * entry.line.size
    return is_apart and len(entry.cells) == width > 1 and not entry.starts_small


def aligned_tables(lines: list[TextLine], drawing: Drawing, obstacles: list[Box]) -> Iterator[PdfTable]:
    """Runs of lines with gaps in the same places. One grows from its most regular line, never across an obstacle."""
    taken: set[int] = set()
    tried: set[int] = set()
    strengths = [_strength(lines, index) for index in range(len(lines))]
    for seed in sorted(range(len(lines)), key=lambda index: -strengths[index]):
        if strengths[seed] < 2 or seed in tried:
            continue
        span = _Growth(lines, seed, drawing, taken, obstacles).grown()
        starts = _further_headers(lines, span)
        if starts:
            start = max([span.start, *(at for at in starts if at <= seed)])
            stop = min([span.stop, *(at for at in starts if at > seed)])
            span = _Growth(lines, seed, drawing, {start - 1, stop}, obstacles).grown()
        tried.update(span)
        members = lines[span.start : span.stop]
        table = table_of(members, drawing) if _is_tabular(members) else None
        if table and not _is_chart(table, drawing):
            taken.update(span)
            yield table


def _is_divided(line: TextLine) -> bool:
    """A list's number and its text are not two cells."""
    first = line.phrases[0]
    is_item = len(line.phrases) == 2 and (ORDINAL.fullmatch(first.text) or not any(map(str.isalnum, first.text)))
    return len(line.phrases) > 1 and not (is_item and not line.phrases[1].is_number)


def _lines_up(phrase: Phrase, lines: list[TextLine]) -> bool:
    return any(are_aligned(phrase, other) for line in lines for other in line.phrases)


def _strength(lines: list[TextLine], index: int) -> float:
    """How many of its phrases line up with those of the next divided lines."""
    if not _is_divided(lines[index]):
        return 0
    below = [line for line in lines[index + 1 : index + _LOOK_AHEAD] if _is_divided(line)][:2]
    counts = [sum(_lines_up(phrase, [line]) for phrase in lines[index].phrases) for line in below]
    return max(counts, default=0) + sum(counts) / 100


def _further_headers(lines: list[TextLine], span: range) -> list[int]:
    """Where another table starts: after rows of numbers and some space, a line of words, or the top line again."""
    starts, last_row = [], None
    for index in span:
        line = lines[index]
        values = sum(phrase.is_value for phrase in line.phrases[1:])
        if last_row is not None:
            gap, below = max((lines[at].top - lines[at - 1].bottom, at) for at in range(last_row + 1, index + 1))
            worded = sum(phrase.text[0].isalpha() and not phrase.is_value for phrase in line.phrases[1:])
            is_heading = worded == len(line.phrases) - 1 >= max(1, (len(lines[last_row].phrases) - 1) / 2)
            if gap > 0.9 * line.size and (is_heading or line.text == lines[span.start].text) and index + 2 < span.stop:
                starts.append(below)
                last_row = None
                continue
        if 2 * values >= len(line.phrases) and index > span.start + 1:
            last_row = index
    return starts


class _Growth:
    def __init__(
        self, lines: list[TextLine], seed: int, drawing: Drawing, taken: set[int], obstacles: list[Box]
    ) -> None:
        self._lines, self._drawing, self._taken, self._obstacles = lines, drawing, taken, obstacles
        self._seed, self._columns = seed, Columns(lines[seed].phrases)
        self._size = lines[seed].size
        gaps = [lower.top - upper.bottom for upper, lower in pairwise(lines[max(0, seed - 1) : seed + 3])]
        self._widest_gap = max(2.4 * self._size, min(1.6 * sorted(gaps)[(len(gaps) - 1) // 2], 5 * self._size))

    def grown(self) -> range:
        last = self._extend(1)
        first = self._extend(-1)
        return range(self._with_headings(first), self._with_wrapped_end(last) + 1)

    def _extend(self, step: int) -> int:
        """The furthest divided line that belongs. Undivided ones on the way are labels, or cells that wrap."""
        end = index = self._seed
        strays = 0
        while self._is_near(index, index + step):
            index += step
            line = self._lines[index]
            bridges = self._columns.bridges(line.phrases)
            if not _is_divided(line):
                is_loose = bridges or (line.left < self._columns.first_right and not line.text[0].islower())
                strays += bool(is_loose)
                if strays > 3 or (bridges and self._is_paragraph(line)) or line.size > 1.25 * self._size:
                    break
            elif self._belongs(line, bridges, step):
                end, strays = index, 0
                self._columns.add(line.phrases)
            else:
                break
        return end

    def _belongs(self, line: TextLine, bridges: int, step: int) -> bool:
        spanning = (phrase for phrase in line.phrases if self._columns.bridges([phrase]))
        if any(is_prose(phrase) and self._is_paragraph(phrase) for phrase in spanning):
            return False
        placed = self._columns.placed(line.phrases)
        if step < 0:
            # Headings span columns, and need not line up with anything.
            return placed + bridges >= max(2, len(line.phrases) / 2) or line.left > self._columns.first_right
        return placed >= max(2, bridges + 1) or (placed > 0 and bridges == 1 and line.phrases[-1].is_value)

    def _is_paragraph(self, line: Box) -> bool:
        extent = self._columns.extent
        return line.left < self._columns.first_right and line.shared_width(extent) > 0.7 * extent.width

    def _is_near(self, index: int, other: int) -> bool:
        if not 0 <= other < len(self._lines) or other in self._taken:
            return False
        upper, lower = self._lines[min(index, other)], self._lines[max(index, other)]
        text = self._lines[other].text
        if lower.top - upper.bottom > self._widest_gap or CAPTION.match(text) or NOTE.match(text):
            return False
        return not any(upper.y < box.y < lower.y and box.shared_width(lower) > 0 for box in self._obstacles)

    def _is_closed(self, upper: TextLine, lower: TextLine) -> bool:
        """Whether a rule as wide as the table runs between them."""
        extent = self._columns.extent
        return any(rule.shared_width(extent) > 0.9 * extent.width for rule in self._drawing.between(upper.y, lower.y))

    def _with_headings(self, first: int) -> int:
        """Above the top row stand headings over several columns, and the first lines of those that wrap."""
        lines, columns, size = self._lines, self._columns, self._size
        while self._is_near(first, first - 1):
            line, below = lines[first - 1], lines[first]
            gap = below.top - line.bottom
            if self._is_closed(line, below) or gap > 1.5 * size or line.size > 1.15 * size:
                break
            if first > 1 and CAPTION.match(lines[first - 2].text) and not self._is_closed(lines[first - 2], line):
                break
            is_framed = any(self._is_closed(*pair) for pair in pairwise(lines[max(0, first - 4) : first]))
            over_values = line.left > columns.first_right and line.right < columns.extent.right + 2 * size
            in_stub = is_framed and not columns.bridges(line.phrases) and gap < size / 2
            if not (over_values or in_stub):
                break
            first -= 1
        return first

    def _with_wrapped_end(self, last: int) -> int:
        while self._is_near(last, last + 1):
            above, line = self._lines[last], self._lines[last + 1]
            is_apart = line.top - above.bottom > 0.5 * self._size or self._drawing.divides(above, line)
            if is_apart or self._columns.bridges(line.phrases) or abs(line.size - above.size) > 0.5:
                break
            if line.left < self._columns.first_right and not (line.text[0].islower() or line.text[0] == "("):
                break
            last += 1
        return last


def _is_tabular(lines: list[TextLine]) -> bool:
    divided = [line for line in lines if _is_divided(line)]
    phrases = [phrase for line in divided for phrase in line.phrases]
    if len(divided) < 2:
        return False
    lined_up = 0
    for at, line in enumerate(divided):
        near = divided[max(0, at - 3) : at] + divided[at + 1 : at + 4]
        lined_up += sum(_lines_up(phrase, near) for phrase in line.phrases)
    has_values = any(phrase.is_number for line in divided for phrase in line.phrases[1:])
    if len(divided) == 2 and not (has_values and len(phrases) >= 6):
        return False
    if lined_up < 0.6 * len(phrases):
        return False
    # Columns of running text, too short to have been told apart as such.
    running = sum(is_prose(phrase) for phrase in phrases) > 0.7 * len(phrases)
    if running and sum(line.text[0].islower() for line in divided) > len(divided) / 3:
        return False
    # Numbered notes and headings.
    numbered = all(len(line.phrases) == 2 and len(line.phrases[0].text) < 3 for line in divided)
    return not (numbered and all(is_prose(line.phrases[1]) for line in divided))


def _is_chart(table: PdfTable, drawing: Drawing) -> bool:
    """Charts have grid lines and aligned numbers too. They are known by what else is drawn there."""
    box, words = table.box, table.words
    size = sorted(word.size for word in words)[len(words) // 2]
    near = box.grown(2 * size)
    inside = [shape for shape in drawing.shapes if box.holds(shape) and shape.width < near.width + 4 * size]
    # Ticks and icons in cells are small, and a slash through a corner cell is one line.
    large = [shape for shape in inside if max(shape.width, shape.height) > 2 * size]
    if len(large) > 2 or len(inside) > max(10, len(words)) or any(shape.width > box.width / 2 for shape in large):
        return True
    # A picture behind text is only shading.
    pictures = [picture for picture in drawing.pictures if box.holds(picture) and not any(map(picture.holds, words))]
    if sum(picture.width * picture.height for picture in pictures) > box.width * box.height / 2:
        return True
    # Bars share a base line and a thickness, and end in many places. Shaded cells end where their neighbours do.
    lengths: dict[tuple[str, int, int], set[int]] = defaultdict(set)
    for fill in filter(box.holds, drawing.fills):
        lengths["upright", round(fill.bottom), round(fill.width / 2)].add(round(fill.height))
        lengths["lying", round(fill.left), round(fill.height / 2)].add(round(fill.width))
    return any(len(found) > 3 and max(found) > 2 * size for found in lengths.values())
