"""The number that a text states, where it states just one, and truth values."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import islice, pairwise, starmap, takewhile

from elog.engine.values.currencies import is_sign
from elog.engine.values.dates import month_number
from elog.engine.values.locales import decimal_mark, parse_tag
from elog.engine.values.numerals import find_numbers, scale_at, unit_at
from elog.engine.values.tokens import (
    NO_PEERS,
    Passage,
    Peers,
    Refusal,
    Styling,
    ValueToken,
    left_over,
    or_none,
    quoted,
    tokenize,
)
from elog.engine.values.words import is_counted, truth_words
from elog.text import fold

# The commonest forms: one plain numeral, with no other digit in the text.
_PLAIN = re.compile(
    r"(\D{0,60})([0-9]{1,18}(?:\.[0-9]{1,2})?|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,5}(?:\.[0-9]{1,2})?)(\D{0,60})"
)
_SIGN = r"(?:[A-Z]{0,3}[$€£¥₹] ?)"
# Filings put the closing bracket in a cell of its own.
_IN_BRACKETS = re.compile(
    rf"\s*(?P<sign>{_SIGN})?[(（] ?{_SIGN}?\d[\d.,'’ ]*[%$€£kKMB]? ?(?:[)）]|\Z) ?(?P<percent>%)?(?:[*†]|\[\w+\])?\s*"
)
_BARE = re.compile(rf"\s*{_SIGN}? ?(?=.*[1-9])\d[\d.,'’ ]*(?:[%kKMB]| ?[$€£])?\s*")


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
    numbers = [token for token in found if not _is_in_a_name(token, passage)]
    if not numbers:
        raise Refusal("its digits belong to a name or a code" if found else "")
    if any(not token.marks & Styling.STRUCK for token in tokens if token.number or token.is_word):
        tokens = [token for token in tokens if not token.marks & Styling.STRUCK]
        if not any(token in tokens for token in numbers):
            raise Refusal(f"{quoted(numbers)} is struck out")
        numbers = [token for token in numbers if token in tokens]
    numbers = [token for token in numbers if not token.marks & Styling.HIDDEN] or numbers
    for token in numbers:
        if token.number.value is None:
            raise Refusal(f"{quoted([token])} is malformed, or can be read in two ways")
    scales = set(starmap(_scale_of, pairwise(numbers))) - {None}
    is_rating = any(scale and scale.number.value in (5, 10) for scale in scales)
    asides = {
        *scales,
        *(token for token in numbers if _is_aside(token, passage) or (is_rating and _counts_votes(token))),
    }
    winner = _only([token for token in numbers if token not in asides] or numbers)
    _check_words(winner, tokens, passage, lang)
    value: Decimal = winner.number.value
    return value.copy_negate() if value > 0 and _is_negative(winner, passage, lang, peers) else value


def _is_in_a_name(token: ValueToken, passage: Passage) -> bool:
    """The 5 of PS5, the 50 of PT50M, the 19 of COVID-19 and the 5 of 5G. But x3, Rs99 and 5km are numbers."""
    lead, follower = token.before, token.after
    if lead and lead.text == "-" and lead.end == token.start and lead.before and lead.before.end == lead.start:
        lead = lead.before
    elif lead and (lead.end != token.start or token.is_parted):
        lead = None
    if lead and _is_latin(lead) and not lead.has("times") and not is_sign(lead.text) and lead.text.lower() != "qty":
        # The 30 of 1h30 is no name, but the 2 of 45m2 is a unit's.
        first = lead.before
        if (
            first is None
            or not first.number
            or first.end != lead.start
            or (first.before and first.before.end == first.start)
        ):
            return True
        return unit_at(passage.text, lead.start) == (lead.start, token.end)
    if follower and follower.start == token.end and _is_latin(follower) and not follower.is_parted:
        is_known = (
            unit_at(follower.text, 0)
            or is_sign(follower.text)
            or follower.text in ("x", "st", "nd", "rd", "th", "e", "er")
        )
        return not is_known and len(follower.text) < 3
    return False


def _is_latin(token: ValueToken) -> bool:
    return token.is_word and token.text.isascii()


def _is_aside(token: ValueToken, passage: Passage) -> bool:
    """Whether it is known to stand beside a value: a footnote, a tolerance, the base of a rate, or another unit."""
    lead = token.before
    if lead is None:
        return False
    if lead.text == "±" or (lead.text == "[" and token.after and token.after.text == "]"):
        return True
    is_rate = lead.has("per") and lead.before is not None and lead.before.is_word  # 5.4 l/100 km
    return (is_rate or token.in_brackets) and unit_at(passage.text, token.end) is not None


def _counts_votes(token: ValueToken) -> bool:
    """As in "4.5 out of 5, based on 12 customer ratings"."""
    words = takewhile(lambda other: other.is_word and not other.has("of"), islice(token.walk(), 2))
    is_apart = token.before is not None and (token.before.is_word or token.before.text in ",(")
    return (
        token.text.replace(",", "").isdecimal()
        and is_apart
        and any(is_counted(word.text) and not word.text.lower().startswith("star") for word in words)
    )


def _scale_of(first: ValueToken, second: ValueToken) -> ValueToken | None:
    """Of two numbers in a row, the one that is the other's scale, as in "4 of 5" and "5点満点中4"."""
    links = list(islice(takewhile(lambda token: token is not second, first.walk()), 5))
    if len(links) > 4 or not all(link.is_word or link.has("of") or link.text in "-(（'’:,，：" for link in links):
        return None
    has_of = any(link.has("of") for link in links)
    if any(link.has("of_first") for link in links) or (not has_of and first.before and first.before.roles == {"of"}):
        value, scale = second, first
    elif has_of:
        value, scale = first, second
    else:
        return None
    is_year = links and links[0].text == "/" and 1900 <= scale.number.value < 2100
    return scale if not is_year and 0 <= value.number.value <= scale.number.value else None


def _only(numbers: Sequence[ValueToken]) -> ValueToken:
    """One number, perhaps with twins for other screens and for screen readers."""
    if not all(starmap(_are_twins, pairwise(numbers))):
        raise Refusal(f"it has several numbers: {quoted(numbers)}")
    return min(numbers, key=_rounding)


def _are_twins(first: ValueToken, second: ValueToken) -> bool:
    between = list(takewhile(lambda token: token is not second, first.walk()))
    if not any(token.is_parted for token in (*between, second)) or any(token.has("to") for token in between):
        return False
    gap = abs(first.number.value - second.number.value)
    return bool(not gap or gap < max(_rounding(first), _rounding(second)))


def _rounding(token: ValueToken) -> Decimal:
    """How far a compact number such as 1.2k may be from the true one."""
    is_compact = token.number.end > token.number.digits_end
    return Decimal(10) ** token.number.value.normalize().as_tuple().exponent if is_compact else Decimal(0)


def _check_words(winner: ValueToken, tokens: Sequence[ValueToken], passage: Passage, lang: str | None) -> None:
    """Refuses a number that a word denies or bounds, or makes a part of a date."""
    lead, follower = winner.before, winner.after
    if lead and lead.text in "-–" and (lead.before is None or lead.before.text == ":"):
        raise Refusal(f"{quoted([lead])} may be a minus or a dash")
    if lead and lead.text in ".:":
        lead = lead.before
    if follower and follower.text in (".", "th", "st", "nd", "rd"):
        follower = follower.after
    # A negation bears on the numbers that follow it in its clause, and any other word on the one next to it.
    clause = takewhile(lambda token: token.text not in ",;:.(|", winner.walk(back=True))
    near = [token for token in tokens if token is lead or token is follower]
    onward = takewhile(lambda token: token.is_word, islice(winner.walk(), 3))  # "2 and a half"
    words = list(dict.fromkeys([*near, *(token for token in clause if token.is_word), *onward]))
    is_numero = lead is not None and lead.text.lower() == "no"
    bearing = [token for token in words if token.has("denial") and not (is_numero and token is lead)]
    bearing += [token for token in near if token.is_word and _is_month(token.text, lang)]
    if follower and follower.text == ")" and follower.after and scale_at(passage.text, follower.end, lang):
        bearing.append(follower.after)
    if bearing:
        raise left_over(sorted(bearing, key=lambda token: token.start))


def _is_month(word: str, lang: str | None) -> bool:
    return len(word) > 2 and month_number(word, lang, abroad=False) is not None


def _is_negative(token: ValueToken, passage: Passage, lang: str | None, peers: Peers) -> bool:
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
    return (
        bool(brackets["sign"] or brackets["percent"])
        or (is_money and passage.in_table)
        or peers.show(_has_bare_numbers)
    )


def _has_bare_numbers(texts: Iterable[str]) -> bool:
    return any(map(_BARE.fullmatch, texts))


def parse_bool(text: str, lang: str | None = None) -> bool | None:
    """The truth value that the whole text names, in English, in signs or in the page's language."""
    return truth_words(parse_tag(lang).language).get(fold(text.strip().rstrip(".!\ufe0e\ufe0f")))
