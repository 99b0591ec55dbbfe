"""Decides what each column of a table means, from its header and its cells, or says why that is in doubt."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

from elog.engine.values.currencies import currency_code
from elog.engine.values.moments import parse_datetime
from elog.engine.values.prices import is_price, parse_price
from elog.io.tables.sheets import listed
from elog.market.cells import barcode, is_blank, respell_date, says_no_price
from elog.market.headers import PriceKind, Role, Roles, is_named, names_a_variant, owner_of, read_header, role_of_header
from elog.market.vocabulary import phrase

SAMPLE = 400
_SINGLE: tuple[Role, ...] = ("name", "shipping", "old price", "currency", "category", "date", "brand", "source")
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d])[\w./#-]{4,25}")
_DATE = re.compile(r"\d{1,4}[-./ ]\w{1,9}[-./ ,]+\d{1,4}|[^\W\d]{3,9} \d\d?, \d{4}")
_STAMP = re.compile(r"\d{8}|\d{10}|\d{13}")
_PERIOD = re.compile(
    r"(jan(uary?)?|feb(ruary?)?|mar(ch|z)?|apr(il)?|ma[iy]|ju[nl][eiy]?|aug(ust)?|sep(t|tember)?|o[ck]t(ober)?"
    r"|nov(ember)?|de[cz](ember)?)( ?\d+)?|(week|wk?|kw|cw|q) ?\d+( \d+)?|20\d\d( ?[wq]? ?\d\d?)?"
)
_SALE_WORDS = ("sale", "promo", "promotion", "special", "offer", "deal", "reduced", "angebot", "aktion", "reduziert")
_COMPANIONS: tuple[Role, ...] = ("sale price", "old price", "shipping")
_LINK = re.compile(r"https?://|/\S+\Z")
Samples = Mapping[str, Sequence[str]]
"""Each column's first cells, row by row."""


@dataclass(slots=True)
class Meaning:
    """What a table's columns hold."""

    roles: Roles
    shops: list[str] = field(default_factory=list)
    """The columns that each hold one shop's prices, or one day's."""
    companions: dict[str, dict[Role, str]] = field(default_factory=dict)
    """For each of those, the columns that go with it, such as "Barn shipping"."""
    doubt: str = ""
    """Why the prices cannot be read without the user's word. The roles are then those that are sure."""
    suggestion: str = ""
    """A choice that would settle it, as `--column` takes one."""
    is_inferred: bool = False
    """Whether there was more to it than knowing a header by another name."""

    def having(self, *roles: Role) -> list[str]:
        return [column for column, role in self.roles.items() if role in roles]


def decide(samples: Samples, chosen: Roles, shops: Sequence[str] = (), *, one_source: bool = False) -> Meaning:
    """`chosen` and `shops` are the user's word. With `one_source`, no column tells shops apart."""
    cells = {column: [cell for cell in own[:SAMPLE] if not is_blank(cell)] for column, own in samples.items()}
    named = {column: _by_header(column, own) for column, own in cells.items()}
    for column, role in named.items():
        if role in chosen.values() or (role == "source" and one_source):
            named[column] = "ignored" if role in ("price", "sale price") else "attribute"
    named |= chosen
    meaning = Meaning({column: role or _by_cells(cells[column]) for column, role in named.items()}, list(shops))
    _keep_one_of_each(meaning, named, cells)
    if shops or "price" in chosen.values():
        rivals = [column for column in meaning.having("price", "sale price") if column not in chosen]
        meaning.roles |= dict.fromkeys([*rivals, *shops], "ignored")
    else:
        _choose_prices(meaning, samples, one_source=one_source)
    free = [column for column in samples if column not in chosen and column not in meaning.shops]
    for owner, own in _companions([*meaning.having("price"), *meaning.shops], free).items():
        if owner in meaning.shops:
            meaning.companions[owner] = own
            meaning.roles |= dict.fromkeys(own.values(), "ignored")
        else:
            meaning.roles |= {column: role for role, column in own.items() if not meaning.having(role)}
    return meaning


def _companions(prices: Sequence[str], columns: Sequence[str]) -> dict[str, dict[Role, str]]:
    """For each of the prices, the columns that are named after its owner and another role."""
    owners = {owner_of(column): column for column in prices}
    found: dict[str, dict[Role, str]] = {column: {} for column in prices}
    for column in columns:
        words = phrase(read_header(column).label if read_header(column).role is None else column).split()
        for at in range(1, len(words)):
            parts = " ".join(words[:at]), " ".join(words[at:])
            for owner, rest in (parts, parts[::-1]):
                role = ("sale price" if rest in _SALE_WORDS else role_of_header(rest)) if owner in owners else None
                if role in _COMPANIONS and owners[owner] != column:
                    found[owners[owner]][role] = column
    return found


def _by_header(column: str, cells: list[str]) -> Role | None:
    role = role_of_header(column)
    if not cells:
        return role or "ignored"
    if role == "barcode" and _share(barcode, cells) < 0.3:
        return "model" if _share(re.compile(r"[\d -]{6}").match, cells) > 0.5 else None
    if role in ("attribute", "id") and not is_named(column, "id") and _share(barcode, cells) > 0.8:
        return "barcode"
    if role == "date" and not is_named(column, "date") and _share(_may_be_date, cells) < 0.5:
        return None
    if role == "price" and read_header(column).kind == "labelled" and _share(_may_be_price, cells) < 0.5:
        return None
    return role


def _by_cells(cells: list[str]) -> Role:
    distinct = len(set(cells)) / len(cells)
    if _share(_LINK.match, cells) > 0.8:
        return "ignored"
    if _share(barcode, cells) > 0.8:
        return "barcode"
    if _share(is_price, cells) > 0.5 and _share(_may_be_price, cells) > 0.9:
        return "price"
    if _share(lambda text: text.isupper() and currency_code(text), cells) > 0.9:
        return "currency"
    if _share(_CODE.fullmatch, cells) > 0.6 and distinct > 0.8:
        return "model"
    return "description" if fmean(len(text.split()) for text in cells) > 18 else "attribute"


def _keep_one_of_each(meaning: Meaning, named: Mapping[str, Role | None], cells: Mapping[str, list[str]]) -> None:
    roles, rows = meaning.roles, max(map(len, cells.values()), default=0)

    def rank(column: str) -> tuple[object, ...]:
        # "Artikel" may hold numbers, beside a "Bezeichnung".
        is_code = roles[column] == "name" and _likeness_to_names(cells[column], rows) == 0
        return not cells[column], is_code, not is_named(column, roles[column]), named[column] is None, len(column)

    for role in _SINGLE:
        first, *others = sorted(meaning.having(role), key=rank) or [""]
        if role in ("source", "date") and any(map(cells.get, others)) and not is_named(first, role):
            meaning.doubt = f"the {role} may be in {listed([first, *others])}"
            meaning.suggestion = f'{role}="{first}"'
        if role == "name" and meaning.having("source"):  # in a table of several shops, `product` is what they share
            first = next((one for one in (first, *others) if one.casefold() == "product"), first)
        roles |= {other: "attribute" for other in meaning.having(role) if other != first}
    if "model" in named.values():
        roles |= {column: "attribute" for column in meaning.having("model") if named[column] is None}
    texts = [one for one in meaning.having("attribute", "description", "model") if cells[one]]
    if texts and not meaning.having("name"):
        best = max(texts, key=lambda column: _likeness_to_names(cells[column], rows))
        if _likeness_to_names(cells[best], rows) or not meaning.having("id", "barcode"):
            roles[best] = "name"


def tell_repeats_apart(meaning: Meaning, samples: Samples, chosen: Roles, *, one_source: bool) -> None:
    """Where a product comes several times in one shop, another column may hold its day, its shop or its variant."""

    def distinct(*columns: str) -> int:
        return len(set(zip(*map(samples.__getitem__, columns), strict=True)))

    def keys(*roles: Role) -> list[str]:
        return meaning.having("name", "variant", "source", "date", *roles) if meaning.having("name") else []

    # Shops have ids of their own, so among several only the name says which rows belong together.
    ids: tuple[Role, ...] = () if meaning.having("source") else ("id", "barcode")
    prices = [*meaning.having("price"), *meaning.shops]
    others = [column for column in meaning.having("attribute", "brand", "model", "category") if column not in chosen]
    for column in sorted(others, key=distinct):
        known = keys(*ids)
        if not known or is_standard(samples) or distinct(*known, *prices) == distinct(*known):
            return
        if distinct(*known, column) == distinct(*known):
            continue
        role = meaning.roles[column]
        if not meaning.having("date") and _share(_is_written_date, samples[column]) > 0.9:
            meaning.roles[column] = "date"
        elif is_named(column, "vendor") and not (one_source or meaning.having("source")):
            meaning.roles[column] = "source"
        elif role in ("brand", "model") or names_a_variant(column):
            meaning.roles[column] = "variant"
        elif not meaning.doubt and distinct(*keys("id", "barcode"), column) > distinct(*keys("id", "barcode")):
            meaning.doubt = (
                f"a product has several prices, whose rows differ in {column!r}: it may be their shop or variant"
            )
            meaning.suggestion = f'source="{column}", variant="{column}", or for the lowest price, ignored="{column}"'
        meaning.is_inferred |= meaning.roles[column] != role


def _choose_prices(meaning: Meaning, samples: Samples, *, one_source: bool) -> None:
    amounts = {column: _amounts(samples[column]) for column in _numeric(meaning, samples)}
    candidates = [column for column in meaning.having("price") if any(samples[column])] or meaning.having("price")
    sales = [column for column in meaning.having("sale price") if any(samples[column])]

    def of_kind(*kinds: PriceKind | None) -> list[str]:
        return [column for column in candidates if read_header(column).kind in kinds]

    exact = [column for column in candidates if is_named(column, "price") and is_standard(samples)]
    unnamed = [column for column in amounts if read_header(column).role is None]
    prices = exact or of_kind("plain", "own", "qualified", "labelled") or of_kind("regular") or of_kind("unit")
    has_source = one_source or bool(meaning.having("source"))
    meaning.roles |= dict.fromkeys(meaning.having("price"), "ignored")
    meaning.roles |= dict.fromkeys(of_kind("regular"), "old price")
    if len(prices) == 1 and not sales:
        # A bare "Sale" may also hold a flag or a percentage.
        named = (column for column in unnamed if phrase(read_header(column).label) in _SALE_WORDS)
        sales = [column for column in named if _agree(amounts[column], amounts.get(prices[0], []), 2)]
        meaning.roles |= dict.fromkeys(sales, "sale price")
        unnamed = [column for column in unnamed if column not in sales]
    if not prices and sales:
        prices, sales = sales, []
    are_days = not prices and len(unnamed) > 1 and all(map(is_date, unnamed))
    if are_days:
        prices = unnamed
    elif not prices and len(unnamed) > 1 and not has_source:
        prices = _agreeing(unnamed, amounts, 3)
    elif not prices:
        prices = of_kind(None)
    elif not has_source:
        prices += [one for one in unnamed if _agree(amounts[one], amounts.get(prices[0], []), 1.6)]
    beside = {column for own in _companions(prices, prices).values() for column in own.values()}
    prices = [column for column in samples if column in prices and column not in beside]
    others = [*candidates, *sales, *meaning.having("cost", "old price")]
    meaning.is_inferred |= len(set(others)) > 1 or any(read_header(column).role != "price" for column in prices)
    kinds = {column: read_header(column).kind for column in prices}
    own = [column for column in prices if kinds[column] == "own"]
    are_shops = set(kinds.values()) <= {"own", "labelled", None} and not any(map(_names_period, prices))
    if are_days or (len(prices) > 1 and not sales and not has_source and are_shops):
        meaning.shops = prices
    elif len(prices) == 2 and len(own) == 1 and meaning.having("source") and not sales:
        meaning.shops = own
    elif len(prices) != 1 or len(sales) > 1 or (sales and _is_dearer(amounts, sales[0], prices[0])):
        _note_doubt(meaning, prices + sales, unnamed, may_be_shops=not has_source)
        meaning.roles |= dict.fromkeys(sales, "ignored")
        return
    meaning.roles |= {column: "ignored" if column in meaning.shops else "price" for column in prices}
    if not (meaning.shops or meaning.doubt or is_named(prices[0], "price")):
        _doubt_gaps(meaning, samples, amounts, prices[0], of_kind("regular"))


def _doubt_gaps(
    meaning: Meaning, samples: Samples, amounts: Mapping[str, list[float]], price: str, regulars: list[str]
) -> None:
    """A price that is always below the regular one, or else empty, may be filled only during a sale."""
    for regular in regulars:
        pairs = zip(amounts.get(price, ()), amounts.get(regular, ()), strict=False)
        has_gaps = any(is_blank(a) and not is_blank(b) for a, b in zip(samples[price], samples[regular], strict=True))
        if has_gaps and all(ours < other for ours, other in pairs if ours > 0 < other):
            meaning.doubt = f"where {price!r} is empty, a product may sell at its {regular!r}, or not at all"
            meaning.suggestion = f'price="{regular}" --column sale_price="{price}", or --column price="{price}"'


def _names_period(header: str) -> bool:
    return _PERIOD.fullmatch(owner_of(header)) is not None and not is_date(read_header(header).label)


def _note_doubt(meaning: Meaning, rivals: list[str], numeric: list[str], *, may_be_shops: bool) -> None:
    near = [*numeric, *meaning.having("cost", "old price")]
    if meaning.doubt:
        return
    if rivals:
        meaning.doubt = f"the selling price may be in {listed(rivals)}"
    else:
        meaning.doubt = f"no column is sure to be the selling price; found {listed(list(meaning.roles))}"
    meaning.suggestion = f'price="{(rivals or near or ["HEADER"])[0]}"'
    if may_be_shops and len(rivals or numeric) > 1 and not any(read_header(one).kind == "qualified" for one in rivals):
        meaning.suggestion += f', or for a column for each shop, --column shops="{",".join(rivals or numeric)}"'


def _numeric(meaning: Meaning, samples: Samples) -> list[str]:
    filled = {one: [*filter(None, samples[one][:SAMPLE])] for one in meaning.having("price", "sale price", "attribute")}
    return [one for one, own in filled.items() if own and _share(_may_be_price, own) >= 0.5 and any(_amounts(own[:50]))]


def _is_written_date(text: str) -> bool:
    return _DATE.search(text) is not None or ("W" in text and respell_date(text) != text)


def _may_be_date(text: str) -> bool:
    return bool(_DATE.search(respell_date(text)) or _STAMP.fullmatch(text))


def _may_be_price(text: str) -> bool:
    return says_no_price(text) or (len(text) < 60 and parse_price(text, "en") is not None)


def _amounts(cells: Sequence[str]) -> list[float]:
    """Good enough to compare sizes. 0 where there is none."""
    prices = (parse_price(cell, "en") if len(cell) < 60 else None for cell in cells[:SAMPLE])
    return [float(price.amount) if price else 0.0 for price in prices]


def _agree(first: Sequence[float], second: Sequence[float], factor: float) -> bool:
    """Whether two columns mostly hold amounts of one size, as shops' prices for one product are."""
    ratios = [max(a, b) / min(a, b) for a, b in zip(first, second, strict=False) if a > 0 < b]
    return bool(ratios) and fmean(ratio <= factor for ratio in ratios) >= 0.7


def _agreeing(columns: list[str], amounts: Mapping[str, list[float]], factor: float) -> list[str]:
    """All these columns if each agrees with their middle, and otherwise none."""
    rows = [[amount for amount in row if amount > 0] for row in zip(*(amounts[one] for one in columns), strict=True)]
    middle = [median(row) if len(row) > 2 else max(row, default=0) for row in rows]
    return columns if all(_agree(amounts[column], middle, factor) for column in columns) else []


def _is_dearer(amounts: Mapping[str, list[float]], sale: str, price: str) -> bool:
    """A "sale price" that is mostly the higher one is what the shop sells for, beside some other price."""
    pairs = zip(amounts.get(sale, ()), amounts.get(price, ()), strict=False)
    return sum(1 if ours > other else -1 for ours, other in pairs if ours > 0 < other and ours != other) > 0


def _likeness_to_names(cells: Sequence[str], rows: int) -> float:
    """Every row has its own, of a few words."""
    words = fmean([len(re.findall(r"[^\W\d]{2,}", text)) for text in cells] or [0])
    return len(set(cells)) / max(rows, 1) * min(words / 4, 1, 12 / max(words, 1))


def _share(test: Callable[[str], object], cells: Sequence[str]) -> float:
    return fmean(bool(test(text[:200])) for text in cells[:SAMPLE])


def is_standard(headers: Collection[str]) -> bool:
    """Whether it is laid out as `elog match --prices` writes it, where the other columns only describe."""
    return all(any(is_named(header, role) for header in headers) for role in ("product", "source", "price", "date"))


def is_date(header: str) -> bool:
    return _DATE.search(header) is not None and parse_datetime(header, "en-GB") is not None
