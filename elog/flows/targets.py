"""Finds the element that a flow means, by falling back through its paths."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from elog.engine.dom.document import Document
from elog.engine.dom.objects import Element
from elog.engine.dom.paths import CssPath, Path, compile_path
from elog.engine.regexes import PathError
from elog.errors import ExtractionError
from elog.text import clean

MAX_CAPTION = 60
_FIELDS = ("input", "select", "textarea")
_BUTTONS = ("submit", "button", "reset")
_LABELS = Path("ancestor::label")
_LABELS_FOR = Path("//label[@for]")
_PICTURES = Path(".//*/@alt | .//*/@aria-label")


class FlowError(ExtractionError):
    """An action could not be done."""

    code = "flow"


class NotFound(FlowError):
    """The page has no such element, popup or download, or does not say which one is meant."""


def css(selector: str) -> Path:
    """A CSS selector. A plain string is XPath, as in rules."""
    return compile_path(CssPath, selector)


def as_path(path: str | Path) -> Path:
    return path if isinstance(path, Path) else compile_path(Path, path)


def spelled(path: Path) -> str:
    return f"css({path.source!r})" if isinstance(path, CssPath) else path.source


class Target:
    """One element, by several paths, the best first.

    `text` is its caption. `within` is a text of the row or box that sets it apart from others with that caption.
    `place` is a path by position alone, which only ever confirms what another path or the caption says.
    """

    def __init__(
        self, *paths: str | Path, text: str | None = None, within: str | None = None, place: str | None = None
    ) -> None:
        if not paths:
            raise TypeError("a Target needs a path")
        self._paths, self._text, self._within = list(map(as_path, paths)), text, within
        self._place = None if place is None else as_path(place)

    def __str__(self) -> str:
        return spelled(self._paths[0]) + (f' ("{self._text}")' if self._text else "")


class Located(NamedTuple):
    element: Element
    notice: str | None = None
    """How it was found, unless that was by the first path with nothing against it."""


def _css_hint(path: Path, top: Element) -> str:
    with suppress(PathError):
        if css(path.source).select(top):
            return f"; a plain string is XPath, so write css({path.source!r})"
    return ""


def choose(target: Target, doc: Document, shown: Callable[[Sequence[Element]], list[Element]]) -> Located:
    """Raises NotFound rather than guess. Each path has a vote, which it shares out among its matches.

    `shown` keeps those of the elements that a person could see.
    """
    top, paths = Element(doc.top, doc), [*target._paths, *filter(None, [target._place])]
    matches = [[found for found in path.select(top) if type(found) is Element] for path in paths]
    visible = set(shown(list({element for found in matches for element in found})))
    matches = [[element for element in found if element in visible] or found for found in matches]
    votes, ranked = Counter[Element](), matches[: len(target._paths)]
    for rank, found in enumerate(matches):
        votes.update(dict.fromkeys(found, 1000 * (20 - min(rank, 10)) // max(1, len(found))))
    if not votes:
        more = f", nor its {len(paths) - 1} other paths" if len(paths) > 1 else _css_hint(paths[0], top)
        raise NotFound(f"nothing matches {target}{more}")
    named = {element for found in ranked for element in found}
    fitting = [element for element, _ in votes.most_common() if _fits(target, element, element in named)]
    if len(fitting) > 1 and votes[fitting[0]] == votes[fitting[1]]:
        raise NotFound(f"{len(fitting)} elements match {target}; say which is meant")
    element = fitting[0] if fitting else _renamed(target, matches, ranked)
    if fitting and matches[0] == [element]:
        return Located(element)
    by = next((path for path, found in zip(paths, matches, strict=True) if found == [element]), None)
    way = f"by {spelled(by)}" if by else "where most of its paths meet"
    change = "" if fitting else f', though it now reads "{caption(element)}"'
    return Located(element, f"{target} has changed; it was found {way}{change}")


def _renamed(target: Target, matches: list[list[Element]], ranked: list[list[Element]]) -> Element:
    """Under another caption, as in another language, the first path must match, and one more agree."""
    sure = {found[0] for found in ranked if len(found) == 1}
    if len(sure) == 1 and matches[0] == [*sure] and matches.count([*sure]) > 1 and _is_in_its_row(target, *sure):
        return sure.pop()
    other = next(found[0] for found in matches if found)
    raise NotFound(f'{target} is not on the page; its paths lead to "{caption(other)}", which may be something else')


def _fits(target: Target, element: Element, is_named: bool) -> bool:
    """If only its position has led to an element, its words must set it apart."""
    if target._text not in (None, caption(element)) or not _is_in_its_row(target, element):
        return False
    return is_named or bool(target._within or (target._text and not twins(element)))


def _is_in_its_row(target: Target, element: Element) -> bool:
    return target._within is None or target._within in row_of(element).text


def caption(element: Element) -> str:
    """What a person would call it. For a field that is its label, never its value."""
    doc, said = element.doc, ""
    if doc.name(element.node) not in _FIELDS:
        said = "" if element.get("contenteditable") is not None else element.text
    elif element.get("type") in _BUTTONS:
        said = element.get("value") or ""
    else:
        said = _label_of(element).removesuffix(element.text)
    for name in ("aria-label", "placeholder", "title", "alt"):
        said = said or element.get(name) or ""
    return clean(said or next((picture.text for picture in _PICTURES.select(element)), ""))[:MAX_CAPTION].strip()


def _label_of(field: Element) -> str:
    doc = field.doc
    if _LABELS_FOR not in doc.cache:
        doc.cache[_LABELS_FOR] = {label.get("for"): label.node for label in _LABELS_FOR.matching(doc)[::-1]}
    node = doc.cache[_LABELS_FOR].get(field.get("id"))
    return next((label.text for label in _LABELS.select(field)), "") if node is None else Element(node, doc).text


def twins(element: Element) -> list[Element]:
    """The other elements of its tag that have its caption."""
    doc, tag = element.doc, element.doc.name(element.node)
    if (twins, tag) not in doc.cache:
        doc.cache[twins, tag] = groups = dict[str, list[object]]()
        for node in doc.all_nodes():
            if doc.is_element(node) and doc.name(node) == tag:
                groups.setdefault(caption(Element(node, doc)), []).append(node)
    return [Element(node, doc) for node in doc.cache[twins, tag][caption(element)] if node != element.node]


def row_of(element: Element) -> Element:
    """The largest element around it that holds none of its twins, up to a list item or table row with more text."""
    doc, row = element.doc, element
    shared = {above for twin in twins(element) for above in twin.elements_above()}
    for above in element.elements_above():
        is_whole = doc.name(row.node) in ("li", "tr", "article") and row.text != element.text
        if above in shared or is_whole:
            break
        row = Element(above, doc)
    return row
