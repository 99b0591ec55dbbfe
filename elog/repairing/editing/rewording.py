"""The smallest edits: one name in a path, for a class, an id, a tag, a caption or a JSON key that was renamed."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from elog.finding.embedded import json_sources
from elog.finding.marks import caption_price, marks_of
from elog.finding.outline import TEXT, Outline

_MAX_NAMES = 24
_REACH = 60
"""How many nodes before and after a value may lend it a name."""
_STURDY = 2.7
_PIECES = (
    re.compile(r"[^\W\d][\w-]*"),
    re.compile(r"(?<=')[^']+(?=')|(?<=\")[^\"]+(?=\")"),
    re.compile(r"\A[^\W\d][\w :'-]*\Z"),
)
_CHILD_STEP = re.compile(r"(?<=[\w\]*])/(?=[\w*])| *> *(?=[A-Za-z.#*])")
_PHRASE = re.compile(r"(?<![\\\w])[^\W\d]{2,}(?: [^\W\d]+)*")
_TAG_AND_NAME = re.compile(r"(?<![\w-])[a-z][a-z\d]*[.#][^\W\d][\w-]*")


def loosenings(path: str) -> Iterator[str]:
    """With one step from a child to any descendant, for an element that has gained a wrapper."""
    for step in _CHILD_STEP.finditer(path):
        yield path[: step.start()] + (" " if ">" in step[0] else "//") + path[step.end() :]
    if re.match(r"[a-z][a-z\d]*(?:[/\[]|$)", path):
        yield f"//{path}"


class NameChanges:
    """`spots` are where the wanted values stand on the changed pages."""

    def __init__(self, changed: Sequence[Outline], spots: Sequence[tuple[Outline, int]]) -> None:
        self._changed, self._spots = changed, spots

    def rewordings(self, text: str) -> Iterator[tuple[str, bool]]:
        """Each with whether the name that it replaces is gone from the changed pages."""
        pieces = dict.fromkeys(match[0] for pattern in _PIECES for match in pattern.finditer(text))
        gone = [piece for piece in pieces if not any(piece in _names_on(page) for page in self._changed)]
        for piece in gone:
            yield from ((_swapped(text, piece, name), True) for name in self._near("name", text))
        for piece in (piece for piece in pieces if any(piece in page.by_tag for page in self._changed)):
            yield from ((_swapped(text, piece, tag), False) for tag in islice(self._near("tag", text), 4))
        for piece in _TAG_AND_NAME.findall(text):
            is_gone = re.split("[.#]", piece)[1] in gone
            yield from ((_swapped(text, piece, both), is_gone) for both in islice(self._near("both", text), 6))

    def rephrasings(self, pattern: str) -> Iterator[tuple[str, bool]]:
        """Of a regular expression, with the words that now stand beside the values."""
        texts = [page.text(node) for page, node in self._spots if page.ink_size(node) < _REACH]
        phrases = dict.fromkeys(phrase for text in texts for phrase in _PHRASE.findall(text))
        for piece in dict.fromkeys(_PHRASE.findall(pattern)):
            yield from ((pattern.replace(piece, new), False) for new in [*phrases, *self._near("name", pattern)])

    def _near(self, kind: str, text: str) -> Iterator[str]:
        taken = {match[0] for match in _PIECES[0].finditer(text)}
        return islice((word for own, word in self._words if own == kind and word not in taken), _MAX_NAMES)

    @cached_property
    def _words(self) -> list[tuple[str, str]]:
        """The nearest to a value first."""
        found: list[tuple[float, str, str]] = []
        for page, spot in self._spots:
            around = {n: 1.0 + abs(n - spot) for n in range(max(1, spot - _REACH), min(len(page), spot + _REACH))}
            around |= {node: float(level) for level, node in enumerate([spot, *page.ancestors(spot)])}
            for node, distance in around.items():
                found += [(distance + cost, kind, word) for kind, word, cost in _sturdy_names(page, node)]
        found += [(_REACH, "name", key) for page in self._changed[:1] for key in _json_keys(page)]
        return list(dict.fromkeys((kind, word) for _, kind, word in sorted(found, key=lambda entry: entry[0])))


def _sturdy_names(page: Outline, node: int) -> Iterator[tuple[str, str, float]]:
    """A name that a build tool made, or that only sets the look, would soon break the rule again."""
    if page.tag[node] == TEXT:
        if not page.hidden[node] and (caption := caption_price(page, node)) and caption.base < 2:
            yield "name", page.text(node), caption.base
        return
    for mark, price in marks_of(page, node):
        if price.base + price.doubt < _STURDY and mark.test in ("tag", "class", "equals", "has"):
            yield "name", mark.value or mark.name or mark.tag, price.base
            if mark.test == "tag":
                yield "tag", mark.tag, 0
            elif mark.name in ("class", "id") and mark.value:
                yield "both", f"{mark.tag}{'.' if mark.name == 'class' else '#'}{mark.value}", price.base


def _json_keys(page: Outline) -> list[str]:
    paths = (path for body in json_sources(page) for path in re.findall(r'"([^"]+)"', body))
    return list(dict.fromkeys(key for path in paths for key in path.split(".")))


def _names_on(page: Outline) -> set[str]:
    if _names_on not in page.cache:
        names = {*page.tag, *map(page.text, page.texts), *_json_keys(page)}
        for attributes in page.attributes:
            names.update(attributes, attributes.values(), attributes.get("class", "").split())
        page.cache[_names_on] = names
    found: set[str] = page.cache[_names_on]
    return found


def _swapped(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w-]){re.escape(old)}(?![\w-])", lambda _: new, text)
