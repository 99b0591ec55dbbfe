"""Tells a page that a site has served again, though not byte for byte."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from elog.dom.document import Document
from elog.values.urls import resolve_url

_NUMBER = re.compile(r"\d+")


def repeats(new: Document, old: Document) -> bool:
    """Whether the two differ only in one-time tokens, in comments, and in the page numbers of their own URLs."""
    if (shape := _shape(new.url)) != _shape(old.url) or new.raw_text(new.top) != old.raw_text(old.top):
        return False
    return all(left == right for left, right in zip_longest(_markup(new, shape), _markup(old, shape)))


def _shape(url: str | None) -> str:
    return _NUMBER.sub("0", (url or "").partition("?")[0])


def _markup(doc: Document, shape: str) -> Iterator[tuple[str, dict[str, str]]]:
    for element in filter(doc.is_element, doc.all_nodes()):
        name, attributes = doc.name(element), dict(doc.attributes(element))
        attributes.pop("nonce", None)
        if "csrf" in attributes.get("name", "").lower() or attributes.get("type") == "hidden":
            attributes = {"name": attributes.get("name", "")}
        for key in attributes.keys() & {"href", "action"}:
            if _shape(resolve_url(attributes[key], doc.base_url)) == shape:
                attributes[key] = _NUMBER.sub("0", attributes[key])
        yield name, attributes
