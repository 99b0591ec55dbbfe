"""XPath 1.0, rewritten for its context and run by the document's own back end."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from itertools import chain, pairwise, repeat
from operator import attrgetter, methodcaller
from typing import Any

from elog.engine.dom.document import Document, Node, Query, ResultKind
from elog.engine.dom.objects import Attribute, Element, SiblingRun, TextNode, Value, WebObject
from elog.engine.dom.path_rewrites import with_cheap_tests_first, with_indexed_starts
from elog.engine.dom.path_text import LocationStep, XPathText, xpath_to_css

Finder = Callable[[Any], list[WebObject]]
_Bind = Callable[[Any], tuple[Node, dict[str, Any]]]
"""For a scope: the context node, and the variables."""
_ROW_GROUPS = ("tbody", "thead", "tfoot")
_INSTEAD_OF_TBODY = {"child": "self::table[tr]"} | dict.fromkeys(
    ("descendant", "descendant-or-self"), "descendant-or-self::table[tr]"
)
_DESCENDANTS = attrgetter("descendants")
_new = tuple.__new__
_FROM_OWNER = {"attribute": "@*[position() = $n]", "text": "node()[1]", "tail": "following-sibling::node()[1]"}


@dataclass(frozen=True, slots=True)
class DirectFinder:
    """The commonest finder: a query that gives elements, or the elements that have one attribute."""

    query: Query
    attribute: str | None = None
    selector: str | None = None
    whole: "DirectFinder | None" = None
    """If it gives only the first match: the finder for all."""

    @classmethod
    def by_selector(cls, selector: str, attribute: str | None) -> "DirectFinder":
        return cls(methodcaller("select", selector), attribute, selector)

    def first(self) -> "DirectFinder":
        query, selector = self.query, self.selector

        def first(node: Node) -> list[Node]:
            if selector is None:
                return query(node)[:1]  # type: ignore[no-any-return]
            found = node.select_one(selector)
            return [] if found is None else [found]

        return DirectFinder(first, self.attribute, None, self.whole or self)

    def first_of_each(self, nodes: list[Node]) -> list[Node | None]:
        """A selector stops at its first match."""
        if self.whole:
            return self.whole.first_of_each(nodes)
        if self.query is itself:
            return nodes
        if self.selector is None:
            return [found[0] if found else None for found in map(self.query, nodes)]
        return list(map(type(nodes[0]).select_one, nodes, repeat(self.selector)))

    def from_each(self, nodes: list[Node]) -> Iterator[list[Node]]:
        if self.selector is None:
            return map(self.query, nodes)
        return map(type(nodes[0]).select, nodes, repeat(self.selector))

    def __call__(self, scope: WebObject) -> list[WebObject]:
        return self.wrap(self.query(scope.node), scope.doc)

    def wrap(self, found: list[Node], doc: Document) -> list[WebObject]:
        key = self.attribute
        if key is None:
            return [_new(Element, (node, doc)) for node in found]
        return [_new(Attribute, (node, doc, key)) for node in found]


def itself(node: Node) -> list[Node]:
    return [node]


def row_steps(xpath: XPathText) -> list[LocationStep]:
    """The `tr` steps that a `tbody` added by the parser would keep from matching."""
    rows = [step for step in xpath.steps if (step.test, step.axis) == ("tr", "child") and step.separator != "//"]
    return [step for step in rows if not (step.after and step.after.test in _ROW_GROUPS)]


def tbody_steps(xpath: XPathText) -> list[LocationStep]:
    return [step for step in xpath.steps if step.test == "tbody" and step.axis in _INSTEAD_OF_TBODY]


class NativePath:
    """One expression for one dialect. It makes a finder for each kind of context, or None where it cannot."""

    def __init__(self, xpath: XPathText, doc: Document, namespaces: dict[str, str]) -> None:
        self._backend, self._is_xml = type(doc), doc.is_xml
        self._namespaces = namespaces if doc.is_xml else {}
        self._xpath = xpath if doc.is_xml else self._tbody_optional(xpath)

    def finder(self, context: str) -> Finder | None:
        if context in ("element", "document") and self._backend.any_context:
            return self._as_selector(context) or self._texts_by_owner(context) or self._by_query(context)
        return self._by_query(context)

    def _by_query(self, context: str) -> Finder | None:
        xpath, any_context = self._xpath, self._backend.any_context
        if context == "element":
            return self._sibling_hop() or self._from_node(xpath)
        if context == "text" and any_context:
            return self._from_node(xpath)
        if context == "document" and any_context:
            return self._finder(xpath, is_from_top=True)
        if context == "comment" or xpath.reads_context_by_default():
            return None
        if context == "document":
            # lxml evaluates from the root element, and never gives the document node back.
            reaches_top = any(step.test == "node()" for step in xpath.last_steps() or ())
            return None if reaches_top else self._finder(xpath.prefixed("/"))
        if context == "run":
            return self._from_run()
        return self._from_owner(context)

    def _as_selector(self, context: str) -> DirectFinder | None:
        """turbohtml searches many times faster by CSS, for which it keeps an index."""
        xpath, attribute = _owner_and_attribute(self._xpath) or (self._xpath, None)
        selector = xpath_to_css(xpath)
        if selector is None:
            return None
        # One part needs no anchor, since `select` only looks below its node.
        needs_anchor = context == "element" and selector.count(" ") > 1
        return DirectFinder.by_selector(selector if needs_anchor else selector.removeprefix(":scope "), attribute)

    def _texts_by_owner(self, context: str) -> Finder | None:
        """For `p/text()` and `p//text()`. turbohtml is slow to say which texts it found, so this finds the `p`."""
        xpath = self._xpath
        step = _last_step(xpath)
        if step is None or step.test != "text()" or step.test_end != len(xpath.text):
            return None
        if step.axis not in ("child", "descendant"):
            return None
        if step.after and (step.after.axis in ("attribute", "namespace") or step.after.test.endswith(")")):
            return None
        if step.after is None and xpath.text[: step.start].strip() not in ("", "//", ".//", "./"):
            return None
        owners = copy(self)
        owners._xpath = XPathText(xpath.text[: step.after.end]) if step.after else xpath
        find_owners = owners.finder(context) if step.after else lambda scope: [scope]
        is_deep = step.separator == "//" or step.axis == "descendant"
        in_order = self._by_query(context)
        if find_owners is None or in_order is None:
            return None

        def find(scope: WebObject) -> list[WebObject]:
            nodes, doc = [owner.node for owner in find_owners(scope)], scope.doc
            if len(nodes) > 1 and any(outer in inner.ancestors for outer, inner in pairwise(nodes)):
                return in_order(scope)  # the texts of nested owners interleave
            below = chain.from_iterable(map(_DESCENDANTS, nodes) if is_deep else nodes)
            return [_new(TextNode, (node, doc)) for node in below if type(node) is doc.text_type]

        return find

    def _tbody_optional(self, xpath: XPathText) -> XPathText:
        """Where a table's source has no `tbody`, paths work with that step and without it."""
        if self._backend.tbody_is_implied:
            edits = {(step.start, step.start): "tbody[elog-implied()]/" for step in row_steps(xpath)}
        else:
            edits = {(step.start, step.test_end): _INSTEAD_OF_TBODY[step.axis] for step in tbody_steps(xpath)}
        top = [token for token in xpath.tokens if not token.depth]
        gives_nodes = xpath.last_steps() or (top[0].text == "(" and top[-1].text == "]")
        return XPathText(f"{xpath.text} | {xpath.edited(edits).text}") if edits and gives_nodes else xpath

    def _from_node(self, xpath: XPathText) -> Finder:
        rooted = xpath.rooted(".", "$s")
        needs_variable = any(token.role == "variable" for token in rooted.tokens)
        return self._finder(rooted, (lambda scope: (scope.node, {"s": scope.node})) if needs_variable else None)

    def _from_owner(self, context: str) -> Finder:
        """From an attribute, or from one of lxml's texts: through the element that it hangs on."""
        anchor = _FROM_OWNER[context]
        xpath = self._xpath.rooted(".", f"$s/{anchor}").prefixed(f"$s/{anchor}/")

        def bind(scope: Any) -> tuple[Node, dict[str, Any]]:
            if context == "attribute":
                return scope.node, {"s": scope.node, "n": scope.position()}
            return scope.doc.parent(scope.node), {"s": scope.node.owner}

        return self._finder(xpath, bind)

    def _from_run(self) -> Finder | None:
        """A run acts as a parent of its members. The first step of each path is made to start from them."""
        if any(token.role == "root" and token.predicates for token in self._xpath.tokens):
            return None
        xpath, edits = self._xpath.rooted(".", ""), {}
        for first in xpath.first_steps():
            is_dot = xpath.text[first.start : first.end] == "."
            step = next((later for later in xpath.steps if later.after is first), None) if is_dot else first
            replacement = None if step is None else self._from_members(xpath, step)
            if step is None or replacement is None:
                return None
            edits[first.start, step.end] = replacement

        def bind(run: SiblingRun) -> tuple[Node, dict[str, Any]]:
            members = list(run.members() if run.doc.any_context else filter(run.doc.is_element, run.members()))
            return run.node, {"m": members, "last": members[-1]}

        return self._finder(xpath.edited(edits), bind, result=_result_kind(xpath))

    def _from_members(self, xpath: XPathText, step: LocationStep) -> str | None:
        whole, test = xpath.text[step.start : step.end], xpath.text[step.test_start : step.test_end]
        predicates = xpath.text[step.test_end : step.end]
        if step.axis == "attribute":
            return f"$m//{whole}" if step.separator == "//" else "$m[false()]"
        if step.separator != "//" and step.axis in ("parent", "ancestor", "preceding", "preceding-sibling"):
            return whole
        if test.endswith(")") and not self._backend.any_context:
            return None
        if step.axis == "child":
            own = f"($m/self::{test}){predicates}"
            return f"({own} | $m//{whole})" if step.separator == "//" else own
        if step.separator == "//":
            return None
        if step.axis == "descendant" or (step.axis == "descendant-or-self" and test != "node()"):
            return f"($m/descendant-or-self::{test}){predicates}"
        return f"$last/{whole}" if step.axis.startswith("following") else None

    def _sibling_hop(self) -> Finder | None:
        """For a path whose first step asks for the nearest sibling of a name.

        turbohtml lists all siblings before it takes the first, which makes a walk along them quadratic.
        """
        xpath = self._xpath
        if _last_step(xpath) is None or any(token.role == "root" for token in xpath.tokens):
            return None
        step = xpath.steps[0]
        is_named_sibling = step.axis.endswith("-sibling") and not step.test.endswith(")") and ":" not in step.test
        if step.start or not is_named_sibling or not xpath.text.startswith("[1]", step.test_end):
            return None
        rest = self._finder(XPathText("self::*" + self._xpath.text[step.test_end :]))
        name, backward = step.test, step.axis == "preceding-sibling"

        def find(scope: WebObject) -> list[WebObject]:
            doc = scope.doc
            for sibling in doc.sibling_elements(scope.node, backward=backward):
                if name in ("*", doc.name(sibling)):
                    return rest(Element(sibling, doc))
            return []

        return find

    def _compile(self, xpath: XPathText, result: ResultKind, is_from_top: bool) -> Query:
        def by_written_name(step: LocationStep) -> bool:
            prefix, colon, _ = step.test.partition(":")
            return prefix not in self._namespaces if colon else self._is_xml and step.axis != "attribute"

        xpath, starts = with_indexed_starts(xpath) if is_from_top else (xpath, {})
        xpath = with_cheap_tests_first(xpath.by_written_names(by_written_name))
        query = self._backend.compile(xpath.text, self._namespaces, result)
        if not starts:
            return query
        return lambda top: query(top, **{name: top.select(selector) for name, selector in starts.items()})

    def _finder(
        self,
        xpath: XPathText,
        bind: _Bind | None = None,
        result: ResultKind | None = None,
        *,
        is_from_top: bool = False,
    ) -> Finder:
        result = result or _result_kind(xpath)
        if bind is None and result == "elements":
            return DirectFinder(self._compile(xpath, result, is_from_top))
        split = None if bind else _owner_and_attribute(xpath)
        if split:
            return DirectFinder(self._compile(split[0], "elements", is_from_top), split[1])
        query = self._compile(xpath, result, is_from_top)

        def find(scope: WebObject) -> list[WebObject]:
            node, variables = bind(scope) if bind else (scope.node, {})
            found = query(node, **variables)
            if not isinstance(found, list):
                return [Value(scope, (0,), found)] if found == found else []  # NaN is no value
            return [wrap(item, scope.doc) for item in found]

        return find


def _last_step(xpath: XPathText) -> LocationStep | None:
    """None unless the expression is a single path."""
    steps = xpath.last_steps() or []
    return steps[0] if len(steps) == 1 else None


def wrap(item: Node, doc: Document) -> WebObject:
    if type(item) is tuple:
        return Attribute(item[0], doc, item[1])
    return Element(item, doc) if doc.is_element(item) or item is doc.top else TextNode(item, doc)


def _result_kind(xpath: XPathText) -> ResultKind:
    steps = xpath.last_steps()
    if not steps or any(step.axis in ("attribute", "namespace") for step in steps):
        return "anything"
    if all(step.test == "text()" for step in steps):
        return "texts"
    return "anything" if any(step.test.endswith(")") for step in steps) else "elements"


def _owner_and_attribute(xpath: XPathText) -> tuple[XPathText, str] | None:
    """Splits `a/@href` into `a[@href]` and `href`: asking a back end where an attribute came from is slow."""
    step = _last_step(xpath)
    if step is None or step.axis != "attribute" or step.end != step.test_end:
        return None
    if not step.test.replace("-", "").replace("_", "").isalnum():
        return None
    before, test = xpath.text[: step.start], f"[@{step.test}]"
    if step.separator == "/" and step.after and not step.after.test.endswith(")"):
        return XPathText(xpath.text[: step.after.end] + test), step.test
    return XPathText(f"{before}self::*{test}"), step.test
