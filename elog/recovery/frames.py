"""The parents that a field's values are shared out among: the page, or the records of a list."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from statistics import median

from elog.dom.objects import WebObject
from elog.finding.outline import TOP, Outline
from elog.finding.siblings import item_of
from elog.ocer.learned import Link


class Frame:
    def __init__(self, page: Outline, leads: Sequence[int] = (TOP,)) -> None:
        """`leads` holds, in order, a node that each record surely has."""
        self.page, self.leads = page, leads
        self.is_page = list(leads) == [TOP]
        self.items = [TOP] if self.is_page else [item_of(page, lead, leads) for lead in leads]
        """The largest element of each record."""
        # The last of a grid's row or of a section, being alone there, would take in all that is around it.
        heights = [page.depth[lead] - page.depth[item] for lead, item in zip(leads, self.items, strict=True)]
        usual = int(median(heights)) if len(leads) > 1 else min(heights[0], 5)
        for index, lead in enumerate(leads):
            if heights[index] > usual + (len(leads) > 1):
                self.items[index] = [lead, *page.ancestors(lead)][usual]
        steps = [b - a for a, b in zip(self.items, self.items[1:], strict=False)]
        self._reach = 2 * int(median(steps)) if steps else len(page)

    def objects(self) -> list[WebObject]:
        return [self.page.object(item) for item in self.items]

    def owner(self, node: int, link: Link) -> int | None:
        """The index of the record that a node belongs to."""
        if self.is_page:
            return 0
        page, items = self.page, self.items
        index = bisect_right(items, node) - 1
        if index >= 0 and page.holds(items[index], node):
            return index
        if link == "before":
            index = bisect_left(items, node)
            return index if index < len(items) and items[index] - node <= self._reach else None
        return index if index >= 0 and node - items[index] <= self._reach and node >= page.end[items[index]] else None

    def shared_out(self, placed: Iterable[tuple[int, WebObject]], link: Link) -> list[list[tuple[int, WebObject]]]:
        placed = list(placed)
        if link == "page":
            return [placed for _ in self.items]
        if link == "shared":
            nodes = [node for node, _ in placed]
            return [placed[max(0, (past := bisect_right(nodes, item)) - 1) : past] for item in self.items]
        shares: list[list[tuple[int, WebObject]]] = [[] for _ in self.items]
        for node, item in placed:
            if (index := self.owner(node, link)) is not None:
                shares[index].append((node, item))
        return shares
