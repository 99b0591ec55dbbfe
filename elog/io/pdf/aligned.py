"""Finds the tables that only their alignment shows: runs of lines with gaps in the same places."""

from collections.abc import Iterator
from itertools import pairwise

from elog.io.pdf.columns import Columns, are_aligned, table_of
from elog.io.pdf.geometry import Box, Drawing
from elog.io.pdf.grids import PdfTable, is_chart
from elog.io.pdf.lines import CAPTION, NOTE, ORDINAL, TextLine, is_prose

_LOOK_AHEAD = 8


def aligned_tables(lines: list[TextLine], drawing: Drawing, obstacles: list[Box]) -> Iterator[PdfTable]:
    """A table grows from its most regular line, and never across an obstacle."""
    taken: set[int] = set()
    tried: set[int] = set()
    strengths = {index: _strength(lines, index) for index in range(len(lines))}
    for seed in sorted(strengths, key=lambda index: -strengths[index]):
        if strengths[seed] < 2 or seed in tried:
            continue
        span = _Growth(lines, seed, drawing, taken, obstacles).grown()
        if starts := _further_headers(lines, span):
            piece = range(
                max([span.start, *(at for at in starts if at <= seed)]),
                min([span.stop, *(at for at in starts if at > seed)]),
            )
            span = _Growth(lines, seed, drawing, {piece.start - 1, piece.stop}, obstacles).grown()
        tried.update(span)
        members = lines[span.start : span.stop]
        table = table_of(members, drawing) if _is_tabular(members) else None
        if table and not is_chart(table.box, table.words, drawing):
            taken.update(span)
            yield table


def _is_divided(line: TextLine) -> bool:
    """A list's number and its text are not two cells."""
    first = line.phrases[0]
    is_item = len(line.phrases) == 2 and (ORDINAL.fullmatch(first.text) or not any(map(str.isalnum, first.text)))
    return len(line.phrases) > 1 and not (is_item and not line.phrases[1].is_number)


def _strength(lines: list[TextLine], index: int) -> float:
    """How many of its phrases line up with those of the next divided lines."""
    if not _is_divided(lines[index]):
        return 0
    below = [line for line in lines[index + 1 : index + _LOOK_AHEAD] if _is_divided(line)][:2]
    counts = [
        sum(any(are_aligned(phrase, other) for other in line.phrases) for phrase in lines[index].phrases)
        for line in below
    ]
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
        if any(
            is_prose(phrase) and self._is_paragraph(phrase)
            for phrase in line.phrases
            if self._columns.bridges([phrase])
        ):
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
        return any(
            min(rule.end, extent.right) - max(rule.start, extent.left) > 0.9 * extent.width
            for rule in self._drawing.between(upper.y, lower.y)
        )

    def _with_headings(self, first: int) -> int:
        """Above the top row stand headings over several columns, and the first lines of those that wrap."""
        while self._is_near(first, first - 1):
            line, below = self._lines[first - 1], self._lines[first]
            if (
                self._is_closed(line, below)
                or below.top - line.bottom > 1.5 * self._size
                or line.size > 1.15 * self._size
            ):
                break
            if (
                first > 1
                and CAPTION.match(self._lines[first - 2].text)
                and not self._is_closed(self._lines[first - 2], line)
            ):
                break
            is_framed = any(
                self._is_closed(upper, lower) for upper, lower in pairwise(self._lines[max(0, first - 4) : first])
            )
            over_values = (
                line.left > self._columns.first_right and line.right < self._columns.extent.right + 2 * self._size
            )
            in_stub = is_framed and not self._columns.bridges(line.phrases) and below.top - line.bottom < self._size / 2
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
    lined_up = sum(
        any(
            are_aligned(phrase, other)
            for near in divided[max(0, at - 3) : at + 4]
            if near is not line
            for other in near.phrases
        )
        for at, line in enumerate(divided)
        for phrase in line.phrases
    )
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
