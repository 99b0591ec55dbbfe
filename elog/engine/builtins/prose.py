"""An object's text with its lines, and as Markdown."""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal

import turbohtml

from elog.engine.builtins.links import absolute_url
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Computed, Element, SiblingRun, WebObject, raw_of
from elog.engine.dom.text import BLOCKS, clean_all, content_of, is_hidden
from elog.engine.values.tokens import Refusal

_CELLS = ("td", "th")
_LINKS = {"a": "href", "img": "src"}
_KEPT_ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "a": (),
    "img": ("alt",),
    "ol": ("start",),
    "pre": ("class",),
    "code": ("class",),
    **dict.fromkeys(_CELLS, ("colspan", "rowspan")),
}
_SAFE_URL = re.compile(r"(?:https?|ftp|mailto|tel):|[^:]*(?:[/?#]|$)", re.IGNORECASE)
# The library takes these blocks for inline elements, and would join their words.
_AS_DIV = frozenset(
    "center dialog dir fieldset form hgroup legend listing optgroup option plaintext search select textarea xmp".split()  # noqa: SIM905
)
_Event = tuple[Literal["text", "open", "close"], Node]


def _as_inline_html(element: turbohtml.Element, content: str) -> str:
    """CommonMark has no other form for raised and lowered text, and without one 24 and a raised 95 are 2495."""
    return f"<{element.tag}>{content}</{element.tag}>" if content else ""


_MARKDOWN = turbohtml.Markdown(
    tables=turbohtml.Markdown.Tables(cell_blocks="text"), converters=dict.fromkeys(("sup", "sub"), _as_inline_html)
)


def text_with_lines(value: object) -> str:
    """A line for each block and `<br>`, and those of `<pre>`. A table's row is one line."""
    nodes = _nodes_of(value)
    if nodes is None:
        return _tidy(raw_of(value.value if type(value) is Computed else value))
    assert isinstance(value, WebObject)
    doc, parts = value.doc, []
    # Plain text and XML have their lines in the source.
    verbatim = doc.is_xml + sum(doc.name(node) == "pre" for node in value.elements_above())
    for event, node in _visible(doc, nodes):
        if event == "text":
            parts.append(node.data if verbatim else node.data.replace("\n", " "))
            continue
        name = doc.name(node)
        if name in BLOCKS:
            verbatim += (name in ("pre", "textarea")) * (1 if event == "open" else -1)
            parts.append(" " if name in _CELLS else "\n")
    return _tidy("".join(parts))


def _tidy(text: str) -> str:
    return "\n".join(filter(None, clean_all(list(filter(str.strip, text.split("\n"))))))


def markdown_of(value: object) -> str:
    """The library is given a copy with only what is seen, and with its links resolved as `url` resolves them."""
    nodes = _nodes_of(value)
    if nodes is None:
        markup = "".join(f"<p>{html.escape(line)}</p>" for line in text_with_lines(value).split("\n"))
    else:
        assert isinstance(value, WebObject)
        markup = "".join(_markup(value.doc, event, node) for event, node in _visible(value.doc, nodes))
    return turbohtml.parse(markup).to_markdown(_MARKDOWN).strip()


def _markup(doc: Document, event: str, node: Node) -> str:
    if event == "text":
        return html.escape(node.data, quote=False)
    name = doc.name(node)
    name = "div" if name in _AS_DIV else name
    if event == "close":
        return "" if name == "br" else f"</{name}>"
    if name not in _KEPT_ATTRIBUTES:
        return f"<{name}>"
    attributes = {key: doc.attribute(node, key) for key in _KEPT_ATTRIBUTES[name]}
    if name in _LINKS:
        with suppress(Refusal, ValueError):
            url = absolute_url(Element(node, doc)) if name == "img" or doc.attribute(node, "href") else ""
            attributes[_LINKS[name]] = url if _SAFE_URL.match(url) else None
        if name == "img" and not attributes.get("src"):
            return ""
    return f"<{name}" + "".join(f' {key}="{html.escape(text)}"' for key, text in attributes.items() if text) + ">"


def _nodes_of(value: object) -> list[Node] | None:
    """None for what is only text."""
    if isinstance(value, SiblingRun):
        return list(value.members())
    if not isinstance(value, Element):
        return None
    doc, node = value.doc, value.node
    # What was selected is shown, even if it is hidden; and a part of a list or a table stands for its content.
    if value.element() is None or is_hidden(doc, node) or doc.name(node) in ("li", "tr", "tbody", *_CELLS):
        return list(content_of(doc, node))
    return [node]


def _visible(doc: Document, nodes: Iterable[Node]) -> Iterator[_Event]:
    text_type, is_element = doc.text_type, doc.is_element
    above: list[tuple[Iterator[Node], Node]] = []
    siblings, suspects = iter(nodes), set[Node]()
    while True:
        for node in siblings:
            if type(node) is text_type:
                yield "text", node
            elif is_element(node) and not ((not above or node in suspects) and is_hidden(doc, node)):
                if not above:
                    suspects = set(doc.suspects_below(node))
                yield "open", node
                above.append((siblings, node))
                siblings = doc.children(node)
                break
        else:
            if not above:
                return
            siblings, parent = above.pop()
            yield "close", parent
