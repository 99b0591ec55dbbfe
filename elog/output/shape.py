"""A model as writers and schemas walk it, with each `refers_to` resolved."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from elog.errors import UsageError
from elog.model import Field, Model


@dataclass(slots=True, eq=False)
class ShapeNode:
    """A field in its place in the model."""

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
        return int(field.required), 1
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
