"""Finds a text or a name in a page, also where paths and `text` do not look."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator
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

_MAX_MATCHES = 200
_MAX_CAPTIONS = 5_000
_SHELL_TEXT = 200
_MOUNT_POINTS = "//body//*[@id='root' or @id='app' or @id='__next' or @id='__nuxt' or self::app-root][not(*)]"


@dataclass(frozen=True, slots=True)
class TextMatch:
    item: WebObject
    where: str = ""
    """As in "in a comment". It is empty for what a reader sees."""
    advice: str = ""


def similar(word: str, known: Iterable[str], most: int = 3, cutoff: float = 0.6) -> list[str]:
    """The closest first, without regard to case. Longer names that hold the word count as well."""
    by_lower = {other.lower(): other for other in sorted(known) if other and other != word}
    close = difflib.get_close_matches(word.lower(), by_lower, most, cutoff)
    holding = sorted((other for other in by_lower if len(word) > 2 and word.lower() in other), key=len)
    return [by_lower[other] for other in dict.fromkeys([*close, *holding])][:most]


def search_key(text: str) -> str:
    return clean(text).casefold()


def find_text(doc: Document, text: str) -> list[TextMatch]:
    """Whatever its case and white space. What a reader sees comes first."""
    page = Element(doc.top, doc)
    places = re.finditer(re.escape(clean(text)), page.text, re.IGNORECASE)
    seen = page.spans(place.span() for place in islice(places, _MAX_MATCHES))
    return [*map(TextMatch, seen), *islice(_unseen(doc, text), _MAX_MATCHES)]


def _unseen(doc: Document, text: str) -> Iterator[TextMatch]:
    needle, escaped = search_key(text), search_key(json.dumps(clean(text))[1:-1])
    for match, content in remember(_hidden_parts, doc):
        key = search_key(content)
        if needle in key or escaped in key or needle in unescape(key).replace("\\/", "/"):
            yield match
    for node in filter(doc.is_element, doc.all_nodes()):
        for name, value in doc.attributes(node).items():
            if needle in search_key(value):
                where = f"in the attribute `{name}` of {start_tag(doc, node)}"
                yield TextMatch(Attribute(node, doc, name), where, f'read it with subatt(S, "{name}", X)')


def _hidden_parts(doc: Document) -> list[tuple[TextMatch, str]]:
    """The parts of a page whose content a reader does not see, each with that content."""
    found = []
    for node in doc.all_nodes():
        if doc.is_element(node):
            if is_hidden(doc, node) and doc.name(node) != "head":
                element = Element(node, doc)
                has_markup = doc.name(node) in ("template", "noscript")
                content = element.raw + "".join(map(doc.html, content_of(doc, node)) if has_markup else ())
                found.append((TextMatch(element, *_kind_of_hidden(doc, node)), content))
        elif node is not doc.top and type(node) is not doc.text_type and (content := _comment(doc, node)):
            found.append((TextMatch(TextNode(node, doc), "in a comment", 'select it with "//comment()"'), content))
    return found


def _comment(doc: Document, node: Node) -> str:
    try:
        return doc.data(node) or ""
    except AttributeError:  # a doctype
        return ""


def _kind_of_hidden(doc: Document, element: Node) -> tuple[str, str]:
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
    """Where the markup that a piece of a path asks for occurs as mere text."""
    name = re.search(r"""(?<=["'])[^"']{3,}(?=["'])|(?<=^[.#])[\w-]{3,}""", piece)
    if not is_tag and not name:
        return
    word = re.escape(name[0] if name else piece)
    markup = re.compile(rf"<{word}[\s>]" if is_tag else rf"<[^<>]{{0,300}}(?<![\w-]){word}(?![\w-])|>\s*{word}\s*<")
    for match, content in remember(_hidden_parts, doc):
        if markup.search(content):
            yield f"such markup is {match.where}{page_line(match.item)}, where paths do not look"
            return


def similar_texts(doc: Document, text: str) -> Iterator[str]:
    texts = (clean(node.data) for node in doc.all_nodes() if type(node) is doc.text_type)
    sized = (other for other in texts if len(text) // 2 < len(other) <= 2 * len(text))
    for close in similar(clean(text), set(islice(sized, _MAX_CAPTIONS)), 1, 0.7):
        yield f"the page has {quoted(close, 80)}"


def empty_shell(doc: Document) -> Iterator[str]:
    """Says so where a page has hardly any text, and leaves the rest to its scripts."""
    page = Element(doc.top, doc)
    if doc.is_xml or not compile_path(Path, "//script[not(contains(@type, 'ld+json'))]").select(page):
        return
    size = len(page.text)
    if size < _SHELL_TEXT // 5 or (size < _SHELL_TEXT and compile_path(Path, _MOUNT_POINTS).select(page)):
        yield "the page looks like an empty shell that JavaScript fills: save it from a browser, or read its JSON"
