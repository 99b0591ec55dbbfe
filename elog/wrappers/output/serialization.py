"""Values as text: JSON, and the plain form that cells and elements hold."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Any

# Lone surrogates cannot be encoded, and some readers of JSON Lines break lines at the others.
_ESCAPED_IN_JSON = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_PLAIN_EXPONENT = 1000


def to_json(value: object, *, indent: bool = False) -> str:
    """Decimals are exact, and what JSON has no number for (NaN, infinity) is null."""
    try:
        text: str = _encoder(indent).encode(value)
    except RecursionError:
        text = "".join(_deep_json(value, indent))
    return text if text.isascii() else _ESCAPED_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def plain_text(value: object) -> str:
    """A text as it is, nothing for None, and anything else as JSON."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    return "" if value is None else to_json(value)


def decimal_text(number: Decimal) -> str:
    # Spelling out a page's 1e999999999 would take a gigabyte.
    return format(number, "f") if abs(number.adjusted()) <= _MAX_PLAIN_EXPONENT else str(number)


@cache
def _encoder(indent: bool) -> Any:
    import simplejson

    def encode_decimal(value: object) -> object:
        if not isinstance(value, Decimal):
            raise TypeError(f"a value of type {type(value).__name__} cannot be written as JSON")
        return simplejson.RawJSON(decimal_text(value)) if value.is_finite() else None

    return simplejson.JSONEncoder(
        ensure_ascii=False, ignore_nan=True, use_decimal=False, default=encode_decimal, indent="  " if indent else None
    )


def _deep_json(top: object, indent: bool) -> Iterator[str]:
    """The same text without recursion, for threads that are deeper than Python's stack."""
    encode = _encoder(False).encode
    pending: list[str | tuple[object, int]] = [(top, 0)]
    while pending:
        step = pending.pop()
        if isinstance(step, str):
            yield step
            continue
        value, depth = step
        if not value or not isinstance(value, dict | list | tuple):
            yield encode(value)
            continue
        if isinstance(value, dict):
            brackets, members = "{}", [(f"{encode(str(key))}: ", item) for key, item in value.items()]
        else:
            brackets, members = "[]", [("", item) for item in value]
        outer, inner = ("\n" + "  " * depth, "\n" + "  " * (depth + 1)) if indent else ("", "")
        pending.append(outer + brackets[1])
        for index, (label, item) in reversed(list(enumerate(members))):
            pending += [(item, depth + 1), ("," + (inner or " ") if index else brackets[0] + inner) + label]
