"""What each amount in a text is: the current price, an old one, a saving, an instalment, a unit price or a fee."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice, takewhile
from typing import NamedTuple

from elog.engine.values.numerals import unit_at
from elog.engine.values.tokens import Refusal, Styling, ValueToken, quoted

# From the weakest claim to be the price to the strongest. An amount ranks by its weakest role.
_RANKS = (
    *("limit", "discount", "aside", "struck", "old", "fee", "instalment", "unit_price", "period"),
    *("regular", "conditional", "converted", "net", "plain", "current"),
)
# The roles that a phrase gives to the amount after it, to the one before it, or to the nearer of the two.
_LEADING = {"current": "current", "old": "old", "save": "discount", "limit": "limit", "unit_price": "unit_price"}
_LEADING |= {"aside": "aside"}
_TRAILING = {"off": "discount", "or_more": "limit"}
_EITHER = frozenset({"regular", "discount", "fee", "instalment", "conditional", "period", "net", "gross", "total"})
_BY_MARK = {
    Styling.STRUCK: "struck",
    Styling.REGULAR: "regular",
    Styling.SAVING: "discount",
    Styling.NET: "net",
    Styling.PARTIAL: "unit_price",
}
_STOPS = frozenset(";|()（）[]•·")
_MAX_DISTANCE = 8


@dataclass(slots=True, eq=False)
class Claim:
    """An amount that may be the price."""

    token: ValueToken
    amount: Decimal
    currency: str | None
    roles: set[str] = field(default_factory=set)

    @property
    def role(self) -> str:
        return next((role for role in _RANKS if role in self.roles), "plain")

    @property
    def rank(self) -> int:
        return _RANKS.index(self.role)


class _Reach(NamedTuple):
    """The nearest amount on one side of a phrase."""

    is_parted: bool
    """By an element's edge or by punctuation."""
    distance: int
    """In words."""
    claim: Claim


def with_roles(
    tokens: Sequence[ValueToken],
    claims: Mapping[ValueToken, Claim],
    counts: Container[ValueToken],
    currencies: Set[str],
) -> list[Claim]:
    """The claims without their twins, with the roles that markup and words give them. `currencies` are the page's."""
    for claim in claims.values():
        claim.roles |= {role for mark, role in _BY_MARK.items() if mark & claim.token.marks}
    for token in tokens:
        if token.roles:
            _label(token, _reach(token, claims, back=True), _reach(token, claims, back=False), counts)
    distinct = _without_twins(list(claims.values()))
    _contrast(distinct, currencies)
    return distinct


def is_percentage(token: ValueToken) -> bool:
    lead, follower = token.before, token.after
    is_turkish = lead and lead.text == "%" and lead.end == token.start and not (lead.before and lead.before.number)
    return bool(is_turkish or (follower and follower.text in "%％"))


def _reach(phrase: ValueToken, claims: Mapping[ValueToken, Claim], *, back: bool) -> _Reach | None:
    distance, is_parted, last = 0, False, phrase
    for token in islice(phrase.walk(back=back), 3 * _MAX_DISTANCE):
        is_parted |= (last if back else token).is_parted
        if token in claims:
            return _Reach(is_parted, distance, claims[token])
        # As in "£12 (inc VAT)".
        opens_note = back and token.text in "(（" and not distance and phrase.has("net", "gross", "period")
        if (token.text in _STOPS and not opens_note) or distance >= _MAX_DISTANCE:
            break
        distance += 2 if token.number else token.is_word or token.text == "+"
        is_parted, last = is_parted or token.text in ",-–", token
    return None


def _label(phrase: ValueToken, left: _Reach | None, right: _Reach | None, counts: Container[ValueToken]) -> None:
    lead, follower = phrase.before, phrase.after
    if phrase.has("times"):
        for count, reach in ((lead, right), (follower, left)):
            if count and count in counts and count.text != "1" and reach and reach.distance <= 1:
                reach.claim.roles |= {"instalment", "counted"}
    elif (
        phrase.has("per") and follower and not (right and right.claim.token is follower) and _is_unit(phrase, follower)
    ):
        owner = left if left and (not left.distance or not right) else right
        if owner and not follower.has("item"):
            owner.claim.roles.add("period" if follower.has("period") else "unit_price")
    elif phrase.text in ("=", "당"):
        if lead and not (left and left.claim.token is lead) and right and not right.distance:
            right.claim.roles.add("unit_price")  # 1 kg = 15,96 €
    elif phrase.has("free_shipping") or (phrase.has("fee") and _is_beside(phrase, "free")):
        if right and right.distance and not _is_beside(right.claim.token, "free", "current", "label"):
            right.claim.roles.add("limit")
    elif not _speaks_of_another_number(phrase, left):
        if right and (right.distance <= 1 or not phrase.has("limit")):
            right.claim.roles |= {role for word, role in _LEADING.items() if phrase.has(word)}
        if left and left.distance <= phrase.has("or_more"):
            left.claim.roles |= {role for word, role in _TRAILING.items() if phrase.has(word)}
        nearer = _nearer(phrase, left, right) if phrase.roles & _EITHER else None
        if nearer:
            nearer.claim.roles |= phrase.roles & _EITHER
            is_counted = any(token in counts for token in islice(phrase.walk(back=True), 4))
            if phrase.has("instalment") and nearer is right and is_counted:
                nearer.claim.roles.add("counted")


def _nearer(phrase: ValueToken, left: _Reach | None, right: _Reach | None) -> _Reach | None:
    """Raises Refusal where nothing tells which amount a phrase belongs to."""
    between = takewhile(lambda token: not token.number, islice(phrase.walk(), 3))
    opens_note = (
        right and phrase.in_brackets and right.claim.token.in_brackets and not (left and left.claim.token.in_brackets)
    )
    if (
        opens_note
        or any(token.text in ":：" for token in between)
        or (left and left.distance > phrase.has("instalment", "net", "gross", "conditional"))
    ):
        return right
    if left is None or right is None:
        return left or right
    if left[:2] != right[:2]:
        return left if left[:2] < right[:2] else right
    if phrase.has("regular") or left.claim.roles - {"struck"}:
        return right
    if phrase.has("net", "gross", "period", "conditional", "total"):
        return left
    if not phrase.text.islower():
        return right
    raise Refusal(f"{quoted([phrase])} may speak of the amount before it or after it")


def _speaks_of_another_number(phrase: ValueToken, left: _Reach | None) -> bool:
    """As in "save 20%" and "for 24 months". The period after a `per` has been dealt with."""
    lead = phrase.before
    if phrase.has("period") and lead:
        return lead.has("per") or bool(lead.number and not (left and left.claim.token is lead))
    return phrase.has("discount", "save", "off") and any(map(is_percentage, _nearest_numbers(phrase)))


def _nearest_numbers(phrase: ValueToken) -> Iterator[ValueToken]:
    for back in [False] * (not phrase.has("off")) + [True] * (not phrase.has("save")):
        for token in islice(phrase.walk(back=back), 3):
            if token.number:
                yield token
            if token.number or (token.is_word and not token.has("filler", "limit")):
                break


def _is_unit(per: ValueToken, follower: ValueToken) -> bool:
    """Some words for "per" also stand before a price or before any noun, so they need a unit that is known."""
    if follower.number:
        return True
    is_sure = per.roles <= {"per", "of"} and (len(per.text) != 2 or per.text in ("je", "pr"))
    return follower.is_word and (is_sure or follower.has("period") or unit_at(follower.text, 0) is not None)


def _is_beside(token: ValueToken, *roles: str) -> bool:
    return any(other and other.has(*roles) for other in (token.before, token.after))


def _without_twins(claims: list[Claim]) -> list[Claim]:
    """Pages repeat a price for screen readers and for other screens, and keep hidden ones for their scripts."""
    spoken = [claim for claim in claims if claim.token.marks & Styling.SPOKEN]
    shown = [claim for claim in claims if not claim.token.marks & (Styling.SPOKEN | Styling.HIDDEN)]
    spare = set[Claim]()
    for claim in spoken:
        twins = [other for other in shown if other.amount == claim.amount]
        if twins:
            spare.add(claim)
        if len(twins) == 1 and twins[0].role == "plain":
            twins[0].roles |= claim.roles
        # Only a style sheet sets the cents of these apart.
        unspoken = (other for other in shown if other.token.marks & Styling.UNSPOKEN and other not in twins)
        spare.update(other for other in unspoken if _digits(other) == _digits(claim))
    if any(claim.role in ("plain", "current") for claim in shown):
        spare.update(claim for claim in claims if claim.token.marks & Styling.HIDDEN)
    return [claim for claim in claims if claim not in spare]


def _digits(claim: Claim) -> str:
    return re.sub(r"\D", "", claim.token.text)


def _contrast(claims: Sequence[Claim], currencies: Set[str]) -> None:
    """Gives the roles that an amount has only beside another."""
    if len(claims) == 2 and any(claim.role == "current" and not claim.amount for claim in claims):
        for claim in claims:  # templates leave "Now $0.00" in place where there is no sale
            claim.roles = claim.roles - {"old"} if claim.amount else {"limit"}
    plain = [claim for claim in claims if claim.role in ("plain", "current")]
    for claim in plain if len(plain) > 1 else ():
        token, others = claim.token, [other for other in plain if other is not claim]
        is_foreign = claim.currency not in (None, *currencies) and all(
            other.currency not in (None, claim.currency) for other in others
        )
        is_beside_own = any(other.currency in currencies for other in others)
        if claim.amount < 0 and any(other.amount > -claim.amount for other in others):
            claim.roles.add("discount")
        elif token.before and token.before.text == "+":
            claim.roles.add("fee")
        elif (is_foreign or "gross" in claim.roles) if token.in_brackets else is_foreign and is_beside_own:
            claim.roles.add("converted")
