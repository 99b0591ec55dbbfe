import pytest

from elog.engine.values.concepts import CONCEPTS
from elog.engine.values.places import capital_of, country_name

BY_NAME = {concept.name: concept for concept in CONCEPTS}

# For each concept, texts that are one and texts that are not.
EXAMPLES = {
    "price": (
        ["$5", "12,50 €", "19.99", "from $5*", "£5 – £9", "Price: $9.99/mo (inc. VAT)", "50p", "Free", "250 р."],
        [
            "Call us",
            "2025",
            "03.04.2025",
            "2.50 kg",
            "19.99%",
            "TOP 10",
            "Free shipping over $50",
            "It cost me $5",
        ],
    ),
    "currency": (["$", "kr", "EUR", "Swiss francs"], ["$5", "ABC", "R"]),
    "date": (
        ["2025-04-03", "03/04/2025", "Thu, 03 Apr 2025 16:05:00 GMT", "jeudi 3 avril 2025", "4 PM, April 3, 2025"],
        ["April 3", "20250403", "Posted on 3 April 2025 by Ann", "19.99"],
    ),
    "number": (["1,234", " −3.5 ", "1.2k", "1e-3"], ["5 kg", "A4", "1.2.3", "$5", "1 2"]),
    "quantity": (["2.5 kg", "160GB", "1.8m", "−3 °C", "15-inch", "20%", "2 million tons"], ["5", "kg", "5 cats", "5K"]),
    "email": (["ann.lee+x@mail.shop.example"], ["ann@", "a@b", "a..b@shop.example", "logo@2x.png", "to a@b.example"]),
    "url": (["https://shop.example/a?b=c", "www.shop.example"], ["/a", "shop", "http://[", "see https://shop.example"]),
    "gtin": (["4006381333931", "036000291452", "96385074", "978-0-306-40615-7"], ["4006381333932", "00000000", "123"]),
    "country": (["France", "USA", "U.K.", "the Netherlands", "Côte d’Ivoire"], ["Paris", "us", "Europe", "the"]),
    "city": (["Vienna", "Wien", "sao paulo", "New York", "St Louis", "東京"], ["France", "table", "MUC", "and"]),
}


@pytest.mark.parametrize("name", BY_NAME)
def test_the_whole_text_is_tested(name):
    members, others = EXAMPLES[name]
    assert [text for text in ["", *members, *others] if BY_NAME[name].test(text, None)] == members


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("price", "TOP 10: 3 for $5, or 4,50 € each; 10-20 EUR in bulk", ["$5", "4,50 €", "10-20 EUR"]),
        ("currency", "TRY ALL in USD, € or euros, 5 lei", ["USD", "€", "euros", "lei"]),
        ("date", "From 3 April 2025 at 10:00 to 2025-05-01.", ["3 April 2025 at 10:00", "2025-05-01"]),
        ("number", "A4 paper, 1,200 sheets at -2.5 or 2x3", ["1,200", "-2.5", "2", "3"]),
        ("quantity", "3 in stock: 2.5 kg, 160GB, 10x20cm, $5m", ["2.5 kg", "160GB", "20cm"]),
        ("email", "Write to <ann@shop.example> or bo@shop.example.", ["ann@shop.example", "bo@shop.example"]),
        ("url", "(see https://a.example/x_(y)), www.b.example.", ["https://a.example/x_(y)", "www.b.example"]),
        ("gtin", "EAN 4006381333931, not 4006381333932", ["4006381333931"]),
        ("country", "The Netherlands and Papua New Guinea send us turkey", ["Netherlands", "Papua New Guinea"]),
        ("country", "Trinidad and Tobago, the U.S. and Chad", ["Trinidad and Tobago", "U.S", "Chad"]),
        ("city", "Best flights from New York City to Rio de Janeiro", ["New York City", "Rio de Janeiro"]),
    ],
)
def test_finds_mentions(name, text, expected):
    assert [text[mention.start : mention.end] for mention in BY_NAME[name].find(text, "en")] == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("price", "only US$ 1,299.00!", {"amount": "1,299.00", "currency": "US$"}),
        ("price", "a refund of -5 €", {"amount": "-5", "currency": "€"}),
        ("quantity", "weighs 2.5 kg", {"number": "2.5", "unit": "kg"}),
    ],
)
def test_mentions_have_parts(name, text, expected):
    (mention,) = BY_NAME[name].find(text, None)
    assert {part: text[start:end] for part, (start, end) in mention.parts.items()} == expected


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        ("USA", None, "United States"),
        ("uk", None, "United Kingdom"),
        ("Deutschland", "de-AT", "Germany"),
        ("Germany", "fr", "Germany"),
        ("日本", "ja", "Japan"),
        ("Holland", None, "Netherlands"),
        ("Deutschland", "en", None),
    ],
)
def test_a_country_has_one_name(text, lang, expected):
    assert country_name(text, lang) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Paris", ("France",)),
        ("Wien", ("Austria",)),
        ("Washington, D.C.", ("United States",)),
        ("Bogotá", ("Colombia",)),
        ("Belgrade", ("Serbia",)),
        ("Kingston", ("Jamaica", "Norfolk Island")),
        ("Sydney", ()),
        ("", ()),
    ],
)
def test_capitals(text, expected):
    assert capital_of(text) == expected
