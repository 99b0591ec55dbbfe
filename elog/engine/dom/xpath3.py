"""XPath 2.0 to 3.1, through elementpath, over a mirror of the document. Imported only when a path needs it."""

import re
import threading
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import regex
from elementpath import AttributeNode, CommentNode, ElementPathError, XPathContext, XPathFunction, XPathNode
from elementpath.datatypes import Integer, UntypedAtomic
from elementpath.xpath31 import XPath31Parser
from elementpath.xpath_nodes import EtreeDocumentNode, EtreeElementNode, TextNode

from elog.engine.context import current_context, remember
from elog.engine.dom.document import XML_NAMESPACE, Document, Node
from elog.engine.dom.objects import Attribute, SiblingRun, Value, WebObject
from elog.engine.dom.path_text import XPathText
from elog.engine.dom.xpath1 import row_steps, tbody_steps, wrap
from elog.engine.regexes import PathError, Regex, compile_regex
from elog.errors import LimitError

_STANDARD_PREFIXES = {"xml", "xs", "fn", "math", "map", "array", "err"}
_OUTSIDE = """doc doc-available collection uri-collection unparsed-text unparsed-text-lines unparsed-text-available
    json-doc environment-variable available-environment-variables load-xquery-module transform function-lookup
    parse-xml parse-xml-fragment trace"""
_REFUSED = {
    **dict.fromkeys(_OUTSIDE.split(), "a path cannot reach outside its page"),
    "analyze-string": "use subtext, whose time is limited",
}
_MATH = "http://www.w3.org/2005/xpath-functions/math"
_MAX_EXPONENT = 10_000
_FAULTS = (ElementPathError, ArithmeticError, AssertionError, TypeError, ValueError)
"""elementpath lets Python's own errors through for some arguments, also as it parses, when it works out constants."""
_FLAGS = {"i": regex.IGNORECASE, "s": regex.DOTALL, "m": regex.MULTILINE, "x": regex.VERBOSE}


class _Parser(XPath31Parser):
    """Its regular expressions are the language's own, with their time limit; elementpath's cannot be stopped."""

    symbol_table = dict(XPath31Parser.symbol_table)  # noqa: RUF012


def _regex(pattern: str, flags: str = "") -> Regex:
    unknown = set(flags) - {*_FLAGS, "q"}
    if unknown:
        raise PathError(f"unknown flag `{min(unknown)}` for the regular expression `{pattern}`")
    return compile_regex(regex.escape(pattern) if "q" in flags else pattern, sum({_FLAGS.get(f, 0) for f in flags}))


def _matches(text: str, pattern: str, flags: str = "") -> bool:
    return _regex(pattern, flags).search(text)


def _replace(text: str, pattern: str, replacement: str, flags: str = "") -> str:
    def expand(match: regex.Match[str]) -> str:
        groups = dict(enumerate((match[0], *match.groups(""))))
        return re.sub(r"\\([\\$])|\$(\d)", lambda ref: ref[1] or groups.get(int(ref[2]), ""), replacement)

    return _regex(pattern, flags).replace(text, (lambda _: replacement) if "q" in flags else expand)


def _tokenize(text: str, pattern: str | None = None, flags: str = "") -> list[str]:
    if pattern is None or not text:
        return text.split()
    edges = [0, *(edge for match in _regex(pattern, flags).matches(text) for edge in match.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _override(name: str, function: Any) -> None:
    def evaluate(self: Any, context: Any = None) -> Any:
        context = self.context or context
        return function(*[self.get_argument(context, index, default="", cls=str) for index in range(len(self))])

    def select(self: Any, context: Any = None) -> Iterator[Any]:
        result = evaluate(self, context)
        yield from result if isinstance(result, list) else [result]

    _subclass(name, evaluate=evaluate, select=select)


def _subclass(symbol: str, **methods: Any) -> None:
    base: Any = _Parser.symbol_table[symbol]
    _Parser.symbol_table[symbol] = type(base)(base.__name__, (base,), methods)


def _range(self: Any, context: Any = None) -> Any:
    """elementpath lists all the numbers of `1 to N` at once, even as it parses, and N may come from the page."""
    if context is None:
        raise self.missing_context()
    first, last = self.get_operands(context, cls=Integer)
    most = current_context().limits.max_facts
    if first is not None and last is not None and last - first >= most:
        raise LimitError(f"a range in a path has more than {most:,} numbers", "max_facts")
    return XPath31Parser.symbol_table["to"].evaluate(self, context)


def _bound_exponent(symbol: str, position: int) -> None:
    """elementpath works out every digit of a power, which nothing can interrupt, and the page may name the power."""
    original = _Parser.symbol_table[symbol].evaluate

    def evaluate(self: Any, context: Any = None) -> Any:
        exponent = self.get_argument(self.context or context, position) if position < len(self) else None
        if isinstance(exponent, int | Decimal) and not -_MAX_EXPONENT <= exponent <= _MAX_EXPONENT:
            raise PathError(f"{self.symbol}() takes no power beyond {_MAX_EXPONENT:,}")
        return original(self, context)

    _subclass(symbol, evaluate=evaluate)


_override("matches", _matches)
_override("replace", _replace)
_override("tokenize", _tokenize)
_subclass("to", evaluate=_range)
_bound_exponent(f"{{{_MATH}}}exp10", 0)
_bound_exponent(f"{{{_MATH}}}pow", 1)
_bound_exponent("round", 1)
_bound_exponent("round-half-to-even", 1)


class _MirrorElement(EtreeElementNode):
    """elementpath's own string value puts an element's tail before its children's text."""

    __slots__ = ()

    @property
    def string_value(self) -> str:
        parts, pending = [], list[Any](reversed(self.children))
        while pending:
            node = pending.pop()
            if isinstance(node, TextNode):
                parts.append(node.value)
            elif isinstance(node, _MirrorElement):
                pending += reversed(node.children)
        return "".join(parts)

    compat_string_value = string_value

    @property
    def iter_typed_values(self) -> Iterator[Any]:
        yield UntypedAtomic(self.string_value)


class _Mirror:
    def __init__(self, doc: Document) -> None:
        self.prefixes = doc.prefixes()
        self.top = EtreeDocumentNode(ElementTree.ElementTree())
        self.mirrored: dict[Node, Any] = {doc.top: self.top}
        self.implied_tbodies = []
        position = 2
        for node in doc.all_nodes()[1:]:
            parent = self.mirrored[doc.parent(node)]
            if doc.is_element(node):
                attributes = {_expanded(key): value for key, value in doc.attributes(node).items()}
                element = ElementTree.Element(_expanded(node.tag), attributes)
                self.mirrored[node] = _MirrorElement(element, parent, position)
                position += len(attributes) + 3  # elementpath numbers the namespace and attribute nodes in between
                if node.tag == "tbody" and doc.line(node) is None:
                    self.implied_tbodies.append(self.mirrored[node])
            else:
                kind = TextNode if type(node) is doc.text_type else CommentNode
                self.mirrored[node] = kind(doc.data(node), parent, position)
            position += 1
        self.nodes = {copy: node for node, copy in self.mirrored.items()}

    def node_for(self, scope: WebObject) -> Any:
        copy = self.mirrored[scope.node]
        if isinstance(scope, Attribute):
            return copy.attributes[scope.position() - 1]
        if isinstance(scope, SiblingRun):
            # A parent that only the path's start knows: its members still belong to their real one.
            holder = _MirrorElement(ElementTree.Element("run"), None, copy.position)
            holder.parent, holder.children = copy.parent, [self.mirrored[member] for member in scope.members()]
            return holder
        return copy


def _expanded(name: str) -> str:
    """In HTML, `o:p` is just a name. Its prefix serves as its namespace."""
    prefix, colon, local = name.partition(":")
    if not colon or name[0] == "{":
        return name
    return f"{{{XML_NAMESPACE if prefix == 'xml' else prefix}}}{local}"


def _parse(text: str, prefixes: tuple[tuple[str, str], ...], version_1: bool) -> Any:
    xpath = XPathText(text)
    for token in xpath.tokens:
        name = re.sub(r"^(fn:|Q\{.*\})", "", token.text)
        if name in _REFUSED and (token.role == "function" or text.startswith("#", token.end)):
            raise PathError(f"{name}() is not available: {_REFUSED[name]}")
    # Scrapy's re:test is XPath 2.0's matches.
    xpath = xpath.edited({(t.start, t.end): "matches" for t in xpath.tokens if t.text == "re:test"})
    edits = {(step.start, step.start): "(.|tbody intersect $implied)/" for step in row_steps(xpath)}
    for step in tbody_steps(xpath):
        if step.axis == "child":
            edits[step.start, step.test_end] = "(tbody|self::table[tr])"
    prefixed = [step.test for step in xpath.steps if ":" in step.test and step.test[:2] not in ("*:", "Q{")]
    used = {name.partition(":")[0] for name in prefixed}
    namespaces = {prefix: prefix for prefix in used - _STANDARD_PREFIXES} | dict(prefixes)
    try:
        parser = _Parser(namespaces, compatibility_mode=version_1)
        return parser.parse(xpath.edited(edits).rooted("$elog-s", "$elog-s").text)
    except (*_FAULTS, RecursionError) as error:
        raise PathError(_plain(error)) from None


class _Parsed(threading.local):
    """elementpath keeps the arguments of a call in the parsed expression, so each thread needs its own."""

    def __init__(self) -> None:
        self.get = lru_cache(maxsize=512)(_parse)


_parsed = _Parsed()


def check(xpath: XPathText, namespaces: tuple[tuple[str, str], ...]) -> None:
    _parsed.get(xpath.text, namespaces, False)
    variables = [token for token in xpath.tokens if token.role == "variable"]
    for token in variables:
        binding = rf"{re.escape(token.text)}\s*(?:in\b|:=)|function\s*\([^)]*{re.escape(token.text)}\b"
        if not re.search(binding, xpath.text):
            raise PathError(f"{token.text} is not bound in the path; build a path from a parameter with concat(…)")


def select(xpath: str, namespaces: tuple[tuple[str, str], ...], scope: WebObject, version_1: bool) -> list[WebObject]:
    doc = scope.doc
    mirror = remember(_Mirror, doc)
    prefixes = tuple((mirror.prefixes | dict(namespaces)).items()) if doc.is_xml else ()
    start = mirror.node_for(scope)
    context = XPathContext(mirror.top, item=start, variables={"elog-s": start, "implied": mirror.implied_tbodies})
    try:
        items = list(_parsed.get(xpath, prefixes, version_1).select(context))
    except _FAULTS as error:
        raise PathError(_plain(error)) from None
    found: list[WebObject] = []
    for index, item in enumerate(items):
        if item is start:
            found.append(scope)
        elif isinstance(item, AttributeNode):
            owner = mirror.nodes[item.parent]
            found += [Attribute(owner, doc, key) for key in doc.attributes(owner) if _expanded(key) == item.name]
        elif isinstance(item, XPathNode):
            found += [wrap(mirror.nodes[item], doc)] if item in mirror.nodes else []
        elif isinstance(item, XPathFunction):
            raise PathError("it gives a map, an array or a function; take values out of it, as with `?*`")
        elif item == item:  # NaN is no value
            found.append(Value(scope, (index,), item if isinstance(item, int | float | Decimal) else str(item)))
    found = list(dict.fromkeys(found))
    # A sequence such as `(//b, //a)` keeps its own order, but instances come in document order.
    return found if any(isinstance(item, Value) for item in found) else sorted(found, key=WebObject.sort_key)


def _plain(error: Exception) -> str:
    message = getattr(error, "message", None) or str(error) or "a function got an argument of the wrong type"
    return message.replace("$elog-s", "")
