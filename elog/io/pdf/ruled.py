"""Tables whose cells are drawn."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from elog.io.pdf.columns import TableLine, rows_of
from elog.io.pdf.geometry import Box, Drawing, Ruling, Word, joined_rules, rules_between
from elog.io.pdf.grids import PdfCell, PdfTable, is_chart
from elog.io.pdf.lines import CAPTION, NOTE, TextLine, is_prose, lines_of, phrase_of

_REACH = 3.0
"""Rules that come this close are meant to touch."""
_DOUBLE_RULE = 4.0
_MAX_PLACES = 50_000
_MAX_CELL_WORDS = 200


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
    if sum(len(cell.words) > _MAX_CELL_WORDS for cell in table.cells) > len(table.cells) / 5 and _is_running(table):
        return None
    table = PdfTable(_split_down(table))
    paired_rows = sum(count > 1 for count in Counter(cell.rows.start for cell in table.cells).values())
    if paired_rows < 2 or is_chart(table.box, table.words, drawing):
        return None
    return table


def hides_columns(table: PdfTable) -> bool:
    """Whether the rules leave columns undivided, which only the text's alignment shows."""
    divided = total = 0
    for cell in table.cells:
        for line in lines_of(cell.words):
            total += 1
            divided += len(line.phrases) * (len(line.phrases) > 1 and line.phrases[-1].is_value)
    return divided > total / 3


def _is_running(table: PdfTable) -> bool:
    lines = [line for cell in table.cells for line in lines_of(cell.words)]
    return sum(is_prose(line) and line.text[0].islower() for line in lines) > len(lines) / 2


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
                    if words := [word for word in row if word in own]:
                        result.append(PdfCell(range(number, number + 1), cell.columns, words))
            else:
                result.append(PdfCell(range(start * step, cell.rows.stop * step), cell.columns, cell.words))
    return result


def _rows_within(band: list[PdfCell], is_body: bool) -> list[list[Word]]:
    band = sorted(band, key=lambda cell: cell.columns.start)
    column_of = {word: column for column, cell in enumerate(band) for word in cell.words}
    if any(word.turn for word in column_of):
        return []
    entries = [_entry(line, column_of) for line in lines_of(column_of)]
    records = [entry for entry in entries if 0 in entry.cells and len(entry.cells) > 1]
    with_numbers = [
        entry
        for entry in records
        if any(column and phrase.is_number and phrase.text[0] != "(" for column, phrase in entry.cells.items())
    ]
    has_records = len(with_numbers) > 1 or (is_body and len(records) > 2)
    rows = rows_of(entries, Drawing()) if has_records else _rows_after_blanks(entries, len(band))
    return [[word for entry in row for word in entry.line.words] for row in rows] if len(rows) > 1 else []


def _rows_after_blanks(entries: list[TableLine], width: int) -> list[list[TableLine]]:
    """After a blank line across the band, every cell starts anew."""
    rows = [entries[:1]]
    for last, entry in pairwise(entries):
        is_apart = entry.line.top - last.line.bottom > 0.8 * entry.line.size
        if is_apart and len(entry.cells) == width > 1 and not any(p.text[0].islower() for p in entry.cells.values()):
            rows.append([])
        rows[-1].append(entry)
    return rows


def _entry(line: TextLine, column_of: dict[Word, int]) -> TableLine:
    parts: dict[int, list[Word]] = defaultdict(list)
    for word in line.words:
        parts[column_of[word]].append(word)
    return TableLine(line, {column: phrase_of(words) for column, words in parts.items()})
