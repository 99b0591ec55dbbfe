"""A page's main content: the element that holds its prose, without the clutter inside it."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Literal

from elog.engine.builtins.registry import predicate
from elog.engine.builtins.texts import document_at
from elog.engine.context import remember
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Element, WebObject
from elog.engine.dom.text import BLOCKS, is_hidden, is_hidden_by_markup
from elog.engine.notices import notice_in

_Role = Literal["", "body", "clutter", "suspect"]
"""A suspect is clutter unless the text is in it, as in a `<div class="sidebar-right">` around a whole page."""

_SENTENCE = 60
"""The size from which a block's text is prose. Sizes are bytes of UTF-8, as a CJK character says as much as three."""
_CONTAINERS = frozenset({"body", "main", "article", "section", "div", "form", "center", "td"})
_BY_TAG: dict[str, _Role] = {
    **dict.fromkeys(("nav", "aside", "footer", "dialog", "menu", "search", "figcaption", "svg"), "clutter"),
    **dict.fromkeys(("button", "label", "select", "textarea", "video", "audio", "canvas", "object"), "clutter"),
    **dict.fromkeys(("html", "body", "main", "h1", "h2", "h3", "h4", "tr", "td", "th", "b", "i", "em", "strong"), ""),
}
_LANDMARKS = frozenset({"navigation", "banner", "complementary", "contentinfo", "dialog", "alertdialog", "search"})
# Of a class name or an id, cut into its words: `relatedPosts` and `related-posts` are "related posts".
_BY_NAME: dict[_Role, str] = {
    "clutter": r"comments?|commentlist|kommentare|respond|disqus|cookies?|consent|gdpr|footer|related|relatedposts"
    r"|recommended|recommendations|recirc\w*|outbrain|taboola",
    "suspect": r"nav|navbar|navigation|menu|breadcrumbs?|pagination|pager|side ?bar|masthead|toolbar|toc"
    r"|table of contents|share|sharing|sharedaddy|social|newsletter|subscribe|subscription|signup|optin|popular"
    r"|trending|teasers?|(read|see) (more|next|also)|more (stories|posts|articles)|ads?|advert\w*|promo|cta|modal"
    r"|popup|authors?|byline|bio|dateline|meta|metadata|tags|categories|caption|credits?|disclaimer|disclosure"
    r"|feedback|sr only|screen reader|visually ?hidden|skip|noprint|editsection",
    "body": r"(article|entry|post|story|blog|news) ?(body|content|text)$",
}
_NAMES = {role: re.compile(rf"\b(?:{words})\b") for role, words in _BY_NAME.items()}
# These name a state, a layout or a topic, and not the element's own part.
_NO_ROLE = re.compile(r"\b(has|with|no|not|is|and|enabled?|layout|open)\b|^(tag|category|topic|type|format) |[:\[]")
_WORD_EDGE = re.compile(r"[-_]+|(?<=[a-z])(?=[A-Z])")


@dataclass(slots=True)
class _Box:
    """A block, with the sizes of the text in it that is no clutter."""

    node: Node
    tag: str
    role: _Role
    own: int = 0
    """Of what is in no link, and in no block below it."""
    plain: int = 0
    links: int = 0
    prose: int = 0
    children: list["_Box"] = field(default_factory=list)


@predicate("content(+S:object, -D:object)", single=True)
def content(scope: WebObject) -> Sequence[Element]:
    """D is a copy of the main text within S, without its headline, menus, comments, related links and the like."""
    return remember(_content, scope) if type(scope) is Element else ()


def _content(scope: Element) -> Sequence[Element]:
    doc = scope.doc
    root = doc.root if scope.node is doc.top else scope.node
    titled = _with_ancestors(doc, [*doc.elements_below(root, "h1")])
    kept = titled | _with_ancestors(doc, [*doc.elements_below(root, "main"), *_most_paragraphs(doc, root, titled)])
    top, skipped = _measure(doc, root, kept, ("clutter", "suspect"))
    if top.prose < 2 * _SENTENCE:
        whole = _measure(doc, root, kept, ("clutter",))
        top, skipped = whole if whole[0].prose > 10 * _SENTENCE else (top, skipped)
    if not top.prose:
        return ()
    main = _narrow(doc, top)
    return (document_at(Element(main.node, doc), _markup(doc, main, _omissions(doc, main, titled, skipped))),)


def _with_ancestors(doc: Document, nodes: list[Node]) -> set[Node]:
    found = set[Node]()
    for node in nodes:
        while node is not None and node not in found:
            found.add(node)
            node = doc.parent(node)
    return found


def _most_paragraphs(doc: Document, root: Node, titled: set[Node]) -> list[Node]:
    """The element with the longest run of paragraphs, if that lies in nothing that is surely clutter."""
    sizes = defaultdict[Node, list[int]](list)
    for paragraph in doc.elements_below(root, "p"):
        sizes[doc.parent(paragraph)].append(len(doc.raw_text(paragraph)))
    runs = sorted((node for node in sizes if len(sizes[node]) > 2), key=lambda node: -sum(sizes[node]))
    for node in runs[:5]:
        above = filter(doc.is_element, _with_ancestors(doc, [node]) - titled)
        if all(_role(doc, outer) != "clutter" for outer in above):
            return [node]
    return []


def _role(doc: Document, node: Node) -> _Role:
    role, attribute = _BY_TAG.get(node.tag), doc.attribute
    if role is not None:
        return "" if node.tag == "label" and _is_in_checklist(doc, node) else role
    if attribute(node, "role") in _LANDMARKS:
        return "clutter"
    if attribute(node, "itemprop") == "articleBody":
        return "body"
    names, name = attribute(node, "class") or "", attribute(node, "id")
    # A long id is made from a heading, and names a topic.
    return _role_of_names(names) or (_role_of_names(name) if name and name.count("-") < 3 else "")


def _is_in_checklist(doc: Document, label: Node) -> bool:
    """Such as a recipe's ingredients, each with a box to tick."""
    items = (node for node in islice(doc.ancestors(label), 2) if doc.is_element(node) and node.tag in ("li", "td"))
    return any(doc.attribute(box, "type") == "checkbox" for item in items for box in doc.elements_below(item, "input"))


@lru_cache(maxsize=4096)
def _role_of_names(names: str) -> _Role:
    roles = set(map(_role_of_name, names.split()))
    return "body" if "body" in roles else "clutter" if "clutter" in roles else "suspect" if "suspect" in roles else ""


@lru_cache(maxsize=4096)
def _role_of_name(name: str) -> _Role:
    words = _WORD_EDGE.sub(" ", name).lower()
    for role, pattern in _NAMES.items():
        if pattern.search(words):
            return "" if _NO_ROLE.search(words) else role
    return ""


def _measure(doc: Document, root: Node, kept: set[Node], skipped: tuple[_Role, ...]) -> tuple[_Box, set[Node]]:
    """The boxes from the root down, and the elements that were passed over."""
    text_type, is_element, omitted = doc.text_type, doc.is_element, set[Node]()
    # The style sheet is slow to read, so it is left to `_omissions`.
    box, siblings, is_link, is_code = _Box(root, "div", ""), doc.children(root), False, False
    above: list[tuple[_Box, Iterator[Node], bool, bool]] = []
    while True:
        for node in siblings:
            if type(node) is text_type:
                size = len(node.data.strip().encode(errors="replace"))
                if is_link:
                    box.links += size
                else:
                    box.own += size
            elif is_element(node):
                tag = node.tag
                role = "" if is_code and tag == "span" else _role(doc, node)
                if (role in skipped and node not in kept) or is_hidden_by_markup(doc, node):
                    if tag != "noscript":  # which may hold a lazy image's address
                        omitted.add(node)
                    continue
                above.append((box, siblings, is_link, is_code))
                if role or (tag in BLOCKS and tag != "br"):
                    box = _Box(node, tag, role)
                siblings = doc.children(node)
                is_link = is_link or (tag == "a" and doc.attribute(node, "href") is not None)
                is_code = is_code or tag in ("pre", "code")
                break
        else:
            child = box
            if not above:
                box.prose += box.own
                return box, omitted
            box, siblings, is_link, is_code = above.pop()
            if child is not box:
                child.plain += child.own
                child.prose += child.own if child.own >= _SENTENCE else child.own // 4
                box.children.append(child)
                box.plain += child.plain
                box.links += child.links
                box.prose += child.prose


def _narrow(doc: Document, box: _Box) -> _Box:
    """Goes down while one child has nearly all of the prose, and the text does not go on beside that child."""
    main = box
    while box.children:
        best = max(box.children, key=lambda child: child.prose)
        if best.prose < box.prose * (0.5 if best.role == "body" or best.tag == "article" else 0.8):
            break
        kind = best.tag, doc.attribute(best.node, "class")
        others = (other for other in box.children if other is not best and other.prose >= _SENTENCE)
        if best.tag != "article" and any(
            other.tag == "p" or other.role == "body" or (other.tag, doc.attribute(other.node, "class")) == kind
            for other in others
        ):
            break
        if main.role == "body" and best.role != "body" and best.prose < box.prose:
            break
        box = best
        if (box.tag in _CONTAINERS and main.role != "body") or box.role == "body":
            main = box
    return main


def _omissions(doc: Document, main: _Box, titled: set[Node], skipped: set[Node]) -> set[Node]:
    """With what was skipped: the headline, forms, blocks of links, and what the style sheet hides."""
    omitted, boxes = skipped | set(islice(doc.elements_below(main.node, "h1"), 1)), main.children[:]
    for box in boxes:
        is_links = box.links > box.plain * 2.3 and box.tag in ("div", "section", "ul", "ol", "article")
        is_head = box.tag == "header" and box.node in titled
        if (is_links or is_head or box.tag == "form") and box.prose * 2 <= main.prose:
            omitted.add(box.node)
        else:
            boxes += box.children
    for node in doc.suspects_below(main.node):
        is_shown = node.tag != "noscript" and node not in omitted and omitted.isdisjoint(doc.ancestors(node))
        if is_shown and doc.raw_text(node) and is_hidden(doc, node):
            omitted.add(node)
    return omitted


def _markup(doc: Document, main: _Box, omitted: set[Node]) -> str:
    opened = _with_ancestors(doc, list(omitted)) - omitted  # all else is copied whole
    parts, pending = [], list(doc.children(main.node))[::-1]
    while pending:
        node = pending.pop()
        if type(node) is str:
            parts.append(node)
        elif node in opened:
            attributes = "".join(f' {key}="{html.escape(text)}"' for key, text in doc.attributes(node).items())
            parts.append(f"<{node.tag}{attributes}>")
            pending += [f"</{node.tag}>", *list(doc.children(node))[::-1]]
        elif node not in omitted:
            parts.append(doc.html(node))
        elif node.tag in BLOCKS:
            parts.append("<div></div>")
    return f"<div>{''.join(parts)}</div>"


@predicate("notice(+S:object, -Heading)", single=True)
def notice(scope: WebObject) -> Sequence[str]:
    """The page S says, under this title or heading, that it is missing, down or a check for bots."""
    found = notice_in(scope.html)
    return () if found is None else (found.heading or "checking your browser",)
