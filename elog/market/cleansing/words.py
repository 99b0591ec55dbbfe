"""Text as words that can be compared."""

import html
import re
import unicodedata

_ACCENTS = re.compile("[\u0300-\u036f]")
_TRADE_MARKS = re.compile("[™®©]")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]{0,200}>")
# Scripts without spaces are taken a character at a time.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+(?:(?<=\d)\.\d[^\W_]*)*")
_DOTTED_ACRONYM = re.compile(r"(?<![\w.])(?:[a-z]\.){2,}")
_EMPTY_FRACTION = re.compile(r"(?<=\d)\.0+(?![\w.])")


def plain(text: str) -> str:
    """Without markup and entities, which shops leave in their feeds."""
    return html.unescape(_MARKUP.sub(" ", text)) if "&" in text or "<" in text else text


def fold(text: str) -> str:
    """In lower case and without accents. `U.S.B.` becomes `usb`, and `7.0` becomes `7`."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", _TRADE_MARKS.sub(" ", text))).replace("’", "'")
    text = text.casefold().replace("'", "")
    if "." in text:
        text = _EMPTY_FRACTION.sub("", _DOTTED_ACRONYM.sub(lambda match: match[0].replace(".", ""), text))
    return text


def words_of(folded: str) -> list[str]:
    return _WORD.findall(folded)


def phrase(text: str) -> str:
    return " ".join(words_of(fold(text)))
