"""The visible sheets of a workbook, with cells as a spreadsheet shows them, in English.

openpyxl sees merged cells only when it loads a whole workbook, and then makes an object for each place that they cover.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from elog.errors import LimitError
from elog.io.tables.office import Package, as_damage, elements, relationship_id
from elog.io.tables.sheets import Cell, Sheet, check_cells, with_plain_spaces
from elog.limits import Limits

_Area = tuple[int, int, int, int]
"""Top, left, bottom and right, counted from 1."""
_Place = tuple[int, int]
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LINK_FORMULA = re.compile(r'\s*HYPERLINK\(\s*"([^"]*)"\s*[,)]', re.IGNORECASE)
_EPOCH = datetime(1899, 12, 30)
_ISO_DATE = "yyyy-mm-dd"
_BUILT_IN = {
    # These dates look different on each reader's machine, so they are shown in the one way that is not ambiguous.
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59)), _ISO_DATE),
    22: f"{_ISO_DATE} hh:mm",
    **dict(enumerate(("0", "0.00", "#,##0", "#,##0.00"), 1)),
    **dict(enumerate(("$#,##0;($#,##0)",) * 2 + ("$#,##0.00;($#,##0.00)",) * 2, 5)),
    **dict(enumerate(("0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??"), 9)),
    **dict(enumerate(("d-mmm-yy", "d-mmm", "mmm-yy", "h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss"), 15)),
    **dict(enumerate(("h:mm", "h:mm:ss") * 2, 32)),
    **dict(enumerate(("#,##0;(#,##0)",) * 2 + ("#,##0.00;(#,##0.00)",) * 2, 37)),
    **dict(enumerate(("#,##0;(#,##0);-", "$#,##0;$(#,##0);$-"), 41)),
    **dict(enumerate(("#,##0.00;(#,##0.00);-", "$#,##0.00;$(#,##0.00);$-"), 43)),
    **dict(enumerate(("mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0", "@"), 45)),
}
_TOKEN = re.compile(r'"[^"]*"?|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL)
_MOMENT = re.compile(r"y+|m+|d+|h+|s+|\[(?:h+|m+|s+)\]|am/pm|a/p")
_FRACTION = re.compile(r"([^0#?]*)([0#?][0#?,]*[ -]+)?[0#?]+ ?/ ?([0#?]+|[1-9]\d*)(.*)")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
_DIGITS = {"0": "0", "?": " ", "#": ""}
"""What each placeholder shows where the number has no digit for it."""
# The names in `calendar` follow the locale.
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


def xlsx_sheets(package: Package, limits: Limits) -> Iterator[Sheet]:
    """Without empty rows and columns, so that a stray cell in a far corner costs nothing."""
    with as_damage():
        workbook, parts = _Workbook(package, limits), package.relationships(package.main)
        for entry in package.root.iterfind("{*}sheets/{*}sheet"):
            key = relationship_id(entry)
            # A workbook that began as XLS lists its macro modules as sheets without a part.
            if key and entry.get("state", "visible") == "visible" and parts[key].kind == "worksheet":
                yield workbook.sheet(entry.get("name", ""), parts[key].target)


class _Workbook:
    def __init__(self, package: Package, limits: Limits) -> None:
        self._package, self._limits = package, limits
        self._places = self._characters = 0
        strings, styles = (package.related(package.main, kind) for kind in ("sharedStrings", "styles"))
        self._strings = [_rich_text(item) for item in elements(package.read(strings), "si")] if strings else []
        self._formats = _formats(package.tree(styles)) if styles else {}
        settings = package.root.iterfind("{*}workbookPr")
        self._from_1904 = any(entry.get("date1904") in ("1", "true") for entry in settings)

    def sheet(self, name: str, part: str) -> Sheet:
        data = self._package.read(part)
        # Counting tags refuses a huge sheet long before parsing it would.
        check_cells(self._places + data.count(b"</c>"), self._limits)
        cells: dict[_Place, Cell] = {}
        urls: dict[_Area, str] = {}
        merges, line, links = [], 0, self._package.relationships(part)
        for element in elements(data, "row", "mergeCell", "hyperlink"):
            if element.tag.endswith("row"):
                line = int(element.get("r") or line + 1)
                cells.update(((line, column), cell) for column, cell in self._row(element))
                check_cells(self._places + len(cells), self._limits)
            elif element.tag.endswith("mergeCell"):
                merges.append(_area(element.get("ref", "")))
            elif relationship_id(element) in links:
                url, fragment = links[relationship_id(element)].target, element.get("location")
                urls[_area(element.get("ref", ""))] = f"{url}#{fragment}" if fragment else url
        for area, place in self._within(urls, cells):
            cells[place] = cells[place]._replace(link=urls[area])
        # A merged range shows its first cell alone, though LibreOffice keeps the values of the others.
        for area, place in self._within(merges, cells):
            if place != area[:2]:
                del cells[place]
        return self._laid_out(name, cells, merges)

    def _within(self, areas: Iterable[_Area], cells: dict[_Place, Cell]) -> Iterator[tuple[_Area, _Place]]:
        """The filled places of each area. Only lines and columns in use are looked at, as an area may be vast."""
        (lines, columns), covered = _in_use(cells), 0
        for area in areas:
            down, across = _indexes(area, lines, columns)
            covered += len(down) * len(across)
            check_cells(covered, self._limits)
            for row, column in product(down, across) if down and across else ():
                if (lines[row], columns[column]) in cells:
                    yield area, (lines[row], columns[column])

    def _row(self, row: Any) -> Iterator[tuple[int, Cell]]:
        column = 0
        for element in row.iterchildren("{*}c"):
            reference = element.get("r")
            column = _column(reference.rstrip("0123456789")) if reference else column + 1
            cell = self._cell(element) if len(element) else None
            if cell and (cell.text or cell.formula is not None):
                self._characters += len(cell.text)
                if self._characters > self._limits.max_bytes:
                    raise LimitError(f"the cells hold more than {self._limits.max_bytes:,} characters", "max_bytes")
                yield column, cell

    def _cell(self, element: Any) -> Cell:
        value = formula = None
        for child in element:
            if child.tag[-2:] == "}v":
                value = child.text
            elif child.tag[-2:] == "}f":
                formula = child.text or ""
            elif child.tag[-3:] == "}is":
                return Cell(_rich_text(child))
        kind = element.get("t", "n")
        if not value:
            # A formula may well have come out as the empty text.
            return Cell(formula=None if kind == "str" else formula)
        cell = self._value(value, kind, self._formats.get(element.get("s", "0"), "General"))
        link = formula and _LINK_FORMULA.match(formula)
        return cell._replace(link=link[1]) if link else cell

    def _value(self, value: str, kind: str, code: str) -> Cell:
        match kind:
            case "s":
                return Cell(self._strings[int(value)])
            case "b":
                return Cell("TRUE" if value in ("1", "true") else "FALSE")
            case "n":
                return _show_number(Decimal(value), code, self._from_1904)
            case "d" if "-" in value[:5]:
                days = (datetime.fromisoformat(value).replace(tzinfo=None) - _EPOCH) / timedelta(days=1)
                return _show_number(Decimal(days), _BUILT_IN[14] if code == "General" else code, False)
            case "d":
                clock = time.fromisoformat(value).isoformat()
                return Cell(clock, moment=clock)
        return Cell(_cleaned(value))

    def _laid_out(self, name: str, cells: dict[_Place, Cell], merges: list[_Area]) -> Sheet:
        lines, columns = _in_use(cells)
        self._places += len(lines) * len(columns)
        check_cells(self._places, self._limits)
        empty = Cell()
        rows: list[list[Cell | None]] = [[cells.get((line, column), empty) for column in columns] for line in lines]
        for area in merges:
            down, across = _indexes(area, lines, columns)
            span = slice(across.start, across.stop)
            if area[:2] in cells and down and across and not any(None in rows[row][span] for row in down):
                for row in down:
                    rows[row][span] = [None] * len(across)
                rows[down.start][span.start] = cells[area[:2]]._replace(rowspan=len(down), colspan=len(across))
        return Sheet(name, rows, lines)


def _in_use(cells: dict[_Place, Cell]) -> tuple[list[int], list[int]]:
    return sorted({line for line, _ in cells}), sorted({column for _, column in cells})


def _indexes(area: _Area, lines: list[int], columns: list[int]) -> tuple[range, range]:
    top, left, bottom, right = area
    down = range(bisect_left(lines, top), bisect_right(lines, bottom))
    return down, range(bisect_left(columns, left), bisect_right(columns, right))


def _formats(styles: Any) -> dict[str, str]:
    """The format code of each cell style, by the style's number."""
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN | {int(entry.get("numFmtId", 0)): entry.get("formatCode", "") for entry in custom}
    numbers = (int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    # Excel's own bound on a code's length.
    return {str(index): codes.get(number, "")[:255] or "General" for index, number in enumerate(numbers)}


def _rich_text(item: Any) -> str:
    """Without `rPh`, the reading aids above East Asian text."""
    return _cleaned("".join(run.text or "" for run in item.iter("{*}t") if not run.getparent().tag.endswith("}rPh")))


def _cleaned(text: str) -> str:
    if "_x" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text).replace("\r\n", "\n")
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return (text if text.isascii() else with_plain_spaces(text)).strip()


def _area(reference: str) -> _Area:
    corners = re.findall(r"([A-Za-z]+)\$?(\d+)", reference)
    (left, top), (right, bottom) = corners[0], corners[-1]
    return int(top), _column(left), int(bottom), _column(right)


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    if not (letters.isalpha() and len(letters) <= 3):
        raise ValueError(f"no column is called {letters!r}")
    return sum(26**power * (ord(letter) - 64) for power, letter in enumerate(reversed(letters.upper())))


class _Section(NamedTuple):
    tokens: tuple[str, ...]
    """Codes in lower case, and literal texts after a quote."""
    condition: tuple[str, Decimal] | None
    is_moment: bool


def _show_number(value: Decimal, code: str, from_1904: bool) -> Cell:
    if not value.is_finite():
        return Cell("#NUM!")
    value = _SIGNIFICANT.normalize(value)
    section, needs_sign = _section_for(value, _sections(code))
    if section.is_moment and 0 <= value <= _LAST_DAY:
        return _moment(value, section.tokens, from_1904)
    if section.is_moment or code == "General":
        return Cell(_general(value), f"{value:f}")
    shown = abs(value).scaleb(2 * section.tokens.count("%"))
    text = " ".join(_number(shown, list(section.tokens)).split())
    return Cell(f"-{text}" if needs_sign and re.search("[1-9]", text) else text, f"{value:f}")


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
            operator, bound = section.condition
            if ("<" if value < bound else ">" if value > bound else "=") in operator:
                return section, value < 0 and not (operator[0] == "<" and bound <= 0)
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
    form = "/" in tokens and _FRACTION.fullmatch("".join(map(_literal, tokens)))
    if form:
        return _fraction(value, *form.groups())
    for index, token in enumerate(tokens):
        if token in ("e+", "e-"):
            return _scientific(value, tokens[:index], token, tokens[index + 1 :])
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


def _fraction(value: Decimal, prefix: str, mixed: str | None, below: str, suffix: str) -> str:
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
        minutes, seconds = divmod(Decimal(elapsed // timedelta(milliseconds=1)) / 1000, 60)
        return Cell(text.strip(), _general(value), moment=f"PT{minutes // 60}H{minutes % 60}M{seconds}S")
    # A format may hide a real date. A few days, though, are only what is left of adding up times.
    if not set(units) & set("ymd") and elapsed.days <= 366:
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
