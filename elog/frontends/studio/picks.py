"""The page as the user sees it, what they point at, and how that relates to the objects that rules give."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from elog.engine.dom.document import Node
from elog.engine.dom.objects import Attribute, SiblingRun, TextSpan, Value, WebObject, text_of
from elog.engine.dom.parser import decode
from elog.engine.dom.text import BLOCKS
from elog.engine.values.urls import resolve_url
from elog.errors import UsageError
from elog.induction.rules.marks import caption_of, column_header, snake_case
from elog.induction.rules.occurrences import TYPES, ValueLocation, Wanted, object_at, spans_of, whole_locations
from elog.induction.rules.outline import HEADINGS, TEXT, TOP, Outline, outline_of
from elog.induction.rules.readings import Reading, cut, cutters, spread
from elog.induction.rules.search import Region
from elog.induction.templates.drafts import class_name, is_a, stated_name
from elog.text import clean, squash

_EMPHASIS = frozenset({"b", "strong", "em", "i", "u", "mark", "sup", "sub", "small", "font"})
LINK_ATTRIBUTES = {"href": "link", "src": "image", "data-src": "image", "poster": "image", "action": "link"}
_MAX_CUTTERS = 400
_LONG_TEXT = 150
_UNSHOWN = frozenset(
    "script noscript template meta base title frame frameset noframes noembed param source track foreignobject "  # noqa: SIM905
    "animate animatemotion animatetransform set".split()
)
_BOXED = frozenset({"iframe", "object", "embed", "applet", "video", "audio", "canvas", "portal", "fencedframe"})
_KEPT = re.compile(
    "class|id|style|lang|dir|title|alt|hidden|open|role|type|value|checked|selected|placeholder|name|rel|media|start"
    "|(?:col|row)?span|width|height|v?align|(?:bg|border)?color|text|[av]?link|face|size|border|cell(?:padding|spacing)"
    "|nowrap|[hv]space|clear|rows|cols|itemprop|(?:aria|data)-(?!elog)[a-z0-9_-]+"
    "|viewBox|d|points|[cr]?[xy][12]?|r|transform|opacity|(?:fill|stroke)(?:-[a-z]+)?"
)
_PLAIN_TAG = re.compile(r"[A-Za-z][A-Za-z\d-]*")
_CSS_LOAD = re.compile(r"""@import\s*["']([^"'\n]*)["']|url\(\s*(?:"([^"\n]*)"|'([^'\n]*)'|([^()"'\s]*))\s*\)""", re.I)
_DOCTYPE = re.compile(r"<!doctype\s+html(?![^>]*(?:html [23]|transitional//en\"\s*>))", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Pick:
    """A node by its number in the page's outline. The value is its text or an attribute, or a part of that."""

    node: int
    attribute: str | None = None
    part: str | None = None

    def text(self, page: Outline) -> str:
        """The whole, of which `part` is one. Raises UsageError where the page has no such thing."""
        if not TOP < self.node < len(page):
            raise UsageError("the page has no such node")
        return page.text(self.node, self.attribute)

    def value(self, page: Outline) -> str:
        """The part as the page spells it, which a style sheet may have shown in capitals."""
        text, part = self.text(page), clean(self.part or "")
        if part in text:
            return part or text
        found = re.search(re.escape(part), text, re.IGNORECASE)
        if found:
            return found[0]
        raise UsageError(f'"{part[:60]}" is no part of this text')

    def object(self, page: Outline) -> WebObject:
        return object_at(page, ValueLocation(self.node, self.attribute))

    def reading(self, page: Outline, others: Sequence[str] = ()) -> Reading:
        """`others` are texts of the same kind, which the cut should suit too."""
        part, text = self.value(page), self.text(page)
        if part == text:
            return Reading(page.tag[self.node], self.attribute)
        start, end = next(spans_of(text, part), (text.index(part), text.index(part) + len(part)))
        others = spread([other for other in dict.fromkeys(others) if other != text and len(other) < 2000], 12)

        def cost(option: tuple[str, float]) -> float:
            return option[1] + 6 * sum(_misfit(cut(option[0], other), part) for other in others) / (len(others) or 1)

        options = cutters(text, start, end, 1 + min(len(others), 2), frozenset())[:_MAX_CUTTERS]
        fitting = [option for option in options if cut(option[0], text) == [part]]
        if not fitting:
            raise UsageError(f'nothing sets "{part[:60]}" apart in this text; keep more of it')
        return Reading(page.tag[self.node], self.attribute, min(fitting, key=cost)[0])


def _misfit(pieces: list[str], like: str) -> float:
    """A word in a number's place is worse than no piece at all."""
    if len(pieces) != 1:
        return 1.0
    return sum(0.7 * (any(map(test, pieces[0])) != any(map(test, like))) for test in (str.isdigit, str.isalpha))


def aim(page: Outline, text: int) -> int:
    """What a click on a text node means: its element, unless that holds other things than one phrase."""
    element = page.parent[text]
    above = page.ancestors(element)[:3]
    whole = next((node for node in above if page.tag[node] not in _EMPHASIS), TOP)
    is_stressed = page.tag[element] in _EMPHASIS and page.tag[whole] in {"a", "cite", *HEADINGS}
    if (is_stressed or page.tag[element] == "sup") and _is_phrase(page, whole):
        return whole
    return element if _is_phrase(page, element) else text


def _is_phrase(page: Outline, element: int) -> bool:
    if element == TOP or page.end[element] - element > 200:
        return False
    texts = page.texts_in(element)
    if len(texts) < 2:
        return True
    tags = set(page.tag[element + 1 : page.end[element]])
    # Words in a classed element at the end are an addition, as in `<h2>Title <span class="format">Paperback</span>`.
    last = page.children[element][-1]
    if page.classes(last) and page.tag[last] not in _EMPHASIS and sum(map(str.isalpha, page.text(last))) > 3:
        return False
    has_caption = page.text(texts[0]).endswith(":") or page.text(texts[1]).startswith(":")
    return not (tags & BLOCKS or has_caption or ("a" in tags and page.text_size(element) < 200))


def twins(page: Outline, node: int) -> list[int]:
    """The node, and those around and inside it that show just the same text: a click cannot tell them apart."""
    size = page.text_size(node)
    if not size:
        return [node]
    first = page.texts_in(node)[0]
    return [node, *(n for n in (first, *page.ancestors(first)) if n != node and page.text_size(n) == size)]


def host(value: WebObject, reading: Reading | None = None) -> int:
    """The node that a value was read from. The reading tells which of those around a span it was."""
    while isinstance(value, Value):
        value = value.source
    page = outline_of(value.doc)
    around = [page.number[node] for node in (value.node, *value.elements_above()) if node in page.number] or [TOP]
    if isinstance(value, TextSpan):
        for node in around:
            if reading and page.tag[node] == reading.tag and value.text in reading.pieces(page, node):
                return node
        return around[min(1, len(around) - 1)]
    return around[0]


def attribute_of(value: Any) -> str | None:
    while isinstance(value, Value):
        value = value.source
    return value.key if isinstance(value, Attribute) else None


def stand_ins(page: Outline, value: Any, kind: str) -> list[WebObject]:
    """Where a page shows a value that was read from its data, or put together."""
    if isinstance(value, WebObject) and value.doc is page.doc:
        node = host(value)
        if not page.hidden[node] and (page.text_size(node) or page.tag[node] == "img"):
            return [value]
    wanted = (
        Wanted(TYPES[kind].read(value), kind) if kind in ("price", "number", "int", "url") else Wanted(text_of(value))
    )
    if wanted.value in (None, ""):
        return []
    places = [one for one in whole_locations(Region.within(page), wanted) if not page.hidden[one.node]]
    shown = [one for one in places if (page.tag[one.node] == "img" if kind == "url" else not one.attribute)]
    if shown:
        return [object_at(page, min(shown, key=lambda one: page.tag[one.node] != "h1"))]
    is_long = len(wanted.key) > _LONG_TEXT
    texts = (node for node in page.texts if is_long and page.text_size(node) > _LONG_TEXT // 5)
    return [page.object(node) for node in texts if squash(page.text(node)) in wanted.key]


def region_of(scope: WebObject) -> Region:
    page, first = outline_of(scope.doc), host(scope)
    if not isinstance(scope, SiblingRun):
        return Region.within(page, first)
    return Region(page, page.parent[first], range(first, page.end[page.number[scope.last]]))


def suggested_name(page: Outline, pick: Pick) -> str:
    node, text = pick.node, pick.part or pick.text(page)
    if pick.attribute:
        return LINK_ATTRIBUTES.get(pick.attribute) or snake_case(pick.attribute.removeprefix("data-")) or "value"
    same = twins(page, node)
    own_caption = pick.text(page).partition(":")[0] if pick.part and ":" in pick.text(page)[:30] else ""
    cell = next((n for n in (node, *page.ancestors(node)) if page.tag[n] == "td"), None)
    header = column_header(page, cell) if cell else None
    column = page.text(header) if header and page.tag[header] == "th" else ""
    guesses = (
        *(stated_name(page, [n]) for n in same),
        snake_case(caption_of(page, node) or own_caption or column),
        *(concept for concept in ("price", "date", "email") if is_a(concept, text, page.doc.lang)),
        *(class_name(page, [n]) for n in same if page.tag[n] != TEXT or page.parent[n] in same),
        "title" if any(page.tag[n] in {"a", *HEADINGS} for n in same) else "",
    )
    return next((guess for guess in guesses if guess[:1].isalpha()), "value")


def snapshot(page: Outline, *, with_assets: bool = False) -> dict[str, Any]:
    """`nodes` are in the outline's order, so an index is a node's number. `with_assets`, styles and images load.

    Markup would not do: parsed again it may give another tree, and a click would then mean another node. All that could
    run, load or navigate is left out of what is shown. The frame's sandbox and policy are a second defence.

    An element has its `tag` and `attributes`, and `shown`: the tag and the attributes to build it from, or None.
    A text has its `text`, and the `aim` of a click on it. `gap` is the white space before a node.
    """
    nodes: list[dict[str, Any]] = [{"tag": "", "parent": TOP, "end": len(page)}]
    gaps = dict(_gaps(page))
    for number in range(1, len(page)):
        node = {"parent": page.parent[number], "end": page.end[number], "gap": gaps.get(page.nodes[number], "")}
        if page.tag[number] != TEXT:
            shown = _shown(page, number, with_assets)
            nodes.append({**node, "tag": page.tag[number], "attributes": page.attributes[number], "shown": shown})
        elif page.tag[page.parent[number]].lower() == "style":
            nodes.append({**node, "text": _css(page, page.nodes[number].data, with_assets), "aim": number})
        else:
            nodes.append({**node, "text": page.nodes[number].data, "aim": aim(page, number)})
    source = page.doc.page
    start = decode(source.content[:2000], source.content_type, is_xml=False) if source else ""
    return {"nodes": nodes, "quirks": not _DOCTYPE.search(start)}


def _gaps(page: Outline) -> Iterator[tuple[Node, str]]:
    """The outline leaves out blank texts, which separate words and shape a `pre`."""
    gap = ""
    for node in page.doc.all_nodes():
        if node in page.number:
            yield node, gap
            gap = ""
        elif type(node) is page.doc.text_type:
            gap = node.data


def _shown(page: Outline, number: int, with_assets: bool) -> tuple[str, dict[str, str]] | None:
    tag, given = page.tag[number], page.attributes[number]
    if page.doc.is_xml:
        return "div", {"data-elog-xml": tag}
    kept = {name: value for name, value in given.items() if _KEPT.fullmatch(name)}
    for name in kept.keys() & {"style", "fill", "stroke"}:
        kept[name] = _css(page, kept[name], with_assets)
    name = tag.lower()
    if name in _UNSHOWN:
        return None
    if name in _BOXED:
        return "span", {**kept, "data-elog-box": name}
    if name == "link":
        is_style = with_assets and "stylesheet" in given.get("rel", "").lower()
        address = _address(page, given.get("href"), True) if is_style else None
        return (tag, {**kept, "rel": "stylesheet", "href": address}) if address else None
    if name == "img":
        address = _address(page, given.get("data-src") or given.get("src"), with_assets)
        kept |= {"src": address} if address else {"data-elog-image": ""}
    elif name in ("a", "area") and "href" in given:
        kept |= {"href": "#", "tabindex": "-1", "draggable": "false"}  # it only looks like a link
    elif name in ("input", "button", "select", "textarea", "summary"):
        kept |= {"tabindex": "-1", "readonly": ""} | ({"type": "text"} if kept.get("type") == "password" else {})
    if name == "form":
        return "div", kept
    return tag if _PLAIN_TAG.fullmatch(tag) else "span", kept


def _address(page: Outline, written: str | None, with_assets: bool) -> str | None:
    if (written or "").startswith("data:image/"):
        return written
    address = resolve_url(written, page.doc.base_url) if written and with_assets else None
    return address if address and address.startswith(("http://", "https://")) else None


def _css(page: Outline, text: str, with_assets: bool) -> str:
    def rewritten(found: re.Match[str]) -> str:
        written = found[found.lastindex or 0]
        if written.startswith("#"):
            return found[0]
        address = _address(page, written, with_assets)
        url = 'url("{}")'.format(re.sub(r'["\\\n]', "", address)) if address else "none"
        return f"@import {url}" if found.lastindex == 1 else url

    return _CSS_LOAD.sub(rewritten, text)
