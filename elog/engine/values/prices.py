"""The price that a text states: the one amount that is left when every other number is known for what it is."""

import re
from collections.abc import Callable, Iterator, Sequence, Set
from decimal import Decimal
from functools import cache, lru_cache, partial
from itertools import islice, repeat
from typing import NamedTuple

from elog.engine.values.amounts import Amount, find_amounts
from elog.engine.values.claims import Claim, is_percentage, with_roles
from elog.engine.values.currencies import HUNDREDTHS, code_for_name, codes_for, is_sign, resolve_sign
from elog.engine.values.dates import find_dates
from elog.engine.values.numerals import unit_at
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

# One amount, whose marks leave no doubt, with at most one common sign.
_PLAIN = re.compile(
    r"(?:([$€£¥₹]|USD|EUR|GBP|CHF|R\$)[ \xa0]?)?"
    r"(?:((?:0|[1-9][0-9]{0,8})(?:\.[0-9]{1,2})?)"
    r"|([1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}\.[0-9]{2})"
    r"|((?:[0-9]{1,15}|[1-9][0-9]{0,2}(?:\.[0-9]{3}){1,4}),[0-9]{2}))"
    r"(?(1)|(?:[ \xa0]?([$€£₽円]|USD|EUR|GBP|CHF|zł|Kč|kr))?)"
)
# One amount among words.
_FRAMED = re.compile(r"(\D{0,60})((?:[1-9][0-9]{0,2}(?:[.,][0-9]{3}){0,2}|[1-9][0-9]{3,8})(?:[.,][0-9]{2})?)(\D{0,60})")
_GROUP_MARK = re.compile(r"[.,](?=\d{3})")
_TO_ONES = str.maketrans("0123456789", "1" * 10)
_MAY_HAVE_SIGN = re.compile(r"[$¢-¥₠-₿円元원]|[A-Z]{3}|zł|Kč|kr|руб")
_END_OF_NAME = re.compile(r"(?:[A-Za-z]|\d:)\Z")
_PENCE = re.compile(r"\d\d?p")
_CODE = re.compile(r"0\d+|\d{10,}")
_CLOCK_OR_CODE = re.compile(r":\d\d|[-/]\d++[-/]\d")
_NAME_WORDS = re.compile(r"\s([^\s\d,.;:()]{2,20})(\s[^\s\d,.;:()]{1,20})?(\s[^\s\d,.;:()]{1,20})?")
_NOTES = re.compile(r"^[^:\d]{1,25}:|\([^()]{0,40}\)|(?:/|\b(?:per|pro|par|por)\s)\s?\w{1,12}")

_NOT_IN_A_PRICE = frozenset({"discount", "save", "off", "limit", "or_more", "denial", "of", "of_first", "instalment"})
_NEVER_THE_PRICE = {"limit": "a threshold", "discount": "a reduction", "counted": "an instalment", "aside": "a note"}


class Price(NamedTuple):
    amount: Decimal
    currency: str | None  # ISO 4217


Declared = Callable[[], Set[str]]
"""Gives the currencies that the page declares. That takes a search, so it is asked only where a sign is open."""


def read_price(
    text: str | Passage,
    lang: str | None = None,
    currency: str | None = None,
    declared: Declared = frozenset,
    peers: Peers = NO_PEERS,
) -> Price:
    """`currency` replaces a missing sign, and settles one that could mean it. Raises Refusal."""
    plain = _PLAIN.fullmatch(text) if isinstance(text, str) else None
    if plain:
        before, digits, grouped, with_comma, after = plain.groups()
        if digits is None:
            digits = grouped.replace(",", "") if grouped else with_comma.replace(".", "").replace(",", ".")
        code = currency_for(before or after, lang, currency, declared)
        return tuple.__new__(Price, (Decimal(digits), code))  # Price() costs a call
    framed = _FRAMED.fullmatch(text) if isinstance(text, str) else None
    if framed:
        before, digits, after = framed.groups()
        known = _read_frame(before, digits.translate(_TO_ONES), after, lang, currency, frozenset(declared()))
        if known:
            return Price(_plain_amount(digits), known.currency)
    passage = Passage(text, is_money=True) if isinstance(text, str) else text
    return _Reading(passage, lang, currency, declared, peers).price()


@lru_cache(maxsize=1024)
def _read_frame(
    before: str, probe: str, after: str, lang: str | None, stated: str | None, own: frozenset[str]
) -> Price | None:
    """A sample's price, if the texts around it leave it as it is under either decimal mark. A list repeats them."""
    passage = Passage(before + probe + after, is_money=True)
    habits = [Peers(partial(list, [sample])) for sample in ("1.5", "1,5")]
    readings = {
        or_none(lambda peers: _Reading(passage, lang, stated, lambda: own, peers).price())(one) for one in habits
    }
    price = readings.pop()
    return price if price and not readings and price.amount == _plain_amount(probe) else None


def _plain_amount(digits: str) -> Decimal:
    return Decimal(_GROUP_MARK.sub("", digits).replace(",", "."))


parse_price = or_none(read_price)


@or_none
def claims_in(passage: Passage, lang: str | None, declared: Declared) -> list[Claim]:
    """Every amount that may be money, with its role."""
    return _Reading(passage, lang, None, declared, NO_PEERS).claims()


def parse_prices(texts: list[str], lang: str | None, declared: Declared = frozenset) -> list[Price] | None:
    """All at once, if these lines are as plain as the first and differ only in digits."""
    first = _PLAIN.fullmatch(texts[0])
    if first is None or first[3]:
        return None
    start, end = first.span(2 if first[2] else 4)
    lines = _lines_like(texts[0][:start], bool(first[2]), texts[0][end:]).findall("\n".join(texts))
    if len(lines) < len(texts):
        return None
    amounts = map(Decimal, lines if first[2] else map(str.replace, lines, repeat(","), repeat(".")))
    code = currency_for(first[1] or first[5], lang, None, declared)
    return list(zip(amounts, repeat(code)))  # type: ignore[arg-type]  # plain pairs, as Price() costs a call


@cache
def _lines_like(before: str, has_dot: bool, after: str) -> re.Pattern[str]:
    number = r"(?:0|[1-9][0-9]{0,8})(?:\.[0-9]{1,2})?" if has_dot else "[0-9]{1,15},[0-9]{2}"
    return re.compile(f"^{re.escape(before)}({number}){re.escape(after)}$", re.MULTILINE)


def currency_for(sign: str | None, lang: str | None, stated: str | None, declared: Declared) -> str | None:
    """By the wrapper's word, then by the page's, and last by the page's region or the sign's usual meaning."""
    if sign and len(codes_for(sign)) == 1:
        return resolve_sign(sign, lang, None)
    if stated is None:
        fitting = [code for code in declared() if not sign or code in codes_for(sign)]
        stated = fitting[0] if len(fitting) == 1 else None
    return resolve_sign(sign, lang, stated) if sign else stated and stated.upper()


class _Reading:
    def __init__(
        self, passage: Passage, lang: str | None, stated: str | None, declared: Declared, peers: Peers
    ) -> None:
        self._passage, self._lang, self._stated, self._declared, self._peers = passage, lang, stated, declared, peers
        self._tokens = tokenize(passage, find_amounts(passage.text, lang), lang)
        numbers = [token for token in self._tokens if token.number]
        self._dates = list(islice(find_dates(passage.text, lang), 10)) if len(numbers) > 1 else []
        numbers = [token for token in numbers if not self._is_no_money(token)]
        # A doubtful sign, as in "TOP 10" or "2 L", counts only where there is no sure one.
        signed = [token for token in numbers if token.number.is_surely_money(lang) or _PENCE.fullmatch(token.text)]
        signed = signed or [token for token in numbers if token.number.sign]
        has_live_sign = any(not token.marks & Styling.STRUCK for token in signed)
        amounts = [token for token in numbers if not has_live_sign or token in signed or token.number.has_cents]
        self._claims = {token: Claim(token, *self._value(token)) for token in amounts}
        self._counts = dict.fromkeys(token for token in numbers if token not in self._claims)
        """The whole numbers that stand beside an amount with a sign."""

    def claims(self) -> list[Claim]:
        own = {self._stated.upper()} if self._stated else self._declared() if len(self._claims) > 1 else set()
        return with_roles(self._tokens, self._claims, self._counts, own)

    def price(self) -> Price:
        claims = self.claims()
        self._check_numbers()
        best = max((claim.rank for claim in claims), default=0)
        winners = [claim for claim in claims if claim.rank == best]
        if all(claim.role in ("struck", "old", "regular", "fee") for claim in claims) and self._says_free():
            return Price(Decimal(0), claims[0].currency if claims else self._stated and self._stated.upper())
        if not winners:
            raise Refusal
        if len({claim.amount for claim in winners}) > 1:
            raise _several(winners)
        winner = max(winners, key=lambda claim: claim.token.number.sign is not None)
        self._check_winner(winner, [claim for claim in claims if claim not in winners])
        # A bare number is in the currency of the old price beside it.
        signed = (claim for claim in (winner, *self._claims.values()) if self._is_signed(claim.token))
        return Price(winner.amount, next(signed, winner).currency)

    def _is_no_money(self, token: ValueToken) -> bool:
        """A percentage, a quantity, a time, a date, or the digits of a name such as PS5."""
        amount, text = token.number, self._passage.text
        if amount.is_surely_money(self._lang):
            return False
        if is_percentage(token) or (unit_at(text, amount.end) and not self._is_signed(token)):
            return True
        is_name = _END_OF_NAME.search(text, max(0, amount.start - 2), amount.start) and not (
            amount.has_cents or token.is_parted
        )
        is_date = any(date.start <= amount.start < date.end for date in self._dates)
        return bool(is_name or is_date or _CLOCK_OR_CODE.match(text, amount.end))

    def _value(self, token: ValueToken) -> Price:
        amount: Amount = token.number
        code = currency_for(amount.sign and amount.sign.text, self._lang, self._stated, self._declared)
        code = self._named_currency(token) or code
        value = amount.value(self._lang, code, self._peers)
        if value is None:
            raise Refusal(f"{quoted([token])} is not a well-formed amount")
        # The accountant's minus: an amount in brackets, alone in a table's cell.
        is_debit = self._passage.in_table and token.in_brackets and len(self._tokens) == 3 and token.after
        return Price(-value if is_debit else value, code)

    def _is_signed(self, token: ValueToken) -> bool:
        return bool(token.number.sign or self._named_currency(token))

    def _named_currency(self, token: ValueToken) -> str | None:
        """The currency in "20 Canadian dollars"."""
        words = _NAME_WORDS.match(self._passage.text, token.end)
        if words is None or token.number.sign or (token.after and token.after.roles):
            return None
        names = [words.string[token.end : words.end(count)] for count in (3, 2, 1) if words[count]]
        return next(filter(None, (code_for_name(name, self._lang) for name in names)), None)

    def _check_numbers(self) -> None:
        """Refuses a range, a price for several items, and a whole number that nothing names."""
        live = dict.fromkeys(token for token in (*self._counts, *self._claims) if not token.marks & Styling.STRUCK)
        for first in live:
            link = first.after
            if link is None or link.after is None or link.after not in live:
                continue
            second, is_count = link.after, first in self._counts
            if is_count and second in self._counts:
                continue
            is_rising = (first.number.value(self._lang, None) or 0) < (second.number.value(self._lang, None) or 0)
            ends_a_name = is_count and first.before and first.before.is_word and not first.before.roles
            if link.has("to") and is_rising and not ends_a_name:
                raise Refusal(f"{quoted([first, second])} are the ends of a range")
            if is_count and (link.has("for") or link.text == "/") and first.text != "1":
                raise Refusal(f"{quoted([second])} is the price of {first.text} items")
        amounts = {claim.amount for claim in self._claims.values()}
        unnamed = [token for token in self._counts if token in live and not self._is_named(token)]
        unnamed = [token for token in unnamed if token.number.value(self._lang, None) not in amounts]
        if unnamed:
            raise left_over(unnamed)

    def _is_named(self, token: ValueToken) -> bool:
        """Whether something says what a whole number counts, as in "Qty 2", "3 offers", "2-3 days" and "(128)"."""
        lead, follower = token.before, token.after
        if lead and lead.has("between"):
            return False
        if token.number.sign or (token.in_brackets and lead and lead.text in "([" and lead.is_parted):
            return True
        if lead and lead.text in ":#.":
            lead = lead.before
        if lead and (lead.has("times") or (lead.is_word and not lead.roles - {"per", "instalment"})):
            return True
        if follower and follower.text in "-–/" and follower.after:
            return follower.after not in self._claims
        is_label = follower and follower.has("label", "current", "old", "regular", "net", "gross")
        return bool(follower and (follower.is_word or follower.has("times")) and not is_label)

    def _says_free(self) -> bool:
        free = [token for token in self._tokens if token.has("free") and not token.marks & Styling.STRUCK]
        if len(free) != 1 or any(other and other.has("fee") for other in (free[0].before, free[0].after)):
            return False
        return all(word.after and word.after.text == ":" for word in self._unknown_words())

    def _check_winner(self, winner: Claim, losers: Sequence[Claim]) -> None:
        token, unknown = winner.token, list(self._unknown_words())
        for role, name in _NEVER_THE_PRICE.items():
            if role in winner.roles:
                raise Refusal(f"{quoted([token])} is {name}")
        caption = token.before.before if token.before and token.before.text == ":" else None
        is_listed = winner.role == "regular" and not token.marks & Styling.REGULAR
        is_added = token.before is not None and token.before.text == "+"
        if (winner.role in ("struck", "old") or is_listed or is_added) and unknown and unknown != [caption]:
            raise Refusal(f"{quoted([token])} is not the current price, and {left_over(unknown)}")
        if not self._is_signed(token):
            self._check_bare(token, unknown, is_alone=not losers)
        lead = next(
            (word for word in token.walk(back=True) if word.is_parted or not word.has("filler", "period")), None
        )
        follower = token.after if token.after and not token.after.is_parted else None
        is_explained = (
            (lead in unknown and not token.is_parted) or follower in unknown or bool(follower and follower.has("for"))
        )
        for loser in losers:
            if _is_in_doubt(winner, loser, has_unknown_label=is_explained):
                raise _several([winner, loser])

    def _check_bare(self, token: ValueToken, unknown: list[ValueToken], *, is_alone: bool) -> None:
        """Without a currency, a number is a price only where nothing suggests that it is something else."""
        if token.number.has_cents:
            # Cents show money beside a price's label, or before what may be a sign that is not known.
            is_labelled = any(
                word.has("label", "net", "gross", "conditional", "regular", "unit_price") for word in self._tokens
            )
            if is_labelled or (
                unknown == [token.after] and len(unknown[0].text) <= 3 and not unknown[0].text.islower()
            ):
                return
        elif is_alone:
            unknown = unknown or [other for other in self._tokens if other.number and other not in self._claims]
        if unknown:
            raise Refusal(f"{quoted([token])} has no currency, and {left_over(unknown)}")
        if _CODE.fullmatch(token.text):
            raise Refusal(f"{quoted([token])} has no currency, and looks like a code")

    def _unknown_words(self) -> Iterator[ValueToken]:
        for token in self._tokens:
            lead = token.before
            is_unit = lead and (lead.has("per") or (lead.number and unit_at(self._passage.text, lead.end)))
            is_known = token.roles - {"denial", "of"} or is_unit or token.marks & Styling.STRUCK
            if token.is_word and not is_known and not is_sign(token.text):
                yield token


def _several(claims: Sequence[Claim]) -> Refusal:
    tokens = sorted((claim.token for claim in claims), key=lambda token: token.start)
    return Refusal(f"it has several prices: {quoted(tokens)}")


def _is_in_doubt(winner: Claim, loser: Claim, *, has_unknown_label: bool) -> bool:
    """Whether an amount of a lower rank may still be the price, or the price may be missing."""
    is_lower = 0 <= loser.amount < winner.amount
    if winner.amount < 0 or (winner.role in ("struck", "old") and loser.role == "discount"):
        return True
    match loser.role:
        case "old" | "plain" | "regular" if is_lower or not winner.amount:
            return True  # a label was misread
        case "struck" | "old":
            return winner.role in ("fee", "instalment") or (winner.role == "unit_price" and winner.token.in_brackets)
        case "net":  # the other may be the tax itself
            return not (is_lower and winner.amount < loser.amount * Decimal("1.5"))
        case "fee":
            return not is_lower and not (loser.token.before and loser.token.before.text == "+")
        case "period":  # as in "$8/mo, $96 billed yearly"
            return has_unknown_label or "total" in winner.roles or winner.amount < 3 * loser.amount
        case "unit_price":
            return "total" in winner.roles or winner.token.in_brackets
        case "limit":
            return has_unknown_label and winner.amount < loser.amount
    return False


def is_price(text: str, lang: str | None = None) -> bool:
    """Whether the text is a price, or two, and little else. A number with no sign must show its cents."""
    plain = _PLAIN.fullmatch(text)
    if plain:
        return bool(plain[1] or plain[5]) or text[-3:-2] in (".", ",")
    text = text.strip()
    if len(text) > 120:
        return False
    amounts = list(find_amounts(text, lang))
    if not amounts:
        return len(text) < 40 and parse_price(text, lang) is not None
    amounts = [
        amount for amount in amounts if _looks_like_money(amount, text, lang) and amount.value(lang, None) is not None
    ]
    if not 1 <= len(amounts) <= 3:
        return False
    for amount in reversed(amounts):
        text = f"{text[: amount.start]} {text[amount.end :]}"
    rest = Passage(re.sub(r"[\d.,]+ ?%", " ", _NOTES.sub(" ", text)))
    words = (token for token in tokenize(rest, (), lang) if token.is_word)
    return not re.search(r"\d", rest.text) and all(
        word.roles - _NOT_IN_A_PRICE - {"free"} or is_sign(word.text) for word in words
    )


def _looks_like_money(amount: Amount, text: str, lang: str | None) -> bool:
    if amount.sign and (
        amount.is_surely_money(lang) or amount.sign.text in HUNDREDTHS or not amount.numeral.isdecimal()
    ):
        return True
    return amount.has_cents and not unit_at(text, amount.end) and not _CLOCK_OR_CODE.match(text, amount.end)


def is_all_money(text: str, lang: str | None) -> bool:
    """Whether the text has amounts of money, and no other number but percentages."""
    return (
        len(text) <= 200 and _MAY_HAVE_SIGN.search(text) is not None and _is_all_money(text.translate(_TO_ONES), lang)
    )


@lru_cache(maxsize=1024)
def _is_all_money(text: str, lang: str | None) -> bool:
    amounts = [amount for amount in find_amounts(text, lang) if not text.startswith(("%", " %"), amount.end)]
    return bool(amounts) and all(amount.is_surely_money(lang) for amount in amounts)
