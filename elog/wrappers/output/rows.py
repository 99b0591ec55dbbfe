"""A model as the writers and schemas walk it, and nested records as flat rows for pandas, CSV and XLSX."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from elog.engine.model import Field, Model
from elog.errors import UsageError


@dataclass(slots=True, eq=False)
class ShapeNode:
    """A field in its place in the model, with its `refers_to` resolved."""

    field: Field
    path: tuple[str, ...]
    kind: Literal["value", "record", "reference"]
    type: str | None
    """A value's type. One that a user registered is `custom`, whatever its name."""
    children: Sequence["ShapeNode"] = ()
    target: "ShapeNode | None" = None
    """The enclosing record that a reference stands for."""
    references: int = 0
    """How many fields refer to this record."""

    @property
    def key(self) -> str:
        return self.field.key


def resolve(model: Model) -> list[ShapeNode]:
    def build(field: Field, enclosing: tuple[ShapeNode, ...]) -> ShapeNode:
        path = (*(node.key for node in enclosing), field.key)
        if field.refers_to is not None:
            target = next((node for node in reversed(enclosing) if node.field.pattern == field.refers_to), None)
            if target is None:
                raise UsageError(f"the field {field.key!r} refers to {field.refers_to!r}, which does not enclose it")
            target.references += 1
            return ShapeNode(field, path, "reference", None, target=target)
        if field.type is not None and not field.fields:
            return ShapeNode(field, path, "value", "custom" if field.type in model.custom_types else field.type)
        record = ShapeNode(field, path, "record", None)
        record.children = [build(child, (*enclosing, record)) for child in field.fields]
        return record

    return [build(field, ()) for field in model.fields]


def walk(nodes: Iterable[ShapeNode]) -> Iterator[ShapeNode]:
    """Every node once, in the model's order."""
    for node in nodes:
        yield node
        yield from walk(node.children)


def count_range(field: Field) -> tuple[int, int | None]:
    """How many instances a successful record has. None is any number."""
    if not field.repeats:
        return int(field.required or field.default is not None), 1
    return max(int(field.required), field.constraints.min_count or 0), field.constraints.max_count


def distinct_names(wishes: Sequence[tuple[str, bool]], separator: str) -> list[str]:
    """Numbers the names that clash. Those marked True, keys that are used as they stand, are served first."""
    names = [""] * len(wishes)
    wished = {name for name, _ in wishes}
    taken = set()
    for index in sorted(range(len(wishes)), key=lambda index: not wishes[index][1]):
        name = wish = wishes[index][0]
        number = 1
        while name in taken or (number > 1 and name in wished):
            number += 1
            name = f"{wish}{separator}{number}"
        taken.add(name)
        names[index] = name
    return names


Row = dict[str, object]
# For each recursive record that encloses a place: the row outside its thread, and the id of its innermost instance.
_Threads = Mapping[ShapeNode, tuple[Row, int]]


def columns(model: Model) -> list[str]:
    return list(layout(model).types)


def flat_rows(model: Model, data: Mapping[str, Any]) -> list[Row]:
    """At least one row, each with every column."""
    return list(layout(model).rows(data))


@lru_cache(maxsize=64)
def layout(model: Model) -> "RowLayout":
    return RowLayout(model)


@dataclass(frozen=True, slots=True)
class _Instance:
    """A record that makes rows of its own."""

    node: ShapeNode
    data: Mapping[str, Any]
    outer_row: Row
    threads: _Threads


class RowLayout:
    """A model's columns, and how its data fills them."""

    def __init__(self, model: Model) -> None:
        self._top = resolve(model)
        nodes = list(walk(self._top))
        lists = [node for node in nodes if node.field.repeats or node.kind == "reference"]
        only_list = lists[0] if len(lists) == 1 else None
        self._spread = only_list if only_list in self._top and only_list and only_list.kind == "value" else None
        self._names = _name_columns(nodes)
        self.types = {name: None if role else node.type for (node, role), name in self._names.items()}
        """Each column, in order, with its field's type."""
        self.lists = {name for (n, _), name in self._names.items() if n in lists and n.type and n is not self._spread}
        """The columns whose cells hold lists."""

    def rows(self, data: Mapping[str, Any], ids: Counter[ShapeNode] | None = None) -> Iterator[Row]:
        """With `ids`, the numbers of a thread's rows go on from those of earlier calls."""
        row: Row = dict.fromkeys(self.types)
        branches = self._fill(row, self._top, data)
        if self._spread:
            for value in data.get(self._spread.key) or [None]:
                yield row | self._cells(self._spread, value)
            return
        if not branches:
            yield row
        ids = Counter() if ids is None else ids
        # A stack, as a thread may be deeper than Python's own.
        pending = [_Instance(node, item, row, {}) for node, item in reversed(branches)]
        while pending:
            instance = pending.pop()
            record = instance.node.target or instance.node
            row, threads = self._start_row(instance, ids)
            branches = self._fill(row, record.children, instance.data)
            # A reply takes over its parent's columns, so it cannot stand in for the parent's row.
            if all(node.target for node, _ in branches):
                yield row
            branches.sort(key=lambda branch: branch[0].target is not None)
            pending += [_Instance(node, item, row, threads) for node, item in reversed(branches)]

    def _start_row(self, instance: _Instance, ids: Counter[ShapeNode]) -> tuple[Row, _Threads]:
        node = instance.node
        record = node.target or node
        if not record.references:
            return instance.outer_row.copy(), instance.threads
        outer_row, parent_id = instance.threads[record] if node.target else (instance.outer_row, None)
        ids[record] += 1
        row = outer_row | {self._names[record, "_id"]: ids[record], self._names[record, "_parent_id"]: parent_id}
        if node.target and record.references > 1:
            row[self._names[record, "_parent_field"]] = ".".join(node.path[len(record.path) :])
        return row, {**instance.threads, record: (outer_row, ids[record])}

    def _fill(
        self, row: Row, nodes: Sequence[ShapeNode], data: Mapping[str, Any]
    ) -> list[tuple[ShapeNode, Mapping[str, Any]]]:
        """Puts a record's values in the row, and returns the records within it that make rows of their own."""
        branches: list[tuple[ShapeNode, Mapping[str, Any]]] = []
        for node in nodes:
            value = data.get(node.key)
            if value is None or node is self._spread:
                continue
            if node.kind == "value":
                row.update(self._cells(node, value))
            elif node.field.repeats:
                branches += [(node, item or {}) for item in value]
            elif node.target or node.references:
                branches.append((node, value))
            else:
                branches += self._fill(row, node.children, value)
        return branches

    def _cells(self, node: ShapeNode, value: Any) -> Row:
        name = self._names[node, ""]
        if node.type != "price":
            return {name: value}
        return {name: _part(value, "amount"), self._names[node, "currency"]: _part(value, "currency")}


def _part(price: Any, key: str) -> object:
    if isinstance(price, list):
        return [_part(item, key) for item in price]
    return None if price is None else price.get(key)


def _name_columns(nodes: list[ShapeNode]) -> dict[tuple[ShapeNode, str], str]:
    """Names by node and role. A field's own column has the role ""."""
    uses = Counter(node.key for node in nodes)
    several_threads = sum(1 for node in nodes if node.references) > 1
    wishes: dict[tuple[ShapeNode, str], tuple[str, bool]] = {}
    for node in nodes:
        name = node.key if uses[node.key] == 1 else ".".join(node.path)
        if node.kind == "value":
            wishes[node, ""] = name, name == node.key
            if node.type == "price":
                wishes[node, "currency"] = f"{name}.currency", False
        elif node.references:
            for role in ("_id", "_parent_id", *(["_parent_field"] if node.references > 1 else [])):
                wishes[node, role] = f"{name}.{role}" if several_threads else role, False
    return dict(zip(wishes, distinct_names(list(wishes.values()), "."), strict=True))
