"""The price that a text states: the one amount that is left when every other number is known for what it is."""

import re
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from itertools import islice, repeat
from typing import NamedTuple

from elog.engine.values.amounts import Amount, find_amounts
from elog.engine.values.currencies import HUNDREDTHS, code_for_name, codes_for, is_sign, resolve_sign
from elog.engine.values.dates import find_dates
from elog.engine.values.numerals import unit_at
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

# One amount, whose marks leave no doubt, with at most one common sign.
_PLAIN = re.compile(
    r"(?:([$€£¥₹]|USD|EUR|GBP|CHF|R\$)[ \xa0]?)?"
    r"(?:((?:0|[1-9][0-9]{0,8})(?:\.[0-9]{1,2})?)"
    r"|([1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}\.[0-9]{2})"
    r"|((?:[0-9]{1,15}|[1-9][0-9]{0,2}(?:\.[0-9]{3}){1,4}),[0-9]{2}))"
    r"(?(1)|(?:[ \xa0]?([$€£₽円]|USD|EUR|GBP|CHF|zł|Kč|kr))?)"
)
_GROUPED_DOLLARS = re.compile(r"([$£])([1-9][0-9]{0,2}(?:,[0-9]{3}){1,4})")
_MAY_HAVE_SIGN = re.compile(r"[$¢-¥₠-₿円元원]|[A-Z]{3}|zł|Kč|kr|руб")
_CODE = re.compile(r"0\d+|\d{10,}")
_CLOCK_OR_CODE = re.compile(r":\d\d|[-/]\d++[-/]\d")
_NAME_WORDS = re.compile(r"\s([^\W\d][\w-]{1,20})(\s[^\W\d][\w-]{1,20})?(\s[^\W\d][\w-]{1,20})?")
_NOTES = re.compile(r"^[^:\d]{1,25}:|\([^()]{0,40}\)|(?:/|\b(?:per|pro|par|por)\s)\s?\w{1,12}")

# The roles that a phrase gives to the amount after it, to the one before it, or to the nearer of the two.
_LEADING = frozenset({"current", "old", "save", "limit", "unit_price", "total"})
_TRAILING = frozenset({"off", "or_more"})
_EITHER = frozenset({"regular", "discount", "fee", "instalment", "conditional", "period", "net", "gross"})
_SAME_AS = {"save": "discount", "off": "discount", "or_more": "limit"}
_BY_MARK = {Mark.STRUCK: "struck", Mark.REGULAR: "regular", Mark.SAVING: "discount", Mark.PARTIAL: "unit_price"}
_STOPS = frozenset(";|()（）[]•·")
_MAX_WORDS_BETWEEN = 6
# From the weakest claim to be the price to the strongest. An amount ranks by its weakest role.
_RANKS = ("limit", "discount", "struck", "old", "fee", "instalment", "unit_price", "period", "regular", "conditional", "converted", "net", "plain", "current")  # fmt: skip
_NOT_IN_A_PRICE = frozenset(
    {"discount", "save", "off", "limit", "or_more", "denial", "of", "of_first", "instalment", "free"}
)
_NEVER_THE_PRICE = {"limit": "a threshold", "discount": "a reduction", "counted": "an instalment"}


class Price(NamedTuple):
    amount: Decimal
    currency: str | None  # ISO 4217


Declared = Callable[[], Set[str]]
"""Gives the currencies that the page declares. Finding them takes a search, so it is asked only where a sign is open."""


@dataclass(slots=True, eq=False)
class _Claim:
    """An amount that may be the price."""

    token: Token
    price: Price
    roles: set[str] = field(default_factory=set)

    @property
    def role(self) -> str:
        return next((role for role in _RANKS if role in self.roles), "plain")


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
    dollars = _GROUPED_DOLLARS.fullmatch(text) if isinstance(text, str) else None
    if dollars and currency_for(dollars[1], lang, currency, declared) in ("USD", "GBP"):
        return Price(Decimal(dollars[2].replace(",", "")), currency_for(dollars[1], lang, currency, declared))
    passage = Passage(text, is_money=True) if isinstance(text, str) else text
    return _Reading(passage, lang, currency, declared, peers).price()


parse_price = or_none(read_price)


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
        has_money = any(token.number.is_surely_money(lang) for token in numbers)
        if any(_has_sign(token, lang, has_money) and Mark.STRUCK not in token.marks for token in numbers):
            amounts = [token for token in numbers if _has_sign(token, lang, has_money) or token.number.has_cents]
        else:
            amounts = numbers
        self._others = [token for token in numbers if token not in amounts]
        self._claims = {token: _Claim(token, self._value(token)) for token in amounts}

    def price(self) -> Price:
        for claim in self._claims.values():
            claim.roles |= {role for mark, role in _BY_MARK.items() if mark in claim.token.marks}
        for token in self._tokens:
            self._take_role(token)
        claims = _without_twins(list(self._claims.values()))
        self._check_numbers(claims)
        self._mark_by_contrast(claims)
        best = max((_RANKS.index(claim.role) for claim in claims), default=0)
        winners = [claim for claim in claims if _RANKS.index(claim.role) == best]
        if best <= _RANKS.index("old") and self._says_free():
            code = claims[0].price.currency if claims else self._stated and self._stated.upper()
            return Price(Decimal(0), code)
        if not winners:
            raise Refusal
        if len({claim.price.amount for claim in winners}) > 1:
            raise Refusal(f"it has several prices: {quoted([claim.token for claim in winners])}")
        winner = max(winners, key=lambda claim: claim.token.number.sign is not None)
        self._check_winner(winner, [claim for claim in claims if claim not in winners])
        if winner.token.number.sign or self._named_currency(winner.token):
            return winner.price
        signed = (claim.price.currency for claim in self._claims.values() if claim.token.number.sign)
        return Price(winner.price.amount, next(signed, winner.price.currency))

    def _is_no_money(self, token: Token) -> bool:
        """A percentage, a quantity, a time, a date, or the digits of a name such as PS5."""
        amount, text = token.number, self._passage.text
        if amount.is_surely_money(self._lang):
            return False
        if text[amount.end : amount.end + 2].lstrip().startswith(("%", "％")) or text[: amount.start].endswith("%"):
            return True
        if amount.sign is None and unit_at(text, amount.end) and not self._named_currency(token):
            return True
        is_name = re.search(r"[A-Za-z]\Z|\d:\Z", text[: amount.start][-2:]) and not (
            amount.has_cents or token.is_parted
        )
        is_date = any(date.start <= amount.start < date.end for date in self._dates)
        return bool(is_name or is_date or _CLOCK_OR_CODE.match(text, amount.end))

    def _value(self, token: Token) -> Price:
        amount: Amount = token.number
        code = currency_for(amount.sign and amount.sign.text, self._lang, self._stated, self._declared)
        code = self._named_currency(token) or code
        value = amount.value(self._lang, code, self._peers)
        if value is None:
            raise Refusal(f"{quoted([token])} is not a well-formed amount")
        return Price(-value if self._is_debit(token) else value, code)

    def _is_debit(self, token: Token) -> bool:
        """The accountant's minus: an amount in brackets, alone in a table's cell."""
        return (
            self._passage.in_table
            and re.fullmatch(rf"\( ?{re.escape(token.text)} ?\)", self._passage.text.strip()) is not None
        )

    def _named_currency(self, token: Token) -> str | None:
        """The currency in "20 Canadian dollars"."""
        text = self._passage.text
        words = (
            None
            if token.number.sign or token.after is None or token.after.roles
            else _NAME_WORDS.match(text, token.end)
        )
        names = [text[token.end : words.end(count)] for count in (3, 2, 1) if words[count]] if words else []
        return next(filter(None, (code_for_name(name, self._lang) for name in names)), None)

    def _take_role(self, token: Token) -> None:
        """Give a phrase's roles to the amount that it speaks of."""
        if token.number or not token.roles:
            return
        left, right = self._reach(token, back=True), self._reach(token, back=False)
        following = token.after
        if token.has("times"):
            for count, amount in ((token.before, right), (following, left)):
                if count in self._others and amount and amount[1] <= 1 and count.number.numeral != "1":
                    amount[0].roles |= {"instalment", "counted"}
        elif token.has("per") and following and following not in self._claims and _names_a_unit(token, following):
            owner = left if left and (left[1] == 0 or not right) else right
            if owner:
                owner[0].roles.add("period" if following.has("period") else "unit_price")
        elif token.text == "=" and token.before and token.before not in self._claims and right and not right[1]:
            right[0].roles.add("unit_price")  # 1 kg = 15,96 €
        elif token.has("free_shipping") or (token.has("fee") and _is_beside(token, "free")):
            if right and right[1] and not _is_beside(right[0].token, "free", "current", "label"):
                right[0].roles.add("limit")
        else:
            self._attach(token, left, right)

    def _attach(self, token: Token, left: tuple[_Claim, int] | None, right: tuple[_Claim, int] | None) -> None:
        if token.has("discount", "save", "off") and any(map(_is_percentage, _nearest_numbers(token))):
            return
        if token.has("period") and token.before and token.before.has("per"):
            return
        if right and (right[1] <= 1 or not token.has("limit")):
            right[0].roles |= {_SAME_AS.get(role, role) for role in token.roles & _LEADING}
        if left and left[1] <= token.has("or_more"):
            left[0].roles |= {_SAME_AS[role] for role in token.roles & _TRAILING}
        roles = token.roles & _EITHER
        if not roles:
            return
        if left and (
            left[1] > (2 if token.has("instalment", "net", "gross") else 0)
            or (token.after and token.after.text in ":：")
        ):
            left = None
        if left and right and not right[1]:
            # Between two amounts, it belongs to the one that no element's edge or punctuation parts it from.
            parted = [
                left[1] > 0 or token.is_parted or not token.before.number,
                right[0].token.is_parted or not token.after.number,
            ]  # type: ignore[union-attr]
            left = None if parted == [True, False] or (parted[0] == parted[1] and self._leads(token, left[0])) else left
        owner = left or right
        if owner:
            owner[0].roles |= roles

    def _leads(self, token: Token, left: _Claim) -> bool:
        """Whether a phrase with nothing but amounts on both sides labels the second. Raises Refusal if nothing tells."""
        if token.has("regular") or left.roles & (_LEADING | _EITHER):
            return True
        if token.has("net", "gross", "period", "conditional"):
            return False
        if token.text[0].isupper():
            return True
        raise Refusal(f"{quoted([token])} may speak of the amount before it or after it")

    def _reach(self, token: Token, *, back: bool) -> tuple[_Claim, int] | None:
        """The nearest amount in the phrase's clause, and how many words lie between."""
        words = 0
        for other in token.walk(back=back):
            if other in self._claims:
                return self._claims[other], words
            is_aside = other.text in ("(（" if back else ")）") and not words and token.has("net", "gross", "period")
            if (other.text in _STOPS and not is_aside) or words >= _MAX_WORDS_BETWEEN:
                break
            words += other.is_word or other.text == "+"
        return None

    def _check_numbers(self, claims: Sequence[_Claim]) -> None:
        """Refuses a range, a price for several items, and a whole number that nothing names."""
        for token in [*self._others, *(claim.token for claim in claims if claim.role != "struck")]:
            link = token.after
            end = link and link.after
            if not link or not end or not (end in self._claims or end in self._others):
                continue
            is_rising = (token.number.value(self._lang, None) or 0) < (end.number.value(self._lang, None) or 0)
            is_label = (
                token in self._others and token.before is not None and token.before.is_word and not token.before.roles
            )
            if link.has("to") and is_rising and not is_label and Mark.STRUCK not in end.marks:
                raise Refusal(f"{quoted([token, end])} are the ends of a range")
            if link.has("for", "of") and token in self._others and token.number.numeral != "1" and link.text != "de":
                raise Refusal(f"{quoted([end])} is the price of {token.text} items")
        unnamed = [token for token in self._others if not _is_named(token) and Mark.STRUCK not in token.marks]
        if unnamed:
            raise left_over(unnamed)

    def _mark_by_contrast(self, claims: Sequence[_Claim]) -> None:
        """Roles that an amount has only beside another."""
        if any(claim.role == "current" and not claim.price.amount for claim in claims) and len(claims) == 2:
            # Templates leave "Now $0.00" in place where there is no sale.
            for claim in claims:
                claim.roles = claim.roles - {"old"} if claim.price.amount else {"limit"}
        plain = [claim for claim in claims if claim.role in ("plain", "current")]
        for claim in plain if len(plain) > 1 else ():
            lead, others = claim.token.before, [other for other in plain if other is not claim]
            if claim.price.amount < 0 and any(other.price.amount > -claim.price.amount for other in others):
                claim.roles.add("discount")
            elif lead and lead.text == "+":
                claim.roles.add("fee")
            elif claim.token.in_brackets and "gross" in claim.roles:
                claim.roles.add("converted")
            elif all(other.price.currency not in (None, claim.price.currency) for other in others):
                own = {self._stated.upper()} if self._stated else self._declared()
                is_foreign = claim.price.currency not in own and any(other.price.currency in own for other in others)
                if claim.price.currency and (
                    is_foreign or (claim.token.in_brackets and claim.price.currency not in own)
                ):
                    claim.roles.add("converted")

    def _says_free(self) -> bool:
        words = [token for token in self._tokens if token.is_word and Mark.STRUCK not in token.marks]
        text = self._passage.text
        labels = [
            word
            for word in words
            if word.has("label", "filler", "current", "old") or text[word.end :].lstrip()[:1] == ":"
        ]
        rest = [word for word in words if word not in labels]
        return len(rest) == 1 and rest[0].has("free")

    def _check_winner(self, winner: _Claim, losers: Sequence[_Claim]) -> None:
        token, role = winner.token, winner.role
        for weak, name in _NEVER_THE_PRICE.items():
            if weak in winner.roles:
                raise Refusal(f"{quoted([token])} is {name}")
        unknown = [word for word in self._unknown_words() if Mark.STRUCK not in word.marks]
        if role in ("struck", "old") and unknown:
            raise Refusal(f"{quoted([token])} is a former price, and {left_over(unknown)}")
        if token.number.sign is None and not self._named_currency(token):
            # Cents show money where a price's label is there too, or what may be a sign that is not known.
            is_labelled = any(word.has("label", "net", "gross") for word in self._tokens)
            has_other_sign = unknown == [token.after] and len(unknown[0].text) <= 3 and not unknown[0].text.islower()
            if token.number.has_cents and (is_labelled or has_other_sign):
                unknown = []
            if unknown or _CODE.fullmatch(token.text):
                raise Refusal(f"{quoted([token])} has no currency" + (f", and {left_over(unknown)}" if unknown else ""))
            if (
                not token.number.has_cents
                and any(other.number for other in self._tokens if other not in self._claims)
                and not losers
            ):
                raise Refusal(f"{quoted([token])} has no currency, and is not the only number")
        for loser in losers:
            is_lower = 0 <= loser.price.amount < winner.price.amount
            is_doubtful = (
                # A former or unlabelled price below the current one suggests that a label was misread.
                (is_lower and loser.role in ("old", "plain"))
                or (not winner.price.amount and loser.role in ("old", "plain", "regular"))
                or (role in ("fee", "instalment") and loser.role in ("struck", "old"))
                or (role == "unit_price" and token.in_brackets)
                or ("total" in winner.roles and loser.role in ("unit_price", "period"))
                or (
                    loser.role == "period"
                    and "instalment" not in loser.roles
                    and token.before in unknown
                    and not token.is_parted
                )
            )
            if is_doubtful:
                raise Refusal(
                    f"it has several prices: {quoted(sorted([token, loser.token], key=lambda one: one.start))}"
                )

    def _unknown_words(self) -> Iterator[Token]:
        for token in self._tokens:
            is_unit = token.before is not None and (token.before.has("per") or _is_measure(token.before, self._passage))
            if token.is_word and not token.roles - {"denial", "of"} and not is_unit and not is_sign(token.text):
                yield token


def _has_sign(token: Token, lang: str | None, beside_money: bool) -> bool:
    """A doubtful sign, as in "TOP 10" or "2 L", counts only where there is no sure one."""
    return token.number.is_surely_money(lang) if beside_money else token.number.sign is not None  # type: ignore[no-any-return]


def _without_twins(claims: list[_Claim]) -> list[_Claim]:
    """Pages repeat a price for screen readers and for other screens, and keep hidden ones for their scripts."""
    spoken = [claim for claim in claims if Mark.SPOKEN in claim.token.marks]
    seen = [claim for claim in claims if not claim.token.marks & (Mark.SPOKEN | Mark.HIDDEN)]
    kept = []
    for claim in claims:
        marks, digits = claim.token.marks, re.sub(r"\D", "", claim.token.text)
        twins = [other for other in seen if other.price.amount == claim.price.amount] if claim in spoken else []
        for twin in twins if len(twins) == 1 else ():
            twin.roles |= claim.roles if twin.role == "plain" else set()
        # Its cents are set apart by a style sheet alone.
        is_garbled = Mark.UNSPOKEN in marks and any(
            other.price.amount != claim.price.amount and re.sub(r"\D", "", other.token.text) == digits
            for other in spoken
        )
        is_spare = Mark.HIDDEN in marks and any(other.role in ("plain", "current") for other in seen)
        if not (twins or is_garbled or is_spare):
            kept.append(claim)
    return kept


def _is_named(token: Token) -> bool:
    """Whether a word says what a whole number counts, as in "Qty 2" and "3 offers"."""
    lead = token.before.before if token.before and token.before.text in ":#." else token.before
    if lead and (lead.has("times") or (lead.is_word and not lead.roles - {"per", "instalment"})):
        return True
    follower = token.after
    is_label = follower is not None and follower.has("label", "current", "old", "regular", "net", "gross")
    return token.number.sign is not None or bool(
        follower and (follower.is_word or follower.has("times")) and not is_label
    )


def _names_a_unit(per: Token, following: Token) -> bool:
    """ "Por" and "за" also stand before a price, and "le" and "al" before any noun."""
    if following.number:
        return True
    is_plain_per = per.roles == {"per"} and (len(per.text) != 2 or per.text in ("je", "pr"))
    return following.is_word and (following.has("period") or is_plain_per or unit_at(following.text, 0) is not None)


def _is_measure(token: Token, passage: Passage) -> bool:
    return bool(token.number and unit_at(passage.text, token.end))


def _is_beside(token: Token, *roles: str) -> bool:
    return any(other and other.has(*roles) for other in (token.before, token.after))


def _nearest_numbers(token: Token) -> Iterator[Token]:
    """Those that a word for a reduction may speak of, unless an element's edge or another word lies between."""
    for back in [False] * (not token.has("off")) + [True] * (not token.has("save")):
        for other in islice(token.walk(back=back), 3):
            if other.number:
                yield other
            if other.number or (other.is_word and not other.has("filler", "limit")):
                break


def _is_percentage(token: Token) -> bool:
    return any(other and other.text in "%％" for other in (token.before, token.after))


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
    return not re.search(r"\d", rest.text) and all(word.roles - _NOT_IN_A_PRICE or is_sign(word.text) for word in words)


def _looks_like_money(amount: Amount, text: str, lang: str | None) -> bool:
    if amount.sign and (
        amount.is_surely_money(lang) or amount.sign.text in HUNDREDTHS or not amount.numeral.isdecimal()
    ):
        return True
    return amount.has_cents and not unit_at(text, amount.end) and not _CLOCK_OR_CODE.match(text, amount.end)


def is_all_money(text: str, lang: str | None) -> bool:
    """Whether the text has amounts of money, and no other number but percentages."""
    if not _MAY_HAVE_SIGN.search(text) or len(text) > 200:
        return False
    amounts = [amount for amount in find_amounts(text, lang) if not text.startswith(("%", " %"), amount.end)]
    return bool(amounts) and all(amount.is_surely_money(lang) for amount in amounts)
