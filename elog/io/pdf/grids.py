"""A table that has been found, and its HTML."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from elog.io.markup import TableCell, header_depth, table
from elog.io.pdf.geometry import Box, Drawing, Word, around
from elog.io.pdf.lines import in_reading_order, markup_of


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
        grid = [[found for column in columns if (found := places.get((row, column), TableCell()))] for row in rows]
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


# Charts have grid lines and aligned numbers too. They are known by what else is drawn there.


def is_chart(box: Box, words: Sequence[Word], drawing: Drawing) -> bool:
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
    return _has_bars(box, size, drawing)


def _has_bars(box: Box, size: float, drawing: Drawing) -> bool:
    """Bars share a base line and a thickness, and end in many places. Shaded cells end where their neighbours do."""
    fills = [fill for fill in drawing.fills if box.holds(fill)]
    for lying in (False, True):
        lengths: dict[tuple[int, int], set[int]] = {}
        for fill in fills:
            base, thickness, length = (
                (fill.left, fill.height, fill.width) if lying else (fill.bottom, fill.width, fill.height)
            )
            lengths.setdefault((round(base), round(thickness / 2)), set()).add(round(length))
        if any(len(found) > 3 and max(found) > 2 * size for found in lengths.values()):
            return True
    return False
