"""Paths: XPath, CSS selectors and regular expressions, behind one `select`."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from lxml import etree

from elog.engine.context import current_context, remember
from elog.engine.dom.backends import LxmlText
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Element, SiblingRun, Value, WebObject, text_of
from elog.engine.dom.path_rewrites import inside_first
from elog.engine.dom.path_text import XPathText, css_to_xpath, native_selector
from elog.engine.dom.xpath1 import DirectFinder, Finder, NativePath, itself
from elog.engine.regexes import PathError, Regex

Namespaces = tuple[tuple[str, str], ...]
_new = tuple.__new__


class Path:
    """An XPath expression. It is checked when made, and compiled for each kind of context that it meets."""

    FAULTS = (etree.XPathError, ValueError, TypeError, PathError)
    """What a back end raises where a path fails."""

    def __init__(self, source: str, namespaces: Namespaces = ()) -> None:
        self.source, self.namespaces = source, namespaces
        self._finders: dict[tuple[str, str], Finder] = {}
        self._direct: dict[str, DirectFinder] = {}
        self._check()

    def __str__(self) -> str:
        return self.source

    def xpath(self, *, is_xml: bool = False) -> str:
        return self.source.strip()

    def select(self, scope: object) -> list[WebObject]:
        """The objects that it selects from `scope`, in document order. A plain value holds none."""
        try:
            if type(scope) is Element:
                # Most time is spent here, on one match from an element, so that makes no further call.
                node, doc = scope.node, scope.doc
                direct = self._direct.get(doc.dialect)
                if direct is not None and node is not doc.top:
                    found: list[Any] = direct.query(node)
                    attribute = direct.attribute
                    if len(found) != 1:
                        return direct.wrap(found, doc) if found else found
                    if attribute:
                        return [_new(Attribute, (found[0], doc, attribute))]
                    return [_new(Element, (found[0], doc))]
            if not isinstance(scope, WebObject) or isinstance(scope, Value):
                return []
            return self._finder_for(scope.doc, _context_of(scope))(scope)
        except self.FAULTS as error:
            raise self.failure(error) from None

    def select_shared(self, scope: object) -> Sequence[WebObject]:
        """The same, but a whole document is searched once, however many rules ask."""
        is_document = type(scope) is Element and scope.node is scope.doc.top
        return remember(self.select, scope) if is_document else self.select(scope)

    def holds_in(self, scope: object) -> bool:
        """Whether it selects anything. One that computes a value, such as `count(a)`, holds where that is true."""
        if type(scope) is Element and scope.node is scope.doc.top:
            direct = self.direct_from(scope.node, scope.doc)
            if direct and direct.selector:
                return remember(scope.node.select_one, direct.selector) is not None
        found = self.select_shared(scope)
        return bool(found) and (type(found[0]) is not Value or any(getattr(item, "value", True) for item in found))

    def direct_from(self, node: Node, doc: Document) -> DirectFinder | None:
        """Its query from an element or from the document node, if that gives elements, or one attribute of them."""
        try:
            finder = self._finder_for(doc, "document" if node is doc.top else "element")
        except self.FAULTS as error:
            raise self.failure(error) from None
        return finder if type(finder) is DirectFinder else None

    def failure(self, error: Exception) -> PathError:
        return PathError(f"the path `{self.source}` failed: {error}")

    def _finder_for(self, doc: Document, context: str) -> Finder:
        finder = self._finders.get((doc.dialect, context))
        if finder is None:
            finder = self._finders[doc.dialect, context] = self._finder(doc, context)
            if context == "element" and isinstance(finder, DirectFinder):
                self._direct[doc.dialect] = finder
        return finder

    def matching(self, doc: Document) -> list[WebObject]:
        """All that it matches anywhere in a document, as a pattern in XSLT or a style sheet does."""
        return self._anywhere.select(Element(doc.top, doc))

    @cached_property
    def _anywhere(self) -> "Path":
        return Path(XPathText(self.xpath()).prefixed("//").text, self.namespaces)

    def _text(self, is_xml: bool) -> XPathText:
        return XPathText(self.xpath(is_xml=is_xml)).with_has_class_expanded()

    @cached_property
    def _is_version_1(self) -> bool:
        xpath = self._text(False)
        try:
            etree.XPath(xpath.by_written_names(lambda step: ":" in step.test).text)(etree.Element("html"))
        except (etree.XPathError, ValueError):
            return False
        return xpath.looks_like_version_1()

    @cached_property
    def all_matches(self) -> "Path | None":
        """For `(path)[1]`, the path. As a whole, it would take none of the quick ways of a plain path."""
        inner = inside_first(XPathText(self.xpath())) if self._is_version_1 else None
        is_nodes = inner is not None and XPathText(inner).last_steps() is not None
        return Path(inner, self.namespaces) if inner and is_nodes else None

    def _check(self) -> None:
        if not self.source.strip():
            raise PathError("the path is empty")
        if not self._is_version_1:
            from elog.engine.dom import xpath3

            try:
                xpath3.check(self._text(False), self.namespaces)
            except PathError as error:
                raise PathError(f"bad XPath `{self.source}`: {error}") from None

    def _finder(self, doc: Document, context: str) -> Finder:
        xpath, version_1 = self._text(doc.is_xml), self._is_version_1
        if xpath.text in (".", "/"):
            return DirectFinder(itself) if context == "element" else lambda scope: [scope]
        if self.all_matches and context in ("element", "document"):
            every = self.all_matches._finder_for(doc, context)
            return every.first() if isinstance(every, DirectFinder) else lambda scope: every(scope)[:1]
        finder = NativePath(xpath, doc, dict(self.namespaces)).finder(context) if version_1 else None
        if finder:
            return finder
        from elog.engine.dom import xpath3

        return lambda scope: xpath3.select(xpath.text, self.namespaces, scope, version_1)


class CssPath(Path):
    def xpath(self, *, is_xml: bool = False) -> str:
        return css_to_xpath(self.source, is_xml=is_xml)

    def matching(self, doc: Document) -> list[WebObject]:
        return self.select(Element(doc.top, doc))

    def _finder(self, doc: Document, context: str) -> Finder:
        native = native_selector(self.source) if doc.dialect == "turbohtml" else None
        if native is None or context not in ("element", "document"):
            return super()._finder(doc, context)
        return DirectFinder.by_selector(native[0] if context == "document" else native[1], native[2])


def _context_of(scope: WebObject) -> str:
    node = scope.node
    if isinstance(scope, SiblingRun | Attribute):
        return scope.kind
    if node is scope.doc.top:
        return "document"
    if type(node) is LxmlText:
        return "tail" if node.is_tail else "text"
    if scope.doc.is_element(node):
        return "element"
    return "text" if scope.doc.any_context else "comment"


@lru_cache(maxsize=1024)
def compile_path(kind: type[Path], source: str, namespaces: Namespaces = ()) -> Path:
    return kind(source, namespaces)


def as_path(value: object) -> Path | Regex:
    """A value in a path's place: a plain string is XPath."""
    if isinstance(value, Path | Regex):
        return value
    return compile_path(Path, text_of(value), current_context().namespaces)


def select(scope: object, path: Path | Regex) -> Sequence[Any]:
    if isinstance(path, Path):
        return path.select(scope)
    return parts_of(scope, path.spans(text_of(scope)))


def parts_of(scope: object, ranges: list[tuple[int, int]]) -> Sequence[Any]:
    """Stretches of a text: spans of a web object, or plain strings of a plain value."""
    if isinstance(scope, WebObject):
        return scope.spans(ranges)
    text = text_of(scope)
    return [text[start:end] for start, end in ranges]
