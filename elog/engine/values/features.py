"""The 54 content features of a text: 42 of its syntax and 12 of its meaning. Each is a whole number."""

import re
from collections.abc import Callable
from functools import partial

Feature = Callable[[str], int]
MAX_LENGTH = 2000
"""Features look no further into a text."""

_DELIMITERS = {
    "commas": ",",
    "semicolons": ";",
    "dots": ".",
    "colons": ":",
    "exclamations": "!",
    "questions": "?",
    "dashes": "-–—",
    "slashes": "/\\",
    "brackets": "([{",
    "quotes": '"“„«',
    "apostrophes": "'’",
    "ampersands": "&",
    "percents": "%",
    "hashes": "#",
    "ats": "@",
    "underscores": "_",
    "bars": "|",
    "pluses": "+",
    "stars": "*",
    "equals": "=",
}
_MONTH = r"(?:jan|feb|m[aä]r|apr|avr|ma[iy]|ju[nil]|a[uog]|sep|o[ck]t|nov|d[eéi][cz])[a-zéû]*\.?"
_MEANINGS = {
    "names": r"\b[A-ZÀ-Þ][a-zß-ÿ]+(?: [A-ZÀ-Þ][a-zß-ÿ]*\.?)+",
    "phrases": r"(?i)\b(?:the|an?|this|your|der|die|das|eine?|les?|la|une?|el|los|het|een|il) [^\W\d]{2}",
    "sentences": r"[^\W\d]{2}[.!?…](?: |$)",
    "urls": r"(?i)https?://|\bwww\.|^\.{0,2}/\S+$|^\S+\.(?:html?|php|aspx?|jpe?g|png|gif|webp)\b",
    "emails": r"\w@[\w-]+\.\w",
    "times": r"(?<![\d:])[012]?\d:[0-5]\d",
    "dates": rf"(?i)\b\d{{1,4}}([-/.])\d\d?\1\d{{2,4}}|\b\d\d?\.? {_MONTH} \d\d|\b{_MONTH} (?:\d\d?,? )?\d{{4}}",
    "years": r"(?<![\d.,])(?:1[89]|20)\d\d(?!\d)",
    "prices": r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|CHF)) ?\d|\d ?(?:[€£₽円]|(?:USD|EUR|GBP|CHF|zł|Kč|kr)\b)",
    "quantities": r"(?i)[\d½¼¾] ?(?:[kmc]?[gml]|oz|lbs?|in|ft|[kmgt]b|hp|min\w*|h|hours?|cups?|tb?sp|°)(?!\w)",
    "phones": r"(?<!\d)\(?\d{3}[)/. -]{1,2}\d{3}[. -]\d{4}|\+\d[\d ()-]{7}",
    "codes": r"\b(?=[A-Z-]{0,20}\d)(?=[\d-]{0,20}[A-Z])[A-Z\d][A-Z\d-]{3,40}\b|\b\d{6,40}\b",
}


def _count(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text))


def _share(test: Callable[[str], bool], text: str) -> int:
    return 100 * sum(map(test, text)) // (len(text) or 1)


def _is_mark(char: str) -> bool:
    return bool(char) and not char.isalnum() and not char.isspace()


def _edge(index: slice, test: Callable[[str], bool], text: str) -> int:
    return int(test(text[index]))


def _occurrences(marks: str, text: str) -> int:
    return sum(map(text.count, marks))


_FIRST, _LAST = slice(1), slice(-1, None)
SYNTACTIC: dict[str, Feature] = {
    "length": len,
    "words": lambda text: len(text.split()),
    "word_length": lambda text: len(text) // (len(text.split()) or 1),
    "longest_word": lambda text: max(map(len, text.split()), default=0),
    "digits": lambda text: sum(map(str.isdigit, text)),
    "numbers": partial(_count, r"\d+(?:[.,]\d+)*"),
    "longest_number": lambda text: max(map(len, re.findall(r"\d+", text)), default=0),
    "capitalised_share": lambda text: 100 * sum(w[0].isupper() for w in text.split()) // (len(text.split()) or 1),
    "upper_words": lambda text: sum(map(str.isupper, text.split())),
    "digit_share": partial(_share, str.isdigit),
    "letter_share": partial(_share, str.isalpha),
    "upper_share": partial(_share, str.isupper),
    "lower_share": partial(_share, str.islower),
    "space_share": partial(_share, str.isspace),
    "mark_share": partial(_share, _is_mark),
    "starts_digit": partial(_edge, _FIRST, str.isdigit),
    "starts_upper": partial(_edge, _FIRST, str.isupper),
    "starts_lower": partial(_edge, _FIRST, str.islower),
    "starts_mark": partial(_edge, _FIRST, _is_mark),
    "ends_digit": partial(_edge, _LAST, str.isdigit),
    "ends_letter": partial(_edge, _LAST, str.isalpha),
    "ends_mark": partial(_edge, _LAST, _is_mark),
    **{name: partial(_occurrences, marks) for name, marks in _DELIMITERS.items()},
}
SEMANTIC: dict[str, Feature] = {name: partial(_count, pattern) for name, pattern in _MEANINGS.items()}
FEATURES = SYNTACTIC | SEMANTIC


def feature(text: str, name: str) -> int:
    return FEATURES[name](text[:MAX_LENGTH])
