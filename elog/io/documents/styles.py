"""What a Word document's styles and numbering make of its paragraphs and runs."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

_LEVELS = 9
_MAX_INHERITANCE = 20
_OFF = (None, "0", "false", "off")
_REPEATED_MARKS = {"lowerLetter": ascii_lowercase, "upperLetter": ascii_lowercase.upper(), "chicago": "*†‡§"}
_ROMAN_DIGITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def setting(element: Any, path: str) -> str | None:
    """The `val` of a descendant. A switch that has none is on."""
    found = None if element is None else element.find(path)
    return None if found is None else str(found.get("val", "1"))


def is_on(element: Any, path: str) -> bool:
    return setting(element, path) not in _OFF


class Styles:
    """Takes the two parts without their namespaces. It counts list items, so ask in reading order."""

    def __init__(self, styles: Any, numbering: Any) -> None:
        self._styles = {style.get("styleId"): style for style in styles.iterfind("style")}
        self._schemes = {scheme.get("abstractNumId"): scheme for scheme in numbering.iterfind("abstractNum")}
        self._lists = {entry.get("numId"): entry for entry in numbering.iterfind("num")}
        self._counts: dict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str | None, int]] = set()
        self._looks: dict[tuple[str | None, str | None], dict[str, str]] = {}

    def look(self, run: Any, paragraph_style: str | None) -> dict[str, str]:
        """The properties of a run that are switched on, with those that its styles give it."""
        own = _run_properties(run)
        key = own.get("rStyle"), paragraph_style
        if key not in self._looks:
            inherited = ChainMap(*(_run_properties(style) for name in key for style in self._lineage(name)))
            # The bold of a style, such as a heading's, is no emphasis.
            self._looks[key] = {**inherited, "b": "0", "i": "0"}
        return {name: value for name, value in (self._looks[key] | own).items() if value not in _OFF}

    def heading_level(self, paragraph: Any) -> int | None:
        for source in self._sources(paragraph):
            # A style's name is English in every edition of Word, while its id is translated.
            name = re.fullmatch(r"heading ([1-9])|title", (setting(source, "name") or "").lower())
            if name:
                return min(int(name[1] or 1), 6)
            outline = setting(source, "pPr/outlineLvl")
            if outline is not None:
                return min(int(outline) + 1, 6) if 0 <= int(outline) < _LEVELS else None
        return None

    def list_place(self, paragraph: Any) -> tuple[int, int | None] | None:
        """The level of an item and, unless it has a bullet, its number."""
        key = self._inherited(paragraph, "pPr/numPr/numId")
        entry = self._lists.get(key)
        if entry is None:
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
        yield from self._lineage(setting(paragraph, "pPr/pStyle"))

    def _lineage(self, key: str | None) -> Iterator[Any]:
        for _ in range(_MAX_INHERITANCE):
            if key is None or key not in self._styles:
                return
            yield self._styles[key]
            key = setting(self._styles[key], "basedOn")


def _run_properties(element: Any) -> dict[str, str]:
    """Of `rFonts`, only the font for Latin text counts."""
    entries = (entry for properties in element.iterchildren("rPr") for entry in properties)
    return {entry.tag: entry.get("ascii") or entry.get("val", "1") for entry in entries}


def numeral(number: int, form: str) -> str:
    """In digits, if the format is not a Western one."""
    if form in _REPEATED_MARKS and 0 < number < 1000:
        repeats, index = divmod(number - 1, len(_REPEATED_MARKS[form]))
        return _REPEATED_MARKS[form][index] * (repeats + 1)
    if form.endswith("Roman") and 0 < number < 1000:
        digits = zip(f"{number:03}", ("cdm", "xlc", "ivx"), strict=True)
        roman = "".join(_ROMAN_DIGITS[int(digit)].translate(str.maketrans("ivx", signs)) for digit, signs in digits)
        return roman.upper() if form == "upperRoman" else roman
    return str(number)
