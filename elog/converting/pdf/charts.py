"""Charts have grid lines and aligned numbers too. They are known by what else is drawn there."""

from collections.abc import Sequence

from elog.converting.pdf.geometry import Box, Drawing, Word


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
