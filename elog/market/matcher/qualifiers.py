"""What a name says of its offer besides the product: that it is an accessory, a pack, an edition, or not new."""

import re
import sys
import tomllib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from elog.market.vocabulary import Quantity, phrase

_FILE = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))


def _phrases(role: str) -> list[str]:
    return [phrase(each) for table in _FILE["languages"].values() for each in table.get(role, "").split(",") if each]


def _any_of(role: str, space: str = " ") -> str:
    return "|".join(sorted(_phrases(role), key=len, reverse=True)).replace(" ", space)


_FOR, _WITH, _USED = (re.compile(rf"\b(?:{_any_of(role)})\b") for role in ("for", "with", "used"))
_AND_ALSO = "together with"
"""For a plus sign between words."""
_BUNDLE = re.compile(rf"\b(?:{_any_of('bundle')}|{_AND_ALSO} (\w+))\b")
_ACCESSORY = re.compile(rf"(?:({_any_of('accessory')})|.*({_any_of('compound')}))(?:e?[sn]|e)?|({_any_of('spare')}).*")
_EDITIONS = {phrase(each): value.partition(",")[0] for value in _FILE["editions"] for each in value.split(",")}
_CHOICES = {
    phrase(spelling): (name, value.partition(",")[0])
    for name, values in _FILE["choices"].items()
    for value in values
    for spelling in value.split(",")
}
SHADES, KINDS = (frozenset(map(phrase, _FILE[name].split(","))) for name in ("shades", "kinds"))
_COUNT = r"(?<![\w.,/-])(\d{1,4})"
_PACK = re.compile(
    rf"{_COUNT}[ -]?(?:{_any_of('count_after', '[ -]')})\b"
    rf"|\b(?:{_any_of('count_before')}) (\d{{1,4}})\b(?![.,]\d)"
    # 6 x 1.5 l is a pack and 10 x 15 cm a size. So is "3x Nutella", but not "3x zoom" further on.
    rf"|{_COUNT} ?[x×] ?(?=\d[\d.,]* ?(?:[mcd]?l|k?g|(?:fl\.? ?)?oz|lit(?:er|re)s?)\b)|^(\d{{1,2}}) ?[x×] (?=\D)"
    r"|(?:(?<=\d[mc]l)|(?<=\d[gl])|(?<=\dkg)) ?[x×] ?(\d{1,3})\b(?![.,]\d)"
    rf"|\b(?:(?P<two>{_any_of('two', '[ -]')})|(?P<three>{_any_of('three', '[ -]')}))\b",
    re.IGNORECASE,
)
_PLUS = re.compile(r"(?<=\w)\+(?![\w+])")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b", re.IGNORECASE)
_SHORT_WITH = re.compile(r"\bw/", re.IGNORECASE)


def respell(name: str) -> str:
    """Write every pack as "6 pcs", 2nd as 2, and the signs that would be lost with the punctuation as words."""
    if "+" in name or "/" in name:
        name = _SHORT_WITH.sub(" with ", _PLUS.sub(" plus", name)).replace(" + ", f" {_AND_ALSO} ")
    return _PACK.sub(_as_pieces, _ORDINAL.sub("", name))


def _as_pieces(match: re.Match[str]) -> str:
    count = 2 if match["two"] else 3 if match["three"] else next(filter(None, match.groups()))
    return f" {count} pcs "


@lru_cache(maxsize=1024)
def is_condition(header: str) -> bool:
    return phrase(header).endswith(tuple(_phrases("condition")))


class Qualifiers(NamedTuple):
    subject: Sequence[str]
    """The words that name the thing itself: "case" in "case for Aero 13 with strap"."""
    target: Sequence[str]
    """The words that name what it is for."""
    accessories: tuple[str, ...]
    """The words that name an accessory, unless it is included or is the target."""
    counts: tuple[int, ...]
    editions: tuple[tuple[str, str], ...]
    """Each with the word before it, if it is an edition of something else: ("pro", "13") in "case for Aero 13 Pro"."""
    choices: tuple[tuple[str, str], ...]
    """Properties with their values, such as ("size", "xl")."""
    bundles: tuple[str, ...]
    """The words that name a bundle, or what a plus sign adds."""
    is_used: bool


def qualifiers_of(
    name: Sequence[str], chunks: Sequence[str], quantities: Iterable[Quantity], condition: str
) -> Qualifiers:
    """From a name's words, its chunks between spaces and its quantities, and from the cell that states a condition."""
    text = " ".join(name)
    parts = [_WITH.split(part, maxsplit=1)[0].split() for part in _FOR.split(text, maxsplit=1)]
    # "For Aero 13 case" has no subject of its own.
    subject, target, *_ = *filter(None, parts), (), ()
    editions = (
        (_EDITIONS[word], "" if word in subject else before)
        for before, word in pairwise(["", *name])
        if word in _EDITIONS and word in chunks
    )
    choices = {_CHOICES[word] for word in name if word in _CHOICES and (len(word) > 1 or word in chunks)}
    return Qualifiers(
        name if len(subject) == len(name) else tuple(map(sys.intern, subject)),
        tuple(map(sys.intern, target)),
        tuple(filter(None, map(_accessory, subject))),
        tuple(int(quantity.value) for quantity in quantities if quantity.dimension == "count"),
        tuple(editions),
        tuple(choices),
        tuple((match[1] or match[0]).replace(" ", "") for match in _BUNDLE.finditer(text)),
        bool(_USED.search(text) or _USED.match(condition)),
    )


@lru_cache(maxsize=1 << 16)
def _accessory(word: str) -> str | None:
    """The listed word that it is a form of."""
    match = _ACCESSORY.fullmatch(word)
    return match and next(filter(None, match.groups()))
