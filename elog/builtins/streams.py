"""Predicates over a token stream: what compiled transducers are made of."""

from collections.abc import Sequence

from elog.ambient import remember
from elog.builtins.registry import predicate
from elog.dom.objects import Element, WebObject, text_of
from elog.dom.stream import Stream, Tokenizer
from elog.dom.symbols import ANY, Context, parse_context
from elog.regexes import PathError


def as_context(value: object) -> Context:
    context = parse_context(text_of(value))
    if any(item.label != ANY for item in context):
        raise PathError("a context has no labels here; reach a neighbour with `tokenat`, and test its pattern")
    return context


@predicate("tokenize(+S:object, +Tokenizer:tokenizer, -T:any)", single=True)
def tokenize(scope: WebObject, tokenizer: Tokenizer) -> Sequence[Stream]:
    """T is the stream of the tokens within the element S, as the tokenizer names them."""
    return (remember(Stream, scope, tokenizer),) if type(scope) is Element else ()


@predicate("context(+T:any, +Context:context, -X:object)", ordered=True)
def in_context(stream: object, context: Context) -> Sequence[WebObject]:
    """X is a token of the stream T that takes labels, and stands in this context."""
    return stream.matching(context) if isinstance(stream, Stream) else ()


@predicate("tokenat(+T:any, +X:object, +Offset:integer, -Y:object)", single=True)
def token_at(stream: object, item: WebObject, offset: int) -> Sequence[WebObject]:
    """Y stands Offset tokens after X in the stream T, and both take labels."""
    if isinstance(stream, Stream) and (position := stream.position.get(item)) is not None:
        return () if (other := stream.slots.get(position + offset)) is None else (other,)
    return ()


@predicate("tokenat(+T:any, -X:object, +Offset:integer, +Y:object)", single=True)
def token_before(stream: object, offset: int, item: WebObject) -> Sequence[WebObject]:
    return token_at(stream, item, -offset)
