"""The types of a model's fields."""

import copy
from collections.abc import Callable
from decimal import Decimal
from itertools import repeat
from typing import Any

from elog.engine.builtins import conversions
from elog.engine.builtins.embedded import json_in
from elog.engine.builtins.registry import model_type
from elog.engine.context import ambient
from elog.engine.dom.batches import Batch
from elog.engine.dom.objects import Attribute, Computed, Element, JsonValue, Value, WebObject, raw_of, text_of
from elog.engine.values.numbers import parse_bool
from elog.engine.values.prices import parse_price, parse_prices
from elog.engine.values.urls import resolve_urls

MAX_INTEGER_DIGITS = 1000


@model_type("text")
def as_text(value: object) -> str:
    """What a reader sees."""
    if type(value) is Element:
        return value.text
    return text_of(value.value if type(value) is Computed else value)


model_type("url")(conversions.read_url)


@model_type("price", "locale", "currency")
def as_price(value: object, locale: str | None = None, currency: str | None = None) -> dict[str, Any] | None:
    """An exact amount and an ISO 4217 code."""
    price = conversions.read_price(value, locale, currency)
    return None if price is None else {"amount": price[0], "currency": price[1]}


@model_type("date", "locale", "format")
def as_date(value: object, locale: str | None = None, format: str | None = None) -> str | None:
    """An ISO 8601 date."""
    day = conversions.read_date(value, locale, format)
    return None if day is None else day.isoformat()


@model_type("datetime", "locale", "format")
def as_datetime(value: object, locale: str | None = None, format: str | None = None) -> str | None:
    """An ISO 8601 date and time, with its offset if the page gives one."""
    moment = conversions.read_datetime(value, locale, format)
    return None if moment is None else moment.isoformat()


@model_type("int", "locale")
def as_int(value: object, locale: str | None = None) -> int | None:
    """A whole number."""
    number = as_number(value, locale)
    return number if isinstance(number, int) else None


@model_type("number", "locale")
def as_number(value: object, locale: str | None = None) -> int | float | None:
    """A number."""
    number = conversions.read_number(value, locale)
    if number is None or number.adjusted() > MAX_INTEGER_DIGITS:
        return None
    return int(number) if number == number.to_integral_value() else float(number) if number.adjusted() < 300 else None


@model_type("bool", "locale")
def as_bool(value: object, locale: str | None = None) -> bool | None:
    """Yes or no: from a word, a check mark, a checkbox, or an attribute such as `disabled`."""
    if type(value) is Attribute and value.raw.lower() in ("", value.key):
        return True
    if type(value) is Element and (value.get("type") or "").lower() in ("checkbox", "radio"):
        return value.get("checked") is not None
    return parse_bool(text_of(conversions.stated(value)), locale or conversions.lang_of(value))


@model_type("html")
def as_html(value: object) -> str:
    """The object's markup, with its own tags."""
    return value.html if isinstance(value, WebObject) and not isinstance(value, Value) else raw_of(value)


@model_type("json")
def as_json(value: object) -> Any:
    """The JSON data that the object holds."""
    return copy.deepcopy(value.value if type(value) is JsonValue else json_in(value))


def _urls(batch: Batch) -> list[str | None] | None:
    return resolve_urls(batch.attribute_values(), batch.doc.base_url) if batch.attribute else None


def _prices(batch: Batch) -> list[dict[str, Any] | None] | None:
    if batch.attribute or not batch.doc.hold_only_text(batch.nodes) or not all(texts := batch.texts()):
        return None
    lang = ambient().locale or batch.doc.lang
    if len(texts) > 2 and (alike := parse_prices(texts, lang)):
        amounts, currency = alike
        return [{"amount": amount, "currency": currency} for amount in amounts]
    prices = map(parse_price, texts, repeat(lang))
    return [price and {"amount": price[0], "currency": price[1]} for price in prices]


BULK_READERS: dict[Callable[[Any], Any], Callable[[Batch], list[Any] | None]] = {
    as_text: Batch.texts,
    conversions.read_url: _urls,
    as_price: _prices,
}
"""For some types: the same values for a whole batch, or None where they must be read one by one."""


def as_inferred(value: object) -> object:
    """For a wrapper without a model: numbers and truth values stay what they are."""
    inner = value.value if isinstance(value, Value) else value
    return inner if isinstance(inner, int | float | Decimal) else as_text(value)
