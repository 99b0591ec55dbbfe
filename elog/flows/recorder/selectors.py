"""From one element to ranked paths that will go on finding it, each by other means."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from elog.engine.dom.objects import Element
from elog.engine.dom.paths import Path
from elog.engine.regexes import PathError
from elog.flows.targets import MAX_CAPTION, as_path, caption, css, row_of, twins
from elog.induction.rules.marks import Mark, is_spellable, marks_of
from elog.induction.rules.outline import TOP, Outline
from elog.induction.rules.search import Bag, Region, Search, Space
from elog.induction.rules.traits import Trait, bare_path
from elog.text import fold
from elog.wrappers.output.places import node_path

_MOST_PATHS = 5
_RENAMED_OFTEN = ("id", "class", "for")
_PASSING = re.compile(r"style|value|checked|selected|disabled|open|tabindex|data-state|aria-(?!label$).*")
_KINDS = {"a": "link", "area": "link", "button": "button", "select": "list", "textarea": "field", "iframe": "frame"}
_INPUT_KINDS = {"checkbox": "box", "radio": "choice", "submit": "button", "button": "button", "image": "button"}


@dataclass(frozen=True, slots=True)
class Description:
    """The arguments of a Target, and a name for it."""

    name: str
    paths: tuple[Path, ...]
    text: str | None
    within: str | None
    place: str | None


def describe(element: Element) -> Description:
    page = Outline(element.doc)
    node, top = page.number[element.node], Element(element.doc.top, element.doc)

    def exact(texts: Iterator[tuple[str, bool]]) -> list[Path]:
        found: list[Path] = []
        for text, is_css in texts:
            with suppress(PathError):  # a name or a text that no path can spell
                path = css(text) if is_css else as_path(text)
                if path.select(top) == [element]:
                    found.append(path)
        return found

    within = _row_text(element)
    own, worded = exact(_by_attributes(page, node)), exact(_by_words(page, node, within))
    anchors = _anchors(page, node)
    nameless = [traits for traits in anchors if all(trait.mark.name not in _RENAMED_OFTEN for trait in traits)]
    anchored = [path for sets in (anchors, nameless) for path in exact(bare_path(page, node, t) for t in sets[:5])[:1]]
    lasting = [path for path in own if not re.search(r"[#.]|\b(?:id|class)\b", path.source.partition("=")[0])]
    ranked = [*own[:1], *lasting[:1], *worded[:1], *anchored, *own[1:2]]
    if within:  # the id of a row's button may only count the rows
        ranked = [*worded[:1], *ranked]
    place = node_path(element.doc, element.node)
    paths = tuple(dict.fromkeys(ranked))[:_MOST_PATHS]
    text = None if page.tag[node] in ("html", "body") else caption(element)
    return Description(_name(element, text), paths or (as_path(place),), text, within, place if paths else None)


def _is_steady(page: Outline, node: int, mark: Mark) -> bool:
    """Not its position, nor its state. The value of a checkbox is what it means; that of a field is what was typed."""
    is_choice = mark.name == "value" and page.attributes[node].get("type") in ("checkbox", "radio", "submit")
    return mark.test not in ("nth", "last", "has", "starts") and (is_choice or not _PASSING.fullmatch(mark.name))


def _by_attributes(page: Outline, node: int) -> Iterator[tuple[str, bool]]:
    marks = sorted(marks_of(page, node), key=lambda found: (found[0].name != "id", found[1].base))
    traits = [Trait("at", 0, mark) for mark, _ in marks if mark.name and _is_steady(page, node, mark)]
    for trait in traits:
        yield bare_path(page, node, [trait])
    pair = [trait for trait in traits if trait.mark.name in ("name", "value")]
    if len(pair) == 2:
        yield bare_path(page, node, pair)


def _by_words(page: Outline, node: int, within: str | None) -> Iterator[tuple[str, bool]]:
    element = Element(page.nodes[node], page.doc)
    tag, text = page.tag[node] if is_spellable(page.tag[node]) else "*", caption(element)
    row = f"//{page.doc.name(row_of(element).node)}[.//text()[{_reads(within)}]]" if within else ""
    if text and text == element.text:
        yield f"{row}//{tag}[{_reads(text)}]", False
    elif text:
        yield f"{row}//{tag}[@id = //label[{_reads(text)}]/@for]", False
        yield f"{row}//label[{_reads(text)}]//{tag}", False
    if row:
        yield f"{row}//{tag}", False
        for mark, _ in marks_of(page, node):
            if mark.test == "equals" and _is_steady(page, node, mark):
                yield f"{row}//{tag}[@{mark.name}={_literal(mark.value)}]", False


def _anchors(page: Outline, node: int) -> list[tuple[Trait, ...]]:
    """The sets of traits of its surroundings that tell it from all else, the best first."""
    region = Region.within(page)
    space = Space([region])
    candidates = space.mask(0, page.by_tag[page.tag[node]])
    fits = Search(space, candidates, [Bag(0, (node,))], single=False).fits(region, node)
    exact = [fit.traits for fit in sorted(fits, key=lambda fit: (fit.cost, fit.traits)) if fit.traits and not fit.wrong]

    def suits(trait: Trait) -> bool:
        is_own = (trait.relation, trait.level) == ("at", 0)
        if is_own and space.having(trait) & candidates == 1 << node:  # a path by itself
            return False
        is_path = trait.relation in ("at", "inside", "holds", "follows", "under") and not trait.negated
        return is_path and _is_steady(page, TOP, trait.mark)

    return [traits for traits in exact if all(map(suits, traits))]


def _row_text(element: Element) -> str | None:
    """Where it is one of several alike, in the rows of a list: a text that only its row has."""
    doc, row = element.doc, row_of(element)
    rows = [other for other in map(row_of, twins(element)[:50]) if doc.name(other.node) == doc.name(row.node)]
    if not any(doc.parent(other.node) == doc.parent(row.node) for other in rows):
        return None
    texts = [found.text for found in as_path(".//text()").select(row) if 0 < len(found.text) <= MAX_CAPTION]
    own = [text for text in texts if text in row.text and not any(text in other.text for other in rows)]
    return min(own, key=lambda text: not re.search(r"[^\W\d]{2}", text), default=None)


def _reads(text: str) -> str:
    return f"normalize-space()={_literal(text)}"


def _literal(text: str) -> str:
    if "'" not in text or '"' not in text:
        return f'"{text}"' if "'" in text else f"'{text}'"
    return "concat('" + text.replace("'", "', \"'\", '") + "')"


def _name(element: Element, text: str | None) -> str:
    tag = element.doc.name(element.node)
    kind = _INPUT_KINDS.get(element.get("type") or "", "field") if tag == "input" else _KINDS.get(tag, "element")
    for source in (text, element.get("name"), element.get("id")):
        plain = fold(source or "").encode("ascii", "ignore").decode()
        words = re.findall(r"[A-Za-z][A-Za-z\d]*", plain)[:3]
        if words:
            return "_".join([*(word[:12] for word in words), kind]).upper()
    return kind.upper()
