"""Tables as a browser lays them out, with spans expanded."""

import re
from functools import cached_property

from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Element
from elog.errors import LimitError

MAX_COLSPAN = 1000  # as in the HTML standard
_LEADING_DIGITS = re.compile(r"\s*\+?(\d{1,9})")


class Grid:
    """A table's rows, each a list with the cell that covers each column, or None in a gap."""

    def __init__(self, table: Element, max_slots: int) -> None:
        self._doc = doc = table.doc
        self.rows: list[Element] = []
        self.cells: list[list[Element | None]] = []
        self._sections: list[str] = []
        slots = 0
        for section, rows in _row_groups(doc, table.node):
            first = len(self.cells)
            self.rows += [Element(row, doc) for row in rows]
            self.cells += [[] for _ in rows]
            self._sections += [section] * len(rows)
            for number, row in enumerate(rows, first):
                column, line = 0, self.cells[number]
                for cell in (child for child in doc.child_elements(row) if doc.name(child) in ("td", "th")):
                    while column < len(line) and line[column] is not None:
                        column += 1
                    width = min(self._span(cell, "colspan") or 1, MAX_COLSPAN)
                    # A rowspan of 0 reaches the end of its group, and none reaches past it.
                    covered = self.cells[number : number + (self._span(cell, "rowspan") or len(rows))]
                    slots += sum(max(width, column + width - len(below)) for below in covered)
                    if slots > max_slots:
                        raise LimitError(f"a table's spans cover more than {max_slots:,} places", "max_facts")
                    for below in covered:
                        below += [None] * (column - len(below))
                        below[column : column + width] = [Element(cell, doc)] * width
                    column += width
        self.row_numbers = {row: number for number, row in enumerate(self.rows)}

    def _span(self, cell: Node, name: str) -> int:
        digits = _LEADING_DIGITS.match(self._doc.attribute(cell, name) or "")
        return int(digits[1]) if digits else 1

    def _is_heading(self, cell: Element) -> bool:
        return self._doc.name(cell.node) == "th"

    def _holds_only_headings(self, number: int) -> bool:
        cells = [cell for cell in self.cells[number] if cell]
        return any(map(self._is_heading, cells)) and all(self._is_heading(cell) or not cell.text for cell in cells)

    @cached_property
    def header_rows(self) -> list[int]:
        """Those in `thead`; else the leading rows of `th`; else the first, unless every row starts with a `th`."""
        head = [number for number, section in enumerate(self._sections) if section == "thead"]
        if head:
            return head
        filled = [number for number, line in enumerate(self.cells) if line]
        leading: list[int] = []
        for number in filled:
            # One heading across the table, below the columns' own, names a group of rows.
            is_banner = len(set(self.cells[number])) == 1 and any(len(set(self.cells[n])) > 1 for n in leading)
            if is_banner or not self._holds_only_headings(number):
                break
            leading.append(number)
        if leading or not filled:
            return leading
        corner = self.cells[filled[0]][0]
        return [] if corner and self._is_heading(corner) else filled[:1]

    @cached_property
    def data_rows(self) -> dict[int, None]:
        """The rest, without rows of headings, such as a header that is repeated further down."""
        headers = set(self.header_rows)
        numbers = (number for number, line in enumerate(self.cells) if line and number not in headers)
        return dict.fromkeys(number for number in numbers if not self._holds_only_headings(number))

    @cached_property
    def column_headers(self) -> list[list[str]]:
        """For each column, the text of each header above it."""
        headers: list[list[str]] = [[] for _ in range(max(map(len, self.cells), default=0))]
        for number in self.header_rows:
            for column, cell in enumerate(self.cells[number]):
                if cell and cell.text not in headers[column]:
                    headers[column].append(cell.text)
        return headers

    def row_headers(self, number: int) -> list[Element]:
        """A row's `th` cells, or else its first cell."""
        cells = [cell for cell in dict.fromkeys(self.cells[number]) if cell]
        return [cell for cell in cells if self._is_heading(cell)] or cells[:1]


def _row_groups(doc: Document, table: Node) -> list[tuple[str, list[Node]]]:
    groups: list[tuple[str, list[Node]]] = []
    for child in doc.child_elements(table):
        name = doc.name(child)
        if name in ("thead", "tbody", "tfoot"):
            groups.append((name, [row for row in doc.child_elements(child) if doc.name(row) == "tr"]))
        elif name == "tr" and groups and groups[-1][0] == "tr":
            groups[-1][1].append(child)
        elif name == "tr":
            groups.append((name, [child]))
    # HTML 4 had the footer written before the body.
    return sorted(groups, key=lambda group: group[0] == "tfoot")
