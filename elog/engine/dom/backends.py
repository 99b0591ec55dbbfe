"""The two kinds of Document.

turbohtml, the default for HTML, builds the tree that a browser builds. lxml is for XML, for trees that callers pass in,
and for HTML on request.
"""

import copy
import html
import threading
from collections.abc import Iterable, Iterator
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

import turbohtml
from lxml import etree
from turbohtml import Element, Text, XPath

from elog.engine.dom.document import XML_NAMESPACE, Document, Node, Query, ResultKind
from elog.engine.dom.styles import sheet_of
from elog.engine.dom.text import UNSEEN, loses_text_to_sheet

FLATTENS_AT = 512
"""Like a browser, turbohtml stops nesting at this depth and makes deeper elements siblings."""

_MAY_HIDE = "[hidden], [style*=none i], [style*=hidden i], [style*=collapse i]"
_HIDES_TEXT = f"{', '.join(sorted(UNSEEN))}, {_MAY_HIDE}"
_CHANGES_TEXT = f":not(span, a, b, i, strong, em, font, img, small, sup, sub, u, time), {_MAY_HIDE}"
_seen = threading.local()


def _note_context(context: Any) -> bool:
    _seen.nodes.append(context.context_node)
    return False


# Paths may call this to tell a `tbody` that the parser added from one in the source.
_FUNCTIONS: dict[tuple[str | None, str], Any] = {
    (None, "elog-implied"): lambda context: context.context_node.source_line is None,
    (None, "elog-note"): _note_context,
}


class TurboDocument(Document):
    dialect = "turbohtml"
    text_type = Text
    any_context = True
    tbody_is_implied = True
    children = staticmethod(iter)
    attribute = staticmethod(Element.attr)
    name = attrgetter("tag")
    raw_text = attrgetter("text")
    parent = attrgetter("parent")
    next_node = attrgetter("next_sibling")
    previous_node = attrgetter("previous_sibling")
    html = attrgetter("html")
    line = attrgetter("source_line")

    def __init__(self, top: turbohtml.Document, url: str | None) -> None:
        super().__init__(top, top.root, url)
        for template in top.select("template"):
            if len(template) and isinstance(template[0], turbohtml.DocumentFragment):
                self.templates[template] = template[0].extract()

    def is_element(self, node: Node) -> bool:
        return type(node) is Element

    def attributes(self, element: Node) -> dict[str, str]:
        return {name: element.attr(name) for name in element.attrs}

    def data(self, node: Node) -> str:
        return getattr(node, "data", "")

    def only_text(self, element: Node) -> str | None:
        child = element[0] if len(element) == 1 else None
        return child.data if type(child) is Text else None

    def plain_text(self, element: Node) -> str | None:
        text = self._text_by_markup(element)
        return None if text and self._may_lose_text([element]) and loses_text_to_sheet(self, element) else text

    def plain_texts(self, elements: list[Node]) -> list[str | None]:
        if self.hold_only_text(elements) and not self.templates:
            return list(map(self.raw_text, elements))
        if self._may_lose_text(elements):
            return super().plain_texts(elements)
        if self.templates or any(map(Element.select_one, elements, repeat(_CHANGES_TEXT))):
            return list(map(self._text_by_markup, elements))
        return list(map(self.raw_text, elements))

    def suspects_below(self, node: Node) -> Iterable[Node]:
        return self.elements_below(node, ",".join(filter(None, (_HIDES_TEXT, sheet_of(self).filter))))

    def _may_lose_text(self, elements: list[Node]) -> bool:
        suspects = "" if self.hold_only_text(elements) else sheet_of(self).filter
        return bool(suspects) and any(map(Element.select_one, elements, repeat(suspects)))

    def _text_by_markup(self, element: Node) -> str | None:
        if element.select_one(_CHANGES_TEXT) is None:
            return element.text or (None if element in self.templates else "")
        if element.select_one(_HIDES_TEXT) is not None:
            return None
        # Where white space stands at every tag anyway, it does not matter which tags separate words.
        words = " ".join(element.strings).split()
        return " ".join(words) if len(words) == len(element.text.split()) else None

    def hold_only_text(self, elements: list[Node]) -> bool:
        return not any(map(Element.select_one, elements, repeat("*")))

    def sibling_elements(self, element: Node, *, backward: bool = False) -> Iterator[Node]:
        return filter(self.is_element, element.previous_siblings if backward else element.next_siblings)

    def elements_below(self, element: Node, name: str = "*") -> Iterable[Node]:
        found: list[Node] = element.select(name)
        return found

    def elements_that_may_hide(self) -> Iterable[Node]:
        return self.elements_below(self.top, _HIDES_TEXT)

    def all_nodes(self) -> list[Node]:
        return [self.top, *self.top.descendants]

    def first_named(self, name: str, having: str) -> Node | None:
        return self.top.select_one(f"{name}[{having}]")

    @classmethod
    def compile(cls, xpath: str, namespaces: dict[str, str], result: ResultKind) -> Query:
        functions = _FUNCTIONS if "elog-implied" in xpath else None
        if result == "elements":
            return XPath(xpath, extensions=functions)
        # turbohtml gives text nodes as bare strings. Only a function called on each can tell which node it was.
        note_texts = XPath(f"({xpath})[self::text()][elog-note()]", extensions=_FUNCTIONS)
        query = XPath(xpath, smart_strings=True, extensions=functions)

        def texts(node: Node, **variables: Any) -> list[Node]:
            _seen.nodes = found = list[Node]()
            note_texts(node, **variables)
            del _seen.nodes
            return found

        def anything(node: Node, **variables: Any) -> Any:
            items: Any = query(node, **variables)
            if not isinstance(items, list):
                return items
            has_text = any(isinstance(item, turbohtml.XPathString) and item.is_text for item in items)
            text_nodes = iter(texts(node, **variables) if has_text else ())
            found = []
            for item in items:
                if isinstance(item, turbohtml.XPathString):
                    item = next(text_nodes) if item.is_text else (item.getparent(), item.attrname)
                found.append(item)
            return found

        return texts if result == "texts" else anything


class LxmlText(NamedTuple):
    """lxml has no text nodes, only the text at an element's start and the tail after its end."""

    owner: Any
    is_tail: bool

    @property
    def data(self) -> str:
        return (self.owner.tail if self.is_tail else self.owner.text) or ""


def _children(node: Node) -> Iterator[Node]:
    if isinstance(node, etree._ElementTree):
        root = node.getroot()
        yield from [*reversed(list(root.itersiblings(preceding=True))), root, *root.itersiblings()]
    elif type(node) is not LxmlText and isinstance(node.tag, str):
        if node.text:
            yield LxmlText(node, False)
        for child in node:
            yield child
            if child.tail:
                yield LxmlText(child, True)


class LxmlDocument(Document):
    text_type = LxmlText
    any_context = False
    tbody_is_implied = False
    children = staticmethod(_children)
    attribute = staticmethod(etree._Element.get)
    line = attrgetter("sourceline")

    def __init__(self, root: Any, url: str | None, *, is_xml: bool, borrowed: bool = False) -> None:
        """A `borrowed` tree is the caller's: it is copied where it would have to change, or is part of a larger one."""
        has_templates = not is_xml and next(root.iter("template"), None) is not None
        if borrowed and (has_templates or root.getroottree().getroot() is not root):
            root = copy.deepcopy(root)
            root.tail = None
        super().__init__(root.getroottree(), root, url, is_xml=is_xml)
        self.dialect = "lxml-xml" if is_xml else "lxml-html"
        for template in list(root.iter("template")) if has_templates else ():
            content = self.templates[template] = template.makeelement("template")
            content.text, template.text = template.text, None
            content.extend(template)

    def is_element(self, node: Node) -> bool:
        return isinstance(node, etree._Element) and isinstance(node.tag, str)

    def name(self, element: Node) -> str:
        tag: str = element.tag
        if tag[0] != "{":
            return tag
        local = tag.partition("}")[2]
        return f"{element.prefix}:{local}" if element.prefix else local

    def attributes(self, element: Node) -> dict[str, str]:
        return dict(element.attrib)

    def attribute_key(self, element: Node, name: str) -> str | None:
        prefix, colon, local = name.partition(":")
        if colon and self.is_xml:
            uri = XML_NAMESPACE if prefix == "xml" else element.nsmap.get(prefix)
            name = f"{{{uri}}}{local}"
        try:
            return super().attribute_key(element, name)
        except ValueError:  # lxml refuses to look up what cannot be a name
            return None

    def prefixes(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for element in self.top.iter("*") if self.is_xml else ():
            found = {prefix or "": uri for prefix, uri in element.nsmap.items()} | found
        return found | {"": self.top.getroot().nsmap.get(None, "")}

    def data(self, node: Node) -> str:
        return node.data if type(node) is LxmlText else node.text or ""

    def only_text(self, element: Node) -> str | None:
        return None if element is self.top or len(element) else element.text

    def raw_text(self, node: Node) -> str:
        return etree.tostring(node, method="text", encoding="unicode", with_tail=False)

    def parent(self, node: Node) -> Node | None:
        if type(node) is LxmlText:
            return node.owner.getparent() if node.is_tail else node.owner
        if node is self.top:
            return None
        parent = node.getparent()
        return self.top if parent is None else parent

    def next_node(self, node: Node) -> Node | None:
        if type(node) is LxmlText:
            return node.owner.getnext() if node.is_tail else next(iter(node.owner), None)
        if node is self.top:
            return None
        return LxmlText(node, True) if node.tail else node.getnext()

    def previous_node(self, node: Node) -> Node | None:
        if type(node) is LxmlText:
            return node.owner if node.is_tail else None
        if node is self.top:
            return None
        previous, parent = node.getprevious(), node.getparent()
        if previous is None:
            return LxmlText(parent, False) if parent is not None and parent.text else None
        return LxmlText(previous, True) if previous.tail else previous

    def sibling_elements(self, element: Node, *, backward: bool = False) -> Iterator[Node]:
        # Not itersiblings("*"): it looks one match ahead.
        while (element := element.getprevious() if backward else element.getnext()) is not None:
            if isinstance(element.tag, str):
                yield element

    def elements_below(self, element: Node, name: str = "*") -> Iterable[Node]:
        found: Iterator[Node] = element.iter(name) if element is self.top else element.iterdescendants(name)
        return found

    def all_nodes(self) -> list[Node]:
        nodes, pending = [], [self.top]
        while pending:
            node = pending.pop()
            nodes.append(node)
            pending += reversed(list(_children(node)))
        return nodes

    def html(self, node: Node) -> str:
        if type(node) is LxmlText:
            return html.escape(node.data, quote=False)
        return etree.tostring(node, method="xml" if self.is_xml else "html", encoding="unicode", with_tail=False)

    def first_named(self, name: str, having: str) -> Node | None:
        return next((element for element in self.top.iter(name) if element.get(having) is not None), None)

    @classmethod
    def compile(cls, xpath: str, namespaces: dict[str, str], result: ResultKind) -> Query:
        query = etree.XPath(xpath, namespaces=namespaces, regexp=False, smart_strings=result != "elements")
        if result == "elements":
            return query

        def anything(node: Node, **variables: Any) -> Any:
            items = query(node, **variables)
            if not isinstance(items, list):
                return str(items) if isinstance(items, str) else items
            return [_handle(item) if isinstance(item, str) else item for item in items if type(item) is not tuple]

        return anything


def _handle(text: Any) -> Node:
    return (text.getparent(), text.attrname) if text.is_attribute else LxmlText(text.getparent(), text.is_tail)
