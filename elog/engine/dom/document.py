"""The narrow interface that both tree back ends implement."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar, Literal

from elog.engine.page import RawPage
from elog.engine.values.urls import resolve_url

Node = Any
"""A back end's own handle on an element, text or comment, or on the document node. Hashable, and equal by place."""

Query = Callable[..., Any]
"""Compiled XPath 1.0, called with a context node and variables."""

ResultKind = Literal["elements", "texts", "anything"]
XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"
_SCHEME = re.compile(r"[a-z][a-z\d+.-]*://", re.IGNORECASE)


class Document(ABC):
    """A parsed page. It is never changed, and holds no web object of its own, so it is freed as soon as dropped."""

    dialect: str
    """Documents of one dialect can share compiled queries."""
    text_type: ClassVar[Any]
    """The class of text nodes, which have their characters in `.data`."""
    any_context: ClassVar[bool]
    """Whether a text node or the document node can be a query's context or variable."""
    tbody_is_implied: ClassVar[bool]
    """Whether the parser adds the `tbody` that a table's source leaves out, as browsers do."""
    children: Callable[[Node], Iterator[Node]]
    """Child elements, texts and comments."""
    attribute: Callable[[Node, str], str | None]
    """The value of an element's attribute, by its key in `attributes`."""
    name: Callable[[Node], str]
    """An element's tag name as written, with its prefix."""
    raw_text: Callable[[Node], str]
    """All characters below an element or the document node, as in the source."""
    parent: Callable[[Node], Node | None]
    next_node: Callable[[Node], Node | None]
    previous_node: Callable[[Node], Node | None]
    html: Callable[[Node], str]
    line: Callable[[Node], int | None]
    """The source line of an element's start tag; None for one that the parser added."""

    def __init__(self, top: Node, root: Node, url: str | None, *, is_xml: bool = False) -> None:
        self.top = top
        """The document node, above `<html>`."""
        self.root = root
        self.url = url
        self.is_xml = is_xml
        self.order = 0
        """Its place among the documents of one extraction."""
        self.origin: Any = None
        """For what `parse` has read: the web object, in another document, that held its text."""
        self.page: RawPage | None = None
        """The input that it stands for, if that is known."""
        self.parsed_from: RawPage | None = None
        """The same, or the HTML that a PDF or the like was converted to."""
        self.encoding: str | None = None
        """That of its bytes, if they are more than ASCII."""
        self.is_lossy = False
        """Whether some of its bytes are not valid in that encoding."""
        self.layout_comment = ""
        """Where a browser or a PDF drew it, for `geometry.py` to read. It is no part of the tree."""
        self.templates: dict[Node, Node] = {}
        """The content of each `<template>`, taken out of the tree so that paths do not enter it."""
        self.texts: dict[Node, str] = {}
        """The visible text of elements that have been read: rules, checks and the output often read the same one."""
        self.cache: dict[object, Any] = {}

    @abstractmethod
    def is_element(self, node: Node) -> bool: ...

    @abstractmethod
    def attributes(self, element: Node) -> dict[str, str]: ...

    @abstractmethod
    def data(self, node: Node) -> str:
        """The characters of a text node or comment."""

    @abstractmethod
    def only_text(self, element: Node) -> str | None:
        """The text of an element that holds nothing else; None where a walk is needed."""

    def plain_text(self, element: Node) -> str | None:
        """The same, but it may also hold markup that neither hides nor separates words."""
        return self.only_text(element)

    def plain_texts(self, elements: list[Node]) -> list[str | None]:
        return list(map(self.plain_text, elements))

    def suspects_below(self, node: Node) -> Iterable[Node]:
        """At least all the elements below a node that their markup or the style sheet hides."""
        return self.elements_below(node)

    def hold_only_text(self, elements: list[Node]) -> bool:
        return None not in map(self.only_text, elements)

    @abstractmethod
    def sibling_elements(self, element: Node, *, backward: bool = False) -> Iterator[Node]:
        """The elements after this one, or before it, nearest first."""

    @abstractmethod
    def elements_below(self, element: Node, name: str = "*") -> Iterable[Node]: ...

    def elements_that_may_hide(self) -> Iterable[Node]:
        """In document order, at least all those that their own markup hides."""
        return self.elements_below(self.top)

    @abstractmethod
    def all_nodes(self) -> list[Node]:
        """Every node, in document order, from the document node on."""

    @abstractmethod
    def first_named(self, name: str, having: str) -> Node | None:
        """The first element of this name that has this attribute."""

    @classmethod
    @abstractmethod
    def compile(cls, xpath: str, namespaces: dict[str, str], result: ResultKind) -> Query:
        """Nodes come as a list of handles, attributes in it as (element, key); anything else comes as it is."""

    def attribute_key(self, element: Node, name: str) -> str | None:
        """The key of the attribute that a user would call `name`, if the element has it."""
        if (self.is_xml or name.islower()) and self.attribute(element, name) is not None:
            return name
        return next((key for key in self.attributes(element) if key.lower() == name.lower()), None)

    def prefixes(self) -> dict[str, str]:
        """The XML namespaces that the document declares; the default one is under the empty prefix."""
        return {}

    def child_elements(self, node: Node) -> Iterable[Node]:
        return filter(self.is_element, self.children(node))

    def ancestors(self, node: Node) -> Iterator[Node]:
        while (node := self.parent(node)) is not None:
            yield node

    @property
    def host(self) -> "Document":
        """The page that it is, or whose text it was parsed from."""
        return self if self.origin is None else self.origin.doc.host

    @cached_property
    def lang(self) -> str | None:
        for name in ("lang", "xml:lang"):
            key = self.attribute_key(self.root, name)
            if key:
                return self.attribute(self.root, key)
        return None if self.origin is None else self.origin.doc.lang

    def base_of(self, node: Node) -> str | None:
        """The URL that a link in this node is relative to. Only in XML does it vary, by `xml:base`."""
        base = self.base_url
        for element in reversed([node, *self.ancestors(node)]) if self.is_xml else ():
            stated = self.attribute(element, f"{{{XML_NAMESPACE}}}base") if self.is_element(element) else None
            resolved = resolve_url(stated, base) if stated else None
            base = resolved if is_absolute(resolved) else base
        return base

    @cached_property
    def base_url(self) -> str | None:
        if self.origin is not None:
            return self.origin.doc.base_of(self.origin.node)  # type: ignore[no-any-return]
        own = self.url if is_absolute(self.url) else None
        base = None if self.is_xml else self.first_named("base", "href")
        stated = None if base is None else resolve_url(self.attribute(base, "href") or "", own)
        return stated if is_absolute(stated) else own


def is_absolute(url: str | None) -> bool:
    return url is not None and _SCHEME.match(url) is not None
