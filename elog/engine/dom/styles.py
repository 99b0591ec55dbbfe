"""Which elements a page's own `<style>` hides or strikes through. In doubt, it does neither.

A page may have a megabyte of CSS. So a quick scan first finds the selectors that may hide something, and the rules are
read in earnest only for an element that one of those matches. turbohtml's own cascade would not do: it skips `@media`,
where rules show things again, and lxml has none.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, takewhile
from typing import NamedTuple

from elog.engine.dom.document import Document, Node

_EFFECTIVE = {"display": ("none",), "visibility": ("hidden", "collapse"), "text-decoration": ("line-through",)}
"""By property, the values that hide an element or strike it through."""
# These start with one letter in one case, which `re` finds thirty times as fast as the properties' names.
_MAY_HIDE = (re.compile(r"y\s*:\s*(?i:none|hidden|collapse)"), re.compile(r"Y\s*:\s*(?i:none|hidden|collapse)"))
_MAY_STRIKE = (re.compile("line-through"), re.compile("LINE-THROUGH"))
_DECLARATION = re.compile(rf"(?:^|;)\s*({'|'.join(_EFFECTIVE)})(?:-line)?\s*:([^;!]+)(!\s*important)?")
_NOISE = re.compile(r"""/\*.*?(?:\*/|\Z)|<!--|-->|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\\.""", re.DOTALL)
_BLOCK_EDGE = re.compile(r"([^{}]*)([{}]|\Z)")
_EVERY_SCREEN = re.compile(r"\s*(?:@media\s+)?(?:(?:only\s+)?(?:all|screen)\s*(?:,.*)?)?", re.IGNORECASE)
_PRINT = re.compile(r"\s*(?:@media\s+)?(?:only\s+)?print\s*", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(?:([\da-fA-F]{1,5})\s?|(.))")
_NAME = r"(?>(?:[\w-]|\\[\da-fA-F]{1,5}\s?|\\.)+)"
_PART = re.compile(
    rf"""(?P<name>[.#]?{_NAME})|\[(?P<key>[\w-]+)(?:=["']?(?P<value>[\w-]+)["']?)?\]"""
    r"|(?P<combinator>\s*[>+~]\s*|\s+)|(?P<pseudo_element>::|:(?:before|after|first-l))|\*"
    r"|(?P<other>:[\w-]+|\[[^\]]*\]|.)"
)
_ARGUMENTS = re.compile(r"(?<!\\)\((?:[^()]|\([^()]*\))*\)")
_WORD = r"-?[A-Za-z_][\w-]*+"
_COMPOUND = rf"""(?>{_WORD}|\*|(?=[.#\[]))(?>[.#]{_WORD}|\[{_WORD}(?:=(?:{_WORD}|"[\w-]+"|'[\w-]+'))?\])*+"""
_USUAL_SELECTOR = re.compile(rf"{_COMPOUND}(?>(?:\s*>\s*|\s+){_COMPOUND})*+")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")
_ATTRIBUTE_TEST = re.compile(r"\[[^\]]*\]?")
_INEXACT = re.compile(r"(?<!\\)[:+~(]")
_UNTIL_SCRIPTS_RUN = re.compile(r"no-?js|cloak")


class _Selector(NamedTuple):
    steps: tuple[tuple[frozenset[str], bool], ...]
    """From the subject up: the traits that an element needs, and whether it is the parent of the one before."""
    specificity: tuple[int, int, int]
    is_exact: bool
    """If not, it has parts that are left out, such as `:hover`, so it matches more than it should."""


_Index = dict[str, list[_Selector]]
"""Exact selectors, by a name that the selected element itself needs."""


class _Rule(NamedTuple):
    selector: str
    is_important: bool
    has_effect: bool


class StyleSheet:
    """All of a page's `<style>` elements."""

    def __init__(self, sources: tuple[tuple[str, bool], ...]) -> None:
        self._sources = sources
        self.suspects: dict[str, list[str]] = {}
        """Selectors that seem to hide something, by their last class or id. Some may be in a comment."""
        for text in dict.fromkeys(selector for css, _ in sources for selector in _suspects(css, _MAY_HIDE)):
            names = () if "\\" in text else _CLASS_OR_ID.findall(_ATTRIBUTE_TEST.sub("", text))
            self.suspects.setdefault(names[-1] if names else "", []).append(text)
        self._exact: dict[str, _Index] = {}

    @cached_property
    def filter(self) -> str:
        """A selector for all the elements that it may hide, and more. A back end tests that far faster than `hides`."""
        texts = [text for texts in self.suspects.values() for text in texts]
        unusual = (
            _selector(text) for text in texts if not _USUAL_SELECTOR.fullmatch(text) and not _INEXACT.search(text)
        )
        if any(selector and selector.is_exact for selector in unusual):
            return "*"
        return ",".join(filter(_USUAL_SELECTOR.fullmatch, texts))

    def hides(self, doc: Document, element: Node) -> bool:
        indexes = [self._hiding(name) for name in self.suspects.keys() & _lineage(doc, element)]
        if not _any_matches(indexes, doc, element):
            return False
        if self._winner("display", doc, element):
            return True
        # Unlike `display`, this can be undone further down.
        within = (self._winner("visibility", doc, inner) for inner in doc.elements_below(element))
        return bool(self._winner("visibility", doc, element)) and False not in within

    def strikes(self, doc: Document, element: Node) -> bool:
        return _any_matches([self._striking], doc, element) and bool(self._winner("text-decoration", doc, element))

    def _hiding(self, name: str) -> _Index:
        if name not in self._exact:
            self._exact[name] = _by_subject(self.suspects[name])
        return self._exact[name]

    @cached_property
    def _striking(self) -> _Index:
        return _by_subject({selector for css, _ in self._sources for selector in _suspects(css, _MAY_STRIKE)})

    def _winner(self, name: str, doc: Document, element: Node) -> bool | None:
        """Whether the cascade's winner for a property has its effect. None if there is none."""
        ranked = [
            ((rule.is_important, False, selector.specificity, order), rule.has_effect)
            for trait in _lineage(doc, element)
            for order, rule, selector in self._rules.get((name, trait), ())
            if _matches(selector.steps, doc, element)
        ]
        for own_name, is_important, has_effect in _declarations(doc.attribute(element, "style") or ""):
            ranked += [((is_important, True, (0, 0, 0), len(ranked)), has_effect)] if own_name == name else []
        return max(ranked)[1] if ranked else None

    @cached_property
    def _rules(self) -> dict[tuple[str, str], list[tuple[int, _Rule, _Selector]]]:
        """By property and one class or id that they need: those with a certain effect, and those that may undo one."""
        found: dict[tuple[str, str], list[tuple[int, _Rule, _Selector]]] = {}
        rules = (rule for css, is_certain in self._sources for rule in _rules(css, is_certain))
        for order, (name, rule) in enumerate(rules):
            selector = _selector(rule.selector)
            if selector and (selector.is_exact or not rule.has_effect):
                needed = (trait for traits, _ in selector.steps for trait in sorted(traits) if trait[0] in ".#")
                found.setdefault((name, next(needed, "")), []).append((order, rule, selector))
        return found


_shared_sheet = lru_cache(maxsize=8)(StyleSheet)
"""The pages of a site mostly have the same."""


def sheet_of(doc: Document) -> StyleSheet:
    sheet: StyleSheet | None = doc.cache.get(StyleSheet)
    if sheet is None:
        sheet = doc.cache[StyleSheet] = _shared_sheet(() if doc.is_xml else tuple(_sources(doc)))
    return sheet


def _sources(doc: Document) -> Iterator[tuple[str, bool]]:
    """The text of each style sheet, and whether it applies on every screen."""
    for style in doc.elements_below(doc.top, "style"):
        media, kind = doc.attribute(style, "media") or "", doc.attribute(style, "type") or "text/css"
        if kind.lower() == "text/css" and not _PRINT.fullmatch(media) and doc.name(doc.parent(style)) != "noscript":
            yield doc.raw_text(style), _EVERY_SCREEN.fullmatch(media) is not None


def reduced_sheet(css: str) -> str:
    """A sheet that hides, shows and strikes through the same elements, and says nothing else."""
    lines = []
    for name, rule in _rules(css, True):
        value = _EFFECTIVE[name][0] if rule.has_effect else "initial"
        lines.append(f"{rule.selector}{{{name}:{value}{'!important' * rule.is_important}}}\n")
    return "".join(lines)


def _by_subject(selectors: Iterable[str]) -> _Index:
    index: _Index = {}
    for selector in map(_selector, selectors):
        if selector and selector.is_exact:
            needed = (trait for trait in selector.steps[0][0] if trait[0] != "[")
            index.setdefault(min(needed, default=""), []).append(selector)
    return index


def _any_matches(indexes: list[_Index], doc: Document, element: Node) -> bool:
    if not any(indexes):
        return False
    names = ["", *_names(doc, element)]
    suspects = (selector for index in indexes for name in names for selector in index.get(name, ()))
    return any(_matches(selector.steps, doc, element) for selector in suspects)


def _suspects(css: str, patterns: Iterable[re.Pattern[str]]) -> Iterator[str]:
    for pattern in patterns:
        done = 0
        for match in pattern.finditer(css):
            brace = css.rfind("{", done, match.start())
            if brace >= 0:  # else it is a second match in one block
                prelude = css[max(css.rfind("}", done, brace) + 1, css.rfind("{", done, brace) + 1, done) : brace]
                if "/*" in prelude or "*/" in prelude or ";" in prelude or "<" in prelude:
                    prelude = _NOISE.sub(_without_noise, prelude).rpartition("*/")[2].rpartition(";")[2]
                yield from map(str.strip, prelude.split(","))
                done = brace + 1


def _without_noise(match: re.Match[str]) -> str:
    """Comments go, and strings and escapes lose the marks that would pass for syntax."""
    return re.sub("[{};,]", "_", match[0]) if match[0][0] in "\"'\\" else ""


def _rules(css: str, is_certain: bool) -> Iterator[tuple[str, _Rule]]:
    """Each declaration of the three properties, but for those that have their effect only under a condition."""
    blocks: list[str] = []
    for text, edge in _BLOCK_EDGE.findall(_NOISE.sub(_without_noise, css)):
        body, _, prelude = text.rpartition(";") if edge == "{" else (text, "", "")
        lower = body.lower()
        for name, is_important, has_effect in _declarations(body) if any(map(lower.__contains__, _EFFECTIVE)) else ():
            selectors = [block for block in blocks if not block.startswith("@")]
            conditions = [block for block in blocks if block.startswith("@") and not _EVERY_SCREEN.fullmatch(block)]
            is_doubtful = not is_certain or conditions or len(selectors) > 1
            if selectors and not (has_effect and is_doubtful) and not any(map(_PRINT.fullmatch, conditions)):
                nested = selectors[-1].replace("&", selectors[0]) if len(selectors) > 1 else selectors[0]
                for selector in _ARGUMENTS.sub("", nested).split(","):
                    yield name, _Rule(selector.strip(), is_important, has_effect)
        if edge == "{":
            blocks.append(prelude.strip())
        else:
            del blocks[-1:]


def _declarations(text: str) -> Iterator[tuple[str, bool, bool]]:
    """The property, whether it is important, and whether it has its effect."""
    for name, value, important in _DECLARATION.findall(text.lower()):
        if words := value.split():
            yield name, bool(important), any(word in _EFFECTIVE[name] for word in words)


@lru_cache(maxsize=4096)
def _selector(text: str) -> _Selector | None:
    """None for one that selects no element."""
    steps, ids, classes, tags = [(set[str](), False)], 0, 0, 0
    is_exact = not _UNTIL_SCRIPTS_RUN.search(text)
    for part in _PART.finditer(text):
        traits, name, combinator = steps[0][0], part["name"], part["combinator"]
        if part["pseudo_element"]:
            return None
        if combinator and combinator.strip() in ("+", "~"):
            is_exact = False
            traits.clear()  # siblings have the same ancestors
        elif combinator:
            steps[:1] = [(set(), False), (traits, ">" in combinator)]
        elif name:
            name = _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)), name)
            traits.add(name if name[0] in ".#" else name.lower())
            ids, classes, tags = ids + (name[0] == "#"), classes + (name[0] == "."), tags + (name[0] not in ".#")
        elif part["key"]:
            traits.add(f"[{part['key'].lower()}={part['value'] or ''}")
            classes += 1
        elif part["other"]:
            is_exact = False
            classes += 1
    frozen = tuple((frozenset(traits), is_parent) for traits, is_parent in steps)
    return _Selector(frozen, (ids, classes, tags), is_exact) if text else None


def _names(doc: Document, element: Node) -> list[str]:
    classes, id_ = doc.attribute(element, "class"), doc.attribute(element, "id")
    names = [element.tag, *["." + name for name in classes.split()]] if classes else [element.tag]
    return [*names, "#" + id_] if id_ else names


def _lineage(doc: Document, element: Node) -> frozenset[str]:
    """The names of an element and of all above it, and "". A rule that needs any other name cannot match it."""
    known: dict[Node, frozenset[str]] = doc.cache.setdefault(_lineage, {})
    new = list(
        takewhile(lambda node: node not in known and doc.is_element(node), chain([element], doc.ancestors(element)))
    )
    for node in reversed(new):
        known[node] = known.get(doc.parent(node), frozenset([""])).union(_names(doc, node))
    return known[element]


def _traits(doc: Document, element: Node) -> set[str]:
    known: dict[Node, set[str]] = doc.cache.setdefault(_traits, {})
    if element not in known:
        known[element] = traits = set(_names(doc, element))
        for name, value in doc.attributes(element).items():
            traits.update((f"[{name}=", f"[{name}={value}"))
    return known[element]


def _matches(steps: tuple[tuple[frozenset[str], bool], ...], doc: Document, element: Node) -> bool:
    """From the subject up, it keeps all the ancestors that could be the one for a step."""
    if not steps[0][0] <= _traits(doc, element):
        return False
    above = list(filter(doc.is_element, doc.ancestors(element))) if steps[1:] else []
    places = [-1]
    for traits, is_parent in steps[1:]:
        options = [place + 1 for place in places] if is_parent else range(places[0] + 1, len(above))
        places = [place for place in options if place < len(above) and traits <= _traits(doc, above[place])]
        if not places:
            return False
    return True
