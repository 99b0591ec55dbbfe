"""The nearest instance of a pattern before or after an object: how records without a container are grouped."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from elog.builtins.registry import predicate
from elog.dom.objects import WebObject


def _start(item: WebObject) -> tuple[int, int]:
    return item.doc.order, item.extent()[0]


class Lineup:
    """Web objects in document order."""

    def __init__(self, values: Sequence[object]) -> None:
        self.items = sorted((value for value in values if isinstance(value, WebObject)), key=lambda v: v.sort_key())
        self.starts = list(map(_start, self.items))

    def __str__(self) -> str:
        return f"{len(self.items)} in order"


@predicate("preceding(+Among:any, +X:object, -Y:object)", single=True)
def preceding(among: object, item: WebObject) -> Sequence[WebObject]:
    """Y is the last of `ordered{…}` that starts no later than X, in X's document."""
    if not isinstance(among, Lineup):
        return ()
    place = bisect_right(among.starts, _start(item))
    return [found for found in among.items[max(0, place - 1) : place] if found.doc is item.doc]


@predicate("following(+Among:any, +X:object, -Y:object)", single=True)
def following(among: object, item: WebObject) -> Sequence[WebObject]:
    """Y is the first of `ordered{…}` that starts no earlier than X, in X's document."""
    if not isinstance(among, Lineup):
        return ()
    place = bisect_left(among.starts, _start(item))
    return [found for found in among.items[place : place + 1] if found.doc is item.doc]
