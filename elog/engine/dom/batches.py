"""Many elements or attributes at once. Their work is done by loops in C, with no web object for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Element, WebObject
from elog.engine.dom.text import clean_all


@dataclass(slots=True)
class Batch:
    """Elements of one document, or one attribute that they all have."""

    nodes: list[Node]
    doc: Document
    attribute: str | None = None

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator[WebObject]:
        if self.attribute is None:
            return map(tuple.__new__, repeat(Element), zip(self.nodes, repeat(self.doc)))
        return map(tuple.__new__, repeat(Attribute), zip(self.nodes, repeat(self.doc), repeat(self.attribute)))

    def attribute_values(self) -> list[str]:
        return list(map(self.doc.attribute, self.nodes, repeat(self.attribute)))  # type: ignore[arg-type]

    def texts(self) -> list[str]:
        if self.attribute is not None:
            return clean_all(self.attribute_values())
        plain: list[Any] = self.doc.plain_texts(self.nodes)
        if None not in plain:
            return clean_all(plain)
        return [item.text for item in self]


Instances = Batch | Sequence[Any]
