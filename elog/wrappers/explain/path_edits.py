"""Cuts an XPath or a CSS selector into its steps and their tests, so that each start of it can be tried alone."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Literal

from elog.engine.dom.objects import Element, WebObject
from elog.engine.dom.paths import CssPath, Path, compile_path
from elog.engine.dom.text import is_hidden
from elog.engine.dom.xpath_text import LocationStep, XPathText
from elog.text import clean

_STRING = r""""[^"]*"|'[^']*'"""
_NAME = r"(?:[\w-]|\\.)+"
_CSS_PART = re.compile(
    rf"""(?P<comma>\s*,\s*)|(?P<combinator>\s*[>+~]\s*|\s+)|(?P<tag>{_NAME}|\*)"""
    rf"""|[.#]{_NAME}|\[(?:{_STRING}|[^\]"'])*\]|::?{_NAME}(?:\((?:{_STRING}|\([^()]*\)|[^()"'])*\))?|.""",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Cut:
    """A piece of a path. Offsets count into the path's source."""

    kind: Literal["element", "attribute", "test", "other"]
    label: str
    start: int
    end: int
    prefix: str
    """The path up to the end of this piece."""
    joint: tuple[int, int]
    """The `/` or the combinator before its step."""
    tag: tuple[int, int] | None = None
    """Its step's name test."""
    may_be_scope: bool = False
    """It is in the first compound of a longer selector, which the context itself may match."""


def branches(path: Path) -> list[Path]:
    """The alternatives of a union."""
    source = path.source.strip()
    if isinstance(path, CssPath):
        marks = [part.span() for part in _CSS_PART.finditer(source) if part["comma"]]
    else:
        marks = [(bar.start, bar.end) for bar in XPathText(source).tokens if bar.text == "|" and not bar.depth]
    edges = [(0, 0), *marks, (len(source), 0)]
    return [like(path, source[start:end].strip()) for (_, start), (end, _) in pairwise(edges)]


def like(path: Path, source: str) -> Path:
    return compile_path(CssPath if isinstance(path, CssPath) else Path, source, path.namespaces)


def cuts(path: Path) -> list[Cut]:
    """For a path that is no union. The last one reaches its end."""
    source = path.source
    found = list(_css_cuts(source) if isinstance(path, CssPath) else _xpath_cuts(XPathText(source)))
    if not found or found[-1].prefix != source:
        start = found[-1].end if found else 0
        found.append(Cut("test" if found else "other", source[start:].lstrip(")"), start, len(source), source, (0, 0)))
    return found


def _css_cuts(source: str) -> Iterator[Cut]:
    parts = list(_CSS_PART.finditer(source))
    first_joint = next((part.start() for part in parts if part["combinator"]), 0)
    joint, tag = (0, 0), None
    for part in parts:
        start, end = part.span()
        if part["combinator"]:
            joint, tag = (start, end), None
            continue
        tag = (start, end) if part["tag"] else tag
        kind: Literal["element", "attribute", "test"]
        kind = "element" if part["tag"] else "attribute" if part[0].startswith("::attr") else "test"
        label = source[joint[0] if start == joint[1] else start : end].strip()
        yield Cut(kind, label, start, end, source[:end], joint, tag, end <= first_joint)


def _xpath_cuts(xpath: XPathText) -> Iterator[Cut]:
    source = xpath.text
    if any(token.role in ("operator", "function") and not token.predicates for token in xpath.tokens):
        return  # the start of a computed value is no path
    for step in xpath.steps:
        if step.in_predicate:
            continue
        closing, joint = ")" * step.depth, (step.start - len(step.separator), step.start)
        is_element = step.axis != "attribute" and not step.test.endswith(")")
        tag = (step.test_start, step.test_end) if is_element else None
        label, prefix = source[joint[0] : step.test_end], source[: step.test_end] + closing
        kind: Literal["element", "attribute", "other"]
        kind = "element" if is_element else "attribute" if step.axis == "attribute" else "other"
        yield Cut(kind, label, step.test_start, step.test_end, prefix, joint, tag)
        for start, end in _conditions(xpath, step):
            yield Cut("test", f"[{source[start:end].strip()}]", start, end, f"{source[:end]}]{closing}", joint, tag)


def _conditions(xpath: XPathText, step: LocationStep) -> Iterator[tuple[int, int]]:
    """Each predicate of a step, and each part of one that `and` joins."""
    for index, token in enumerate(xpath.tokens):
        if token.text == "[" and token.depth == step.depth and step.test_end <= token.start < step.end:
            closing = xpath.closing(index)
            operators = [one for one in xpath.tokens[index:closing] if one.role == "operator"]
            own = [one for one in operators if one.depth == step.depth + 1]
            joints = [] if any(one.text == "or" for one in own) else [one for one in own if one.text == "and"]
            yield from ((left.end, right.start) for left, right in pairwise([token, *joints, xpath.tokens[closing]]))


# Small changes to the piece of a path that failed. They are guesses: the caller tries them on the page.


Repair = tuple[str, str]
"""Another source for the path, and what makes the difference, where that is not plain to see."""

_MAX_ELEMENTS = 20_000
_MAX_WALKED = 200
_MAX_CAPTION = 80
_WORD = re.compile(r"""(["'])(?P<string>.+?)\1|(?P<sign>[.#@\[=]|attr\(|)(?P<name>[^\W\d][\w-]*)(?![\w(-]|::)""")
_CLASS_EQUALS = re.compile(r"""@class\s*=\s*(["'])([\w\s-]+)\1""")
_TEXT_EQUALS = re.compile(r"""(?:\.|text\(\)|normalize-space\(\.?\))\s*=\s*("[^"]*"|'[^']*')""")


def similar(word: str, known: Iterable[str], most: int = 3, cutoff: float = 0.6) -> list[str]:
    """The closest first, without regard to case. Longer names that hold the word count as well."""
    by_lower = {other.lower(): other for other in sorted(known) if other and other != word}
    close = difflib.get_close_matches(word.lower(), by_lower, most, cutoff)
    holding = sorted((other for other in by_lower if len(word) > 2 and word.lower() in other), key=len)
    return [by_lower[other] for other in dict.fromkeys([*close, *holding])][:most]


class ElementNames:
    """The names and texts of some elements."""

    def __init__(self, found: Sequence[WebObject]) -> None:
        elements = (item for item in found[:_MAX_ELEMENTS] if isinstance(item, Element))
        self.elements = [item for item in elements if item.element() is not None]

    @cached_property
    def _attributes(self) -> list[dict[str, str]]:
        return [item.doc.attributes(item.node) for item in self.elements]

    def tags(self) -> list[str]:
        return list(dict.fromkeys(item.doc.name(item.node) for item in self.elements))

    def attribute_names(self) -> list[str]:
        return list(dict.fromkeys(name for attributes in self._attributes for name in attributes))

    def values(self, name: str) -> list[str]:
        return list(dict.fromkeys(attributes[name] for attributes in self._attributes if attributes.get(name)))

    def classes(self) -> list[str]:
        return list(dict.fromkeys(name for value in self.values("class") for name in value.split()))

    def captions(self) -> list[str]:
        """Among many elements, only the texts that take no walk to read."""
        shown = [item for item in self.elements if not is_hidden(item.doc, item.node)]
        are_few = len(shown) <= _MAX_WALKED
        texts = (item.text if are_few else clean(item.doc.plain_text(item.node) or "") for item in shown)
        return list(dict.fromkeys(text for text in texts if 0 < len(text) <= _MAX_CAPTION))

    def with_children(self) -> "ElementNames":
        children = (Element(node, item.doc) for item in self.elements for node in item.doc.child_elements(item.node))
        return ElementNames([*self.elements, *islice(children, _MAX_ELEMENTS)])


def attribute_in(piece: str, path: Path) -> str | None:
    """The attribute that a test is about."""
    if isinstance(path, CssPath) and piece[:1] in (".", "#"):
        return "class" if piece[0] == "." else "id"
    named = re.search(r"^\[\s*([\w-]+)" if isinstance(path, CssPath) else r"@([\w:-]+)", piece)
    return named[1] if named else "class" if "has-class" in piece else None


def repairs(path: Path, cut: Cut, candidates: ElementNames, any_tag: ElementNames) -> Iterator[Repair]:
    """The likeliest first. `candidates` came to the piece; `any_tag` would pass its step if that named no tag."""
    source, piece = path.source, path.source[cut.start : cut.end]
    yield from _row_groups(path, cut)
    if cut.kind != "element":
        for other, reason in (*_loosened(piece, path), *_respelled(piece, path, cut, candidates)):
            yield source[: cut.start] + other + source[cut.end :], reason
    yield from _deeper(path, cut)
    if cut.tag and cut.kind != "attribute":
        start, end = cut.tag
        written, has_tests = source[start:end], source[end : end + 1] in (".", "#", "[", ":")
        tags = similar(written, any_tag.tags(), 8, 0 if has_tests else 0.5)
        # Tag names are too short for likeness to tell much: h3 and th are equally near h2.
        for tag in sorted(tags, key=lambda tag: tag[0] != written[0].lower()):
            yield source[:start] + tag + source[end:], ""


def _row_groups(path: Path, cut: Cut) -> Iterator[Repair]:
    source, step = path.source, "tbody > " if isinstance(path, CssPath) else "tbody/"
    if (without := re.sub(r"\btbody\s*[>/]?\s*(?=tr\b)", "", source)) != source:
        yield without, "these rows are in no <tbody>"
        yield re.sub(r"\btbody\b", "thead", source), "these rows are in a <thead>"
    elif cut.kind == "element" and source[cut.start : cut.end] == "tr":
        yield source[: cut.start] + step + source[cut.start :], "the page has a <tbody> that the path lacks"


def _deeper(path: Path, cut: Cut) -> Iterator[Repair]:
    source, (start, end) = path.source, cut.joint
    joint, reason = source[start:end].strip(), "it is deeper than a child"
    if isinstance(path, CssPath):
        if joint == ">":
            yield f"{source[:start]} {source[end:]}".strip(), reason
    elif joint == "/" or (not joint and cut.kind != "other"):
        yield f"{source[:start]}//{source[end:]}", reason


def _loosened(piece: str, path: Path) -> Iterator[Repair]:
    if isinstance(path, CssPath):
        if piece[0] in ".#":
            yield ("#" + piece[1:], "it is an id") if piece[0] == "." else ("." + piece[1:], "it is a class")
        return
    if equals := _CLASS_EQUALS.search(piece):
        names = ", ".join(f"{equals[1]}{name}{equals[1]}" for name in equals[2].split())
        yield piece.replace(equals[0], f"has-class({names})"), "`@class=` compares the whole attribute"
    if equals := _TEXT_EQUALS.search(piece):
        yield piece.replace(equals[0], f"normalize-space()={equals[1]}"), "white space or markup differs"


def _respelled(piece: str, path: Path, cut: Cut, candidates: ElementNames) -> Iterator[Repair]:
    attribute, wider = attribute_in(piece, path), candidates.with_children()
    for word in _WORD.finditer(piece):
        group = "string" if word["string"] else "name"
        if word["sign"] in ("@", "[", "attr(") or (cut.kind == "attribute" and group == "name"):
            known = wider.attribute_names()
        elif word["sign"] == ".":
            known = candidates.classes()
        elif word["sign"] == "":
            known = wider.tags()
        elif attribute:
            known = wider.values(attribute) + (wider.classes() if attribute == "class" else [])
        else:
            known = wider.captions()
        for other in similar(word[group], known):
            changed = piece[: word.start(group)] + other + piece[word.end(group) :]
            reason = "the case differs" if other.lower() == word[group].lower() else ""
            yield changed, reason
            if equals := _TEXT_EQUALS.search(changed):
                yield changed.replace(equals[0], f"normalize-space()={equals[1]}"), reason
