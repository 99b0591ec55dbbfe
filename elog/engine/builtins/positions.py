"""Predicates about where an object stands: in the tree, among the tokens, and before or after a landmark.

Those over a token stream are what compiled transducers are made of.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from elog.engine.builtins.registry import predicate
from elog.engine.builtins.selection import Selector
from elog.engine.context import remember
from elog.engine.dom.document import Node
from elog.engine.dom.objects import Element, SiblingRun, TextNode, WebObject, encloses, text_of
from elog.engine.dom.paths import Path, select
from elog.engine.dom.stream import ANY, Stream, Token, TokenContext, Tokenizer, Tokens, parse_context
from elog.engine.dom.text import positions_of, vicinity
from elog.engine.regexes import PathError

TREE_SIGNATURE = frozenset({"firstchild", "nextsibling", "child", "lastsibling", "leaf", "label"})
"""Where nothing else binds an argument of one of these, it ranges over all elements."""
UNBOUNDED = -1
DISTANCE_TESTS: dict[Callable[..., bool], bool] = {}
"""The implementations of `before` and `after`, and whether each is that of `before`."""
_ALL_TEXTS = ("//text()", ".//text()")
_WHOLE_NODES = frozenset({Element, TextNode})
_MAX_WALKS = 50
_ANYWHERE = "+S:object, +X:object, +Path:path"
_WITHIN = f"{_ANYWHERE}, +Min:integer, +Max:integer"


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


class _Landmarks:
    """What a path selects from a scope, sorted so that those at a given distance are found by bisection.

    Landmarks after an object are kept with negated points and counts, which makes both directions the same search.
    """

    def __init__(self, scope: WebObject, path: Selector, before: bool) -> None:
        self.positions = positions = positions_of(scope.doc)
        edges = [(found.extent()[1] if before else -found.extent()[0], found) for found in select(scope, path)]
        edges.sort(key=lambda edge: edge[0])
        self.points = [point for point, _ in edges]
        self.objects = [found for _, found in edges]
        self.counts = [positions.texts_started_by(p) if before else -positions.texts_ended_by(-p) for p in self.points]


def _near(
    before: bool, scope: WebObject, item: WebObject, path: Selector, least: int, most: int
) -> Iterator[tuple[WebObject, int]]:
    if item.doc is not scope.doc:
        return
    landmarks = remember(_Landmarks, scope, path, before)
    start, end = item.extent()
    point = start if before else -end
    count = landmarks.positions.texts_ended_by(start) if before else -landmarks.positions.texts_started_by(end)
    high = bisect_right(landmarks.points, point)
    if least > 0:
        high = bisect_right(landmarks.counts, count - least, hi=high)
    low = 0 if most <= UNBOUNDED else bisect_left(landmarks.counts, count - most, hi=high)
    for index in range(high - 1, low - 1, -1):
        # Two spans of one text node have no node between them.
        yield landmarks.objects[index], max(0, count - landmarks.counts[index])


def _holds(
    before: bool, wanted: bool, scope: WebObject, item: WebObject, path: Selector, least: int = 0, most: int = UNBOUNDED
) -> bool:
    return (next(_near(before, scope, item, path, least, most), None) is not None) == wanted


def select_beside(
    before: bool, path: Path, landmarks: Path, least: int, most: int, scope: WebObject
) -> list[WebObject]:
    """What `path` selects, where `before` or `after` holds of it. The cost follows the landmarks, not the page."""
    doc, marks = scope.doc, landmarks.select_shared(scope)
    if not marks:
        return []
    near = _around(marks, before, least, most) if doc.any_context else None
    if near is not None and path.source in _ALL_TEXTS and type(scope) is Element:
        texts = [node for node in near if type(node) is doc.text_type and scope.node in node.ancestors]
        if len(marks) == 1 or len(texts) < 2:
            return [TextNode(node, doc) for node in (texts if before else reversed(texts))]
    found = path.select_shared(scope)
    if near is not None and _WHOLE_NODES.issuperset(map(type, found)):
        return [item for item in found if item.node in near]
    return [item for item in found if _holds(before, True, scope, item, landmarks, least, most)]


def _around(marks: Sequence[WebObject], onward: bool, least: int, most: int) -> dict[Node, None] | None:
    if len(marks) > _MAX_WALKS or not _WHOLE_NODES.issuperset(map(type, marks)):
        return None
    near: dict[Node, None] = {}
    for mark in marks:
        nodes = vicinity(mark.doc, mark.node, onward, least, most)
        if nodes is None:
            return None
        near |= dict.fromkeys(nodes)
    return near


for _name, _before, _where in (("before", True, "ends before X starts"), ("after", False, "starts after X ends")):
    _doc = f"A landmark, selected by Path from S, {_where}"
    _bounded = f"{_doc}, with Min to Max visible text nodes between them; a Max of -1 is unbounded."
    _test = partial(_holds, _before, True)
    DISTANCE_TESTS[_test] = _before
    predicate(f"{_name}({_ANYWHERE})", f"{_doc}.")(_test)
    predicate(f"{_name}({_WITHIN})", _bounded)(_test)
    predicate(f"{_name}({_WITHIN}, -Y:object, -D)", f"{_bounded} Y is it, at distance D.")(partial(_near, _before))
    for _arguments in (_ANYWHERE, _WITHIN):
        predicate(f"not{_name}({_arguments})", f"The same as `not {_name}(…)`.")(partial(_holds, _before, False))

predicate("encloses(+X:object, +Y:object)", "Y lies within X, or is X.")(encloses)


@predicate("precedes(+X:object, +Y:object)")
def precedes(first: WebObject, second: WebObject) -> bool:
    """X comes before Y in document order."""
    return first.sort_key() < second.sort_key()


def _start(item: WebObject) -> tuple[int, ...]:
    origin = item.doc.origin
    return (item.doc.order, item.extent()[0]) if origin is None else (*_start(origin), item.extent()[0])


class OrderedObjects:
    """Web objects in document order. Records without a container are grouped by the nearest one before or after."""

    def __init__(self, values: Sequence[object]) -> None:
        self.items = sorted((value for value in values if isinstance(value, WebObject)), key=lambda v: v.sort_key())
        self.starts = list(map(_start, self.items))

    def __str__(self) -> str:
        return f"{len(self.items)} in order"


@predicate("preceding(+Among:any, +X:object, -Y:object)", single=True)
def preceding(among: object, item: WebObject) -> Sequence[WebObject]:
    """Y is the last of `ordered{…}` that starts no later than X, in X's document."""
    if not isinstance(among, OrderedObjects):
        return ()
    place = bisect_right(among.starts, _start(item))
    return [found for found in among.items[max(0, place - 1) : place] if found.doc is item.doc]


@predicate("following(+Among:any, +X:object, -Y:object)", single=True)
def following(among: object, item: WebObject) -> Sequence[WebObject]:
    """Y is the first of `ordered{…}` that starts no earlier than X, in X's document."""
    if not isinstance(among, OrderedObjects):
        return ()
    place = bisect_left(among.starts, _start(item))
    return [found for found in among.items[place : place + 1] if found.doc is item.doc]
