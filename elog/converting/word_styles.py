"""What a Word document's styles and numbering say about a paragraph."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

_LEVELS = 9
_MAX_INHERITANCE = 20


def setting(element: Any, path: str) -> str | None:
    """The `val` of a descendant. A switch that has none is on."""
    found = None if element is None else element.find(path)
    return None if found is None else str(found.get("val", "1"))


def is_on(element: Any, path: str) -> bool:
    return setting(element, path) not in (None, "0", "false", "off")


class Styles:
    """Takes the two parts without their namespaces, or None. It counts list items, so ask in reading order."""

    def __init__(self, styles: Any, numbering: Any) -> None:
        self._styles = {style.get("styleId"): style for style in _children(styles, "style")}
        self._schemes = {scheme.get("abstractNumId"): scheme for scheme in _children(numbering, "abstractNum")}
        self._lists = {entry.get("numId"): entry for entry in _children(numbering, "num")}
        self._counts: dict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str | None, int]] = set()

    def heading_level(self, paragraph: Any) -> int | None:
        for source in self._sources(paragraph):
            # A style's name is English in every edition of Word, while its id is translated.
            if name := re.fullmatch(r"heading ([1-9])|title", (setting(source, "name") or "").lower()):
                return min(int(name[1] or 1), 6)
            if (outline := setting(source, "pPr/outlineLvl")) is not None:
                return min(int(outline) + 1, 6) if 0 <= int(outline) < _LEVELS else None
        return None

    def list_place(self, paragraph: Any) -> tuple[int, int | None] | None:
        """The level of an item and, unless it has a bullet, its number."""
        key = self._inherited(paragraph, "pPr/numPr/numId")
        if (entry := self._lists.get(key)) is None:
            return None
        level = max(0, min(int(self._inherited(paragraph, "pPr/numPr/ilvl") or 0), _LEVELS - 1))
        scheme_key = setting(entry, "abstractNumId")
        scheme = self._schemes.get(scheme_key)
        # "List Bullet 2" is a list of its own, which only its name puts below "List Bullet".
        style = re.fullmatch(r"list (?:bullet|number) ([2-5])", (self._inherited(paragraph, "name") or "").lower())
        shown_level = level or (int(style[1]) - 1 if style else 0)
        if setting(scheme, f"lvl[@ilvl='{level}']/numFmt") in (None, "bullet", "none"):
            return shown_level, None
        counts = self._counts[scheme_key]
        restart = None if (key, level) in self._begun else setting(entry, f"lvlOverride[@ilvl='{level}']/startOverride")
        self._begun.add((key, level))
        if restart is None and level in counts:
            counts[level] += 1
        else:
            counts[level] = int(restart or setting(scheme, f"lvl[@ilvl='{level}']/start") or 1)
        for deeper in range(level + 1, _LEVELS):
            counts.pop(deeper, None)
        return shown_level, counts[level]

    def _inherited(self, paragraph: Any, path: str) -> str | None:
        return next(filter(None, (setting(source, path) for source in self._sources(paragraph))), None)

    def _sources(self, paragraph: Any) -> Iterator[Any]:
        yield paragraph
        key = setting(paragraph, "pPr/pStyle")
        for _ in range(_MAX_INHERITANCE):
            if key is None or (style := self._styles.get(key)) is None:
                return
            yield style
            key = setting(style, "basedOn")


def _children(part: Any, name: str) -> list[Any]:
    return [] if part is None else list(part.iterfind(name))
