"""What terms compute: functions, operators, aggregates, and the conversion of built-ins' arguments.

The functions are Lixto's output rules and the constructors of paths. Each gives a plain value, or None for no value.
"""

import hashlib
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal, DecimalException, InvalidOperation
from functools import partial
from typing import Any

from elog.engine.builtins import types
from elog.engine.builtins.json_paths import compile_json_path
from elog.engine.builtins.layout import as_property
from elog.engine.builtins.positions import OrderedObjects, as_context
from elog.engine.builtins.registry import Catalog, function
from elog.engine.builtins.requests import Submission
from elog.engine.context import current_context, remember
from elog.engine.diagnostics import did_you_mean
from elog.engine.dom.objects import Element, WebObject, lang_of, raw_of, sort_key, text_of
from elog.engine.dom.paths import CssPath, Path, as_path, compile_path
from elog.engine.dom.stream import compile_tokenizer
from elog.engine.dom.text import content_of
from elog.engine.regexes import Regex, compile_regex
from elog.engine.values.amounts import find_signs
from elog.engine.values.concepts import CONCEPTS, Concept
from elog.engine.values.features import FEATURES, feature
from elog.engine.values.moments import read_datetime
from elog.engine.values.tokens import Refusal, or_none
from elog.errors import ExtractionError, LimitError
from elog.text import clipped

PATH_CONSTRUCTORS = ("css", "re")

_ARITHMETIC = Context(prec=50, Emax=999, Emin=-999)
_SIGNED = re.compile(r"[$€£¥₹] ?\d|\d ?[$€£¥₹]")
_NUMERIC_TESTS = [concept.test for concept in CONCEPTS if concept.name in ("number", "price")]


class Money(Decimal):
    """A computed amount that keeps its currency, so that a later sum can tell euros from yen."""

    currency: str | None = None

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and getattr(other, "currency", self.currency) == self.currency

    __hash__ = Decimal.__hash__


def _in_currency(number: int | Decimal | None, code: str | None) -> int | Decimal | None:
    if number is None or code is None:
        return number
    money = Money(number)
    money.currency = code
    return money


def _check_length(length: int) -> None:
    limit = current_context().limits.max_bytes
    if length > limit:
        raise LimitError(f"a computed text is longer than {limit:,} characters", "max_bytes")


function("css(Selector)", "A CSS selector, as a path.")(partial(compile_path, CssPath))
function("re(Pattern)", "A regular expression, as a path.")(compile_regex)
function("text(X)", "X's text.")(str)
function("raw(X:any)", "X's characters as in the source, with white space and hidden text kept.")(raw_of)
function("html(X:any)", "X's markup, with its own tags.")(types.as_html)
function("lower(X)", "X in small letters.")(str.lower)
function("upper(X)", "X in capitals.")(str.upper)
function("length(X)", "The number of characters in X's text.")(len)
function("url(X:any)", "X as the type `url` reads it.")(types.read_url)
function("pageurl(X:object)", "The URL of the document that X is in.")(operator.attrgetter("doc.url"))


@function("feature(X, Name:feature)")
def content_feature(value: str, name: str) -> int:
    """One of the 54 content features of X's text, such as `words` or `digit_share`."""
    return feature(value, name)


@function("innerhtml(X:any)")
def inner_html(value: object) -> str:
    """The markup inside the element X."""
    if isinstance(value, Element):
        return "".join(map(value.doc.html, content_of(value.doc, value.node)))
    return types.as_html(value)


@function("trim(X, Characters)")
@function("trim(X)")
def trim(value: str, characters: str | None = None) -> str:
    """X without white space, and without these characters, at either end."""
    return value.strip() if characters is None else value.strip(characters + " \t\n\xa0")


@function("replace(X, Old:any, New)")
def replace(value: str, old: object, new: str) -> str:
    r"""X with each Old, a text or a `re(…)`, replaced. After a regular expression, `\1` in New is its first group."""
    if isinstance(old, Regex):
        result = old.replace(value, new)
        _check_length(len(result))
        return result
    _check_length(len(value) + value.count(text_of(old)) * len(new))
    return value.replace(text_of(old), new)


@function("titlecase(X)")
def title_case(value: str) -> str:
    """X with a capital at the start of each word, and small letters elsewhere."""
    return " ".join(word.capitalize() for word in value.split(" "))


@function("concat(X...)")
def concat(*values: str) -> str:
    """The texts, one after another."""
    _check_length(sum(map(len, values)))
    return "".join(values)


@function("substring(X, First:integer, Last:integer)")
def substring(value: str, first: int, last: int) -> str:
    """The characters from First to Last, counted as in a range."""
    return value[first - 1 if first > 0 else first : last if last >= 0 else last + 1 or None]


@function("checksum(X)")
def checksum(value: str) -> str:
    """The SHA-256 of X's text in UTF-8, in hexadecimal."""
    return hashlib.sha256(value.encode("utf-8", "replace")).hexdigest()


@function("number(X:any)")
def number(value: object) -> Any:
    """X as the type `number` reads it."""
    return narrow_number(types.read_number(value))


@function("amount(X:any)")
def amount(value: object) -> int | Decimal | None:
    """The amount of the price in X."""
    price = types.read_price(value)
    return _in_currency(*price) if price else None


@function("currency(X:any)")
def currency(value: object) -> str | None:
    """The ISO code of the price in X."""
    price = types.read_price(value)
    return price.currency if price else None


@function("round(X:any, Digits:integer)")
@function("round(X:any)")
def rounded(value: object, digits: int = 0) -> Any:
    """The number X, rounded to this many decimals. A half rounds away from zero."""
    found = types.read_amount(value)
    if found is None:
        return None
    try:
        result = found.quantize(Decimal(1).scaleb(-digits), ROUND_HALF_UP)
    except InvalidOperation:
        return None
    return _in_currency(result if digits > 0 else narrow_number(result), _currency_of(value))


@function("date(X:any, Format)")
@function("date(X:any)")
def date(value: object, format: str | None = None) -> str | None:
    """X as an ISO 8601 date, read by a `strptime` format if one is given."""
    return types.as_date(value, format=format)


@function("datetime(X:any, Format)")
@function("datetime(X:any)")
def datetime(value: object, format: str | None = None) -> str | None:
    """X as an ISO 8601 date and time, read by a `strptime` format if one is given."""
    return types.as_datetime(value, format=format)


@function("formatdate(X:any, Format)")
def format_date(value: object, format: str) -> str | None:
    """The date and time in X, written in a `strftime` format."""
    moment = or_none(types.read_moment)(read_datetime, value)
    return moment.strftime(format) if moment else None


@function("submit(Form:object, NameOrValue...)")
@function("submit(Form:object)")
def submit(target: WebObject, *pairs: str) -> Submission | None:
    """What `getDocument` takes to send Form, or to press this button of a form, with these names and values."""
    from elog.engine.builtins.forms import Form, request_for

    if len(pairs) % 2:
        raise ExtractionError('`submit` takes a form, then names and values in pairs: submit(F, "q", $query)')
    form = remember(Form.around, target)
    if form is None:
        return None
    given: dict[str, list[str]] = {}
    for name, value in zip(pairs[::2], pairs[1::2], strict=True):
        given.setdefault(name, []).append(value)
    entries = form.entries(given)
    request = None if entries is None else request_for(form, entries)
    return Submission(form.element, request, tuple(map(sort_key, pairs[1::2]))) if request else None


def narrow_number(number: Decimal | None) -> int | Decimal | None:
    """A number written without decimals becomes an int."""
    if number is None or number.adjusted() > _ARITHMETIC.Emax:
        return None
    return int(number) if number.as_tuple().exponent >= 0 else number  # type: ignore[operator]


def equal(left: object, right: object) -> bool:
    """Two web objects are equal when they are the same one. Anything else is compared by its text."""
    if isinstance(left, WebObject) and isinstance(right, WebObject):
        return left == right
    return text_of(left) == text_of(right)


def _is_numeric(value: object) -> bool:
    if types.exact_number(value) is not None:
        return True
    text, lang = text_of(value), lang_of(value)
    return any(test(text, lang) for test in _NUMERIC_TESTS)


def _currency_of(value: object) -> str | None:
    """Only one that the value itself shows: a bare number may be a count, whatever its page declares."""
    if isinstance(value, int | float | Decimal):
        return getattr(value, "currency", None)
    return currency(value) if any(find_signs(text_of(value))) else None


def _shared_currency(values: Iterable[object], action: str) -> str | None:
    """Raises Refusal if they have several, which is noted as a problem."""
    codes = sorted(set(filter(None, map(_currency_of, values))))
    if len(codes) > 1:
        _note(f"cannot {action} amounts in {' and '.join(codes)}; select one currency, or convert them by a rate")
        raise Refusal
    return codes[0] if codes else None


def _note(message: str) -> None:
    current_context().miscalculations[message] = None


def _note_unread(value: object, kind: str) -> bool:
    """Notes a value that did not read, unless it has no digits, as "Sold out" has none. Returns whether it did."""
    text = text_of(value)
    if not any(map(str.isdecimal, text)):
        return False
    why = types.refusal_of(getattr(types, f"as_{kind}"), value)
    _note(f'an aggregate cannot use "{clipped(text, 80)}", which does not read as {kind}{why and f": {why}"}')
    return True


def for_aggregate(function: Callable[..., Any], *args: Any) -> Any:
    """Calls a function whose result is aggregated, so that a value which it cannot read is not left out in silence."""
    result = function(*args)
    if result is None and function in _TYPES_READ:
        _note_unread(args[0], _TYPES_READ[function])
    elif result is None and (function is rounded or function in OPERATIONS.values()):
        for arg in args:
            if types.read_amount(arg) is None:
                _note_unread(arg, "number")
    return result


@or_none
def _ordered(holds: Callable[[Any, Any], bool], left: object, right: object) -> bool:
    if type(left) is int and type(right) is int:
        return holds(left, right)
    has_number = any(isinstance(side, int | float | Decimal) for side in (left, right))
    if has_number or (_is_numeric(left) and _is_numeric(right)):
        if not any(type(side) in (int, Decimal) for side in (left, right)):
            _shared_currency((left, right), "compare")
        first, second = types.read_amount(left), types.read_amount(right)
        return first is not None and second is not None and holds(first, second)
    return holds(text_of(left), text_of(right))


COMPARISONS: dict[str, Callable[[Any, Any], bool | None]] = {
    "=": equal,
    "!=": lambda left, right: not equal(left, right),
    "<": partial(_ordered, operator.lt),
    "<=": partial(_ordered, operator.le),
    ">": partial(_ordered, operator.gt),
    ">=": partial(_ordered, operator.ge),
}


@or_none
def _calculate(operation: Callable[[Decimal, Decimal], Decimal], left: object, right: object) -> int | Decimal | None:
    first, second = (Decimal(side) if type(side) is int else types.read_amount(side) for side in (left, right))
    if first is None or second is None or (not second and operation == _ARITHMETIC.divide):
        return None
    # A product or a quotient may be a conversion, so it has no currency.
    is_additive = operation in (_ARITHMETIC.add, _ARITHMETIC.subtract)
    code = _shared_currency((left, right), "add or subtract") if is_additive else None
    try:
        return _in_currency(narrow_number(operation(first, second)), code)
    except DecimalException:
        raise ExtractionError(f"a computed number has more than {_ARITHMETIC.Emax} digits") from None


OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": partial(_calculate, _ARITHMETIC.add),
    "-": partial(_calculate, _ARITHMETIC.subtract),
    "*": partial(_calculate, _ARITHMETIC.multiply),
    "/": partial(_calculate, _ARITHMETIC.divide),
}


@dataclass(frozen=True, slots=True)
class Aggregator:
    run: Callable[..., Any]
    doc: str


@or_none
def _over_amounts(combine: Callable[[list[Decimal]], Any], action: str, values: Sequence[object]) -> Any:
    """No value where the amounts are in several currencies, or one cannot be read."""
    amounts = list(map(types.read_amount, values))
    unread = [value for value, found in zip(values, amounts, strict=True) if found is None]
    noted = [_note_unread(value, "price" if any(find_signs(text_of(value))) else "number") for value in unread]
    code = _shared_currency(values, action)
    return None if any(noted) else _in_currency(combine([found for found in amounts if found is not None]), code)


def _sum(amounts: list[Decimal]) -> int | Decimal | None:
    return narrow_number(sum(amounts, Decimal(0)))


def _average(amounts: list[Decimal]) -> Any:
    return OPERATIONS["/"](_sum(amounts), len(amounts))


def _extreme(pick: Callable[..., Any], values: Sequence[object]) -> Any:
    if not any(_is_numeric(value) or _SIGNED.search(text_of(value)) for value in values):
        return pick(map(text_of, values), default=None)
    return _over_amounts(lambda amounts: narrow_number(pick(sorted(amounts, key=str), default=None)), "compare", values)


def _join(values: Sequence[object], separator: object = " ") -> str:
    return text_of(separator).join(text for text in map(text_of, values) if text.strip())


AGGREGATES = {
    "count": Aggregator(len, "How many distinct values there are."),
    "sum": Aggregator(partial(_over_amounts, _sum, "add"), "The sum of the values that hold a number."),
    "avg": Aggregator(partial(_over_amounts, _average, "average"), "Their mean."),
    "min": Aggregator(partial(_extreme, min), "The least number or price, or where there is none the first text."),
    "max": Aggregator(partial(_extreme, max), "The greatest number or price, or where there is none the last text."),
    "ordered": Aggregator(OrderedObjects, "The objects in document order, for `preceding` and `following`."),
    "join": Aggregator(_join, "The texts that are not blank, in document order, separated by a space or as given."),
}
_TYPES_READ: dict[Callable[..., Any], str] = {number: "number", amount: "price", date: "date", datetime: "datetime"}


def converter(kind: str, catalog: Catalog) -> Callable[[Any], Any] | None:
    """None where the value is handed over as it is. A converter raises ExtractionError on a wrong value."""
    return partial(_concept, catalog) if kind == "concept" else _CONVERTERS.get(kind)


def _integer(value: object) -> int:
    if type(value) is int:
        return value
    number = types.read_number(value)
    if number is None or number != number.to_integral_value() or number.adjusted() > 18:
        raise ExtractionError(f"expected a whole number, not `{text_of(value)[:60]}`")
    return int(number)


def _regex(value: object) -> Regex:
    if isinstance(value, Path):
        raise ExtractionError(f"expected a regular expression, not the selector `{value}`")
    return value if isinstance(value, Regex) else compile_regex(text_of(value))


def _concept(catalog: Catalog, value: object) -> Concept:
    name = text_of(value)
    if name not in catalog.concepts:
        hint = did_you_mean(name, catalog.concepts) or f"there are: {', '.join(catalog.concepts)}"
        raise ExtractionError(f"unknown concept `{name}`; {hint}")
    return catalog.concepts[name]


def _feature(value: object) -> str:
    name = text_of(value)
    if name not in FEATURES:
        raise ExtractionError(f"unknown feature `{name}`; {did_you_mean(name, FEATURES) or 'the manual lists them'}")
    return name


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "text": text_of,
    "integer": _integer,
    "path": as_path,
    "regex": _regex,
    "tokenizer": lambda value: compile_tokenizer(text_of(value)),
    "context": as_context,
    "feature": _feature,
    "property": as_property,
    "jsonpath": lambda value: compile_json_path(text_of(value)),
}
