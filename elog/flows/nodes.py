"""What a flow holds on to: elements of a frozen page, extracted records, and downloads."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path as FilePath
from typing import TYPE_CHECKING, Any

from elog.engine.dom import parser
from elog.engine.dom.document import Document
from elog.engine.dom.document import Node as TreeNode
from elog.engine.dom.objects import Element, Value, WebObject
from elog.engine.dom.paths import Path
from elog.engine.page import RawPage
from elog.flows.targets import FlowError, NotFound, as_path, spelled
from elog.io.inputs.files import write_whole
from elog.wrappers.result import Result

if TYPE_CHECKING:
    from playwright.async_api import Frame

    from elog.io.browser.window import Frozen


@dataclass(eq=False)
class Snapshot:
    """A frame's tree at one moment. An element's id is its place in document order, here and in the browser."""

    frame: "Frame"
    live: "Frozen"
    doc: Document

    @cached_property
    def ids(self) -> dict[TreeNode, int]:
        return {node: number for number, node in enumerate(elements_of(self.doc))}


def elements_of(doc: Document) -> list[TreeNode]:
    return list(filter(doc.is_element, doc.all_nodes()))


def frozen_page(markup: str, url: str | None) -> RawPage:
    return RawPage(markup, url, parser.FROZEN_CONTENT_TYPE)


class Node:
    """An element, an attribute or a text, as it was when it was found. Actions on it go to its live element."""

    def __init__(self, found: WebObject, snapshot: Snapshot) -> None:
        self.found, self.snapshot = found, snapshot

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return repr(self.found)

    @property
    def text(self) -> str:
        return self.found.text

    def attribute(self, name: str) -> str | None:
        """Return an attribute of the element that this is, or is in; None if it has no such."""
        return self.element.get(name)

    def find_all(self, path: str | Path) -> list["Node"]:
        """Return all matches of an XPath string or a `css(…)`, from here."""
        return [Node(found, self.snapshot) for found in as_path(path).select(self.found)]

    def find(self, path: str | Path) -> "Node":
        """Return the one match from here. Raises NotFound."""
        found = self.find_all(path)
        if len(found) != 1:
            raise NotFound(f"{spelled(as_path(path))} has {len(found)} matches in {self!r}, not one")
        return found[0]

    @property
    def element(self) -> Element:
        anchor, doc = self.found, self.found.doc
        while isinstance(anchor, Value):
            anchor = anchor.source
        return Element(next(filter(doc.is_element, (anchor.node, *doc.ancestors(anchor.node))), doc.root), doc)


class Record(dict[str, Any]):
    """Extracted data, which knows the nodes that it came from."""

    def __init__(self, values: Mapping[str, Any], origin: "Provenance", path: str) -> None:
        super().__init__(values)
        self._origin, self._path = origin, path

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def node(self, key: str | None = None) -> Node:
        """Return the node of the record, or of a field, as in `link` or `tag[0]`. Raises NotFound."""
        return self._origin.node(".".join(filter(None, (self._path, key))))


@dataclass
class Provenance:
    """Where the values of one extraction were found, by their paths in its data."""

    _result: Result
    _snapshot: Snapshot | None

    @cached_property
    def _traced(self) -> Snapshot | None:
        """The wrapper has parsed the same markup into a tree of its own."""
        return self._snapshot and replace(self._snapshot, doc=self._result.trace().document)

    def record(self, value: Any, path: str = "") -> Any:
        if isinstance(value, list):
            return [self.record(item, f"{path}[{index}]") for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        inner = {key: self.record(item, f"{path}.{key}".removeprefix(".")) for key, item in value.items()}
        return Record(inner, self, path)

    def node(self, path: str) -> Node:
        found = self._result.trace().records.instances.get(path)
        if not isinstance(found, WebObject):
            raise NotFound(f"the extracted data has no node at `{path}`")
        if self._traced is None or found.doc is not self._traced.doc:
            raise FlowError(f"`{path}` was not extracted from the page that the browser shows")
        return Node(found, self._traced)


def found_again(element: Element, doc: Document) -> Element | None:
    """In a page that was drawn anew: by the nearest element around it whose markup was, and is, one of a kind."""
    old, steps, node = element.doc, list[int](), element.node
    for parent in old.ancestors(node):
        if _copies(old, old, node) == [node]:
            copies = _copies(doc, old, node)
            if len(copies) != 1:
                return None
            node = copies[0]
            for step in reversed(steps):
                node = list(doc.child_elements(node))[step]
            return Element(node, doc)
        steps.append(list(old.child_elements(parent)).index(node))
        node = parent
    return None


def _copies(doc: Document, owner: Document, node: TreeNode) -> list[TreeNode]:
    tag, markup = owner.name(node), owner.html(node)
    return [other for other in elements_of(doc) if doc.name(other) == tag and doc.html(other) == markup]


@dataclass(frozen=True, slots=True)
class Download:
    """A file from `Page.download`."""

    name: str
    """As the site gives it, without any folder."""
    url: str
    content: bytes = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> FilePath:
        """Write it to this file, or under its own name into this folder."""
        file = FilePath(path, self.name) if os.path.isdir(path) else FilePath(path)
        write_whole(file, self.content)
        return file
