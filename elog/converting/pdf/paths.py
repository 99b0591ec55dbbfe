"""What a page draws: the rules that can be seen, and the shapes of charts."""

import ctypes
import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import pypdfium2.raw as pdfium

from elog.converting.pdf.geometry import Box, Drawing, Ruling, around, joined_rules
from elog.converting.pdf.glyphs import Upright

_Point = tuple[float, float]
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


def read_drawing(page: Any, view: Upright) -> Drawing:
    drawing, fills = Drawing(), list[tuple[Box, _Colour]]()
    objects = (pdfium.FPDFPage_GetObject(page, index) for index in range(pdfium.FPDFPage_CountObjects(page)))
    for item, kind, matrix in islice(_flattened(objects, (1, 0, 0, 1, 0, 0)), _MAX_OBJECTS):
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            box = _bounds([view.point(*_moved(matrix, x, y)) for x in (0, 1) for y in (0, 1)])
            if not _add_if_thin(drawing, box):
                drawing.pictures.append(box)
        else:
            _add_path(drawing, fills, item, matrix, view)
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


def _add_path(drawing: Drawing, fills: list[tuple[Box, _Colour]], path: Any, matrix: _Matrix, view: Upright) -> None:
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, filled, stroked)
    for points, curved in _subpaths(path, matrix, view):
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


def _subpaths(path: Any, matrix: _Matrix, view: Upright) -> Iterator[tuple[list[_Point], bool]]:
    points: list[_Point] = []
    curved, x, y = False, ctypes.c_float(), ctypes.c_float()
    for index in range(min(pdfium.FPDFPath_CountSegments(path), _MAX_POINTS)):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        if kind == pdfium.FPDF_SEGMENT_MOVETO:
            if len(points) > 1:
                yield points, curved
            points, curved = [], False
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        if math.isfinite(x.value + y.value):
            points.append(view.point(*_moved(matrix, x.value, y.value)))
        curved |= kind == pdfium.FPDF_SEGMENT_BEZIERTO
        if points and pdfium.FPDFPathSegment_GetClose(segment):
            points.append(points[0])
    if len(points) > 1:
        yield points, curved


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
        near = bands.get(int(y // _BAND), ())
        return next(
            (colour for box, colour in near if box.left <= x <= box.right and box.top <= y <= box.bottom), _WHITE
        )

    for box, colour in fills:
        if colour != _WHITE:
            drawing.fills.append(box)
        for side in _sides(box):
            dx, dy = (0, 0.4) if side.width else (0.4, 0)
            if colour_at(side.x - dx, side.y - dy) != colour_at(side.x + dx, side.y + dy):
                _add_if_thin(drawing, side)
