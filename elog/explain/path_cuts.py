"""Cuts an XPath or a CSS selector into its steps and their tests, so that each start of it can be tried alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from elog.dom.paths import CssPath, Path, compile_path
from elog.dom.xpath_text import LocationStep, XPathText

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
