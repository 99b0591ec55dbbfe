"""A page's words, from PDFium's characters."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from elog.converting.pdf.geometry import Box, Word

_BOLD = re.compile(rb"bold|black|heavy|demi|cmbx|-bd", re.IGNORECASE)
_MONOSPACED = re.compile(rb"courier|mono(?!type)|consol|typewriter|cmtt|lettergothic", re.IGNORECASE)
_LEADER = re.compile(r"[.·…_]{4,}|…{2,}")
_HYPHEN_AT_LINE_END = (2, 0xFFFE, 0xAD)
_SYMBOL_BULLETS = dict.fromkeys((0xF0B7, 0xF0A7, 0xF0D8, 0xF076, 0xF0FC, 0xF06E, 0xF0A8, 0x7F), "•")


class _Font(NamedTuple):
    size: float
    bold: bool
    monospaced: bool
    turn: int


class _Glyph(NamedTuple):
    """Placed as if its own line ran from left to right."""

    text: str
    left: float
    right: float
    baseline: float
    font: _Font


@dataclass(frozen=True, slots=True)
class Upright:
    """Turns PDF coordinates so that most text reads across, and y runs down."""

    turn: int

    def point(self, x: float, y: float) -> tuple[float, float]:
        return ((x, -y), (y, x), (-x, y), (-y, -x))[self.turn]

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x0, y0), (x1, y1) = self.point(left, bottom), self.point(right, top)
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


_VIEWS = [Upright(turn) for turn in range(4)]


def read_words(text_page: Any) -> tuple[list[Word], Upright]:
    runs = [run for run in _runs(text_page) if run]
    turns = Counter[int]()
    for run in runs:
        turns[run[0].font.turn] += len(run)
    view = _VIEWS[max(turns, key=turns.__getitem__, default=0)]
    words = (_word(piece, view) for run in runs for piece in _cut_at_leaders(run))
    # Text is sometimes printed twice, to look bold or to cast a shadow.
    return list({(word.text, round(word.left), round(word.top)): word for word in words}.values()), view


def _runs(text_page: Any) -> list[list[_Glyph]]:
    """Characters that follow each other without a space."""
    runs: list[list[_Glyph]] = [[]]
    fonts: dict[bytes, _Font] = {}
    rectangle, x, y = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    for index in range(pdfium.FPDFText_CountChars(text_page)):
        code = pdfium.FPDFText_GetUnicode(text_page, index)
        text = "-" if code in _HYPHEN_AT_LINE_END else _SYMBOL_BULLETS.get(code) or chr(min(code, 0x10FFFF))
        if text.isspace():
            runs.append([])
            continue
        owner = bytes(pdfium.FPDFText_GetTextObject(text_page, index))
        font = fonts.get(owner) or fonts.setdefault(owner, _font(text_page, index))
        pdfium.FPDFText_GetLooseCharBox(text_page, index, rectangle)
        pdfium.FPDFText_GetCharOrigin(text_page, index, x, y)
        view = _VIEWS[font.turn]
        box = view.box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)
        glyph = _Glyph(text if text >= " " else "\ufffd", box.left, box.right, view.point(x.value, y.value)[1], font)
        if not math.isfinite(glyph.left + glyph.right + glyph.baseline + font.size):
            continue
        if runs[-1] and not _follows(runs[-1][-1], glyph):
            runs.append([])
        runs[-1].append(glyph)
    return runs


def _font(text_page: Any, index: int) -> _Font:
    matrix, name, flags = pdfium.FS_MATRIX(), ctypes.create_string_buffer(256), ctypes.c_int()
    pdfium.FPDFText_GetMatrix(text_page, index, matrix)
    pdfium.FPDFText_GetFontInfo(text_page, index, name, len(name), flags)
    stated = pdfium.FPDFText_GetFontSize(text_page, index)
    size = abs(stated) * math.hypot(matrix.c, matrix.d)
    if not size >= 2:
        # A bitmap font may have any scale of its own.
        rectangle = pdfium.FS_RECTF()
        pdfium.FPDFText_GetLooseCharBox(text_page, index, rectangle)
        size = max(1.0, size, rectangle.top - rectangle.bottom)
    angle = math.atan2(matrix.b * stated, matrix.a * stated)
    turn = round(angle / (math.pi / 2)) % 4 if math.isfinite(angle) else 0
    return _Font(size, bool(_BOLD.search(name.value)), bool(_MONOSPACED.search(name.value)), turn)


def _follows(last: _Glyph, glyph: _Glyph) -> bool:
    size = max(last.font.size, glyph.font.size)
    gap = max(glyph.left - last.right, last.left - glyph.right)
    return last.font.turn == glyph.font.turn and abs(glyph.baseline - last.baseline) < size / 2 and gap < size / 4


def _cut_at_leaders(run: list[_Glyph]) -> list[list[_Glyph]]:
    """The dots that lead from a label to its value are no part of either."""
    if len(run) < 3:
        return [run]
    cuts = [0, *(end for leader in _LEADER.finditer("".join(g.text for g in run)) for end in leader.span()), len(run)]
    return [run[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True) if start < end]


def _word(run: list[_Glyph], view: Upright) -> Word:
    main = max(run, key=lambda glyph: glyph.font.size)
    size, bold, monospaced, turn = main.font
    text = "".join(glyph.text for glyph in run)
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = re.sub("[ﬀ-ﬆ]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    left, right = min(glyph.left for glyph in run), max(glyph.right for glyph in run)
    box = Box(left, main.baseline - 0.8 * size, right, main.baseline + 0.2 * size)
    if turn != view.turn:
        # Each of the four views is its own inverse.
        own = _VIEWS[turn]
        box = view.box(*own.point(box.left, box.top), *own.point(box.right, box.bottom))
    return Word(box.left, box.top, box.right, box.bottom, text, size, bold, monospaced, (turn - view.turn) % 4)
