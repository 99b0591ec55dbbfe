"""Where on a page a value stands."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from elog.engine.builtins.registry import Catalog
from elog.engine.dom.objects import Attribute, WebObject, text_of
from elog.engine.dom.paths import parts_of
from elog.engine.values.concepts import CONCEPTS
from elog.induction.rules.cuts import occurrences
from elog.induction.rules.marks import is_spellable
from elog.induction.rules.outline import TEXT, Outline
from elog.induction.rules.search import Region
from elog.text import squash

# How a page writes the numbers, prices and dates that stand within its longer texts.


_MENTION_TYPES = Catalog().types
_CONCEPT_OF_TYPE = {"int": "number", "number": "number", "price": "price", "date": "date", "datetime": "date"}
_MAX_TEXT = 600


def mentions(page: Outline, type_name: str) -> Iterator[tuple[str, Any]]:
    """Each as it is written, and as the type reads it."""
    concept = next((one for one in CONCEPTS if one.name == _CONCEPT_OF_TYPE.get(type_name)), None)
    for text, node in {page.text(node): node for node in page.texts}.items() if concept else ():
        if concept and len(text) <= _MAX_TEXT and re.search(r"\d", text):
            spans = [(found.start, found.end) for found in concept.find(text, page.doc.lang)]
            for part in parts_of(page.object(node), spans):
                if (value := _MENTION_TYPES[type_name].read(part)) is not None:
                    yield text_of(part), value


# Where on a page a value stands.


_TYPES = Catalog().types
_MAX_PARTS = 40
_MAX_CARRIER = 20_000
_NO_DATA = frozenset({"width", "height", "colspan", "rowspan", "size", "border"})
STYLING = frozenset({"class", "style"})
"""A value is seldom in these, and then as a part: `star-rating Four`, `background: url(cover.jpg)`."""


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


def key_of(value: Any) -> str:
    """Equal for values that count as the same."""
    if isinstance(value, dict):
        return key_of(value.get("amount"))
    if isinstance(value, str | bool) or value is None:
        return squash(str(value))
    return f"{float(value):.12g}"


def object_at(page: Outline, spot: ValueLocation) -> WebObject:
    return Attribute(page.nodes[spot.node], page.doc, spot.attribute) if spot.attribute else page.object(spot.node)


def read_key(page: Outline, spot: ValueLocation, type_name: str) -> str | None:
    value = _TYPES[type_name].read(object_at(page, spot))
    return None if value is None else key_of(value)


def whole_spots(region: Region, wanted: Wanted) -> list[ValueLocation]:
    """Those that give the value as they are."""
    spots = _index(region.page, wanted.type).get(wanted.key, [])
    low, high = (
        bisect_left(spots, edge, key=lambda spot: spot.node) for edge in (region.nodes.start, region.nodes.stop)
    )
    if wanted.type != "price" or high - low < 2:
        return spots[low:high]
    # The element around an amount may add the currency that the amount's own element lacks.
    exact = [spot for spot in spots[low:high] if _currency(region.page, spot) == wanted.value["currency"]]
    return exact or spots[low:high]


def _currency(page: Outline, spot: ValueLocation) -> str | None:
    currency: str | None = _TYPES["price"].read(object_at(page, spot))["currency"]
    return currency


def written_keys(page: Outline, type_name: str) -> dict[str, str]:
    """For each mention of a type in the page's texts, the key of its value."""
    if (written_keys, type_name) not in page.cache:
        page.cache[written_keys, type_name] = {text: key_of(value) for text, value in mentions(page, type_name)}
    found: dict[str, str] = page.cache[written_keys, type_name]
    return found


def wordings(page: Outline, wanted: Wanted) -> list[str]:
    """The ways in which a value may be written within a longer text."""
    plain = [str(wanted.value)] if wanted.type in ("text", "int", "number") else []
    mentioned = (text for text, key in written_keys(page, wanted.type).items() if key == wanted.key)
    return list(dict.fromkeys([*plain, *mentioned]))


def part_spots(region: Region, wanted: Wanted) -> list[ValueLocation]:
    """Those that hold the value as a part, however it is written."""
    return [spot for text in wordings(region.page, wanted) for spot in partial_spots(region, text)]


def _index(page: Outline, type_name: str) -> dict[str, list[ValueLocation]]:
    if (_index, type_name) not in page.cache:
        page.cache[_index, type_name] = index = dict[str, list[ValueLocation]]()
        for spot, text in _all_spots(page):
            key = text if type_name == "text" else _typed_key(page, spot, text, type_name)
            if key:
                index.setdefault(key, []).append(spot)
    found: dict[str, list[ValueLocation]] = page.cache[_index, type_name]
    return found


def _typed_key(page: Outline, spot: ValueLocation, text: str, type_name: str) -> str | None:
    if type_name == "url":
        return read_key(page, spot, type_name) if spot.attribute and " " not in page.text(*spot) else None
    is_likely = len(text) <= 80 and (type_name == "bool" or re.search(r"\d", text))
    is_link = spot.attribute in ("href", "src", "id")
    return read_key(page, spot, type_name) if is_likely and not is_link else None


def _all_spots(page: Outline) -> Iterator[tuple[ValueLocation, str]]:
    """Each with its squashed text, in document order."""
    for node in range(1, len(page)):
        if not is_spellable(page.tag[node]) or page.tag[node] == "style":
            continue
        if not page.hidden[node] and page.ink_size(node) <= _MAX_CARRIER:
            yield ValueLocation(node), page.ink[page.ink_at(node) : page.ink_at(page.end[node])]
        elif page.hidden[node] and page.end[node] - node <= 40 and len(page.text(node)) <= _MAX_CARRIER:
            yield ValueLocation(node), squash(page.text(node))
        for name, value in page.attributes[node].items():
            if name not in _NO_DATA and name not in STYLING and is_spellable(name):
                yield ValueLocation(node, name), squash(value)


def partial_spots(region: Region, text: str) -> list[ValueLocation]:
    """Those that hold the text as a part, the closest around each occurrence."""
    page, nodes, key = region.page, region.nodes, squash(text)
    found: dict[ValueLocation, None] = {}
    start, stop = page.ink_at(nodes.start) - 1, page.ink_at(nodes.stop)
    while key and len(found) < _MAX_PARTS and (start := page.ink.find(key, start + 1, stop)) >= 0:
        node = page.common_ancestor([page.text_at_ink(start), page.text_at_ink(start + len(key) - 1)])
        for carrier in (node, *page.ancestors(node)[:2]):
            if carrier in nodes and page.ink_size(carrier) <= _MAX_CARRIER and is_spellable(page.tag[carrier]):
                if not any(occurrences(page.text(carrier), text)):
                    break
                found[ValueLocation(carrier)] = None
    unseen = _unseen(page)
    low, high = (bisect_left(unseen, edge, key=lambda pair: pair[0].node) for edge in (nodes.start, nodes.stop))
    inside = (spot for spot, content in unseen[low:high] if key in content and any(occurrences(page.text(*spot), text)))
    return [*found, *sorted(islice(inside, 10 * _MAX_PARTS), key=lambda s: s.attribute in STYLING)][: 2 * _MAX_PARTS]


def _unseen(page: Outline) -> list[tuple[ValueLocation, str]]:
    if _unseen not in page.cache:
        page.cache[_unseen] = [
            (ValueLocation(node, name), squash(page.text(node, name)))
            for node in range(1, len(page))
            for name in [*page.attributes[node], *[None] * _is_hidden_leaf(page, node)]
            if name is None or (name not in _NO_DATA and is_spellable(name))
        ]
    found: list[tuple[ValueLocation, str]] = page.cache[_unseen]
    return found


def _is_hidden_leaf(page: Outline, node: int) -> bool:
    children = page.children[node]
    if page.tag[node] == "style" or "json" in page.attributes[node].get("type", ""):  # JSON is read by its keys
        return False
    return page.hidden[node] and len(children) == 1 and page.tag[children[0]] == TEXT


def nearest_text(page: Outline, text: str) -> str | None:
    """The text on the page that a person most likely meant."""
    wanted, size = text.lower(), len(text.split())
    options: dict[str, str] = {}
    for spot, key in _all_spots(page):
        if 0 < len(key) <= 3 * len(text) + 200:
            words = page.text(*spot).split()
            for start in range(max(1, len(words) - size + 1)):
                options.setdefault((piece := " ".join(words[start : start + size])).lower(), piece)
            options.setdefault(page.text(*spot).lower(), page.text(*spot))
    close = difflib.get_close_matches(wanted, options, 1, 0.55)
    return options[close[0]] if close else None


def not_found(page: Outline, text: str) -> str:
    """The end of a message about a text that is not on a page."""
    near = nearest_text(page, text)
    return f'"{text}" is not on the page' + (f'; the nearest text is "{near}"' if near else "")
