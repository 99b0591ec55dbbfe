"""Texts as documents, and in parts: `parse` and `split`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

import simplejson

from elog.engine.builtins.prose import text_with_lines
from elog.engine.builtins.registry import predicate
from elog.engine.context import current_context, remember
from elog.engine.dom.document import Document
from elog.engine.dom.objects import (
    Element,
    JsonValue,
    SiblingRun,
    StateValue,
    WebObject,
    as_object,
    is_json_ld,
    text_of,
)
from elog.engine.dom.parser import Parser, parse_page
from elog.engine.dom.paths import Path
from elog.engine.dom.references import unfolded
from elog.engine.dom.text import content_of, unescape_html, visible_length
from elog.engine.page import RawPage
from elog.engine.regexes import Regex
from elog.errors import ExtractionError, InputError, LimitError
from elog.text import clean, clipped

MAX_NESTING = 8
"""Of texts within parsed texts. A recursive rule would otherwise parse a plain word for ever."""
_WHOLE_ELEMENT = re.compile(r"\s*<([A-Za-z_][\w:.]*)[\s>].*</\1>\s*", re.DOTALL)


@predicate("parse(+X:any, -D:object)", single=True)
def parse(value: object) -> Sequence[Element]:
    """D is the document node of X's text, read as HTML, XML or JSON. Links resolve as in X's page."""
    origin, known = as_object(value), current_context().parsed
    if origin not in known:
        known[origin] = _parsed(origin)
    found: Sequence[Element] = known[origin]
    return found


def _parsed(origin: WebObject) -> Sequence[Element]:
    markup = _markup_in(origin)
    if not clean(markup):
        return ()
    return (document_at(origin, markup),)


def document_at(origin: WebObject, markup: str) -> Element:
    """A document that stands where an object of another one does."""
    host = origin.doc.host
    _check_limits(origin, markup)
    try:
        doc = _read(markup, host)
    except InputError as error:
        raise ExtractionError(f'`parse` cannot read "{clipped(clean(markup))}": {error}') from None
    doc.origin, doc.order = origin, host.order
    return Element(doc.top, doc)


def _markup_in(origin: WebObject) -> str:
    if isinstance(origin, StateValue) and isinstance(origin.value, dict | list):
        return simplejson.dumps(unfolded(origin.value), ensure_ascii=False)
    text = origin.raw
    if isinstance(origin, JsonValue):
        is_escaped = "<" not in text and is_json_ld(origin.source)
        return unescape_html(text) if is_escaped else text
    if type(origin) is not Element or origin.element() is None:
        return text
    node, doc = origin
    children = list(content_of(doc, node))
    if any(map(doc.is_element, children)):
        # These hold their markup as elements. Elsewhere elements only colour or break the markup's text.
        holds_elements = doc.is_xml or doc.name(node) in ("noscript", "template")
        return "".join(map(doc.html, children)) if holds_elements else text
    return text if text.strip() else "".join(map(doc.data, children))  # nothing but comments


def _check_limits(origin: WebObject, markup: str) -> None:
    depth, doc = 1, origin.doc
    while doc.origin is not None:
        depth, doc = depth + 1, doc.origin.doc
    if depth > MAX_NESTING:
        raise ExtractionError(f"`parse` reads texts within texts more than {MAX_NESTING} deep")
    sizes: Counter[Document] = remember(Counter)
    sizes[doc] += len(markup)
    most = current_context().limits.max_bytes
    if sizes[doc] > most:
        raise LimitError(f"`parse` reads more than {most:,} characters of one page", "max_bytes")


def _read(markup: str, host: Document) -> Document:
    limits = current_context().limits
    parser: Parser = "turbohtml" if host.is_xml or host.dialect == "turbohtml" else "lxml"
    # A text has no Content-Type to say that it is XML.
    root = _WHOLE_ELEMENT.fullmatch(markup)
    if root and root[1].lower() not in _html_names():
        with suppress(InputError):
            return parse_page(RawPage(markup, host.url, "application/xml"), parser, limits)
    return parse_page(RawPage(markup, host.url), parser, limits)


@cache
def _html_names() -> frozenset[str]:
    from lxml.html.defs import tags

    return frozenset({*tags, "main", "picture", "template", "dialog", "search", "slot", "data", "bdi", "svg"})


@predicate("split(+X:any, +Separator:any, -Y:object)", ordered=True)
def split(value: object, separator: object) -> list[WebObject]:
    """Y is a trimmed, non-empty part of X, in order. The separator is a text or a `re(…)`."""
    whole = as_object(value)
    text = whole.text
    cuts = list(_separators(text, separator))
    lined = text_with_lines(whole) if isinstance(whole, Element | SiblingRun) else whole.raw
    if lined != text and clean(lined) == text:
        # A line break or a tab is a space in an object's text.
        cuts = sorted({*cuts, *_carried_over(list(_separators(lined, separator)), lined, text)})
    ranges, position = [], 0
    for start, end in (*cuts, (len(text), len(text))):
        part = text[position:start]
        if part.strip():
            first = position + len(part) - len(part.lstrip())
            ranges.append((first, first + len(part.strip())))
        position = max(position, end)
    return whole.spans(ranges)


def _separators(text: str, separator: object) -> Iterable[tuple[int, int]]:
    if isinstance(separator, Regex):
        return (match.span() for match in separator.matches(text))
    if isinstance(separator, Path):
        raise ExtractionError("`split` needs a text or a `re(…)` as its separator, not a selector")
    literal = text_of(separator)
    if not literal:
        raise ExtractionError("`split` needs a separator that is not empty")
    return (match.span() for match in re.finditer(re.escape(literal), text))


def _carried_over(cuts: list[tuple[int, int]], source: str, text: str) -> Iterator[tuple[int, int]]:
    """From a text to the same one with its white space collapsed."""
    offsets = [offset for offset, character in enumerate(text) if character != " "] + [len(text)]
    position = seen = 0
    for start, end in cuts:
        before = seen + visible_length(source[position:start])
        position, seen = end, before + visible_length(source[start:end])
        yield offsets[before], offsets[seen]
