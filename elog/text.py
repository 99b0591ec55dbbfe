"""Plain text: the forms in which texts are compared and sorted, and small parts of messages.

Each form ignores more than the one before it: `clean`, then `caseless`, then `fold`. `squash` is for what people copy.
"""

import re
from unicodedata import normalize

INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_ACCENTS = re.compile("[\u0300-\u036f]")


def clean(text: str) -> str:
    """Drop invisible characters and collapse white space, as a reader sees the text."""
    # Every invisible character is unprintable, and that test is much faster than the search.
    return " ".join((text if text.isascii() or text.isprintable() else INVISIBLE.sub("", text)).split())


def caseless(text: str) -> str:
    """Ignore case and compatibility forms, such as ligatures and full-width letters. Accents still count."""
    return normalize("NFKC", text).casefold()


def fold(text: str) -> str:
    """Ignore case, compatibility forms and accents."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", normalize("NFKD", text).casefold())


def squash(text: str) -> str:
    """Ignore what a person who copies a text would not see: all white space, and compatibility forms."""
    return "".join((text if text.isascii() else normalize("NFKC", clean(text))).split())


def natural_order(name: str) -> list[str]:
    """A sort key that puts "Shop 2" before "Shop 10"."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name]


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def clipped(text: str, width: int = 40) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
