"""Items that a page marks in its own elements, by HTML's microdata or by RDFa, and their properties."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from elog.engine.builtins.embedded import walk_from
from elog.engine.builtins.json_paths import Step
from elog.engine.builtins.links import absolute_url
from elog.engine.builtins.registry import predicate
from elog.engine.context import remember
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Element, JsonValue, Value, WebObject
from elog.engine.dom.paths import Path
from elog.engine.values.tokens import Refusal

_ITEMS = Path("descendant-or-self::*[@itemscope or @typeof]")
_ITEM_PROPERTIES = Path("//*[@itemprop]")
_WITH_ID = Path("//*[@id]")
_LINKS = {
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    **dict.fromkeys(("a", "area", "link"), "href"),
    "object": "data",
}
_MACHINE_VALUES = {"data": "value", "meter": "value", "time": "datetime"}
_URL = re.compile(r"(?:https?:)?//(?:www\.)?(.*)[/#]([^/#]+)/?", re.IGNORECASE)
_Property = tuple[str, WebObject]


@lru_cache(maxsize=1024)
def _parts(name: str) -> tuple[str, str]:
    """The vocabulary or the prefix, and the name within it."""
    url = _URL.fullmatch(name)
    if url:
        return url[1].lower(), url[2]
    prefix, colon, rest = name.partition(":")
    return ("schema.org" if prefix == "schema" else f"{prefix}:", rest) if colon else ("", name)


def _is_named(written: str, wanted: str) -> bool:
    """A bare name fits any vocabulary, and a URL fits a page that leaves the vocabulary out."""
    (vocabulary, name), (wanted_vocabulary, wanted_name) = _parts(written), _parts(wanted)
    return name.lower() == wanted_name.lower() and (
        wanted_vocabulary in ("", vocabulary) or (not vocabulary and not wanted_vocabulary.endswith(":"))
    )


def _typed_items(scope: WebObject) -> list[_Property]:
    types = ((item, f"{item.get('itemtype') or ''} {item.get('typeof') or ''}") for item in _ITEMS.select(scope))
    return [(name, item) for item, names in types for name in names.split() or [""]]


@predicate("microdata(+S:object, -Type, -X:object)", ordered=True)
def items(scope: WebObject) -> list[_Property]:
    """X is an item of microdata or RDFa within S, at any depth, of this type."""
    return list(dict.fromkeys((_parts(name)[1], item) for name, item in remember(_typed_items, scope)))


@predicate("microdata(+S:object, +Type, -X:object)", ordered=True)
def items_of_type(scope: WebObject, wanted: str) -> list[WebObject]:
    return list(dict.fromkeys(item for name, item in remember(_typed_items, scope) if _is_named(name, wanted)))


@predicate("property(+X:object, -Name, -Y:object)", ordered=True)
def properties(item: WebObject) -> list[_Property]:
    """Y is the value of a property of the item or JSON object X itself, not of an item within it."""
    return list(dict.fromkeys((_parts(name)[1], value) for name, value in remember(_properties, item)))


@predicate("property(+X:object, +Name, -Y:object)", ordered=True)
def properties_named(item: WebObject, wanted: str) -> list[WebObject]:
    named = remember(_by_name, item).get(_parts(wanted)[1].lower(), ())
    return list(dict.fromkeys(value for name, value in named if _is_named(name, wanted)))


def _by_name(item: WebObject) -> dict[str, list[_Property]]:
    found: dict[str, list[_Property]] = {}
    for name, value in remember(_properties, item):
        found.setdefault(_parts(name)[1].lower(), []).append((name, value))
    return found


def _properties(item: WebObject) -> list[_Property]:
    """An element that is no item, or the document, has the properties in it that belong to no inner item."""
    if isinstance(item, JsonValue):
        return _in_json(item)
    if type(item) is not Element:
        return []
    is_microdata, is_rdfa = item.get("itemscope") is not None, item.get("typeof") is not None
    found = list(_in_microdata(item)) if is_microdata or not is_rdfa else []
    found += _in_rdfa(item) if is_rdfa or not is_microdata else ()
    return sorted(found, key=lambda pair: pair[1].sort_key())


def _in_json(item: JsonValue) -> list[_Property]:
    walk, kind, source = walk_from(item)
    keys = item.value if isinstance(item.value, dict) else ()
    return [(key, kind(source, *place)) for key in keys for place in walk.values((Step(False, (key,)),))]


def _in_microdata(item: Element) -> Iterator[_Property]:
    doc, names = item.doc, (item.get("itemref") or "").split()
    inner = remember(_leading_to, doc, _ITEM_PROPERTIES)
    pending = [*inner.get(item.node, ()), *(remember(_by_id, doc).get(name) for name in names)]
    seen = {item.node, None}
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        is_item, names = doc.attribute(node, "itemscope") is not None, (doc.attribute(node, "itemprop") or "").split()
        if not is_item:
            pending += inner.get(node, ())
        value = None if not names else Element(node, doc) if is_item else _microdata_value(node, doc)
        if value is not None:
            yield from ((name, value) for name in names)


def _leading_to(doc: Document, path: Path) -> dict[Node, list[Node]]:
    """For each element, the children that hold a match or are one. An item may be the whole page, and have few."""
    children: dict[Node, list[Node]] = {}
    known = set[Node]()
    for node in (found.node for found in path.select(Element(doc.top, doc))):
        while node not in known and (parent := doc.parent(node)) is not None:
            known.add(node)
            children.setdefault(parent, []).append(node)
            node = parent
    return children


def _by_id(doc: Document) -> dict[str | None, Node]:
    return {one.get("id"): one.node for one in reversed(_WITH_ID.select(Element(doc.top, doc)))}


def _microdata_value(node: Node, doc: Document) -> WebObject | None:
    tag = doc.name(node)
    if tag in _LINKS and doc.attribute(node, _LINKS[tag]) is not None:
        return _link(Attribute(node, doc, _LINKS[tag]))
    # The standard has `content` only on `<meta>`, but schema.org's own examples put it on any element.
    for name in ("content", _MACHINE_VALUES.get(tag)):
        if name and doc.attribute(node, name) is not None:
            return Attribute(node, doc, name)
    if tag == "img":
        return _link(Element(node, doc))
    return None if (tag in _LINKS and tag != "a") or tag == "meta" else Element(node, doc)


def _link(holder: WebObject) -> WebObject | None:
    """Both standards make it absolute."""
    with suppress(Refusal):
        url = absolute_url(holder)
        return holder if url == holder.raw else Value(holder, (), url)
    return None


def _in_rdfa(item: Element) -> Iterator[_Property]:
    doc = item.doc
    pending: list[tuple[Node, list[str]]] = [(node, []) for node in doc.child_elements(item.node)]
    while pending:
        node, open_links = pending.pop()
        element = Element(node, doc)
        names = (doc.attribute(node, "property") or "").split()
        links = [name for name in (doc.attribute(node, "rel") or "").split() if ":" in name]
        about, is_item = doc.attribute(node, "about"), doc.attribute(node, "typeof") is not None
        if about is not None and about != (item.get("about") or item.get("resource") or ""):
            yield from ((name, element) for name in open_links)
            continue
        target = element if is_item else _resource(element) if names or links else None
        if open_links:
            # Below a `rel` without a target, items are its values, and properties are theirs.
            yield from ((name, element) for name in open_links if is_item)
        else:
            value = _rdfa_value(element, None if links else target) if names else None
            yield from ((name, value) for name in names if value is not None)
            yield from ((name, target) for name in links if target is not None)
        is_subject = is_item or (doc.attribute(node, "resource") is not None and not names) or (links and target)
        if not is_subject:
            pending += ((child, open_links or links) for child in doc.child_elements(node))


def _resource(element: Element) -> WebObject | None:
    """What it refers to: an item of the page, or else an address."""
    node, doc = element
    name = next((name for name in ("resource", "href", "src") if doc.attribute(node, name) is not None), None)
    if name is None:
        return None
    item = remember(_by_resource, doc).get(doc.attribute(node, name)) if name == "resource" else None
    return item or _link(Attribute(node, doc, name))


def _by_resource(doc: Document) -> dict[str | None, WebObject]:
    return {one.get("about") or one.get("resource"): one for one in reversed(_ITEMS.select(Element(doc.top, doc)))}


def _rdfa_value(element: Element, target: WebObject | None) -> WebObject:
    node, doc = element
    for name in ("content", "datetime"):
        if doc.attribute(node, name) is not None:
            return Attribute(node, doc, name)
    return element if target is None or doc.attribute(node, "datatype") is not None else target
