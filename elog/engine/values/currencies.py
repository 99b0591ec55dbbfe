"""Currency signs, codes and names, and the ISO 4217 code that each stands for on a page."""

import re
from functools import cache, lru_cache

from elog.engine.values.locales import find_locale, parse_tag
from elog.engine.values.numerals import SPACES
from elog.engine.values.words import UNSPACED

_DOLLARS = "USD CAD AUD NZD SGD HKD TWD BBD BMD BND BSD BZD FJD GYD JMD KYD LRD NAD SBD SRD TTD XCD"
_PESOS = "MXN ARS CLP COP CUP DOP UYU"

# Spellings, and the codes that they may stand for. The first code is the default, and "?" says that none is safe.
# A spelling in lower case matches in any case.
_SPELLINGS = {
    "$ ＄ ﹩ ¢ ￠": f"{_DOLLARS} {_PESOS} BRL NIO MOP",
    "dollar dollars dólar dólares dollari доллар доллара долларов долл": _DOLLARS,
    "cent cents": f"? {_DOLLARS} EUR ZAR",
    "peso pesos": f"? {_PESOS} PHP",
    "€ euro euros eur евро євро ευρώ eura euroa ユーロ 欧元": "EUR",
    "£ ￡ ₤ pound pounds": "GBP EGP GIP FKP SHP LBP SYP SSP",
    "gbp p pence sterling": "GBP",
    "¥ ￥": "JPY CNY",
    "円 yen JP¥": "JPY",
    "元 圆": "CNY TWD HKD MOP",
    "rmb yuan CN¥ 人民币": "CNY",
    "kr kronor kroner krónur": "? SEK NOK DKK ISK",
    "fr franc francs": "? CHF XOF XAF XPF CDF RWF BIF DJF GNF KMF",
    "chf sfr franken": "CHF",
    "rs ₨ rupee rupees रु रू": "? INR PKR LKR NPR MUR SCR",
    "₹ inr र रुपये": "INR",
    "₽ rub": "RUB",
    "руб рубль рубля рублей р ruble rubles rouble roubles": "RUB BYN",
    "б.р": "BYN",
    "₴ грн гривень гривен uah": "UAH",
    "zł zl pln złotych złote": "PLN",
    "kč czk korun": "CZK",
    "Ft forint huf": "HUF",
    "lei leu": "RON MDL",
    "L": "? ALL HNL MDL RON",
    "lek lekë": "ALL",
    "лв лева": "BGN",
    "дин din dinara динара рсд": "RSD",
    "ден": "MKD",
    "Kn kn": "HRK",
    "KM": "BAM",
    "Br": "? BYN ETB",
    "₺ tl": "TRY",
    "₸ тг тңг тенге": "KZT",
    "₩ ￦ 원 won": "KRW",
    "₫ đ vnđ vnd đồng": "VND",
    "฿ บาท baht": "THB",
    "rp rupiah": "IDR",
    "RM ringgit": "MYR",
    "₱ Php": "PHP",
    "R rand": "ZAR",
    "R$ reais": "BRL",
    "S/": "PEN",
    "B/": "PAB",
    "Bs": "? BOB VES",
    "Q": "GTQ",
    "₪ ש\"ח ש״ח nis": "ILS",
    "﷼ ریال ريال": "? IRR SAR QAR OMR YER",
    "تومان": "?",  # ten rials, with no ISO code of its own
    "ر.س": "SAR",
    "د.إ": "AED",
    "درهم dh dhs dirham dirhams": "? AED MAD",
    "ج.م جنيه E£": "EGP",
    "د.ك KD": "KWD",
    "BD": "BHD",
    "DT": "TND",
    "CFA FCFA": "? XOF XAF",
    "ksh": "KES",
    "TSh": "TZS",
    "USh": "UGX",
    "৳ Tk": "BDT",
    "₵ GH₵ GH¢": "GHS",
    "֏ դր": "AMD",
    "US$ U$S U$ $US usd 美元": "USD",
    "CA$ CAD$ Can$ CDN$ $CA": "CAD",
    "C$": "CAD NIO",
    "A$ AU$ $AU": "AUD",
    "S$ SG$": "SGD",
    "MX$ Mex$": "MXN",
    "$U": "UYU",
    "NZ$": "NZD", "HK$": "HKD", "NT$": "TWD", "AR$": "ARS", "CL$": "CLP", "CO$ COL$": "COP", "RD$": "DOP",
    "J$": "JMD", "TT$": "TTD", "BZ$": "BZD", "N$": "NAD", "EC$": "XCD", "Bds$": "BBD", "T$": "TOP",
    "₦": "NGN", "₡": "CRC", "₲": "PYG", "₭": "LAK", "₮": "MNT", "៛": "KHR", "₾": "GEL", "₼": "AZN", "؋": "AFN",
    "DA د.ج": "DZD", "VT": "VUV", "د.ع": "IQD", "ر.ي": "YER", "ብር": "ETB", "Fdj": "DJF", "Nfk": "ERN", "FCFP": "XPF",
    "FBu": "BIF", "UM أ.م": "MRU", "د.م": "MAD", "сўм сум soʻm": "UZS", "ل.س": "SYP", "Kz": "AOA", "MTn": "MZN",
    "Afl": "AWG", "ƒ": "? AWG XCG", "د.ب": "BHD", "FG": "GNF", "د.أ": "JOD", "ج.س": "SDG", "රු": "LKR", "MK": "MWK",
    "LD د.ل": "LYD", "сом": "KGS", "د.ت": "TND", "WS$": "WST", "Gs": "PYG", "ل.ل": "LBP", "ر.ع": "OMR", "Rf": "MVR",
    "ر.ق": "QAR", "ZK": "ZMW", "Z$": "? ZWG ZWL", "SM ЅM": "TJS",
    "sek": "SEK", "nok": "NOK", "dkk": "DKK", "₿ BTC": "?",
}  # fmt: skip
_CODES_BY_SIGN = {sign: tuple(codes.split()) for signs, codes in _SPELLINGS.items() for sign in signs.split()}
_COMMON_CODES = frozenset(code for codes in _CODES_BY_SIGN.values() for code in codes) - {"?"}

HUNDREDTHS = frozenset({"¢", "￠", "p", "pence", "cent", "cents"})
# These stand beside numbers in other senses too: "TOP 10", "5 L", "720p", "3 pounds".
DOUBTFUL_SIGNS = frozenset(
    {"L", "Q", "R", "p", "KM", "BD", "DT", "KD", "Kn", "kn", "Br", "Bs", "din", "DIN", "ден", "won"}
    | {"pound", "pounds", "sterling", "ALL", "AMD", "BAM", "BOB", "CUP", "GEL", "MAD", "MOP", "PEN", "PHP", "SOS"}
    | {"TOP", "TRY", "CVE", "SVC", "DA", "VT", "UM", "FG", "MK", "LD", "ZK", "SM", "Gs", "Rf", "ƒ", "сом"}
)
_NOT_SIGNS = frozenset({"P", "Rand", "Won", "Sterling", "FR", "RS", "RP"})
# The country that a language stands for, where that decides a shared sign.
_HOME_REGIONS = {
    "sv": "SE", "da": "DK", "nb": "NO", "nn": "NO", "is": "IS", "fo": "DK", "zh": "CN", "hi": "IN", "mr": "IN",
    "ta": "IN", "te": "IN", "gu": "IN", "ur": "PK", "ne": "NP", "si": "LK", "be": "BY", "ru": "RU", "am": "ET",
    "fa": "IR", "sq": "AL", "ro": "RO", "fil": "PH", "de": "CH", "af": "ZA", "bs": "BA", "tr": "TR",
}  # fmt: skip
_LETTER = rf"[^\W\d_{UNSPACED}]"


def currency_code(text: str, lang: str | None = None) -> str | None:
    """The ISO 4217 code for a text that is just a currency's sign, code or name."""
    name = text.strip()
    if len(name) > 60:
        return None
    for spelling in (name, name.upper()):
        if is_sign(spelling):
            return resolve_sign(spelling, lang, None)
    return code_for_name(name, lang)


def is_sign(text: str) -> bool:
    return len(text) <= 12 and bool(codes_for(text))


@lru_cache(maxsize=1024)
def resolve_sign(sign: str, lang: str | None, stated: str | None) -> str | None:
    """The code that a sign means: the stated currency if it can, else the region's, else the sign's usual one."""
    codes = codes_for(sign)
    if stated is not None and stated.upper() in codes:
        return stated.upper()
    local = local_code(sign, lang) if len(codes) > 1 else None
    if local:
        return local
    return None if not codes or codes[0] == "?" else codes[0]


def local_code(sign: str, lang: str | None) -> str | None:
    """The currency of the page's region, if the sign can mean it."""
    tag = parse_tag(lang)
    region = tag.region or ("TW" if tag.script == "Hant" else _HOME_REGIONS.get(tag.language))
    # A national currency's code starts with its country's.
    return next((code for code in codes_for(sign) if code[:2] == region), None)


def code_for_name(name: str, lang: str | None) -> str | None:
    """The code for a full name, such as "Canadian dollars", in the page's language or in English."""
    key = " ".join(name.casefold().split())
    return _codes_by_name(parse_tag(lang).language).get(key) or _codes_by_name("en").get(key)


@cache
def sign_pattern() -> re.Pattern[str]:
    """Matches what may be a sign in running text; `is_sign` has the last word."""
    letter = re.compile(_LETTER)
    marks = sorted((sign for sign in _CODES_BY_SIGN if not all(map(letter.match, sign))), key=len, reverse=True)
    lettered = "|".join(re.escape(mark) for mark in marks if letter.match(mark))
    others = "|".join(re.escape(mark) for mark in marks if not letter.match(mark))
    return re.compile(
        rf"(?:(?<!{_LETTER})"
        rf"(?:[A-Z]{{3}}[{SPACES}]?[$£¥€]|(?:US|AU|CA|NZ|HK|NT|C)[{SPACES}]\$|{lettered}|{_LETTER}{{1,10}}+)"
        rf"|\$[{SPACES}]?(?:[A-Z]{{3}}|US|CA|AU)|{others})"
        rf"(?!(?<={_LETTER}){_LETTER})"  # not ending inside a word
    )


@lru_cache(maxsize=4096)
def codes_for(sign: str) -> tuple[str, ...]:
    """Those that a sign can mean. The first is its usual one, or "?"."""
    sign = "".join(sign.split()).removesuffix(".")
    if sign in _NOT_SIGNS:
        return ()
    codes = _CODES_BY_SIGN.get(sign) or _CODES_BY_SIGN.get(sign.lower())
    if codes:
        return codes
    code = sign.strip("$£¥€")
    if re.fullmatch("[A-Z]{3}", code) and (code in _COMMON_CODES or code in _codes_in_use()):
        return (code,)
    return ()


@cache
def _codes_in_use() -> frozenset[str]:
    """Leaves out the long-retired codes, which mostly collide with other abbreviations."""
    from datetime import date

    from babel import Locale
    from babel.numbers import get_territory_currencies

    since, until = date(2001, 1, 1), date.max
    regions = map(str, Locale("en").territories)
    return frozenset(code for region in regions for code in get_territory_currencies(region, since, until))


@lru_cache(maxsize=32)
def _codes_by_name(language: str) -> dict[str, str]:
    locale = find_locale(language)
    if locale is None:
        return {}
    from babel.numbers import get_currency_name

    # One count of each plural class, and the common codes last so that they win a shared name.
    return {
        get_currency_name(code, count, locale).casefold(): code
        for code in sorted(_codes_in_use(), key=lambda code: (code in _COMMON_CODES, code))
        if code in locale.currencies
        for count in (None, 1, 2, 5)
    }
