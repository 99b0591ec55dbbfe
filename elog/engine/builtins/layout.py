"""Predicates about how a page looks. They need the layout that a browser or a PDF gave."""

from decimal import Decimal
from functools import partial

from elog.engine.builtins.registry import predicate
from elog.engine.context import current_context, remember
from elog.engine.dom.geometry import PROPERTIES, Rect, geometry_of, has_layout
from elog.engine.dom.neighbours import Side, neighbour
from elog.engine.dom.objects import TextNode, TextSpan, WebObject, text_of
from elog.errors import ExtractionError

SIDES: dict[Side, str] = {"rightof": "right of", "leftof": "left of", "above": "above", "beneath": "beneath"}


def pixels(number: float) -> int | Decimal:
    rounded = round(number, 2)
    return int(rounded) if rounded == int(rounded) else Decimal(str(rounded))


def is_unmeasured(item: WebObject) -> bool:
    """Whether it is on a linked page without a layout. That spoils what depends on the page, and not the whole run."""
    if not item.doc.order or item.doc.origin is not None or has_layout(item.doc):
        return False
    current_context().without_layout.add(item.doc)
    return True


def _rect_of(item: WebObject) -> Rect | None:
    """On a web page, all parts of a text node stand where it does. A long one is measured once for them all."""
    geometry = geometry_of(item.doc)
    if type(item) is TextSpan and len(item.leaves) == 1 and not geometry.has_words:
        return remember(geometry.box, TextNode(item.node, item.doc))
    return geometry.box(item)


@predicate("box(+X:object, -Left, -Top, -Width, -Height)", single=True, needs_layout=True)
def box(item: WebObject) -> list[tuple[int | Decimal, ...]]:
    """X is drawn there, in CSS pixels from the page's top left corner."""
    rect = None if is_unmeasured(item) else _rect_of(item)
    if rect is None:
        return []
    return [tuple(map(pixels, (rect.left, rect.top, rect.right - rect.left, rect.bottom - rect.top)))]


def _beside(side: Side, item: WebObject) -> list[WebObject]:
    nearest = None if is_unmeasured(item) else neighbour(item, side)
    return [nearest.found] if nearest else []


for _side in SIDES:
    _doc = "Y is the nearest element with text of its own on that side of X, and in line with it."
    predicate(f"{_side}(+X:object, -Y:object)", _doc, single=True, needs_layout=True)(partial(_beside, _side))


def as_property(value: object) -> str:
    name = text_of(value)
    if name not in PROPERTIES:
        raise ExtractionError(f"`style` does not know `{name[:60]}`; there are: {', '.join(PROPERTIES)}")
    return name


@predicate("style(+X:object, +Name:property, -Value)", single=True, needs_layout=True)
def style(item: WebObject, name: str) -> list[str]:
    """Value is X's computed `font-size`, `font-weight`, `color` or `text-decoration-line`."""
    values = None if is_unmeasured(item) else geometry_of(item.doc).style(item)
    return [values[PROPERTIES.index(name)]] if values else []
