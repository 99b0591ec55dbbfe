"""Plain text: the encoding of bytes, the forms in which texts are compared and sorted, and parts of messages.

Each form ignores more than the one before it: `clean`, then `caseless`, then `fold`. `squash` is for what people copy.
"""

import codecs
import re
from unicodedata import normalize

INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_ACCENTS = re.compile("[\u0300-\u036f]")
# A lone sign, as in "£5", says nothing about the language, but the detector would score it as Polish or Japanese.
# So it would the µ of a unit, as in "10 µm".
_LONE_SIGN = re.compile(rb"[\x80-\xff](?<=[\x00-?].)(?:(?![@-\xff])|(?<=\xb5)(?=[mgslLFAHSVW](?![@-\xff])))")
# The detector takes Western accents for Baltic or Vietnamese ones, and any ISO-2022-JP is also valid UTF-8.
_NEVER_GUESSED = frozenset({"windows-1257", "iso-8859-4", "iso-8859-13", "windows-1258", "iso-2022-jp"})
# Where browsers mean more by a name than Python does, or a name that Python lacks.
_CODECS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "gb2312": "gbk",
    "windows-874": "cp874",
}


def encoding_of(data: bytes, declared: str | None = None) -> str:
    """Name an encoding: by a byte order mark or valid UTF-8, else the declared one, else the likeliest.

    The detector is Firefox's, in turbohtml. `benchmarks/encodings_trial.py` compares it with others.
    """
    from turbohtml.detect import Detection, detect

    # Without its `<`, a `<meta charset>` that a rule or a cell quotes is not taken for the file's own.
    found = detect(_LONE_SIGN.sub(b"?", data.replace(b"<", b">")), Detection(excluded=_NEVER_GUESSED))
    if declared and not found.bom and found.encoding != "UTF-8":
        return declared
    return found.encoding or "UTF-8"


def python_codec(label: str) -> str | None:
    """Python's name for what browsers mean by a charset, or None if it has no such text encoding."""
    try:
        name = codecs.lookup(_CODECS.get(label.lower(), label)).name
        "=".encode(name)
    except (LookupError, ValueError):
        return None
    return _CODECS.get(name, name)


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
