"""Predicates about how a page looks. They need the layout that a browser or a PDF gave."""

from decimal import Decimal
from functools import partial

from elog.engine.builtins.registry import predicate
from elog.engine.dom.geometry import PROPERTIES, geometry_of
from elog.engine.dom.neighbours import Side, neighbour
from elog.engine.dom.objects import WebObject, text_of
from elog.errors import ExtractionError

SIDES: dict[Side, str] = {"rightof": "right of", "leftof": "left of", "above": "above", "beneath": "beneath"}


def pixels(number: float) -> int | Decimal:
    rounded = round(number, 2)
    return int(rounded) if rounded == int(rounded) else Decimal(str(rounded))


@predicate("box(+X:object, -Left, -Top, -Width, -Height)", single=True, needs_layout=True)
def box(item: WebObject) -> list[tuple[int | Decimal, ...]]:
    """X is drawn there, in CSS pixels from the page's top left corner."""
    rect = geometry_of(item.doc).box(item)
    if rect is None:
        return []
    return [tuple(map(pixels, (rect.left, rect.top, rect.right - rect.left, rect.bottom - rect.top)))]


def _beside(side: Side, item: WebObject) -> list[WebObject]:
    nearest = neighbour(item, side)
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
    values = geometry_of(item.doc).style(item)
    return [values[PROPERTIES.index(name)]] if values else []
