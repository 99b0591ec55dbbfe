"""The types of a model's fields. A value is read by its markup, not by its text alone."""

import inspect
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import chain, repeat, takewhile
from typing import Any, TypeVar

from elog.engine.builtins.embedded import json_in
from elog.engine.builtins.links import absolute_url, absolute_urls
from elog.engine.builtins.prose import markdown_of, text_with_lines
from elog.engine.builtins.registry import model_type
from elog.engine.builtins.stamps import dated_texts, has_stamp
from elog.engine.builtins.surroundings import (
    CELL_VALUE,
    PeersOf,
    cell_value,
    currencies_around,
    declared_currencies,
    text_to_read,
)
from elog.engine.context import current_context
from elog.engine.dom.objects import (
    Attribute,
    Batch,
    Computed,
    Element,
    JsonValue,
    SiblingRun,
    TextSpan,
    Value,
    WebObject,
    lang_of,
    raw_of,
    text_of,
)
from elog.engine.dom.references import unfolded
from elog.engine.dom.text import UNSEEN, is_hidden
from elog.engine.values import numbers, prices
from elog.engine.values.moments import read_date, read_datetime
from elog.engine.values.prices import Price
from elog.engine.values.tokens import Refusal, or_none

T = TypeVar("T")

_BOOLEAN_ATTRIBUTES = ("checked", "disabled", "hidden", "multiple", "open", "readonly", "required", "selected")
_MACHINE_NUMBER = re.compile(r"-?\d{1,50}(?:\.\d{1,50})?")


def exact_number(value: object) -> Decimal | None:
    """A number that needs no reading: a plain one, or one written for machines, whose decimal mark is a dot."""
    plain = value.value if isinstance(value, Value) else value
    if isinstance(plain, int | float | Decimal) and not isinstance(plain, bool):
        number = Decimal(str(plain))
        return number if number.is_finite() and abs(number.adjusted()) < 300 else None
    if isinstance(value, JsonValue) or (type(value) is Attribute and _is_for_machines(value)):
        text = value.text
        return Decimal(text) if _MACHINE_NUMBER.fullmatch(text) else None
    return None


def _is_for_machines(attribute: Attribute) -> bool:
    node, doc, key = attribute
    return key == "content" or (key == "value" and doc.name(node) in ("data", "meter"))


def _value_holder(value: object) -> object:
    """An element without text, such as `<meta>` or `<input>`, stands for the attribute that holds its value."""
    if type(value) is Element and not value.text:
        for name in ("content", "value"):
            if value.get(name):
                return Attribute(value.node, value.doc, name)
    return value


def _number(value: object, locale: str | None = None) -> Decimal:
    value = _value_holder(value)
    exact = cell_value(value) if type(value) is Element else exact_number(value)
    if exact is not None:
        return exact
    text = text_of(value)
    if text.isdecimal() and len(text) < 20 and type(value) is Element and value.doc.only_text(value.node):
        return Decimal(text)
    lang = locale or lang_of(value)
    if not text.startswith("(") and prices.is_all_money(text, lang):
        with suppress(Refusal):  # "$5 off" is no price, but it holds a number
            return _price(value, locale).amount
    return numbers.read_number(text_to_read(value, is_money=False), lang, PeersOf(value))


def _price(value: object, locale: str | None = None, currency: str | None = None) -> Price:
    value, lang = _value_holder(value), locale or lang_of(value)
    declared = partial(currencies_around, value)
    exact = cell_value(value) if type(value) is Element else exact_number(value)
    if exact is None:
        return prices.read_price(text_to_read(value, is_money=True), lang, currency, declared, PeersOf(value))
    shown = prices.parse_price(value.text, lang, currency) if type(value) is Element else None
    if shown is None:
        return Price(exact, prices.currency_for(None, None, currency, declared))
    return shown if shown.amount == exact else Price(exact, shown.currency)  # the display has the closing zeros


read_number, read_price = or_none(_number), or_none(_price)


def read_amount(value: object) -> Decimal | None:
    """The number that comparisons and arithmetic see: a number, or else the amount of a price among other numbers."""
    number = read_number(value)
    price = read_price(value) if number is None else None
    return price.amount if price else number


def read_moment(read: Callable[..., T], value: object, locale: str | None = None, format: str | None = None) -> T:
    """A date, or a date and time, by `read`. A `datetime` attribute wins over its text. Raises Refusal."""
    lang, refusals = locale or lang_of(value), []
    attempts: Iterable[tuple[str, str | None]] = ((text, None) for text in dated_texts(value, lang))
    holder = _value_holder(value)
    if format or holder is not value:
        attempts = chain(attempts if has_stamp(value) else (), [(text_of(holder), format)])
    for text, pattern in attempts:
        try:
            return read(text, lang, pattern, PeersOf(value))
        except Refusal as refusal:
            refusals.append(refusal)
    raise refusals[0]


@model_type("text", "lines")
def as_text(value: object, lines: bool = False) -> str:
    """What a reader sees."""
    if lines:
        return text_with_lines(value)
    if type(value) is Element:
        return value.text
    return text_of(value.value if type(value) is Computed else value)


@model_type("url")
@or_none
def read_url(value: object) -> str:
    """An absolute URL, or the URL as written where no base is known."""
    return absolute_url(value)


@model_type("price", "locale", "currency")
@or_none
def as_price(value: object, locale: str | None = None, currency: str | None = None) -> dict[str, Any]:
    """An exact amount and an ISO 4217 code."""
    amount, code = _price(value, locale, currency)
    return {"amount": amount, "currency": code}


@model_type("date", "locale", "format")
@or_none
def as_date(value: object, locale: str | None = None, format: str | None = None) -> str:
    """An ISO 8601 date."""
    return read_moment(read_date, value, locale, format).isoformat()


@model_type("datetime", "locale", "format")
@or_none
def as_datetime(value: object, locale: str | None = None, format: str | None = None) -> str:
    """An ISO 8601 date and time, with its offset if the page gives one."""
    return read_moment(read_datetime, value, locale, format).isoformat()


@model_type("duration", "locale")
@or_none
def as_duration(value: object, locale: str | None = None) -> str:
    """A length of time, in ISO 8601."""
    from elog.engine.values.durations import read_duration

    lang = locale or lang_of(value)
    if type(value) is Element:
        with suppress(Refusal):
            return read_duration(value.get("datetime") or value.get("content") or "", lang)
    return read_duration(text_of(_value_holder(value)), lang)


@model_type("int", "locale")
@or_none
def as_int(value: object, locale: str | None = None) -> int:
    """A whole number."""
    number = _number(value, locale)
    if number != number.to_integral_value():
        raise Refusal(f"{number} is not whole")
    if number.as_tuple().exponent == -3 and number < 1000 and exact_number(_value_holder(value)) is None and number:
        raise Refusal("its mark may group thousands or start decimals; name the language with @locale")
    return int(number)


@model_type("number", "locale")
@or_none
def as_number(value: object, locale: str | None = None) -> int | float:
    """A number."""
    number = _number(value, locale)
    if number == number.to_integral_value():
        return int(number)
    if number.adjusted() >= 300:
        raise Refusal("it is too large for a number with decimals")
    return float(number)


@model_type("bool", "locale")
def as_bool(value: object, locale: str | None = None) -> bool | None:
    """Yes or no: from a word, a check mark, a checkbox, or an attribute such as `disabled`."""
    if type(value) is Attribute and value.raw.lower() in ("", value.key):
        return True
    if type(value) is Element and (value.get("type") or "").lower() in ("checkbox", "radio"):
        return value.get("checked") is not None
    return numbers.parse_bool(text_of(_value_holder(value)), locale or lang_of(value))


def as_badge(value: object, locale: str | None = None) -> bool | None:
    """For a `bool` that is false by default: a badge says yes by being shown, unless it plainly says no.

    A badge is an element, or the words that a regular expression names. Anything else is a value, and has to read.
    """
    truth = as_bool(value, locale)
    if truth is not None:
        return truth
    if type(value) is Attribute:
        return True if value.key in _BOOLEAN_ATTRIBUTES else None
    if not isinstance(_value_holder(value), Element | SiblingRun | TextSpan):
        return None
    return not is_hidden_badge(value)


def is_hidden_badge(value: object) -> bool:
    """Hidden itself, or with a wrapper that holds no other text. A closed tab or panel hides no badge."""
    if type(value) is not Element or value.element() is None or value.doc.name(value.node) in UNSEEN:
        return False
    doc, text = value.doc, value.doc.raw_text(value.node).strip()
    wrappers = takewhile(lambda node: doc.raw_text(node).strip() == text, value.elements_above())
    return any(doc.name(node) not in UNSEEN and is_hidden(doc, node) for node in chain([value.node], wrappers))


@model_type("html")
def as_html(value: object) -> str:
    """The object's markup, with its own tags."""
    return value.html if isinstance(value, WebObject) and not isinstance(value, Value) else raw_of(value)


@model_type("markdown")
def as_markdown(value: object) -> str:
    """The object as CommonMark, with absolute links and without hidden text."""
    return markdown_of(value)


@model_type("json")
def as_json(value: object) -> Any:
    """The JSON data that the object holds."""
    return unfolded(value.value if isinstance(value, JsonValue) else json_in(value))


def _prices(batch: Batch) -> list[dict[str, Any] | None] | None:
    doc = batch.doc
    if batch.attribute or not batch.nodes or not doc.hold_only_text(batch.nodes):
        return None
    if doc.name(batch.nodes[0]) in ("td", "th") and any(map(doc.attribute, batch.nodes, repeat(CELL_VALUE))):
        return None
    texts, lang, declared = batch.texts(), current_context().locale or doc.lang, partial(declared_currencies, doc)
    alike = prices.parse_prices(texts, lang, declared)
    return [{"amount": amount, "currency": currency} for amount, currency in alike] if alike else None


BULK_READERS: dict[Callable[[Any], Any], Callable[[Batch], list[Any] | None]] = {
    as_text: Batch.texts,
    read_url: absolute_urls,
    as_price: _prices,
}
"""For some types: the same values for a whole batch, or None where they must be read one by one."""


def as_inferred(value: object) -> object:
    """For a wrapper without a model: numbers and truth values stay what they are."""
    inner = value.value if isinstance(value, Value) else value
    if isinstance(inner, Decimal):
        return Decimal(inner)  # without the currency that a computed amount carries
    return inner if isinstance(inner, int | float) else as_text(value)


def refusal_of(read: Callable[[object], Any], value: object) -> str:
    """What a field's reader says against a value that it does not read. A user's own type says nothing."""
    function, options = (read.func, read.keywords) if isinstance(read, partial) else (read, {})
    try:
        if getattr(function, "__module__", None) == __name__:
            inspect.unwrap(function)(value, **options)
    except Refusal as refusal:
        return str(refusal)
    return ""
