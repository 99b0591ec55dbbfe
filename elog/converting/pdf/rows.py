"""Tells the lines that start a row from those in which its cells wrap."""

import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from elog.converting.pdf.geometry import Drawing
from elog.converting.pdf.lines import BULLET, Phrase, TextLine

_UNFINISHED = re.compile(r"(?:[,/&]|\w-|\b(?:and|or|of|the|for|in|to|with|by|on|from))$")


@dataclass(slots=True, eq=False)
class TableLine:
    """A line of a table."""

    line: TextLine
    cells: dict[int, Phrase]
    """By their first column."""

    @property
    def values(self) -> set[int]:
        return {column for column, phrase in self.cells.items() if phrase.is_value}


def rows_of(entries: list[TableLine], drawing: Drawing) -> list[list[TableLine]]:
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
        if joins:
            row.append(entry)
        else:
            rows.append([entry])
    return rows


def _anchors(entries: list[TableLine]) -> list[int]:
    """Lines with a label and a value or, in a table of text, those in which every cell seems to begin."""
    labelled = [index for index, entry in enumerate(entries) if 0 in entry.cells and len(entry.cells) > 1]
    widest = max(len(entry.cells) for entry in entries)
    with_values = [index for index in labelled if entries[index].values]
    full = [index for index in labelled if len(entries[index].cells) == widest]
    if 2 * len(with_values) >= len(full) and len(with_values) > 1:
        return with_values
    return [index for index in full if not _starts_small(entries[index])] or full


def _right_edges(entries: list[TableLine]) -> dict[int, float]:
    edges: dict[int, float] = {}
    for entry in entries:
        for column, phrase in entry.cells.items() if len(entry.cells) > 1 else ():
            edges[column] = max(phrase.right, edges.get(column, phrase.right))
    return edges


def _starts_small(entry: TableLine) -> bool:
    return any(phrase.text[0].islower() for phrase in entry.cells.values())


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
        return not entry.values and (is_full or _starts_small(entry))
    if 0 not in above or above[0].text.endswith(":") or BULLET.match(entry.cells[0].text):
        return False
    first = next(earlier.cells[0] for earlier in row if 0 in earlier.cells)
    goes_on = bool(_UNFINISHED.search(above[0].text)) or (
        (entry.cells[0].text[0].islower() or entry.cells[0].text[0] == "(") and not first.text[0].islower()
    )
    return goes_on and (len(shared) == 1 or all(not phrase.text[0].isupper() for phrase in entry.cells.values()))
