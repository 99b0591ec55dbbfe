"""The default back end for HTML: turbohtml, which builds the tree that a browser builds."""

import threading
from collections.abc import Iterator
from itertools import repeat
from operator import attrgetter
from typing import Any

import turbohtml
from turbohtml import Element, Text, XPath

from elog.engine.dom.document import Document, Node, Query, ResultKind
from elog.engine.dom.text import UNSEEN

FLATTENS_AT = 512
"""Like a browser, turbohtml stops nesting at this depth and makes deeper elements siblings."""

_MAY_HIDE = "[hidden], [style*=none i], [style*=hidden i], [style*=collapse i]"
_HIDES_TEXT = f"{', '.join(sorted(UNSEEN))}, {_MAY_HIDE}"
_CHANGES_TEXT = f":not(span, a, b, i, strong, em, font, img, small, sup, sub, u, time), {_MAY_HIDE}"

_TEXT = attrgetter("text")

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

    def __init__(self, top: turbohtml.Document, url: str | None) -> None:
        super().__init__(top, top.root, url)
        for template in top.select("template"):
            if len(template) and isinstance(template[0], turbohtml.DocumentFragment):
                self.templates[template] = template[0].extract()

    def is_element(self, node: Node) -> bool:
        return type(node) is Element

    def name(self, element: Node) -> str:
        return element.tag  # type: ignore[no-any-return]

    def attributes(self, element: Node) -> dict[str, str]:
        return {name: element.attr(name) for name in element.attrs}

    def data(self, node: Node) -> str:
        return getattr(node, "data", "")

    def only_text(self, element: Node) -> str | None:
        child = element[0] if len(element) == 1 else None
        return child.data if type(child) is Text else None

    def plain_text(self, element: Node) -> str | None:
        if element.select_one(_CHANGES_TEXT) is None:
            return element.text or (None if element in self.templates else "")
        if element.select_one(_HIDES_TEXT) is not None:
            return None
        # Where white space stands at every tag anyway, it does not matter which tags separate words.
        words = " ".join(element.strings).split()
        return " ".join(words) if len(words) == len(element.text.split()) else None

    def plain_texts(self, elements: list[Node]) -> list[str | None]:
        if self.templates or any(map(Element.select_one, elements, repeat(_CHANGES_TEXT))):
            return super().plain_texts(elements)
        return list(map(_TEXT, elements))

    def hold_only_text(self, elements: list[Node]) -> bool:
        return not any(map(Element.select_one, elements, repeat("*")))

    def raw_text(self, node: Node) -> str:
        return node.text  # type: ignore[no-any-return]

    def parent(self, node: Node) -> Node | None:
        return node.parent

    def next_node(self, node: Node) -> Node | None:
        return node.next_sibling

    def sibling_elements(self, element: Node, *, backward: bool = False) -> Iterator[Node]:
        return filter(self.is_element, element.previous_siblings if backward else element.next_siblings)

    def all_nodes(self) -> list[Node]:
        return [self.top, *self.top.descendants]

    def html(self, node: Node) -> str:
        return node.html  # type: ignore[no-any-return]

    def line(self, element: Node) -> int | None:
        return element.source_line  # type: ignore[no-any-return]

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
