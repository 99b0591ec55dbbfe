"""The fielded query: `lamp (brand:altura OR brand:cobalt) price:10..50 -refurbished`.

It is what `elog search` is asked, and how a job filters tuples and rows.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import NoReturn

from elog.engine.values.numbers import parse_bool
from elog.errors import UsageError
from elog.io.settings import SettingsTable
from elog.text import fold
from elog.wrappers.output.serialization import plain_text
from elog.wrappers.sites.adapter import hint
from elog.wrappers.sites.params import plain_name

MAX_LENGTH = 4_000
_MAX_DEPTH = 50
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_FORMATTED_NUMBER = re.compile(r"(?=.*[$€£¥,])[$€£¥]?-?[0-9][0-9.,]*[$€£¥]?")
_TOKEN = re.compile(
    r"""\s*(?:(?P<mark>[()]|-(?=[^\s)]))
      |(?P<field>[^\W\d][\w.]*):(?![/\s]|$)
      |(?P<sign>[<>]=?|=)?(?:["“„](?P<quoted>[^"“”]*)["”“]|(?P<bare>[^\s()"“”„]+)))""",
    re.VERBOSE,
)
Row = Mapping[str, object]
"""By plain names."""
_LINK = re.compile(r"https?://\S*")
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{IDEOGRAPHS}]|[^\W_{IDEOGRAPHS}]+")


@dataclass(frozen=True, slots=True)
class Term:
    """Without a field, it is looked for in all of them."""

    field: str | None
    text: str
    is_phrase: bool = False
    is_whole: bool = False
    """The field's whole value, as in `brand:=Cobalt`."""


@dataclass(frozen=True, slots=True)
class QueryRange:
    field: str
    low: str = ""
    high: str = ""
    is_strict: bool = False


@dataclass(frozen=True, slots=True)
class QueryNot:
    part: "Query"


@dataclass(frozen=True, slots=True)
class QueryAnd:
    parts: tuple["Query", ...]


@dataclass(frozen=True, slots=True)
class QueryOr:
    parts: tuple["Query", ...]


Query = Term | QueryRange | QueryNot | QueryAnd | QueryOr


def parse_query(text: str) -> Query:
    """Raises UsageError."""
    if len(text) > MAX_LENGTH:
        raise UsageError(f"the query is longer than {MAX_LENGTH:,} characters")
    parser = _QueryParser(text.rstrip())
    query = parser.either(None, 0)
    if parser.peek():
        parser.fail("this `)` closes nothing")
    return query


def leaves(query: Query, *, wanted_only: bool = False) -> Iterator[Term | QueryRange]:
    if isinstance(query, Term | QueryRange):
        yield query
    elif not isinstance(query, QueryNot):
        for part in query.parts:
            yield from leaves(part, wanted_only=wanted_only)
    elif not wanted_only:
        yield from leaves(query.part)


def spelled(query: Query) -> str:
    match query:
        case Term(field, text):
            return f"{f'{field}:' if field else ''}{'=' * query.is_whole}" + (f'"{text}"' if query.is_phrase else text)
        case QueryRange(field, low, high) if low and high:
            return f"{field}:{low}..{high}"
        case QueryRange(field, low, high):
            return f"{field}:{'>' if low else '<'}{'=' * (not query.is_strict)}{low or high}"
        case QueryNot(part):
            return f"NOT {spelled(part)}"
        case _:
            return f"({(' OR ' if isinstance(query, QueryOr) else ' ').join(map(spelled, query.parts))})"


class _QueryParser:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def peek(self) -> str:
        return self._token()[0].strip() if self._at < len(self._text) else ""

    def fail(self, complaint: str) -> NoReturn:
        place = len(self._text) - len(self._text[self._at :].lstrip()) + 1
        raise UsageError(f"the query, at character {place}: {complaint}")

    def either(self, field: str | None, depth: int) -> Query:
        parts = [self._all(field, depth)]
        while self._skip("OR"):
            parts.append(self._all(field, depth))
        return QueryOr(tuple(parts)) if len(parts) > 1 else parts[0]

    def _all(self, field: str | None, depth: int) -> Query:
        parts = [self._one(field, depth)]
        while self._skip("AND") or self.peek() not in ("", ")", "OR"):
            parts.append(self._one(field, depth))
        return QueryAnd(tuple(parts)) if len(parts) > 1 else parts[0]

    def _one(self, field: str | None, depth: int) -> Query:
        if depth > _MAX_DEPTH:
            self.fail(f"it nests more than {_MAX_DEPTH} deep")
        if self.peek() in ("", ")", "OR", "AND"):
            self.fail("a word is missing")
        token = self._token()
        if token["mark"] == "-" and self._text[self._at - 1 : self._at] == ":":  # as in temperature:-5..5
            token = re.compile(r"(?P<sign>)(?P<quoted>\0)?(?P<bare>[^\s()]+)").match(self._text, self._at) or token
        elif self._skip("NOT") or (token["mark"] == "-" and self._skip("-")):
            return QueryNot(self._one(field, depth + 1))
        elif self._skip("("):
            inner = self.either(field, depth + 1)
            return inner if self._skip(")") else self.fail("a `)` is missing")
        elif token["field"] and self._text[self._at - 1 : self._at] != ":":
            self._at = token.end()
            return self._one(plain_name(token["field"]), depth + 1)
        elif token["field"]:
            self.fail("put quotes around a value that holds a colon")
        leaf = self._leaf(field, token)
        if isinstance(leaf, QueryRange):
            self._check_bounds(leaf.low, leaf.high)
        self._at = token.end()
        return leaf

    def _leaf(self, field: str | None, token: re.Match[str]) -> Term | QueryRange:
        sign, is_phrase = token["sign"] or "", token["quoted"] is not None
        text = (token["quoted"] if is_phrase else token["bare"]).strip()
        if not is_phrase and (text.endswith(":") or not (sign + text).strip("<>=")) and (field or text[-1] == ":"):
            self.fail("a value is missing; put no space after a field's colon or sign")
        if not text and sign != "=":
            self.fail("these quotes are empty")
        if field is None:
            return self.fail(f"`{sign}` needs a field, as in price:{sign}50") if sign else Term(None, text, is_phrase)
        if sign in ("<", "<="):
            return QueryRange(field, high=text, is_strict=sign == "<")
        if sign in (">", ">="):
            return QueryRange(field, low=text, is_strict=sign == ">")
        low, dots, high = text.partition("..")
        if dots and not (sign or is_phrase):
            return QueryRange(field, low, high) if low or high else self.fail("a range needs a bound")
        return Term(field, text, is_phrase, sign == "=")

    def _check_bounds(self, low: str, high: str) -> None:
        """Ranges that would quietly find nothing."""
        for bound in filter(_FORMATTED_NUMBER.fullmatch, (low, high)):
            self.fail(f"write `{bound}` as a plain number such as 1299.50, without a currency or a comma")
        if _NUMBER.fullmatch(low) and _NUMBER.fullmatch(high) and float(low) > float(high):
            self.fail(f"the lower bound goes first, as in {high}..{low}")

    def _token(self) -> re.Match[str]:
        return _TOKEN.match(self._text, self._at) or self.fail("a quote is not closed")

    def _skip(self, word: str) -> bool:
        if self.peek() != word:
            return False
        self._at = self._token().end()
        return True


def words(text: str) -> tuple[str, ...]:
    """Without case and accents. Scripts that have no spaces are taken sign by sign."""
    return _remembered_words(text) if len(text) <= MAX_LENGTH else _remembered_words.__wrapped__(text)


@lru_cache(maxsize=4096)
def _remembered_words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(fold(text)))


def matches(query: Query, row: Row) -> bool:
    match query:
        case Term(field=None):
            return any(_has(value, query) for value in texts_of(row))
        case Term(field=str(field), text=""):
            return not any(value != "" for value in _values(row.get(field)))
        case Term(field=str(field)):
            return any(_has(value, query) for value in _values(row.get(field)))
        case QueryRange():
            return any(_is_within(value, query) for value in _values(row.get(query.field)))
        case QueryNot():
            return not matches(query.part, row)
        case QueryAnd():
            return all(matches(part, row) for part in query.parts)
        case _:
            return not isinstance(query, Term) and any(matches(part, row) for part in query.parts)


def texts_of(row: Row) -> Iterator[str]:
    """Links are left out: their words are the site's, not the record's."""
    for value in _values(list(row.values())):
        if isinstance(value, str) and not _LINK.fullmatch(value):
            yield value


def parse_condition(table: SettingsTable, key: str) -> Query | None:
    if key not in table.values:
        return None
    text = table.get(key, str)
    with table.blaming(key):
        return parse_query(text)


def check_fields(table: SettingsTable, key: str, query: Query | None, known: Collection[str]) -> None:
    for leaf in leaves(query) if query else ():
        if leaf.field and leaf.field not in known:
            table.fail(key, f"asks for the unknown field `{leaf.field}`; {hint(leaf.field, known)}")


def number_in(value: object) -> Decimal | None:
    with suppress(InvalidOperation):
        number = Decimal(str(value))
        if number.is_finite():
            return number
    return None


def _values(value: object) -> Iterator[object]:
    if isinstance(value, list):
        for item in value:
            yield from _values(item)
    elif value is not None:
        yield value


def _has(value: object, term: Term) -> bool:
    if term.text == "*":
        return value != ""
    if isinstance(value, bool):
        return value == parse_bool(term.text)
    if isinstance(value, int | float | Decimal):
        return number_in(value) == number_in(term.text)
    text = plain_text(value)
    found, wanted = words(text), words(term.text)
    if not wanted:
        return term.text == text if term.is_whole else term.text in text
    if term.is_whole:
        return found == wanted
    end = "" if term.text.endswith("*") and not term.is_phrase else " "
    return f" {' '.join(wanted)}{end}" in f" {' '.join(found)} "


def _is_within(value: object, bounds: QueryRange) -> bool:
    orders = [_order(value, bound) if bound else side for bound, side in ((bounds.low, 1), (bounds.high, -1))]
    low, high = orders
    return low is not None and high is not None and low >= bounds.is_strict and -high >= bounds.is_strict


def _order(value: object, bound: str) -> int | None:
    """Text is compared as far as the bound goes, so that 2026-03 stands for each day of that month."""
    number, limit, text = number_in(value), number_in(bound), plain_text(value).casefold()
    if number is not None and limit is not None:
        return (number > limit) - (number < limit)
    if not text or not isinstance(value, str) or (limit is not None and not re.match(r"\d{4}-\d\d", text)):
        return None
    text, bound = text[: len(bound)], bound.casefold()
    return (text > bound) - (text < bound)
