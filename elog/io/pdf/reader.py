"""Reads a PDF with PDFium: each page's words and links, the rules that can be seen, and the shapes of charts."""

import atexit
import base64
import ctypes
import math
import re
import threading
import unicodedata
import weakref
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby, islice, pairwise
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from elog.errors import InputError, LimitError, StoppedError
from elog.io.markup import escaped
from elog.io.pdf.geometry import DESCENT, Box, Drawing, Ruling, Word, around, is_superscript, joined_rules
from elog.limits import Limits

_BOLD = re.compile(rb"bold|black|heavy|demi|cmbx|-bd", re.IGNORECASE)
_MONOSPACED = re.compile(rb"courier|mono(?!type)|consol|typewriter|cmtt|lettergothic", re.IGNORECASE)
_LEADER = re.compile(r"[.·…_]{4,}|…{2,}")
_HYPHEN_AT_LINE_END = (2, 0xFFFE, 0xAD)
_SYMBOL_BULLETS = dict.fromkeys((0xF0B7, 0xF0A7, 0xF0D8, 0xF076, 0xF0FC, 0xF06E, 0xF0A8, 0x7F), "•")
_Point = tuple[float, float]
_Rectangle = tuple[float, float, float, float]
"""Left, bottom, right and top, in PDF coordinates."""
_Matrix = tuple[float, float, float, float, float, float]
_Colour = tuple[int, int, int]
_WHITE: _Colour = (255, 255, 255)
_THICKEST_RULE = 3.5
_SLANT = 0.6
_MAX_OBJECTS = 100_000
_MAX_FILLS = 5_000
_MAX_POINTS = 20_000
"""A page or a path with more than these is a map or an illustration, and the rest of it is not looked at."""
_BAND = 20
_STREAM = re.compile(rb"(?<!end)stream[ \t]*(?:\r\n|\r|\n)")
_IMAGE = re.compile(rb"/Subtype\s*/Image\b")
_CHUNK = 1 << 16
_MAX_PAGE_CHARACTERS = 200_000
_UNSEEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
# PDFium may not be entered by two threads, even for different documents.
_ONE_AT_A_TIME = threading.Lock()
_IS_EXITING = threading.Event()


class _Font(NamedTuple):
    size: float
    bold: bool
    monospaced: bool
    turn: int
    colour: _Colour


class _Glyph(NamedTuple):
    """Placed as if its own line ran from left to right."""

    text: str
    left: float
    right: float
    baseline: float
    font: _Font


def _point(turn: int, x: float, y: float) -> _Point:
    """Turns PDF coordinates so that text with this many quarter turns reads across, and y runs down."""
    return ((x, -y), (y, x), (-x, y), (-y, -x))[turn]


def _box(turn: int, left: float, bottom: float, right: float, top: float) -> Box:
    (x0, y0), (x1, y1) = _point(turn, left, bottom), _point(turn, right, top)
    return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


def _read_words(text_page: Any, shown: _Rectangle) -> tuple[list[Word], int]:
    """Also the turn of most of the text."""
    runs = [run for run in _runs(text_page, shown) if run]
    turns = Counter[int]()
    for run in runs:
        turns[run[0].font.turn] += len(run)
    page_turn = max(turns, key=turns.__getitem__, default=0)
    words = (_word(piece, page_turn) for run in runs for piece in _cut_at_leaders(run))
    # Text is sometimes printed twice, to look bold or to cast a shadow.
    return list({(word.text, round(word.left), round(word.top)): word for word in words}.values()), page_turn


def _runs(text_page: Any, shown: _Rectangle) -> list[list[_Glyph]]:
    """Characters that follow each other without a space."""
    runs: list[list[_Glyph]] = [[]]
    fonts: dict[bytes, _Font] = {}
    crop_boxes = [_box(turn, *shown) for turn in range(4)]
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
        box = _box(font.turn, rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)
        _, baseline = _point(font.turn, x.value, y.value)
        glyph = _Glyph(text if text >= " " else "\ufffd", box.left, box.right, baseline, font)
        if not math.isfinite(glyph.left + glyph.right + glyph.baseline + font.size) or not crop_boxes[font.turn].holds(
            box
        ):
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
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    pdfium.FPDFText_GetFillColor(text_page, index, red, green, blue, alpha)
    colour = red.value, green.value, blue.value
    return _Font(size, bool(_BOLD.search(name.value)), bool(_MONOSPACED.search(name.value)), turn, colour)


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


def _word(run: list[_Glyph], page_turn: int) -> Word:
    main = max(run, key=lambda glyph: glyph.font.size)
    size, bold, monospaced, turn, colour = main.font
    text = markup = ""
    for raised, glyphs in groupby(
        run, lambda glyph: is_superscript(glyph.font.size, main.baseline - glyph.baseline, size)
    ):
        piece = "".join(glyph.text for glyph in glyphs)
        if not piece.isascii():
            piece = piece.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            piece = re.sub("[ﬀ-ﬆ]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), piece)
        text += piece
        markup += f"<sup>{escaped(piece)}</sup>" if raised else escaped(piece)
    left, right = min(glyph.left for glyph in run), max(glyph.right for glyph in run)
    box = Box(left, main.baseline - (1 - DESCENT) * size, right, main.baseline + DESCENT * size)
    if turn != page_turn:
        # Each of the four turns is its own inverse.
        box = _box(page_turn, *_point(turn, box.left, box.top), *_point(turn, box.right, box.bottom))
    turn = (turn - page_turn) % 4
    return Word(box.left, box.top, box.right, box.bottom, text, markup, size, bold, monospaced, turn, colour)


def _read_drawing(page: Any, page_turn: int) -> Drawing:
    drawing, fills = Drawing(), list[tuple[Box, _Colour]]()
    objects = (pdfium.FPDFPage_GetObject(page, index) for index in range(pdfium.FPDFPage_CountObjects(page)))
    for item, kind, matrix in islice(_flattened(objects, (1, 0, 0, 1, 0, 0)), _MAX_OBJECTS):
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            box = _bounds([_point(page_turn, *_moved(matrix, x, y)) for x in (0, 1) for y in (0, 1)])
            if not _add_if_thin(drawing, box):
                drawing.pictures.append(box)
        else:
            _add_path(drawing, fills, item, matrix, page_turn)
    _add_visible_edges(drawing, fills[:_MAX_FILLS])
    drawing.horizontals = [rule for rule in joined_rules(drawing.horizontals, 1.5, 2) if rule.end - rule.start > 4]
    drawing.verticals = [rule for rule in joined_rules(drawing.verticals, 1.5, 2) if rule.end - rule.start > 4]
    return drawing


def _flattened(objects: Iterator[Any], outer: _Matrix) -> Iterator[tuple[Any, int, _Matrix]]:
    own = pdfium.FS_MATRIX()
    for item in objects:
        kind = pdfium.FPDFPageObj_GetType(item)
        if kind == pdfium.FPDF_PAGEOBJ_TEXT or not pdfium.FPDFPageObj_GetMatrix(item, own):
            continue
        linear = (*outer[:4], 0.0, 0.0)
        matrix = (*_moved(linear, own.a, own.b), *_moved(linear, own.c, own.d), *_moved(outer, own.e, own.f))
        if kind == pdfium.FPDF_PAGEOBJ_FORM:
            count = pdfium.FPDFFormObj_CountObjects(item)
            yield from _flattened((pdfium.FPDFFormObj_GetObject(item, index) for index in range(count)), matrix)
        elif kind in (pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_IMAGE) and math.isfinite(sum(matrix)):
            yield item, kind, matrix


def _moved(matrix: _Matrix, x: float, y: float) -> _Point:
    a, b, c, d, e, f = matrix
    return a * x + c * y + e, b * x + d * y + f


def _bounds(points: list[_Point]) -> Box:
    return around(Box(x, y, x, y) for x, y in points)


def _add_path(drawing: Drawing, fills: list[tuple[Box, _Colour]], path: Any, matrix: _Matrix, page_turn: int) -> None:
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, filled, stroked)
    for points, curved in _subpaths(path, matrix, page_turn):
        box = _bounds(points)
        if _add_if_thin(drawing, box):
            continue
        sides = [_bounds([start, end]) for start, end in pairwise(points)]
        straight = [side for side in sides if min(side.width, side.height) <= _SLANT]
        # A frame with round corners is still a frame.
        length = sum(side.width + side.height for side in straight)
        is_frame = length > 1.7 * (box.width + box.height) and all(_on_edge(side, box) for side in straight)
        if not is_frame and (curved or len(straight) < len(sides)):
            drawing.shapes.append(box)
        elif stroked.value or not is_frame:
            for side in _sides(box) if is_frame else straight:
                _add_if_thin(drawing, side)
        if is_frame and filled.value:
            fills.append((box, _fill_colour(path)))


def _subpaths(path: Any, matrix: _Matrix, page_turn: int) -> Iterator[tuple[list[_Point], bool]]:
    subpaths: list[list[_Point]] = [[]]
    curved, x, y = set(), ctypes.c_float(), ctypes.c_float()
    for index in range(min(pdfium.FPDFPath_CountSegments(path), _MAX_POINTS)):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        if kind == pdfium.FPDF_SEGMENT_MOVETO:
            subpaths.append([])
        elif kind == pdfium.FPDF_SEGMENT_BEZIERTO:
            curved.add(len(subpaths))
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        if math.isfinite(x.value + y.value):
            subpaths[-1].append(_point(page_turn, *_moved(matrix, x.value, y.value)))
        if pdfium.FPDFPathSegment_GetClose(segment):
            subpaths[-1] += subpaths[-1][:1]
    return ((points, number in curved) for number, points in enumerate(subpaths, 1) if len(points) > 1)


def _sides(box: Box) -> list[Box]:
    across = [Box(box.left, y, box.right, y) for y in (box.top, box.bottom)]
    return across + [Box(x, box.top, x, box.bottom) for x in (box.left, box.right)]


def _on_edge(side: Box, box: Box) -> bool:
    return min(side.x - box.left, box.right - side.x, side.y - box.top, box.bottom - side.y) < 1


def _add_if_thin(drawing: Drawing, box: Box) -> bool:
    """A dot counts both ways, as it may be a piece of a dotted rule."""
    is_flat, is_narrow = box.height <= _THICKEST_RULE, box.width <= _THICKEST_RULE
    if is_flat:
        drawing.horizontals.append(Ruling(box.y, box.left, box.right))
    if is_narrow:
        drawing.verticals.append(Ruling(box.x, box.top, box.bottom))
    return is_flat or is_narrow


def _fill_colour(path: Any) -> _Colour:
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    pdfium.FPDFPageObj_GetFillColor(path, red, green, blue, alpha)
    return (red.value, green.value, blue.value) if alpha.value else _WHITE


def _add_visible_edges(drawing: Drawing, fills: list[tuple[Box, _Colour]]) -> None:
    """Shading is often painted a line at a time, so an edge counts only where the colour changes."""
    bands: dict[int, list[tuple[Box, _Colour]]] = defaultdict(list)
    for fill in reversed(fills):
        for band in islice(range(int(fill[0].top // _BAND), int(fill[0].bottom // _BAND) + 1), 200):
            bands[band].append(fill)

    def colour_at(x: float, y: float) -> _Colour:
        for box, colour in bands.get(int(y // _BAND), ()):
            if box.left <= x <= box.right and box.top <= y <= box.bottom:
                return colour
        return _WHITE

    for box, colour in fills:
        if colour != _WHITE:
            drawing.fills.append(box)
        for side in _sides(box):
            dx, dy = (0, 0.4) if side.width else (0.4, 0)
            if colour_at(side.x - dx, side.y - dy) != colour_at(side.x + dx, side.y + dy):
                _add_if_thin(drawing, side)


def _check_streams(data: bytes, limits: Limits) -> None:
    """Measures them before PDFium, which has no limit, inflates them. Images are left out: it never decodes them."""
    room, position = limits.max_bytes, 0
    while start := _STREAM.search(data, position):
        header = data[max(position, start.start() - 2000) : start.start()].rpartition(b" obj")[2]
        end = data.find(b"endstream", start.end())
        position = end if end >= 0 else len(data)
        if _IMAGE.search(header):
            continue
        body = data[start.end() : position]
        with suppress(ValueError, zlib.error):
            if b"/ASCII85Decode" in header or b"/A85" in header:
                body = base64.a85decode(body.partition(b"~>")[0])
            for _ in range(header.count(b"/Fl") or 1):
                chunks = []
                for chunk in _inflated(body):
                    room -= len(chunk)
                    if room < 0:
                        raise LimitError(f"the document unpacks to more than {limits.max_bytes:,} bytes", "max_bytes")
                    chunks.append(chunk)
                body = b"".join(chunks)


def _inflated(data: bytes) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    for start in range(0, len(data), _CHUNK):
        pending = data[start : start + _CHUNK]
        while pending and not inflater.eof:
            yield inflater.decompress(pending, 16 * _CHUNK)
            pending = inflater.unconsumed_tail


def _leave_pdfium() -> None:
    """At exit its documents are freed, which crashes a daemon thread that is reading one. That stops after its page."""
    _IS_EXITING.set()
    with _ONE_AT_A_TIME:
        pass


def _check_running() -> None:
    if _IS_EXITING.is_set():
        raise StoppedError("the process is exiting")


# The last handler runs first. Documents are freed by that of `weakref`, which its first finalizer registers.
weakref.finalize(_IS_EXITING, _leave_pdfium).detach()
atexit.register(_leave_pdfium)


@contextmanager
def opened(data: bytes, limits: Limits) -> Iterator[Any]:
    _check_streams(data, limits)
    with _ONE_AT_A_TIME:
        _check_running()
        try:
            with closing(pypdfium2.PdfDocument(data)) as document:
                if len(document) > limits.max_pdf_pages:
                    what = f"the PDF has {len(document):,} pages, which is more than {limits.max_pdf_pages:,}"
                    raise LimitError(what, "max_pdf_pages")
                if document.get_formtype() == pdfium.FORMTYPE_ACRO_FORM:
                    document.init_forms()  # draws the values that were filled in without an appearance
                yield document
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
                raise InputError("the PDF is encrypted; save a copy without the password") from None
            raise InputError("the PDF is damaged or cut off") from None


def title_of(document: Any) -> str:
    try:
        return str(document.get_metadata_value("Title"))
    except UnicodeError:
        return ""


def read_page(document: Any, index: int) -> tuple[list[Word], Drawing, Box]:
    """Also the box of the page itself."""
    _check_running()
    links, tick_boxes = [], []
    if document.get_formtype() != pdfium.FORMTYPE_NONE:
        with closing(document[index]) as page:
            links = list(_links(document.raw, page.raw))
            tick_boxes = _flatten_fields(page.raw)
    with closing(document[index]) as page, closing(page.get_textpage()) as text:
        if text.count_chars() > _MAX_PAGE_CHARACTERS:
            raise InputError(f"page {index + 1} of the PDF has more than {_MAX_PAGE_CHARACTERS:,} characters")
        # The crop box within the media box. PDFium also gives the characters outside it.
        words, page_turn = _read_words(text.raw, page.get_bbox())
        shown = _box(page_turn, *page.get_bbox())
        words += filter(shown.holds, _marks(tick_boxes, words, page_turn))
        for area, url in links or _links(document.raw, page.raw):
            box = _box(page_turn, *area)
            for word in words:
                if box.holds(word):
                    word.link = url
        return words, _read_drawing(page.raw, page_turn), shown


def _flatten_fields(page: Any) -> list[tuple[_Rectangle, bool]]:
    """Makes what a form's fields show part of the page's text, from its next load on. That drops its links.

    Gives the check boxes and radio buttons instead, each with whether it is on.
    """
    tick_boxes, area = [], pdfium.FS_RECTF()
    for number in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, number)
        # A box to tick has states, and its mark is a digit or a letter in a symbol font.
        has_states = pdfium.FPDFAnnot_HasKey(annotation, b"AS")
        is_field = pdfium.FPDFAnnot_GetSubtype(annotation) == pdfium.FPDF_ANNOT_WIDGET
        is_shown = not pdfium.FPDFAnnot_GetFlags(annotation) & _UNSEEN
        if has_states and is_field and is_shown and pdfium.FPDFAnnot_GetRect(annotation, area):
            state = (pdfium.FPDF_WCHAR * 4)()  # a longer name leaves it empty, and is not "Off"
            pdfium.FPDFAnnot_GetStringValue(annotation, b"AS", state, ctypes.sizeof(state))
            tick_boxes.append(((area.left, area.bottom, area.right, area.top), "".join(map(chr, state)) != "Off\0"))
        if has_states or not is_field:
            pdfium.FPDFAnnot_SetFlags(annotation, pdfium.FPDF_ANNOT_FLAG_HIDDEN)
        pdfium.FPDFPage_CloseAnnot(annotation)
    pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
    return tick_boxes


def _marks(tick_boxes: list[tuple[_Rectangle, bool]], words: list[Word], page_turn: int) -> list[Word]:
    """Each takes the size and height of the nearest word on its line, so that it is read with its caption."""
    marks = []
    for area, is_on in tick_boxes:
        box, text = _box(page_turn, *area), "☒" if is_on else "☐"
        beside = (word for word in words if word.top <= box.y <= word.bottom)
        line = min(beside, key=lambda word: max(word.left - box.right, box.left - word.right), default=box)
        marks.append(Word(box.left, line.top, box.right, line.bottom, text, text, line.height))
    return marks


def _links(document: Any, page: Any) -> Iterator[tuple[_Rectangle, str]]:
    position, link, area = ctypes.c_int(0), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
    while pdfium.FPDFLink_Enumerate(page, position, link):
        action = pdfium.FPDFLink_GetAction(link)
        size = pdfium.FPDFAction_GetURIPath(document, action, None, 0) if action else 0
        if size and pdfium.FPDFLink_GetAnnotRect(link, area):
            url = ctypes.create_string_buffer(size)
            pdfium.FPDFAction_GetURIPath(document, action, url, size)
            yield (area.left, area.bottom, area.right, area.top), url.value.decode(errors="replace")
