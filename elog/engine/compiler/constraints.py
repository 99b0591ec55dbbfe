"""Whether a field's values meet what the model demands of them."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from elog.engine.model import Field
from elog.engine.regexes import compile_regex
from elog.text import clipped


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
    value = value["amount"] if field.type == "price" else value
    if limits.min is not None and _compare(value, limits.min) < 0:
        return f"{value} is below the least allowed, {limits.min}"
    if limits.max is not None and _compare(value, limits.max) > 0:
        return f"{value} is above the most allowed, {limits.max}"
    return None


def _compare(value: Any, bound: Decimal | str) -> int:
    if isinstance(bound, Decimal):
        return int(Decimal(str(value)).compare(bound))
    # A bound without a time takes in its whole day, and one without an offset is in the value's own zone.
    moment, limit = datetime.fromisoformat(value[:10] if len(bound) <= 10 else value), datetime.fromisoformat(bound)
    if moment.tzinfo is None or limit.tzinfo is None:
        moment, limit = moment.replace(tzinfo=None), limit.replace(tzinfo=None)
    return (moment > limit) - (moment < limit)
