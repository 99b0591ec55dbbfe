"""The visible sheets of a workbook, with cells as a spreadsheet shows them.

openpyxl sees merged cells only when it loads a whole workbook, and then makes an object for each place that they cover.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

from elog.errors import LimitError
from elog.io.tables.cell_formats import BUILT_IN, show_number
from elog.io.tables.office import Package, as_damage, elements, relationship_id
from elog.io.tables.sheets import Cell, Sheet, check_cells, with_plain_spaces
from elog.limits import Limits

_Area = tuple[int, int, int, int]
"""Top, left, bottom and right, counted from 1."""
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LINK_FORMULA = re.compile(r'\s*HYPERLINK\(\s*"([^"]*)"\s*[,)]', re.IGNORECASE)
_EPOCH = datetime(1899, 12, 30)


def xlsx_sheets(package: Package, limits: Limits) -> Iterator[Sheet]:
    """Without empty rows and columns, so that a stray cell in a far corner costs nothing."""
    with as_damage():
        workbook, parts = _Workbook(package, limits), package.relationships(package.main)
        for entry in package.root.iterfind("{*}sheets/{*}sheet"):
            part = parts[relationship_id(entry)]
            if part.kind == "worksheet" and entry.get("state", "visible") == "visible":
                yield workbook.sheet(entry.get("name", ""), part.target)


class _Workbook:
    def __init__(self, package: Package, limits: Limits) -> None:
        self._package, self._limits = package, limits
        self._places = self._characters = 0
        strings, styles = (package.related(package.main, kind) for kind in ("sharedStrings", "styles"))
        self._strings = [_rich_text(item) for item in elements(package.read(strings), "si")] if strings else []
        self._formats = _formats(package.tree(styles)) if styles else {}
        self._from_1904 = any(
            settings.get("date1904") in ("1", "true") for settings in package.root.iterfind("{*}workbookPr")
        )

    def sheet(self, name: str, part: str) -> Sheet:
        data = self._package.read(part)
        # Counting tags refuses a huge sheet long before parsing it would.
        check_cells(self._places + data.count(b"</c>"), self._limits)
        cells: dict[tuple[int, int], Cell] = {}
        merges, line, links = [], 0, self._package.relationships(part)
        for element in elements(data, "row", "mergeCell", "hyperlink"):
            if element.tag.endswith("row"):
                line = int(element.get("r") or line + 1)
                cells.update(((line, column), cell) for column, cell in self._row(element))
                check_cells(self._places + len(cells), self._limits)
            elif element.tag.endswith("mergeCell"):
                merges.append(_area(element.get("ref", "")))
            elif (link := links.get(relationship_id(element))) and (
                place := _area(element.get("ref", ""))[:2]
            ) in cells:
                fragment = f"#{element.get('location')}" if element.get("location") else ""
                cells[place] = cells[place]._replace(link=link.target + fragment)
        return self._laid_out(name, cells, merges)

    def _row(self, row: Any) -> Iterator[tuple[int, Cell]]:
        column = 0
        for element in row.iterchildren("{*}c"):
            column = _column(reference.rstrip("0123456789")) if (reference := element.get("r")) else column + 1
            if len(element) and ((cell := self._cell(element)).text or cell.formula is not None):
                self._characters += len(cell.text)
                if self._characters > self._limits.max_bytes:
                    raise LimitError(f"the cells hold more than {self._limits.max_bytes:,} characters", "max_bytes")
                yield column, cell

    def _cell(self, element: Any) -> Cell:
        value = formula = None
        for child in element:
            if child.tag[-2:] == "}v":
                value = child.text
            elif child.tag[-2:] == "}f":
                formula = child.text or ""
            elif child.tag[-3:] == "}is":
                return Cell(_rich_text(child))
        kind = element.get("t", "n")
        if not value:
            # A formula may well have come out as the empty text.
            return Cell(formula=None if kind == "str" else formula)
        cell = self._value(value, kind, self._formats.get(element.get("s", "0"), "General"))
        return cell._replace(link=link[1]) if formula and (link := _LINK_FORMULA.match(formula)) else cell

    def _value(self, value: str, kind: str, code: str) -> Cell:
        match kind:
            case "s":
                return Cell(self._strings[int(value)])
            case "b":
                return Cell("TRUE" if value in ("1", "true") else "FALSE")
            case "n":
                return show_number(Decimal(value), code, self._from_1904)
            case "d" if "-" in value[:5]:
                days = (datetime.fromisoformat(value).replace(tzinfo=None) - _EPOCH) / timedelta(days=1)
                return show_number(Decimal(days), BUILT_IN[14] if code == "General" else code, False)
            case "d":
                return Cell(clock := time.fromisoformat(value).isoformat(), moment=clock)
        return Cell(_cleaned(value))

    def _laid_out(self, name: str, cells: dict[tuple[int, int], Cell], merges: list[_Area]) -> Sheet:
        lines, columns = sorted({line for line, _ in cells}), sorted({column for _, column in cells})
        self._places += len(lines) * len(columns)
        check_cells(self._places, self._limits)
        empty = Cell()
        rows: list[list[Cell | None]] = [[cells.get((line, column), empty) for column in columns] for line in lines]
        covered = 0
        for top, left, bottom, right in merges:
            if (top, left) not in cells:
                continue
            down = range(bisect_left(lines, top), bisect_right(lines, bottom))
            across = slice(bisect_left(columns, left), bisect_right(columns, right))
            width = across.stop - across.start
            covered += len(down) * width
            check_cells(covered, self._limits)
            if not down or width < 1 or any(None in rows[row][across] for row in down):
                continue
            for row in down:
                rows[row][across] = [None] * width
            rows[down.start][across.start] = cells[top, left]._replace(rowspan=len(down), colspan=width)
        return Sheet(name, rows, lines)


def _formats(styles: Any) -> dict[str, str]:
    """The format code of each cell style, by the style's number."""
    codes = BUILT_IN | {
        int(entry.get("numFmtId", 0)): entry.get("formatCode", "") for entry in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    numbers = (int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    # Excel's own bound on a code's length.
    return {str(index): codes.get(number, "")[:255] or "General" for index, number in enumerate(numbers)}


def _rich_text(item: Any) -> str:
    """Without `rPh`, the reading aids above East Asian text."""
    return _cleaned("".join(run.text or "" for run in item.iter("{*}t") if not run.getparent().tag.endswith("}rPh")))


def _cleaned(text: str) -> str:
    if "_x" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text).replace("\r\n", "\n")
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return (text if text.isascii() else with_plain_spaces(text)).strip()


def _area(reference: str) -> _Area:
    corners = re.findall(r"([A-Za-z]+)\$?(\d+)", reference)
    (left, top), (right, bottom) = corners[0], corners[-1]
    return int(top), _column(left), int(bottom), _column(right)


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    if not (letters.isalpha() and len(letters) <= 3):
        raise ValueError(f"no column is called {letters!r}")
    return sum(26**power * (ord(letter) - 64) for power, letter in enumerate(reversed(letters.upper())))
