"""The types of a model's fields. A value is read by its markup, not by its text alone."""

import copy
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from itertools import repeat
from typing import Any, TypeVar

from elog.engine.builtins.embedded import json_in
from elog.engine.builtins.registry import model_type
from elog.engine.context import current_context
from elog.engine.dom.document import Document, Node
from elog.engine.dom.objects import (
    Attribute,
    Batch,
    Computed,
    Element,
    JsonValue,
    SiblingRun,
    Value,
    WebObject,
    lang_of,
    raw_of,
    text_of,
)
from elog.engine.dom.paths import CssPath
from elog.engine.dom.text import BLOCKS, content_of, visible_text
from elog.engine.values.dates import parse_date, parse_datetime
from elog.engine.values.numbers import parse_bool, parse_number
from elog.engine.values.prices import Price, parse_price, parse_prices
from elog.engine.values.urls import resolve_url, resolve_urls
from elog.text import clean

T = TypeVar("T")

_TIMES = CssPath("time::attr(datetime)")
_MACHINE_NUMBER = re.compile(r"-?\d{1,50}(?:\.\d{1,50})?")
_STRUCK_CLASS = re.compile(r"(?<![a-z])(?:old|was|strike|struck|line-through|crossed)", re.IGNORECASE)
_CENTS = re.compile(r"\s*\d\d(?:\s*[^\d\s.,%]{1,3})?\s*")
# Control characters mark, in a price's text, where two digits had an element to themselves.
_RAISED, _SET_APART = "\x01", "\x02"
_NOT_AFTER_DIGIT = re.compile(r"(?<![\d.,])\x02|(?<![\d.,])(?<![\d.,] )\x01")
_WHOLE_AND_CENTS = re.compile(r"(?<![\d.,])(\d{1,3}(?:[.,'’ ]\d{3}){1,5}|\d{1,15})[.,]? ?[\x01\x02] ?(\d\d)")
_TENTHS_OF_A_CENT = re.compile(r"[.,](\d\d)\x019(?!\d)")
_LEFTOVER = re.compile(r"\x01\d*|\x02")
MAX_INTEGER_DIGITS = 1000


def exact_number(value: object) -> Decimal | None:
    """A number that needs no reading: a plain one, or one written for machines, whose decimal mark is a dot."""
    plain = value.value if isinstance(value, Value) else value
    if isinstance(plain, int | float | Decimal) and not isinstance(plain, bool):
        number = Decimal(str(plain))
        return number if number.is_finite() and abs(number.adjusted()) < 300 else None
    if isinstance(value, JsonValue) or (type(value) is Attribute and value.key == "content"):
        text = value.text
        return Decimal(text) if _MACHINE_NUMBER.fullmatch(text) else None
    return None


def _value_holder(value: object) -> object:
    """An element without text, such as `<meta>` or `<input>`, stands for the attribute that holds its value."""
    if type(value) is Element and not value.text:
        for name in ("content", "value"):
            if value.get(name):
                return Attribute(value.node, value.doc, name)
    return value


def read_number(value: object, locale: str | None = None) -> Decimal | None:
    text = value.text if type(value) is Element else None
    if text:
        return parse_number(text, locale or lang_of(value))
    value = _value_holder(value)
    exact = exact_number(value)
    return parse_number(text_of(value), locale or lang_of(value)) if exact is None else exact


def read_price(value: object, locale: str | None = None, currency: str | None = None) -> Price | None:
    if type(value) is Element:
        text = clean(value.doc.only_text(value.node) or "")
        if text:
            return parse_price(text, locale or current_context().locale or value.doc.lang, currency)
    value = _value_holder(value)
    lang = locale or lang_of(value)
    if isinstance(value, Element | SiblingRun):
        return _price_in_markup(value, lang, currency)
    exact = exact_number(value)
    if exact is not None:
        return Price(exact, currency)
    return parse_price(text_of(value), lang, currency)


def read_amount(value: object) -> Decimal | None:
    """The number that comparisons and arithmetic see: a price's amount, or else the first number."""
    exact = exact_number(value)
    if exact is not None:
        return exact
    price = read_price(value)
    return price.amount if price and price.currency else read_number(value)


def _price_in_markup(value: Element | SiblingRun, lang: str | None, currency: str | None) -> Price | None:
    doc, struck = value.doc, list[Node]()

    def read(skip_struck: bool) -> Price | None:
        def instead(element: Node) -> str | None:
            if skip_struck and _is_struck(doc, element):
                struck.append(element)
                return " "
            return _marked_digits(doc, element)

        nodes: Iterator[Node] = value.members() if isinstance(value, SiblingRun) else content_of(doc, value.node)
        text = visible_text(doc, nodes, instead=instead)
        if _RAISED in text or _SET_APART in text:
            text = _TENTHS_OF_A_CENT.sub(r".\g<1>90", _NOT_AFTER_DIGIT.sub("", text))
            text = _LEFTOVER.sub("", _WHOLE_AND_CENTS.sub(lambda m: f"{re.sub(r'[^0-9]', '', m[1])}.{m[2]}", text))
        return parse_price(text, lang, currency)

    price = read(skip_struck=True)
    if not struck or (price and price.currency):
        return price
    whole = read(skip_struck=False)
    return Price(price.amount, whole.currency) if price and whole else price or whole


def _is_struck(doc: Document, element: Node) -> bool:
    if element.tag in ("del", "s", "strike") or "line-through" in (doc.attribute(element, "style") or ""):
        return True
    return _STRUCK_CLASS.search(doc.attribute(element, "class") or "") is not None


def _marked_digits(doc: Document, element: Node) -> str | None:
    text = doc.raw_text(element) if element.tag == "sup" else doc.only_text(element)
    if text is None or len(text) > 20:
        return None
    if element.tag == "sup" and text.strip()[:1].isdigit():
        return _RAISED + text.strip()
    if _CENTS.fullmatch(text):
        is_raised = element.tag == "small" or re.search("cent|fraction|decimal", doc.attribute(element, "class") or "")
        if is_raised:
            return _RAISED + text.strip()
        if element.tag not in BLOCKS:
            return _SET_APART + text
    return None


def read_moment(
    parse: Callable[..., T | None], value: object, locale: str | None = None, format: str | None = None
) -> T | None:
    """A date, or a date and time, by `parse`. A `datetime` attribute wins over the text."""
    read = partial(parse, lang=locale or lang_of(value))
    if type(value) is Element:
        stamps = [value.get("datetime")] if value.get("datetime") else [t.text for t in _TIMES.select(value)]
        moment = read(stamps[0]) if len(stamps) == 1 else None
        if moment:
            return moment
    return read(text_of(_value_holder(value)), format=format)


def read_url(value: object) -> str | None:
    """An absolute URL, or the URL as written where no base is known."""
    if type(value) is Attribute:
        return resolve_url(value.doc.attribute(value.node, value.key) or "", value.doc.base_url)
    doc: Any = value.doc if isinstance(value, WebObject) else current_context().document
    return resolve_url(written_url(value), doc.base_url if doc else None)


def written_url(value: object) -> str:
    """A link or an image stands for its address."""
    if type(value) is Attribute:
        return value.raw
    if type(value) is Element:
        for name in ("href", "src"):
            address = value.get(name)
            if address is not None:
                return address
    return text_of(_value_holder(value))


@model_type("text")
def as_text(value: object) -> str:
    """What a reader sees."""
    if type(value) is Element:
        return value.text
    return text_of(value.value if type(value) is Computed else value)


model_type("url")(read_url)


@model_type("price", "locale", "currency")
def as_price(value: object, locale: str | None = None, currency: str | None = None) -> dict[str, Any] | None:
    """An exact amount and an ISO 4217 code."""
    price = read_price(value, locale, currency)
    return None if price is None else {"amount": price[0], "currency": price[1]}


@model_type("date", "locale", "format")
def as_date(value: object, locale: str | None = None, format: str | None = None) -> str | None:
    """An ISO 8601 date."""
    day = read_moment(parse_date, value, locale, format)
    return None if day is None else day.isoformat()


@model_type("datetime", "locale", "format")
def as_datetime(value: object, locale: str | None = None, format: str | None = None) -> str | None:
    """An ISO 8601 date and time, with its offset if the page gives one."""
    moment = read_moment(parse_datetime, value, locale, format)
    return None if moment is None else moment.isoformat()


@model_type("int", "locale")
def as_int(value: object, locale: str | None = None) -> int | None:
    """A whole number."""
    number = as_number(value, locale)
    return number if isinstance(number, int) else None


@model_type("number", "locale")
def as_number(value: object, locale: str | None = None) -> int | float | None:
    """A number."""
    number = read_number(value, locale)
    if number is None or number.adjusted() > MAX_INTEGER_DIGITS:
        return None
    if number == number.to_integral_value():
        return int(number)
    return float(number) if number.adjusted() < 300 else None


@model_type("bool", "locale")
def as_bool(value: object, locale: str | None = None) -> bool | None:
    """Yes or no: from a word, a check mark, a checkbox, or an attribute such as `disabled`."""
    if type(value) is Attribute and value.raw.lower() in ("", value.key):
        return True
    if type(value) is Element and (value.get("type") or "").lower() in ("checkbox", "radio"):
        return value.get("checked") is not None
    return parse_bool(text_of(_value_holder(value)), locale or lang_of(value))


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
    if batch.attribute or not batch.doc.hold_only_text(batch.nodes):
        return None
    texts = batch.texts()
    if not all(texts):
        return None
    lang = current_context().locale or batch.doc.lang
    alike = parse_prices(texts, lang) if len(texts) > 2 else None
    if alike:
        amounts, currency = alike
        return [{"amount": amount, "currency": currency} for amount in amounts]
    prices = map(parse_price, texts, repeat(lang))
    return [price and {"amount": price[0], "currency": price[1]} for price in prices]


BULK_READERS: dict[Callable[[Any], Any], Callable[[Batch], list[Any] | None]] = {
    as_text: Batch.texts,
    read_url: _urls,
    as_price: _prices,
}
"""For some types: the same values for a whole batch, or None where they must be read one by one."""


def as_inferred(value: object) -> object:
    """For a wrapper without a model: numbers and truth values stay what they are."""
    inner = value.value if isinstance(value, Value) else value
    return inner if isinstance(inner, int | float | Decimal) else as_text(value)
