"""Which objects lie within which."""

from itertools import chain
from typing import Any

from elog.dom.objects import Element, Value, WebObject


def encloses(outer: object, inner: object) -> bool:
    if not isinstance(outer, WebObject) or not isinstance(inner, WebObject) or outer.doc is not inner.doc:
        return False
    if isinstance(outer, Value):
        # Values have no extent of their own: one JSON value holds another when its trail leads there.
        while isinstance(inner, Value) and inner.source != outer.source:
            inner = inner.source
        return isinstance(inner, Value) and inner.trail[: len(outer.trail)] == outer.trail
    (start, end), (inner_start, inner_end) = outer.extent(), inner.extent()
    return start <= inner_start and inner_end <= end


def nearest_enclosing(items: list[Any], parents: set[Any], *, strictly: bool) -> dict[Any, Any]:
    """For each item that has one, the smallest of `parents` that it lies in."""
    found: dict[Any, Any] = {}
    items = [item for item in items if isinstance(item, WebObject)]
    if all(type(parent) is Element for parent in parents):
        by_node = {parent.node: parent for parent in parents}
        for item in items:
            above = (by_node.get(node) for node in chain(item.elements_above(), [item.doc.top]))
            nearest = next((parent for parent in above if parent and parent != item), None)
            if owner := item if not strictly and item in parents else nearest:
                found[item] = owner
        return found
    # Runs and spans are no nodes of the tree, so this sweeps over positions, with the open parents on a stack.
    events = [(parent, False) for parent in parents if isinstance(parent, WebObject)] + [(item, True) for item in items]
    stack: list[Any] = []
    for item, is_item in sorted(events, key=_sweep_order):
        while stack and (stack[-1].doc is not item.doc or stack[-1].extent()[1] <= item.extent()[0]):
            stack.pop()
        if not is_item:
            stack.append(item)
        elif (parent := next((p for p in reversed(stack) if _holds(p, item, strictly)), None)) is not None:
            found[item] = parent
    return found


def _holds(parent: Any, item: Any, strictly: bool) -> bool:
    return not strictly if parent == item else encloses(parent, item)


def _sweep_order(event: tuple[Any, bool]) -> tuple[Any, ...]:
    item, is_item = event
    return *item.sort_key()[:3], is_item, item.sort_key()
