"""What the layout says for a predicate about how a page looks, and against it."""

from collections.abc import Iterator, Sequence

from elog.engine.builtins.layout import SIDES, box, pixels, style
from elog.engine.compiler.ir import Goal, Invoke, needs_layout
from elog.engine.dom.geometry import geometry_of, has_layout
from elog.engine.dom.neighbours import neighbour
from elog.engine.dom.objects import Attribute, Element, Value, WebObject, text_of
from elog.wrappers.explain.explanation import MAX_SAMPLES, Line, LiteralFailure, describe, listed, quoted
from elog.wrappers.explain.queries import Row, value_of, values_of


def is_layout_goal(goal: Goal) -> bool:
    return isinstance(goal, Invoke) and needs_layout(goal)


def _place(item: WebObject) -> str:
    left, top, width, height = box(item)[0]
    return f"{width} by {height} px at ({left}, {top})"


def layout_evidence(goal: Invoke, row: Row) -> Iterator[Line]:
    item = value_of(goal.args[0], row)
    for side, words in SIDES.items():
        nearest = neighbour(item, side) if side == goal.predicate.name and isinstance(item, WebObject) else None
        if nearest and isinstance(item, WebObject) and box(item):
            yield Line("note", f"the nearest text in line, {pixels(nearest.gap)} px {words} {quoted(item.text)}")
            yield Line("note", f"it is {_place(nearest.found)}, and {quoted(item.text)} is {_place(item)}")


def examine_layout(goal: Invoke, rows: Sequence[Row]) -> LiteralFailure:
    name, given = goal.predicate.name, values_of(goal.args[0], rows)[:MAX_SAMPLES]
    shown = listed(map(describe, given), 2)
    items = [item for item in given if isinstance(item, WebObject) and not isinstance(item, Attribute | Value)]
    if not items:
        return LiteralFailure(f"needs an element or a text of the page, and gets {shown}")
    items = [item for item in items if has_layout(item.doc)]
    if not items:
        return LiteralFailure(f"gets {shown}, on a page that has no layout")
    drawn = [item for item in items if geometry_of(item.doc).style(item) and (name == "style" or box(item))]
    if not drawn:
        is_spread = any(geometry_of(item.doc).fragments_of(item) for item in items)
        return LiteralFailure(f"gets {shown}, which is {'on several pages' if is_spread else 'not drawn'}")
    if name == "style":
        wanted = text_of(value_of(goal.args[1], rows[0]))
        found = dict.fromkeys(value for item in drawn for value in style(item, wanted))
        return LiteralFailure(f"finds that the {wanted} of {shown} is {listed(map(quoted, found), 4)}")
    if name == "box":
        return LiteralFailure(f"finds that {describe(drawn[0])} is {_place(drawn[0])}")
    return _examine_side(name, drawn)


def _examine_side(name: str, items: list[WebObject]) -> LiteralFailure:
    side = next(side for side in SIDES if side == name)
    for item in items:
        nearest = neighbour(item, side)
        if nearest:
            return LiteralFailure(
                f"finds that the nearest text {SIDES[side]} {describe(item)} is {describe(nearest.found)}"
            )
    first = items[0]
    failure = LiteralFailure(f"finds no text in line {SIDES[side]} {listed(map(describe, items), 2)}")
    failure.remarks.append(f"{describe(first)} is {_place(first)}")
    others = {other: nearest for other in SIDES if (nearest := neighbour(first, other))}
    for other in sorted(others, key=lambda other: others[other].gap)[:2]:
        failure.fixes.append(f"did you mean `{other}`? (it gives {quoted(others[other].found.text)})")
    geometry = geometry_of(first.doc)
    if type(first) is Element and len(geometry.fragments_of(first)) > 1:
        failure.remarks.append("it holds several texts, which are not beside it; select the label alone, as with re(…)")
    return failure
