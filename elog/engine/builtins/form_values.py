"""What a field holds before anyone types in it: a browser tidies its `value` attribute by the field's type."""

import re
import unicodedata
from calendar import monthrange
from datetime import date
from decimal import ROUND_FLOOR, Decimal

from elog.engine.dom.objects import Element

SPACE = " \t\n\f\r"
_NUMBER = re.compile(r"-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?")
_MONTH = r"(?P<year>[0-9]{4,6})-(?P<month>0[1-9]|1[0-2])"
_DATE = _MONTH + r"-(?P<day>[0-3][0-9])"
_TIME = r"(?P<clock>(?:[01][0-9]|2[0-3]):[0-5][0-9])(?P<seconds>:[0-5][0-9](?:\.[0-9]{1,3})?)?"
_MOMENTS = {
    "date": _DATE,
    "month": _MONTH,
    "week": r"(?P<year>[0-9]{4,6})-W(?P<week>[0-5][0-9])",
    "time": _TIME,
    "datetime-local": f"(?P<date>{_DATE})[T ]{_TIME}",
}
_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}


def sanitized(field: Element, kind: str) -> str:
    value = field.get("value") or ""
    if kind in _MOMENTS:
        return _moment(value, kind)
    match kind:
        case "number":
            return "" if _number(value) is None else value
        case "range":
            return _on_scale(field, _number(value))
        case "color":
            return _color(value)
    value = value.replace("\r", "").replace("\n", "")
    if kind == "email" and field.get("multiple") is not None:
        return ",".join(address.strip(SPACE) for address in value.split(","))
    return value.strip(SPACE) if kind in ("email", "url") else value


def direction(field: Element, kind: str, value: str) -> str:
    """What `dirname` sends."""
    for element in (field, *(Element(node, field.doc) for node in field.elements_above())):
        stated = element.get("dir") or ""
        if stated.lower() in ("ltr", "rtl"):
            return stated
        if stated.lower() == "auto":
            classes = map(unicodedata.bidirectional, value if element == field else element.raw)
            return next((_DIRECTIONS[name] for name in classes if name in _DIRECTIONS), "ltr")
        if kind == "tel":
            break
    return "ltr"


def _number(text: str | None) -> Decimal | None:
    return Decimal(text) if text and _NUMBER.fullmatch(text) and abs(float(text)) < float("inf") else None


def _on_scale(slider: Element, value: Decimal | None) -> str:
    """The nearest step within its range, and without a value the middle."""
    least, most, step = (_number(slider.get(name)) for name in ("min", "max", "step"))
    base = (value or Decimal(0)) if least is None else least
    least = least or Decimal(0)
    most = max(least, Decimal(100) if most is None else most)
    value = (least + most) / 2 if value is None else min(max(value, least), most)
    if (slider.get("step") or "").lower() != "any":
        step = step if step and step > 0 else Decimal(1)
        near = base + ((value - base) / step + Decimal("0.5")).to_integral_value(ROUND_FLOOR) * step
        near += step if near < least else -step if near > most else 0
        value = near if least <= near <= most else value
    return f"{value.normalize() + 0:f}"


def _color(value: str) -> str:
    digits = value.strip(SPACE).lower()
    if re.fullmatch(r"#[0-9a-f]{3,4}", digits):
        return "#" + "".join(digit * 2 for digit in digits[1:4])
    return digits[:7] if re.fullmatch(r"#[0-9a-f]{6}(?:[0-9a-f]{2})?", digits) else "#000000"


def _moment(value: str, kind: str) -> str:
    """Empty unless the calendar has it."""
    match = re.fullmatch(_MOMENTS[kind], value)
    if not match:
        return ""
    parts = {name: int(text) for name, text in match.groupdict().items() if text and text.isdecimal()}
    year = 2000 + parts.get("year", 0) % 400  # the calendar repeats
    days, weeks = monthrange(year, parts.get("month", 1))[1], date(year, 12, 28).isocalendar().week
    if not (parts.get("year", 1) and 1 <= parts.get("day", 1) <= days and 1 <= parts.get("week", 1) <= weeks):
        return ""
    if kind != "datetime-local":
        return value
    seconds = re.sub(r"\.0*$|(?<=\.[0-9])0+$|(?<=\.[0-9]{2})0$", "", match["seconds"] or "")
    return f"{match['date']}T{match['clock']}{seconds.removesuffix(':00')}"
