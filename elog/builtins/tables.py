"""Table cells by their headers or their numbers, with row and column spans expanded."""

from collections.abc import Iterator

from elog.ambient import ambient, remember
from elog.builtins.registry import predicate
from elog.dom.objects import Element, WebObject
from elog.dom.tables import Grid


def _lay_out(table: Element) -> Grid:
    return Grid(table, ambient().limits.max_facts)


def _grid(table: WebObject) -> Grid | None:
    is_table = isinstance(table, Element) and table.element() is not None and table.doc.name(table.node) == "table"
    return remember(_lay_out, table) if is_table else None


def _headed_cells(grid: Grid, number: int) -> Iterator[tuple[str, Element]]:
    for headers, cell in zip(grid.column_headers, grid.cells[number], strict=False):
        if cell:
            yield from ((header, cell) for header in headers or [""])


@predicate("datarow(+Table:object, -Row:object)", ordered=True)
def data_rows(table: WebObject) -> list[Element]:
    """Row is a row of Table that is not a header."""
    grid = _grid(table)
    return [grid.rows[number] for number in grid.data_rows] if grid else []


@predicate("column(+Row:object, -Header, -X:object)")
def columns(row: WebObject) -> Iterator[tuple[str, Element]]:
    """X is the cell that covers Row in a column headed Header."""
    table = next((node for node in row.elements_above() if row.doc.name(node) == "table"), None)
    grid = None if table is None else _grid(Element(table, row.doc))
    if grid and isinstance(row, Element) and (number := grid.row_numbers.get(row)) in grid.data_rows:
        yield from _headed_cells(grid, number)


@predicate("cell(+Table:object, -RowHeader, -ColumnHeader, -X:object)")
def cells(table: WebObject) -> Iterator[tuple[str, str, Element]]:
    """X is the cell of Table where the row and the column with these headers meet."""
    if grid := _grid(table):
        for number in grid.data_rows:
            row_headers = {cell: cell.text for cell in grid.row_headers(number)}
            for header, cell in _headed_cells(grid, number):
                if cell not in row_headers:
                    yield from ((text, header, cell) for text in row_headers.values())


@predicate("cellat(+Table:object, -Row:integer, -Column:integer, -X:object)")
def numbered_cells(table: WebObject) -> Iterator[tuple[int, int, Element]]:
    """X covers this row and column of Table, both counted from 1, headers included."""
    grid = _grid(table)
    for row, line in enumerate(grid.cells if grid else (), 1):
        yield from ((row, column, cell) for column, cell in enumerate(line, 1) if cell)


@predicate("cellat(+Table:object, +Row:integer, -Column:integer, -X:object)")
def cells_of_row(table: WebObject, row: int) -> list[tuple[int, Element]]:
    grid = _grid(table)
    line = grid.cells[row - 1] if grid and 0 < row <= len(grid.cells) else []
    return [(column, cell) for column, cell in enumerate(line, 1) if cell]
