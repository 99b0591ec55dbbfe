"""The units of measure that may follow a number."""

import re
from functools import cache

from elog.values.numerals import SPACES

# Case tells these apart from words and from each other: "5 A" is a current and "5 a" is not, "5 Ft" is a price.
_SYMBOLS = """
    m g t l L s h d A V W J N K B ft in nm µm μm µg μg µs μs ms mA mV kV mW kW MW GW Wh Ah kJ Nm Pa hPa kPa MPa
    Ω kΩ dB PS pt px ct % ‰ ° °C °F ℃ ℉ ″ ′ " ” m² m2 m³ m3 cm² cm³ km² mm² ft² m/s km/h l/100km g/m²
    мм см м км г кг мг т л мл Вт кВт В ГБ МБ ТБ Гц шт Go Mo To 克 千克 公斤 米 厘米 毫米 公里 升 毫升 英寸
"""
_WORDS = """
    mm cm dm km mg kg kgs gr ml cl dl hl cc oz lb lbs gal qt yd mi ha sqm sqft kb mb gb tb pb kib mib gib tib
    kbps mbps gbps kbit/s mbit/s gbit/s kb/s mb/s gb/s hz khz mhz ghz mah kwh mwh kcal cal btu psi bar mbar hp bhp rpm
    mph kph mpg fps dpi ppi mp lm lux sec secs min mins hr hrs tsp tbsp pcs inch inches foot feet zoll
"""
_COUNTED_WORDS = """
    millimeter millimetre centimeter centimetre meter metre kilometer kilometre yard mile acre hectare milligram gram
    gramme kilogram kilo tonne ton ounce pound milliliter millilitre liter litre gallon quart pint cup teaspoon
    tablespoon second minute hour day week month year bit byte kilobyte megabyte gigabyte terabyte pixel megapixel
    watt kilowatt volt amp ampere ohm lumen calorie degree percent carat piece
"""
_PHRASES = r"fl\.? ?oz|sq\.? ?(?:ft|m|km|mi)|cu\.? ?ft|square (?:feet|foot|met(?:er|re)s?|miles?)"
_NEXT_WORD = re.compile(r" (?!x )\w")


def unit_at(text: str, position: int) -> tuple[int, int] | None:
    """The span of the unit after a number that ends at the position."""
    match = _unit_pattern().match(text, position)
    # "3 in stock" counts no inches.
    if match is None or (match[1] == "in" and match[0] != "in" and _NEXT_WORD.match(text, match.end())):
        return None
    return match.span(1)


@cache
def _unit_pattern() -> re.Pattern[str]:
    def either(words: str) -> str:
        return "|".join(map(re.escape, sorted(words.split(), key=len, reverse=True)))

    any_case = f"{_PHRASES}|(?:{either(_COUNTED_WORDS)})s?|{either(_WORDS)}"
    return re.compile(rf"[{SPACES}-]?((?i:{any_case})|{either(_SYMBOLS)})(?![^\W\u3040-\u9fff])")
