"""Where a value occurs on a page: as a whole text or attribute, as a part of one, or in embedded JSON."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from elog.engine.builtins.embedded import json_in, json_ld
from elog.engine.builtins.registry import Catalog
from elog.engine.dom.objects import Attribute, WebObject, text_of
from elog.engine.dom.paths import parts_of
from elog.engine.dom.text import is_hidden
from elog.engine.syntax.printer import quote
from elog.engine.values.concepts import CONCEPTS
from elog.induction.rules.marks import is_generated, is_spellable
from elog.induction.rules.outline import TEXT, TOP, Outline, cached_per_page, grouped
from elog.induction.rules.search import Region
from elog.text import squash

_CONCEPT_OF_TYPE = {"int": "number", "number": "number", "price": "price", "date": "date", "datetime": "date"}
_MAX_TEXT = 600
JSON_LD_BODY = re.compile(r'jsonld\(S, "(\w+)", J\), json\(J, "([^"]+)", X\)')
"""A body that reads JSON-LD, with its type and its path."""
TYPES = Catalog().types
_MAX_PARTS = 40
_MAX_CARRIER = 20_000
_NO_DATA = frozenset({"width", "height", "colspan", "rowspan", "size", "border"})
STYLING = frozenset({"class", "style"})
"""A value is seldom in these, and then as a part: `star-rating Four`, `background: url(cover.jpg)`."""
_KEY = re.compile(r"[\w@$-]+")
_MAX_VALUES = 20_000


class ValueLocation(NamedTuple):
    """A node's text, or one of its attributes."""

    node: int
    attribute: str | None = None


@dataclass(frozen=True)
class Wanted:
    """A value as the output should give it, and the model type that reads it."""

    value: Any
    type: str = "text"

    @cached_property
    def key(self) -> str:
        return key_of(self.value)


def items(label: Any) -> list[Any]:
    """A label as a list, without blanks."""
    found = label if isinstance(label, list | tuple) else [label]
    return [item for item in found if item is not None and (not isinstance(item, str) or item.strip())]


def key_of(value: Any) -> str:
    """The key by which a labelled value is looked up on a page, which ignores white space and currency.

    Whether a wrapper's output is right is a stricter question, and `differences` alone answers it.
    """
    if isinstance(value, dict):
        return key_of(value.get("amount"))
    if isinstance(value, str | bool) or value is None:
        return squash(str(value))
    return f"{float(Decimal(value)):.12g}"  # an int may be too large for `float` alone


NO_KEY = key_of(None)
"""That of what a type cannot read."""


def keys_of(values: Iterable[object], type_name: str | None) -> list[str]:
    """Equal for objects that a field of this type reads alike. It needs an entered context."""
    if type_name in (None, "text"):
        return [squash(text_of(value)) for value in values]
    return [key_of(TYPES[type_name].read(value)) for value in values]


def object_at(page: Outline, location: ValueLocation) -> WebObject:
    node, attribute = location
    return Attribute(page.nodes[node], page.doc, attribute) if attribute else page.object(node)


def whole_locations(region: Region, wanted: Wanted) -> list[ValueLocation]:
    """The locations whose whole text gives the value."""
    page, nodes = region.page, region.nodes
    known = _index(page, wanted.type).get(wanted.key, [])
    low, high = (bisect_left(known, edge, key=lambda location: location.node) for edge in (nodes.start, nodes.stop))
    found = known[low:high]
    if wanted.type != "price" or len(found) < 2:
        return found
    # The element around an amount may add the currency that the amount's own element lacks.
    read, currency = TYPES["price"].read, wanted.value["currency"]
    return [location for location in found if read(object_at(page, location))["currency"] == currency] or found


@cached_per_page
def written_keys(page: Outline, type_name: str) -> dict[str, str]:
    """For each number, price or date that is written within the page's texts, the key of its value."""
    concept = next((one for one in CONCEPTS if one.name == _CONCEPT_OF_TYPE.get(type_name)), None)
    if concept is None:
        return {}
    keys = {}
    for text, node in {page.text(node): node for node in page.texts}.items():
        if len(text) <= _MAX_TEXT and re.search(r"\d", text):
            spans = [(found.start, found.end) for found in concept.find(text, page.doc.lang)]
            for part in parts_of(page.object(node), spans):
                value = TYPES[type_name].read(part)
                if value is not None:
                    keys[text_of(part)] = key_of(value)
    return keys


def wordings(page: Outline, wanted: Wanted) -> list[str]:
    """The ways in which a value may be written within a longer text."""
    plain = [str(wanted.value)] if wanted.type in ("text", "int", "number") else []
    mentioned = (text for text, key in written_keys(page, wanted.type).items() if key == wanted.key)
    return list(dict.fromkeys([*plain, *mentioned]))


def partial_locations(region: Region, wanted: Wanted) -> list[ValueLocation]:
    """The locations that hold the value as a part, however it is written."""
    return [location for text in wordings(region.page, wanted) for location in text_locations(region, text)]


@cached_per_page
def _index(page: Outline, type_name: str) -> dict[str, list[ValueLocation]]:
    keyed = ((_key_at(page, location, text, type_name), location) for location, text in _all_locations(page))
    return grouped((key, location) for key, location in keyed if key)


def _key_at(page: Outline, location: ValueLocation, text: str, type_name: str) -> str | None:
    if type_name == "text":
        return text
    if type_name == "url":
        is_likely = bool(location.attribute) and " " not in page.text(*location)
    else:
        is_link = location.attribute in ("href", "src", "id")
        is_likely = len(text) <= 80 and not is_link and (type_name == "bool" or bool(re.search(r"\d", text)))
    value = TYPES[type_name].read(object_at(page, location)) if is_likely else None
    return None if value is None else key_of(value)


def _all_locations(page: Outline) -> Iterator[tuple[ValueLocation, str]]:
    """Each with its squashed text, in document order."""
    # The outline's text takes no account of style sheets, but an element's own does.
    suspects = (page.number.get(element) for element in page.doc.suspects_below(page.doc.root))
    shown = (node for node in suspects if node and not page.hidden[node])
    abridged = {above for node in shown if is_hidden(page.doc, page.nodes[node]) for above in page.ancestors(node)}
    for node in range(1, len(page)):
        if not is_spellable(page.tag[node]) or page.tag[node] == "style":
            continue
        if node in abridged and page.text_size(node) <= _MAX_CARRIER:
            yield ValueLocation(node), squash(page.text(node))
        elif not page.hidden[node] and page.text_size(node) <= _MAX_CARRIER:
            yield ValueLocation(node), page.visible_text[page.text_offset(node) : page.text_offset(page.end[node])]
        elif "script" in (page.tag[node], page.tag[page.parent[node]]):
            pass  # a type would read the one number in it, whatever that stands for
        elif page.hidden[node] and page.end[node] - node <= 40 and len(page.text(node)) <= _MAX_CARRIER:
            yield ValueLocation(node), squash(page.text(node))
        for name, value in page.attributes[node].items():
            if name not in _NO_DATA and name not in STYLING and is_spellable(name):
                yield ValueLocation(node, name), squash(value)


def text_locations(region: Region, text: str) -> list[ValueLocation]:
    """The locations that hold the text as a part, the closest around each occurrence."""
    page, nodes, key = region.page, region.nodes, squash(text)
    found: dict[ValueLocation, None] = {}
    start, stop = page.text_offset(nodes.start) - 1, page.text_offset(nodes.stop)
    while key and len(found) < _MAX_PARTS and (start := page.visible_text.find(key, start + 1, stop)) >= 0:
        node = page.common_ancestor([page.text_at_offset(start), page.text_at_offset(start + len(key) - 1)])
        for carrier in (node, *page.ancestors(node)[:2]):
            if carrier in nodes and page.text_size(carrier) <= _MAX_CARRIER and is_spellable(page.tag[carrier]):
                if not any(spans_of(page.text(carrier), text)):
                    break
                found[ValueLocation(carrier)] = None
    unseen = _unseen(page)
    low, high = (bisect_left(unseen, edge, key=lambda pair: pair[0].node) for edge in (nodes.start, nodes.stop))
    likely = (location for location, content in unseen[low:high] if key in content)
    inside = (location for location in likely if any(spans_of(page.text(*location), text)))
    return [*found, *sorted(islice(inside, 10 * _MAX_PARTS), key=lambda s: s.attribute in STYLING)][: 2 * _MAX_PARTS]


@cached_per_page
def _unseen(page: Outline) -> list[tuple[ValueLocation, str]]:
    """The attributes and hidden texts, each with its squashed text."""
    found: list[ValueLocation] = []
    for node in range(1, len(page)):
        names = (name for name in page.attributes[node] if name not in _NO_DATA and is_spellable(name))
        found += [ValueLocation(node, name) for name in names]
        if _is_hidden_leaf(page, node):
            found.append(ValueLocation(node))
    return [(location, squash(page.text(*location))) for location in found]


def _is_hidden_leaf(page: Outline, node: int) -> bool:
    children = page.children[node]
    if page.tag[node] == "style" or "json" in page.attributes[node].get("type", ""):  # JSON is read by its keys
        return False
    return page.hidden[node] and len(children) == 1 and page.tag[children[0]] == TEXT


def not_found(page: Outline, text: str) -> str:
    """The end of a message about a text that is not on a page, with the one that a person most likely meant."""
    wanted, size = text.lower(), len(text.split())
    options: dict[str, str] = {}
    for location, key in _all_locations(page):
        if 0 < len(key) <= 3 * len(text) + 200:
            words = page.text(*location).split()
            for start in range(max(1, len(words) - size + 1)):
                piece = " ".join(words[start : start + size])
                options.setdefault(piece.lower(), piece)
            options.setdefault(page.text(*location).lower(), page.text(*location))
    close = difflib.get_close_matches(wanted, options, 1, 0.55)
    return f'"{text}" is not on the page' + (f'; the nearest text is "{options[close[0]]}"' if close else "")


@cached_per_page
def json_sources(page: Outline) -> dict[str, list[Any]]:
    """For each rule body that leads from the document S into JSON, the plain values that it gives."""
    roots = [(f"jsonld(S, {quote(kind)}, J)", item.value, 3) for kind, item in json_ld(page.object(TOP))]
    for node in page.by_tag.get("script", ()):
        name, kind = (page.attributes[node].get(key, "") for key in ("id", "type"))
        if kind.endswith("/json") and re.fullmatch(r"[A-Za-z_][\w-]*", name) and not is_generated(name):
            roots.append((f'subelem(S, css("script#{name}"), J)', json_in(page.object(node)), 12))
    return grouped(
        (f"{start}, json(J, {quote(path)}, X)", value)
        for start, data, depth in roots
        for path, value in _leaves(data, depth)
    )


def _leaves(data: Any, depth: int) -> Iterator[tuple[str, Any]]:
    pending, count = [("", data, 0)], 0
    while pending and (count := count + 1) < _MAX_VALUES:
        path, value, level = pending.pop()
        if isinstance(value, list):
            pending += [(path, item, level) for item in reversed(value)]
        elif isinstance(value, dict):
            inner = [(key, item) for key, item in value.items() if _KEY.fullmatch(key) and level < depth]
            pending += [(f"{path}.{key}".lstrip("."), item, level + 1) for key, item in reversed(inner)]
        elif value is not None and path:
            yield path, value


def spans_of(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Where a value occurs in a text, whatever its spacing, without being part of a longer word or number."""
    letters = "".join(value.split())
    exact = re.escape(value) if value in text else " ?".join(map(re.escape, letters))
    for match in re.finditer(exact, text) if letters else ():
        if not _splits(text, match.start()) and not _splits(text, match.end()):
            yield match.span()


def _splits(text: str, position: int) -> bool:
    if not 0 < position < len(text):
        return False
    left, right = text[position - 1], text[position]
    # Scripts without spaces have no word ends to go by.
    is_spaced_script = max(left, right) < "\u0e00"
    in_word = left.isalpha() and right.isalpha() and is_spaced_script and left.islower() <= right.islower()
    return in_word or (left.isdigit() and right.isdigit())
