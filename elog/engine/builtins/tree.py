"""The tree signature of monadic datalog, over elements, and its counterpart over tokens."""

from collections.abc import Iterable, Sequence
from itertools import islice

from elog.engine.builtins.registry import predicate
from elog.engine.context import remember
from elog.engine.dom.document import Node
from elog.engine.dom.objects import Element, SiblingRun, WebObject, text_of
from elog.engine.dom.stream import ANY, Stream, Token, TokenContext, Tokenizer, Tokens, parse_context
from elog.engine.regexes import PathError

TREE_SIGNATURE = frozenset({"firstchild", "nextsibling", "child", "lastsibling", "leaf", "label"})
"""Where nothing else binds an argument of one of these, it ranges over all elements."""


def _children(item: WebObject) -> Iterable[Node]:
    return item.doc.child_elements(item.node) if type(item) is Element else ()


def _neighbour(item: WebObject, *, backward: bool) -> list[Element]:
    if not _is_element(item):
        return []
    return [Element(node, item.doc) for node in islice(item.doc.sibling_elements(item.node, backward=backward), 1)]


def _is_element(item: WebObject) -> bool:
    return type(item) is Element and item.node is not item.doc.top


@predicate("child(+X:object, -Y:object)", ordered=True)
def children(item: WebObject) -> list[Element]:
    """Y is a child element of X."""
    return [Element(node, item.doc) for node in _children(item)]


@predicate("child(-X:object, +Y:object)", single=True)
def parent(item: WebObject) -> list[Element]:
    return [Element(item.doc.parent(item.node), item.doc)] if _is_element(item) else []


@predicate("firstchild(+X:object, -Y:object)", single=True)
def first_child(item: WebObject) -> list[Element]:
    """Y is the first child element of X."""
    return [Element(node, item.doc) for node in islice(_children(item), 1)]


@predicate("firstchild(-X:object, +Y:object)", single=True)
def parent_of_first(item: WebObject) -> list[Element]:
    return [] if previous_sibling(item) else parent(item)


@predicate("nextsibling(+X:object, -Y:object)", single=True)
def next_sibling(item: WebObject) -> list[Element]:
    """Y is the element right after X, under the same parent."""
    return _neighbour(item, backward=False)


@predicate("nextsibling(-X:object, +Y:object)", single=True)
def previous_sibling(item: WebObject) -> list[Element]:
    return _neighbour(item, backward=True)


@predicate("lastsibling(+X:object)")
def is_last(item: WebObject) -> bool:
    """No element follows X under its parent."""
    return _is_element(item) and not next_sibling(item)


@predicate("leaf(+X:object)")
def is_leaf(item: WebObject) -> bool:
    """X is an element without child elements."""
    return _is_element(item) and not first_child(item)


@predicate("label(+X:object, -Name)", single=True)
def label(item: WebObject) -> list[str]:
    """Name is the tag name of the element X."""
    return [item.doc.name(item.node)] if _is_element(item) else []


@predicate("label(+X:object, +Name)")
def has_label(item: WebObject, name: str) -> bool:
    return _is_element(item) and item.doc.name(item.node) == name


@predicate("token(+S:object, -X:object)", ordered=True)
def tokens(scope: WebObject) -> Sequence[Token]:
    """X is a token of the element or run S: a start tag, an end tag, or a visible text node."""
    if not isinstance(scope, Element | SiblingRun):
        return ()
    return remember(Tokens, scope.doc).between(scope.node, scope.last if isinstance(scope, SiblingRun) else scope.node)


@predicate("nexttoken(+X:object, -Y:object)", single=True)
def next_token(item: WebObject) -> Sequence[Token]:
    """Y is the token right after X."""
    return remember(Tokens, item.doc).all[item.number + 1 : item.number + 2] if isinstance(item, Token) else ()


@predicate("nexttoken(-X:object, +Y:object)", single=True)
def previous_token(item: WebObject) -> Sequence[Token]:
    return remember(Tokens, item.doc).all[max(0, item.number - 1) : item.number] if isinstance(item, Token) else ()


@predicate("tokenname(+X:object, -Name)", single=True)
def token_name(item: WebObject) -> list[str]:
    """The token X is named as in `<td>`, `</td>` or `#text`."""
    return [item.name] if isinstance(item, Token) else []


# Predicates over a token stream: what compiled transducers are made of.


def as_context(value: object) -> TokenContext:
    context = parse_context(text_of(value))
    if any(item.label != ANY for item in context):
        raise PathError("a context has no labels here; reach a neighbour with `tokenat`, and test its pattern")
    return context


@predicate("tokenize(+S:object, +Tokenizer:tokenizer, -T:any)", single=True)
def tokenize(scope: WebObject, tokenizer: Tokenizer) -> Sequence[Stream]:
    """T is the stream of the tokens within the element S, as the tokenizer names them."""
    return (remember(Stream, scope, tokenizer),) if type(scope) is Element else ()


@predicate("context(+T:any, +Context:context, -X:object)", ordered=True)
def in_context(stream: object, context: TokenContext) -> Sequence[WebObject]:
    """X is a token of the stream T that takes labels, and stands in this context."""
    return stream.matching(context) if isinstance(stream, Stream) else ()


@predicate("tokenat(+T:any, +X:object, +Offset:integer, -Y:object)", single=True)
def token_at(stream: object, item: WebObject, offset: int) -> Sequence[WebObject]:
    """Y stands Offset tokens after X in the stream T, and both take labels."""
    if not isinstance(stream, Stream) or item not in stream.position:
        return ()
    other = stream.slots.get(stream.position[item] + offset)
    return () if other is None else (other,)


@predicate("tokenat(+T:any, -X:object, +Offset:integer, +Y:object)", single=True)
def token_before(stream: object, offset: int, item: WebObject) -> Sequence[WebObject]:
    return token_at(stream, item, -offset)
