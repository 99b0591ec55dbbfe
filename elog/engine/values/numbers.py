"""The number that a text states, where it states just one, and truth values."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import islice

from elog.engine.values.currencies import is_sign
from elog.engine.values.dates import month_number
from elog.engine.values.locales import decimal_mark, parse_tag
from elog.engine.values.numerals import find_numbers, unit_at
from elog.engine.values.tokens import (
    NO_PEERS,
    Mark,
    Passage,
    Peers,
    Refusal,
    Token,
    left_over,
    or_none,
    quoted,
    tokenize,
)
from elog.engine.values.words import truth_words
from elog.text import fold

# The commonest forms: one plain numeral, with no other digit in the text.
_PLAIN = re.compile(
    r"(\D{0,60})([0-9]{1,18}(?:\.[0-9]{1,2})?|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,5}(?:\.[0-9]{1,2})?)(\D{0,60})"
)
_IN_BRACKETS = re.compile(r"\s*(?P<sign>[$€£¥] ?)?\( ?[$€£¥]?\d[\d.,'’ ]*(?:%| ?[$€£])? ?\) ?%?\s*")
_BARE = re.compile(r"\s*[$€£¥]? ?\d[\d.,'’ ]*(?:%| ?[$€£])?\s*")


def read_number(text: str | Passage, lang: str | None = None, peers: Peers = NO_PEERS) -> Decimal:
    """`lang` and `peers` settle 1,234 and 1.234; without them the point is the decimal mark. Raises Refusal."""
    plain = _PLAIN.fullmatch(text) if isinstance(text, str) else None
    if plain:
        before, digits, after = plain.groups()
        is_sure = "," not in digits or decimal_mark(lang) == "."
        if is_sure and (not (before or after) or _is_harmless(before, after, lang)):
            return Decimal(digits.replace(",", ""))
    return _read(Passage(text) if isinstance(text, str) else text, lang, peers)


parse_number = or_none(read_number)


@lru_cache(maxsize=1024)
def _is_harmless(before: str, after: str, lang: str | None) -> bool:
    """Whether these texts leave any number between them as it is. A list repeats them, so this is asked once."""
    text = f"{before}10{after}"
    return not _IN_BRACKETS.fullmatch(text) and or_none(_read)(Passage(text), lang, NO_PEERS) == 10


def _read(passage: Passage, lang: str | None, peers: Peers) -> Decimal:
    tokens = tokenize(passage, find_numbers(passage.text, lang, peers), lang)
    found = [token for token in tokens if token.number]
    numbers = [token for token in found if not _is_in_a_name(token)]
    if not numbers:
        raise Refusal("its digits belong to a name or a code" if found else "")
    if any(Mark.STRUCK not in token.marks for token in tokens if token.number or token.is_word):
        tokens = [token for token in tokens if Mark.STRUCK not in token.marks]
        if not any(token in tokens for token in numbers):
            raise Refusal(f"{quoted(numbers)} is struck out")
        numbers = [token for token in numbers if token in tokens]
    numbers = [token for token in numbers if Mark.HIDDEN not in token.marks] or numbers
    for token in numbers:
        if token.number.value is None:
            raise Refusal(f"{quoted([token])} is malformed, or can be read in two ways")
    asides = {aside for token in numbers for aside in _asides_of(token, passage)}
    winner = _only([token for token in numbers if token not in asides] or numbers)
    _check_words(winner, tokens, passage, lang)
    value: Decimal = winner.number.value
    return value.copy_negate() if value > 0 and _is_negative(winner, passage, lang, peers) else value


def _is_in_a_name(token: Token) -> bool:
    """The 5 of PS5, the 50 of PT50M, the 19 of COVID-19 and the 5 of 5G. But x3, Rs99 and 5km are numbers."""
    lead, follower = token.before, token.after
    if lead and lead.text == "-" and lead.end == token.start and lead.before and lead.before.end == lead.start:
        lead = lead.before
    elif lead and (lead.end != token.start or token.is_parted):
        lead = None
    if lead and _is_latin(lead) and not lead.has("times") and not is_sign(lead.text) and lead.text.lower() != "qty":
        return True
    if follower and follower.start == token.end and _is_latin(follower) and not follower.is_parted:
        is_known = (
            unit_at(follower.text, 0)
            or is_sign(follower.text)
            or follower.text in ("x", "st", "nd", "rd", "th", "e", "er")
        )
        return not is_known and len(follower.text) < 3
    return False


def _is_latin(token: Token) -> bool:
    return token.is_word and token.text.isascii()


def _asides_of(token: Token, passage: Passage) -> Iterable[Token]:
    """The numbers that are known to stand beside a value: its scale, a footnote, a tolerance, another unit."""
    lead, follower = token.before, token.after
    if lead and lead.text == "[" and follower and follower.text == "]":
        yield token
    elif lead and lead.text == "±":
        yield token
    elif lead and lead.has("per") and lead.before and lead.before.is_word and unit_at(passage.text, token.end):
        yield token  # 5.4 l/100 km
    elif token.in_brackets and unit_at(passage.text, token.end):
        yield token  # 5 kg (11 lb), and 120 (+5%)
    links = []
    for other in islice(token.walk(), 4):
        if other.number:
            value, scale = (other, token) if any(link.has("of_first") for link in links) else (token, other)
            is_linked = any(link.has("of", "of_first") for link in links) and all(
                link.is_word or link.has("of") or link.text in "-(（'’" for link in links
            )
            is_year = links and links[0].text == "/" and 1900 <= (scale.number.value or 0) < 2100
            if is_linked and not is_year and 0 <= value.number.value <= (scale.number.value or 0):
                yield scale
            return
        links.append(other)


def _only(numbers: Sequence[Token]) -> Token:
    """One number, or its twins for other screens and for screen readers, of which one may be rounded."""
    exact = max(numbers, key=lambda token: token.number.end == token.number.digits_end)
    for token in numbers:
        between = [
            other for other in min(token, exact, key=_start).walk() if other.start <= max(token.start, exact.start)
        ]
        is_twin = any(other.is_parted for other in between) and not any(
            other.has("to") or other.text == ":" for other in between
        )
        value = token.number.value
        if token.number.end > token.number.digits_end:
            is_same = abs(value - exact.number.value) < 10 ** value.normalize().as_tuple().exponent
        else:
            is_same = value == exact.number.value
        if token is not exact and not (is_twin and is_same):
            raise Refusal(f"it has several numbers: {quoted(numbers)}")
    return exact


def _start(token: Token) -> int:
    return token.start


def _check_words(winner: Token, tokens: Sequence[Token], passage: Passage, lang: str | None) -> None:
    """Refuses a number that a word denies or bounds, or makes a part of a date."""
    lead = winner.before.before if winner.before and winner.before.text in ".:" else winner.before
    is_label = lead is not None and fold(lead.text) == "no"  # No. 5
    denials = [token for token in tokens if token.has("denial") and not (is_label and token is lead)]
    # A comparison bears on the number next to it, and a negation on those that follow it in its clause.
    denials = [
        token
        for token in denials
        if token is lead or token is winner.after or (token.is_word and _precedes(token, winner))
    ]
    follower = (
        winner.after.after if winner.after and winner.after.text in (".", "th", "st", "nd", "rd") else winner.after
    )
    months = [word for word in (lead, follower) if word and word.is_word and _is_month(word.text, lang)]
    if denials or months:
        raise left_over(denials or months)
    if lead and lead.before is None and lead.text in "-–":
        raise Refusal(f"{quoted([lead])} may be a minus or a dash")


def _precedes(word: Token, number: Token) -> bool:
    between = [token for token in word.walk() if token.start < number.start]
    return word.start < number.start and not any(token.text in ",;:.(|" for token in between)


def _is_month(word: str, lang: str | None) -> bool:
    return len(word) > 2 and month_number(word, lang, abroad=False) is not None


def _is_negative(token: Token, passage: Passage, lang: str | None, peers: Peers) -> bool:
    """The accountant's minus: brackets, a trailing minus, or in Japanese a triangle."""
    if token.before and token.before.text in "▲△" and parse_tag(lang).language == "ja":
        return True
    follower = token.after
    if follower and follower.text in "-−" and follower.start == token.end and not (token.before or follower.after):
        return True
    brackets = _IN_BRACKETS.fullmatch(passage.text)
    if brackets is None:
        return False
    # Among others like it, or alone, "(128)" is a count of reviews and "(4.5)" a rating.
    is_money = re.search(r"[.,]\d\d(?!\d)|[$€£¥]", passage.text) is not None
    return bool(brackets["sign"]) or (is_money and passage.in_table) or peers.show(_has_bare_numbers)


def _has_bare_numbers(texts: Iterable[str]) -> bool:
    return any(map(_BARE.fullmatch, texts))


def parse_bool(text: str, lang: str | None = None) -> bool | None:
    """The truth value that the whole text names, in English, in signs or in the page's language."""
    return truth_words(parse_tag(lang).language).get(fold(text.strip().rstrip(".!\ufe0e\ufe0f")))
