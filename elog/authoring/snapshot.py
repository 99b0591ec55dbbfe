"""A page's tree as plain data, for a browser to build node by node.

Markup would not do: parsed again it may give another tree, and a click would then mean another node. All that could
run, load or navigate is left out of what is shown. The frame's sandbox and policy stand behind this.
"""

import re
from collections.abc import Iterator
from typing import Any

from elog.authoring.picks import aim
from elog.dom.decoding import decode
from elog.dom.document import Node
from elog.finding.outline import TEXT, TOP, Outline
from elog.values.urls import resolve_url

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


def snapshot(page: Outline, *, with_assets: bool = False) -> dict[str, Any]:
    """`nodes` are in the outline's order, so an index is a node's number. `with_assets`, styles and images load.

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
    """The outline leaves out blank texts, which part words and shape a `pre`."""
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
    if (name := tag.lower()) in _UNSHOWN:
        return None
    if name in _BOXED:
        return "span", {**kept, "data-elog-box": name}
    if name == "link":
        address = (
            with_assets and "stylesheet" in given.get("rel", "").lower() and _address(page, given.get("href"), True)
        )
        return (tag, {**kept, "rel": "stylesheet", "href": address}) if address else None
    if name == "img" and (address := _address(page, given.get("data-src") or given.get("src"), with_assets)):
        kept["src"] = address
    elif name == "img":
        kept["data-elog-image"] = ""
    elif name in ("a", "area") and "href" in given:
        kept |= {"href": "#", "tabindex": "-1", "draggable": "false"}  # it only looks like a link
    elif name in ("input", "button", "select", "textarea", "summary"):
        kept |= {"tabindex": "-1", "readonly": ""} | ({"type": "text"} if kept.get("type") == "password" else {})
    return "div" if name == "form" else tag if _PLAIN_TAG.fullmatch(tag) else "span", kept


def _address(page: Outline, written: str | None, with_assets: bool) -> str | None:
    if (written or "").startswith("data:image/"):
        return written
    address = resolve_url(written, page.doc.base_url) if written and with_assets else None
    return address if address and address.startswith(("http://", "https://")) else None


def _css(page: Outline, text: str, with_assets: bool) -> str:
    def rewritten(found: re.Match[str]) -> str:
        address = _address(page, found[found.lastindex or 0], with_assets)
        url = 'url("{}")'.format(re.sub(r'["\\\n]', "", address)) if address else "none"
        return found[0] if found[found.lastindex or 0].startswith("#") else "@import " * (found.lastindex == 1) + url

    return _CSS_LOAD.sub(rewritten, text)
