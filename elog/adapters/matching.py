"""Whether a flat row meets a query."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import lru_cache

from elog.adapters.adapter import hint
from elog.adapters.queries import Query, QueryAnd, QueryNot, QueryRange, Term, leaves, parse_query
from elog.output.text import plain_text
from elog.sources.settings import SettingsTable
from elog.values.numbers import parse_bool

Row = Mapping[str, object]
"""By plain names."""
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\W_{_IDEOGRAPHS}]+")
_ACCENTS = re.compile("[\u0300-\u036f]")


@lru_cache(maxsize=4096)
def words(text: str) -> tuple[str, ...]:
    """Without case and accents. Scripts that have no spaces are taken sign by sign."""
    return tuple(_WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())))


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
        if isinstance(value, str) and not value.startswith(("http://", "https://")):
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
        if (number := Decimal(str(value))).is_finite():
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
    found, wanted = words(text := plain_text(value)), words(term.text)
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
