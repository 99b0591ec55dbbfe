"""Shows a number as a spreadsheet's format code says, in English."""

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from elog.io.tables.sheets import Cell

_ISO_DATE = "yyyy-mm-dd"
BUILT_IN = {
    # These dates look different on each reader's machine, so they are shown in the one way that is not ambiguous.
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59)), _ISO_DATE),
    22: f"{_ISO_DATE} hh:mm",
    **dict(enumerate(("0", "0.00", "#,##0", "#,##0.00"), 1)),
    **dict(enumerate(("$#,##0;($#,##0)",) * 2 + ("$#,##0.00;($#,##0.00)",) * 2, 5)),
    **dict(enumerate(("0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??"), 9)),
    **dict(enumerate(("d-mmm-yy", "d-mmm", "mmm-yy", "h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss"), 15)),
    **dict(enumerate(("h:mm", "h:mm:ss") * 2, 32)),
    **dict(enumerate(("#,##0;(#,##0)",) * 2 + ("#,##0.00;(#,##0.00)",) * 2, 37)),
    **dict(
        enumerate(("#,##0;(#,##0);-", "$#,##0;$(#,##0);$-", "#,##0.00;(#,##0.00);-", "$#,##0.00;$(#,##0.00);$-"), 41)
    ),
    **dict(enumerate(("mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0", "@"), 45)),
}
_TOKEN = re.compile(r'"[^"]*"?|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL)
_MOMENT = re.compile(r"y+|m+|d+|h+|s+|\[(?:h+|m+|s+)\]|am/pm|a/p")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = {"0": "0", "?": " ", "#": ""}
"""What each placeholder shows where the number has no digit for it."""
_MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SIGNIFICANT = Context(prec=15, rounding=ROUND_HALF_UP, Emax=308, Emin=-308)
_WIDE = Context(prec=1200, rounding=ROUND_HALF_UP)
_LAST_DAY = 2_957_003


class _Section(NamedTuple):
    tokens: tuple[str, ...]
    """Codes in lower case, and literal texts after a quote."""
    condition: tuple[str, Decimal] | None
    is_moment: bool


def show_number(value: Decimal, code: str, from_1904: bool) -> Cell:
    if not value.is_finite():
        return Cell("#NUM!")
    value = _SIGNIFICANT.normalize(value)
    plain = _general(value)
    if code == "General":
        return Cell(plain, plain)
    section, needs_sign = _section_for(value, _sections(code))
    if section.is_moment:
        return _moment(value, section.tokens, from_1904) if 0 <= value <= _LAST_DAY else Cell(plain, plain)
    text = " ".join(_number(abs(value), list(section.tokens)).split())
    return Cell(f"-{text}" if needs_sign and re.search("[1-9]", text) else text, plain)


@lru_cache(maxsize=512)
def _sections(code: str) -> tuple[_Section, ...]:
    if re.match(r"\[\$-(?:F800|x-sysdate)", code, re.IGNORECASE):
        code = _ISO_DATE
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    sections: list[_Section] = []
    for part in parts[:3]:
        tokens = tuple(filter(None, map(_normal, part)))
        condition = next(((match[1], Decimal(match[2])) for match in map(_CONDITION.match, part) if match), None)
        if "@" not in tokens or not sections:
            sections.append(_Section(tokens, condition, any(map(_MOMENT.fullmatch, tokens))))
    return tuple(sections)


def _normal(token: str) -> str:
    """Empty for what takes no room in a text, such as a colour or a fill."""
    lower = token.lower()
    if _MOMENT.fullmatch(lower) or lower in ("general", "e+", "e-", *"0#?.,%/@"):
        return lower
    match token[0]:
        case '"':
            return token.removesuffix('"') or '"'
        case "\\":
            return f'"{token[1:]}'
        case "[":
            return f'"{token[2:-1].partition("-")[0]}' if token.startswith("[$") else ""
        case "_" | "*":
            return ""
    return f'"{token}'


def _section_for(value: Decimal, sections: tuple[_Section, ...]) -> tuple[_Section, bool]:
    """Also whether a minus is to be added: a section for negative numbers brings its own."""
    if any(section.condition for section in sections):
        for section in sections:
            if not section.condition:
                return section, value < 0
            if _COMPARISONS[section.condition[0]](value, section.condition[1]):
                return section, value < 0 and not (section.condition[0][0] == "<" and section.condition[1] <= 0)
        return _sections("General")[0], value < 0
    if value < 0 and len(sections) > 1:
        return sections[1], False
    return sections[2 if value == 0 and len(sections) > 2 else 0], value < 0


def _general(value: Decimal) -> str:
    return f"{value:f}" if -10 <= value.adjusted() <= 20 else f"{value:E}"


def _literal(token: str) -> str:
    return token.removeprefix('"')


def _number(value: Decimal, tokens: list[str]) -> str:
    if not any(token in _DIGITS for token in tokens):
        return "".join(_general(value) if token in ("general", "@") else _literal(token) for token in tokens)
    value = value.scaleb(2 * tokens.count("%"))
    if "/" in tokens and (fraction := _fraction(value, tokens)):
        return fraction
    if marker := next((token for token in tokens if token in ("e+", "e-")), None):
        return _scientific(value, tokens[: tokens.index(marker)], marker, tokens[tokens.index(marker) + 1 :])
    return _fixed(value, tokens)


def _fixed(value: Decimal, tokens: list[str]) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    last = max((index for index, token in enumerate(tokens) if token in _DIGITS), default=0)
    # Between digits a comma groups thousands, and after them it divides by a thousand.
    grouped = "," in tokens[: min(point, last)]
    value = value.scaleb(-3 * tokens[last:].count(","))
    before, after = ([token for token in part if token != ","] for part in (tokens[:point], tokens[point + 1 :]))
    places = sum(token in _DIGITS for token in after)
    whole, _, decimals = f"{value.quantize(Decimal(1).scaleb(-places), context=_WIDE):f}".partition(".")
    digits = iter(decimals.rstrip("0"))
    tail = "".join(next(digits, _DIGITS[token]) if token in _DIGITS else _literal(token) for token in after)
    return _whole(whole.lstrip("0"), before, grouped) + "." * (point < len(tokens)) + tail


def _whole(digits: str, tokens: list[str], grouped: bool) -> str:
    """Fills the placeholders from the right. The first takes all digits that are left."""
    slots = [index for index, token in enumerate(tokens) if token in _DIGITS]
    shown = list(map(_literal, tokens))
    if not slots:
        return "".join(shown) + digits
    if grouped:
        digits = re.sub(r"\B(?=(?:\d{3})+$)", ",", digits.zfill(tokens.count("0")))
        return "".join([*shown[: slots[0]], digits, *shown[slots[-1] + 1 :]])
    for index in reversed(slots):
        taken = digits if index == slots[0] else digits[-1:]
        shown[index], digits = taken or _DIGITS[tokens[index]], digits[:-1]
    return "".join(shown)


def _scientific(value: Decimal, mantissa: list[str], marker: str, power: list[str]) -> str:
    whole, _, decimals = "".join(token for token in mantissa if token in _DIGITS or token == ".").partition(".")
    step = max(len(whole), 1)
    exponent = value.adjusted() // step * step if value else 0
    if value.scaleb(-exponent).quantize(Decimal(1).scaleb(-len(decimals)), context=_WIDE) >= 10**step:
        exponent += step
    sign = "-" if exponent < 0 else "+" * (marker == "e+")
    return f"{_fixed(value.scaleb(-exponent), mantissa)}E{sign}{_whole(str(abs(exponent)), power, False)}"


def _fraction(value: Decimal, tokens: list[str]) -> str | None:
    form = re.fullmatch(
        r"([^0#?]*)([0#?][0#?,]*[ -]+)?[0#?]+ ?/ ?([0#?]+|[1-9]\d*)(.*)", "".join(map(_literal, tokens))
    )
    if not form:
        return None
    prefix, mixed, below, suffix = form.groups()
    if below[0] in "0#?":
        top, bottom = Fraction(value).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    else:
        top, bottom = round(Fraction(value) * int(below)), int(below)
    whole, top = divmod(top, bottom) if mixed else (0, top)
    return f"{prefix}{whole or ''} {top}/{bottom}{suffix}" if top else f"{prefix}{whole}{suffix}"


def _moment(value: Decimal, tokens: tuple[str, ...], from_1904: bool) -> Cell:
    elapsed = timedelta(milliseconds=round(value * 86_400_000))
    if "0" not in tokens:
        elapsed = timedelta(seconds=round(elapsed.total_seconds()))
    # Spreadsheets count a 29 February 1900 that never was.
    moment = (datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 31 if value < 60 else 30)) + elapsed
    codes = [index for index, token in enumerate(tokens) if _MOMENT.fullmatch(token)]
    units = [tokens[index].lstrip("[")[0] for index in codes]
    shown, subseconds = list(map(_literal, tokens)), iter(f"{moment.microsecond:06}")
    for position, index in enumerate(codes):
        # `m` is the month, except next to hours or seconds.
        in_clock = "h" in units[max(position - 1, 0) : position] or "s" in units[position + 1 : position + 2]
        if units[position] == "m" and in_clock and len(tokens[index]) < 3:
            units[position] = "n"
        shown[index] = _part(tokens[index], units[position], moment, elapsed, "a" in units)
    text = "".join(next(subseconds, "0") if token == "0" else part for token, part in zip(tokens, shown, strict=True))
    if any(token[0] == "[" for token in tokens):
        return Cell(text.strip(), _general(value))
    if not set(units) & set("ymd"):
        return Cell(text.strip(), moment=moment.time().isoformat())
    return Cell(text.strip(), moment=moment.isoformat().removesuffix("T00:00:00"))


def _part(token: str, unit: str, moment: datetime, elapsed: timedelta, twelve_hours: bool) -> str:
    size = len(token)
    if token[0] == "[":
        return f"{int(elapsed.total_seconds()) // {'h': 3600, 'm': 60, 's': 1}[token[1]]:0{size - 2}}"
    if unit == "a":
        return token.upper().split("/")[moment.hour >= 12]
    if unit == "y":
        return str(moment.year)[0 if size > 2 else 2 :]
    if unit in "md" and size > 2:
        name = _MONTHS[moment.month - 1] if unit == "m" else _DAYS[moment.weekday()]
        return name[: {3: 3, 5: 1}.get(size)]
    hour = (moment.hour % 12 or 12) if twelve_hours else moment.hour
    number = {"m": moment.month, "d": moment.day, "h": hour, "n": moment.minute, "s": moment.second}[unit]
    return str(number).zfill(min(size, 2))
