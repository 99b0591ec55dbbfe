import pytest
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from elog.engine.values.currencies import currency_code
from elog.engine.values.prices import parse_price, parse_prices


def shown(text, lang=None, currency=None):
    price = parse_price(text, lang, currency)
    return price and f"{price.amount} {price.currency}"


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        ("$24.90", None, "24.90 USD"),
        ("19.99", None, "19.99 None"),
        ("1.299,00\xa0€", "de", "1299.00 EUR"),
        ("1,679 €", "de", "1.679 EUR"),
        ("1,679 €", None, "1679 EUR"),
        ("1.299 €", "en", "1299 EUR"),
        ("$1,299", "de", "1299 USD"),
        ("$3.459", "en-US", "3.459 USD"),
        ("Rp 45.000", "en", "45000 IDR"),
        ("KWD 1.250", None, "1.250 KWD"),
        ("CHF 1'299.-", "de-CH", "1299 CHF"),
        ("2.499,– €", None, "2499 EUR"),
        ("12€ 50", None, "12.50 EUR"),
        ("12€50", None, "12.50 EUR"),
        ("12 € 24 mois", None, "12 EUR"),
        ("$42. 50", None, "42.50 USD"),
        ("$5, 10 left", None, "5 USD"),
        ("$1,299,95", None, "1299.95 USD"),
        ("1.299.95 €", "de", "1299.95 EUR"),
        ("$.50", None, "0.50 USD"),
        ("Rs.99", "en-IN", "99 INR"),
        ("Rs. 1,23,456", "hi", "123456 INR"),
        ("S/. 20", None, "20 PEN"),
        ("99¢", None, "0.99 USD"),
        ("50p", None, "0.50 GBP"),
        ("Free", None, "0 None"),
        ("-$5.00", None, "-5.00 USD"),
        ("$-5", None, "-5 USD"),
        ("−5,00 €", None, "-5.00 EUR"),
        ("Mug - $5", None, "5 USD"),
        ("£1.2m", None, "1200000 GBP"),
        ("1,5 Mio. €", "de", "1500000 EUR"),
        ("1万2800円", "ja", "12800 JPY"),
        ("価格は1,980円です", "ja", "1980 JPY"),
        ("\u200f45.00\xa0\u200f₪", "he", "45.00 ILS"),
        ("3 offers from $47.50", None, "47.50 USD"),
        ("Qty 2 $5.00", None, "5.00 USD"),
        ("TOP 10 from $5", None, "5 USD"),
        ("NOW $5", None, "5 USD"),
        ("2 L 3,49 €", None, "3.49 EUR"),
        ("Was $80 Now $59", None, "59 USD"),
        ("statt 80 € nur 59 €", "de", "59 EUR"),
        ("Save $10 $49.99", None, "49.99 USD"),
        ("$5", "en-CA", "5 CAD"),
        ("$5", "es_MX", "5 MXN"),
        ("$5", "es", "5 USD"),
        ("US $5", "en-AU", "5 USD"),
        ("$5 CAD", None, "5 CAD"),
        ("NZD $5", None, "5 NZD"),
        ("5,00 $ US", "fr-CA", "5.00 USD"),
        ("99 kr", "sv", "99 SEK"),
        ("kr. 99", "da", "99 DKK"),
        ("99 kr", None, "99 None"),
        ("¥500", "zh-CN", "500 CNY"),
        ("¥500", None, "500 JPY"),
        ("20 Canadian dollars", None, "20 CAD"),
        ("MWK 500", None, "500 MWK"),
    ],
)
def test_reads_a_price(text, lang, expected):
    assert shown(text, lang) == expected


@pytest.mark.parametrize(
    "text", ["", "Call us", "$", "25% off", "2025-04-03", "03.04.2025", "3 April 2025", "10:30", "2.5 kg", "Sugar free"]
)
def test_gives_nothing_for_other_texts(text):
    assert parse_price(text) is None


@pytest.mark.parametrize(
    ("text", "stated", "expected"),
    [("$5", "CAD", "5 CAD"), ("5", "cad", "5 CAD"), ("5 €", "CAD", "5 EUR"), ("from 5 kr", "NOK", "5 NOK")],
)
def test_the_stated_currency_yields_only_to_a_sign_that_cannot_mean_it(text, stated, expected):
    assert shown(text, "sv", stated) == expected


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        (" € ", None, "EUR"),
        ("cad", None, "CAD"),
        ("$", "en-NZ", "NZD"),
        ("руб.", None, "RUB"),
        ("Swiss francs", None, "CHF"),
        ("Schweizer Franken", "de", "CHF"),
        ("kr", None, None),
        ("ABC", None, None),
        ("$5", None, None),
        ("", None, None),
    ],
)
def test_currency_code(text, lang, expected):
    assert currency_code(text, lang) == expected


LOCAL_CURRENCIES = {
    "en_US": "USD", "de_DE": "EUR", "fr_FR": "EUR", "de_CH": "CHF", "pt_BR": "BRL", "en_IN": "INR", "sv_SE": "SEK",
    "pl_PL": "PLN", "nl_NL": "EUR", "fr_CA": "CAD", "da_DK": "DKK", "tr_TR": "TRY", "ru_RU": "RUB",
}  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.decimals(-(10**8), 10**8, places=2), st.sampled_from(sorted(LOCAL_CURRENCIES.items())))
def test_reads_what_a_locale_writes(amount, place):
    lang, currency = place
    assert parse_price(format_currency(amount, currency, locale=lang), lang) == (amount, currency)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.from_regex(r"[$€]? ?[0-9]{1,4}([.,][0-9]{1,3}){0,2}( ?(€|kr|USD))?", fullmatch=True))
def test_the_plain_forms_read_as_they_do_among_words(text):
    assert shown(text, "de") == shown(f"only {text}", "de")


@given(
    st.sampled_from(["$%s", "£ %s", "%s €", "%s", "CHF %s", "%s kr"]),
    st.lists(
        st.sampled_from(["5", "12.5", "1299.00", "0.99", "3,50", "1.299,00", "1,299.00", "1.299", "x"]),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([None, "de", "en-CA"]),
)
def test_prices_read_together_are_those_read_one_by_one(form, amounts, lang):
    texts = [form % amount for amount in amounts]
    if together := parse_prices(texts, lang):
        assert together == [parse_price(text, lang) for text in texts]
    else:
        assert not set(amounts) <= {"5", "12.5", "1299.00", "0.99"}
