"""Predicates that find objects inside others."""

from collections.abc import Iterator, Sequence
from typing import Any

from elog.ambient import ambient, remember
from elog.builtins.registry import predicate
from elog.dom.document import Document, Node
from elog.dom.objects import Attribute, Element, SiblingRun, Value, WebObject, text_of
from elog.dom.paths import Path, select
from elog.dom.text import clean
from elog.regexes import Regex

_new = tuple.__new__
Selector = Path | Regex


@predicate("subelem(+S:any, +Path:path, -X:part)", ordered=True)
def subelem(scope: object, path: Selector) -> Sequence[Any]:
    """X is selected by Path from S."""
    return select(scope, path)


@predicate("subtext(+S:any, +Regex:regex, -X:part)", ordered=True)
def subtext(scope: object, regex: Regex) -> Sequence[Any]:
    """X is a match in S's text, or its first group if it has one."""
    return select(scope, regex)


@predicate("subatt(+S:object, +Name, -X:object)", single=True, ordered=True)
def subatt(scope: WebObject, name: str) -> Sequence[Attribute]:
    """X is that attribute of S."""
    doc = scope.doc
    if type(scope) is Element and doc.any_context and name.islower() and (node := scope.node) is not doc.top:
        return () if doc.attribute(node, name) is None else (_new(Attribute, (node, doc, name)),)
    element = scope.element()
    key = None if element is None else doc.attribute_key(element, name)
    return () if key is None else (Attribute(element, doc, key),)


@predicate("contains(+X:any, +Path:path)")
def contains(scope: object, path: Selector) -> bool:
    """Something in X matches Path, or X's text matches a regular expression."""
    if isinstance(path, Regex):
        return path.search(text_of(scope))
    found = path.select_shared(scope)
    # A path that computes a value, such as `@id = 'x'` or `count(a)`, holds where XPath takes that value as true.
    return bool(found) and (type(found[0]) is not Value or any(getattr(item, "value", True) for item in found))


@predicate("contains(+X:any, +Path:path, -Y:part)", ordered=True)
def contained(scope: object, path: Selector) -> Sequence[Any]:
    """Y is something in X that matches Path."""
    return select(scope, path)


@predicate("notcontains(+X:any, +Path:path)")
def notcontains(scope: object, path: Selector) -> bool:
    """The same as `not contains(X, Path)`."""
    return not contains(scope, path)


@predicate("below(+X:object, +Path:path)")
def below(item: WebObject, path: Selector) -> bool:
    """An ancestor of X matches Path."""
    return any(_matches(item.doc, node, path) for node in item.elements_above())


@predicate("subsq(+S:object, +Path:path, +First:path, +Last:path, -X:object)")
def shortest_runs(scope: WebObject, path: Selector, first: Selector, last: Selector) -> Iterator[SiblingRun]:
    """X is a shortest run of children of an element at Path, from one that matches First to one that matches Last."""
    doc = scope.doc
    for children in _children_at(scope, path):
        start = None
        for child in filter(doc.is_element, children):
            if _matches(doc, child, first):
                start = child
            if start is not None and _matches(doc, child, last):
                yield SiblingRun(start, doc, child)
                start = None


@predicate("subsq(+S:object, +Path:path, +First:path, -X:object)")
def runs_to_next(scope: WebObject, path: Selector, first: Selector) -> Iterator[SiblingRun]:
    """X is a run of children of an element at Path, from one that matches First up to the next that does."""
    doc = scope.doc
    for children in _children_at(scope, path):
        start = end = None
        for child in children:
            is_element = doc.is_element(child)
            if is_element and _matches(doc, child, first):
                if start is not None:
                    yield SiblingRun(start, doc, end)
                start = child
            if is_element or (type(child) is doc.text_type and clean(child.data)):
                end = child
        if start is not None:
            yield SiblingRun(start, doc, end)


@predicate("getDocument(+U:any, -D:object)", single=True)
def get_document(url: object) -> Sequence[Element]:
    """D is the document at the URL U."""
    document = ambient().get_document(url)
    return () if document is None else (document,)


def _children_at(scope: WebObject, path: Selector) -> Iterator[Iterator[Node]]:
    doc = scope.doc
    for parent in select(scope, path):
        if isinstance(parent, SiblingRun):
            yield parent.members()
        elif isinstance(parent, Element):
            yield doc.children(parent.node)
            # Rows that the source has right under their table count as its children, as they do in paths.
            for child in doc.child_elements(parent.node):
                if doc.tbody_is_implied and child.tag == "tbody" and doc.line(child) is None:
                    yield doc.children(child)


def _matches(doc: Document, element: Node, path: Selector) -> bool:
    if isinstance(path, Regex):
        return path.search(Element(element, doc).text)
    return element in remember(_matching_elements, doc, path)


def _matching_elements(doc: Document, path: Path) -> set[Node]:
    """An element also matches through an attribute of its own, as in `@data-id`."""
    return {found.node for found in path.matching(doc) if isinstance(found, Element | Attribute)}
