"""The price that a text states."""

import re
from decimal import Decimal
from functools import cache
from itertools import islice, repeat
from typing import NamedTuple

from elog.values.amounts import Amount, find_amounts
from elog.values.currencies import HUNDREDTHS, code_for_name, currency_code, is_sign, resolve_sign
from elog.values.dates import find_dates
from elog.values.units import unit_at

__all__ = ["Price", "currency_code", "is_price", "parse_price", "parse_prices"]


class Price(NamedTuple):
    amount: Decimal
    currency: str | None  # ISO 4217


# One amount, whose marks leave no doubt, with at most one common sign.
_PLAIN = re.compile(
    r"(?:([$€£¥₹]|USD|EUR|GBP|CHF|R\$)[ \xa0]?)?"
    r"(?:([0-9]{1,15}(?:\.[0-9]{1,2})?)"
    r"|([1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}\.[0-9]{2})"
    r"|((?:[0-9]{1,15}|[1-9][0-9]{0,2}(?:\.[0-9]{3}){1,4}),[0-9]{2}))"
    r"(?(1)|(?:[ \xa0]?([$€£₽円]|USD|EUR|GBP|CHF|zł|Kč|kr))?)"
)
_GROUPED_DOLLARS = re.compile(r"([$£])([1-9][0-9]{0,2}(?:,[0-9]{3}){1,4})")
_FREE = re.compile(
    r"(?:[^\W\d]{1,12} ?: ?)?\W{0,3}(?:free|free of charge|gratis|grátis|gratuite?|gratuit[oa]|kostenlos|kostenfrei"
    r"|бесплатно|безкоштовно|zdarma|za darmo|ingyenes|ilmainen|ücretsiz|無料|免费|免費|무료)\W{0,3}",
    re.IGNORECASE,
)
_CURRENT_LABEL = re.compile(
    r"\b(?:now|sale|(?:sale|special|our|your|current|deal) price(?: is)?|jetzt|maintenant|ahora|agora|ora|nu|teraz)"
    r"(?: only| nur| from)?\W{0,3}\Z",
    re.IGNORECASE,
)
_OTHER_LABEL = re.compile(
    r"\b(?:was|were|rrp|msrp|uvp|statt|vorher|avant|antes|prima|before|old price|save|savings?|instead of"
    r"|au lieu de|économisez|ahorra|sparen)(?: up to)?\W{0,3}\Z",
    re.IGNORECASE,
)
_REDUCTION = re.compile(r" off\b", re.IGNORECASE)
_CLOCK_OR_CODE = re.compile(r":\d\d|[-/]\d++[-/]\d")
_JOINED_TO_NUMBER = re.compile(r"\d[-/:]")
_NAME_WORDS = re.compile(r"\s([^\W\d][\w-]{1,20})(\s[^\W\d][\w-]{1,20})?(\s[^\W\d][\w-]{1,20})?")
_DIGIT = re.compile(r"\d")
_MAX_AMOUNTS = 1000

# What may stand around a price without making a sentence of it.
_NOTES = re.compile(r"^[^:\d]{1,25}:|\([^()]{0,40}\)|(?:/|\b(?:per|pro|par|por)\s)\s?\w{1,12}")
_QUALIFIERS = """
    from starting starts at as low only just now was were price prices our your sale list regular special current
    original is total each ea a to up approx about ca around rrp msrp inc incl including ex exc excl excluding plus vat
    tax taxes gst net gross shipping month year night day u s ab nur jetzt statt preis uvp bis inkl zzgl exkl mwst ust
    versand versandkosten netto brutto prix à partir de dès ht ttc tva desde precio ahora antes iva incluido preço por
    apenas da partire prezzo inclusa vanaf prijs btw od do cena běžná naše s bez dph pris från fra moms от до цена ціна
    від fiyat kdv 税込 税抜 税別 価格 价格 售价 起
"""
_QUALIFYING_WORDS = frozenset(_QUALIFIERS.split())


def parse_price(text: str, lang: str | None = None, currency: str | None = None) -> Price | None:
    """The price in a text. `currency` stands in for a missing sign, and settles one that could mean it."""
    plain = _PLAIN.fullmatch(text)
    if plain is None:
        grouped = _GROUPED_DOLLARS.fullmatch(text)
        if grouped and (code := resolve_sign(grouped[1], lang, currency)) in ("USD", "GBP"):
            return Price(Decimal(grouped[2].replace(",", "")), code)
        return _read_price(text, lang, currency)
    before, digits, comma_grouped, comma_decimal, after = plain.groups()
    if digits is None:
        digits = comma_grouped.replace(",", "") if comma_grouped else comma_decimal.replace(".", "").replace(",", ".")
    if sign := before or after:
        return tuple.__new__(Price, (Decimal(digits), resolve_sign(sign, lang, currency)))  # Price() costs a call
    return Price(Decimal(digits), currency.upper() if currency else None)


def parse_prices(texts: list[str], lang: str | None) -> tuple[list[Decimal], str | None] | None:
    """The amounts and their one currency, if all these lines are as plain as the first and differ only in digits."""
    if (first := _PLAIN.fullmatch(texts[0])) is None or first[3]:
        return None
    start, end = first.span(2 if first[2] else 4)
    lines = _lines_like(texts[0][:start], bool(first[2]), texts[0][end:]).findall("\n".join(texts))
    if len(lines) < len(texts):
        return None
    amounts = map(Decimal, lines if first[2] else map(str.replace, lines, repeat(","), repeat(".")))
    return list(amounts), resolve_sign(sign, lang, None) if (sign := first[1] or first[5]) else None


@cache
def _lines_like(before: str, has_dot: bool, after: str) -> re.Pattern[str]:
    fraction = r"(?:\.[0-9]{1,2})?" if has_dot else ",[0-9]{2}"
    return re.compile(f"^{re.escape(before)}([0-9]{{1,15}}{fraction}){re.escape(after)}$", re.MULTILINE)


def is_price(text: str, lang: str | None = None) -> bool:
    """Whether the text is a price, or two, and little else. A number with no sign must show its cents."""
    if plain := _PLAIN.fullmatch(text):
        return bool(plain[1] or plain[5]) or text[-3:-2] in (".", ",")
    text = text.strip()
    if len(text) > 120:
        return False
    if _DIGIT.search(text) is None:
        return _FREE.fullmatch(text) is not None
    amounts = [
        amount
        for amount in find_amounts(text, lang)
        if (_has_price_sign(amount, lang) or (amount.has_cents and _could_be_bare_price(text, amount)))
        and amount.value(lang, None) is not None
    ]
    if not 1 <= len(amounts) <= 3:
        return False
    for amount in reversed(amounts):
        text = f"{text[: amount.start]} {text[amount.end :]}"
    words = re.findall(r"[\w%]+", _NOTES.sub(" ", text))
    return all(word.lower() in _QUALIFYING_WORDS or word.endswith("%") or is_sign(word) for word in words)


def _has_price_sign(amount: Amount, lang: str | None) -> bool:
    if amount.sign is None:
        return False
    return amount.is_surely_money(lang) or amount.sign.text in HUNDREDTHS or not amount.numeral.isdecimal()


def _read_price(text: str, lang: str | None, stated: str | None) -> Price | None:
    amounts = list(islice(find_amounts(text, lang), _MAX_AMOUNTS))
    if not amounts:
        return Price(Decimal(0), stated.upper() if stated else None) if _FREE.fullmatch(text.strip()) else None
    candidates = (
        [amount for amount in amounts if amount.is_surely_money(lang)]
        or [amount for amount in amounts if amount.sign is not None]
        or _bare_candidates(text, amounts, lang)
    )
    if not candidates:
        return None
    amount = candidates[0] if len(candidates) == 1 else min(candidates, key=lambda each: _rank(text, each))
    currency = amount.currency(lang, stated)
    if amount.sign is None:
        currency = _named_currency(text, amount.end, lang) or currency
    value = amount.value(lang, currency)
    return None if value is None else Price(value, currency)


def _bare_candidates(text: str, amounts: list[Amount], lang: str | None) -> list[Amount]:
    """The numbers that could be a price though they have no sign, those with cents if there are any."""
    dates = list(islice(find_dates(text, lang), 10)) if len(amounts) > 1 else []
    bare = [
        amount
        for amount in amounts
        if _could_be_bare_price(text, amount) and not any(date.start <= amount.start < date.end for date in dates)
    ]
    return [amount for amount in bare if amount.has_cents or amount.opens_range] or bare


def _could_be_bare_price(text: str, amount: Amount) -> bool:
    if unit_at(text, amount.end) or _CLOCK_OR_CODE.match(text, amount.end):
        return False
    return amount.has_cents or amount.start < 2 or not _JOINED_TO_NUMBER.match(text, amount.start - 2)


def _rank(text: str, amount: Amount) -> int:
    """Lowest for the price that holds now; among equals the first wins."""
    window = max(0, amount.start - 30), amount.start
    if _CURRENT_LABEL.search(text, *window):
        # Templates leave "Now $0.00" in place where there is no sale.
        return 0 if amount.numeral.strip("0.,") else 3
    return 2 if _OTHER_LABEL.search(text, *window) or _REDUCTION.match(text, amount.end) else 1


def _named_currency(text: str, position: int, lang: str | None) -> str | None:
    """The currency in "20 Canadian dollars"."""
    words = _NAME_WORDS.match(text, position)
    if words is None:
        return None
    names = (text[position : words.end(count)] for count in (3, 2, 1) if words[count])
    return next(filter(None, (code_for_name(name, lang) for name in names)), None)
