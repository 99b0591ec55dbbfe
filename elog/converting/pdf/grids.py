"""A table that has been found, and its HTML."""

from bisect import bisect_right
from dataclasses import dataclass

from elog.converting.markup import TableCell, header_depth, table
from elog.converting.pdf.geometry import Box, Word, around
from elog.converting.pdf.lines import in_reading_order, markup_of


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
