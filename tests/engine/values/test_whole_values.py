"""A type reads a value whole or refuses it, whatever stands beside it."""

from decimal import Decimal
from functools import cache

import pytest
from babel.numbers import format_compact_decimal, format_currency, format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

import elog
from elog.engine.values.numbers import parse_number
from elog.engine.values.prices import parse_price
from tests.support import selected, values


@cache
def wrapper_for(kind, parser):
    return elog.compile(f'@model {{ v: {kind} }} v(S, X) :- root(S), subelem(S, css("#x"), X).', parser=parser)


def read(kind, inner, lang="en", head="", parser="turbohtml"):
    result = wrapper_for(kind, parser).extract(f"<html lang={lang}>{head}<div id=x>{inner}</div>")
    value = result.data["v"]
    assert [problem.code for problem in result.problems] == ["type"] * (value is None)
    return f"{value['amount']} {value['currency']}" if isinstance(value, dict) else value


@pytest.mark.parametrize(
    ("inner", "lang", "expected"),
    [
        ("<del>$30</del> <ins>$20</ins>", "en", "20 USD"),
        ("<b>$20</b><span class=priceOld>$30</span>", "en", "20 USD"),
        ("<span class=regular-price>$30</span> <span class=special-price>$20</span>", "en", "20 USD"),
        ("<span class=regular-price>$30</span>", "en", "30 USD"),
        ("<del>48 €</del> <ins>36</ins>", "de", "36 EUR"),
        ("<del>$30</del> Free", "en", "0 USD"),
        ("Was $30", "en", "30 USD"),
        ("$20 (was $30)", "en", "20 USD"),
        ("$20 RRP $30", "en", "20 USD"),
        ("List Price: $30.00 Price: $20.00 You Save: $10.00 (33%)", "en", "20.00 USD"),
        ("Was: $12.00 Now: $0.00", "en", "12.00 USD"),
        ("UVP 59,99 € 39,99 €", "de", "39.99 EUR"),
        ("39,99 € statt 59,99 €", "de", "39.99 EUR"),
        ("29,90 € au lieu de 39,90 €", "fr", "29.90 EUR"),
        ("Antes 49,99 € Ahora 29,99 €", "es", "29.99 EUR"),
        ("De: R$ 99,90 Por: R$ 79,90", "pt-BR", "79.90 BRL"),
        ("van € 30,- voor € 20,-", "nl", "20 EUR"),
        ("Før 499,- Nå 299,-", "nb", "299 None"),
        ("Ord. pris 499 kr Nu 299 kr", "sv", "299 SEK"),
        ("Было 1 990 ₽ Стало 1 490 ₽", "ru", "1490 RUB"),
        ("通常価格 3,980円 セール価格 2,980円(税込)", "ja", "2980 JPY"),
        ("原价¥199 现价¥149", "zh", "149 CNY"),
        ("정가 39,000원 할인가 29,000원", "ko", "29000 KRW"),
        (
            "<span class=visually-hidden>Regular price</span> $30 <span class=visually-hidden>Sale price</span> $20",
            "en",
            "20 USD",
        ),
        (
            "<del aria-hidden=true>48 €</del><i class=sr-only>Hind oli: 48 €.</i><ins>36 €</ins><i class=sr-only>On: 36 €.</i>",
            "et",
            "36 EUR",
        ),
        ("<span class=offscreen>$24.99</span><span aria-hidden=true>$2499</span>", "en", "24.99 USD"),
        ("<span class=d-md-none>$20</span><span class='d-none d-md-block'>$20.00</span>", "en", "20 USD"),
        ("<span class=hidden>$0.00</span>$20.00", "en", "20.00 USD"),
        ("<span>-20%</span> $40", "en", "40 USD"),
        ("Save 20% $40", "en", "40 USD"),
        ("20% off $40", "en", "40 USD"),
        ("<span>$5 off</span> <b>$20</b>", "en", "20 USD"),
        ("$20 Save $5", "en", "20 USD"),
        ("Sie sparen 10,00 € <b>49,99 €</b>", "de", "49.99 EUR"),
        ("<span>10 € Rabatt</span><span>49,99 €</span>", "de", "49.99 EUR"),
        ("$100 or 4 payments of $25", "en", "100 USD"),
        ("or 4 interest-free payments of $25.00 <b>$100.00</b>", "en", "100.00 USD"),
        ("<p>12x de R$ 10,00 sem juros</p><p>R$ 120,00</p>", "pt-BR", "120.00 BRL"),
        ("<p>ou 3 x 33,30 €</p><p>99,90 €</p>", "fr", "99.90 EUR"),
        ("<p>6 cuotas de $ 2.000</p><p>$ 12.000</p>", "es-AR", "12000 ARS"),
        ("<p>$41.62/mo. for 24 mo.</p><p>$999</p>", "en", "999 USD"),
        ("<p>от 500 ₽ в месяц</p><p>12 000 ₽</p>", "ru", "12000 RUB"),
        ("<p>ab 25 € mtl.</p><p>599 €</p>", "de", "599 EUR"),
        ("$9.99/month", "en", "9.99 USD"),
        ("<s>$12/mo</s> $9/mo", "en", "9 USD"),
        ("£1.20 per 100g £3.00", "en", "3.00 GBP"),
        ("1 kg = 15,96 € <b>3,99 €</b>", "de", "3.99 EUR"),
        ("3,99 € Grundpreis: 15,96 €/kg", "de", "3.99 EUR"),
        ("<p>15,96 € le kg</p><p>3,99 €</p>", "fr", "3.99 EUR"),
        ("$3.49 ($0.22/oz)", "en", "3.49 USD"),
        ("$20 + $5 shipping", "en", "20 USD"),
        ("19,99 € zzgl. 4,95 € Versand", "de", "19.99 EUR"),
        ("<s>30 €</s> 19,99 € inkl. MwSt. zzgl. Versand", "de", "19.99 EUR"),
        ("$20 Free shipping on orders over $50", "en", "20 USD"),
        ("£10.00 ex VAT £12.00 inc VAT", "en", "12.00 GBP"),
        ("€10 (≈ $11)", "en", "10 EUR"),
        ("<span>23</span> <span>,</span> <span>49</span> €", "lt", "23.49 EUR"),
        ("<span>1</span> <span>.</span> <span>299</span> <span>,</span> <span>00</span> €", "de", "1299.00 EUR"),
        ("€24⁹⁵", "en", "24.95 EUR"),
        ("$24<sup><a href=#n>12</a></sup>", "en", "24 USD"),
        ("1,2 Mio. €", "de", "1200000 EUR"),
        ("1,2 M€", "fr", "1200000 EUR"),
        ("₹ 45 L", "en-IN", "4500000 INR"),
        ("₹ 45 Lakh", "en", "4500000 INR"),
        ("Rp 1,5 jt", "id", "1500000 IDR"),
        ("2,5 mil. Kč", "cs", "2500000 CZK"),
        ("3万5000円", "ja", "35000 JPY"),
        ("1億2,000万円", "ja", "120000000 JPY"),
        ("3万5千円", "ja", "35000 JPY"),
        ("1.5万元", "zh", "15000 CNY"),
        ("3억 5천만원", "ko", "350000000 KRW"),
        ("500 g 3,49 €", "de", "3.49 EUR"),
        ("$20 ships in 2-3 days", "en", "20 USD"),
        ("<p>£399</p><p>(10)</p>", "en", "399 GBP"),
        ("Normal: <s>$509.990</s>", "es-CL", "509990 CLP"),
        ("1,100円(税抜1,000円)", "ja", "1100 JPY"),
        ("£12.00 (ex VAT £10.00)", "en", "12.00 GBP"),
        ("$20.00 Reg. Price: $30.00", "en", "20.00 USD"),
        ("<span class=price--save>$20</span> <del>$30</del>", "en", "20 USD"),
        ("<compare-at-price>$30</compare-at-price><sale-price>$20</sale-price>", "en", "20 USD"),
        ("<i class=price-including-tax>£12</i><i class=price-excluding-tax>£10</i>", "en", "12 GBP"),
        ("<span class=price>$20</span> 128 reviews", "en", "20 USD"),
        ("$12 750 ml", "en", "12 USD"),
        ("<span>iPhone 15</span> <span>199,00 €</span>", "de", "199.00 EUR"),
        ("$10 <small>12 oz</small>", "en", "10 USD"),
        ("29:90 kr", "sv", "29.90 SEK"),
        ("-,99 €", "de", "0.99 EUR"),
        ("19'95 €", "es", "19.95 EUR"),
        ("$1'299.900", "es-CO", "1299900 COP"),
        ("1 299 руб. 50 коп.", "ru", "1299.50 RUB"),
        ("49 zł 99 gr", "pl", "49.99 PLN"),
        ("R$ 1.299", "en", "1299 BRL"),
        ("$5MM", "en", "5000000 USD"),
        ("Free + $5 shipping", "en", "0 USD"),
        ("85p (£1.70/kg)", "de", "0.85 GBP"),
        ("₹499 M.R.P: ₹1,999", "en-IN", "499 INR"),
        ("3,99 €/Stück 15,96 €/kg", "de", "3.99 EUR"),
        ("19,99 € 30-Tage-Bestpreis: 17,99 €", "de", "19.99 EUR"),
        ("49,99 zł Najniższa cena z 30 dni przed obniżką: 59,99 zł", "pl", "49.99 PLN"),
        ("299,00 € dont 2,50 € d'éco-participation", "fr", "299.00 EUR"),
        ("Price: 29", "en", "29 None"),
    ],
)
def test_the_price_that_holds_now(inner, lang, expected, parser):
    assert read("price", inner, lang, parser=parser) == expected


@pytest.mark.parametrize(
    "inner",
    [
        *("Call 555-1234", "+49 30 123456", "0301234567", "4006381333931", "SKU 12345", "Only 3 left", "Rated 4.50"),
        *("Price on request ref. 2024", "Free delivery over $50", "$5 off", "Save $10", "10 € Rabatt", "500円引き"),
        *(
            "<del>$30</del> Sold out",
            "Was $30, now sold out",
            "Versandkostenfrei ab 50 €",
            "4 x $25",
            "3 for $10",
            "2/$5",
        ),
        *("$5-$10", "$5-10 each", "10 – 20 €", "from $5 to $10", "1,000円〜2,000円", "$30 $20", "$80 59", "$19 99"),
        *("$20 + VAT $4", "<b>$8</b>/mo<p>$96 billed yearly</p>", "$1,500/mo, $500 security", "$2.99/lb ($8.97 avg)"),
        *("10 € de réduction", "<del>$30</del> -$10", "<del>$30</del> Save $10", "MSRP: $499 Add to cart to see price"),
        *(
            "or 4 payments of $25.00",
            "Price on request + $50 delivery",
            "Entre 10 et 20 €",
            "1000から2000円",
            "$2 milj",
        ),
        *("<span class='hidden md:inline'>$20</span> <span>$5</span>", "3억 5,000원"),
        *("Sale $30 $20", "$10/month $100/year", "$120/night $840 total", "<s>3,99 €</s> (15,96 €/kg)", "3万5円"),
    ],
)
def test_no_price(inner):
    assert read("price", inner) is None


@pytest.mark.parametrize(
    ("head", "inner", "expected"),
    [
        ("<meta property=og:price:currency content=AUD>", "$20", "20 AUD"),
        ("<meta itemprop=priceCurrency content=nok>", "99 kr", "99 NOK"),
        ('<script type=application/ld+json>{"offers": {"priceCurrency": "CAD"}}</script>', "from $1,299", "1299 CAD"),
        ("<meta itemprop=priceCurrency content=EUR>", "19.99", "19.99 EUR"),
        ("<meta itemprop=priceCurrency content=EUR>", "$20", "20 USD"),
        ("<meta itemprop=priceCurrency content=AUD>", "US$20", "20 USD"),
        ("<meta itemprop=priceCurrency content=EUR>", "19,56 лв. / 10,00 €", "10.00 EUR"),
        ("<meta itemprop=priceCurrency content={{code}}>", "20", "20 None"),
    ],
)
def test_the_declared_currency_goes_before_a_guess(head, inner, expected, parser):
    assert read("price", inner, head=head, parser=parser) == expected


@pytest.mark.parametrize(
    ("inner", "lang", "expected"),
    [
        ("12 of 30", "en", 12),
        ("(128)", "en", 128),
        ("(128) reviews", "en", 128),
        ("In stock (22 available)", "en", 22),
        ("PS5: 12 in stock", "en", 12),
        ("No. 5", "en", 5),
        ("x3", "en", 3),
        ("3<sup>rd</sup>", "en", 3),
        ("45 m<sup>2</sup>", "en", 45),
        ("45 m2", "en", 45),
        ("4,210<sup>2</sup>", "en", 4210),
        ("4,210<sup>1,2</sup>", "en", 4210),
        ("4,210<sup><a href=#n>12</a></sup>", "en", 4210),
        ("4,210²", "en", 4210),
        ("4,210[3]", "en", 4210),
        ("<sup>1</sup>385", "en", 385),
        ("1<sup>1</sup>/<sub>2</sub>", "en", 1.5),
        ("<sup>3</sup>⁄<sub>4</sub> cup", "en", 0.75),
        ("1/2 cup", "en", 0.5),
        ("1-1/2 in", "en", 1.5),
        ("6.02 x 10<sup>3</sup>", "en", 6020),
        ("1,5·10<sup>−3</sup>", "de", 0.0015),
        ("2.5 × 10⁶", "en", 2500000),
        ("10<sup>6</sup>", "en", 1000000),
        ("$(1,200)", "en", -1200),
        ("1.200,50-", "de", -1200.5),
        ("▲1,200", "ja", -1200),
        ("12K followers", "en", 12000),
        ("1,2 Mn görüntüleme", "tr", 1200000),
        ("12 N lượt xem", "vi", 12000),
        ("3,4 tis. zhlédnutí", "cs", 3400),
        ("1.2만회", "ko", 12000),
        ("1万2000件", "ja", 12000),
        ("4,5 von 5 Sternen", "de", 4.5),
        ("Rated 4.5 stars out of 5", "en", 4.5),
        ("5つ星のうち4.3", "ja", 4.3),
        ("5점 만점에 4.5점", "ko", 4.5),
        ("5 üzerinden 4,5", "tr", 4.5),
        ("5 में से 4.5", "hi", 4.5),
        ("满分5分，4.5分", "zh", 4.5),
        ("Out of 5: 4.2", "en", 4.2),
        ("<s>10</s> 7", "en", 7),
        ("<span class=desktop-only>1,234</span><span class=mobile-only>1.2k</span>", "en", 1234),
        ("<span class=a>7</span><span class=b>7</span>", "en", 7),
        ("<span aria-hidden=true>4.5</span><span class=sr-only>4.5 out of 5 stars</span>", "en", 4.5),
        ("<span>1</span><span>2</span><span>3</span>", "en", 123),
        ("<b>1</b>23", "en", 123),
        ("5 kg (11 lb)", "en", 5),
        ("120 (+5%)", "en", 120),
        ("5.4 l/100km", "en", 5.4),
        ("9.81 ± 0.02", "en", 9.81),
        ("<del>$30</del> $24<sup>95</sup>", "en", 24.95),
        ("<span>Low</span><span>-5°</span>", "en", -5),
        ("最低気温-5℃", "ja", -5),
        ("-%5", "tr", -5),
        ("US$(1,234)", "en", -1234),
        ("(12.5)%", "en", -12.5),
        ("1.234 reviews", "en", 1234),
        ("2/5 mile", "en", 0.4),
        ("1<sup>1/2</sup>", "en", 1.5),
        ("<span class=sfrac><span>3</span><span class=sr-only>/</span><span>4</span></span>", "en", 0.75),
        ("<span class=frac>1<span class=sr-only>+</span><span>1</span>⁄<span>2</span></span>", "en", 1.5),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "en", 0.5),
        ("8,336,817<sup>[note 2]</sup>", "en", 8336817),
        ("Rated 4.50 out of 5 based on 12 customer ratings", "en", 4.5),
        ("Bewertung von 4.5 von 5 Sternen", "de", 4.5),
        ("$5 off", "en", 5),
    ],
)
def test_the_number(inner, lang, expected, parser):
    assert read("number", inner, lang, parser=parser) == expected


@pytest.mark.parametrize(
    "inner",
    [
        *("PT50M", "PT1H30M", "1h 30m", "no stock until 2026", "Showing 1-20 of 345", "2025-03-04", "12/2025", "10:30"),
        *("4K TV", "5G", "A-12", "10-20", "March 4", "4th March", "&lt;0.01", "less than 5", "2 dozen", "2 x 500 ml"),
        *("<s>10</s> sold out", "4.5 (128)", "<span>4.5</span><span>128</span>", "10<sup>2</sup>", "24<sup>95</sup>"),
        *("1h30", "2 and a half", "≤ 5", "$(1.2) million", "<b>4.5</b><i>128</i>", "Page 2 of 30 (600 results)"),
        *("- 5", "minus 5", "12:12", "<p>5</p><p>123</p>", "<i class=a>2</i> <i class=b>100</i>"),
    ],
)
def test_no_number(inner):
    assert read("number", inner) is None


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,400", "(3,150)"], [12400, -3150]),
        (["(128)", "0", "(7)"], [128, 0, 7]),
        (["5,000", "(1,234", "(12)*"], [5000, -1234, -12]),
        (["1.250.000", "1.000"], [1250000, 1000]),
        (["(3.50)", "($7)"], [-3.5, -7]),
        (["5%", "(2.5%)"], [5, -2.5]),
        (["12,5", "1.234", "1,234"], [12.5, 1234, 1.234]),
        (["7", "4,210<sup>12</sup>"], [7, 4210]),
    ],
)
def test_a_column_shows_how_it_is_written(cells, expected, parser):
    page = "<table>" + "".join(f"<tr><td>{cell}" for cell in cells)
    assert selected("//td", page, "number", parser=parser) == expected
    assert selected("(//td)[last()]", page, "number", parser=parser) == expected[-1:]


def test_a_field_shows_it_too():
    assert selected("//p", "<p>12,400<p>(3,150)", "int") == [12400, -3150]


def test_a_refusal_quotes_the_text_and_says_what_to_do():
    wrapper = elog.compile('@model { n: int } n(S, X) :- root(S), subelem(S, "//p", X).')
    result = wrapper.extract("<p>Showing 1-20 of 345")
    assert (result.status, result.data) == ("failure", {"n": None})
    assert result.problems[0].message == (
        '"Showing 1-20 of 345" does not read as int: it has several numbers: "1" and "20"; '
        'to read a part of it, select that with a narrower path, or with subtext(S, re("…"), X)'
    )


PLACES = {
    "en_US": "USD", "en_GB": "GBP", "en_IN": "INR", "de_DE": "EUR", "de_CH": "CHF", "fr_FR": "EUR", "es_ES": "EUR",
    "es_MX": "MXN", "it_IT": "EUR", "pt_BR": "BRL", "nl_NL": "EUR", "pl_PL": "PLN", "cs_CZ": "CZK", "ru_RU": "RUB",
    "uk_UA": "UAH", "tr_TR": "TRY", "sv_SE": "SEK", "da_DK": "DKK", "nb_NO": "NOK", "fi_FI": "EUR", "ro_RO": "RON",
    "el_GR": "EUR", "he_IL": "ILS", "th_TH": "THB", "zh_CN": "CNY", "hi_IN": "INR", "lt_LT": "EUR", "en_AU": "AUD",
}  # fmt: skip
NEIGHBOURS = [
    *("<del>{more}</del>", "<span class=was-price>{more}</span>", "<i>RRP: {more}</i>", "<i>Save {less}</i>"),
    *("<small>({more}/kg)</small>", "<p>{less} per month</p>", "<p>4 x {less}</p>", "<i>Shipping: {less}</i>"),
    *("<i>-{stray}%</i>", "<span class=sr-only>{same}</span>", "<span class=md:hidden>{same}</span>"),
]
STRAYS = [
    "<i>{stray}</i>",
    "<i>{stray} left</i>",
    "<i>SKU {stray}</i>",
    "<p>{more}</p>",
    "<p>{less}</p>",
    "<i>({stray})</i>",
]


@settings(max_examples=400)
@given(st.data(), st.sampled_from(sorted(PLACES)), st.decimals(5, 10**6, places=2), st.integers(2, 99), st.booleans())
def test_a_price_among_others_is_itself_or_refused(data, lang, amount, stray, has_strays):
    amounts = {"same": amount, "more": amount * 2, "less": round(amount / 4, 2)}
    texts = {name: format_currency(value, PLACES[lang], locale=lang) for name, value in amounts.items()}
    around = data.draw(st.lists(st.sampled_from(NEIGHBOURS + STRAYS * has_strays), max_size=3, unique=True))
    inner = " ".join(data.draw(st.permutations(["<b>{same}</b>", *around]))).format(stray=stray, **texts)
    assert read("price", inner, lang) in [f"{amount} {PLACES[lang]}"] + [None] * has_strays


@settings(max_examples=400)
@given(st.data(), st.sampled_from(sorted(PLACES)), st.decimals(-(10**7), 10**7, places=1), st.integers(1, 999))
def test_a_number_among_others_is_itself_or_refused(data, lang, number, stray):
    neighbours = [
        "<s>{0}</s>",
        "<sup><a>{0}</a></sup>",
        "<i>[{0}]</i>",
        "<i>{0}</i>",
        "<p>{0} left</p>",
        "<i>Mk{0}</i>",
    ]
    around = data.draw(st.lists(st.sampled_from(neighbours), max_size=2, unique=True))
    parts = data.draw(st.permutations([f"<span>{format_decimal(number, locale=lang)}</span>", *around]))
    assert read("number", " ".join(parts).format(stray), lang) in (float(number), None)


@settings(max_examples=400)
@given(
    st.sampled_from([*PLACES, "ja", "ko", "vi", "id", "hu", "ar", "bg"]),
    st.integers(11, 99),
    st.integers(2, 9),
    st.sampled_from(["short", "long"]),
)
def test_a_compact_count_is_itself_or_refused(lang, digits, zeros, length):
    number = Decimal(digits * 10**zeros)
    text = format_compact_decimal(number, format_type=length, locale=lang, fraction_digits=2)
    assert parse_number(text, lang) in (number, None)


@pytest.mark.parametrize("unit", ["$5 ", "1 ", "was ", "(", "<sup>1</sup>", "1万"])
def test_a_long_text_is_refused_quickly(unit):
    assert parse_price(unit * 5000 + "$1 $2") is None
    assert read("number", unit * 2000 + " 3 4") is None


def test_a_footnote_mark_does_not_keep_a_cell_from_being_a_number(parser):
    page = "<table><tr><td>4,210<sup>2</sup><td>12<sup>a</sup><td>n/a<sup>1</sup>"
    assert values('subelem(S, "//td", X), isNumber(X)', page, "int", parser=parser) == [4210, 12]


@pytest.mark.parametrize("href", ["", "javascript:void(0)", "{{ item.url }}", "undefined"])
def test_what_stands_in_for_a_link_is_no_url(href):
    wrapper = elog.compile('@model { v*: url } v(S, X) :- root(S), subelem(S, "//a/@href", X).')
    result = wrapper.extract(f'<a href="/a">a</a><a href="{href}">b</a>', "https://shop.example/")
    assert (result.status, result.data["v"]) == ("failure", ["https://shop.example/a", None])


def test_a_blank_node_belongs_to_its_script():
    graph = '[{"@type": "Product", "offers": {"@id": "_:b0"}}, {"@id": "_:b0", "price": %d}]'
    page = "".join(f'<script type="application/ld+json">{graph % price}</script>' for price in (5, 7))
    assert values('jsonld(S, "Product", P), json(P, "offers.price", X)', page, "int") == [5, 7]


@pytest.mark.parametrize(
    ("payload", "path", "expected"),
    [
        ('{"p": {"value": 12.5, "currency": "EUR"}}', "p.value", ["EUR"]),
        (
            '{"p": [{"price": "5", "priceCurrency": "usd"}, {"price": 4, "currency_code": "GBP"}]}',
            "p.price",
            ["USD", "GBP"],
        ),
        ('{"priceUSD": 5, "price": 4, "currency": "EUR"}', "priceUSD", ["USD"]),
        ('{"p": {"EUR": 4, "CZK": 100}}', "p.*", ["EUR", "CZK"]),
        ('{"price": "£4", "currency": "EUR"}', "price", ["GBP"]),
        ('{"price_all": 4, "currency": "points"}', "price_all", ["SEK"]),
    ],
)
def test_an_amount_in_json_has_the_currency_that_stands_with_it(payload, path, expected):
    page = f'<meta property="product:price:currency" content="SEK"><script type="application/json">{payload}</script>'
    found = values(f'subelem(S, "//script", J), json(J, "{path}", X)', page, "price")
    assert [price["currency"] for price in found] == expected
