"""Between the objects that rules give and the nodes of an outline."""

from typing import NamedTuple

from elog.dom.objects import Attribute, JsonValue, TextSpan, Value, WebObject
from elog.dom.paths import select
from elog.finding.outline import Outline
from elog.finding.spots import ValueLocation, object_at
from elog.regexes import compile_regex


class Way(NamedTuple):
    """How a value is taken from a node."""

    attribute: str | None = None
    cut: str | None = None

    def objects(self, page: Outline, node: int) -> list[WebObject]:
        if self.attribute and self.attribute not in page.attributes[node]:
            return []
        whole = object_at(page, ValueLocation(node, self.attribute))
        return (
            list(select(whole, compile_regex(self.cut)))
            if self.cut
            else [whole] * bool(page.text(node, self.attribute))
        )


def carrier(page: Outline, item: WebObject) -> ValueLocation | None:
    """The smallest node that holds an object; None for a value in JSON."""
    while isinstance(item, Value):
        if isinstance(item, JsonValue):
            return None
        item = item.source
    if isinstance(item, TextSpan):
        return ValueLocation(
            page.common_ancestor(page.number.get(leaf, 0) for leaf in (item.leaves[0], item.leaves[-1]))
        )
    node = page.number.get(item.node)
    return None if node is None else ValueLocation(node, item.key if isinstance(item, Attribute) else None)
