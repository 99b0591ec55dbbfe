"""The layout of a converted PDF, in the form that `engine/dom/geometry.py` reads."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import turbohtml

from elog.engine.dom.backends import TurboDocument
from elog.engine.dom.geometry import FORMAT, Flag, numbered_elements
from elog.engine.dom.parser import LAYOUT_MARK
from elog.io.markup import printable
from elog.io.pdf.geometry import Box, Drawing, Word, around
from elog.io.pdf.lines import Paragraph, in_reading_order, lines_of
from elog.io.pdf.tables import PdfTable
from elog.text import clean

_PIXELS_PER_POINT = 96 / 72
_BLOCKS = frozenset({"p", "li", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6"})


class PdfPage(NamedTuple):
    box: Box
    drawing: Drawing
    blocks: list[PdfTable | Paragraph]


class _Text(NamedTuple):
    """What becomes one paragraph, heading, item or cell."""

    words: Sequence[Word]
    cell: Box | None = None


def layout_comment(markup: str, pages: Sequence[PdfPage]) -> str:
    """`markup` is what the pages were converted to, so its blocks come in the order of their texts."""
    doc = TurboDocument(turbohtml.parse(markup), None)
    nodes, tables, following = numbered_elements(doc), _Tables(), iter(pages)
    texts: Iterator[_Text] = iter(())
    for number, node in enumerate(nodes):
        if node.tag == "section":
            page = next(following)
            tables.add_page(number, page)
            texts = (text for block in page.blocks for text in _texts(block))
        elif node.tag in _BLOCKS:
            own = _characters("".join(child.text for child in node if getattr(child, "tag", "") not in ("ul", "ol")))
            for text in texts if own else ():
                spelt = [_characters(word.text) for word in text.words]
                if "".join(spelt).endswith(own):
                    tables.add_text(number, text, _without_marker(list(map(len, spelt)), len(own)))
                    break
    content = {"count": len(nodes), "styles": [*tables.styles], "elements": tables.elements, "phrases": tables.phrases}
    return f"{LAYOUT_MARK}{FORMAT} {json.dumps(content, separators=(',', ':'))}-->"


def _characters(text: str) -> str:
    return text if text.isalnum() else clean(printable(text)).replace(" ", "")


def _without_marker(lengths: list[int], total: int) -> list[int]:
    """An item's bullet or number is not in its markup."""
    return [max(0, lengths[0] - (sum(lengths) - total)), *lengths[1:]]


def _texts(block: PdfTable | Paragraph) -> Iterator[_Text]:
    """A cell is as wide as its column and as high as its row."""
    if isinstance(block, Paragraph):
        yield _Text(block.words)
        return
    boxes = {cell: around(cell.words) for cell in block.cells if cell.words}
    columns, rows = dict[range, Box](), dict[range, Box]()
    for cell, box in boxes.items():
        columns[cell.columns] = around((box, columns.get(cell.columns, box)))
        rows[cell.rows] = around((box, rows.get(cell.rows, box)))
    for cell in sorted(boxes, key=lambda cell: (cell.rows.start, cell.columns.start)):
        column, row = columns[cell.columns], rows[cell.rows]
        yield _Text(in_reading_order(cell.words), Box(column.left, row.top, column.right, row.bottom))


class _Tables:
    def __init__(self) -> None:
        self.styles: dict[tuple[str, ...], int] = {}
        self.elements: list[list[Any]] = []
        self.phrases: list[list[Any]] = []

    def add_page(self, number: int, page: PdfPage) -> None:
        self._page, self._frame = page, number
        plain = self.styles.setdefault(("16px", "400", "rgb(0, 0, 0)", "none", "ltr"), len(self.styles))
        self.elements.append([number, plain, 0, Flag.UNSEEN, *self._placed(page.box)])

    def add_text(self, number: int, text: _Text, lengths: list[int]) -> None:
        length_of = {word: length for word, length in zip(text.words, lengths, strict=True) if length}
        lines = lines_of(word for word in length_of if not word.turn)
        phrase_of = {word: phrase for line in lines for phrase in line.phrases for word in phrase.words}
        weights = Counter[int]()
        for _, members in groupby(length_of, lambda word: phrase_of.get(word, word)):
            words = list(members)
            box = around(words)
            row: list[Any] = [number, *self._placed(box)]
            for word in words:
                style, (left, _, width, _) = self._style(word, box), self._placed(word)
                weights[style] += length_of[word]
                row.append([length_of[word], left, width, style])
            self.phrases.append(row)
        flags = Flag.SEVERAL if text.cell is None and any(len(line.phrases) > 1 for line in lines) else 0
        box = text.cell or around(length_of)
        self.elements.append([number, weights.most_common(1)[0][0], self._frame, flags, *self._placed(box)])

    def _placed(self, box: Box) -> list[float]:
        corner = self._page.box
        points = (box.left - corner.left, box.top - corner.top, box.width, box.height)
        return [round(number * _PIXELS_PER_POINT, 2) for number in points]

    def _style(self, word: Word, phrase: Box) -> int:
        size, colour = f"{round(word.size * _PIXELS_PER_POINT, 4):g}px", f"rgb{word.colour}"
        values = size, "700" if word.bold else "400", colour, _decoration(word, phrase, self._page.drawing), "ltr"
        return self.styles.setdefault(values, len(self.styles))


def _decoration(word: Word, phrase: Box, drawing: Drawing) -> str:
    """A PDF draws these as it does any line. One that goes on past the phrase is a table's."""
    found = {
        "underline" if rule.at > word.baseline - 0.1 * word.size else "line-through"
        for rule in drawing.between(word.top + 0.3 * word.size, word.bottom + 0.05 * word.size)
        if rule.shared_width(word) > 0.7 * word.width
        and max(phrase.left - rule.start, rule.end - phrase.right) < 0.4 * word.size
    }
    return " ".join(sorted(found, reverse=True)) if found and not word.turn else "none"
