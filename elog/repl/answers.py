"""Rows of values, and how to name a value in one line."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from elog.compiler.emit import Fact
from elog.compiler.ir import ROOT
from elog.dom.document import Document, Node
from elog.dom.objects import Attribute, Element, SiblingRun, WebObject, sort_key, text_of
from elog.extraction import Extraction

_CLASSES_SHOWN = 2


@dataclass(frozen=True)
class QueryAnswer:
    columns: tuple[str, ...]
    rows: list[Fact]
    """In document order."""
    extraction: Extraction
    relation: str | None = None
    """The relation in `extraction` that the rows are facts of."""
    parents: Mapping[object, str] | None = None
    """Short names, such as `book 3`, for the values of the first column. If there are none, it is left out."""

    @classmethod
    def of(cls, extraction: Extraction, relation: str, columns: Iterable[str]) -> "QueryAnswer":
        facts = extraction.database.facts(relation)
        return cls(tuple(columns), sorted(facts, key=lambda fact: tuple(map(sort_key, fact))), extraction, relation)

    @property
    def headings(self) -> tuple[str, ...]:
        return self.columns[self.parents == {} :]

    def described(self, row: Fact) -> list[tuple[str, str]]:
        if self.parents is None or (self.parents and row[0] not in self.parents):
            return [describe(value) for value in row]
        return [*([(self.parents[row[0]], "")] if self.parents else []), *map(describe, row[1:])]

    def under(self, parent: str) -> "QueryAnswer":
        """The same, with its first column seen as instances of a pattern."""
        instances = sorted({fact[-1] for fact in self.extraction.database.facts(parent)}, key=sort_key)
        if parent == ROOT and len(instances) == 1 and all(row[0] == instances[0] for row in self.rows):
            return replace(self, parents={})
        return replace(self, parents={item: f"{parent} {n}" for n, item in enumerate(instances, 1)} or None)

    @property
    def coverage(self) -> str:
        """Under how many parents there are rows: the quickest sign of a rule that misses some."""
        if not self.parents:
            return ""
        name = next(iter(self.parents.values())).partition(" ")[0]
        return f" in {len(self.parents.keys() & {row[0] for row in self.rows})} of {len(self.parents)} `{name}`"


def describe(value: object) -> tuple[str, str]:
    """What kind of thing a value is, and its text. A plain string is in quotes, which tells it from a number."""
    if not isinstance(value, WebObject):
        return "", f'"{_one_line(value)}"' if isinstance(value, str) else text_of(value)
    doc, node = value.doc, value.node
    if isinstance(value, Element):
        if node is doc.top:
            return "<document>", doc.url or ""
        kind = f"<{selector_of(doc, node)}>"
    elif isinstance(value, SiblingRun):
        kind = f"<{doc.name(node)}>…" + (f"<{doc.name(value.last)}>" if doc.is_element(value.last) else "")
    else:
        kind = f"@{value.key}" if isinstance(value, Attribute) else ""
    return _one_line(kind), _one_line(value.text)


def selector_of(doc: Document, element: Node) -> str:
    identifier, classes = doc.attribute(element, "id"), (doc.attribute(element, "class") or "").split()
    return doc.name(element) + (f"#{identifier}" if identifier else "".join(f".{c}" for c in classes[:_CLASSES_SHOWN]))


def _one_line(text: str) -> str:
    return re.sub(r"[\n\r\t]", lambda match: repr(match[0])[1:-1], text)
