"""Shops' text in a form that can be compared: words, synonyms, numbers with units, and the names of features."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from elog.engine.values.numerals import is_ambiguous, read_numeral, unit_at
from elog.errors import InputError
from elog.io.tables.reader import open_table
from elog.text import caseless, clean, fold

# A family's units convert into each other exactly. Each has its size in the dimension's base, and spellings.
_FAMILIES = [
    ("capacity", {
        "kB": ("1e3", "kb kib kilobyte"), "MB": ("1e6", "mb mib mo megabyte мб"),
        "GB": ("1e9", "gb gib go gigabyte гб"), "TB": ("1e12", "tb tib to terabyte тб"),
    }),
    ("weight", {
        "mg": ("0.001", "milligram мг"), "g": ("1", "gr gram gramme г 克"),
        "kg": ("1000", "kilo kilogram кг 千克 公斤"),
    }),
    ("weight", {"oz": ("28.3495", "ounce"), "lb": ("453.592", "pound")}),
    ("volume", {
        "ml": ("1", "cc milliliter millilitre мл 毫升"), "cl": ("10", ""), "dl": ("100", ""),
        "l": ("1000", "liter litre л 升"),
    }),
    ("volume", {"fl oz": ("29.5735", "floz")}),
    ("volume", {"gal": ("3785.41", "gallon")}),
    ("length", {
        "mm": ("1", "millimeter millimetre мм 毫米"), "cm": ("10", "centimeter centimetre см 厘米"),
        "m": ("1000", "meter metre м 米"), "km": ("1e6", "kilometer kilometre км"),
    }),
    ("length", {"in": ("25.4", 'inch inches zoll " ” ″ 英寸')}),
    ("length", {"ft": ("304.8", "foot feet ′")}),
    ("frequency", {"Hz": ("1", "гц"), "kHz": ("1e3", ""), "MHz": ("1e6", ""), "GHz": ("1e9", "")}),
    ("power", {"W": ("1", "watt вт"), "kW": ("1000", "kilowatt квт")}),
    ("voltage", {"V": ("1", "volt в")}),
    ("charge", {"mAh": ("1", "")}),
    ("energy", {"Wh": ("1", ""), "kWh": ("1000", "")}),
    ("resolution", {"MP": ("1", "megapixel")}),
    ("speed", {"rpm": ("1", "")}),
    ("count", {"pcs": ("1", "pc piece pack pk ct count шт stk stück")}),
]  # fmt: skip
DIMENSIONS = frozenset(dimension for dimension, _ in _FAMILIES)
_ONLY_READ = frozenset({"cl", "dl"})
_TOLERANCE = 0.03  # 1 TB is also sold as 1024 GB, and 15.6 in as 39.6 cm


# By spelling: the unit's symbol, its dimension, and the size of each unit of its family.
_UNITS = {
    spelling: (symbol, dimension, {other: Decimal(size) for other, (size, _) in family.items()})
    for dimension, family in _FAMILIES
    for symbol, (_, spellings) in family.items()
    for spelling in (symbol.lower(), *spellings.split())
}
_NUMERAL = re.compile(r"(?<![\w.])(?<!\d,)(?<!\d[-/])(\d{1,9}(?:[.,]\d{1,3}){0,2})(?![\d])")
# Catalogues count in words that are no units elsewhere, and some are all in lower case.
_TRADE_UNIT = re.compile(r"[ -]?(pack|pk|count|stk|stück|w)\b(?!/)", re.IGNORECASE)
_IN_A_CODE = re.compile(r"(?<=[^\W\d]-)")  # DC-50W is a model, whatever its power
_TRADE_MARKS = re.compile("[™®©]")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]{0,200}>")
# Scripts without spaces are taken a character at a time.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+(?:(?<=\d)\.\d[^\W_]*)*")
_DOTTED_ACRONYM = re.compile(r"(?<![\w.])(?:[a-z]\.){2,}")
_EMPTY_FRACTION = re.compile(r"(?<=\d)\.0+(?![\w.])")
_SYNONYMS = {
    "hard disk": "hdd, harddisk, hard drive, hard disk drive",
    "ssd": "solid state drive, solid state disk",
    "wifi": "wi fi, wlan",
    "tv": "television",
    "color": "colour",
    "black": "blk, schwarz, noir",
    "white": "wht, weiss, blanc",
    "gray": "grey, grau",
    "silver": "silber",
    "blue": "blau",
    "green": "grün",
    "red": "rot",
    "yellow": "gelb",
    "brown": "braun",
    "purple": "lila",
}
COLOURS = frozenset({
    "black", "white", "gray", "silver", "gold", "red", "green", "blue", "yellow", "orange", "pink", "purple", "violet",
    "brown", "beige", "navy", "turquoise",
})  # fmt: skip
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


class Quantity(NamedTuple):
    value: Decimal
    unit: str
    dimension: str
    magnitude: float
    """In the dimension's base, for comparing only."""

    def agrees_with(self, other: "Quantity") -> bool:
        gap = abs(self.magnitude - other.magnitude)
        return self.dimension == other.dimension and gap <= _TOLERANCE * self.magnitude * (self.unit != other.unit)


def find_quantities(text: str) -> Iterator[tuple[int, int, Quantity]]:
    """Each with its span."""
    for match in _NUMERAL.finditer(text):
        trade = _TRADE_UNIT.match(text, match.end())
        span = trade.span(1) if trade else unit_at(text, match.end())
        if span and span[1] == match.end() + 1 and _IN_A_CODE.match(text, match.start()) and text[span[0]].isalpha():
            continue
        if span and (quantity := _quantity(match[1], text[span[0] : span[1]])):
            yield match.start(), span[1], quantity


@lru_cache(maxsize=1 << 14)
def _quantity(numeral: str, spelling: str) -> Quantity | None:
    spelling = re.sub(r"[. ]", "", spelling.lower())
    known = _UNITS.get(spelling) or _UNITS.get(spelling.removesuffix("s"))
    if known is None:
        return None
    symbol, dimension, sizes = known
    # 1.250 kg has a fraction, and 1.250 g a thousand: nobody counts in thousands of a family's large unit.
    fractional = is_ambiguous(numeral) and symbol in ("kg", "l", "m", "km", "GHz", "kW", "in", "lb", "TB")
    value = read_numeral(numeral, numeral[-4] if fractional else None)
    if value is None:
        return None
    base = value * sizes[symbol]
    if dimension == "capacity" and value % 1024 == 0:
        base = base / 1024 * 1000
    # The largest unit that gives a round number of at least one.
    units = [unit for unit in reversed(sizes) if unit not in _ONLY_READ]
    shown = next((unit for unit in units if base >= sizes[unit] and base * 100 % sizes[unit] == 0), units[-1])
    return Quantity(Decimal(f"{(base / sizes[shown]).normalize():f}"), shown, dimension, float(base))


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


@lru_cache(maxsize=1 << 10)
def name_key(name: str) -> str:
    """The same for two names that differ only in case and spacing, as `us` and `Us` do."""
    return caseless(clean(name))


def abbreviates(short: str, long: str) -> bool:
    letters = iter(long)
    return short[0] == long[0] and all(letter in letters for letter in short)


class Feature(NamedTuple):
    name: str
    value: Decimal
    unit: str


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
        """Read a table with the columns `word`, `means` and, for features, `kind`. Raises InputError."""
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
        """Return the text's words as they are compared: normalised, and with synonyms replaced."""
        return " ".join(words_of(self._folded(text)))

    def cleanse(self, text: str) -> tuple[list[str], list[Quantity]]:
        """What stands between spaces, with synonyms replaced and each quantity as one chunk; and the quantities."""
        text, pieces, quantities, done = plain(text), [], [], 0
        for start, end, quantity in find_quantities(text):
            pieces += [text[done:start], f"{quantity.value}{quantity.unit.replace(' ', '')}"]
            quantities.append(quantity)
            done = end
        return self._folded(" ".join([*pieces, text[done:]])).split(), quantities

    def features(self, text: str, label: str = "") -> list[Feature]:
        """Return a text's quantities, each named by the words beside it, else by `label`, else by what it measures."""
        text, label, features = plain(text), self.phrase(label), []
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
            features.append(Feature(name, quantity.value, quantity.unit))
        return list(dict.fromkeys(features))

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
