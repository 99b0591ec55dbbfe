"""Synonyms, acronyms and the names of features."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from elog.errors import InputError
from elog.io.tables.reader import open_table
from elog.market.quantities import Quantity, find_quantities
from elog.text import fold

# Text as words that can be compared.


_TRADE_MARKS = re.compile("[™®©]")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]{0,200}>")
# Scripts without spaces are taken a character at a time.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+(?:(?<=\d)\.\d[^\W_]*)*")
_DOTTED_ACRONYM = re.compile(r"(?<![\w.])(?:[a-z]\.){2,}")
_EMPTY_FRACTION = re.compile(r"(?<=\d)\.0+(?![\w.])")


def plain(text: str) -> str:
    """Without markup and entities, which shops leave in their feeds."""
    return html.unescape(_MARKUP.sub(" ", text)) if "&" in text or "<" in text else text


def normalize_text(text: str) -> str:
    """In lower case and without accents. `U.S.B.` becomes `usb`, and `7.0` becomes `7`."""
    if not text.isascii():
        text = _TRADE_MARKS.sub(" ", text)
    text = fold(text).replace("’", "").replace("'", "")
    if "." in text:
        text = _EMPTY_FRACTION.sub("", _DOTTED_ACRONYM.sub(lambda match: match[0].replace(".", ""), text))
    return text


def words_of(folded: str) -> list[str]:
    return _WORD.findall(folded)


def phrase(text: str) -> str:
    return " ".join(words_of(normalize_text(text)))


# Synonyms, acronyms and the names of features.


_SYNONYMS = {
    "hard disk": "hdd, harddisk, hard drive, hard disk drive",
    "ssd": "solid state drive, solid state disk",
    "wifi": "wi fi, wlan",
    "tv": "television",
    "color": "colour",
    "black": "blk, schwarz",
    "white": "wht, weiss",
    "gray": "grey, grau",
    "silver": "silber",
    "blue": "blau",
    "green": "grün",
}
COLOURS = frozenset(
    [
        "black",
        "white",
        "gray",
        "silver",
        "gold",
        "red",
        "green",
        "blue",
        "yellow",
        "orange",
        "pink",
        "purple",
        "violet",
        "brown",
        "beige",
        "navy",
        "turquoise",
    ]
)
# By dimension, so that HD names a capacity in "HD 160GB" and nothing in "HD 15.6 in".
_FEATURES = {
    "capacity": {
        "size": "hd, hard disk, hard disk size, hard disk capacity, hd size, disk, disk size, ssd, storage, festplatte",
        "memory": "ram, main memory, memory size, arbeitsspeicher",
    },
    "length": {"screen": "display, screen size, display size, bildschirm", "width": "", "height": "", "depth": ""},
    "frequency": {"processor": "cpu, processor speed, clock speed", "refresh rate": ""},
    "charge": {"battery": "battery capacity"},
}
_CLAUSE_END = re.compile(r"[,;|/()]|\s[-–]\s")
_LONGEST_LABEL = 4


class Feature(NamedTuple):
    name: str
    value: Decimal
    unit: str


class Cleansed(NamedTuple):
    chunks: list[str]
    """What stands between spaces, with synonyms replaced, and with each quantity as one chunk."""
    quantities: list[Quantity]


class Vocabulary:
    """The built-in words, then `synonyms` (a spelling: its usual form) and `features` (a label: the feature's name)."""

    def __init__(self, synonyms: Mapping[str, str] | None = None, features: Mapping[str, str] | None = None) -> None:
        self._own = dict(synonyms or {}), dict(features or {})
        given = {spelling: usual for usual, others in _SYNONYMS.items() for spelling in others.split(", ")}
        pairs = {phrase(spelling): phrase(usual) for spelling, usual in (given | self._own[0]).items()}
        self._usual = {spelling: _end_of_chain(spelling, pairs) for spelling in pairs if spelling}
        spellings = (re.escape(each).replace(r"\ ", "[ -]") for each in sorted(self._usual, key=len, reverse=True))
        # Not inside a part number such as KX-BLK/2.
        self._spelling = re.compile(rf"(?<![\w-])(?:{'|'.join(spellings)})(?![\w-])")
        self._labels = {
            (dimension, self.phrase(label)): name
            for dimension, names in _FEATURES.items()
            for name, labels in names.items()
            for label in filter(None, [name, *labels.split(", ")])
        }
        for label, name in self._own[1].items():
            self._labels["", self.phrase(label)] = self._labels["", self.phrase(name)] = name

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Vocabulary":
        """From a table with the columns `word` and `means`, and `kind` if some rows are of the kind `feature`."""
        rows = open_table(Path(path), ("word", "means"))
        word, means, kind = rows.position("word"), rows.position("means"), rows.find("kind")
        found: dict[str, dict[str, str]] = {"synonym": {}, "feature": {}}
        for line, cells in rows:
            entries = found.get((cells[kind].lower() if kind is not None else "") or "synonym")
            if entries is None or not phrase(cells[word]):
                raise InputError(f"{path}:{line}: a row needs a word, and its kind is `synonym` or `feature`")
            entries[cells[word]] = cells[means]
        return cls(found["synonym"], found["feature"])

    def with_learned(self, synonyms: Mapping[str, str]) -> "Vocabulary":
        """What the user says of a word outweighs what was learned."""
        told = {phrase(word) for pair in self._own[0].items() for word in pair}
        learned = {word: usual for word, usual in synonyms.items() if word not in told}
        return Vocabulary(learned | self._own[0], self._own[1]) if learned else self

    def phrase(self, text: str) -> str:
        return " ".join(words_of(self._folded(text)))

    def cleanse(self, text: str) -> Cleansed:
        text, pieces, quantities, done = plain(text), [], [], 0
        for start, end, quantity in find_quantities(text):
            pieces += [text[done:start], f"{quantity.value}{quantity.unit.replace(' ', '')}"]
            quantities.append(quantity)
            done = end
        return Cleansed(self._folded(" ".join([*pieces, text[done:]])).split(), quantities)

    def features(self, text: str, label: str = "") -> list[Feature]:
        """The quantities in a text, each named by the words beside it, else by `label`, else by what it measures."""
        return list(dict.fromkeys(self._features(plain(text), self.phrase(label))))

    def _features(self, text: str, label: str) -> Iterator[Feature]:
        found, taken = list(find_quantities(text)), 0
        for index, (start, end, quantity) in enumerate(found):
            before = self.phrase(_CLAUSE_END.split(text[found[index - 1][1] if index else 0 : start])[-1]).split()
            following = _CLAUSE_END.split(text[end : found[index + 1][0] if index + 1 < len(found) else None])
            after = self.phrase(following[0]).split()
            # In "8GB RAM 256GB SSD", the word RAM is taken by the time the second quantity looks back.
            name = self._name(quantity, [before[-size:] for size in range(len(before) - taken, 0, -1)])
            taken = 0
            if name is None:
                name = self._name(quantity, [after[:size] for size in range(min(len(after), _LONGEST_LABEL), 0, -1)])
                taken = len(after) if name and len(following) == 1 else 0
            name = name or self._name(quantity, [label.split()]) or label or quantity.dimension
            yield Feature(name, quantity.value, quantity.unit)

    def _name(self, quantity: Quantity, labels: Sequence[list[str]]) -> str | None:
        keys = ((kind, " ".join(words)) for words in labels[-_LONGEST_LABEL:] for kind in ("", quantity.dimension))
        return next(filter(None, map(self._labels.get, keys)), None)

    def _folded(self, text: str) -> str:
        return self._spelling.sub(lambda match: self._usual[match[0].replace("-", " ")], normalize_text(text))


def _end_of_chain(word: str, pairs: Mapping[str, str]) -> str:
    """All the words of a circle get the same one."""
    seen = []
    while word in pairs and word not in seen:
        seen.append(word)
        word = pairs[word]
    return min(seen[seen.index(word) :]) if word in seen else word
