"""Finds a text or a name in a page, also where paths and `text` do not look."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import unescape
from itertools import islice

from elog.engine.context import remember
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import Attribute, Element, TextNode, WebObject
from elog.engine.dom.paths import Path, compile_path
from elog.engine.dom.text import content_of, is_hidden
from elog.text import clean
from elog.wrappers.explain.explanation import page_line, quoted, start_tag
from elog.wrappers.explain.path_edits import similar

_MAX_SIGHTINGS = 200
_MAX_CAPTIONS = 5_000
_SHELL_TEXT = 200
_MOUNT_POINTS = "//body//*[@id='root' or @id='app' or @id='__next' or @id='__nuxt' or self::app-root][not(*)]"


@dataclass(frozen=True, slots=True)
class TextMatch:
    item: WebObject
    where: str = ""
    """As in "in a comment". It is empty for what a reader sees."""
    advice: str = ""


def search_key(text: str) -> str:
    return clean(text).casefold()


def sightings(doc: Document, text: str) -> list[TextMatch]:
    """Whatever its case and white space. What a reader sees comes first."""
    page = Element(doc.top, doc)
    places = re.finditer(re.escape(clean(text)), page.text, re.IGNORECASE)
    seen = page.spans(place.span() for place in islice(places, _MAX_SIGHTINGS))
    return [*map(TextMatch, seen), *islice(_unseen(doc, text), _MAX_SIGHTINGS)]


def _unseen(doc: Document, text: str) -> Iterator[TextMatch]:
    needle, escaped = search_key(text), search_key(json.dumps(clean(text))[1:-1])
    for sighting, content in remember(_recesses, doc):
        if (
            needle in (folded := search_key(content))
            or escaped in folded
            or needle in unescape(folded).replace("\\/", "/")
        ):
            yield sighting
    for node in filter(doc.is_element, doc.all_nodes()):
        for key, value in doc.attributes(node).items():
            if needle in search_key(value):
                where = f"in the attribute `{key}` of {start_tag(doc, node)}"
                yield TextMatch(Attribute(node, doc, key), where, f'read it with subatt(S, "{key}", X)')


def _recesses(doc: Document) -> list[tuple[TextMatch, str]]:
    """The parts of a page whose content a reader does not see, each with that content."""
    found = []
    for node in doc.all_nodes():
        if doc.is_element(node):
            if is_hidden(doc, node) and doc.name(node) != "head":
                element = Element(node, doc)
                has_markup = doc.name(node) in ("template", "noscript")
                content = element.raw + "".join(map(doc.html, content_of(doc, node)) if has_markup else ())
                found.append((TextMatch(element, *_kind_of_recess(doc, node)), content))
        elif node is not doc.top and type(node) is not doc.text_type and (content := _comment(doc, node)):
            found.append((TextMatch(TextNode(node, doc), "in a comment", 'select it with "//comment()"'), content))
    return found


def _comment(doc: Document, node: Node) -> str:
    try:
        return doc.data(node) or ""
    except AttributeError:  # a doctype
        return ""


def _kind_of_recess(doc: Document, element: Node) -> tuple[str, str]:
    name, kind = doc.name(element), (doc.attribute(element, "type") or "").lower()
    if name == "script" and "ld+json" in kind:
        return "in a JSON-LD script", "read it with jsonld(S, Type, X) and json(X, Path, Y)"
    if name == "script":
        return "in a script", "select the script, and read it with json(S, Path, X) or subtext(S, Regex, X)"
    if name == "template":
        return "in a <template>", "paths do not enter one; select the template itself for its text"
    if name in ("noscript", "style", "title"):
        return f"in a <{name}>", "select that element itself for its text"
    return f"in the hidden element {start_tag(doc, element)}", "select that element itself for its text"


def markup_out_of_reach(doc: Document, piece: str, *, is_tag: bool) -> Iterator[str]:
    """Where the markup that a piece of a path asks for stands as mere text."""
    name = re.search(r"""(?<=["'])[^"']{3,}(?=["'])|(?<=^[.#])[\w-]{3,}""", piece)
    if not is_tag and not name:
        return
    word = re.escape(name[0] if name else piece)
    markup = re.compile(rf"<{word}[\s>]" if is_tag else rf"<[^<>]{{0,300}}(?<![\w-]){word}(?![\w-])|>\s*{word}\s*<")
    for sighting, content in remember(_recesses, doc):
        if markup.search(content):
            yield f"such markup stands {sighting.where}{page_line(sighting.item)}, where paths do not look"
            return


def similar_texts(doc: Document, text: str) -> Iterator[str]:
    texts = (clean(node.data) for node in doc.all_nodes() if type(node) is doc.text_type)
    sized = (other for other in texts if len(text) // 2 < len(other) <= 2 * len(text))
    if close := similar(clean(text), set(islice(sized, _MAX_CAPTIONS)), 1, 0.7):
        yield f"the page has {quoted(close[0], 80)}"


def empty_shell(doc: Document) -> Iterator[str]:
    """Says so where a page has hardly any text, and leaves the rest to its scripts."""
    page = Element(doc.top, doc)
    if doc.is_xml or not compile_path(Path, "//script[not(contains(@type, 'ld+json'))]").select(page):
        return
    size = len(page.text)
    if size < _SHELL_TEXT // 5 or (size < _SHELL_TEXT and compile_path(Path, _MOUNT_POINTS).select(page)):
        yield "the page looks like an empty shell that JavaScript fills: save it from a browser, or read its JSON"
