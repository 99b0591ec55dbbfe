"""Whether a field's values meet what the model demands of them."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

from elog.engine.model import Constraints, Field, Form
from elog.engine.regexes import compile_regex
from elog.text import clipped, counted


def check_cardinality(field: Field, count: int) -> tuple[str, str] | None:
    least, most = field.constraints.min_count, field.constraints.max_count
    if not count and field.required and field.default is None:
        return "missing", "nothing found"
    if count > 1 and not field.repeats:
        return "extra", f"{count} matches for a single field"
    if least is not None and count < least:
        return "count", f"{count} found, but at least {least} expected"
    if most is not None and count > most:
        return "count", f"{count} found, but at most {most} expected"
    return None


def check_constraints(field: Field, value: Any) -> str | None:
    limits = field.constraints
    if limits.pattern is not None and not compile_regex(limits.pattern).fullmatch(value):
        return f'"{clipped(value)}" does not match `{limits.pattern}`'
    if limits.currency:
        code = value["currency"]
        wrong = check_constraints(limits.currency, code) if code else "none found" * limits.currency.required
        if wrong:
            return f"its currency: {wrong}"
    value = value["amount"] if field.type == "price" else value
    if limits.min is not None and _compare(value, limits.min) < 0:
        return f"{value} is below the least allowed, {limits.min}"
    if limits.max is not None and _compare(value, limits.max) > 0:
        return f"{value} is above the most allowed, {limits.max}"
    return next(_broken_facets(limits, value), None) if field.from_schema else None


def _broken_facets(limits: Constraints, value: Any) -> Iterator[str]:
    if limits.whitespace:
        value = re.sub(r"[\t\n\r]", " ", value)
        value = re.sub(" +", " ", value).strip(" ") if limits.whitespace == "collapse" else value
    elif isinstance(value, float):
        value = Decimal(str(value))
    shown = f'"{clipped(value)}"' if isinstance(value, str) else spelled(value, ())
    if limits.choices is not None and value not in limits.choices:
        allowed = [spelled(one, ()) for one in limits.choices]
        yield f"{shown} is not one of: {', '.join(allowed[:12])}{', …' if allowed[12:] else ''}"
    if limits.above is not None and _compare(value, limits.above) <= 0:
        yield f"{shown} is not above {limits.above}"
    if limits.below is not None and _compare(value, limits.below) >= 0:
        yield f"{shown} is not below {limits.below}"
    if limits.min_length is not None and len(value) < limits.min_length:
        yield f"{shown} is shorter than {counted(limits.min_length, 'character')}"
    if limits.max_length is not None and len(value) > limits.max_length:
        yield f"{shown} is longer than {counted(limits.max_length, 'character')}"
    if limits.max_digits is not None and _count_digits(spelled(value, ())) > limits.max_digits:
        yield f"{shown} has more than {counted(limits.max_digits, 'digit')}"
    for step in limits.multiples:
        if Fraction(value) % Fraction(step):
            yield f"{shown} is no multiple of {step:f}"
    text = spelled(value, limits.forms) if limits.forms else ""
    for form in limits.forms:
        if not compile_regex(form.regex).search(text):
            yield f"{shown} does not match `{form.written}`"


def _count_digits(number: str) -> int:
    whole, _, fraction = number.lstrip("-").partition(".")
    return len(whole.lstrip("0") + fraction.rstrip("0"))


def spelled(value: Any, forms: Sequence[Form]) -> str:
    """A value as XML has it. A number gets the zeros that these patterns demand, as in 12.50 or 007."""
    if isinstance(value, str):
        return value
    plain = str(value).lower() if isinstance(value, bool) else f"{Decimal(str(value)):f}"
    if not forms:
        return plain
    options = [str(int(value))]
    if not isinstance(value, bool):
        number = Decimal(plain)
        options = [text for places in range(9) if Decimal(text := f"{number:.{places}f}") == number]
        options += [plain.zfill(width) for width in range(len(plain) + 1, 21)]
    fitting = (text for text in (plain, *options) if all(compile_regex(form.regex).search(text) for form in forms))
    return next(fitting, plain)


def _compare(value: Any, bound: Decimal | str) -> int:
    if isinstance(bound, Decimal):
        return int(Decimal(str(value)).compare(bound))
    # A bound without a time takes in its whole day, and one without an offset is in the value's own zone.
    moment, limit = datetime.fromisoformat(value[:10] if len(bound) <= 10 else value), datetime.fromisoformat(bound)
    if moment.tzinfo is None or limit.tzinfo is None:
        moment, limit = moment.replace(tzinfo=None), limit.replace(tzinfo=None)
    return (moment > limit) - (moment < limit)
