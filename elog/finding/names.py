"""Tells names that a person chose for their meaning from those that a build tool made or that only set the look."""

import re
from functools import lru_cache

_TOOL_PREFIX = re.compile(r"(?:css|sc|jsx|jss|svelte|emotion|astro|ember|makeStyles|ng-tns|_ng\w+|data-v|yui)[-_\d]")
_HASH_SUFFIX = re.compile(r"__(?=[\w-]{5}$)[\w-]*?[A-Z][\w-]*?[A-Z\d][\w-]*$")
_PIECE = re.compile(r"[^\W_]+")
_WORD = re.compile(r"[^\W\d_A-Z]+|[A-Z]+(?![a-z])|[A-Z][^\W\d_A-Z]*")
_MIXED = re.compile(r"\d{3}|\d[A-Za-z]+\d|^\d+[A-Za-z]{3}|[A-Za-z]\d+[A-Za-z]")
_LOOKS = re.compile(
    r"[:\[/!@]|^-?(?:[mp][trblxyse]?|[wh]|gap|col|row|span|grid|flex|d|order|z|bg|border|rounded|shadow|font|leading"
    r"|tracking|items|justify|align|float|pull|push|offset|space|min|max|top|left|right|bottom|overflow|u|is|has)-"
    r"|^text-(?:[xsml\d]{2,3}|left|right|center|base|white|black|gr[ae]y|muted)|^(?:col|span|grid)_?\d"
    r"|^(?:row|col|flex|grid|block|inline|relative|absolute|left|right|center|clear|clearfix|cf|bold|small|large|hidden"
    r"|wrap|wrapper|inner|container)$",
    re.IGNORECASE,
)
_STATE = re.compile(r"(?:^|[-_])(?:odd|even|alt|first|last|active|selected|current|open|hover|loaded|lazy\w*)$", re.I)


@lru_cache(maxsize=8192)
def is_generated(name: str) -> bool:
    """Such a name changes with the next build of the site, or with the item shown."""
    return bool(_TOOL_PREFIX.match(name) or _HASH_SUFFIX.search(name)) or any(map(_is_noise, _PIECE.findall(name)))


def _is_noise(piece: str) -> bool:
    if _MIXED.search(piece):
        return True
    parts = _WORD.findall(piece)
    return len(piece) >= 5 and len(parts) >= 3 and sum(map(len, parts)) / len(parts) < 2.4


def stable_part(name: str) -> str | None:
    """The longest stretch of a generated name that a person wrote, as `Card_title` in `Card_title__x1Yz9`."""
    name = _HASH_SUFFIX.sub("", name)
    if _TOOL_PREFIX.match(name):
        name = re.sub(r"^[^-_]+[-_][^-_]+", "", name)
    marked = _PIECE.sub(
        lambda m: re.sub(r"\d{3,}$", " ", m[0]) if not _is_noise(m[0].rstrip("0123456789")) else " ", name
    )
    best = max((part.strip("-_") for part in marked.split()), key=len, default="")
    return best if len(best) >= 4 and not is_generated(best) else None


@lru_cache(maxsize=8192)
def is_for_looks(name: str) -> bool:
    return bool(_LOOKS.search(name))


@lru_cache(maxsize=8192)
def is_state(name: str) -> bool:
    """It tells apart items of one kind, as `odd` and `active` do."""
    return bool(_STATE.search(name))


@lru_cache(maxsize=8192)
def words(name: str) -> frozenset[str]:
    """The stems in a name or a caption, by which `prodPrices`, `product-price` and `Price:` meet."""
    return frozenset(word.lower().removesuffix("s")[:6] for word in _WORD.findall(name) if len(word) > 2)
